//! The rules of `.gitignore` files, `info/exclude` and `core.excludesFile`.

use std::collections::HashMap;
use std::path::Path;

use gix_glob::{Pattern, pattern::Case, wildmatch};

use crate::error::Result;
use crate::repository::Repository;
use crate::{disk, paths};

#[derive(Clone)]
pub struct Rule {
    pattern: Pattern,
    /// Where the rule is written, as `file:line:text`.
    pub origin: String,
}

impl Rule {
    pub fn ignores(&self) -> bool {
        !self.pattern.is_negative()
    }

    fn matches(&self, path: &str, is_folder: bool) -> bool {
        let name_start = path.rfind('/').map(|at| at + 1);
        let mode = wildmatch::Mode::NO_MATCH_SLASH_LITERAL;
        self.pattern.matches_repo_relative_path(path.into(), name_start, Some(is_folder), Case::Sensitive, mode)
    }
}

pub struct Ignore<'a> {
    root: &'a Path,
    /// The rules of each folder read so far, by the folder's prefix. A later rule overrides an earlier rule.
    rules: HashMap<String, Vec<Rule>>,
}

impl<'a> Ignore<'a> {
    pub fn new(repo: &'a Repository) -> Result<Ignore<'a>> {
        let configured = repo.config.get("core.excludesfile").unwrap_or("~/.config/git/ignore");
        let global = match configured.strip_prefix('~') {
            Some(rest) => std::env::var("HOME").unwrap_or_default() + rest,
            None => configured.into(),
        };
        let mut rules = read_rules(&repo.root.join(&global), &global)?;
        rules.extend(read_rules(&repo.common_dir.join("info/exclude"), ".git/info/exclude")?);
        rules.extend(read_rules(&repo.root.join(".gitignore"), ".gitignore")?);
        Ok(Ignore { root: &repo.root, rules: HashMap::from([(String::new(), rules)]) })
    }

    pub fn ignores(&mut self, path: &str, is_folder: bool) -> Result<bool> {
        Ok(self.deciding_rule(path, is_folder)?.is_some_and(|rule| rule.ignores()))
    }

    /// Returns the rule that decides whether a path is ignored. No rule can re-include a file in an ignored folder.
    pub fn deciding_rule(&mut self, path: &str, is_folder: bool) -> Result<Option<Rule>> {
        for folder in paths::parents(path) {
            if let Some(rule) = self.own_rule(folder, true)?.filter(Rule::ignores) {
                return Ok(Some(rule));
            }
        }
        self.own_rule(path, is_folder)
    }

    /// Returns the rule that matches the path itself, without regard to rules that match the folders above it.
    pub fn own_rule(&mut self, path: &str, is_folder: bool) -> Result<Option<Rule>> {
        for end in path.rmatch_indices('/').map(|(at, _)| at + 1).chain([0]) {
            let (prefix, rest) = path.split_at(end);
            if !self.rules.contains_key(prefix) {
                let name = format!("{prefix}.gitignore");
                self.rules.insert(prefix.into(), read_rules(&self.root.join(&name), &name)?);
            }
            if let Some(rule) = self.rules[prefix].iter().rev().find(|rule| rule.matches(rest, is_folder)) {
                return Ok(Some(rule.clone()));
            }
        }
        Ok(None)
    }
}

/// Whether one pattern, read as a line of the root's `.gitignore`, matches a path or a folder above it.
pub fn pattern_covers(pattern: &str, path: &str) -> bool {
    let Some(pattern) = gix_glob::parse(pattern) else { return false };
    let rule = Rule { pattern, origin: String::new() };
    rule.matches(path, false) || paths::parents(path).any(|folder| rule.matches(folder, true))
}

fn read_rules(path: &Path, name: &str) -> Result<Vec<Rule>> {
    let mut rules = Vec::new();
    if !path.is_file() {
        return Ok(rules);
    }
    for (number, line) in disk::read_text(path)?.trim_start_matches('\u{feff}').lines().enumerate() {
        let line = if line.ends_with("\\ ") { line } else { line.trim_end_matches(' ') };
        if !line.starts_with('#')
            && let Some(pattern) = gix_glob::parse(line)
        {
            rules.push(Rule { pattern, origin: format!("{name}:{}:{line}", number + 1) });
        }
    }
    Ok(rules)
}
