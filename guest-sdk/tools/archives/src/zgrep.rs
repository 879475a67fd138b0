//! `zgrep`: runs `grep` on each file, decompressed if need be.

use std::io::{self, ErrorKind, Read};

use guest_sdk::process::{Action, Command, Signal, pipe, set_action};

use crate::codec::{Format, peek};
use crate::files;
use errors::Error;

const SHORT_WITH_VALUE: &str = "ABCDefm";
const LONG_WITH_VALUE: [&str; 7] =
    ["--after-context", "--before-context", "--context", "--regexp", "--file", "--max-count", "--binary-files"];

pub fn main() -> u8 {
    let (options, names) = match split_arguments() {
        Ok(parts) => parts,
        Err(error) => {
            eprintln!("zgrep: {error}");
            return 2;
        }
    };
    let mut exit_code = 1;
    for name in &names {
        let code = search(&options, name, names.len() > 1).unwrap_or_else(|error| {
            eprintln!("gzip: {name}: {}", Format::Gzip.describe_error(&error));
            2
        });
        exit_code = if code > 1 || exit_code > 1 { code.max(exit_code) } else { code.min(exit_code) };
    }
    exit_code
}

/// Splits the command line into the arguments for `grep` and the files to search.
fn split_arguments() -> Result<(Vec<String>, Vec<String>), Error> {
    let (mut options, mut operands) = (Vec::new(), Vec::new());
    let mut has_pattern = false;
    let mut arguments = std::env::args_os().skip(1).map(|argument| argument.to_string_lossy().into_owned());
    while let Some(argument) = arguments.next() {
        let takes_next = if argument == "--" {
            operands.extend(arguments);
            break;
        } else if argument.starts_with("--") {
            has_pattern |= matches!(argument.split('=').next(), Some("--regexp" | "--file"));
            LONG_WITH_VALUE.contains(&argument.as_str())
        } else if argument.starts_with('-') && argument != "-" {
            let end = argument.find(|letter| SHORT_WITH_VALUE.contains(letter));
            if argument[..end.unwrap_or(argument.len())].contains(['r', 'R', 'd', 'z', 'Z']) {
                return Err(Error::UnsupportedOption(argument));
            }
            has_pattern |= end.is_some_and(|index| argument[index..].starts_with(['e', 'f']));
            end == Some(argument.len() - 1)
        } else {
            operands.push(argument);
            continue;
        };
        options.push(argument);
        if takes_next {
            options.extend(arguments.next());
        }
    }
    if !has_pattern {
        if operands.is_empty() {
            return Err(Error::message("missing pattern"));
        }
        options.extend(["-e".to_owned(), operands.remove(0)]);
    }
    if operands.is_empty() {
        operands.push("-".to_owned());
    }
    Ok((options, operands))
}

fn search(options: &[String], name: &str, show_name: bool) -> io::Result<u8> {
    let input: Box<dyn Read> = if name == "-" { Box::new(io::stdin()) } else { Box::new(files::open(name)?) };
    let (start, input) = peek(input, 2)?;
    let mut input: Box<dyn Read> = if Format::detect(&start).is_some() { Format::Gzip.decoder(input)? } else { input };
    let (reader, mut writer) = pipe()?;
    let mut grep = Command::new("grep").envs(std::env::vars_os());
    if name != "-" {
        grep = grep.arg("--label").arg(name);
    }
    let mut child = grep.args(show_name.then_some("-H")).args(options).descriptor(0, &reader).spawn()?;
    drop(reader);
    // Ignore SIGPIPE while copying, because `grep -q` and `grep -m` stop reading early.
    let previous = set_action(Signal::PIPE, Action::Ignore)?;
    let copied = io::copy(&mut input, &mut writer);
    set_action(Signal::PIPE, previous)?;
    drop(writer);
    let code = child.wait()?.code as u8;
    match copied {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error),
        _ => Ok(code),
    }
}
