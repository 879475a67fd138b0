//! Parses the command line of `xargs`.

use crate::console::Console;
use crate::error::{Error, Result, bail};
use crate::getopt::Value::{No, Optional, Required};
use crate::getopt::{self, Order, Spec};
use crate::text::{control_character, lossy, number, take_byte_value};

const USAGE: &str = "Usage: xargs [OPTION]... COMMAND [INITIAL-ARGS]...";
const HINT: &str = "Try 'xargs --help' for more information.";

const SPECS: &[Spec] = &[
    ("0", "null", No),
    ("a", "arg-file", Required),
    ("d", "delimiter", Required),
    ("E", "-E", Required),
    ("e", "eof", Optional),
    ("I", "-I", Required),
    ("i", "replace", Optional),
    ("L", "-L", Required),
    ("l", "max-lines", Optional),
    ("n", "max-args", Required),
    ("P", "max-procs", Required),
    ("", "process-slot-var", Required),
    ("r", "no-run-if-empty", No),
    ("s", "max-chars", Required),
    ("t", "verbose", No),
    ("x", "exit", No),
    ("", "version", No),
    ("", "help", No),
];

/// How many items a command gets.
#[derive(Default, PartialEq)]
pub enum Grouping {
    #[default]
    BySize,
    Items(usize),
    Lines(usize),
    /// Each command gets one line, which replaces this text in the arguments.
    Replace(Vec<u8>),
}

#[derive(Default)]
pub struct Options {
    pub command: Vec<Vec<u8>>,
    pub input: String,
    /// The byte between items. With `None`, items are split at blanks, and may be quoted.
    pub delimiter: Option<u8>,
    /// The item that ends the input.
    pub end_marker: Option<Vec<u8>>,
    pub grouping: Grouping,
    pub max_size: usize,
    pub exits_if_too_long: bool,
    pub runs_if_empty: bool,
    pub is_verbose: bool,
    pub slot_variable: Option<String>,
}

impl Options {
    /// Parses the command line. Returns `None` if the help or the version was printed instead.
    pub fn parse(args: Vec<Vec<u8>>, console: &Console) -> Result<Option<Self>> {
        let line = getopt::parse(args, SPECS, Order::OptionsFirst);
        let line = line.map_err(|error| Error::new(format!("{error}\n{HINT}")))?;
        let command = if line.operands.is_empty() { vec![b"echo".into()] } else { line.operands };
        let mut options =
            Self { command, input: "-".into(), max_size: 128 << 10, runs_if_empty: true, ..Self::default() };
        for (name, value) in line.options {
            let text = value.as_deref().unwrap_or_default();
            match name {
                "null" => options.delimiter = Some(0),
                "arg-file" => options.input = lossy(text).into(),
                "delimiter" => options.delimiter = Some(delimiter(text)?),
                "-E" | "eof" => options.end_marker = value.filter(|marker| !marker.is_empty()),
                "-I" | "replace" => options.group(Grouping::Replace(value.unwrap_or(b"{}".into())), console),
                "-L" | "max-lines" => {
                    options.group(Grouping::Lines(count(value.as_deref().unwrap_or(b"1"), 'L', 1)?), console);
                }
                "max-args" => options.group(Grouping::Items(count(text, 'n', 1)?), console),
                "max-procs" => drop(count(text, 'P', 0)?),
                "process-slot-var" => options.slot_variable = Some(lossy(text).into()),
                "no-run-if-empty" => options.runs_if_empty = false,
                "max-chars" => options.max_size = count(text, 's', 1)?.min(1 << 20),
                "verbose" => options.is_verbose = true,
                "exit" => options.exits_if_too_long = true,
                "version" => return console.write_version("findutils", "4.9.0").map(|_| None),
                _ => return console.write(getopt::help(USAGE, SPECS).as_bytes()).map(|()| None),
            }
        }
        if options.grouping == Grouping::Replace(Vec::new()) {
            bail!("command too long");
        }
        options.exits_if_too_long |= matches!(options.grouping, Grouping::Lines(_));
        Ok(Some(options))
    }

    /// Sets the grouping. The last of `-n`, `-L` and `-I` counts, except that `-n 1` does not cancel `-I`.
    fn group(&mut self, grouping: Grouping, console: &Console) {
        if matches!(self.grouping, Grouping::Replace(_)) && grouping == Grouping::Items(1) {
            return;
        }
        if let (Some(old), Some(new)) = (self.grouping.option(), grouping.option())
            && old != new
        {
            console.warn(format!(
                "warning: options {old} and {new} are mutually exclusive, ignoring previous {old} value"
            ));
        }
        self.grouping = grouping;
    }
}

impl Grouping {
    fn option(&self) -> Option<&'static str> {
        match self {
            Self::BySize => None,
            Self::Items(_) => Some("--max-args"),
            Self::Lines(_) => Some("--max-lines"),
            Self::Replace(_) => Some("--replace/-I/-i"),
        }
    }
}

fn count(text: &[u8], letter: char, least: i64) -> Result<usize> {
    match number::<i64>(text.trim_ascii_start()) {
        None => bail!("invalid number \"{}\" for -{letter} option\n{HINT}", lossy(text)),
        Some(value) if value < least => bail!("value {value} for -{letter} option should be >= {least}\n{HINT}"),
        Some(value) => Ok(value.try_into().unwrap_or(usize::MAX)),
    }
}

fn delimiter(text: &[u8]) -> Result<u8> {
    let value = |mut digits: &[u8], radix| {
        let byte = take_byte_value(&mut digits, radix, 3);
        if digits.is_empty() { byte } else { None }
    };
    let byte = match text {
        [byte] | [b'\\', byte @ b'\\'] => Some(*byte),
        [b'\\', b'x', digits @ ..] => value(digits, 16),
        [b'\\', letter, ..] if letter.is_ascii_alphabetic() => control_character(*letter),
        [b'\\', digits @ ..] => value(digits, 8),
        _ => None,
    };
    byte.ok_or_else(|| {
        Error::new(format!(
            "Invalid input delimiter specification {}: the delimiter must be either a single character or an escape \
             sequence starting with \\.",
            lossy(text)
        ))
    })
}
