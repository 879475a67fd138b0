//! Deciding whether a target is out of date, after updating its prerequisites.

use super::State;
use super::files::{Age, Found};
use crate::Make;
use crate::error::{Error, Fault, Result};
use crate::options::Flag;
use crate::rules::{Attribute, Kind, Prerequisite, Rule};

/// What updating a rule's prerequisites has shown.
#[derive(Default)]
struct Verdict {
    is_out_of_date: bool,
    has_failed: bool,
}

impl Verdict {
    fn merge(&mut self, other: Self) {
        self.is_out_of_date |= other.is_out_of_date;
        self.has_failed |= other.has_failed;
    }
}

impl Make {
    /// Brings a target up to date. Returns `State::Failed` only under `-k`; otherwise a failure is an error.
    pub(super) fn update(&mut self, name: &str, parent: Option<&str>) -> Result<State> {
        if let Some(&state) = self.progress.states.get(name) {
            return Ok(state);
        }
        self.progress.states.insert(name.to_owned(), State::Updating);
        let state = match self.with_target(name, |make| make.update_once(name, parent)) {
            Ok(()) => State::Done,
            Err(Error::Failed) if self.options.has(Flag::KeepGoing) => State::Failed,
            Err(error) => return Err(error),
        };
        self.progress.states.insert(name.to_owned(), state);
        Ok(state)
    }

    fn update_once(&mut self, name: &str, parent: Option<&str>) -> Result<()> {
        let Found { path, age } = self.find_file(name)?;
        if age == Age::Missing && name.ends_with(')') && name.contains('(') {
            return Err(Fault::Unsupported(format!("the archive member '{name}' as a target")).into());
        }
        if age == Age::Ancient {
            return Ok(());
        }
        if path != name && self.rules.is_target(&path) && self.rules.recipe(name).is_none() {
            return self.update_as(name, &path, parent);
        }
        let rules = self.rules_for(name)?;
        if rules.is_empty() && age == Age::Missing && !self.rules.has(name, Attribute::Phony) {
            return Err(self.no_rule(name, parent));
        }
        for rule in rules {
            self.follow_rule(name, rule, age, parent)?;
        }
        Ok(())
    }

    /// Updates a file by the rules for the path at which `VPATH` found it.
    fn update_as(&mut self, name: &str, path: &str, parent: Option<&str>) -> Result<()> {
        if self.update(path, parent)? == State::Failed {
            return Err(Error::Failed);
        }
        let found = self.find_file(path)?;
        self.progress.found.insert(name.to_owned(), found);
        Ok(())
    }

    /// The target's stated rules, completed by a pattern rule or `.DEFAULT` where they have no recipe.
    fn rules_for(&mut self, name: &str) -> Result<Vec<Rule>> {
        let stated = self.rules.files.get(name).map(|entry| entry.rules.clone()).unwrap_or_default();
        let is_phony = self.rules.has(name, Attribute::Phony);
        let mut rules = Vec::new();
        for rule in stated {
            let mut rule = self.expand_prerequisites(name, rule, None)?;
            if rule.recipe.is_none()
                && !is_phony
                && let Some(mut implicit) = self.find_implicit_rule(name)?
            {
                implicit.prerequisites.append(&mut rule.prerequisites);
                rule = implicit;
            }
            rules.push(rule);
        }
        if rules.is_empty() && !is_phony {
            if let Some(implicit) = self.find_implicit_rule(name)? {
                rules.push(implicit);
            } else if let Some(recipe) = self.rules.recipe(".DEFAULT") {
                rules.push(Rule { recipe: Some(recipe), ..Rule::default() });
            }
        }
        Ok(rules)
    }

    fn follow_rule(&mut self, name: &str, mut rule: Rule, age: Age, parent: Option<&str>) -> Result<()> {
        let is_double_colon = self.rules.files.get(name).is_some_and(|entry| entry.is_double_colon);
        let is_forced = self.options.has(Flag::AlwaysMake) || (is_double_colon && rule.prerequisites.is_empty());
        let mut verdict = self.check_prerequisites(name, &mut rule, age)?;
        if rule.group.len() > 1 {
            verdict.merge(self.check_rest_of_group(name, &rule, age)?);
        }
        verdict.is_out_of_date |= is_forced || age == Age::Missing;
        if verdict.is_out_of_date {
            // The target will be remade, so the intermediate files that were skipped are needed too.
            for prerequisite in &rule.prerequisites {
                verdict.has_failed |= self.update(&prerequisite.name, Some(name))? == State::Failed;
            }
        }
        if verdict.has_failed {
            let is_pretending = self.options.has(Flag::DryRun) || self.options.has(Flag::Question);
            if parent.is_none() && !is_pretending && self.progress.makefile.is_none() {
                self.console.warn(None, &format!("Target '{name}' not remade because of errors."));
            }
            return Err(Error::Failed);
        }
        if rule.recipe.is_some() {
            self.progress.has_recipe.insert(name.to_owned());
            if verdict.is_out_of_date {
                self.remake(name, &rule, age)?;
            }
        }
        Ok(())
    }

    /// Updates the prerequisites and compares them with `age`. A circular prerequisite is dropped from the rule.
    fn check_prerequisites(&mut self, name: &str, rule: &mut Rule, age: Age) -> Result<Verdict> {
        let mut verdict = Verdict::default();
        for prerequisite in std::mem::take(&mut rule.prerequisites) {
            if self.progress.states.get(&prerequisite.name) == Some(&State::Updating) {
                self.console.warn(None, &format!("Circular {name} <- {} dependency dropped.", prerequisite.name));
                continue;
            }
            let own = self.check_prerequisite(&prerequisite.name, name, age)?;
            verdict.has_failed |= own.has_failed;
            verdict.is_out_of_date |= own.is_out_of_date && prerequisite.kind == Kind::Normal;
            rule.prerequisites.push(prerequisite);
        }
        Ok(verdict)
    }

    /// Checks the prerequisites of the group's other targets, since one run of the recipe makes them all.
    fn check_rest_of_group(&mut self, name: &str, rule: &Rule, age: Age) -> Result<Verdict> {
        let mut verdict = Verdict::default();
        for member in &rule.group {
            if member != name
                && !self.progress.states.contains_key(member)
                && let Some(stated) = self.rules.first_rule(member).cloned()
            {
                let mut stated = self.expand_prerequisites(member, stated, None)?;
                stated.prerequisites.retain(|prerequisite| prerequisite.name != name);
                verdict.merge(self.check_prerequisites(member, &mut stated, age)?);
            }
        }
        Ok(verdict)
    }

    fn check_prerequisite(&mut self, name: &str, parent: &str, parent_age: Age) -> Result<Verdict> {
        let is_intermediate = self.rules.has(name, Attribute::Intermediate) && !self.rules.has(name, Attribute::Phony);
        if !is_intermediate || self.progress.states.contains_key(name) {
            let has_failed = self.update(name, Some(parent))? == State::Failed;
            return Ok(Verdict { has_failed, is_out_of_date: self.find_file(name)?.age.outdates(parent_age) });
        }

        // An intermediate file may stay missing, as long as its own sources are older than the target that needs it.
        let mut verdict =
            Verdict { is_out_of_date: self.find_file(name)?.age.may_be_newer_than(parent_age), has_failed: false };
        self.progress.states.insert(name.to_owned(), State::Updating);
        self.with_target(name, |make| {
            for mut rule in make.rules_for(name)? {
                verdict.merge(make.check_prerequisites(name, &mut rule, parent_age)?);
            }
            Ok(())
        })?;
        self.progress.states.remove(name);
        Ok(verdict)
    }

    fn remake(&mut self, name: &str, rule: &Rule, age: Age) -> Result<()> {
        let mut newer = Vec::new();
        for Prerequisite { name, kind } in &rule.prerequisites {
            let found = self.find_file(name)?;
            if *kind == Kind::Normal && (found.age.outdates(age) || self.options.has(Flag::AlwaysMake)) {
                newer.push(found.path);
            }
        }
        if self.rules.has(name, Attribute::Intermediate) && age == Age::Missing {
            self.progress.intermediates.push(name.to_owned());
        }
        let scope = self.automatic_variables(name, rule, &newer);
        let was_skipped = self.with_scope(scope, |make| make.run_recipe(name, rule))?;

        for made in rule.group.iter().map(String::as_str).chain([name]) {
            let age = if self.rules.has(made, Attribute::Phony) {
                Age::Missing
            } else if was_skipped {
                Age::JustMade
            } else {
                Age::of(made)
            };
            self.progress.found.insert(made.to_owned(), Found { path: made.to_owned(), age });
            self.progress.has_recipe.insert(made.to_owned());
            self.progress.states.entry(made.to_owned()).or_insert(State::Done);
        }
        Ok(())
    }

    fn no_rule(&self, name: &str, parent: Option<&str>) -> Error {
        if self.progress.is_optional() {
            return Error::Failed;
        }
        if name.starts_with("-l") {
            return Fault::Unsupported(format!("searching for the library '{name}' as a prerequisite")).into();
        }
        self.report_missing_include();
        let fault = Fault::NoRule { target: name.to_owned(), needed_by: parent.map(str::to_owned) };
        if !self.options.has(Flag::KeepGoing) {
            return fault.into();
        }
        self.console.warn(None, &format!("*** {fault}."));
        Error::Failed
    }

    /// Reports that the included makefile being remade is missing. This waits until the file proves impossible to make.
    pub(super) fn report_missing_include(&self) {
        if let Some(makefile) = &self.progress.makefile
            && let Some(location) = &makefile.included_at
            && !makefile.was_found
        {
            self.console.warn(Some(location), &format!("{}: No such file or directory", makefile.name));
        }
    }
}
