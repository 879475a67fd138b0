//! `git status`.

use std::collections::BTreeMap;

use crate::args::Args;
use crate::diff::{self, Change};
use crate::error::Result;
use crate::index::Index;
use crate::paths::{self, Pathspec};
use crate::repository::Repository;
use crate::scan::collapse;

pub struct Status {
    staged: Vec<Change>,
    unstaged: Vec<Change>,
    /// The untracked paths, or `None` if they were not asked for.
    untracked: Option<Vec<String>>,
    ignored: Vec<String>,
}

pub fn run(repo: &Repository, words: &[String]) -> Result {
    let args = Args::parse(words, &["s|short long porcelain? b|branch u|untracked-files? ignored z no-renames"])?;
    if let Some(version) = args.value("porcelain").filter(|version| !matches!(*version, "1" | "v1")) {
        unsupported!("--porcelain={version}");
    }
    let status = Status::collect(repo, &args)?;
    let format = args.last_of(&["short", "long", "porcelain"]);
    if !args.has("z") && matches!(format, None | Some("long")) {
        return status.print_long(repo, "No commits yet");
    }
    if args.has("branch") {
        match (repo.current_branch()?, repo.head()?) {
            (Some(branch), Some(_)) => out!("## {branch}"),
            (Some(branch), None) => out!("## No commits yet on {branch}"),
            (None, _) => out!("## HEAD (no branch)"),
        }
        out!("{}", if args.has("z") { '\0' } else { '\n' });
    }
    status.print_short(if format == Some("short") { &repo.prefix } else { "" }, args.has("z"));
    Ok(())
}

impl Status {
    pub fn collect(repo: &Repository, args: &Args) -> Result<Status> {
        Status::with_index(repo, args, Index::load(repo)?)
    }

    pub fn with_index(repo: &Repository, args: &Args, index: Index) -> Result<Status> {
        let pathspec = Pathspec::new(repo, &args.all_operands())?;
        let compare = |old, new| {
            let changes = diff::compare(old, new);
            if args.has("no-renames") { Ok(changes) } else { diff::find_renames(&repo.store, changes) }
        };
        let (head, staged) = (pathspec.select(&repo.head_files()?), pathspec.select(&index.files));
        let present = repo.worktree_files(&index, &pathspec)?;
        let mut status = Status {
            staged: compare(&head, &staged)?,
            unstaged: compare(&staged, &present)?,
            untracked: None,
            ignored: Vec::new(),
        };
        let usual = if args.has("untracked-files") { "all" } else { "normal" };
        let detail = args.value("untracked-files").unwrap_or(usual);
        if detail == "no" {
            return Ok(status);
        }
        let mut found = repo.untracked(&index, args.has("ignored"))?;
        match detail {
            "all" => [&mut found.files, &mut found.ignored]
                .into_iter()
                .for_each(|list| list.retain(|path| pathspec.matches(path))),
            "normal" => {
                found.ignored = collapse(&found.ignored, &found.files, &index, &pathspec);
                found.files = collapse(&found.files, &[], &index, &pathspec);
                // A folder that took the place of a tracked file shows only as that file's deletion.
                found.files.retain(|path| !index.tracks(path.trim_end_matches('/')));
            }
            _ => fatal!("Invalid untracked files mode '{detail}'"),
        }
        status.untracked = Some(found.files);
        status.ignored = found.ignored;
        Ok(status)
    }

    pub fn is_clean(&self) -> bool {
        self.staged.is_empty() && self.unstaged.is_empty() && self.untracked.as_ref().is_none_or(Vec::is_empty)
    }

    fn print_short(&self, prefix: &str, nul_terminated: bool) {
        let show = |path: &str| {
            let quoted = paths::quote(&paths::relative(path, prefix));
            if quoted.contains(' ') && !quoted.starts_with('"') { format!("\"{quoted}\"") } else { quoted }
        };
        let print = |[first, second]: [char; 2], path: &str, source: Option<&str>| match source {
            Some(source) if nul_terminated => out!("{first}{second} {path}\0{source}\0"),
            None if nul_terminated => out!("{first}{second} {path}\0"),
            Some(source) => outln!("{first}{second} {} -> {}", show(source), show(path)),
            None => outln!("{first}{second} {}", show(path)),
        };
        let mut rows = BTreeMap::new();
        for (column, changes) in [&self.staged, &self.unstaged].into_iter().enumerate() {
            for change in changes {
                let (letters, source) = rows.entry(&change.path).or_insert(([' '; 2], None));
                letters[column] = change.letter();
                if change.similarity.is_some() {
                    *source = Some(change.old_path.as_str());
                }
            }
        }
        rows.into_iter().for_each(|(path, (letters, source))| print(letters, path, source));
        self.untracked.iter().flatten().for_each(|path| print(['?'; 2], path, None));
        self.ignored.iter().for_each(|path| print(['!'; 2], path, None));
    }

    /// Prints the status in the long format. `unborn_notice` is shown if the branch has no commit.
    pub fn print_long(&self, repo: &Repository, unborn_notice: &str) -> Result {
        match repo.current_branch()? {
            Some(branch) => outln!("On branch {branch}"),
            None => outln!("{}", repo.describe_detached()?),
        }
        let is_unborn = repo.head()?.is_none();
        if is_unborn {
            outln!("\n{unborn_notice}\n");
        }
        let describe = |changes: &[Change]| changes.iter().map(|change| describe_change(repo, change)).collect();
        let show = |list: &[String]| list.iter().map(|path| repo.display(path)).collect();
        let unstage = if is_unborn { "rm --cached" } else { "restore --staged" };
        print_section("Changes to be committed", &[(unstage, "unstage")], describe(&self.staged));
        let stage = if self.unstaged.iter().any(|change| change.letter() == 'D') { "add/rm" } else { "add" };
        let hints = [(stage, "update what will be committed"), ("restore", "discard changes in working directory")];
        print_section("Changes not staged for commit", &hints, describe(&self.unstaged));
        let untracked = self.untracked.as_deref().unwrap_or_default();
        print_section("Untracked files", &[("add", "include in what will be committed")], show(untracked));
        print_section("Ignored files", &[("add -f", "include in what will be committed")], show(&self.ignored));

        if !self.staged.is_empty() {
            if self.untracked.is_none() {
                outln!("Untracked files not listed (use -u option to show untracked files)");
            }
        } else if !self.unstaged.is_empty() {
            outln!("no changes added to commit (use \"git add\" and/or \"git commit -a\")");
        } else if !untracked.is_empty() {
            outln!("nothing added to commit but untracked files present (use \"git add\" to track)");
        } else if is_unborn {
            outln!("nothing to commit (create/copy files and use \"git add\" to track)");
        } else if self.untracked.is_none() {
            outln!("nothing to commit (use -u to show untracked files)");
        } else {
            outln!("nothing to commit, working tree clean");
        }
        Ok(())
    }
}

fn describe_change(repo: &Repository, change: &Change) -> String {
    let path = repo.display(&change.path);
    match change.letter() {
        'A' => format!("new file:   {path}"),
        'D' => format!("deleted:    {path}"),
        'R' => format!("renamed:    {} -> {path}", repo.display(&change.old_path)),
        'T' => format!("typechange: {path}"),
        _ => format!("modified:   {path}"),
    }
}

fn print_section(title: &str, hints: &[(&str, &str)], lines: Vec<String>) {
    if lines.is_empty() {
        return;
    }
    outln!("{title}:");
    hints.iter().for_each(|(command, purpose)| outln!("  (use \"git {command} <file>...\" to {purpose})"));
    lines.iter().for_each(|line| outln!("\t{line}"));
    outln!();
}
