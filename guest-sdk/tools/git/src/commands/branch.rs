//! `git branch`.

use super::succeed_if;
use crate::args::Args;
use crate::error::{Error, Result};
use crate::object::ObjectId;
use crate::paths::glob_matches;
use crate::refs::{self, HEADS, branch_ref};
use crate::repository::Repository;

const OPTIONS: &str = "l|list a|all r|remotes v|verbose show-current d|delete D m|move M f|force q|quiet no-color \
    contains merged no-merged format=";
const FILTERS: [&str; 3] = ["contains", "merged", "no-merged"];

pub fn run(repo: &Repository, words: &[String]) -> Result {
    let args = Args::parse(words, &[OPTIONS])?;
    let force = args.last_of(&["force", "D", "M"]).is_some();
    let names = args.all_operands();
    let lists = args.last_of(&["list", "all", "remotes"]).or(args.last_of(&FILTERS)).is_some();
    match (args.last_of(&["show-current", "delete", "D", "move", "M"]), &names[..]) {
        (Some("show-current"), _) => {
            repo.current_branch().map(|branch| branch.iter().for_each(|name| outln!("{name}")))
        }
        (Some(_), []) => fatal!("branch name required"),
        (Some(_), _) if lists => unsupported!("changing branches with an option for listing them"),
        (Some("delete" | "D"), _) => {
            let results: Vec<Result> = names.iter().map(|name| delete(repo, name, force, args.has("quiet"))).collect();
            results.iter().filter_map(|result| result.as_ref().err()).for_each(|error| note!("{error}"));
            succeed_if(results.iter().all(Result::is_ok))
        }
        (Some(_), [new]) => match repo.current_branch()? {
            Some(old) => rename(repo, &old, new, force),
            None => fatal!("cannot rename the current branch while not on any"),
        },
        (Some(_), [old, new]) => rename(repo, old, new, force),
        (None, _) if lists || names.is_empty() => list(repo, &args),
        (None, [name]) => create(repo, name, &repo.current_branch()?.unwrap_or("HEAD".into()), force),
        (None, [name, start]) => create(repo, name, start, force),
        _ => Err(Error::Usage("too many arguments".into())),
    }
}

pub fn check_new_name(repo: &Repository, name: &str, may_exist: bool) -> Result {
    if !refs::is_valid_name(name) || name == "HEAD" {
        fatal!("'{name}' is not a valid branch name");
    }
    if !may_exist && repo.branch(name)?.is_some() {
        fatal!("a branch named '{name}' already exists");
    }
    repo.check_room_for_ref(&branch_ref(name))
}

fn check_replaceable(repo: &Repository, name: &str, force: bool) -> Result {
    check_new_name(repo, name, force)?;
    if let Some(root) = repo.worktree_on(name)?
        && force
    {
        fatal!("cannot force update the branch '{name}' used by worktree at '{}'", root.display());
    }
    Ok(())
}

pub fn create(repo: &Repository, name: &str, start: &str, force: bool) -> Result {
    check_replaceable(repo, name, force)?;
    if repo.try_resolve(start)?.is_none() {
        fatal!("not a valid object name: '{start}'");
    }
    let verb = if repo.branch(name)?.is_some() { "Reset to" } else { "Created from" };
    repo.update_ref(&branch_ref(name), repo.resolve_commit(start)?, &format!("branch: {verb} {start}"))
}

fn delete(repo: &Repository, name: &str, force: bool, quiet: bool) -> Result {
    if let Some(root) = repo.worktree_on(name)? {
        refuse!("cannot delete branch '{name}' used by worktree at '{}'", root.display());
    }
    let Some(id) = repo.branch(name)? else { refuse!("branch '{name}' not found") };
    if !force && !repo.ancestors(repo.head()?.as_slice())?.contains(&id) {
        refuse!(
            "the branch '{name}' is not fully merged\n\
             hint: If you are sure you want to delete it, run 'git branch -D {name}'\n\
             hint: Disable this message with \"git config advice.forceDeleteBranch false\""
        );
    }
    repo.delete_ref(&branch_ref(name))?;
    if !quiet {
        outln!("Deleted branch {name} (was {}).", id.short());
    }
    Ok(())
}

fn rename(repo: &Repository, old: &str, new: &str, force: bool) -> Result {
    let id = repo.branch(old)?;
    if id.is_none() && repo.current_branch()?.as_deref() != Some(old) {
        fatal!("no branch named '{old}'");
    }
    if old == new {
        return Ok(());
    }
    check_replaceable(repo, new, force)?;
    let (old_ref, new_ref) = (branch_ref(old), branch_ref(new));
    let reason = format!("Branch: renamed {old_ref} to {new_ref}");
    if let Some(id) = id {
        repo.write_ref(&new_ref, id)?;
        repo.write_reflog(&new_ref, &repo.reflog(&old_ref)?)?;
        repo.log_ref(&new_ref, Some(id), id, &reason)?;
    }
    for worktree in repo.worktrees()? {
        if worktree.current_branch()?.as_deref() == Some(old) {
            worktree.attach_head(new)?;
            if let Some(id) = id {
                // git logs the old name's removal and the new name's creation.
                worktree.log_ref("HEAD", Some(id), ObjectId::ZERO, &reason)?;
                worktree.log_ref("HEAD", None, id, &reason)?;
            }
        }
    }
    repo.delete_ref(&old_ref)
}

fn list(repo: &Repository, args: &Args) -> Result {
    if args.has("remotes") {
        return Ok(());
    }
    let current = repo.current_branch()?;
    let mut rows = Vec::new();
    if let (None, Some(head)) = (&current, repo.head()?) {
        rows.push(('*', format!("({})", repo.describe_detached()?), head));
    }
    for (full, id) in repo.list_refs(HEADS)? {
        let name = refs::short_name(&full);
        let mark = match repo.worktree_on(name)? {
            _ if current.as_deref() == Some(name) => '*',
            Some(_) => '+',
            None => ' ',
        };
        rows.push((mark, name.into(), id));
    }
    let mut shown = Vec::new();
    for (mark, name, id) in rows {
        if is_listed(repo, args, &name, id)? {
            shown.push((mark, name, id));
        }
    }
    let width = shown.iter().map(|(_, name, _)| name.chars().count()).max().unwrap_or(0);
    for (mark, name, id) in shown {
        match args.value("format") {
            Some("%(refname:short)") => outln!("{name}"),
            Some(format) => unsupported!("the format '{format}'"),
            None if args.has("verbose") => outln!("{mark} {name:width$} {}", repo.describe(id)?),
            None => outln!("{mark} {name}"),
        }
    }
    Ok(())
}

/// Whether a branch or tag passes the filters. With `--contains` or `--merged` the operand is a commit, not a pattern.
pub fn is_listed(repo: &Repository, args: &Args, name: &str, id: ObjectId) -> Result<bool> {
    let Some(filter) = args.last_of(&FILTERS) else {
        return Ok(args.operands.is_empty() || args.operands.iter().any(|pattern| glob_matches(pattern, name)));
    };
    args.allow_operands(1)?;
    let (id, other) = (repo.store.peel_tags(id)?, repo.resolve_commit(args.operand(0).unwrap_or("HEAD"))?);
    match filter {
        "contains" => Ok(repo.ancestors(&[id])?.contains(&other)),
        _ => Ok(repo.ancestors(&[other])?.contains(&id) == (filter == "merged")),
    }
}
