//! `git apply`. Every patch is tried in memory first, so that either all files change or none does.

use std::collections::BTreeMap;
use std::env;

use crate::args::Args;
use crate::config::Config;
use crate::diff::stat::{self, Row};
use crate::error::{Error, Result};
use crate::index::Index;
use crate::object::{Entry, mode};
use crate::patch::{FilePatch, Parser};
use crate::repository::Repository;
use crate::{disk, paths};

const OPTIONS: &str = "check index cached R|reverse p= v|verbose q|quiet stat numstat apply recount unidiff-zero \
    allow-empty directory= include= exclude= whitespace= 3way";

pub fn run(overrides: &Config, words: &[String]) -> Result {
    let args = Args::parse(words, &[OPTIONS])?;
    if let Some(action) = args.value("whitespace").filter(|action| !matches!(*action, "warn" | "nowarn")) {
        unsupported!("--whitespace={action}");
    }
    let uses_index = args.last_of(&["index", "cached", "3way"]).is_some();
    let repo = match Repository::discover(overrides)? {
        Some(repo) => repo,
        None if uses_index => fatal!("'--index' outside a repository"),
        None => Repository::plain_folder(env::current_dir()?),
    };
    let patches = read_patches(&repo, &args)?;
    let only_reports = (args.has("stat") || args.has("numstat")) && !args.has("apply");
    if !only_reports || args.has("check") {
        let index = if uses_index { Some(Index::load(&repo)?) } else { None };
        let mut target = Target { repo: &repo, args: &args, index, results: BTreeMap::new() };
        patches.iter().try_for_each(|patch| target.apply(patch, &patches))?;
        if !args.has("check") || args.has("apply") {
            target.write()?;
            if args.has("verbose") {
                patches.iter().for_each(|patch| note!("Applied patch {} cleanly.", label(patch)));
            }
        }
    }
    let row = |patch: &FilePatch| Row {
        name: paths::quote(name(patch)),
        added: patch.count(b'+'),
        removed: patch.count(b'-'),
        binary: None,
    };
    let rows: Vec<Row> = patches.iter().map(row).collect();
    if args.has("stat") {
        print_graph(&rows);
    }
    if args.has("numstat") {
        stat::print_numbers(&rows);
    }
    Ok(())
}

fn name(patch: &FilePatch) -> &str {
    patch.new_path.as_deref().or(patch.old_path.as_deref()).unwrap_or("")
}

fn label(patch: &FilePatch) -> String {
    match &patch.old_path {
        Some(old) if old != name(patch) => format!("{old} => {}", name(patch)),
        _ => name(patch).into(),
    }
}

fn read_patches(repo: &Repository, args: &Args) -> Result<Vec<FilePatch>> {
    let mut inputs = args.all_operands();
    if inputs.is_empty() {
        inputs.push("-".into());
    }
    let mut patches = Vec::new();
    for input in inputs {
        let text = disk::read_input(&input)?;
        let found = Parser::new(&text, args.number("p")?.unwrap_or(1), args.has("recount")).parse()?;
        if found.is_empty() && !args.has("allow-empty") {
            return Err(Error::BadPatch("No valid patches in input (allow with \"--allow-empty\")".into()));
        }
        patches.extend(found);
    }
    let directory =
        args.value("directory").map_or(String::new(), |folder| format!("{}/", folder.trim_end_matches('/')));
    for patch in &mut patches {
        let prefix = if patch.has_git_header { "" } else { &repo.prefix };
        for path in [&mut patch.old_path, &mut patch.new_path].into_iter().flatten() {
            *path = format!("{prefix}{directory}{path}");
            if !paths::is_valid(path) {
                return Err(Error::BadPatch(format!("invalid path '{path}'")));
            }
        }
        if args.has("reverse") {
            patch.reverse();
        }
    }
    if args.has("reverse") {
        patches.reverse();
    }
    patches.retain(|patch| {
        let matches = |option| args.values(option).iter().any(|pattern| paths::glob_matches(pattern, name(patch)));
        if !name(patch).starts_with(&repo.prefix) {
            note!("Skipped patch '{}'.", name(patch));
            return false;
        }
        !matches("exclude") && (!args.has("include") || matches("include"))
    });
    Ok(patches)
}

/// The work tree or the index, as the patches so far would leave it.
struct Target<'a> {
    repo: &'a Repository,
    args: &'a Args,
    index: Option<Index>,
    results: BTreeMap<String, Option<Entry>>,
}

impl Target<'_> {
    /// Returns a file's entry as it was before any patch.
    fn original(&self, path: &str) -> Result<Option<Entry>> {
        let Some(index) = &self.index else { return self.repo.worktree_entry(path, None) };
        let staged = index.files.get(path).copied();
        if !self.args.has("cached")
            && self.repo.worktree_entry(path, staged)?.is_some_and(|entry| Some(entry) != staged)
        {
            refuse!("{path}: does not match index");
        }
        Ok(staged)
    }

    fn current(&self, path: &str) -> Result<Option<Entry>> {
        self.results.get(path).map_or_else(|| self.original(path), |entry| Ok(*entry))
    }

    fn apply(&mut self, patch: &FilePatch, all: &[FilePatch]) -> Result {
        if self.args.has("verbose") {
            note!("Checking patch {}...", label(patch));
        }
        let path = patch.old_path.as_deref().unwrap_or(name(patch));
        // Renames and copies read the original, so that one patch can swap two files.
        let old = match &patch.old_path {
            Some(path) if patch.is_rename || patch.is_copy => self.original(path)?,
            Some(path) => self.current(path)?,
            None => None,
        };
        let may_create = !patch.has_git_header && patch.hunks.len() == 1 && patch.hunks[0].old_start == 0;
        if patch.old_path.is_some() && old.is_none() && !may_create {
            refuse!(
                "{path}: {}",
                if self.index.is_some() { "does not exist in index" } else { "No such file or directory" }
            );
        }
        let data = match patch.apply(&self.repo.store.content(old)?, self.args.has("unidiff-zero")) {
            Ok(data) => data,
            Err(_) if self.args.has("3way") => unsupported!("a three-way merge (the patch does not apply to {path})"),
            Err(hunk) => refuse!("patch failed: {path}:{}\nerror: {path}: patch does not apply", hunk.old_start),
        };
        if patch.new_path.is_none() && !data.is_empty() {
            refuse!("removal patch leaves file contents\nerror: {path}: patch does not apply");
        }
        if let Some(new_path) = patch.new_path.as_deref().filter(|new_path| old.is_none() || *new_path != path) {
            self.check_room(new_path, all)?;
        }
        let was_replaced = patch.is_rename
            && all.iter().any(|other| other.new_path == patch.old_path)
            && self.results.contains_key(path);
        if old.is_some() && !patch.is_copy && !was_replaced {
            self.results.insert(path.into(), None);
        }
        if let Some(new_path) = &patch.new_path {
            let mode = match patch.new_mode.or(old.map(|entry| entry.mode)).unwrap_or(mode::FILE) {
                mode::GITLINK => unsupported!("a patch to a submodule"),
                mode::SYMLINK => mode::SYMLINK,
                other if other & 0o100 != 0 => mode::EXECUTABLE,
                _ => mode::FILE,
            };
            self.results.insert(new_path.clone(), Some(Entry { mode, id: self.repo.store.hold(data) }));
        }
        Ok(())
    }

    /// Fails if a new file would displace anything that the patches do not remove.
    fn check_room(&self, path: &str, all: &[FilePatch]) -> Result {
        let is_removed = |path: &str| {
            all.iter().any(|patch| {
                patch.old_path.as_deref() == Some(path) && patch.old_path != patch.new_path && !patch.is_copy
            })
        };
        for other in paths::parents(path).chain([path]) {
            if self.results.get(other).is_some_and(Option::is_some)
                || (self.current(other)?.is_some() && !is_removed(other))
            {
                refuse!(
                    "{other}: already exists in {}",
                    if self.index.is_some() { "index" } else { "working directory" }
                );
            }
        }
        let mut folders = Vec::from_iter(disk::is_folder(&self.repo.root.join(path)).then(|| path.to_string()));
        while let Some(folder) = folders.pop() {
            for (name, is_folder) in disk::list(&self.repo.root.join(&folder))? {
                let inner = format!("{folder}/{name}");
                if is_folder {
                    folders.push(inner);
                } else if !is_removed(&inner) {
                    refuse!("{path}: already exists in working directory");
                }
            }
        }
        Ok(())
    }

    fn write(self) -> Result {
        let updates = Vec::from_iter(self.results);
        if !self.args.has("cached") {
            self.repo.overwrite(&updates)?;
        }
        let Some(mut index) = self.index else { return Ok(()) };
        updates.iter().for_each(|(path, entry)| index.set(path, *entry));
        index.save(self.repo)
    }
}

/// Prints the graph of `apply --stat`, which is laid out differently from the graph of `diff --stat`.
fn print_graph(rows: &[Row]) {
    let name_width = rows.iter().map(|row| row.name.len()).max().unwrap_or(0).min(50);
    let most = rows.iter().map(|row| row.added + row.removed).max().unwrap_or(0).max(1);
    let scale = |count: usize| (count * most.min(70 - name_width) + most / 2) / most;
    for Row { name, added, removed, .. } in rows {
        let (plus, minus) = (scale(*added), scale(added + removed) - scale(*added));
        outln!(
            " {:name_width$} |{:5} {}{}",
            stat::shorten(name, name_width),
            added + removed,
            "+".repeat(plus),
            "-".repeat(minus)
        );
    }
    stat::print_totals(rows);
}
