//! `git cherry-pick` and `git revert`, one commit at a time.

use super::commit::{add_trailer, print_summary};
use super::merge::{merge_into_worktree, require_nothing_staged};
use crate::args::Args;
use crate::error::{Error, Result};
use crate::object::{Commit, ObjectId};
use crate::repository::Repository;
use crate::revision::split_range;

const OPTIONS: &str = "n|no-commit no-edit";

pub fn cherry_pick(repo: &Repository, words: &[String]) -> Result {
    let args = Args::parse(words, &[OPTIONS, "x"])?;
    let (id, picked) = chosen_commit(repo, &args)?;
    let mut message = picked.message;
    if args.has("x") {
        message = add_trailer(message, &format!("(cherry picked from commit {id})\n"));
    }
    let Some(commit) = replay(repo, &args, [picked.parents.first().copied(), Some(id)], message)? else {
        return Ok(());
    };
    record(repo, "cherry-pick", &Commit { author: picked.author, ..commit })
}

pub fn revert(repo: &Repository, words: &[String]) -> Result {
    let args = Args::parse(words, &[OPTIONS])?;
    let (id, reverted) = chosen_commit(repo, &args)?;
    let subject = reverted.message.lines().next().unwrap_or("");
    let title = match subject.strip_prefix("Revert \"") {
        Some(original) if !original.starts_with("Revert \"") => format!("Reapply \"{original}"),
        _ => format!("Revert \"{subject}\""),
    };
    let message = format!("{title}\n\nThis reverts commit {id}.\n");
    let Some(commit) = replay(repo, &args, [Some(id), reverted.parents.first().copied()], message)? else {
        return Ok(());
    };
    record(repo, "revert", &commit)
}

fn chosen_commit(repo: &Repository, args: &Args) -> Result<(ObjectId, Commit)> {
    let Some(name) = args.operand(0) else { return Err(Error::Usage("a commit is needed".into())) };
    if args.all_operands().len() > 1 || split_range(name).is_some() {
        unsupported!("taking several commits at once");
    }
    let id = repo.resolve_commit(name)?;
    let commit = repo.store.commit(id)?;
    if commit.parents.len() > 1 {
        unsupported!("taking a merge commit");
    }
    Ok((id, commit))
}

/// Applies the change between two commits to the work tree, and returns a new commit unless `--no-commit` was given.
fn replay(
    repo: &Repository,
    args: &Args,
    [from, to]: [Option<ObjectId>; 2],
    message: String,
) -> Result<Option<Commit>> {
    let head = repo.resolve("HEAD")?;
    if !args.has("no-commit") {
        require_nothing_staged(repo)?;
    }
    let files = merge_into_worktree(repo, &repo.store.files_or_empty(from)?, &repo.store.files_or_empty(to)?)?;
    if args.has("no-commit") {
        return Ok(None);
    }
    if files == repo.head_files()? {
        refuse!("nothing to commit: the change is already made here");
    }
    repo.new_commit(&files, vec![head], message).map(Some)
}

fn record(repo: &Repository, command: &str, commit: &Commit) -> Result {
    let id = repo.write_commit(commit)?;
    repo.advance_head(id, &format!("{command}: {}", commit.subject()))?;
    print_summary(repo, id, false, true)
}
