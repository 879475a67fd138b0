//! `cmp`: compares two files byte by byte.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use lexopt::prelude::*;

use crate::error::Error;
use crate::{Status, input};

const USAGE: &str = "usage: cmp [-b] [-l | -s] [-n LIMIT] [-i SKIP[:SKIP]] FILE [FILE [SKIP [SKIP]]]";

#[derive(Default)]
struct Options {
    silent: bool,
    list_all: bool,
    print_bytes: bool,
    limit: u64,
    skips: [u64; 2],
    paths: [PathBuf; 2],
}

pub fn run(out: &mut dyn Write) -> Result<Status, Error> {
    let Some(options) = parse()? else {
        writeln!(out, "{USAGE}")?;
        return Ok(Status::Same);
    };
    match compare(&options, out) {
        Err(Error::File(..)) if options.silent => Ok(Status::Trouble),
        result => result,
    }
}

/// The options, or `None` for `--help`.
fn parse() -> Result<Option<Options>, Error> {
    let mut options = Options { limit: i64::MAX as u64, ..Options::default() };
    let mut operands = Vec::new();
    let mut parser = lexopt::Parser::from_env();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('s') | Long("silent" | "quiet") => options.silent = true,
            Short('l') | Long("verbose") => options.list_all = true,
            Short('b' | 'c') | Long("print-bytes") => options.print_bytes = true,
            Short('n') | Long("bytes") => options.limit = options.limit.min(byte_count(&parser.value()?.string()?)?),
            Short('i') | Long("ignore-initial") => {
                let value = parser.value()?.string()?;
                let (first, second) = value.split_once(':').unwrap_or((&value, &value));
                options.skips = [byte_count(first)?, byte_count(second)?];
            }
            Long("help") => return Ok(None),
            Value(operand) => operands.push(operand),
            _ => return Err(argument.unexpected().into()),
        }
    }
    if options.silent && options.list_all {
        return Err(Error::Conflict("-l and -s"));
    }
    let mut operands = operands.into_iter();
    options.paths =
        [operands.next().ok_or(Error::MissingOperand)?.into(), operands.next().unwrap_or("-".into()).into()];
    for (skip, operand) in options.skips.iter_mut().zip(&mut operands) {
        *skip = byte_count(&operand.string()?)?.max(*skip);
    }
    match operands.next() {
        Some(extra) => Err(Error::ExtraOperand(extra.into())),
        None => Ok(Some(options)),
    }
}

/// Reads a count such as `100`, `0x40`, `010`, `2K` or `1MB`.
fn byte_count(text: &str) -> Result<u64, Error> {
    let invalid = || Error::InvalidValue { what: "number of bytes", value: text.to_owned() };
    let (radix, rest) = match text.strip_prefix("0x") {
        Some(rest) => (16, rest),
        None if text.starts_with('0') => (8, text),
        None => (10, text),
    };
    let (digits, suffix) = rest.split_at(rest.find(|digit: char| !digit.is_digit(radix)).unwrap_or(rest.len()));
    let count = u64::from_str_radix(digits, radix).map_err(|_| invalid())?;
    let mut letters = suffix.chars();
    let Some(prefix) = letters.next() else { return Ok(count) };
    let power = "KMGTPE".find(prefix.to_ascii_uppercase()).ok_or_else(invalid)? as u32 + 1;
    let unit: u64 = match letters.as_str() {
        "" | "iB" => 1024,
        "B" => 1000,
        _ => return Err(invalid()),
    };
    count.checked_mul(unit.pow(power)).ok_or_else(invalid)
}

fn open(path: &Path, skip: u64, limit: u64) -> Result<impl BufRead, Error> {
    let mut reader = BufReader::with_capacity(1 << 16, input::open(path)?);
    io::copy(&mut reader.by_ref().take(skip), &mut io::sink()).map_err(Error::file(path))?;
    Ok(reader.take(limit))
}

fn compare(options: &Options, out: &mut dyn Write) -> Result<Status, Error> {
    let [first_path, second_path] = &options.paths;
    let mut first = open(first_path, options.skips[0], options.limit)?;
    let mut second = open(second_path, options.skips[1], options.limit)?;
    if first_path == second_path && options.skips[0] == options.skips[1] {
        return Ok(Status::Same);
    }
    let width = offset_width(options);
    let mut status = Status::Same;
    let (mut offset, mut line, mut at_line_start) = (0u64, 1u64, true);
    loop {
        let left = first.fill_buf().map_err(Error::file(first_path))?;
        let right = second.fill_buf().map_err(Error::file(second_path))?;
        if left.is_empty() && right.is_empty() {
            return Ok(status);
        }
        let length = left.len().min(right.len());
        if length == 0 {
            let place = match offset {
                0 => "which is empty".to_owned(),
                _ if options.list_all => format!("after byte {offset}"),
                _ if at_line_start => format!("after byte {offset}, line {}", line - 1),
                _ => format!("after byte {offset}, in line {line}"),
            };
            if !options.silent {
                out.flush()?;
                let shorter = if left.is_empty() { first_path } else { second_path };
                eprintln!("cmp: EOF on {} {place}", shorter.display());
            }
            return Ok(Status::Different);
        }
        for (&a, &b) in left.iter().zip(right) {
            offset += 1;
            if a != b {
                status = Status::Different;
                if !options.list_all {
                    print_first_difference(options, out, (offset, line), [a, b])?;
                    return Ok(status);
                } else if options.print_bytes {
                    writeln!(out, "{offset:width$} {a:3o} {:<4} {b:3o} {}", visible(a), visible(b))?;
                } else {
                    writeln!(out, "{offset:width$} {a:3o} {b:3o}")?;
                }
            }
            at_line_start = a == b'\n';
            line += u64::from(at_line_start);
        }
        first.consume(length);
        second.consume(length);
    }
}

fn print_first_difference(
    options: &Options,
    out: &mut dyn Write,
    (offset, line): (u64, u64),
    [a, b]: [u8; 2],
) -> io::Result<()> {
    if options.silent {
        return Ok(());
    }
    let [first, second] = &options.paths;
    write!(out, "{} {} differ: byte {offset}, line {line}", first.display(), second.display())?;
    if options.print_bytes {
        write!(out, " is {a:3o} {} {b:3o} {}", visible(a), visible(b))?;
    }
    writeln!(out)
}

/// The number of digits in the largest offset that `-l` could print.
fn offset_width(options: &Options) -> usize {
    let mut largest = options.limit;
    for (path, skip) in options.paths.iter().zip(options.skips) {
        if let Ok(metadata) = path.metadata()
            && metadata.is_file()
        {
            largest = largest.min(metadata.len().saturating_sub(skip));
        }
    }
    largest.to_string().len()
}

/// The byte as `cat -v` shows it.
fn visible(byte: u8) -> String {
    match byte {
        0x80.. => format!("M-{}", visible(byte - 0x80)),
        ..0x20 | 0x7f => format!("^{}", char::from(byte ^ 0x40)),
        _ => char::from(byte).to_string(),
    }
}
