//! `git log`, `git rev-list` and `git reflog`.

use std::collections::HashMap;

use super::show::Printer;
use crate::args::Args;
use crate::diff::{self, DiffOptions};
use crate::error::{Error, Result};
use crate::graph::{self, Graph};
use crate::history::{self, History};
use crate::object::ObjectId;
use crate::pretty::{self, Pretty};
use crate::repository::Repository;
use crate::revision::unknown_revision;

pub fn run(repo: &Repository, words: &[String]) -> Result {
    let args = Args::parse(words, &[history::OPTIONS, pretty::OPTIONS, diff::OPTIONS, "graph follow S= G="])?;
    let history = History::new(repo, &args)?;
    if args.has("graph") {
        return print_graph(repo, &args, &history);
    }
    let mut printer = Printer::new(repo, &args, false)?;
    for (id, pathspec) in history.select(&args)? {
        printer.print_commit(id, &pathspec)?;
    }
    Ok(())
}

fn print_graph(repo: &Repository, args: &Args, history: &History) -> Result {
    let filters = [
        "reverse",
        "skip",
        "grep",
        "author",
        "since",
        "until",
        "merges",
        "no-merges",
        "max-parents",
        "S",
        "G",
        "diff-filter",
    ];
    if DiffOptions::new(args, false)?.prints() || !history.pathspec.is_empty() || args.last_of(&filters).is_some() {
        unsupported!("--graph with a diff, paths or a filter");
    }
    let pretty = Pretty::new(repo, args)?;
    let commits = history.commits()?;
    let mut parents: HashMap<ObjectId, Vec<ObjectId>> = commits.iter().map(|id| (*id, Vec::new())).collect();
    for id in &commits {
        let shown = history.parents(*id)?.into_iter().filter(|parent| parents.contains_key(parent)).collect();
        parents.insert(*id, shown);
    }
    let mut graph = Graph::default();
    let order = graph::topological_order(&commits, &parents);
    for (position, id) in order.into_iter().take(history::limit(args)?).enumerate() {
        let text = pretty.render(id, &repo.store.commit(id)?)?;
        if position > 0 && pretty.separates() && text.ends_with('\n') {
            outln!("{}", graph.gap(id, &parents[&id]));
        }
        out!("{}", graph.draw(id, &parents[&id], if text.is_empty() { "\n" } else { &text }));
    }
    Ok(())
}

pub fn rev_list(repo: &Repository, words: &[String]) -> Result {
    let args = Args::parse(words, &[history::OPTIONS, "count"])?;
    if args.operands.is_empty() && args.last_of(&["all", "branches", "tags"]).is_none() {
        return Err(Error::Usage("git rev-list needs a commit".into()));
    }
    let commits = History::new(repo, &args)?.select(&args)?;
    if args.has("count") {
        outln!("{}", commits.len());
    } else {
        commits.iter().for_each(|(id, _)| outln!("{id}"));
    }
    Ok(())
}

pub fn reflog(repo: &Repository, words: &[String]) -> Result {
    let mut args = Args::parse(words, &["n|#|max-count= oneline"])?;
    match args.operand(0) {
        Some("show") => {
            args.operands.remove(0);
        }
        Some(action @ ("expire" | "delete" | "exists" | "list")) => unsupported!("'git reflog {action}'"),
        _ => {}
    }
    args.allow_operands(1)?;
    let name = args.operand(0).unwrap_or("HEAD");
    let full = repo.find_ref(name)?.ok_or_else(|| unknown_revision(name))?;
    let entries = repo.reflog(&full)?.into_iter().enumerate().filter(|(_, entry)| entry.new != ObjectId::ZERO);
    for (position, entry) in entries.take(history::limit(&args)?) {
        outln!("{} {name}@{{{position}}}: {}", entry.new.short(), entry.message);
    }
    Ok(())
}
