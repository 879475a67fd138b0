//! The variables that a target sees: target-specific variables, and automatic variables such as `$@`.

use std::collections::HashSet;

use crate::error::Result;
use crate::rules::{Kind, Prerequisite, Rule};
use crate::variables::{Origin, Scope, Variable};
use crate::{Make, text};

impl Make {
    /// Runs `action` while the variables of this target, and of the patterns that match it, are visible.
    pub(super) fn with_target<T>(&mut self, name: &str, action: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut assignments = Vec::new();
        for (pattern, assignment) in &self.rules.pattern_variables {
            if let Some(stem) = pattern.stem(name) {
                assignments.push((stem.len(), assignment.clone()));
            }
        }
        // The most specific pattern comes last, and so wins.
        assignments.sort_by_key(|&(stem_length, _)| std::cmp::Reverse(stem_length));
        let mut from_patterns = Scope::new();
        for (_, assignment) in assignments {
            from_patterns = self.assign_in_scope(&assignment, from_patterns)?;
        }
        let own = self.rules.files.get(name).map(|entry| entry.variables.clone()).unwrap_or_default();

        let outer = self.variables.inherited.replace(self.variables.scopes.len());
        let result = self.with_scope(from_patterns, |make| make.with_scope(own, action));
        self.variables.inherited = outer;
        result
    }

    /// Returns the automatic variables, such as `$@` and `$<`, for a rule. `newer` holds the paths for `$?`.
    pub(super) fn automatic_variables(&self, target: &str, rule: &Rule, newer: &[String]) -> Scope {
        let paths = |kind| -> Vec<&str> {
            let of_kind = rule.prerequisites.iter().filter(|prerequisite| prerequisite.kind == kind);
            of_kind.map(|prerequisite| self.path_of(&prerequisite.name)).collect()
        };
        let normal = paths(Kind::Normal);
        let mut order_only = paths(Kind::OrderOnly);
        order_only.retain(|path| !normal.contains(path));
        let stem = match &rule.stem {
            Some(stem) => stem,
            None => self.rules.suffixes.iter().find_map(|suffix| target.strip_suffix(suffix)).unwrap_or_default(),
        };

        let mut scope = Scope::new();
        for (name, value) in [
            ('@', target.to_owned()),
            ('<', text::join(normal.first())),
            ('+', text::join(&normal)),
            ('^', join_unique(normal)),
            ('|', join_unique(order_only)),
            ('?', join_unique(newer.iter().map(String::as_str))),
            ('*', stem.to_owned()),
            ('%', String::new()),
        ] {
            scope.insert(name.to_string(), Variable::simple(&value, Origin::Automatic));
            let directories = format!("$(patsubst %/,%,$(dir ${name}))");
            scope.insert(format!("{name}D"), Variable::recursive(&directories, Origin::Automatic));
            scope.insert(format!("{name}F"), Variable::recursive(&format!("$(notdir ${name})"), Origin::Automatic));
        }
        scope
    }

    /// Carries out `.SECONDEXPANSION`. `$^` and the like hold the prerequisites that are known so far, or, for a
    /// pattern rule, the prerequisites of the target's `explicit` rule.
    pub(super) fn expand_prerequisites(
        &mut self,
        target: &str,
        mut rule: Rule,
        explicit: Option<&Rule>,
    ) -> Result<Rule> {
        while let Some(index) = rule.prerequisites.iter().position(|other| other.kind == Kind::Deferred) {
            let known = Rule { stem: rule.stem.clone(), ..explicit.unwrap_or(&rule).clone() };
            let scope = self.automatic_variables(target, &known, &[]);
            let source = rule.prerequisites[index].name.replace("\\:", ":");
            let list = self.with_scope(scope, |make| make.expand(&source))?;
            rule.prerequisites.splice(index..=index, Prerequisite::parse_list(&list));
        }
        Ok(rule)
    }

    fn path_of<'a>(&'a self, name: &'a str) -> &'a str {
        self.progress.found.get(name).map_or(name, |found| &found.path)
    }
}

fn join_unique<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let mut seen = HashSet::new();
    text::join(words.into_iter().filter(|word| seen.insert(*word)))
}
