//! `git restore`, and `git checkout` with paths.

use crate::args::Args;
use crate::checkout::{Update, updates};
use crate::error::Result;
use crate::index::Index;
use crate::object::ObjectId;
use crate::paths::Pathspec;
use crate::repository::Repository;

pub fn run(repo: &Repository, words: &[String]) -> Result {
    let args = Args::parse(words, &["s|source= S|staged W|worktree q|quiet"])?;
    let pathspec = Pathspec::new(repo, &args.all_operands())?;
    if pathspec.is_empty() {
        fatal!("you must specify path(s) to restore");
    }
    let mut index = Index::load(repo)?;
    let source_name = args.value("source").or(args.has("staged").then_some("HEAD"));
    let source = match source_name {
        Some(name) => {
            let Some(id) = repo.try_resolve(name)? else { fatal!("could not resolve {name}") };
            pathspec.select(&repo.store.files(id)?)
        }
        None => pathspec.select(&index.files),
    };
    pathspec.require_matches(source.keys().chain(index.paths().iter().copied()))?;
    if args.has("worktree") || !args.has("staged") {
        let mut present = repo.worktree_files(&index, &pathspec)?;
        if source_name.is_none() {
            present.retain(|path, _| !index.intended.contains(path));
        }
        repo.overwrite(&updates(&present, &source))?;
    }
    if args.has("staged") {
        index.reset(&pathspec, &source);
        index.save(repo)?;
    }
    Ok(())
}

/// Copies files from a tree or the index, and returns how many were written. Unlike `restore`, this removes no file.
pub fn checkout_paths(repo: &Repository, tree: Option<ObjectId>, pathspec: &Pathspec) -> Result<usize> {
    let mut index = Index::load(repo)?;
    let source = pathspec.select(&tree.map_or(Ok(index.files.clone()), |id| repo.store.files(id))?);
    pathspec.require_matches(source.keys())?;
    let mut changed: Vec<Update> = Vec::new();
    for (path, entry) in source {
        if index.files.get(&path) != Some(&entry) || repo.worktree_entry(&path, Some(entry))? != Some(entry) {
            index.set(&path, Some(entry));
            changed.push((path, Some(entry)));
        }
    }
    repo.overwrite(&changed)?;
    index.save(repo)?;
    Ok(changed.len())
}
