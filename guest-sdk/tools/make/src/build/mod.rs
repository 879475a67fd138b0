//! Bringing the makefiles, and then the goals, up to date.

mod automatic;
mod files;
mod implicit;
mod recipe;
mod update;

use std::collections::{HashMap, HashSet};
use std::fs;

use crate::error::{Error, Fault, Result};
use crate::options::Flag;
use crate::read::{Makefile, Need};
use crate::rules::Attribute;
use crate::{Make, text};
use files::{Age, Found};

#[derive(Default)]
pub struct Progress {
    states: HashMap<String, State>,
    /// The path and age of each file looked up so far, so that a file is looked up only once.
    found: HashMap<String, Found>,
    /// The targets for which a recipe was found.
    has_recipe: HashSet<String>,
    /// Intermediate files that this run has made, and will delete.
    intermediates: Vec<String>,
    commands_started: usize,
    /// The makefile that is being remade, if any.
    makefile: Option<Makefile>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Updating,
    Done,
    Failed,
}

impl Progress {
    /// Whether failures pass in silence, as they do for the files of `-include`.
    fn is_optional(&self) -> bool {
        self.makefile.as_ref().is_some_and(|makefile| makefile.need == Need::Optional)
    }
}

impl Make {
    /// Updates the makefiles themselves. Returns whether any has changed, so that all must be read again.
    pub fn remake_makefiles(&mut self, restarts: u32) -> Result<bool> {
        let stated_flags = self.options.flags.clone();
        // After a restart, suspend `-W` and (below) `-B`, which would have the makefiles remade for ever.
        let new_files = if restarts > 0 { std::mem::take(&mut self.options.new_files) } else { Vec::new() };
        let mut has_changed = false;
        for makefile in self.makefiles.clone().into_iter().rev() {
            let name = makefile.name.clone();
            if self.is_always_remade(&name) {
                continue;
            }
            // Even a dry run needs current makefiles.
            if !self.options.goals.contains(&name) {
                for flag in [Flag::DryRun, Flag::Question, Flag::Touch] {
                    self.options.clear(flag);
                }
            }
            if restarts > 0 {
                self.options.clear(Flag::AlwaysMake);
            }
            self.define_makeflags(true);
            let age = if makefile.was_found { self.find_file(&name)?.age } else { Age::Missing };
            let is_optional = makefile.need == Need::Optional;
            self.progress.makefile = Some(makefile);
            match self.update(&name, None) {
                Ok(State::Failed) | Err(Error::Failed) if is_optional => {
                    self.progress.states.retain(|_, state| *state == State::Done);
                }
                Ok(State::Failed) => return Err(Error::Failed),
                Ok(_) => has_changed |= Age::of(&name) != age && Age::of(&name) != Age::Missing,
                Err(error) => return Err(error),
            }
            self.options.flags.clone_from(&stated_flags);
        }
        for name in new_files {
            self.progress.found.remove(&name);
            self.options.new_files.push(name);
        }
        self.progress.makefile = None;
        self.define_makeflags(true);
        if has_changed {
            self.remove_intermediates();
        }
        Ok(has_changed)
    }

    pub fn update_goals(&mut self) -> Result<()> {
        let result = self.update_each_goal();
        self.remove_intermediates();
        result
    }

    /// Whether a `::` rule with no prerequisites makes the file. Remaking such a makefile would restart `make` forever.
    fn is_always_remade(&self, name: &str) -> bool {
        let Some(entry) = self.rules.files.get(name) else { return false };
        entry.is_double_colon && entry.rules.iter().any(|rule| rule.prerequisites.is_empty() && rule.recipe.is_some())
    }

    fn update_each_goal(&mut self) -> Result<()> {
        let goals = self.goals()?;
        for goal in &goals {
            self.rules.entry(goal);
        }
        let mut result = Ok(());
        for goal in &goals {
            let commands_before = self.progress.commands_started;
            if self.update(goal, None)? == State::Failed {
                result = Err(Error::Failed);
            } else if self.progress.commands_started == commands_before && !self.is_quiet() {
                if self.progress.has_recipe.contains(goal) && !self.rules.has(goal, Attribute::Phony) {
                    let path = self.find_file(goal)?.path;
                    self.console.note(&format!("'{path}' is up to date."));
                } else {
                    self.console.note(&format!("Nothing to be done for '{goal}'."));
                }
            }
        }
        result
    }

    fn goals(&mut self) -> Result<Vec<String>> {
        if !self.options.goals.is_empty() {
            return Ok(self.options.goals.clone());
        }
        let value = self.value_of(".DEFAULT_GOAL")?;
        if self.rules.is_target(&value) {
            return Ok(vec![value]);
        }
        match text::first_word(&value) {
            ("", _) if self.makefiles.is_empty() && self.options.makefiles.is_empty() => Err(Fault::NoMakefile.into()),
            ("", _) => Err(Fault::NoTargets.into()),
            (goal, "") => Ok(vec![text::strip_current_directory(goal).to_owned()]),
            _ => Err(Fault::Syntax(".DEFAULT_GOAL contains more than one target").into()),
        }
    }

    fn is_quiet(&self) -> bool {
        self.options.has(Flag::Silent) || self.options.has(Flag::Question) || self.rules.has("", Attribute::Silent)
    }

    fn remove_intermediates(&mut self) {
        if self.options.has(Flag::Question) || self.options.has(Flag::Touch) {
            return;
        }
        let mut removed = Vec::new();
        for name in std::mem::take(&mut self.progress.intermediates) {
            let is_kept = self.rules.has(&name, Attribute::Secondary)
                || self.rules.has(&name, Attribute::Precious)
                || self.options.goals.contains(&name);
            if !is_kept && (self.options.has(Flag::DryRun) || fs::remove_file(&name).is_ok()) {
                removed.push(name);
            }
        }
        if !removed.is_empty() && !self.is_quiet() {
            self.console.print(&format!("rm {}", text::join(removed)));
        }
    }
}
