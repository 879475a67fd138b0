//! The outcome of one turn, and the rules by which its reply was understood.

use serde::{Deserialize, Serialize};

use super::{Rejection, Submission, Waste};
use crate::store::{Blob, TreeId};

/// A branch as a reply's patch and actions left it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Turn {
    pub workspace: TreeId,
    /// The files of `/scratch`.
    pub scratch: Option<TreeId>,
    /// The files of `/tmp`, or `None` if it is empty.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tmp: Option<TreeId>,
    /// The clock and the files' modification times.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub times: Option<TreeId>,
    /// The interpreter of the `python` tool, once the tool has been used.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub interpreter: Option<StoredInterpreter>,
    /// The state record, as JSON.
    pub state: Blob,
    /// What the actions gave, as the agent will see it in its next turn.
    pub observation: Blob,
    pub submissions: Vec<Submission>,
    pub rejection: Option<Rejection>,
    /// The tool of the action that failed, if an action did.
    pub failed_tool: Option<String>,
    /// Why the turn achieved nothing although its reply was not rejected.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waste: Option<Waste>,
    /// The actions that failed or did not run, as JSON.
    #[serde(default, skip_serializing_if = "Option::is_none", rename = "held")]
    pub unfinished_actions: Option<Blob>,
    /// A hash of the turn's actions and the files that they met, by which a repetition is recognised.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<u32>,
    /// The environment has asked for the context to be emptied.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub flushes: bool,
    /// How many more turns the environment will wait for a command.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turns_left: Option<u32>,
}

impl Turn {
    /// Why the turn counts as wasted, if it does.
    pub fn wasted(&self) -> Option<Waste> {
        self.rejection.map(Waste::Rejected).or(self.waste)
    }
}

/// A live Python interpreter between two calls.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct StoredInterpreter {
    /// The interpreter's memory and its open files.
    pub state: TreeId,
    /// The line that tells the agent what is defined in the interpreter.
    pub variables: Blob,
}

/// How a reply is understood. A replay must understand a reply as the run did, so each is journalled with its rules.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Rules {
    /// The rules of replies that were journalled without any. No slip is corrected, and no action or output is kept.
    #[default]
    Strict,
    /// Slips are corrected, and actions and long outputs are kept. Each action has an empty `/tmp` and the same clock.
    Lenient,
    /// Like `Lenient`, but `/tmp`, the clock and modification times last from one action to the next, and git's
    /// repositories are neither submitted nor restored.
    Lasting,
}

impl Rules {
    /// The rules of every new reply.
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
