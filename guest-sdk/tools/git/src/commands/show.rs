//! `git show`, and the printing of a commit with its changes, which `git log` shares.

use crate::args::Args;
use crate::diff::{self, DiffOptions};
use crate::error::Result;
use crate::object::{Commit, Files, Kind, ObjectId, mode};
use crate::output;
use crate::paths::Pathspec;
use crate::pretty::{self, Pretty, Style};
use crate::repository::Repository;
use crate::revision::split_range;

pub fn run(repo: &Repository, words: &[String]) -> Result {
    let words: Vec<String> =
        words.iter().map(|word| if word == "--quiet" { "-s".into() } else { word.clone() }).collect();
    let args = Args::parse(&words, &[pretty::OPTIONS, diff::OPTIONS, "first-parent n|#|max-count="])?;
    if args.value("max-count").is_some_and(|count| count != "1" || args.operands.len() > 1) {
        unsupported!("a count in 'git show' (use 'git log -p')");
    }
    let (mut revisions, pathspec) = repo.revisions_and_paths(&args)?;
    if revisions.is_empty() {
        revisions.push("HEAD".into());
    }
    let mut printer = Printer::new(repo, &args, true)?;
    for revision in &revisions {
        if split_range(revision).is_some() {
            unsupported!("a range in 'git show' (use 'git log -p')");
        }
        printer.print_object(revision, repo.resolve(revision)?, &pathspec)?;
    }
    Ok(())
}

pub struct Printer<'a> {
    repo: &'a Repository,
    pretty: Pretty,
    options: DiffOptions,
    is_show: bool,
    first_parent: bool,
    has_printed: bool,
}

impl<'a> Printer<'a> {
    pub fn new(repo: &'a Repository, args: &Args, is_show: bool) -> Result<Printer<'a>> {
        if args.has("z") {
            unsupported!("-z for commits");
        }
        let (pretty, options) = (Pretty::new(repo, args)?, DiffOptions::new(args, is_show)?);
        Ok(Printer { repo, pretty, options, is_show, first_parent: args.has("first-parent"), has_printed: false })
    }

    fn separate(&mut self) {
        if self.has_printed && self.pretty.separates() {
            outln!();
        }
        self.has_printed = true;
    }

    fn print_object(&mut self, name: &str, id: ObjectId, pathspec: &Pathspec) -> Result {
        let store = &self.repo.store;
        let (kind, data) = store.read(id)?;
        match kind {
            Kind::Blob => output::write(&data),
            Kind::Commit => self.print_commit(id, pathspec)?,
            Kind::Tree => {
                self.separate();
                outln!("tree {name}\n");
                for (name, entry) in store.tree(id)? {
                    outln!("{name}{}", if entry.mode == mode::TREE { "/" } else { "" });
                }
            }
            Kind::Tag => {
                self.separate();
                let tag = store.tag(id)?;
                outln!("tag {}", tag.name);
                if self.pretty.style != Style::Oneline {
                    outln!("Tagger: {}", tag.tagger.person());
                }
                if self.pretty.style == Style::Medium {
                    outln!("Date:   {}", tag.tagger.date.format("default")?);
                }
                out!("\n{}", tag.message);
                self.print_object(name, tag.target, pathspec)?;
            }
        }
        Ok(())
    }

    pub fn print_commit(&mut self, id: ObjectId, pathspec: &Pathspec) -> Result {
        let store = &self.repo.store;
        let commit = store.commit(id)?;
        let is_merge = commit.parents.len() > 1 && !self.first_parent;
        let mut changes = Vec::new();
        if self.options.prints() || !pathspec.is_empty() {
            let before = store.files_or_empty(commit.parents.first().copied())?;
            changes = self.options.changes(store, &pathspec.select(&before), &pathspec.select(&store.files(id)?))?;
        }
        if self.is_show && !is_merge && !pathspec.is_empty() && changes.is_empty() {
            return Ok(());
        }
        let shows_merge = is_merge && self.is_show && self.options.prints();
        if shows_merge && !self.options.prints_only_table() && self.combines_files(id, &commit, pathspec)? {
            unsupported!("the combined diff of a merge (use --first-parent or --stat)");
        }
        let text = self.pretty.render(id, &commit)?;
        self.separate();
        out!("{text}");
        if !self.options.prints() || (!shows_merge && (is_merge || changes.is_empty())) {
            return Ok(());
        }
        if shows_merge && !self.pretty.is_empty() {
            outln!();
        } else if self.pretty.style != Style::Oneline && !self.pretty.is_empty() {
            outln!("{}", if self.options.stat && self.options.patch { "---" } else { "" });
        }
        if shows_merge { self.options.print_table(store, &changes) } else { self.options.print(store, &changes) }
    }

    /// Whether a merge commit has a file that differs from its version in every parent.
    fn combines_files(&self, id: ObjectId, commit: &Commit, pathspec: &Pathspec) -> Result<bool> {
        let parents =
            commit.parents.iter().map(|parent| self.repo.store.files(*parent)).collect::<Result<Vec<Files>>>()?;
        let files = self.repo.store.files(id)?;
        let mut paths = files.keys().chain(parents[0].keys()).filter(|path| pathspec.matches(path));
        Ok(paths.any(|path| parents.iter().all(|parent| parent.get(path) != files.get(path))))
    }
}
