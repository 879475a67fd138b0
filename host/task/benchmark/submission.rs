//! What part of a workspace is submitted, and whether it leaves the frozen files alone.

use super::frozen::{NOTES, is_source};
use super::{Benchmark, Stop};
use crate::common::{Result, text};
use crate::store::{Change, Entry, TreeId};
use crate::task::Scoring;

const LISTED_FILES: usize = 10;

pub(crate) struct Submitted {
    pub snapshot: TreeId,
    /// The paths whose changes it does not have.
    pub left_out: Vec<String>,
}

impl Scoring<'_> {
    /// For a benchmark, the start with those of a workspace's changes that belong in a patch. Otherwise all of it.
    pub fn submission_of(&self, workspace: TreeId) -> Result<Submitted> {
        let Some(benchmark) = &self.task.manifest.benchmark else {
            return Ok(Submitted { snapshot: workspace, left_out: Vec::new() });
        };
        let (mut snapshot, mut left_out) = (self.task.start, Vec::new());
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
        Ok(Submitted { snapshot, left_out })
    }

    /// Such as an object file or a cache. To refuse those would punish an agent for running the tests.
    fn is_by_product(&self, benchmark: &Benchmark, change: &Change) -> Result<bool> {
        let path = &change.path;
        if path == NOTES || benchmark.outputs.contains(path) {
            return Ok(true);
        }
        if change.before.is_some() {
            return Ok(false);
        }
        Ok(!is_source(path) && self.task.is_frozen(path) || self.store.is_ignored_in(self.task.start, path)?)
    }

    /// Git has no empty folders, but Python would import one as a package.
    fn without_empty_folders(&self, mut tree: TreeId, path: &str) -> Result<TreeId> {
        for folder in super::frozen::upwards(path).skip(1) {
            if self.store.entry_at(tree, folder)? == Some(Entry::Dir(self.task.empty)) {
                tree = self.store.with_entry(tree, folder, None)?;
            }
        }
        Ok(tree)
    }

    pub(super) fn check_submission(&self, submission: TreeId) -> Result<(), Stop> {
        let changes = self.store.diff(self.task.start, submission)?;
        let frozen = changes.iter().filter(|change| self.task.is_frozen(&change.path));
        let names = frozen.map(|change| self.name_of(change)).collect::<Result<Vec<_>>>()?;
        if !names.is_empty() {
            let names = text::first_few(&names, LISTED_FILES);
            return Err(Stop::Invalid(format!("it changes frozen files: {names}. Undo that, as with `restore`")));
        }
        if let Some(change) = changes.iter().find(|change| matches!(change.after, Some(Entry::Symlink(_)))) {
            return Err(Stop::Invalid(format!(
                "it makes {} a symlink, and only plain files may be submitted",
                change.path
            )));
        }
        let added = changes.iter().filter(|change| change.before.is_none()).map(|change| change.path.as_str());
        self.check_new_names(&Vec::from_iter(added))
    }

    /// A command may put its products beside frozen files, but not alter them. It runs the agent's code, after all.
    pub(super) fn check_left_frozen(&self, benchmark: &Benchmark, step: &str, files: TreeId) -> Result<(), Stop> {
        let changes = self.store.diff(self.task.start, files)?.into_iter().filter(|change| change.before.is_some());
        let paths = changes.map(|change| change.path);
        let frozen = Vec::from_iter(paths.filter(|it| self.task.is_frozen(it) && !benchmark.outputs.contains(it)));
        if frozen.is_empty() {
            return Ok(());
        }
        Err(Stop::Invalid(format!("{step} changed frozen files: {}", text::first_few(&frozen, LISTED_FILES))))
    }
}
