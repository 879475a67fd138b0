//! Which commits `log` and `rev-list` show: ranges, paths and filters.

use std::collections::HashSet;

use regex_lite::Regex;

use crate::args::Args;
use crate::date::Date;
use crate::diff::{self, Change, DiffOptions, lines};
use crate::error::Result;
use crate::object::{Commit, Kind, ObjectId};
use crate::paths::Pathspec;
use crate::pattern::{self, Syntax};
use crate::refs::{HEADS, TAGS};
use crate::repository::Repository;
use crate::revision::split_range;

pub const OPTIONS: &str = "n|#|max-count= skip= all branches tags reverse first-parent merges no-merges max-parents= \
    after|since= before|until= author= grep= i|regexp-ignore-case E|extended-regexp F|fixed-strings";

pub fn limit(args: &Args) -> Result<usize> {
    Ok(args.number("max-count")?.unwrap_or(usize::MAX))
}

pub struct History<'a> {
    repo: &'a Repository,
    tips: Vec<ObjectId>,
    hidden: HashSet<ObjectId>,
    first_parent: bool,
    follows_renames: bool,
    pub pathspec: Pathspec,
}

impl<'a> History<'a> {
    pub fn new(repo: &'a Repository, args: &Args) -> Result<History<'a>> {
        let (revisions, pathspec) = repo.revisions_and_paths(args)?;
        let (mut tips, mut hidden) = (Vec::new(), Vec::new());
        for revision in &revisions {
            if let Some((from, to, is_symmetric)) = split_range(revision) {
                let (from, to) = (repo.resolve_commit(from)?, repo.resolve_commit(to)?);
                if is_symmetric {
                    tips.push(from);
                    hidden.extend(repo.merge_bases(from, to)?);
                } else {
                    hidden.push(from);
                }
                tips.push(to);
            } else if let Some(name) = revision.strip_prefix('^') {
                hidden.push(repo.resolve_commit(name)?);
            } else {
                tips.push(repo.resolve_commit(revision)?);
            }
        }
        for (_, prefix) in
            [("all", "refs/"), ("branches", HEADS), ("tags", TAGS)].iter().filter(|(name, _)| args.has(name))
        {
            let refs = repo.list_refs(prefix)?;
            tips.extend(refs.into_iter().filter_map(|(_, id)| repo.store.peel(id, Kind::Commit).ok()));
        }
        if args.has("all") {
            for worktree in repo.worktrees()? {
                tips.extend(worktree.head()?);
            }
        } else if revisions.is_empty() && !args.has("branches") && !args.has("tags") {
            let Some(head) = repo.head()? else {
                fatal!(
                    "your current branch '{}' does not have any commits yet",
                    repo.current_branch()?.unwrap_or_default()
                );
            };
            tips.push(head);
        }
        if args.has("follow") && pathspec.included.len() != 1 {
            fatal!("--follow requires exactly one pathspec");
        }
        let hidden = repo.ancestors(&hidden)?.into_iter().collect();
        Ok(History {
            repo,
            tips,
            hidden,
            first_parent: args.has("first-parent"),
            follows_renames: args.has("follow"),
            pathspec,
        })
    }

    /// Returns the parents to follow. If a merge took the chosen paths from one parent, only that parent is followed.
    pub fn parents(&self, id: ObjectId) -> Result<Vec<ObjectId>> {
        let mut parents = self.repo.store.commit(id)?.parents;
        if self.first_parent {
            parents.truncate(1);
        }
        if parents.len() > 1 && !self.pathspec.is_empty() && !self.follows_renames {
            for parent in &parents {
                if self.changes(Some(*parent), id, &self.pathspec)?.is_empty() {
                    return Ok(vec![*parent]);
                }
            }
        }
        Ok(parents)
    }

    /// The commits in the range, before any filter.
    pub fn commits(&self) -> Result<Vec<ObjectId>> {
        let mut commits = self.repo.walk(&self.tips, &|id| self.parents(id))?;
        commits.retain(|id| !self.hidden.contains(id));
        Ok(commits)
    }

    /// The commits to show, in order, each with the paths that matter in it.
    pub fn select(&self, args: &Args) -> Result<Vec<(ObjectId, Pathspec)>> {
        let filter = Filter::new(args)?;
        let skipped = args.number("skip")?.unwrap_or(0);
        let wanted = limit(args)?.saturating_add(skipped);
        let mut pathspec = self.pathspec.clone();
        let mut selected = Vec::new();
        for id in self.commits()? {
            if selected.len() >= wanted {
                break;
            }
            let commit = self.repo.store.commit(id)?;
            let mut shown_paths = pathspec.clone();
            if !pathspec.is_empty() || filter.searches_content() {
                let parents = self.parents(id)?;
                let changes = self.changes(parents.first().copied(), id, &pathspec)?;
                let needs_diff = filter.searches_content() || self.follows_renames;
                if changes.is_empty() || (needs_diff && parents.len() > 1) {
                    continue;
                }
                if self.follows_renames && changes[0].old.is_none() {
                    let all = self.changes(parents.first().copied(), id, &Pathspec::default())?;
                    let renames = diff::find_renames(&self.repo.store, all)?;
                    if let Some(rename) = renames.into_iter().find(|change| change.path == changes[0].path) {
                        pathspec = Pathspec::of_paths([rename.old_path.clone()]);
                        shown_paths = Pathspec::of_paths([rename.old_path, rename.path]);
                    }
                }
                if filter.searches_content() {
                    let found = filter.search(self.repo, diff::find_renames(&self.repo.store, changes)?)?;
                    if found.is_empty() {
                        continue;
                    }
                    shown_paths = Pathspec::of_paths(found);
                }
            }
            if filter.accepts(&commit) && self.passes_diff_filter(args, id, &shown_paths)? {
                selected.push((id, shown_paths));
            }
        }
        selected.drain(..skipped.min(selected.len()));
        if args.has("reverse") {
            selected.reverse();
        }
        Ok(selected)
    }

    fn passes_diff_filter(&self, args: &Args, id: ObjectId, pathspec: &Pathspec) -> Result<bool> {
        if !args.has("diff-filter") {
            return Ok(true);
        }
        let parents = self.parents(id)?;
        let changes = self.changes(parents.first().copied(), id, pathspec)?;
        Ok(parents.len() < 2 && !DiffOptions::new(args, false)?.refine(&self.repo.store, changes)?.is_empty())
    }

    fn changes(&self, parent: Option<ObjectId>, id: ObjectId, pathspec: &Pathspec) -> Result<Vec<Change>> {
        let store = &self.repo.store;
        Ok(diff::compare(&pathspec.select(&store.files_or_empty(parent)?), &pathspec.select(&store.files(id)?)))
    }
}

struct Filter {
    parent_counts: std::ops::RangeInclusive<usize>,
    times: std::ops::RangeInclusive<i64>,
    authors: Vec<Regex>,
    messages: Vec<Regex>,
    /// `-S`: text whose number of occurrences must change.
    counted: Option<Regex>,
    /// `-G`: a pattern that an added or removed line must match.
    in_edit: Option<Regex>,
}

impl Filter {
    fn new(args: &Args) -> Result<Filter> {
        let compile = |name, syntax| -> Result<Vec<Regex>> {
            args.values(name)
                .iter()
                .map(|text| pattern::compile(text, syntax, args.has("regexp-ignore-case")))
                .collect()
        };
        let time =
            |name, default| args.value(name).map_or(Ok(default), |text| Date::parse(text).map(|date| date.seconds));
        let most_parents = if args.has("no-merges") { 1 } else { args.number("max-parents")?.unwrap_or(usize::MAX) };
        Ok(Filter {
            parent_counts: if args.has("merges") { 2 } else { 0 }..=most_parents,
            times: time("since", i64::MIN)?..=time("until", i64::MAX)?,
            authors: compile("author", Syntax::chosen(args))?,
            messages: compile("grep", Syntax::chosen(args))?,
            counted: compile("S", Syntax::Fixed)?.pop(),
            in_edit: compile("G", Syntax::Extended)?.pop(),
        })
    }

    fn accepts(&self, commit: &Commit) -> bool {
        let matches =
            |patterns: &[Regex], text: &str| patterns.is_empty() || patterns.iter().any(|regex| regex.is_match(text));
        self.parent_counts.contains(&commit.parents.len())
            && self.times.contains(&commit.committer.date.seconds)
            && matches(&self.authors, &commit.author.person())
            && matches(&self.messages, &commit.message)
    }

    fn searches_content(&self) -> bool {
        self.counted.is_some() || self.in_edit.is_some()
    }

    /// The paths of the changes that `-S` or `-G` finds.
    fn search(&self, repo: &Repository, changes: Vec<Change>) -> Result<Vec<String>> {
        let count = |regex: &Regex, text: &[u8]| regex.find_iter(&String::from_utf8_lossy(text)).count();
        let mut found = Vec::new();
        for change in changes {
            let (old, new) = (repo.store.content(change.old)?, repo.store.content(change.new)?);
            let is_in_edit = |regex: &Regex| {
                let (old, new) = (lines::split(&old), lines::split(&new));
                let edits = lines::edits(&old, &new, lines::Whitespace::Exact);
                let mut edited = edits.into_iter().flat_map(|edit| old[edit.old].iter().chain(&new[edit.new]));
                edited.any(|line| count(regex, line.strip_suffix(b"\n").unwrap_or(line)) > 0)
            };
            let changes_count = self.counted.as_ref().is_some_and(|regex| count(regex, &old) != count(regex, &new));
            if changes_count || self.in_edit.as_ref().is_some_and(is_in_edit) {
                found.extend([change.old_path, change.path]);
            }
        }
        Ok(found)
    }
}
