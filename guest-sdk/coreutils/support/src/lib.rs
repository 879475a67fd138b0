//! What all modules of coreutils share. The functions with `no_mangle` are called by the edits to uutils.
#![cfg(target_os = "wasi")]
#![expect(unsafe_code, reason = "the C library and the edited crates find our functions by their names")]

mod libc_wrappers;
mod messages;
mod short_options;
mod system;

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::exit;

use uucore::error::{UResult, get_exit_code};

pub use messages::add_messages;
pub use system::{program, replace_process, set_mode};

/// A command's arguments, from its own name on.
pub type Args = std::vec::IntoIter<OsString>;
/// Runs a command, and returns its exit code.
pub type Main = fn(Args) -> i32;

/// Runs the command by whose name the module was started.
pub fn run(commands: &[(&str, Main)]) -> ! {
    let name = uucore::util_name();
    let Some((_, main)) = commands.iter().find(|(known, _)| *known == name) else {
        eprintln!("{name}: this module has no such command");
        exit(127);
    };
    start::enter_working_directory();
    let code = main(short_options::separate(name, uucore::args_os().collect()).into_iter());
    if let Err(error) = io::stdout().flush() {
        eprintln!("{name}: write error: {}", uucore::error::strip_errno(&error));
        exit(code.max(1));
    }
    exit(code)
}

/// Prints the error of one of our own commands as uutils does, and returns the exit code.
pub fn report(result: UResult<()>) -> i32 {
    let Err(error) = result else {
        return get_exit_code();
    };
    let message = error.to_string();
    if !message.is_empty() {
        eprintln!("{}: {message}", uucore::util_name());
    }
    if error.usage() {
        messages::suggest_help();
    }
    error.code()
}

/// The start of the description of one of our own commands. As with GNU's, long options may be cut short or repeated.
pub fn command(name: &'static str, about: &'static str) -> clap::Command {
    clap::Command::new(name).about(about).version("(forkflush)").infer_long_args(true).args_override_self(true)
}

/// An option without a value.
pub fn flag(short: impl Into<Option<char>>, long: &'static str) -> clap::Arg {
    clap::Arg::new(long).short(short.into()).long(long).action(clap::ArgAction::SetTrue)
}

/// An option with a value, which is a `String`.
pub fn option(short: impl Into<Option<char>>, long: &'static str) -> clap::Arg {
    clap::Arg::new(long).short(short.into()).long(long).allow_hyphen_values(true)
}

/// The arguments that are no options. Read them with [`operands_of`].
pub fn operands() -> clap::Arg {
    clap::Arg::new("operand").action(clap::ArgAction::Append).value_parser(clap::value_parser!(OsString))
}

pub fn operands_of(matches: &clap::ArgMatches) -> Vec<&std::ffi::OsStr> {
    matches.get_many::<OsString>("operand").unwrap_or_default().map(OsString::as_os_str).collect()
}
