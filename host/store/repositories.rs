//! The git repositories that an agent makes in a snapshot. They are the agent's own notes, and not part of its result.

use super::tree::{GIT_DIR, check_depth, join};
use super::{Change, Entry, Store, TreeId};
use crate::common::Result;

impl Change {
    /// Whether the changed path is a `.git`, or lies inside one.
    pub(crate) fn is_in_repository(&self) -> bool {
        self.path.split('/').any(|name| name == GIT_DIR)
    }
}

impl Store {
    /// Returns `tree` without any `.git`. `clean` is a snapshot that has none, so `tree` is searched only where the two
    /// differ.
    pub(crate) fn without_repositories(&self, tree: TreeId, clean: TreeId) -> Result<TreeId> {
        let mut result = tree;
        for (path, _) in self.repositories(Some(clean), tree, "")? {
            result = self.with_entry(result, &path, None)?;
        }
        Ok(result)
    }

    /// Returns `tree` with each `.git` of `source` added, wherever `tree` has the folder that holds it.
    pub(crate) fn with_repositories_of(&self, source: TreeId, tree: TreeId) -> Result<TreeId> {
        let mut result = tree;
        for (path, entry) in self.repositories(Some(tree), source, "")? {
            let has_folder = match path.rsplit_once('/') {
                Some((folder, _)) => matches!(self.entry_at(tree, folder)?, Some(Entry::Dir(_))),
                None => true,
            };
            if has_folder {
                result = self.with_entry(result, &path, Some(entry))?;
            }
        }
        Ok(result)
    }

    /// The path and entry of each `.git` in `tree` that is missing or different in `other`.
    fn repositories(&self, other: Option<TreeId>, tree: TreeId, dir: &str) -> Result<Vec<(String, Entry)>> {
        check_depth(dir)?;
        let mut found = Vec::new();
        for (name, [other_entry, own_entry]) in self.differing_entries([other, Some(tree)])? {
            let path = join(dir, &name);
            match own_entry {
                Some(entry) if &*name == GIT_DIR => found.push((path, entry)),
                Some(Entry::Dir(below)) => {
                    let other_below = other_entry.and_then(|entry| entry.as_dir());
                    found.extend(self.repositories(other_below, below, &path)?);
                }
                _ => {}
            }
        }
        Ok(found)
    }
}
