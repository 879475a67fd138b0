//! What a strategy can decide, and the questions that can be asked in a run.
//!
//! Stored runs hold these as JSON, so a new field needs a default.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{BranchId, Limit, SubmissionId};
use crate::store::TreeId;

/// What a strategy tells the engine to do. A branch is *at rest* once the strategy has been shown its result.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Decision {
    Start(NewBranch),
    /// A branch at rest continues, with its context, until it has spent `share` in all.
    Extend {
        branch: BranchId,
        share: Limit,
        /// The branch becomes its round's leader.
        leads: bool,
    },
    /// Drops a branch at rest, which can then never continue. Its submissions still count.
    ///
    /// The run continues. `Event::Stopped` is unrelated: it records that the whole run has stopped.
    Stop(BranchId),
    Ask {
        question: Question,
        /// The most that the answer may cost.
        share: Limit,
    },
}

/// How a branch begins. By default it has the starting solution and a fresh context.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct NewBranch {
    /// The submission that the branch inherits and tries to beat. `None` stands for the starting solution.
    pub parent: Option<SubmissionId>,
    /// A submission that the branch can read beside its own files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub second_parent: Option<SubmissionId>,
    pub files: Files,
    /// What the branch is told to do, in each of its turns. A policy's `nudge` reaches a branch as its brief.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub brief: Option<String>,
    /// The index of the branch's model in the plan.
    pub model: usize,
    pub share: Limit,
    /// The first part of the branch's name, counting from 0. It must be a round that exists, or the next.
    pub round: usize,
    pub cause: Cause,
    /// The branch's lane or island, if the strategy has lanes or islands.
    pub group: usize,
    /// What the user is told of the branch's part in the strategy.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
}

/// The workspace with which a branch begins.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Files {
    /// The workspace from which the parent was submitted.
    #[default]
    Parent,
    /// These files, which also stand for the parent at `/best`.
    Only(TreeId),
    /// The last workspace of a branch at rest.
    Workspace { of: BranchId, keeps_context: bool },
}

/// Why a round began.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Cause {
    /// The policy does not fork at the start, so the run opens with one branch.
    Opening,
    /// One of the policy's fork points was reached.
    #[default]
    Schedule,
    /// The leader had made no progress for too long.
    Stagnation,
}

/// What a strategy cannot work out from the graph alone.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Question {
    /// A question for the run's first model, which gets no tools. The model is also shown the task's statement.
    Model { instructions: String, text: String, shown_files: Option<TreeId> },
    /// Which basin of the map does each of these programs lie in?
    Basins(Vec<TreeId>),
    /// Which of this submission's files does its score depend on?
    NeededFiles(SubmissionId),
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Answer {
    /// A model's reply. It is empty if the reply was cut off or refused.
    Text(String),
    /// The share had no room for a call.
    Unaffordable,
    /// Each program's basin, counting from 0.
    Basins(Vec<usize>),
    /// The files that a submission needs.
    Files(TreeId),
}

impl NewBranch {
    pub fn labelled(mut self, name: &str, value: impl ToString) -> Self {
        self.labels.insert(name.into(), value.to_string());
        self
    }

    /// The branch whose files this branch begins with, unless it begins with the starting solution's.
    pub fn source(&self) -> Option<BranchId> {
        match self.files {
            Files::Workspace { of, .. } => Some(of),
            Files::Parent | Files::Only(_) => self.parent.map(|parent| parent.branch),
        }
    }

    /// The branches that this branch descends from, with its source first.
    pub fn parents(&self) -> Vec<BranchId> {
        let mut parents = Vec::from_iter(self.source());
        parents.extend(self.second_parent.map(|parent| parent.branch));
        parents.dedup();
        parents
    }
}

/// Whom an answer is for.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Asker {
    /// The strategy, with the question's index among all that it has asked.
    Strategy(usize),
    /// The audit of a snapshot that a branch is submitting.
    Auditor { branch: BranchId, snapshot: TreeId },
    /// An environment that is taking a step in a branch. `question` is a hash of the step and the messages.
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
