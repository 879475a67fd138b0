//! Which files of a workspace are submitted, for any kind of task.

use super::TaskRunner;
use crate::common::Result;
use crate::store::TreeId;

/// The part of a workspace that is scored.
pub(crate) struct SubmittedFiles {
    pub snapshot: TreeId,
    /// The paths that the workspace has changed and the snapshot leaves as they were.
    pub left_out: Vec<String>,
}

impl TaskRunner<'_> {
    /// Returns the part of a workspace that is scored. For a benchmark, that is the start with those changes that
    /// belong in a patch. For any other task, it is the whole workspace.
    pub fn files_to_submit(&self, workspace: TreeId) -> Result<SubmittedFiles> {
        match &self.task.manifest.benchmark {
            Some(benchmark) => self.without_by_products(benchmark, workspace),
            None => Ok(SubmittedFiles { snapshot: workspace, left_out: Vec::new() }),
        }
    }
}
