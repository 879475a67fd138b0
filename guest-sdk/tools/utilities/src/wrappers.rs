//! `shasum` and `sudo`, which leave the work to another program.

use std::ffi::OsString;
use std::io::{self, ErrorKind};

use guest_sdk::process::Command;
use lexopt::prelude::*;

use crate::{Outcome, Output, input};
use errors::Error;

/// Runs a command with the caller's variables and descriptors, and returns how it ended.
pub fn run_command(words: &[OsString]) -> io::Result<guest_sdk::process::ExitStatus> {
    let (program, arguments) = words.split_first().ok_or(ErrorKind::InvalidInput)?;
    Command::new(&program.to_string_lossy()).args(arguments).envs(std::env::vars_os()).all_descriptors().spawn()?.wait()
}

pub fn shasum(_: &mut Output) -> Outcome {
    let (mut algorithm, mut is_check) = (None, false);
    let (mut options, mut names) = (Vec::<OsString>::new(), Vec::new());
    let mut parser = input::parser();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('a') | Long("algorithm") => algorithm = Some(input::text_value(&mut parser)?),
            Short('c') | Long("check") => is_check = true,
            Short('q') => options.push("--quiet".into()),
            Short('s') => options.push("--status".into()),
            Short(letter @ ('b' | 't' | 'w')) => options.push(format!("-{letter}").into()),
            Long(name @ ("binary" | "text" | "warn" | "quiet" | "status" | "strict" | "tag" | "ignore-missing")) => {
                options.push(format!("--{name}").into());
            }
            Value(name) => names.push(name),
            _ => return Err(argument.unexpected().into()),
        }
    }
    if is_check {
        options.push("-c".into());
        algorithm = algorithm.or_else(|| algorithm_of_list(names.first()?));
    }
    let algorithm = algorithm.as_deref().unwrap_or("1");
    if !["1", "224", "256", "384", "512"].contains(&algorithm) {
        return Err(Error::UnsupportedOption(format!("-a {algorithm}")));
    }
    let words = [vec![format!("sha{algorithm}sum").into()], options, vec!["--".into()], names].concat();
    Ok(run_command(&words)?.code as u8)
}

/// Infers the algorithm from the length of the first checksum in a list. `None` leaves the default, SHA-1.
fn algorithm_of_list(name: &OsString) -> Option<String> {
    let list = std::fs::read_to_string(name).ok()?;
    let is_checksum = |word: &&str| word.len() >= 40 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let bits = 4 * list.split_whitespace().find(is_checksum)?.len();
    (bits != 160).then(|| bits.to_string())
}

/// Runs a command through `env`. No privileges change, since every process already runs as root.
pub fn sudo(_: &mut Output) -> Outcome {
    let mut words = vec![OsString::from("env")];
    let mut parser = input::parser();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('E' | 'H' | 'n' | 'S') | Long("preserve-env" | "set-home" | "non-interactive" | "stdin") => {}
            Short('u') | Long("user") => match input::text_value(&mut parser)?.as_str() {
                "root" | "#0" => {}
                user => return Err(Error::Message(format!("unknown user {user}"))),
            },
            Value(first) => {
                words.push(first);
                words.extend(parser.raw_args()?);
                return Ok(run_command(&words)?.code as u8);
            }
            _ => return Err(argument.unexpected().into()),
        }
    }
    Err(Error::message("a command is required"))
}
