//! What happens before any target is made: the directory, the first variables, and the choice of makefiles.

use std::collections::HashSet;
use std::path::Path;
use std::rc::Rc;
use std::{env, fs, io};

use crate::assign::Assignment;
use crate::console::Console;
use crate::error::{Fault, Result};
use crate::options::{self, Flag, Options};
use crate::read::Need;
use crate::variables::{Origin, Variable};
use crate::{Make, builtin, shell, text};

const DEFAULT_MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];

/// The value of `$(MAKE)`, which must work from any directory.
pub fn own_command() -> String {
    let command = env::args_os().next().map_or("make".to_owned(), |name| text::decode(name.as_encoded_bytes()));
    match env::current_dir() {
        Ok(directory) if command.contains('/') => directory.join(command).display().to_string(),
        _ => command,
    }
}

/// Follows each `-C`, and returns the resulting absolute path.
pub fn change_directory(steps: &[String]) -> Result<String> {
    let mut directory = env::current_dir().map_err(|error| Fault::Io("getcwd".to_owned(), error))?;
    for step in steps {
        if step.is_empty() {
            return Err(Fault::Io("-C".to_owned(), io::Error::other("a non-empty string argument is required")).into());
        }
        let fault = |error| Fault::Io(step.clone(), error);
        directory = fs::canonicalize(directory.join(step)).map_err(fault)?;
        env::set_current_dir(&directory).map_err(fault)?;
    }
    Ok(directory.display().to_string())
}

impl Make {
    pub fn new(options: Options, console: Rc<Console>, directory: String) -> Self {
        Self {
            options,
            console,
            directory,
            variables: Default::default(),
            rules: Default::default(),
            makefiles: Vec::new(),
            location: None,
            definition: None,
            expanding: HashSet::new(),
            progress: Default::default(),
        }
    }

    pub fn define_initial_variables(&mut self, command: &str, restarts: u32) -> Result<()> {
        if !self.options.has(Flag::NoBuiltinVariables) {
            for (name, value) in builtin::VARIABLES {
                self.variables.set(name, Variable::recursive(value, Origin::Default));
            }
        }
        self.variables.set("MAKE", Variable::simple(command, Origin::Default));
        self.import_environment();

        if env::var_os("GNUMAKEFLAGS").is_some() {
            // Empty the variable, since its options have moved to `MAKEFLAGS`.
            self.variables.set("GNUMAKEFLAGS", Variable::simple("", Origin::Environment));
        }

        let goals = text::join(&self.options.goals);
        let level = self.console.level.to_string();
        for (name, value, origin) in [
            ("SHELL", "/bin/sh", Origin::File),
            (".SHELLFLAGS", "-c", Origin::Default),
            ("MAKE_COMMAND", command, Origin::Default),
            ("MAKE_VERSION", builtin::VERSION, Origin::Default),
            (".FEATURES", builtin::FEATURES, Origin::Default),
            ("SUFFIXES", builtin::SUFFIXES, Origin::Default),
            ("MAKELEVEL", &level, Origin::Environment),
            ("CURDIR", &self.directory, Origin::File),
            ("MAKEFILE_LIST", "", Origin::File),
            (".DEFAULT_GOAL", "", Origin::File),
        ] {
            self.variables.set(name, Variable::simple(value, origin));
        }
        if !goals.is_empty() {
            self.variables.set("MAKECMDGOALS", Variable::simple(&goals, Origin::Default));
        }
        if restarts > 0 {
            self.variables.set("MAKE_RESTARTS", Variable::simple(&restarts.to_string(), Origin::Environment));
        }
        self.assign_from_command_line(&self.options.assignments.clone())?;
        self.define_makeflags(false);
        Ok(())
    }

    pub fn read_makefiles(&mut self) -> Result<()> {
        if !self.options.has(Flag::NoBuiltinRules) {
            self.rules.suffixes = builtin::SUFFIXES.split(' ').map(str::to_owned).collect();
        }
        for source in self.options.evals.clone() {
            self.read_text(&source)?;
        }
        if self.variables.get("MAKEFILES").is_some() {
            for name in self.value_of("MAKEFILES")?.split_ascii_whitespace() {
                self.read_file(name, Need::Optional)?;
            }
            self.variables.set(".DEFAULT_GOAL", Variable::simple("", Origin::File));
        }
        let mut names = self.options.makefiles.clone();
        if names.is_empty() {
            names.extend(DEFAULT_MAKEFILES.into_iter().find(|name| Path::new(name).exists()).map(str::to_owned));
        }
        for name in names {
            self.read_file(text::strip_current_directory(&name), Need::Required)?;
        }

        self.adopt_makeflags()?;
        self.rules.convert_suffix_rules(!self.options.has(Flag::NoBuiltinRules));
        self.rules.is_complete = true;
        Ok(())
    }

    /// Sets `MAKEFLAGS`. The command line's variables are included only after the makefiles have added their options.
    pub fn define_makeflags(&mut self, with_assignments: bool) {
        let flags = self.options.to_makeflags();
        let mut makeflags = flags.replace('$', "$$");
        if with_assignments && self.variables.get("MAKEOVERRIDES").is_some_and(|list| !list.value.is_empty()) {
            makeflags += " -- $(MAKEOVERRIDES)";
        }
        let mflags = match flags.strip_prefix(' ') {
            Some(rest) => rest.to_owned(),
            None if flags.is_empty() => String::new(),
            None => format!("-{flags}"),
        };
        for (name, value) in [("MAKEFLAGS", makeflags), ("MFLAGS", mflags)] {
            let export = self.variables.get(name).and_then(|old| old.export).or(Some(true));
            self.variables.set(name, Variable { export, ..Variable::recursive(&value, Origin::File) });
        }
    }

    fn import_environment(&mut self) {
        for (name, value) in shell::inherited_environment() {
            let variable = Variable { export: Some(true), ..Variable::recursive(&value, Origin::Environment) };
            self.variables.set(&name, variable);
        }
    }

    fn assign_from_command_line(&mut self, assignments: &[String]) -> Result<()> {
        for mut assignment in assignments.iter().filter_map(|source| Assignment::parse(source)) {
            assignment.modifiers.origin = Origin::CommandLine;
            self.assign(&assignment)?;
        }
        let mut overrides = Vec::new();
        for (name, variable) in &self.variables.global {
            if variable.origin == Origin::CommandLine {
                let operator = if variable.is_recursive { "=" } else { ":=" };
                overrides.push(options::quote(&[name, operator, &variable.value].concat()));
            }
        }
        self.variables.set("MAKEOVERRIDES", Variable::simple(&text::join(overrides), Origin::Default));
        Ok(())
    }

    /// Follows the options that the makefiles have added to `MAKEFLAGS`.
    fn adopt_makeflags(&mut self) -> Result<()> {
        let makeflags = self.value_of("MAKEFLAGS")?;
        let known_assignments = self.options.assignments.len();
        // `MAKEFLAGS` repeats the `-I` and `--eval` options, so clear both lists before parsing it.
        self.options.include_directories.clear();
        self.options.evals.clear();
        self.options.parse_makeflags(&makeflags)?;
        if self.variables.get("GNUMAKEFLAGS").is_some() {
            let further_flags = self.value_of("GNUMAKEFLAGS")?;
            self.options.parse_makeflags(&further_flags)?;
        }
        let added = self.options.assignments[known_assignments..].to_vec();
        if !added.is_empty() {
            self.assign_from_command_line(&added)?;
        }
        if self.options.has(Flag::NoBuiltinVariables) {
            for (name, _) in builtin::VARIABLES {
                if self.variables.get(name).is_some_and(|variable| variable.origin == Origin::Default) {
                    self.variables.global.remove(*name);
                }
            }
        }
        if self.options.has(Flag::PrintDirectory) {
            self.console.enter_directory(&self.directory);
        }
        self.define_makeflags(true);
        Ok(())
    }
}
