//! uutils' messages, and GNU's words for mistakes in the arguments.

use std::error::Error;
use std::sync::{LazyLock, Mutex};

use clap::error::{ContextKind, ErrorKind};

/// Texts in the format of Fluent.
static MESSAGES: Mutex<Vec<&str>> = Mutex::new(Vec::new());

#[unsafe(no_mangle)]
pub fn add_messages(text: &'static str) {
    MESSAGES.lock().expect("there is one thread").push(text);
}

#[unsafe(no_mangle)]
fn added_messages() -> Vec<&'static str> {
    MESSAGES.lock().expect("there is one thread").clone()
}

/// Whether a message is part of a help text that was not asked for. Every command fetches all of those at its start,
/// and parsing the messages takes longer than most commands do.
#[unsafe(no_mangle)]
fn is_unseen_help(id: &str) -> bool {
    static MAY_SHOW_HELP: LazyLock<bool> =
        LazyLock::new(|| uucore::args_os().any(|arg| arg == "-h" || arg.as_encoded_bytes().starts_with(b"--h")));
    let is_help = id.split('-').any(|word| matches!(word, "help" | "about" | "usage")) && !id.contains("error");
    is_help && !*MAY_SHOW_HELP
}

#[unsafe(no_mangle)]
fn print_usage_error(error: &clap::Error) {
    eprintln!("{}: {}", uucore::util_name(), describe(error));
    suggest_help();
}

pub fn suggest_help() {
    eprintln!("Try '{} --help' for more information.", uucore::util_name());
}

fn describe(error: &clap::Error) -> String {
    let context = |kind| error.get(kind).map(ToString::to_string).unwrap_or_default();
    let (argument, value) = (context(ContextKind::InvalidArg), context(ContextKind::InvalidValue));
    // clap names an option with its value, as in `--lines <NUM>`.
    let option = argument.split([' ', '=', '[']).next().unwrap_or_default();
    match error.kind() {
        ErrorKind::UnknownArgument if argument.starts_with("--") => format!("unrecognized option '{argument}'"),
        ErrorKind::UnknownArgument => match argument.strip_prefix('-') {
            Some(letter) => format!("invalid option -- '{letter}'"),
            None => format!("extra operand ‘{argument}’"),
        },
        ErrorKind::TooManyValues if !option.starts_with('-') => format!("extra operand ‘{value}’"),
        ErrorKind::MissingRequiredArgument if !option.starts_with('-') => "missing operand".into(),
        ErrorKind::MissingRequiredArgument => format!("option '{option}' is required"),
        ErrorKind::InvalidValue if value.is_empty() => format!("option '{option}' requires an argument"),
        ErrorKind::InvalidValue | ErrorKind::ValueValidation if !option.is_empty() => match error.source() {
            Some(reason) => format!("invalid argument ‘{value}’ for ‘{option}’: {reason}"),
            None => format!("invalid argument ‘{value}’ for ‘{option}’"),
        },
        _ => {
            let text = error.render().to_string();
            text.lines().next().unwrap_or_default().trim_start_matches("error: ").into()
        }
    }
}
