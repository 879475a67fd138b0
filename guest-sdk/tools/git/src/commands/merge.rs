//! `git merge` and `git merge-base`.

use super::{commit, succeed_if, switch};
use crate::args::Args;
use crate::checkout::{Operation, updates};
use crate::diff::DiffOptions;
use crate::error::{Error, Result};
use crate::index::Index;
use crate::merge::merge;
use crate::object::{Files, Kind};
use crate::refs::{HEADS, TAGS};
use crate::repository::Repository;

pub fn run(repo: &Repository, words: &[String]) -> Result {
    let args = Args::parse(words, &["m|message= ff no-ff ff-only no-edit q|quiet no-verify abort"])?;
    if args.has("abort") {
        fatal!("There is no merge to abort (MERGE_HEAD missing).");
    }
    args.allow_operands(1)?;
    let Some(name) = args.operand(0) else { fatal!("No remote for the current branch.") };
    let name = switch::expand_previous(repo, name)?;
    let Some(theirs) = repo.try_resolve(&name)? else { refuse!("merge: {name} - not something we can merge") };
    let (ours, theirs) = (repo.resolve("HEAD")?, repo.store.peel(theirs, Kind::Commit)?);
    let base = match repo.merge_bases(ours, theirs)?[..] {
        [] => fatal!("refusing to merge unrelated histories"),
        [base] => base,
        _ => unsupported!("a merge with several common ancestors"),
    };
    let say = |text: &str| {
        if !args.has("quiet") {
            outln!("{text}");
        }
    };
    if base == theirs {
        say("Already up to date.");
        return Ok(());
    }
    let policy = args.last_of(&["ff", "no-ff", "ff-only"]);
    let before = repo.store.files(ours)?;
    let (id, outcome) = if base == ours && policy != Some("no-ff") {
        say(&format!("Updating {}..{}", ours.short(), theirs.short()));
        let mut index = Index::load(repo)?;
        repo.switch_files(&mut index, &before, &repo.store.files(theirs)?, Operation::Merge)?;
        index.save(repo)?;
        (
            theirs,
            if args.has("message") { "Fast-forward (no commit created; -m option ignored)" } else { "Fast-forward" },
        )
    } else if policy == Some("ff-only") {
        fatal!("Not possible to fast-forward, aborting.");
    } else {
        let message = commit::given_message(&args)?.map_or_else(|| default_message(repo, &name), Ok)?;
        require_nothing_staged(repo)?;
        let files = merge_into_worktree(repo, &repo.store.files(base)?, &repo.store.files(theirs)?)?;
        (
            repo.write_commit(&repo.new_commit(&files, vec![ours, theirs], message)?)?,
            "Merge made by the 'ort' strategy.",
        )
    };
    repo.remember_head()?;
    repo.advance_head(id, &format!("merge {name}: {outcome}"))?;
    say(outcome);
    if args.has("quiet") {
        return Ok(());
    }
    let options = DiffOptions::from_flags(&["--stat", "--summary"])?;
    options.print(&repo.store, &options.changes(&repo.store, &before, &repo.store.files(id)?)?)
}

pub fn require_nothing_staged(repo: &Repository) -> Result {
    let staged = updates(&repo.head_files()?, &Index::load(repo)?.files);
    if !staged.is_empty() {
        let list: Vec<String> = staged.into_iter().map(|(path, _)| path).collect();
        refuse!("Your local changes to the following files would be overwritten by merge:\n  {}", list.join(" "));
    }
    Ok(())
}

/// Makes the changes from `base` to `theirs` in the index and the work tree, and returns the new staged files.
pub fn merge_into_worktree(repo: &Repository, base: &Files, theirs: &Files) -> Result<Files> {
    let mut index = Index::load(repo)?;
    let ours = index.files.clone();
    let merged = merge(&repo.store, base, &ours, theirs)?;
    repo.switch_files(&mut index, &ours, &merged.files, Operation::Merge)?;
    index.save(repo)?;
    merged.combined.iter().for_each(|path| outln!("Auto-merging {path}"));
    Ok(merged.files)
}

fn default_message(repo: &Repository, name: &str) -> Result<String> {
    let kind = match repo.find_ref(name)? {
        Some(full) if full.starts_with(HEADS) => "branch",
        Some(full) if full.starts_with(TAGS) => "tag",
        _ => "commit",
    };
    Ok(match repo.current_branch()?.as_deref().unwrap_or("HEAD") {
        "master" | "main" => format!("Merge {kind} '{name}'\n"),
        branch => format!("Merge {kind} '{name}' into {branch}\n"),
    })
}

pub fn merge_base(repo: &Repository, words: &[String]) -> Result {
    let args = Args::parse(words, &["is-ancestor a|all"])?;
    args.allow_operands(2)?;
    let [first, second] = &args.operands[..] else {
        return Err(Error::Usage("git merge-base needs two commits".into()));
    };
    let first = repo.resolve_commit(first)?;
    let bases = repo.merge_bases(first, repo.resolve_commit(second)?)?;
    if args.has("is-ancestor") {
        return succeed_if(bases == [first]);
    }
    bases.iter().take(if args.has("all") { usize::MAX } else { 1 }).for_each(|id| outln!("{id}"));
    succeed_if(!bases.is_empty())
}
