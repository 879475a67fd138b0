//! `less`, `more` and `clear`, as they behave when the output is no terminal.

use std::io::{self, Write};

use crate::{Outcome, Output, input};
use errors::Error;

const RULE: &str = "::::::::::::::";

pub fn less(out: &mut Output) -> Outcome {
    let names = file_names(&["-b", "-h", "-j", "-p", "-P", "-x", "-y", "-z"])?;
    // The real `less` and `more` exit with 0 even if a file is missing.
    input::each_file(&names, str::to_owned, |_, input| copy(input, out)).map(|_| 0)
}

pub fn more(out: &mut Output) -> Outcome {
    let names = file_names(&["-n"])?;
    let arguments = input::text_arguments()?;
    if let Some(option) = arguments.into_iter().find(|word| word.starts_with('+') || word == "-s") {
        return Err(Error::UnsupportedOption(option));
    }
    let print = |name: &str, input: &mut dyn io::BufRead| {
        if name != "-" {
            writeln!(out, "{RULE}\n{name}\n{RULE}")?;
        }
        copy(input, out)
    };
    input::each_file(&names, |name| format!("more: cannot open {name}"), print).map(|_| 0)
}

pub fn clear(out: &mut Output) -> Outcome {
    match input::text_arguments()?.first() {
        None => write!(out, "\x1b[H\x1b[2J\x1b[3J")?,
        Some(option) if option == "-x" => write!(out, "\x1b[H\x1b[2J")?,
        Some(option) => return Err(Error::UnsupportedOption(option.clone())),
    }
    Ok(0)
}

/// Returns the operands. The options are skipped, since they only say how to show text on a terminal.
fn file_names(options_with_values: &[&str]) -> Result<Vec<String>, Error> {
    let mut names = Vec::new();
    let mut arguments = input::text_arguments()?.into_iter();
    while let Some(argument) = arguments.next() {
        if argument == "--" {
            names.extend(&mut arguments);
        } else if options_with_values.contains(&argument.as_str()) {
            arguments.next();
        } else if argument == "-" || !argument.starts_with(['-', '+']) {
            names.push(argument);
        }
    }
    Ok(names)
}

fn copy(input: &mut dyn io::BufRead, out: &mut Output) -> Result<(), Error> {
    io::copy(input, out)?;
    Ok(out.flush()?)
}
