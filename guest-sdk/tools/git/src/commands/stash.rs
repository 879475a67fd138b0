//! `git stash`. A stash is a commit of the work tree, whose parents are `HEAD`, the index and any untracked files.

use super::status::Status;
use crate::args::Args;
use crate::checkout::{Operation, updates};
use crate::diff::{self, DiffOptions};
use crate::disk;
use crate::error::{Error, Result};
use crate::index::Index;
use crate::merge::merge;
use crate::object::{Files, ObjectId};
use crate::paths::{self, Pathspec};
use crate::refs::STASH;
use crate::repository::Repository;

const PUSH_OPTIONS: &str = "m|message= u|include-untracked a|all k|keep-index q|quiet";

pub fn run(repo: &Repository, words: &[String]) -> Result {
    let (action, words) = match words.split_first() {
        Some((action, rest)) if !action.starts_with('-') => (action.as_str(), rest),
        _ => ("push", words),
    };
    match action {
        "push" => {
            let args = Args::parse(words, &[PUSH_OPTIONS])?;
            push(repo, &args, args.value("message").unwrap_or(""), &Pathspec::new(repo, &args.all_operands())?)
        }
        "save" => {
            let args = Args::parse(words, &[PUSH_OPTIONS])?;
            push(repo, &args, args.value("message").unwrap_or(&args.all_operands().join(" ")), &Pathspec::default())
        }
        "list" => {
            Args::parse(words, &[])?.allow_operands(0)?;
            let entries = repo.reflog(STASH)?;
            entries.iter().enumerate().for_each(|(position, entry)| outln!("stash@{{{position}}}: {}", entry.message));
            Ok(())
        }
        "show" => show(repo, words),
        "apply" | "pop" => {
            let args = Args::parse(words, &["index q|quiet"])?;
            let stash = Stash::find(repo, &args)?;
            let result = apply(repo, &args, stash.id);
            if !args.has("quiet") {
                Status::collect(repo, &Args::default())?.print_long(repo, "No commits yet")?;
            }
            match result {
                Ok(()) if action == "pop" => return stash.remove(repo, &args),
                Err(_) if action == "pop" => outln!("The stash entry is kept in case you need it again."),
                _ => {}
            }
            result
        }
        "drop" => {
            let args = Args::parse(words, &["q|quiet"])?;
            Stash::find(repo, &args)?.remove(repo, &args)
        }
        "clear" => {
            Args::parse(words, &[])?.allow_operands(0)?;
            repo.delete_ref(STASH)
        }
        _ => unsupported!("'git stash {action}'"),
    }
}

struct Stash {
    name: String,
    position: usize,
    id: ObjectId,
}

impl Stash {
    fn find(repo: &Repository, args: &Args) -> Result<Stash> {
        args.allow_operands(1)?;
        let entries = repo.reflog(STASH)?;
        if entries.is_empty() {
            note!("No stash entries found.");
            return Err(Error::Exit(1));
        }
        let typed = args.operand(0).unwrap_or("0");
        let digits = typed.trim_start_matches("refs/").trim_start_matches("stash@{").trim_end_matches('}');
        let Ok(position) = digits.parse::<usize>() else { unsupported!("naming a stash as '{typed}'") };
        let Some(entry) = entries.get(position) else { fatal!("log for 'stash' only has {} entries", entries.len()) };
        let name = if digits == typed { format!("refs/stash@{{{position}}}") } else { typed.into() };
        Ok(Stash { name, position, id: entry.new })
    }

    fn remove(&self, repo: &Repository, args: &Args) -> Result {
        let mut entries = repo.reflog(STASH)?;
        let removed = entries.remove(self.position);
        if let Some(newer) = self.position.checked_sub(1) {
            entries[newer].old = removed.old;
        }
        match entries.first() {
            Some(newest) => {
                repo.write_reflog(STASH, &entries)?;
                repo.write_ref(STASH, newest.new)?;
            }
            None => repo.delete_ref(STASH)?,
        }
        if !args.has("quiet") {
            outln!("Dropped {} ({})", self.name, self.id);
        }
        Ok(())
    }
}

fn push(repo: &Repository, args: &Args, message: &str, pathspec: &Pathspec) -> Result {
    let Some(head) = repo.head()? else { refuse!("You do not have the initial commit yet") };
    let mut index = Index::load(repo)?;
    if let Some(path) = index.intended.first() {
        refuse!("Entry '{path}' was added with --intent-to-add. Cannot save the current worktree state");
    }
    let committed = repo.store.files(head)?;
    // A file that was removed from the index alone is saved too, since it is about to be overwritten.
    let known = Index::from(committed.clone().into_iter().chain(index.files.clone()).collect::<Files>());
    let present = repo.worktree_files(&known, pathspec)?;
    let with_untracked = args.has("include-untracked") || args.has("all");
    let untracked =
        if with_untracked { untracked_files(repo, &index, pathspec, args.has("all"))? } else { Files::new() };
    if !with_untracked {
        pathspec.require_matches(index.files.keys())?;
    }
    let unchanged = pathspec.select(&committed);
    if present == unchanged && pathspec.select(&index.files) == unchanged && untracked.is_empty() {
        if !args.has("quiet") {
            outln!("No local changes to save");
        }
        return Ok(());
    }
    let kept = pathspec.select(if args.has("keep-index") { &index.files } else { &committed });
    let restoring = updates(&present.clone().into_iter().chain(untracked.clone()).collect(), &kept);
    for other in repo.untracked(&known, false)?.files.iter().filter(|path| !untracked.contains_key(*path)) {
        if restoring
            .iter()
            .any(|(path, entry)| entry.is_some() && (paths::is_within(other, path) || paths::is_within(path, other)))
        {
            refuse!("the untracked file '{other}' would be overwritten: stash it too, with -u");
        }
    }

    let branch = repo.current_branch()?.unwrap_or("(no branch)".into());
    let place = format!("{branch}: {}", repo.describe(head)?);
    let save = |files: &Files, parents, message| repo.write_commit(&repo.new_commit(files, parents, message)?);
    let mut parents = vec![head, save(&index.files, vec![head], format!("index on {place}\n"))?];
    if with_untracked {
        parents.push(save(&untracked, Vec::new(), format!("untracked files on {place}\n"))?);
    }
    let mut saved = index.clone();
    saved.reset(pathspec, &present);
    let title = if message.is_empty() { format!("WIP on {place}") } else { format!("On {branch}: {message}") };
    repo.update_ref(STASH, save(&saved.files, parents, title.clone())?, &title)?;

    repo.overwrite(&restoring)?;
    index.reset(pathspec, &kept);
    index.save(repo)?;
    if pathspec.is_empty() {
        repo.remember_head()?;
        repo.advance_head(head, "reset: moving to HEAD")?;
    }
    if !args.has("quiet") {
        outln!("Saved working directory and index state {title}");
    }
    Ok(())
}

fn untracked_files(repo: &Repository, index: &Index, pathspec: &Pathspec, with_ignored: bool) -> Result<Files> {
    let found = repo.untracked(index, with_ignored)?;
    let mut files = Files::new();
    for path in
        found.files.into_iter().chain(found.ignored).filter(|path| pathspec.matches(path) && !path.ends_with('/'))
    {
        files.extend(repo.worktree_entry(&path, None)?.map(|entry| (path, entry)));
    }
    Ok(files)
}

fn apply(repo: &Repository, args: &Args, id: ObjectId) -> Result {
    let store = &repo.store;
    let parents = store.commit(id)?.parents;
    let [base, staged, untracked] = [0, 1, 2].map(|position| store.files_or_empty(parents.get(position).copied()));
    let (base, staged, untracked) = (base?, staged?, untracked?);
    let mut index = Index::load(repo)?;
    let merged = merge(store, &base, &index.files, &store.files(id)?)?;
    let new_index = if args.has("index") && staged != base {
        Some(merge(store, &base, &index.files, &staged)?.files)
    } else {
        None
    };
    for path in untracked.keys() {
        let is_blocked = |folder| disk::exists(&repo.root.join(folder)) && !disk::is_folder(&repo.root.join(folder));
        if disk::exists(&repo.root.join(path)) || paths::parents(path).any(is_blocked) {
            refuse!("{path} already exists, no checkout\nerror: could not restore untracked files from stash");
        }
    }
    repo.switch_files(&mut index.clone(), &index.files, &merged.files, Operation::Merge)?;
    repo.overwrite(&updates(&Files::new(), &untracked))?;
    let is_trivial = store.files(id)? == base;
    match new_index {
        Some(files) => index.files = files,
        // New files stay staged, so that they stay tracked. Other changes are left unstaged.
        None => {
            for (path, entry) in merged.files {
                if !index.files.contains_key(&path) {
                    index.set(&path, Some(entry));
                }
            }
        }
    }
    index.save(repo)?;
    if args.has("quiet") {
        return Ok(());
    }
    if is_trivial {
        outln!("Already up to date.");
    }
    merged.combined.iter().for_each(|path| outln!("Auto-merging {path}"));
    Ok(())
}

fn show(repo: &Repository, words: &[String]) -> Result {
    let words: Vec<String> =
        words.iter().map(|word| if word == "-u" { "--include-untracked".into() } else { word.clone() }).collect();
    let args = Args::parse(&words, &[diff::OPTIONS, "include-untracked"])?;
    let id = Stash::find(repo, &args)?.id;
    let has_diff_option = words.iter().any(|word| word.starts_with('-') && word != "--include-untracked");
    let options = if has_diff_option { DiffOptions::new(&args, true)? } else { DiffOptions::from_flags(&["--stat"])? };
    let parents = repo.store.commit(id)?.parents;
    let mut files = repo.store.files(id)?;
    if args.has("include-untracked") {
        files.extend(repo.store.files_or_empty(parents.get(2).copied())?);
    }
    let base = repo.store.files_or_empty(parents.first().copied())?;
    options.print(&repo.store, &options.changes(&repo.store, &base, &files)?)
}
