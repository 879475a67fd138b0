//! The outcome of one turn, and the version of the rules by which it was carried out.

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
    #[serde(rename = "state")]
    pub state_record: Blob,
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
    /// The environment has asked for a flush, which empties the context and keeps the workspace.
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
    #[serde(rename = "state")]
    pub memory: TreeId,
    /// The line that tells the agent what is defined in the interpreter.
    pub variables: Blob,
}

/// A version of the rules by which a turn is carried out. It exists for compatibility, and is not a setting.
///
/// The rules decide how a reply is parsed, how its patch and actions are applied, what is mounted, and what is
/// submitted. A replay must do all that as the run did, so each reply is journalled with its version. New replies get
/// [`CURRENT`](Self::CURRENT). The default is the *oldest* version, for replies that were journalled without any.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
pub(crate) enum TurnRules {
    /// No slip of the model's is corrected, and no unfinished action or long output is kept.
    #[default]
    #[serde(rename = "strict")]
    V1,
    /// Slips are corrected, and actions and long outputs are kept. Each action has an empty `/tmp` and the same clock.
    #[serde(rename = "lenient")]
    V2,
    /// Like `V2`, but `/tmp`, the clock and modification times last from one action to the next, and `.git` folders are
    /// neither submitted nor restored.
    #[serde(rename = "lasting")]
    V3,
}

impl TurnRules {
    /// The version of every new reply.
    pub const CURRENT: Self = Self::V3;

    /// Whether slips in the form of a reply are corrected when it is parsed.
    pub fn parses_leniently(self) -> bool {
        self >= Self::V2
    }

    /// Whether a patch that would drop entries of a list or a map is added to those entries, and not rejected.
    pub fn merges_overwrites(self) -> bool {
        self >= Self::V2
    }

    /// Whether `edit` finds a text whose white space differs from the file's.
    pub fn edits_ignore_spacing(self) -> bool {
        self >= Self::V2
    }

    pub fn honours_replace_all(self) -> bool {
        self >= Self::V2
    }

    pub fn honours_continue_on_error(self) -> bool {
        self >= Self::V2
    }

    /// Whether actions that failed or did not run are kept for a later turn.
    pub fn keeps_unfinished_actions(self) -> bool {
        self >= Self::V2
    }

    /// Whether an output that the observation cuts is written to `/scratch`.
    pub fn saves_long_outputs(self) -> bool {
        self >= Self::V2
    }

    /// Whether `submit` and `restore` leave changes to `.git` folders out.
    pub fn ignores_git_folders(self) -> bool {
        self >= Self::V3
    }

    /// Whether `/tmp`, the clock and modification times last from one action to the next.
    pub fn keeps_tmp_and_times(self) -> bool {
        self >= Self::V3
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_version_of_the_rules_keeps_its_stored_name() {
        let versions = [TurnRules::V1, TurnRules::V2, TurnRules::V3];
        assert_eq!(serde_json::to_string(&versions).unwrap(), r#"["strict","lenient","lasting"]"#);
    }
}
