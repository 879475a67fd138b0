//! Changing the work tree, with the checks that keep uncommitted work from being lost.

use std::collections::BTreeSet;
use std::fs;

use crate::error::Result;
use crate::index::Index;
use crate::object::{Entry, Files, mode};
use crate::paths::Pathspec;
use crate::repository::Repository;
use crate::{disk, paths};

/// A path with its new entry, or with `None` if the file is to be removed.
pub type Update = (String, Option<Entry>);

/// The updates that turn one set of files into another.
pub fn updates(from: &Files, to: &Files) -> Vec<Update> {
    let paths: BTreeSet<&String> = from.keys().chain(to.keys()).collect();
    let changed = paths.into_iter().filter(|path| from.get(*path) != to.get(*path));
    changed.map(|path| (path.clone(), to.get(path).copied())).collect()
}

impl Repository {
    /// Carries out updates with no check. Removals come first, since a file may take the place of a folder.
    pub fn overwrite(&self, updates: &[Update]) -> Result {
        if let Some((path, _)) = updates.iter().find(|(path, _)| !paths::is_valid(path)) {
            fatal!("invalid path '{path}'");
        }
        for (path, _) in updates.iter().filter(|(_, entry)| entry.is_none()) {
            let full = self.root.join(path);
            if !paths::parents(path).all(|folder| disk::is_folder(&self.root.join(folder))) {
                continue;
            }
            if disk::is_folder(&full) {
                // Leave a folder that is not empty, since it holds files that this update must not remove.
                fs::remove_dir(&full).ok();
            } else {
                disk::if_present(fs::remove_file(&full))?;
            }
            disk::remove_empty_parents(&full, &self.root);
        }
        for (path, entry) in updates {
            let Some(entry) = entry else { continue };
            let data = self.store.content(Some(*entry))?;
            for folder in paths::parents(path).map(|folder| self.root.join(folder)) {
                if disk::exists(&folder) && !disk::is_folder(&folder) {
                    fs::remove_file(folder)?;
                }
            }
            match entry.mode {
                mode::GITLINK => fs::create_dir_all(self.root.join(path))?,
                _ => disk::write_file(&self.root.join(path), entry.mode, &data)?,
            }
        }
        Ok(())
    }

    /// Makes the index and the tracked files equal to `target`, and discards their changes.
    pub fn reset_hard(&self, target: Files) -> Result {
        let current = self.worktree_files(&Index::load(self)?, &Pathspec::default())?;
        self.overwrite(&updates(&current, &target))?;
        Index::from(target).save(self)
    }

    /// Moves the index and the work tree from one set of files to another, and carries local changes along. If any
    /// local change would be lost, nothing is touched. The caller saves the index.
    pub fn switch_files(&self, index: &mut Index, from: &Files, to: &Files, operation: Operation) -> Result {
        let mut updates = updates(from, to);
        updates.retain(|(path, entry)| index.files.get(path) != entry.as_ref() || index.intended.contains(path));
        let untracked = self.untracked(index, false)?.files;
        let mut modified = BTreeSet::new();
        let mut in_the_way = BTreeSet::new();
        for (path, entry) in &updates {
            let staged = index.files.get(path).copied();
            let is_edited =
                index.tracks(path) && self.worktree_entry(path, staged)?.is_some_and(|now| Some(now) != staged);
            if is_edited || staged != from.get(path).copied() {
                modified.insert(path.as_str());
            }
            if entry.is_some_and(|entry| entry.mode != mode::GITLINK) {
                let clashes = |other: &&String| {
                    paths::is_within(other, path) || paths::is_within(path, other.trim_end_matches('/'))
                };
                in_the_way.extend(untracked.iter().filter(clashes).map(String::as_str));
                let displaced = index.inside(path).map(String::as_str).chain(paths::parents(path));
                modified.extend(displaced.filter(|other| index.tracks(other) && !from.contains_key(*other)));
            }
        }
        operation.refuse_if_any(&modified, &in_the_way)?;
        self.overwrite(&updates)?;
        for (path, entry) in updates {
            index.set(&path, entry);
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
pub enum Operation {
    Checkout,
    Merge,
}

impl Operation {
    fn refuse_if_any(self, modified: &BTreeSet<&str>, untracked: &BTreeSet<&str>) -> Result {
        let (name, action) = match self {
            Operation::Checkout => ("checkout", "switch branches"),
            Operation::Merge => ("merge", "merge"),
        };
        let mut messages = Vec::new();
        for (paths, subject, advice) in [
            (modified, "Your local changes to the following files", "commit your changes or stash them"),
            (untracked, "The following untracked working tree files", "move or remove them"),
        ] {
            if !paths.is_empty() {
                let list: String = paths.iter().map(|path| format!("\t{path}\n")).collect();
                messages.push(format!(
                    "{subject} would be overwritten by {name}:\n{list}Please {advice} before you {action}."
                ));
            }
        }
        if !messages.is_empty() {
            refuse!("{}\nAborting", messages.join("\nerror: "));
        }
        Ok(())
    }
}
