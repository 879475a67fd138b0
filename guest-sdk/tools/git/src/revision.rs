//! Revisions such as `HEAD~2`, `stash@{1}` and `main:src/lib.rs`, and walks through history.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};

use crate::args::Args;
use crate::disk;
use crate::error::{Error, Result};
use crate::index::Index;
use crate::object::{Kind, ObjectId};
use crate::paths::Pathspec;
use crate::refs::branch_ref;
use crate::repository::Repository;

const SEPARATOR_HINT: &str =
    "Use '--' to separate paths from revisions, like this:\n'git <command> [<revision>...] -- [<file>...]'";

pub fn unknown_revision(word: &str) -> Error {
    Error::Fatal(format!(
        "ambiguous argument '{word}': unknown revision or path not in the working tree.\n{SEPARATOR_HINT}"
    ))
}

/// The two ends of `A..B` or `A...B`, and whether there were three dots.
pub fn split_range(word: &str) -> Option<(&str, &str, bool)> {
    if word.contains(':') || word == ".." {
        return None;
    }
    let (from, to) = word.split_once("...").or_else(|| word.split_once(".."))?;
    let [from, to] = [from, to].map(|end| if end.is_empty() { "HEAD" } else { end });
    Some((from, to, word.contains("...")))
}

impl Repository {
    pub fn resolve(&self, text: &str) -> Result<ObjectId> {
        self.try_resolve(text)?.ok_or_else(|| unknown_revision(text))
    }

    pub fn resolve_commit(&self, text: &str) -> Result<ObjectId> {
        self.store.peel(self.resolve(text)?, Kind::Commit)
    }

    pub fn try_resolve(&self, text: &str) -> Result<Option<ObjectId>> {
        if let Some((revision, path)) = text.split_once(':') {
            return self.resolve_path(revision, path);
        }
        let (name, mut steps) = text.split_at(text.find(['~', '^']).unwrap_or(text.len()));
        let Some(mut id) = self.resolve_name(name)? else { return Ok(None) };
        while !steps.is_empty() {
            let (step, rest) = steps.split_at(steps[1..].find(['~', '^']).map_or(steps.len(), |at| at + 1));
            let Some(next) = self.follow(id, step)? else { return Ok(None) };
            (id, steps) = (next, rest);
        }
        Ok(Some(id))
    }

    /// Follows one suffix of a revision, such as `~3`, `^2` or `^{tree}`, from the object `id`.
    fn follow(&self, id: ObjectId, step: &str) -> Result<Option<ObjectId>> {
        if step == "^{}" {
            return self.store.peel_tags(id).map(Some);
        }
        if let Some(kind) = step.strip_prefix("^{").and_then(|rest| Kind::parse(rest.strip_suffix('}')?)) {
            return self.store.peel(id, kind).map(Some);
        }
        let Ok(count) = (if step.len() == 1 { Ok(1) } else { step[1..].parse::<usize>() }) else {
            unsupported!("'{step}' in a revision");
        };
        let mut id = self.store.peel(id, Kind::Commit)?;
        if step.starts_with('^') && count > 0 {
            return Ok(self.store.commit(id)?.parents.get(count - 1).copied());
        }
        for _ in 0..count {
            let Some(&parent) = self.store.commit(id)?.parents.first() else { return Ok(None) };
            id = parent;
        }
        Ok(Some(id))
    }

    fn resolve_name(&self, name: &str) -> Result<Option<ObjectId>> {
        if let Some((name, selector)) = name.strip_suffix('}').and_then(|name| name.split_once("@{")) {
            let Ok(position) = selector.parse::<usize>() else { unsupported!("'@{{{selector}}}' in a revision") };
            let full = match name {
                "" => Some(self.current_branch()?.map_or("HEAD".into(), |branch| branch_ref(&branch))),
                _ => self.find_ref(name)?,
            };
            let Some(full) = full else { return Ok(None) };
            let entries = self.reflog(&full)?;
            // The reflog entry for a branch's rename has no new value, so its old value is used.
            return Ok(entries
                .get(position)
                .map(|entry| if entry.new == ObjectId::ZERO { entry.old } else { entry.new }));
        }
        match (ObjectId::parse(name), self.find_ref(name)?) {
            (Some(id), _) => Ok(Some(id)),
            (None, Some(full)) => self.read_ref(&full),
            (None, None) => self.store.find(name),
        }
    }

    fn resolve_path(&self, revision: &str, typed: &str) -> Result<Option<ObjectId>> {
        let is_relative = typed.starts_with("./") || typed.starts_with("../");
        let path = if is_relative { self.path_from_root(typed)? } else { typed.into() };
        if revision.is_empty()
            && typed.starts_with('/')
            && typed.len() > 1
            && !disk::exists(&self.root.join(&typed[1..]))
        {
            unsupported!("finding a commit by its message (':{typed}')");
        }
        if revision.is_empty() {
            return Ok(Index::load(self)?.files.get(path.trim_start_matches("0:")).map(|entry| entry.id));
        }
        let Some(id) = self.try_resolve(revision)? else { return Ok(None) };
        let mut id = self.store.peel(id, Kind::Tree)?;
        for part in path.split('/').filter(|part| !part.is_empty()) {
            let entries = self.store.tree(self.store.peel(id, Kind::Tree)?)?;
            match entries.into_iter().find(|(name, _)| name == part) {
                Some((_, entry)) => id = entry.id,
                None if disk::exists(&self.root.join(&path)) => {
                    fatal!("path '{path}' exists on disk, but not in '{revision}'")
                }
                None => fatal!("path '{path}' does not exist in '{revision}'"),
            }
        }
        Ok(Some(id))
    }

    fn is_revision(&self, word: &str) -> Result<bool> {
        match split_range(word) {
            Some((from, to, _)) => Ok(self.try_resolve(from)?.is_some() && self.try_resolve(to)?.is_some()),
            None => Ok(self.try_resolve(word.trim_start_matches('^'))?.is_some()),
        }
    }

    /// Divides operands into revisions and paths. Without `--`, an operand that could be both is an error.
    pub fn revisions_and_paths(&self, args: &Args) -> Result<(Vec<String>, Pathspec)> {
        let mut revisions = Vec::new();
        let mut paths = args.paths.clone().unwrap_or_default();
        for word in &args.operands {
            let is_file = args.paths.is_none() && disk::exists(word.as_ref());
            if (args.paths.is_some() || paths.is_empty()) && self.is_revision(word)? {
                if is_file {
                    fatal!("ambiguous argument '{word}': both revision and filename\n{SEPARATOR_HINT}");
                }
                revisions.push(word.clone());
            } else if args.paths.is_some() {
                fatal!("bad revision '{word}'");
            } else if is_file
                || word.contains(['*', '?', '['])
                || [":!", ":^", ":(", ":/"].iter().any(|m| word.starts_with(m))
            {
                paths.push(word.clone());
            } else {
                return Err(unknown_revision(word));
            }
        }
        Ok((revisions, Pathspec::new(self, &paths)?))
    }

    /// The commits that `tips` lead to, newest first, following the parents that `parents_of` chooses.
    pub fn walk(
        &self,
        tips: &[ObjectId],
        parents_of: &dyn Fn(ObjectId) -> Result<Vec<ObjectId>>,
    ) -> Result<Vec<ObjectId>> {
        let mut seen = HashSet::new();
        let mut queue = BinaryHeap::new();
        let mut commits = Vec::new();
        let mut found = tips.to_vec();
        loop {
            for id in found {
                if seen.insert(id) {
                    queue.push((self.store.commit(id)?.committer.date.seconds, Reverse(seen.len()), id));
                }
            }
            let Some((_, _, id)) = queue.pop() else { return Ok(commits) };
            commits.push(id);
            found = parents_of(id)?;
        }
    }

    /// The commits that `tips` lead to, themselves included.
    pub fn ancestors(&self, tips: &[ObjectId]) -> Result<Vec<ObjectId>> {
        self.walk(tips, &|id| Ok(self.store.commit(id)?.parents))
    }

    /// The common ancestors from which no other common ancestor descends.
    pub fn merge_bases(&self, ours: ObjectId, theirs: ObjectId) -> Result<Vec<ObjectId>> {
        let ours: HashSet<_> = self.ancestors(&[ours])?.into_iter().collect();
        let mut common = self.ancestors(&[theirs])?;
        common.retain(|id| ours.contains(id));
        let mut parents = HashSet::new();
        for id in &common {
            parents.extend(self.store.commit(*id)?.parents);
        }
        common.retain(|id| !parents.contains(id));
        Ok(common)
    }
}
