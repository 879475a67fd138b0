//! A submission: a snapshot that a branch has handed in, and how it scored.

use serde::{Deserialize, Serialize};

use crate::store::TreeId;
use crate::task::{Episode, Goal, Metrics};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Submission {
    pub snapshot: TreeId,
    /// The workspace that the snapshot was taken from, if the workspace had notes or products which the snapshot leaves
    /// out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workspace: Option<TreeId>,
    /// The clock and modification times of the submitting branch, for a fork to continue from. Scoring never sees them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub times: Option<TreeId>,
    /// `None` if the submission is invalid.
    pub score: Option<f64>,
    /// The score on the held-out cases. It is computed only for a branch's new best, and the agent is never told it.
    pub held_out_score: Option<f64>,
    /// The scorer's further numbers, each over the scored cases. See also [`measured`](Self::measured).
    #[serde(default, skip_serializing_if = "Metrics::is_empty")]
    pub metrics: Metrics,
    /// Present if the submission would have been a new best, but failed its audit, and so has no score.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thrown_out: Option<ThrownOut>,
    pub note: String,
    /// How the scorer itself failed, if it did. This is for the user alone, since it may quote a hidden case.
    pub scorer_fault: Option<String>,
    /// Each case's name and score, as the agent is shown them. Only a branch's new best has these.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub by_case: String,
    /// Each case's score, in the order of the plan's `case_names`. It is empty in runs of earlier versions.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub case_scores: Vec<Option<f64>>,
    /// For a step in an environment, the episode after that step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub episode: Option<Episode>,
}

/// What an audit has found against a submission.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ThrownOut {
    /// What the submission had scored.
    pub score: f64,
    /// The reason, in the words that the agent is told.
    pub reason: String,
    /// The audit's figures. They are for the user alone, so that no agent can climb on them.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub evidence: String,
}

impl Submission {
    pub fn unscored(snapshot: TreeId, note: String) -> Self {
        Self {
            snapshot,
            workspace: None,
            times: None,
            score: None,
            held_out_score: None,
            metrics: Metrics::new(),
            thrown_out: None,
            note,
            scorer_fault: None,
            by_case: String::new(),
            case_scores: Vec::new(),
            episode: None,
        }
    }

    /// The submission's metrics or, for a step in an environment, the episode's.
    pub fn measured(&self) -> &Metrics {
        self.episode.as_ref().map_or(&self.metrics, |episode| &episode.metrics)
    }

    /// Like [`measured`](Self::measured), but `None` for a submission without metrics, which JSON shows as `null`.
    pub fn measured_if_any(&self) -> Option<&Metrics> {
        (self.episode.is_some() || !self.metrics.is_empty()).then(|| self.measured())
    }

    /// The workspace of a branch that continues from this submission.
    pub fn files(&self) -> TreeId {
        self.workspace.unwrap_or(self.snapshot)
    }

    /// Whether this submission is better than `other`. Of two steps in an environment with the same score, the later
    /// wins, since it has the episode's latest figures.
    pub fn beats(&self, other: Option<&Self>, goal: Goal) -> bool {
        let steps = |submission: &Self| submission.episode.as_ref().map(|episode| episode.steps);
        goal.prefers(self.score, other.and_then(|other| other.score))
            || other.is_some_and(|other| self.score == other.score && steps(self) > steps(other))
    }
}
