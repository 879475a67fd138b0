//! What an execution reports once it is over.

use serde::{Deserialize, Serialize};

use super::ending::Outcome;

/// The result of an execution, apart from its files.
pub(crate) struct Finished {
    pub exit_code: i32,
    pub outcome: Outcome,
    /// Says in plain words which limit or trap was met, by the first program or by a program that it started.
    pub notice: Option<String>,
    /// The notice is about a program that the first one started, and was printed to that program's standard error.
    pub notice_was_shown: bool,
    /// The execution drew no random byte, so it would do the same with any seed.
    pub is_seedless: bool,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub fuel: u64,
    pub isolated: IsolatedReport,
}

/// What came of all the isolated executions of one guest.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct IsolatedReport {
    pub fuel: u64,
    pub drew_random_bytes: bool,
    /// The end of what the isolated executions printed to their standard error.
    pub stderr: String,
    /// The failure for which the guest was ended.
    pub failure: Option<IsolatedFailure>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct IsolatedFailure {
    pub outcome: Outcome,
    pub cause: String,
}
