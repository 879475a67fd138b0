//! Which files differ between two snapshots.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::tree::{check_depth, join};
use super::{Entry, Store, TreeId};
use crate::common::Result;

/// Each name's entry in a first and a second directory.
type EntryPairs = BTreeMap<Arc<str>, [Option<Entry>; 2]>;

/// A file or symlink that differs between two snapshots. [`Store::diff`] returns these.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    /// The path from the snapshot's root, with `/` between names.
    pub path: String,
    /// The entry in the first snapshot. Neither this nor `after` is ever a directory.
    pub(crate) before: Option<Entry>,
    pub(crate) after: Option<Entry>,
}

/// How a file differs between two snapshots.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ChangeKind {
    /// Only the second snapshot has the file.
    Added,
    /// Only the first snapshot has the file.
    Removed,
    /// Both snapshots have the file, but its bytes, its executable bit or its symlink target differ.
    Modified,
}

impl Change {
    /// Returns whether the file was added, removed or modified.
    pub fn kind(&self) -> ChangeKind {
        match (&self.before, &self.after) {
            (None, _) => ChangeKind::Added,
            (_, None) => ChangeKind::Removed,
            _ => ChangeKind::Modified,
        }
    }
}

impl Store {
    /// Returns the files and symlinks that differ between two snapshots, sorted by path.
    ///
    /// Directories are not listed themselves, so an empty directory makes no difference. Directories that are equal in
    /// both snapshots are not read, so the cost depends on what changed.
    ///
    /// # Errors
    ///
    /// Fails if the store lacks a directory that must be compared, or is damaged.
    pub fn diff(&self, before: TreeId, after: TreeId) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        self.diff_dirs("", [Some(before), Some(after)], &mut changes)?;
        Ok(changes)
    }

    fn diff_dirs(&self, dir: &str, sides: [Option<TreeId>; 2], changes: &mut Vec<Change>) -> Result<()> {
        if sides[0] == sides[1] {
            return Ok(());
        }
        check_depth(dir)?;
        for (name, pair) in self.differing_entries(sides)? {
            let path = join(dir, &name);
            let dirs = pair.each_ref().map(|entry| entry.as_ref()?.as_dir());
            let [before, after] = pair.map(|entry| entry.filter(|entry| entry.as_dir().is_none()));
            if before != after {
                changes.push(Change { path: path.clone(), before, after });
            }
            self.diff_dirs(&path, dirs, changes)?;
        }
        Ok(())
    }

    /// The names whose entries differ between two directories, each with its entry on either side.
    pub(super) fn differing_entries(&self, sides: [Option<TreeId>; 2]) -> Result<EntryPairs> {
        let mut pairs = EntryPairs::new();
        for (side, tree) in sides.into_iter().enumerate() {
            let Some(tree) = tree else { continue };
            for (name, entry) in self.entries(tree)? {
                pairs.entry(name).or_default()[side] = Some(entry);
            }
        }
        pairs.retain(|_, [before, after]| before != after);
        Ok(pairs)
    }
}
