//! Reading the work tree: what tracked files hold now, and which files are not tracked.

use std::collections::BTreeSet;

use crate::config::Config;
use crate::error::Result;
use crate::ignore::Ignore;
use crate::index::Index;
use crate::object::{Entry, Files, Kind, ObjectId, mode};
use crate::paths::Pathspec;
use crate::repository::Repository;
use crate::{disk, paths};

/// The untracked paths. A path that ends in a slash is a folder: another repository, or an empty folder.
#[derive(Default)]
pub struct Untracked {
    pub files: Vec<String>,
    pub ignored: Vec<String>,
    pub empty_folders: Vec<String>,
}

impl Repository {
    /// Returns the work tree's entry at a path. Content that differs from `staged` is held in the store, unsaved.
    pub fn worktree_entry(&self, path: &str, staged: Option<Entry>) -> Result<Option<Entry>> {
        if paths::parents(path).any(|folder| !disk::is_folder(&self.root.join(folder))) {
            return Ok(None);
        }
        let full = self.root.join(path);
        let Some((mut file_mode, data)) = disk::read_file(&full)? else {
            return match Repository::open(&full, &Config::default())? {
                Some(inner) => Ok(inner.head()?.map(|id| Entry { mode: mode::GITLINK, id })),
                None => Ok(staged.filter(|entry| entry.mode == mode::GITLINK && full.is_dir())),
            };
        };
        if file_mode != mode::SYMLINK && self.config.is_off("core.filemode") {
            file_mode = staged.map(|entry| entry.mode).filter(|&old| old == mode::EXECUTABLE).unwrap_or(mode::FILE);
        }
        let id = match staged {
            Some(staged) if staged.id == ObjectId::of(Kind::Blob, &data) => staged.id,
            _ => self.store.hold(data),
        };
        Ok(Some(Entry { mode: file_mode, id }))
    }

    /// The present state of the tracked files that the pathspec matches.
    pub fn worktree_files(&self, index: &Index, pathspec: &Pathspec) -> Result<Files> {
        let mut files = Files::new();
        for path in index.paths().into_iter().filter(|path| pathspec.matches(path)) {
            if let Some(entry) = self.worktree_entry(path, index.files.get(path).copied())? {
                files.insert(path.clone(), entry);
            }
        }
        Ok(files)
    }

    /// Lists what is not tracked. Ignored folders can be huge, so they are entered only if `with_ignored` is set.
    pub fn untracked(&self, index: &Index, with_ignored: bool) -> Result<Untracked> {
        let mut ignore = Ignore::new(self)?;
        let mut found = Untracked::default();
        let mut pending = vec![(String::new(), false)];
        while let Some((prefix, is_in_ignored)) = pending.pop() {
            let names = disk::list(&self.root.join(&prefix))?;
            if names.is_empty() && !is_in_ignored {
                found.empty_folders.push(prefix.clone());
            }
            for (name, is_folder) in names {
                let mut path = format!("{prefix}{name}");
                let is_gitlink = index.files.get(&path).is_some_and(|entry| entry.mode == mode::GITLINK);
                if name == ".git" || (index.tracks(&path) && (!is_folder || is_gitlink)) {
                    continue;
                }
                let is_ignored = is_in_ignored || ignore.own_rule(&path, is_folder)?.is_some_and(|rule| rule.ignores());
                if is_ignored && !with_ignored {
                    continue;
                }
                if is_folder {
                    let is_repository =
                        self.root.join(&path).join(".git").exists() && index.inside(&path).next().is_none();
                    path.push('/');
                    if !is_repository {
                        pending.push((path, is_ignored));
                        continue;
                    }
                }
                if is_ignored { found.ignored.push(path) } else { found.files.push(path) }
            }
        }
        found.files.sort();
        found.ignored.sort();
        Ok(found)
    }
}

/// Replaces each path by its outermost folder that matches the pathspec and holds no tracked path or path of `others`.
pub fn collapse(list: &[String], others: &[String], index: &Index, pathspec: &Pathspec) -> Vec<String> {
    let mixed: BTreeSet<&str> = others.iter().chain(index.paths()).flat_map(|path| paths::parents(path)).collect();
    let mut result = BTreeSet::new();
    for path in list.iter().filter(|path| pathspec.matches(path)) {
        let whole =
            paths::parents(path).find(|folder| !mixed.contains(folder) && pathspec.matches(&format!("{folder}/")));
        result.insert(whole.map_or(path.clone(), |folder| format!("{folder}/")));
    }
    result.into_iter().collect()
}
