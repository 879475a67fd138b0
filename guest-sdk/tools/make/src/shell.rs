//! Running commands through the makefile's shell.

use std::collections::BTreeMap;
use std::env;
use std::fs::File;
use std::io::{self, Read};

use guest_sdk::process::{self, Child, Command};

use crate::error::{Fault, Result};
use crate::variables::{Origin, Variable};
use crate::{Make, text};

pub type Environment = BTreeMap<String, String>;

/// Which newlines are dropped from the end of a command's output. The other newlines become spaces.
pub enum Trim {
    AllNewlines,
    LastNewline,
}

/// The environment that `make` was started with.
pub fn inherited_environment() -> Environment {
    let decode = |text: std::ffi::OsString| text::decode(text.as_encoded_bytes());
    env::vars_os().map(|(name, value)| (decode(name), decode(value))).collect()
}

impl Make {
    /// Runs a command for `$(shell)` or `!=`, and returns its output as one line.
    pub fn capture(&mut self, script: &str, trim: Trim) -> Result<String> {
        if script.trim_ascii().is_empty() {
            return Ok(String::new());
        }
        let pipe_fault = |error| Fault::Io("pipe".to_owned(), error);
        let (mut reader, writer) = process::pipe().map_err(pipe_fault)?;
        let mut child = self.start_shell(script, &inherited_environment(), Some(&writer))?;
        drop(writer);
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).map_err(pipe_fault)?;
        let status = child.wait().map_err(pipe_fault)?;
        self.variables.set(".SHELLSTATUS", Variable::simple(&status.code.to_string(), Origin::Override));

        let output = text::decode(&bytes).replace("\r\n", "\n");
        let trimmed = match trim {
            Trim::AllNewlines => output.trim_end_matches('\n'),
            Trim::LastNewline => output.strip_suffix('\n').unwrap_or(&output),
        };
        Ok(trimmed.replace('\n', " "))
    }

    pub fn recipe_environment(&mut self) -> Result<Environment> {
        let mut environment = Environment::new();
        if let Ok(login_shell) = env::var("SHELL") {
            environment.insert("SHELL".to_owned(), login_shell);
        }
        for name in self.variables.exported_names() {
            let value = match self.variables.get(&name) {
                // A variable that came from the environment is passed on unexpanded.
                Some(Variable { origin: Origin::Environment | Origin::EnvironmentOverride, value, .. }) => {
                    value.to_string()
                }
                _ => self.value_of(&name)?,
            };
            environment.insert(name, value);
        }
        environment.insert("MAKELEVEL".to_owned(), (self.console.level + 1).to_string());
        Ok(environment)
    }

    pub fn start_shell(&mut self, script: &str, environment: &Environment, stdout: Option<&File>) -> Result<Child> {
        if script.chars().any(|character| text::raw_byte(character).is_some()) {
            return Err(self.error(Fault::Unsupported("a command that is not UTF-8".to_owned())));
        }
        let shell = self.expand("$(SHELL) $(.SHELLFLAGS)")?;
        if shell.contains(['"', '\'', '\\']) {
            return Err(self.error(Fault::Unsupported("quoting in SHELL or .SHELLFLAGS".to_owned())));
        }
        let (program, flags) = text::first_word(&shell);
        self.console.start_output();
        let spawn = || -> io::Result<Child> {
            let mut command = Command::new(program).current_dir(&self.directory);
            for argument in flags.split_ascii_whitespace().chain([script]) {
                command = command.arg(argument);
            }
            for (name, value) in environment.iter().filter(|(name, _)| *name != "PWD") {
                command = command.env(name, value);
            }
            if let Some(stdout) = stdout {
                command = command.descriptor(1, stdout);
            }
            command.env("PWD", &self.directory).spawn()
        };
        Ok(spawn().map_err(|error| Fault::Io(program.to_owned(), error))?)
    }
}
