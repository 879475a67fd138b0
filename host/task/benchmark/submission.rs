//! What part of a workspace is submitted to a benchmark, and whether that part leaves the frozen files alone.

use super::frozen::{NOTES, is_source, path_and_parents};
use super::steps::StepError;
use crate::common::{Result, text};
use crate::store::{Change, Entry, TreeId};
use crate::task::build::describe_change;
use crate::task::submitted_files::SubmittedFiles;
use crate::task::{Benchmark, TaskRunner};

const LISTED_FILES: usize = 10;

impl TaskRunner<'_> {
    /// Returns the starting solution with those of the workspace's changes that belong in a patch.
    pub(in crate::task) fn without_by_products(
        &self,
        benchmark: &Benchmark,
        workspace: TreeId,
    ) -> Result<SubmittedFiles> {
        let mut snapshot = self.task.start;
        let mut left_out = Vec::new();
        let mut changes = self.store.diff(self.task.start, workspace)?;
        // Removals come first, since a folder and a file may have taken each other's place.
        changes.sort_by_key(|change| change.after.is_some());
        for change in changes.into_iter().filter(|change| !change.is_in_repository()) {
            if self.is_by_product(benchmark, &change)? {
                left_out.push(change.path);
            } else {
                snapshot = self.store.with_entry(snapshot, &change.path, change.after.clone())?;
                snapshot = self.without_empty_folders(snapshot, &change.path)?;
            }
        }
        Ok(SubmittedFiles { snapshot, left_out })
    }

    /// Whether a change is a by-product of the agent's work, such as an object file or a cache. By-products are left
    /// out and not refused, since a refusal would punish an agent for running the tests.
    fn is_by_product(&self, benchmark: &Benchmark, change: &Change) -> Result<bool> {
        let path = &change.path;
        if path == NOTES || benchmark.outputs.contains(path) {
            return Ok(true);
        }
        if change.before.is_some() {
            return Ok(false);
        }
        Ok((!is_source(path) && self.task.is_frozen(path)) || self.store.is_ignored_in(self.task.start, path)?)
    }

    /// Removes the folders above `path` that are empty. Git has no empty folders, but Python would import an empty
    /// folder as a package.
    fn without_empty_folders(&self, mut tree: TreeId, path: &str) -> Result<TreeId> {
        for folder in path_and_parents(path).skip(1) {
            if self.store.entry_at(tree, folder)? == Some(Entry::Dir(self.task.empty)) {
                tree = self.store.with_entry(tree, folder, None)?;
            }
        }
        Ok(tree)
    }

    /// Refuses a submission that changes a frozen file, has a new symlink, or adds a file that could shadow another.
    pub(super) fn check_submission(&self, submission: TreeId) -> Result<(), StepError> {
        let changes = self.store.diff(self.task.start, submission)?;
        let frozen = changes.iter().filter(|change| self.task.is_frozen(&change.path));
        let names = frozen.map(|change| describe_change(self.store, change)).collect::<Result<Vec<_>>>()?;
        if !names.is_empty() {
            let names = text::first_few(&names, LISTED_FILES);
            return Err(StepError::Invalid(format!("it changes frozen files: {names}. Undo that, as with `restore`")));
        }
        if let Some(change) = changes.iter().find(|change| matches!(change.after, Some(Entry::Symlink(_)))) {
            return Err(StepError::Invalid(format!(
                "it makes {} a symlink, and only plain files may be submitted",
                change.path
            )));
        }
        let added = changes.iter().filter(|change| change.before.is_none()).map(|change| change.path.as_str());
        self.check_new_names(&Vec::from_iter(added))
    }

    /// Refuses the `files` that a step has left if a frozen file is altered. A step may put its products beside frozen
    /// files, but it runs the agent's code, and so is not trusted any further.
    pub(super) fn check_left_frozen(&self, benchmark: &Benchmark, step: &str, files: TreeId) -> Result<(), StepError> {
        let changes = self.store.diff(self.task.start, files)?.into_iter().filter(|change| change.before.is_some());
        let paths = changes.map(|change| change.path);
        let frozen =
            Vec::from_iter(paths.filter(|path| self.task.is_frozen(path) && !benchmark.outputs.contains(path)));
        if frozen.is_empty() {
            return Ok(());
        }
        Err(StepError::Invalid(format!("{step} changed frozen files: {}", text::first_few(&frozen, LISTED_FILES))))
    }
}
