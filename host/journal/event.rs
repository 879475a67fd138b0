//! What can happen in a run. Stored runs hold these as JSON, so a new field needs a default.

use std::fmt::{self, Display};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Limit;
use crate::model::{Ending, ModelSpec, Role, Usage};
use crate::sandbox::Limits;
use crate::store::{Blob, TreeId};
use crate::task::{Goal, Reference, TaskSource};

#[derive(Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub(crate) enum Event {
    Started {
        plan: Box<Plan>,
    },
    Resumed,
    /// The leader, or at first the starting solution, is forked into branches with no context.
    RoundStarted {
        branches: u32,
        share: Limit,
    },
    /// A call is about to be made, and may use this many tokens.
    Reserved {
        branch: BranchId,
        tokens: u64,
        prompt: Vec<(Role, Blob)>,
    },
    CallFailed {
        branch: BranchId,
        may_be_billed: bool,
        cause: String,
        /// Seconds until the next try, if there is to be one.
        retry_in: Option<f64>,
    },
    Replied {
        branch: BranchId,
        text: Blob,
        ending: Ending,
        usage: Usage,
    },
    Acted {
        branch: BranchId,
        turn: Turn,
    },
    /// The branch goes on alone, with its context, until it has spent `share` in all.
    LeaderChosen {
        branch: BranchId,
        share: Limit,
    },
    Stopped {
        reason: String,
    },
    Finished,
}

/// All that a run was started with.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Plan {
    pub task: TaskSource,
    pub task_name: String,
    pub goal: Goal,
    pub references: Vec<Reference>,
    pub has_held_out: bool,
    /// The starting solution, as scored before the first turn.
    pub start: Submission,
    /// Without one, the agent is the tuner.
    pub model: Option<ModelSpec>,
    pub policy_name: String,
    pub policy: Policy,
    /// Of the agent's own commands.
    pub sandbox: Limits,
    pub budget: Limit,
    pub seed: u64,
    /// Where the best solution is written.
    pub out: PathBuf,
}

/// A file of `policies/search`.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Policy {
    pub branches: u32,
    /// The parts of the budget after which rounds begin.
    pub fork_points: Vec<f64>,
    pub branch_share: f64,
}

/// Both count from 0.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct BranchId {
    pub round: u32,
    pub index: u32,
}

/// A branch as a reply's patch and actions left it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Turn {
    pub workspace: TreeId,
    pub scratch: Option<TreeId>,
    /// The state record, as JSON.
    pub state: Blob,
    pub observation: Blob,
    pub submissions: Vec<Submission>,
    pub rejection: Option<Rejection>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Submission {
    pub snapshot: TreeId,
    /// An invalid one has none.
    pub score: Option<f64>,
    /// Found only for a branch's new best. The agent is never told.
    pub held_out_score: Option<f64>,
    pub note: String,
    /// For the user alone, since it may quote a hidden case.
    pub scorer_fault: Option<String>,
}

/// Why a reply changed nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Rejection {
    CutOff,
    Refusal,
    Syntax,
    Schema,
}

impl Display for Rejection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::CutOff => "cut off",
            Self::Refusal => "refused by the model",
            Self::Syntax => "not JSON",
            Self::Schema => "with a patch that broke the schema",
        })
    }
}

impl Display for BranchId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&format!("{}.{}", self.round + 1, self.index + 1))
    }
}
