//! What can happen in a run. Stored runs hold these as JSON, so a new field needs a default.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{Amount, Bill, Conversation, Limit, Plan};
use crate::executor::Versions;
use crate::model::{Ending, Usage};
use crate::store::{Blob, TreeId};
use crate::task::{Episode, Goal};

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
    /// The leader, or at first the starting solution, is forked into branches.
    RoundStarted {
        branches: u32,
        share: Limit,
        cause: Cause,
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
    },
    /// The reply to a request for a summary, which takes the place of the oldest turns.
    Summarised {
        branch: BranchId,
        summary: Blob,
        turns: usize,
        ending: Ending,
        usage: Usage,
    },
    /// What an outside program has used since its last report, and its conversation if that can go on.
    Reported {
        branch: BranchId,
        bill: Bill,
        conversation: Option<Conversation>,
    },
    Acted {
        branch: BranchId,
        turn: Turn,
    },
    /// The worse half of a round's branches end, and each of the others gets more.
    Cut {
        dropped: Vec<BranchId>,
        more: Limit,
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

/// Why a round began.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Cause {
    /// The policy does not fork at the start, so the run opens with one branch.
    Opening,
    Schedule,
    Stagnation,
}

/// Both count from 0.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct BranchId {
    pub round: u32,
    pub index: u32,
}

/// A branch as a reply's patch and actions left it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Turn {
    pub workspace: TreeId,
    pub scratch: Option<TreeId>,
    /// The state record, as JSON.
    pub state: Blob,
    pub observation: Blob,
    pub submissions: Vec<Submission>,
    pub rejection: Option<Rejection>,
    /// Of the action that failed, if one did.
    pub failed_tool: Option<String>,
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
    /// An invalid one has none.
    pub score: Option<f64>,
    /// Found only for a branch's new best. The agent is never told.
    pub held_out_score: Option<f64>,
    pub note: String,
    /// For the user alone, since it may quote a hidden case.
    pub scorer_fault: Option<String>,
    /// For a step in an environment, what it led to.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub episode: Option<Episode>,
}

impl Submission {
    pub fn unscored(snapshot: TreeId, note: String) -> Self {
        Self { snapshot, score: None, held_out_score: None, note, scorer_fault: None, episode: None }
    }

    /// Of two steps with one score, the later wins, since it has the episode's latest figures.
    pub fn beats(&self, other: Option<&Self>, goal: Goal) -> bool {
        let steps = |it: &Self| it.episode.as_ref().map(|episode| episode.steps);
        goal.prefers(self.score, other.and_then(|other| other.score))
            || other.is_some_and(|other| self.score == other.score && steps(self) > steps(other))
    }
}

/// Why a reply changed nothing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Rejection {
    CutOff,
    Refusal,
    Syntax,
    Schema,
    /// Its patch would have lost entries of a list.
    Overwrite,
}

impl Rejection {
    pub const ALL: [Self; 5] = [Self::CutOff, Self::Refusal, Self::Syntax, Self::Schema, Self::Overwrite];
}

impl Display for Rejection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::CutOff => "cut off",
            Self::Refusal => "refused by the model",
            Self::Syntax => "not JSON",
            Self::Schema => "with a patch that broke the schema",
            Self::Overwrite => "with a patch that would have overwritten entries",
        })
    }
}

impl BranchId {
    /// The reverse of `Display`.
    pub fn parse(name: &str) -> Option<Self> {
        let (round, index) = name.trim().split_once('.')?;
        let number = |digits: &str| digits.parse::<u32>().ok()?.checked_sub(1);
        Some(Self { round: number(round)?, index: number(index)? })
    }
}

impl Display for BranchId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&format!("{}.{}", self.round + 1, self.index + 1))
    }
}
