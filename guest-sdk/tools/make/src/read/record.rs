//! Adding a complete rule to the known rules.

use std::rc::Rc;

use super::rule::OpenRule;
use crate::Make;
use crate::error::{Fault, Result};
use crate::pattern::Pattern;
use crate::rules::{Attribute, Kind, PatternRule, Rule};
use crate::variables::{Origin, Variable};

impl Make {
    pub(super) fn record_rule(&mut self, open: OpenRule) -> Result<()> {
        if open.targets.is_empty() {
            return Ok(());
        }
        if self.rules.is_complete {
            return Err(self.error(Fault::Syntax("prerequisites cannot be defined in recipes")));
        }
        if open.is_grouped && open.recipe.is_none() {
            return Err(self.error(Fault::Syntax("grouped targets must provide a recipe")));
        }
        let recipe = open.recipe.map(Rc::new);
        let targets: Vec<_> = open.targets.iter().map(|target| Pattern::new(target)).collect();
        if targets.iter().any(Pattern::has_wildcard) {
            if open.target_pattern.is_some() {
                return Err(self.error(Fault::Syntax("mixed implicit and static pattern rules")));
            }
            if !targets.iter().all(Pattern::has_wildcard) {
                return Err(self.error(Fault::Syntax("mixed implicit and normal rules")));
            }
            let is_terminal = open.is_double_colon;
            let rule = PatternRule { targets, prerequisites: open.prerequisites, recipe, is_terminal };
            self.rules.patterns.retain(|earlier| !earlier.has_same_patterns(&rule));
            self.rules.patterns.push(Rc::new(rule));
            return Ok(());
        }

        for Pattern { prefix: target, .. } in &targets {
            let mut rule = Rule { recipe: recipe.clone(), ..Rule::default() };
            if open.is_grouped {
                rule.group = open.targets.clone();
            }
            match open.target_pattern.as_ref().map(|pattern| pattern.stem(target)) {
                None => rule.prerequisites = open.prerequisites.clone(),
                Some(None) => self.warn(&format!("target '{target}' doesn't match the target pattern")),
                Some(Some(stem)) => {
                    rule.prerequisites = open.prerequisites.iter().flat_map(|name| name.with_stem("", stem)).collect();
                    rule.stem = Some(stem.to_owned());
                }
            }
            self.follow_special_target(target, &rule)?;
            self.add_explicit_rule(target, rule, open.is_double_colon)?;
        }
        Ok(())
    }

    fn follow_special_target(&mut self, target: &str, rule: &Rule) -> Result<()> {
        let names = rule.prerequisites.iter().filter(|other| other.kind != Kind::Deferred).map(|other| &other.name);
        match target {
            ".SUFFIXES" if rule.prerequisites.is_empty() => self.rules.suffixes.clear(),
            ".SUFFIXES" => self.rules.suffixes.extend(names.clone().cloned()),
            ".EXPORT_ALL_VARIABLES" => self.variables.export_all = true,
            ".POSIX" if self.variables.get(".SHELLFLAGS").is_some_and(|flags| flags.origin == Origin::Default) => {
                self.variables.set(".SHELLFLAGS", Variable::simple("-ec", Origin::Default));
            }
            ".LOW_RESOLUTION_TIME" | ".NOTINTERMEDIATE" => {
                return Err(self.error(Fault::Unsupported(format!("the special target '{target}'"))));
            }
            _ => {}
        }
        for name in names {
            self.rules.entry(name).attributes.extend(Attribute::given_by(target));
        }
        Ok(())
    }

    fn add_explicit_rule(&mut self, target: &str, rule: Rule, is_double_colon: bool) -> Result<()> {
        let entry = self.rules.entry(target);
        if !entry.rules.is_empty() && entry.is_double_colon != is_double_colon {
            return Err(self.error(Fault::MixedColons(target.to_owned())));
        }
        entry.is_double_colon = is_double_colon;
        if is_double_colon || entry.rules.is_empty() {
            entry.rules.push(rule);
            return Ok(());
        }

        let merged = &mut entry.rules[0];
        if rule.stem.is_some() {
            merged.stem = rule.stem;
        }
        let Some(recipe) = rule.recipe else {
            merged.prerequisites.extend(rule.prerequisites);
            return Ok(());
        };
        // `$<` is the first prerequisite of the rule that has the recipe.
        merged.prerequisites.splice(0..0, rule.prerequisites);
        merged.group = rule.group;
        match merged.recipe.replace(Rc::clone(&recipe)) {
            Some(old) if Rc::ptr_eq(&old, &recipe) => {
                self.warn(&format!("target '{target}' given more than once in the same rule"));
            }
            Some(old) => {
                let warn = |location, action| {
                    self.console.warn(location, &format!("warning: {action} recipe for target '{target}'"));
                };
                warn(recipe.location.as_ref(), "overriding");
                warn(old.location.as_ref(), "ignoring old");
            }
            None => {}
        }
        Ok(())
    }
}
