//! `git clean`.

use std::fs;

use crate::args::Args;
use crate::error::Result;
use crate::index::Index;
use crate::paths::{self, Pathspec};
use crate::repository::Repository;
use crate::scan::{Untracked, collapse};

pub fn run(repo: &Repository, words: &[String]) -> Result {
    let args = Args::parse(words, &["f|force n|dry-run d x X q|quiet e|exclude="])?;
    if !args.has("force") && !args.has("dry-run") && !repo.config.is_off("clean.requireforce") {
        fatal!("clean.requireForce is true and -f not given: refusing to clean");
    }
    if args.has("X") && (args.has("x") || args.has("exclude")) {
        unsupported!("-X with -x or -e");
    }
    let pathspec = Pathspec::or_current(repo, &args.all_operands())?;
    let index = Index::load(repo)?;
    let Untracked { files, ignored, empty_folders } = repo.untracked(&index, true)?;
    let (candidates, mut kept) = match args.last_of(&["x", "X"]) {
        Some("x") => ([files, ignored].concat(), Vec::new()),
        Some(_) => (ignored, files),
        None => (files, ignored),
    };
    let is_excluded =
        |path: &str| args.values("exclude").iter().any(|pattern| crate::ignore::pattern_covers(pattern, path));
    // `status` does not list a folder that took the place of a tracked file, so it is spared.
    let replaces_tracked_file = |path: &str| paths::parents(path).any(|folder| index.tracks(folder));
    let mut doomed = Vec::new();
    for path in candidates {
        // A folder in this list is another repository, which is never removed.
        let is_kept =
            path.ends_with('/') || replaces_tracked_file(&path) || !pathspec.matches(&path) || is_excluded(&path);
        if is_kept { kept.push(path) } else { doomed.push(path) }
    }
    for folder in empty_folders {
        if args.has("X") || is_excluded(&folder) { kept.push(folder) } else { doomed.push(folder) }
    }
    // The working directory itself stays.
    kept.push(repo.prefix.clone());
    let enters_folders = args.has("d") || !args.all_operands().is_empty();
    let has_tracked_parent = |path: &str| {
        let parent = paths::parents(path).last();
        parent.is_none_or(|folder| repo.prefix == format!("{folder}/") || index.inside(folder).next().is_some())
    };
    for path in collapse(&doomed, &kept, &index, &pathspec) {
        let is_loose_file = !path.ends_with('/') && (args.has("X") || has_tracked_parent(&path));
        if path == repo.prefix || !(enters_folders || is_loose_file) {
            continue;
        }
        if !args.has("dry-run") {
            let full = repo.root.join(path.trim_end_matches('/'));
            if path.ends_with('/') { fs::remove_dir_all(full)? } else { fs::remove_file(full)? }
        }
        if !args.has("quiet") {
            outln!("{} {}", if args.has("dry-run") { "Would remove" } else { "Removing" }, repo.display(&path));
        }
    }
    Ok(())
}
