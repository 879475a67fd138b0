//! `git diff`.

use std::collections::BTreeSet;
use std::path::Path;

use super::succeed_if;
use crate::args::Args;
use crate::config::Config;
use crate::diff::{self, Change, DiffOptions, lines};
use crate::error::{Error, Result};
use crate::index::Index;
use crate::object::{Entry, Kind, mode};
use crate::repository::Repository;
use crate::revision::split_range;
use crate::store::Store;
use crate::{disk, output};

pub fn run(overrides: &Config, words: &[String]) -> Result {
    let args = Args::parse(words, &[diff::OPTIONS, "staged|cached quiet exit-code no-index check"])?;
    let options = DiffOptions::new(&args, true)?;
    let operands = args.all_operands();
    let is_outside = match Repository::discover(overrides)? {
        Some(repo) => operands.iter().any(|path| repo.path_from_root(path).is_err()),
        None => true,
    };
    if args.has("no-index") || (is_outside && operands.len() == 2) {
        let [old, new] = &operands[..] else { return Err(Error::Usage("git diff --no-index needs two paths".into())) };
        let store = Store::default();
        let changes = options.refine(&store, compare_paths(&store, old, new)?)?;
        report(&store, &args, &options, &changes)?;
        return succeed_if(changes.is_empty());
    }
    let repo = super::repository(overrides)?;
    let changes = options.refine(&repo.store, compare_in_repository(&repo, &args)?)?;
    report(&repo.store, &args, &options, &changes)?;
    succeed_if(changes.is_empty() || !(args.has("quiet") || args.has("exit-code")))
}

fn report(store: &Store, args: &Args, options: &DiffOptions, changes: &[Change]) -> Result {
    match args.last_of(&["quiet", "check"]) {
        Some("check") => check_whitespace(store, changes),
        Some(_) => Ok(()),
        None => options.print(store, changes),
    }
}

fn compare_in_repository(repo: &Repository, args: &Args) -> Result<Vec<Change>> {
    let (revisions, pathspec) = repo.revisions_and_paths(args)?;
    let mut ids = Vec::new();
    for revision in &revisions {
        match split_range(revision) {
            Some((from, to, true)) => {
                let to = repo.resolve_commit(to)?;
                let Some(&base) = repo.merge_bases(repo.resolve_commit(from)?, to)?.first() else {
                    fatal!("{revision}: no merge base");
                };
                ids.extend([base, to]);
            }
            Some((from, to, false)) => ids.extend([repo.resolve(from)?, repo.resolve(to)?]),
            None => ids.push(repo.resolve(revision)?),
        }
    }
    if let ([old, new], [old_name, new_name]) = (&ids[..], &revisions[..])
        && repo.store.read(*old)?.0 == Kind::Blob
    {
        let [old_path, path] = [old_name, new_name].map(|name| name.rsplit(':').next().unwrap_or(name).to_string());
        let [old, new] = [*old, repo.store.peel(*new, Kind::Blob)?].map(|id| Some(Entry { mode: mode::FILE, id }));
        return Ok(Vec::from_iter((old != new).then_some(Change { old_path, path, old, new, similarity: None })));
    }
    let index = Index::load(repo)?;
    let (old, new) = match (&ids[..], args.has("cached")) {
        ([], false) => (index.files.clone(), repo.worktree_files(&index, &pathspec)?),
        ([], true) => (repo.head_files()?, index.files),
        ([id], false) => (repo.store.files(*id)?, repo.worktree_files(&index, &pathspec)?),
        ([id], true) => (repo.store.files(*id)?, index.files),
        ([old, new], false) => (repo.store.files(*old)?, repo.store.files(*new)?),
        _ => unsupported!("a diff of this many revisions"),
    };
    Ok(diff::compare(&pathspec.select(&old), &pathspec.select(&new)))
}

const NO_FILE: &str = "/dev/null";

/// Compares two files or folders that need not be in a repository.
fn compare_paths(store: &Store, old: &str, new: &str) -> Result<Vec<Change>> {
    if let Some(missing) =
        [old, new].into_iter().find(|path| !matches!(*path, NO_FILE | "-") && !disk::exists(path.as_ref()))
    {
        refuse!("Could not access '{missing}'");
    }
    let join = |folder: &str, name: &str| format!("{}/{name}", folder.trim_end_matches('/'));
    let mut pending = vec![match (disk::is_folder(old.as_ref()), disk::is_folder(new.as_ref())) {
        (true, false) if new != NO_FILE => (join(old, crate::paths::file_name(new)), new.to_string()),
        (false, true) if old != NO_FILE => (old.to_string(), join(new, crate::paths::file_name(old))),
        _ => (old.to_string(), new.to_string()),
    }];
    let mut changes = Vec::new();
    while let Some((old_path, path)) = pending.pop() {
        let mut names = BTreeSet::new();
        for folder in [&old_path, &path].map(Path::new).into_iter().filter(|path| disk::is_folder(path)) {
            names.extend(disk::list(folder)?.into_iter().map(|(name, _)| name));
        }
        pending.extend(names.iter().rev().map(|name| (join(&old_path, name), join(&path, name))));
        let (old, new) = (read_entry(store, &old_path)?, read_entry(store, &path)?);
        if old != new {
            let old_path = if old.is_some() { old_path } else { NO_FILE.into() };
            let path = if new.is_some() { path } else { NO_FILE.into() };
            changes.push(Change { old_path, path, old, new, similarity: None });
        }
    }
    Ok(changes)
}

fn read_entry(store: &Store, path: &str) -> Result<Option<Entry>> {
    let file = match path {
        _ if path.starts_with(NO_FILE) => None,
        _ if path == "-" || path.starts_with("/dev/") => Some((mode::FILE, disk::read_input(path)?)),
        _ => disk::read_file(&disk::absolute(path)?)?,
    };
    Ok(file.map(|(mode, data)| Entry { mode, id: store.hold(data) }))
}

/// Reports added lines with faulty whitespace or conflict markers.
fn check_whitespace(store: &Store, changes: &[Change]) -> Result {
    let mut is_clean = true;
    for change in changes {
        let (old, new) = (store.content(change.old)?, store.content(change.new)?);
        if lines::is_binary(&new) {
            continue;
        }
        let (old, new) = (lines::split(&old), lines::split(&new));
        for number in lines::edits(&old, &new, lines::Whitespace::Exact).into_iter().flat_map(|edit| edit.new) {
            let line = new[number].strip_suffix(b"\n").unwrap_or(new[number]);
            let is_marker =
                |sign: &u8| line.starts_with(&[*sign; 7]) && line.get(7).is_none_or(u8::is_ascii_whitespace);
            if b"<=>|".iter().any(is_marker) {
                outln!("{}:{}: leftover conflict marker", change.path, number + 1);
                is_clean = false;
            }
            let faults = lines::whitespace_faults(line);
            if !faults.is_empty() {
                out!("{}:{}: {faults}.\n+", change.path, number + 1);
                output::write(&[line, b"\n"].concat());
                is_clean = false;
            }
        }
        let blank_at_end = |text: &[&[u8]]| text.iter().rev().take_while(|line| line.trim_ascii().is_empty()).count();
        if blank_at_end(&new) > blank_at_end(&old) {
            outln!("{}:{}: new blank line at EOF.", change.path, new.len() - blank_at_end(&new) + 1);
            is_clean = false;
        }
    }
    if is_clean { Ok(()) } else { Err(Error::Exit(2)) }
}
