//! `git add`.

use std::collections::BTreeSet;

use super::succeed_if;
use crate::args::Args;
use crate::checkout::updates;
use crate::disk;
use crate::error::Result;
use crate::ignore::Ignore;
use crate::index::Index;
use crate::object::mode;
use crate::paths::{self, Pathspec};
use crate::repository::Repository;

pub fn run(repo: &Repository, words: &[String]) -> Result {
    let args = Args::parse(words, &["A|all u|update f|force n|dry-run v|verbose N|intent-to-add"])?;
    let pathspec = Pathspec::new(repo, &args.all_operands())?;
    if pathspec.is_empty() && !args.has("all") && !args.has("update") {
        note!("Nothing specified, nothing added.\nhint: Maybe you wanted to say 'git add .'?");
        return Ok(());
    }
    let mut index = Index::load(repo)?;
    let mut new_paths = Vec::new();
    if !args.has("update") {
        let untracked = repo.untracked(&index, args.has("force"))?;
        let candidates = untracked.files.iter().chain(&untracked.ignored).filter(|path| pathspec.matches(path));
        new_paths.extend(candidates.map(|path| path.trim_end_matches('/').to_string()));
        new_paths.sort();
    }
    let ignored = check_patterns(repo, &pathspec, &index, &new_paths)?;

    let present = repo.worktree_files(&index, &pathspec)?;
    let mut changes = updates(&pathspec.select(&index.files), &present);
    let vanished = index.intended.iter().filter(|path| pathspec.matches(path) && !present.contains_key(*path));
    changes.extend(vanished.map(|path| (path.clone(), None)));
    for path in new_paths {
        let Some(entry) = repo.worktree_entry(&path, None)? else {
            fatal!("'{path}/' does not have a commit checked out")
        };
        if entry.mode == mode::GITLINK {
            note!("warning: adding embedded git repository: {path}");
        }
        if !paths::is_valid(&path) {
            fatal!("invalid path '{path}'");
        }
        if !args.has("dry-run") && !args.has("intent-to-add") {
            // Save each blob at once, so that a large tree is never in memory as a whole.
            repo.store.save(entry.id)?;
        }
        changes.push((path, Some(entry)));
    }
    for (path, entry) in changes {
        if args.has("verbose") || args.has("dry-run") {
            outln!("{} '{path}'", if entry.is_some() { "add" } else { "remove" });
        }
        if !args.has("intent-to-add") || entry.is_none() {
            index.set(&path, entry);
        } else if !index.tracks(&path) {
            index.intend(&path);
        }
    }
    if !args.has("dry-run") {
        index.save(repo)?;
    }
    if !ignored.is_empty() {
        note!("The following paths are ignored by one of your .gitignore files:");
        ignored.iter().for_each(|path| note!("{path}"));
        note!("hint: Use -f if you really want to add them.");
        note!("hint: Disable this message with \"git config advice.addIgnoredFile false\"");
    }
    succeed_if(ignored.is_empty())
}

/// Fails on a pattern that names nothing, and returns the ignored paths that were asked for by name.
fn check_patterns(
    repo: &Repository,
    pathspec: &Pathspec,
    index: &Index,
    new_paths: &[String],
) -> Result<BTreeSet<String>> {
    let mut ignore = Ignore::new(repo)?;
    let mut ignored = BTreeSet::new();
    for pattern in &pathspec.included {
        if index.paths().into_iter().chain(new_paths).any(|path| pattern.matches(path)) {
            continue;
        }
        if !disk::exists(&repo.root.join(&pattern.path)) {
            fatal!("pathspec '{}' did not match any files", pattern.typed);
        }
        if paths::parents(&pattern.path).any(|folder| !disk::is_folder(&repo.root.join(folder))) {
            fatal!("pathspec '{}' is beyond a symbolic link", pattern.typed);
        }
        for path in paths::parents(&pattern.path).chain([pattern.path.as_str()]).filter(|path| !path.is_empty()) {
            if ignore.ignores(path, disk::is_folder(&repo.root.join(path)))? {
                ignored.insert(path.into());
                break;
            }
        }
    }
    Ok(ignored)
}
