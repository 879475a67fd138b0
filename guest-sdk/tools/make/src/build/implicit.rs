//! Choosing a pattern rule for a target that has no recipe of its own.

use std::rc::Rc;

use crate::error::Result;
use crate::pattern::Pattern;
use crate::rules::{Attribute, PatternRule, Rule};
use crate::{Make, text};

/// A pattern rule whose target pattern matches the name of the file to make.
struct Candidate<'a> {
    rule: Rc<PatternRule>,
    target: Pattern,
    /// The directory part of the name, which a pattern without a slash ignores.
    directory: &'a str,
    stem: &'a str,
}

/// A way to make a file.
struct Plan {
    name: String,
    rule: Rule,
    /// Whether `.PRECIOUS` names the rule's target pattern.
    is_precious: bool,
    /// The plans for prerequisites that neither exist nor are mentioned.
    intermediates: Vec<Plan>,
}

impl Make {
    pub(super) fn find_implicit_rule(&mut self, name: &str) -> Result<Option<Rule>> {
        if let Some(rule) = self.rules.files.get(name).and_then(|entry| entry.chained_rule.clone()) {
            return Ok(Some(rule));
        }
        Ok(self.plan(name, &mut Vec::new())?.map(|plan| self.adopt(plan)))
    }

    fn adopt(&mut self, plan: Plan) -> Rule {
        if plan.is_precious {
            self.rules.entry(&plan.name).attributes.push(Attribute::Precious);
        }
        for intermediate in plan.intermediates {
            let name = intermediate.name.clone();
            let rule = self.adopt(intermediate);
            let entry = self.rules.entry(&name);
            entry.chained_rule = Some(rule);
            entry.attributes.push(Attribute::Intermediate);
        }
        plan.rule
    }

    /// Finds a way to make `name`. `chain` holds the rules that led here, which are not reused, so the search ends.
    fn plan(&mut self, name: &str, chain: &mut Vec<Rc<PatternRule>>) -> Result<Option<Plan>> {
        let candidates = self.candidates(name, chain);
        for may_chain in [false, true] {
            for candidate in &candidates {
                chain.push(Rc::clone(&candidate.rule));
                let plan = self.try_candidate(name, candidate, may_chain && !candidate.rule.is_terminal, chain)?;
                chain.pop();
                if plan.is_some() {
                    return Ok(plan);
                }
            }
        }
        Ok(None)
    }

    /// The rules to try, with the shortest stem first.
    fn candidates<'a>(&self, name: &'a str, chain: &[Rc<PatternRule>]) -> Vec<Candidate<'a>> {
        let mut candidates = Vec::new();
        let mut has_specific_match = false;
        let split_name = text::split_directory(name);
        for rule in &self.rules.patterns {
            let is_cancelled = rule.recipe.is_none() && !rule.prerequisites.is_empty();
            if is_cancelled || chain.iter().any(|used| Rc::ptr_eq(used, rule)) {
                continue;
            }
            for target in &rule.targets {
                let (directory, file) = if target.has_slash() { ("", name) } else { split_name };
                let Some(stem) = target.stem(file) else { continue };
                if stem.is_empty() && directory.is_empty() {
                    continue;
                }
                has_specific_match |= !target.matches_anything();
                if rule.recipe.is_some() {
                    candidates.push(Candidate { rule: Rc::clone(rule), target: target.clone(), directory, stem });
                }
            }
        }
        if has_specific_match || !chain.is_empty() {
            candidates.retain(|candidate| candidate.rule.is_terminal || !candidate.target.matches_anything());
        }
        candidates.sort_by_key(|candidate| candidate.directory.len() + candidate.stem.len());
        candidates
    }

    fn try_candidate(
        &mut self,
        name: &str,
        candidate: &Candidate,
        may_chain: bool,
        chain: &mut Vec<Rc<PatternRule>>,
    ) -> Result<Option<Plan>> {
        let Candidate { rule, target, directory, stem } = candidate;
        let rule = Rule {
            prerequisites: rule.prerequisites.iter().flat_map(|pattern| pattern.with_stem(directory, stem)).collect(),
            recipe: rule.recipe.clone(),
            stem: Some(format!("{directory}{stem}")),
            group: rule.targets.iter().map(|pattern| format!("{directory}{}", pattern.with_stem(stem))).collect(),
        };
        let stated = self.rules.first_rule(name).cloned().unwrap_or_default();
        let rule = self.expand_prerequisites(name, rule, Some(&stated))?;
        let mut intermediates = Vec::new();
        for prerequisite in &rule.prerequisites {
            if self.rules.files.contains_key(&prerequisite.name) || self.search(&prerequisite.name)?.is_some() {
                continue;
            }
            if !may_chain {
                return Ok(None);
            }
            match self.plan(&prerequisite.name, chain)? {
                Some(plan) => intermediates.push(plan),
                None => return Ok(None),
            }
        }
        let is_precious = self.rules.has(&target.with_stem("%"), Attribute::Precious);
        Ok(Some(Plan { name: name.to_owned(), rule, is_precious, intermediates }))
    }
}
