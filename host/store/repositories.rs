//! The git repositories that an agent makes in a snapshot. They are its own notes, and no part of its result.

use super::import::REPOSITORY;
use super::tree::{check_depth, join};
use super::{Change, Entry, Store, TreeId};
use crate::common::Result;

impl Change {
    pub(crate) fn is_in_repository(&self) -> bool {
        self.path.split('/').any(|name| name == REPOSITORY)
    }
}

impl Store {
    /// `tree` without any `.git`. Only where it differs from `clean`, which has none, is it searched.
    pub(crate) fn without_repositories(&self, tree: TreeId, clean: TreeId) -> Result<TreeId> {
        let mut result = tree;
        for (path, _) in self.repositories(Some(clean), tree, "")? {
            result = self.with_entry(result, &path, None)?;
        }
        Ok(result)
    }

    /// `tree` with each `.git` of `source` whose folder it has.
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

    /// Each `.git` that `tree` has and `other` lacks or has otherwise, with its path.
    fn repositories(&self, other: Option<TreeId>, tree: TreeId, dir: &str) -> Result<Vec<(String, Entry)>> {
        check_depth(dir)?;
        let mut found = Vec::new();
        for (name, [others, own]) in self.differing_entries([other, Some(tree)])? {
            let path = join(dir, &name);
            match own {
                Some(entry) if &*name == REPOSITORY => found.push((path, entry)),
                Some(Entry::Dir(below)) => {
                    found.extend(self.repositories(others.and_then(|it| it.as_dir()), below, &path)?)
                }
                _ => {}
            }
        }
        Ok(found)
    }
}
