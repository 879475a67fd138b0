//! `git reset`.

use crate::args::Args;
use crate::checkout::Operation;
use crate::error::Result;
use crate::index::Index;
use crate::paths::Pathspec;
use crate::repository::Repository;
use crate::{diff, paths};

pub fn run(repo: &Repository, words: &[String]) -> Result {
    let mut args = Args::parse(words, &["soft mixed hard keep q|quiet"])?;
    let mode = args.last_of(&["soft", "mixed", "hard", "keep"]).unwrap_or("mixed");
    let mut index = Index::load(repo)?;
    if repo.head()?.is_none() && args.operand(0) == Some("HEAD") && args.all_operands().len() > 1 {
        args.operands.remove(0);
    }
    let (revisions, pathspec) = repo.revisions_and_paths(&args)?;
    let (name, target) = match &revisions[..] {
        [] => ("HEAD", repo.head()?),
        [name] => (name.as_str(), Some(repo.resolve_commit(name)?)),
        [_, extra, ..] => fatal!("'{extra}' is a revision, where a path is expected"),
    };
    if mode != "mixed" && !pathspec.is_empty() {
        fatal!("Cannot do {mode} reset with paths.");
    }
    let files = repo.store.files_or_empty(target)?;
    match mode {
        "soft" => {}
        "hard" => repo.reset_hard(files)?,
        _ => {
            if mode == "keep" {
                repo.switch_files(&mut index, &repo.head_files()?, &files, Operation::Merge)?;
            }
            index.reset(&pathspec, &files);
            index.save(repo)?;
        }
    }
    if let Some(target) = target
        && pathspec.is_empty()
    {
        repo.remember_head()?;
        repo.advance_head(target, &format!("reset: moving to {name}"))?;
    }
    match (mode, target) {
        _ if args.has("quiet") => {}
        ("hard", Some(target)) => outln!("HEAD is now at {}", repo.describe(target)?),
        ("mixed", _) => {
            let changes = diff::compare(&index.files, &repo.worktree_files(&index, &Pathspec::default())?);
            if !changes.is_empty() {
                outln!("Unstaged changes after reset:");
            }
            changes.iter().for_each(|change| outln!("{}\t{}", change.letter(), paths::quote(&change.path)));
        }
        _ => {}
    }
    Ok(())
}
