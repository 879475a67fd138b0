//! `make`, in the dialect and with the messages of GNU make 4.3. Recipes run one at a time.
//!
//! [`read`] turns makefiles into [`variables`] and [`rules`], and [`build`] then brings the goals up to date. Both
//! work on one [`Make`], because expanding any text can define further variables and rules.

mod assign;
mod build;
mod builtin;
mod console;
mod error;
mod expand;
mod functions;
mod glob;
mod options;
mod pattern;
mod read;
mod rules;
mod shell;
mod startup;
mod text;
mod variables;

use std::collections::HashSet;
use std::process::ExitCode;
use std::rc::Rc;
use std::{env, fs};

use console::Console;
use error::{Error, Fault, Location, Result};
use options::{Flag, Options};

/// All that is known during one reading of the makefiles and the build that follows it.
struct Make {
    options: Options,
    console: Rc<Console>,
    /// The working directory, as an absolute path.
    directory: String,
    variables: variables::Variables,
    rules: rules::Rules,
    makefiles: Vec<read::Makefile>,
    /// The line that is being read, or whose recipe is being expanded.
    location: Option<Location>,
    /// Where the variable that is being expanded was defined.
    definition: Option<Location>,
    /// The variables whose values are being expanded, to find those that refer to themselves.
    expanding: HashSet<String>,
    progress: build::Progress,
}

impl Make {
    /// Returns a fatal error located at the text that is being read or expanded.
    fn error(&self, fault: Fault) -> Error {
        Error::Fatal(self.definition.clone().or_else(|| self.location.clone()), fault)
    }

    fn warn(&self, message: &str) {
        self.console.warn(self.location.as_ref(), message);
    }
}

fn main() -> ExitCode {
    start::enter_working_directory();
    // The shell's name for the directory may lead through a symlink.
    if let Some(directory) = env::var_os("PWD")
        && let Err(error) = fs::canonicalize(&directory).and_then(env::set_current_dir)
    {
        eprintln!("make: *** {}: {}.  Stop.", directory.display(), error::describe(&error));
        return ExitCode::from(2);
    }
    let console = Rc::new(Console::new());
    let code = match run(&console) {
        Ok(()) => 0,
        Err(Error::OutOfDate) => 1,
        Err(error) => {
            console.report(&error);
            2
        }
    };
    console.leave_directory();
    ExitCode::from(code)
}

fn run(console: &Rc<Console>) -> Result<()> {
    let mut options = Options::default();
    for name in ["GNUMAKEFLAGS", "MAKEFLAGS"] {
        options.parse_makeflags(&env::var(name).unwrap_or_default())?;
    }
    options.parse(env::args_os().skip(1).map(|argument| text::decode(argument.as_encoded_bytes())))?;
    if options.has(Flag::Help) {
        console.print(include_str!("help.txt").trim_end());
        return Ok(());
    }
    if options.has(Flag::Version) {
        console.print(&format!("make (forkflush), compatible with GNU Make {}", builtin::VERSION));
        return Ok(());
    }

    let command = startup::own_command();
    let directory = startup::change_directory(&options.directories)?;
    let is_elsewhere = console.level > 0 || !options.directories.is_empty();
    if is_elsewhere && !options.has(Flag::Silent) {
        options.set(Flag::PrintDirectory);
    }
    if options.has(Flag::PrintDirectory) {
        console.enter_directory(&directory);
    }

    for restarts in 0.. {
        let mut make = Make::new(options.clone(), Rc::clone(console), directory.clone());
        make.define_initial_variables(&command, restarts)?;
        make.read_makefiles()?;
        if !make.remake_makefiles(restarts)? {
            return make.update_goals();
        }
    }
    Ok(())
}
