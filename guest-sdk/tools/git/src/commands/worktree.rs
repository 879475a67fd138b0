//! `git worktree`.

use std::fs;

use super::{branch, status::Status};
use crate::args::Args;
use crate::disk;
use crate::error::{Error, Result};
use crate::object::ObjectId;
use crate::refs::HEADS;
use crate::repository::Repository;

pub fn run(repo: &Repository, words: &[String]) -> Result {
    let Some((action, words)) = words.split_first() else { return Err(Error::Usage("need a subcommand".into())) };
    match action.as_str() {
        "add" => add(repo, &Args::parse(words, &["b= B= d|detach f|force q|quiet"])?),
        "list" => list(repo, &Args::parse(words, &["porcelain"])?),
        "remove" => remove(repo, &Args::parse(words, &["f|force"])?),
        "prune" => {
            Args::parse(words, &[])?.allow_operands(0)?;
            let mut gone = repo.worktrees()?.into_iter().skip(1).filter(is_gone);
            Ok(gone.try_for_each(|worktree| fs::remove_dir_all(worktree.git_dir))?)
        }
        _ => unsupported!("'git worktree {action}'"),
    }
}

fn is_gone(worktree: &Repository) -> bool {
    !worktree.root.join(".git").exists()
}

fn add(repo: &Repository, args: &Args) -> Result {
    args.allow_operands(2)?;
    let Some(typed) = args.operand(0) else { return Err(Error::Usage("git worktree add needs a path".into())) };
    let root = disk::absolute(typed)?;
    let folder_name = root.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut created = args.value("b").or(args.value("B"));
    let mut start = args.operand(1).unwrap_or("HEAD");
    if created.is_none() && args.operand(1).is_none() && !args.has("detach") {
        if repo.branch(&folder_name)?.is_some() { start = &folder_name } else { created = Some(&folder_name) }
    }
    if repo.try_resolve(start)?.is_none() {
        fatal!("invalid reference: {start}");
    }
    let id = repo.resolve_commit(start)?;
    let is_branch = repo.branch(start)?.is_some();
    let existing = if is_branch && created.is_none() && !args.has("detach") { Some(start) } else { None };
    match (created, existing) {
        _ if args.has("quiet") => {}
        (Some(name), _) => note!("Preparing worktree (new branch '{name}')"),
        (_, Some(name)) => note!("Preparing worktree (checking out '{name}')"),
        _ => note!("Preparing worktree (detached HEAD {})", id.short()),
    }
    if disk::exists(&root) && !(root.is_dir() && disk::list(&root)?.is_empty()) {
        fatal!("'{typed}' already exists");
    }
    if repo.worktrees()?.iter().any(|worktree| worktree.root == root) {
        fatal!("'{typed}' is a missing but already registered worktree;\nuse 'prune' or 'remove' to clear");
    }
    if let Some(name) = existing
        && !args.has("force")
        && let Some(other) = repo.worktree_on(name)?
    {
        fatal!("'{name}' is already used by worktree at '{}'", other.display());
    }
    if let Some(name) = created {
        branch::create(repo, name, start, args.has("B"))?;
    }

    let name = folder_name.replace(|c: char| !c.is_alphanumeric() && c != '_', "-");
    let mut git_dir = repo.common_dir.join("worktrees").join(&name);
    let mut number = 0;
    while git_dir.exists() {
        number += 1;
        git_dir.set_file_name(format!("{name}{number}"));
    }
    disk::replace(&root.join(".git"), format!("gitdir: {}\n", git_dir.display()))?;
    disk::replace(&git_dir.join("gitdir"), format!("{}\n", root.join(".git").display()))?;
    disk::replace(&git_dir.join("commondir"), "../..\n")?;
    let worktree = repo.sibling(root, git_dir);
    match created.or(existing) {
        Some(name) => worktree.attach_head(name)?,
        None => worktree.write_ref("HEAD", id)?,
    }
    worktree.reset_hard(repo.store.files(id)?)?;
    if !args.has("quiet") {
        outln!("HEAD is now at {}", repo.describe(id)?);
    }
    Ok(())
}

fn list(repo: &Repository, args: &Args) -> Result {
    args.allow_operands(0)?;
    let worktrees = repo.worktrees()?;
    let width = worktrees.iter().map(|worktree| worktree.root.as_os_str().len() + 1).max().unwrap_or(0);
    for worktree in &worktrees {
        let (root, id) = (worktree.root.display().to_string(), worktree.head()?.unwrap_or(ObjectId::ZERO));
        let branch = worktree.current_branch()?;
        if args.has("porcelain") {
            let place = branch.map_or("detached".into(), |name| format!("branch {HEADS}{name}"));
            let notice = if is_gone(worktree) { "prunable gitdir file points to non-existent location\n" } else { "" };
            outln!("worktree {root}\nHEAD {id}\n{place}\n{notice}");
        } else {
            let place = branch.map_or("(detached HEAD)".into(), |name| format!("[{name}]"));
            outln!("{root:width$} {} {place}{}", id.short(), if is_gone(worktree) { " prunable" } else { "" });
        }
    }
    Ok(())
}

fn remove(repo: &Repository, args: &Args) -> Result {
    args.allow_operands(1)?;
    let Some(typed) = args.operand(0) else { return Err(Error::Usage("git worktree remove needs a path".into())) };
    let (worktrees, root) = (repo.worktrees()?, disk::absolute(typed)?);
    let by_name: Vec<_> = worktrees.iter().filter(|worktree| worktree.root.ends_with(typed)).collect();
    let by_path = worktrees.iter().find(|worktree| worktree.root == root);
    let only_one_by_name = if by_name.len() == 1 { Some(by_name[0]) } else { None };
    let Some(worktree) = by_path.or(only_one_by_name) else {
        fatal!("'{typed}' is not a working tree");
    };
    if worktree.git_dir == worktree.common_dir {
        fatal!("'{typed}' is a main working tree");
    }
    if worktree.root.exists() {
        if Repository::open(&worktree.root, &repo.config)?.is_none_or(|found| found.git_dir != worktree.git_dir) {
            fatal!("validation failed, cannot remove working tree: '{typed}' does not point back to this repository");
        }
        if !args.has("force") && !Status::collect(worktree, &Args::default())?.is_clean() {
            fatal!("'{typed}' contains modified or untracked files, use --force to delete it");
        }
        fs::remove_dir_all(&worktree.root)?;
    }
    Ok(fs::remove_dir_all(&worktree.git_dir)?)
}
