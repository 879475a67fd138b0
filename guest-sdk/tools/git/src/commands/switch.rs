//! `git switch` and `git checkout`.

use super::{branch, restore};
use crate::args::Args;
use crate::checkout::Operation;
use crate::error::{Error, Result};
use crate::index::Index;
use crate::object::{Files, Kind, ObjectId};
use crate::paths::Pathspec;
use crate::refs::branch_ref;
use crate::repository::Repository;
use crate::{diff, disk, output, paths};

const CREATING: [&str; 3] = ["create", "force-create", "orphan"];

pub fn switch(repo: &Repository, words: &[String]) -> Result {
    let args = Args::parse(words, &["c|create= C|force-create= d|detach f|discard-changes|force q|quiet"])?;
    args.allow_operands(1)?;
    let target = args.all_operands().first().map(|name| expand_previous(repo, name)).transpose()?;
    let needs_branch = args.last_of(&CREATING).is_none() && !args.has("detach");
    match &target {
        None if needs_branch => fatal!("missing branch or commit argument"),
        Some(name) if repo.try_resolve(name)?.is_none() => fatal!("invalid reference: {name}"),
        Some(name) if needs_branch && repo.branch(name)?.is_none() => fatal!(
            "a branch is expected, got commit '{name}'\n\
             hint: If you want to detach HEAD at the commit, try again with the --detach option."
        ),
        _ => move_head(repo, &args, target.as_deref()),
    }
}

pub fn checkout(repo: &Repository, words: &[String]) -> Result {
    let args = Args::parse(words, &["b|create= B|force-create= orphan= d|detach f|force q|quiet"])?;
    let mut paths = args.all_operands();
    let mut target = None;
    if let Some(first) = args.operand(0) {
        let name = expand_previous(repo, first)?;
        if repo.try_resolve(&name)?.is_some() {
            target = Some(name);
            paths.remove(0);
        } else if args.paths.is_some() {
            fatal!("invalid reference: {first}");
        }
    }
    let Some(first_path) = paths.first() else { return move_head(repo, &args, target.as_deref()) };
    if let Some(name) = args.last_of(&CREATING).and_then(|option| args.value(option)) {
        fatal!("'{first_path}' is not a commit and a branch '{name}' cannot be created from it");
    }
    if args.has("detach") {
        fatal!("git checkout: --detach does not take a path argument '{first_path}'");
    }
    let source = target.map(|name| repo.resolve(&name)).transpose()?;
    let count = restore::checkout_paths(repo, source, &Pathspec::new(repo, &paths)?)?;
    if args.paths.is_none() && !args.has("quiet") {
        let origin = match source {
            Some(id) => repo.store.peel(id, Kind::Tree)?.short(),
            None => "the index".into(),
        };
        note!("Updated {} from {origin}", output::counted(count, "path"));
    }
    Ok(())
}

/// Replaces `-` by the branch or commit that was checked out before.
pub fn expand_previous(repo: &Repository, name: &str) -> Result<String> {
    if name != "-" && name != "@{-1}" {
        return Ok(name.into());
    }
    let previous = repo.checkouts()?.into_iter().next().map(|(from, _, _)| from);
    previous.ok_or_else(|| Error::Fatal("invalid reference: @{-1}".into()))
}

fn move_head(repo: &Repository, args: &Args, target: Option<&str>) -> Result {
    let (old_branch, old_id) = (repo.current_branch()?, repo.head()?);
    let created = args.last_of(&CREATING).and_then(|option| args.value(option));
    let stays = created.is_none() && !args.has("detach") && matches!(target, None | Some("HEAD" | "@"));
    let target_branch = target.filter(|name| repo.branch(name).is_ok_and(|id| id.is_some()));
    let id = match (target_branch, target) {
        (Some(name), _) => repo.branch(name)?,
        (None, Some(name)) => Some(repo.resolve_commit(name)?),
        (None, None) => old_id,
    };
    let new_branch = if args.has("detach") { created } else { created.or(target_branch) };
    let existed = new_branch.map_or(Ok(None), |name| repo.branch(name))?.is_some();
    if let Some(name) = created {
        branch::check_new_name(repo, name, args.has("force-create"))?;
    }
    if let Some(name) = new_branch.filter(|name| Some(*name) != old_branch.as_deref())
        && let Some(root) = repo.worktree_on(name)?
    {
        fatal!("'{name}' is already used by worktree at '{}'", root.display());
    }
    if id.is_none() && created.is_none() {
        fatal!("You are on a branch yet to be born");
    }
    let files = repo.store.files_or_empty(id)?;
    update_files(repo, &files, args.has("force"))?;
    if !args.has("quiet") && (!args.has("create") || target.is_some()) {
        print_local_changes(repo, &files)?;
    }
    if stays {
        return Ok(());
    }

    let start = target.unwrap_or("HEAD");
    let id = if args.has("orphan") { None } else { id };
    if let (Some(name), Some(id)) = (created, id) {
        let verb = if existed { "Reset to" } else { "Created from" };
        repo.update_ref(&branch_ref(name), id, &format!("branch: {verb} {start}"))?;
    }
    match (new_branch, id) {
        (Some(name), _) => repo.attach_head(name)?,
        (None, id) => id.map_or(Ok(()), |id| repo.write_ref("HEAD", id))?,
    }
    if let Some(id) = id {
        let from = old_branch.clone().or(old_id.map(|id| id.to_string())).unwrap_or_default();
        repo.log_ref("HEAD", old_id, id, &format!("checkout: moving from {from} to {}", new_branch.unwrap_or(start)))?;
    }
    if args.has("quiet") {
        return Ok(());
    }
    if let Some(left) = old_id
        && old_branch.is_none()
        && old_id != id
    {
        report_left_commit(repo, left)?;
    }
    let is_same = new_branch == old_branch.as_deref();
    match (new_branch, created.is_some()) {
        (None, _) => note!("HEAD is now at {}", repo.describe(repo.resolve("HEAD")?)?),
        (Some(name), false) if is_same => note!("Already on '{name}'"),
        (Some(name), false) => note!("Switched to branch '{name}'"),
        (Some(name), true) if !existed => note!("Switched to a new branch '{name}'"),
        (Some(name), true) if is_same => note!("Reset branch '{name}'"),
        (Some(name), true) => note!("Switched to and reset branch '{name}'"),
    }
    Ok(())
}

fn update_files(repo: &Repository, files: &Files, discards_changes: bool) -> Result {
    if discards_changes {
        return repo.reset_hard(files.clone());
    }
    let mut index = Index::load(repo)?;
    // If there is no index file, nothing was ever checked out in this work tree.
    let from = if disk::exists(&repo.git_dir.join("index")) { repo.head_files()? } else { Files::new() };
    repo.switch_files(&mut index, &from, files, Operation::Checkout)?;
    index.save(repo)
}

fn print_local_changes(repo: &Repository, committed: &Files) -> Result {
    let index = Index::load(repo)?;
    let mut present = repo.worktree_files(&index, &Pathspec::default())?;
    // A staged change counts even if the file has gone back to its committed content.
    for (path, entry) in &mut present {
        if committed.get(path) == Some(entry) {
            *entry = index.files.get(path).copied().unwrap_or(*entry);
        }
    }
    for change in diff::compare(committed, &present) {
        outln!("{}\t{}", change.letter(), paths::quote(&change.path));
    }
    Ok(())
}

fn report_left_commit(repo: &Repository, left: ObjectId) -> Result {
    let refs = repo.list_refs("refs/")?.into_iter().filter_map(|(_, id)| repo.store.peel(id, Kind::Commit).ok());
    if repo.ancestors(&refs.chain(repo.head()?).collect::<Vec<_>>())?.contains(&left) {
        note!("Previous HEAD position was {}", repo.describe(left)?);
    } else {
        note!(
            "Warning: you are leaving commits behind, not connected to any of your branches:\n\n  {}\n",
            repo.describe(left)?
        );
        note!("To keep them, run:\n\n git branch <new-branch-name> {}\n", left.short());
    }
    Ok(())
}
