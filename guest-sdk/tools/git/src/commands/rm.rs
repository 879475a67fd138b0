//! `git rm`.

use crate::args::Args;
use crate::error::Result;
use crate::index::Index;
use crate::paths::{self, Pathspec};
use crate::repository::Repository;

pub fn run(repo: &Repository, words: &[String]) -> Result {
    let args = Args::parse(words, &["r f|force cached q|quiet n|dry-run ignore-unmatch"])?;
    let pathspec = Pathspec::new(repo, &args.all_operands())?;
    if pathspec.is_empty() {
        fatal!("No pathspec was given. Which files should I remove?");
    }
    let mut index = Index::load(repo)?;
    let doomed: Vec<String> = index.paths().into_iter().filter(|path| pathspec.matches(path)).cloned().collect();
    for pattern in &pathspec.included {
        if !args.has("ignore-unmatch") && !doomed.iter().any(|path| pattern.matches(path)) {
            fatal!("pathspec '{}' did not match any files", pattern.typed);
        }
        if !args.has("r") && doomed.iter().any(|path| *path != pattern.path && paths::is_within(path, &pattern.path)) {
            fatal!("not removing '{}' recursively without -r", pattern.typed);
        }
    }
    if !args.has("force") {
        check_nothing_is_lost(repo, &index, &doomed, args.has("cached"))?;
    }
    if !args.has("dry-run") {
        if !args.has("cached") {
            repo.overwrite(&doomed.iter().map(|path| (path.clone(), None)).collect::<Vec<_>>())?;
        }
        doomed.iter().for_each(|path| index.set(path, None));
        index.save(repo)?;
    }
    if !args.has("quiet") {
        doomed.iter().for_each(|path| outln!("rm '{path}'"));
    }
    Ok(())
}

fn check_nothing_is_lost(repo: &Repository, index: &Index, doomed: &[String], keeps_files: bool) -> Result {
    const KEEP_OR_FORCE: &str = "(use --cached to keep the file, or -f to force removal)";
    let head = repo.head_files()?;
    let (mut both, mut staged, mut edited) = (Vec::new(), Vec::new(), Vec::new());
    for path in doomed {
        let entry = index.files.get(path).copied();
        let Some(present) = repo.worktree_entry(path, entry)? else { continue };
        match (entry != head.get(path).copied(), entry != Some(present)) {
            (true, true) => both.push(path),
            (true, false) if !keeps_files => staged.push(path),
            (false, true) if !keeps_files => edited.push(path),
            _ => {}
        }
    }
    let mut messages = Vec::new();
    for (paths, problem, advice) in [
        (both, "staged content different from both the\nfile and the HEAD", "(use -f to force removal)"),
        (staged, "changes staged in the index", KEEP_OR_FORCE),
        (edited, "local modifications", KEEP_OR_FORCE),
    ] {
        if !paths.is_empty() {
            let subject = if paths.len() == 1 { "file has" } else { "files have" };
            let list: String = paths.iter().map(|path| format!("    {path}\n")).collect();
            messages.push(format!("the following {subject} {problem}:\n{list}{advice}"));
        }
    }
    if !messages.is_empty() {
        refuse!("{}", messages.join("\nerror: "));
    }
    Ok(())
}
