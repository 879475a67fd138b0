//! `sed`, after GNU sed 4.9. This file reads the command line.

mod address;
mod escapes;
mod input;
mod machine;
mod output;
mod parse;
mod scanner;
mod script;
mod substitute;

use crate::console::Console;
use crate::error::{Error, Result};
use crate::getopt::Value::{No, Optional, Required};
use crate::getopt::{self, Order, Spec};
use crate::system;
use crate::text::{lossy, number};
use scanner::Source;

/// The exit code for an input file that cannot be read. A faulty script gives 1.
const UNREADABLE_INPUT: u8 = 2;
const FATAL: u8 = 4;

const USAGE: &str = "Usage: sed [OPTION]... {script-only-if-no-other-script} [input-file]...";

const SPECS: &[Spec] = &[
    ("n", "quiet", No),
    ("", "silent", No),
    ("e", "expression", Required),
    ("f", "file", Required),
    ("Er", "regexp-extended", No),
    ("i", "in-place", Optional),
    ("", "follow-symlinks", No),
    ("l", "line-length", Required),
    ("s", "separate", No),
    ("", "sandbox", No),
    ("u", "unbuffered", No),
    ("z", "null-data", No),
    ("", "zero-terminated", No),
    ("b", "binary", No),
    ("", "version", No),
    ("", "help", No),
];

#[derive(Default)]
struct Options {
    quiet: bool,
    extended: bool,
    /// With `-i`, the backup's name, in which `*` stands for the file's name. An empty name means no backup.
    in_place: Option<String>,
    follow_symlinks: bool,
    line_length: usize,
    separate: bool,
    sandbox: bool,
    unbuffered: bool,
    terminator: u8,
}

pub fn run(args: Vec<Vec<u8>>, console: &Console) -> Result<u8> {
    let line = getopt::parse(args, SPECS, Order::Mixed).map_err(|error| Error::new(format!("{error}\n{USAGE}")))?;
    let mut options = Options { line_length: 70, terminator: b'\n', ..Options::default() };
    let mut source = Source::default();
    for (name, value) in line.options {
        let value = value.unwrap_or_default();
        match name {
            "quiet" | "silent" => options.quiet = true,
            "expression" => source.add_expression(&value),
            "file" => {
                let path = lossy(&value);
                let text =
                    system::read_all(&path).map_err(|error| failure(format!("couldn't open file {path}"), &error))?;
                source.add_file(&path, &text);
            }
            "regexp-extended" => options.extended = true,
            "in-place" => {
                let has_name = value.is_empty() || value.contains(&b'*');
                options.in_place = Some(if has_name { lossy(&value).into() } else { format!("*{}", lossy(&value)) });
                options.separate = true;
            }
            "follow-symlinks" => options.follow_symlinks = true,
            "line-length" => options.line_length = number(&value).unwrap_or(0),
            "separate" => options.separate = true,
            "sandbox" => options.sandbox = true,
            "unbuffered" => options.unbuffered = true,
            "null-data" | "zero-terminated" => options.terminator = 0,
            "version" => return console.write_version("sed", "4.9"),
            "help" => return console.write(getopt::help(USAGE, SPECS).as_bytes()).map(|()| 0),
            // `-b` matters only on Windows.
            _ => {}
        }
    }
    let mut operands = line.operands.into_iter();
    if source.is_empty() {
        let Some(expression) = operands.next() else {
            console.write_stderr(getopt::help(USAGE, SPECS).as_bytes());
            return Ok(1);
        };
        source.add_expression(&expression);
    }
    options.quiet |= source.asks_for_quiet();
    let script = parse::parse(&source, &options)?;
    let mut files: Vec<String> = operands.map(|name| lossy(&name).into()).collect();
    if files.is_empty() {
        if options.in_place.is_some() {
            return Err(Error::new("no input files").with_exit_code(FATAL));
        }
        files.push("-".into());
    }
    machine::Machine::new(&script, files, &options, console)?.run()
}

fn failure(subject: impl std::fmt::Display, error: &std::io::Error) -> Error {
    Error::io(subject, error).with_exit_code(FATAL)
}
