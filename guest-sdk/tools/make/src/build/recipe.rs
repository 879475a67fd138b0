//! Expanding a recipe into commands, and running them.

use std::fs::{self, File};
use std::path::Path;
use std::time::SystemTime;

use guest_sdk::process::{ExitStatus, Signal};

use super::files::Age;
use crate::error::{Error, Fault, Location, Result};
use crate::options::Flag;
use crate::rules::{Attribute, Recipe, Rule};
use crate::shell::Environment;
use crate::{Make, text};

struct Command {
    script: String,
    prefixes: Prefixes,
    location: Option<Location>,
}

impl Command {
    fn is_empty(&self) -> bool {
        self.script.split("\\\n").all(|part| part.trim_ascii().is_empty())
    }
}

/// What `@`, `-` and `+` before a command ask for.
#[derive(Clone, Copy)]
struct Prefixes {
    is_silent: bool,
    ignores_errors: bool,
    /// Whether the command runs even under `-n`, `-q` and `-t`.
    is_recursive: bool,
}

impl Prefixes {
    /// Adds a line's prefixes to `self`, and returns the rest of the line.
    fn take<'a>(&mut self, line: &'a str) -> &'a str {
        let script = line.trim_start_matches(['@', '-', '+', ' ', '\t']);
        let prefixes = &line[..line.len() - script.len()];
        self.is_silent |= prefixes.contains('@');
        self.ignores_errors |= prefixes.contains('-');
        self.is_recursive |= prefixes.contains('+');
        script
    }
}

impl Make {
    /// Runs a rule's recipe. Returns whether a dry run skipped the recipe, so that the target must count as new.
    pub(super) fn run_recipe(&mut self, target: &str, rule: &Rule) -> Result<bool> {
        let Some(recipe) = &rule.recipe else { return Ok(false) };
        let commands = self.expand_recipe(target, recipe)?;
        self.location = None;
        let only_recursive = commands.iter().all(|command| command.prefixes.is_recursive);
        let age_before = Age::of(target);
        let mut environment = None;
        for command in commands.iter().filter(|command| !command.is_empty()) {
            if !self.announce(command)? {
                continue;
            }
            let environment = match &environment {
                Some(environment) => environment,
                None => environment.insert(self.recipe_environment()?),
            };
            if let Err(error) = self.run_command(target, command, environment) {
                if self.rules.is_target(".DELETE_ON_ERROR") && Age::of(target) != age_before {
                    self.delete_target(target);
                }
                return Err(error);
            }
        }
        if self.options.has(Flag::Touch) && !only_recursive && !self.rules.has(target, Attribute::Phony) {
            self.touch(target)?;
        }
        Ok(self.options.has(Flag::DryRun) && !only_recursive)
    }

    /// Expands a recipe into commands. All lines are expanded before the first command runs.
    fn expand_recipe(&mut self, target: &str, recipe: &Recipe) -> Result<Vec<Command>> {
        let is_one_shell = self.rules.is_target(".ONESHELL");
        let lines = if is_one_shell { &vec![recipe.lines.join("\n")] } else { &recipe.lines };
        let mut commands = Vec::new();
        for (index, line) in lines.iter().enumerate() {
            let mut line_prefixes = Prefixes {
                is_silent: self.options.has(Flag::Silent) || self.rules.has(target, Attribute::Silent),
                ignores_errors: self.options.has(Flag::IgnoreErrors) || self.rules.has(target, Attribute::IgnoreErrors),
                is_recursive: line.contains("$(MAKE)") || line.contains("${MAKE}"),
            };
            line_prefixes.take(line);
            self.location = recipe.location.clone().map(|first| Location { line: first.line + index, ..first });
            let expanded = self.expand(line)?;
            let scripts = if is_one_shell { vec![self.one_script(&expanded)?] } else { split_commands(&expanded) };
            for script in scripts {
                let mut prefixes = line_prefixes;
                let script = prefixes.take(&script).to_owned();
                commands.push(Command { script, prefixes, location: self.location.clone() });
            }
        }
        Ok(commands)
    }

    /// Makes one script of a recipe for `.ONESHELL`. Only the first line's prefixes count. Later prefixes are dropped,
    /// unless the "shell" is a program such as Python, to which they may mean something.
    fn one_script(&mut self, recipe: &str) -> Result<String> {
        if !self.value_of("SHELL")?.trim_ascii_end().ends_with("sh") {
            return Ok(recipe.to_owned());
        }
        let mut lines = split_commands(recipe);
        for line in lines.iter_mut().skip(1) {
            *line = line.trim_start_matches(['@', '-', '+', ' ', '\t']).to_owned();
        }
        Ok(lines.join("\n"))
    }

    /// Prints the command unless it is silenced, and returns whether the command is to run.
    fn announce(&mut self, command: &Command) -> Result<bool> {
        let Prefixes { is_silent, is_recursive, .. } = command.prefixes;
        if self.options.has(Flag::Question) && !is_recursive {
            return Err(Error::OutOfDate);
        }
        if self.options.has(Flag::Touch) && !is_recursive {
            return Ok(false);
        }
        let is_dry_run = self.options.has(Flag::DryRun);
        if is_dry_run || !is_silent {
            self.console.print(&command.script);
        }
        self.progress.commands_started += 1;
        Ok(is_recursive || !is_dry_run)
    }

    fn run_command(&mut self, target: &str, command: &Command, environment: &Environment) -> Result<()> {
        let mut child = self.start_shell(&command.script, environment, None)?;
        let status = child.wait().map_err(|error| Fault::Io("wait".to_owned(), error))?;
        if status.code == 0 {
            return Ok(());
        }
        if status.code == 1 && self.options.has(Flag::Question) {
            return Err(Error::OutOfDate);
        }
        let place = command.location.as_ref().map_or("<builtin>".to_owned(), Location::to_string);
        let message = format!("[{place}: {target}] {}", describe_failure(status));
        if command.prefixes.ignores_errors {
            if !self.is_quiet() {
                self.console.warn(None, &format!("{message} (ignored)"));
            }
            return Ok(());
        }
        if !self.progress.is_optional() {
            self.report_missing_include();
            self.console.warn(None, &format!("*** {message}"));
        }
        Err(Error::Failed)
    }

    fn delete_target(&self, target: &str) {
        let is_kept = self.rules.has(target, Attribute::Precious) || self.rules.has(target, Attribute::Phony);
        if !is_kept && Path::new(target).is_file() && fs::remove_file(target).is_ok() {
            self.console.warn(None, &format!("*** Deleting file '{target}'"));
        }
    }

    fn touch(&mut self, target: &str) -> Result<()> {
        self.progress.commands_started += 1;
        if !self.is_quiet() {
            self.console.print(&format!("touch {target}"));
        }
        if !self.options.has(Flag::DryRun) {
            let file = File::options().create(true).append(true).open(target);
            let result = file.and_then(|file| file.set_modified(SystemTime::now()));
            result.map_err(|error| Fault::Io(format!("touch: {target}"), error))?;
        }
        Ok(())
    }
}

/// Splits text into commands at newlines that no backslash continues, such as the newlines in a `define`.
fn split_commands(mut lines: &str) -> Vec<String> {
    let mut commands = Vec::new();
    while let Some(end) = text::find_unescaped(lines, '\n') {
        commands.push(lines[..end].to_owned());
        lines = &lines[end + 1..];
    }
    commands.push(lines.to_owned());
    commands
}

fn describe_failure(status: ExitStatus) -> String {
    match status.signal {
        None => format!("Error {}", status.code),
        Some(Signal::ABRT) => "Aborted".to_owned(),
        Some(Signal::KILL) => "Killed".to_owned(),
        Some(Signal::PIPE) => "Broken pipe".to_owned(),
        Some(Signal::TERM) => "Terminated".to_owned(),
        Some(Signal(number)) => format!("Signal {number}"),
    }
}
