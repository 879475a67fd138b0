//! Which changes belong in a patch, by the `.gitignore` files of a snapshot.

use std::collections::HashMap;
use std::path::Path;

use ignore::gitignore::Gitignore;

use super::import::parse_rules;
use super::{Change, Store, TreeId};
use crate::common::Result;

#[derive(Default)]
pub(crate) struct PartitionedChanges {
    pub kept: Vec<Change>,
    pub ignored: Vec<Change>,
}

impl Store {
    /// Separates the changes that git would ignore from the rest, in a repository that tracks exactly the files of
    /// `start` and has its `.gitignore` files.
    pub(crate) fn partition_ignored(&self, start: TreeId, changes: Vec<Change>) -> Result<PartitionedChanges> {
        let mut rules = Rules { store: self, start, by_folder: HashMap::new() };
        let mut partitioned = PartitionedChanges::default();
        for change in changes {
            let is_tracked = self.entry_at(start, &change.path)?.is_some_and(|entry| entry.as_dir().is_none());
            if !is_tracked && rules.ignores_file(&change.path)? {
                partitioned.ignored.push(change);
            } else {
                partitioned.kept.push(change);
            }
        }
        Ok(partitioned)
    }
}

/// The `.gitignore` files of a snapshot, each parsed when it is first needed.
struct Rules<'a> {
    store: &'a Store,
    start: TreeId,
    /// Each folder's rules, by its path with a final slash. The root's path is empty.
    by_folder: HashMap<String, Option<Gitignore>>,
}

impl Rules<'_> {
    /// Whether a file or a folder above it is ignored. Git does not look into an ignored folder, so no `!` pattern
    /// brings back a file below one.
    fn ignores_file(&mut self, path: &str) -> Result<bool> {
        for (end, _) in path.match_indices('/') {
            if self.ignores_entry(&path[..end], true)? {
                return Ok(true);
            }
        }
        self.ignores_entry(path, false)
    }

    /// Whether the path itself is ignored. The innermost `.gitignore` with a pattern for the path decides.
    fn ignores_entry(&mut self, path: &str, is_dir: bool) -> Result<bool> {
        for folder_end in path.rmatch_indices('/').map(|(at, _)| at + 1).chain([0]) {
            let (folder, relative) = path.split_at(folder_end);
            let Some(rules) = self.of_folder(folder)? else { continue };
            let found = rules.matched(relative, is_dir);
            if !found.is_none() {
                return Ok(found.is_ignore());
            }
        }
        Ok(false)
    }

    fn of_folder(&mut self, folder: &str) -> Result<Option<&Gitignore>> {
        if !self.by_folder.contains_key(folder) {
            let entry = self.store.entry_at(self.start, &format!("{folder}.gitignore"))?;
            let rules = match entry.and_then(|entry| entry.as_blob()) {
                Some(file) => parse_rules(Path::new("."), &self.store.read_blob(file)?),
                None => None,
            };
            self.by_folder.insert(folder.into(), rules);
        }
        Ok(self.by_folder[folder].as_ref())
    }
}
