//! What can happen in a run. Stored runs hold these as JSON, so a new field needs a default.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{
    Amount, Answer, Bill, BranchId, CappedRequest, Conversation, Decision, Limit, OutsideSpec, Plan, RecordedStep,
    Rejection, Waste,
};
use crate::common::{Error, ErrorKind};
use crate::executor::Versions;
use crate::model::{Ending, ModelSpec, Money, ReplyForm, Usage};
use crate::store::{Blob, TreeId};
use crate::task::{Episode, Goal, Metrics};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Event {
    Started {
        plan: Box<Plan>,
    },
    Resumed,
    /// The run has another budget. The schedule starts again over what is left, unless that is too little for it.
    Extended {
        budget: Limit,
        is_leaders_alone: bool,
        out: Option<PathBuf>,
    },
    /// The run is to end at another score.
    TargetChanged {
        stop_at: f64,
        out: Option<PathBuf>,
    },
    /// The user has changed the model, or what it is asked.
    ModelsChanged {
        models: Vec<ModelSpec>,
        outside: Option<OutsideSpec>,
    },
    /// The run has changed what it asks of the model at this place in the plan, whose replies were failing.
    Adapted {
        model: usize,
        max_output_tokens: u64,
        reply_form: ReplyForm,
        /// Says what has changed and why.
        notice: String,
    },
    /// The turns from here on were taken with other versions than those before.
    VersionsChanged {
        versions: Versions,
    },
    /// With a cluster, how many more executions have run in each place.
    Executed {
        places: BTreeMap<String, u64>,
    },
    Hinted {
        text: String,
    },
    /// The strategy, having been shown this many results since the run began, has decided these together.
    Decided {
        shown: u64,
        decisions: Vec<Decision>,
    },
    /// A call with no tools is about to be made, and may use this much.
    Asking {
        asker: Asker,
        amount: Amount,
        prompt: Blob,
    },
    AskFailed {
        asker: Asker,
        may_be_billed: bool,
        cause: String,
        /// Seconds until the next try, if there is to be one.
        retry_in: Option<f64>,
    },
    Answered {
        asker: Asker,
        answer: Answer,
        /// There is none unless a model gave the answer.
        usage: Option<Usage>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reported_cost: Option<Money>,
    },
    /// A call is about to be made, and may use this much.
    Reserved {
        branch: BranchId,
        amount: Amount,
        /// A JSON list of each message's role and blob.
        prompt: Option<Blob>,
    },
    CallFailed {
        branch: BranchId,
        may_be_billed: bool,
        cause: String,
        /// Seconds until the next try, if there is to be one.
        retry_in: Option<f64>,
        /// If the prompt was too long, the length to keep to.
        most_prompt_bytes: Option<u64>,
    },
    Replied {
        branch: BranchId,
        text: Blob,
        ending: Ending,
        usage: Usage,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reported_cost: Option<Money>,
        #[serde(default)]
        rules: Rules,
        /// Only under `--prompt-cap`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        capped: Option<CappedRequest>,
    },
    /// The reply to a request for a summary, which takes the place of the oldest turns.
    Summarised {
        branch: BranchId,
        summary: Blob,
        turns: usize,
        ending: Ending,
        usage: Usage,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reported_cost: Option<Money>,
    },
    /// What an outside program has used since its last report, and its conversation if that can go on.
    Reported {
        branch: BranchId,
        bill: Bill,
        conversation: Option<Conversation>,
    },
    /// An environment that is an object has answered a command of the branch's pending reply.
    Stepped {
        branch: BranchId,
        step: RecordedStep,
    },
    Acted {
        branch: BranchId,
        turn: Box<Turn>,
    },
    /// The branch cannot go on. It takes no more turns unless the run is resumed.
    SetAside {
        branch: BranchId,
        kind: ErrorKind,
        cause: String,
        hint: Option<String>,
    },
    Stopped {
        reason: String,
    },
    Finished,
}

impl Event {
    /// The one branch that it is about, if there is such.
    pub fn branch(&self) -> Option<BranchId> {
        match self {
            Self::Reserved { branch, .. }
            | Self::CallFailed { branch, .. }
            | Self::Replied { branch, .. }
            | Self::Summarised { branch, .. }
            | Self::Reported { branch, .. }
            | Self::Stepped { branch, .. }
            | Self::Acted { branch, .. }
            | Self::SetAside { branch, .. } => Some(*branch),
            _ => None,
        }
    }

    pub fn set_aside(branch: BranchId, error: &Error) -> Self {
        Self::SetAside { branch, kind: error.kind(), cause: error.to_string(), hint: error.hint().map(String::from) }
    }
}

/// How a reply is understood. A replay must understand it as its run did, so each reply is journalled with its rules.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Rules {
    /// Those of replies that were journalled without any: no slip is mended, and no action or output is kept.
    #[default]
    Strict,
    /// Slips are mended, and actions and long outputs are kept. Each action has an empty `/tmp` and the same clock.
    Lenient,
    /// As lenient, but `/tmp`, the clock and modification times last from one action to the next, and git's
    /// repositories are neither submitted nor restored.
    Lasting,
}

impl Rules {
    /// Those of every new reply.
    pub const CURRENT: Self = Self::Lasting;

    pub fn is_lenient(self) -> bool {
        self != Self::Strict
    }

    pub fn sets_repositories_aside(self) -> bool {
        !matches!(self, Self::Strict | Self::Lenient)
    }

    pub fn keeps_tmp_and_times(self) -> bool {
        !matches!(self, Self::Strict | Self::Lenient)
    }
}

/// Whom an answer is for.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Asker {
    /// By the question's place among all that the strategy has asked.
    Strategy(usize),
    /// For the audit of a snapshot that a branch is submitting.
    Auditor { branch: BranchId, snapshot: TreeId },
    /// For a step that an environment is taking in a branch. `question` is a hash of the step and the messages.
    Environment { branch: BranchId, question: u64 },
}

impl Asker {
    /// The turns that an answer costs. An environment's question is part of the turn whose action led to it.
    pub fn turns(self) -> u64 {
        match self {
            Self::Strategy(_) | Self::Auditor { .. } => 1,
            Self::Environment { .. } => 0,
        }
    }
}

/// A live Python interpreter between two calls.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct StoredInterpreter {
    /// Its memory and its open files.
    pub state: TreeId,
    /// The line that tells the agent what is defined in it.
    pub variables: Blob,
}

/// A branch as a reply's patch and actions left it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Turn {
    pub workspace: TreeId,
    pub scratch: Option<TreeId>,
    /// None if it is empty.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tmp: Option<TreeId>,
    /// The clock and the files' modification times.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub times: Option<TreeId>,
    /// That of the `python` tool, once it has been used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub interpreter: Option<StoredInterpreter>,
    /// The state record, as JSON.
    pub state: Blob,
    pub observation: Blob,
    pub submissions: Vec<Submission>,
    pub rejection: Option<Rejection>,
    /// Of the action that failed, if one did.
    pub failed_tool: Option<String>,
    /// Why it achieved nothing although its reply was not rejected.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waste: Option<Waste>,
    /// The actions that failed or did not run, as JSON.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held: Option<Blob>,
    /// A hash of its actions and the files that they met, by which a repetition is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<u32>,
    /// The environment had the context emptied.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub flushes: bool,
    /// How long the environment will still wait.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turns_left: Option<u32>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Submission {
    pub snapshot: TreeId,
    /// The workspace that it was taken from, if that had notes or products which the snapshot leaves out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workspace: Option<TreeId>,
    /// Those of the branch that made it, for a fork to go on from. Scoring never sees them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub times: Option<TreeId>,
    /// An invalid one has none.
    pub score: Option<f64>,
    /// Found only for a branch's new best. The agent is never told.
    pub held_out_score: Option<f64>,
    /// The scorer's further numbers, each over the scored cases. See also [`measured`](Self::measured).
    #[serde(default, skip_serializing_if = "Metrics::is_empty")]
    pub metrics: Metrics,
    /// It would have been a new best, but failed its audit, and so has no score.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub thrown_out: Option<ThrownOut>,
    pub note: String,
    /// For the user alone, since it may quote a hidden case.
    pub scorer_fault: Option<String>,
    /// Each case's name and score, as the agent is shown them. Only a branch's new best has these.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub by_case: String,
    /// In the order of the plan's `case_names`. Runs of earlier versions have none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub case_scores: Vec<Option<f64>>,
    /// For a step in an environment, what it led to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub episode: Option<Episode>,
}

/// What an audit has found against a submission.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct ThrownOut {
    /// What it had scored.
    pub score: f64,
    /// As the agent is told it.
    pub reason: String,
    /// The audit's figures. They are for the user alone, so that no agent can climb on them.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub evidence: String,
}

impl Turn {
    /// Why it achieved nothing, if it did not.
    pub fn wasted(&self) -> Option<Waste> {
        self.rejection.map(Waste::Rejected).or(self.waste)
    }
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

    /// Its metrics or, for a step in an environment, the episode's.
    pub fn measured(&self) -> &Metrics {
        self.episode.as_ref().map_or(&self.metrics, |episode| &episode.metrics)
    }

    /// The same for JSON, in which a submission without metrics has `null`.
    pub fn measured_if_any(&self) -> Option<&Metrics> {
        (self.episode.is_some() || !self.metrics.is_empty()).then(|| self.measured())
    }

    /// What an agent that goes on from it has as its workspace.
    pub fn files(&self) -> TreeId {
        self.workspace.unwrap_or(self.snapshot)
    }

    /// Of two steps with one score, the later wins, since it has the episode's latest figures.
    pub fn beats(&self, other: Option<&Self>, goal: Goal) -> bool {
        let steps = |it: &Self| it.episode.as_ref().map(|episode| episode.steps);
        goal.prefers(self.score, other.and_then(|other| other.score))
            || other.is_some_and(|other| self.score == other.score && steps(self) > steps(other))
    }
}
