//! [`TaskRunner`], and the few helpers that all its methods share.

use super::Task;
use crate::common::Result;
use crate::executor::{Execute, Execution};
use crate::sandbox::Outcome;
use crate::store::{Store, TreeId};

/// How much of a program's output or feedback a message quotes.
pub(super) const MAX_MESSAGE_BYTES: usize = 4000;

/// A task, with the store that holds its files and the executor that runs its programs.
///
/// Its methods build, score and audit solutions, and step environments. Start reading at [`TaskRunner::score`].
#[derive(Clone, Copy)]
pub(crate) struct TaskRunner<'a> {
    pub task: &'a Task,
    pub store: &'a Store,
    pub executor: &'a dyn Execute,
}

/// Returns the text of a source file. The text is empty if there is no such file, or if the file is too large.
pub(super) fn text_at(store: &Store, tree: TreeId, path: &str) -> Result<String> {
    const MAX_SOURCE_BYTES: u64 = 16 << 20;
    match store.entry_at(tree, path)?.and_then(|entry| entry.as_blob()) {
        Some(blob) if blob.size <= MAX_SOURCE_BYTES => store.read_text(blob),
        _ => Ok(String::new()),
    }
}

/// Returns why a command counts as failed, or `None` if the command exited with code 0.
pub(super) fn failure_of(execution: &Execution) -> Option<String> {
    match (execution.outcome, execution.exit_code, &execution.notice) {
        (Outcome::Exited, 0, _) => None,
        (Outcome::Exited, code, Some(notice)) => Some(format!("it exited with code {code}; {notice}")),
        (_, _, Some(notice)) => Some(notice.clone()),
        (_, code, None) => Some(format!("it exited with code {code}")),
    }
}
