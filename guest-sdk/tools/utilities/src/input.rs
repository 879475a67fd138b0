//! Arguments and input files.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek};
use std::path::Path;

use lexopt::ValueExt;

use crate::Outcome;
use errors::{Error, describe};

/// Returns a parser of the command line that, like `getopt`, takes the value of `-s=` to be `=`.
pub fn parser() -> lexopt::Parser {
    let mut parser = lexopt::Parser::from_env();
    parser.set_short_equals(false);
    parser
}

pub fn text_value(parser: &mut lexopt::Parser) -> Result<String, Error> {
    Ok(parser.value()?.string()?)
}

pub fn text_arguments() -> Result<Vec<String>, Error> {
    Ok(std::env::args_os().skip(1).map(ValueExt::string).collect::<Result<_, _>>()?)
}

/// Parses a number as C writes it: decimal, octal after `0`, or hexadecimal after `0x`.
pub fn c_number(text: &str) -> Result<u64, Error> {
    let number = match text.strip_prefix("0x").or(text.strip_prefix("0X")) {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => u64::from_str_radix(text, if text.starts_with('0') { 8 } else { 10 }),
    };
    number.map_err(|_| Error::Message(format!("invalid number '{text}'")))
}

/// Opens a file, or for `-` the standard input.
pub fn open(name: &str) -> io::Result<BufReader<File>> {
    let file = match name {
        "-" => guest_sdk::process::dup(0)?,
        _ if Path::new(name).is_dir() => return Err(ErrorKind::IsADirectory.into()),
        _ => File::open(name)?,
    };
    Ok(BufReader::new(file))
}

/// Skips `count` bytes, or to the end of the input, and returns how many bytes were skipped.
pub fn skip(input: &mut BufReader<File>, count: u64) -> io::Result<u64> {
    let metadata = input.get_ref().metadata()?;
    if !metadata.is_file() {
        return io::copy(&mut input.take(count), &mut io::sink());
    }
    let count = count.min(metadata.len().saturating_sub(input.stream_position()?));
    input.seek_relative(count as i64)?;
    Ok(count)
}

/// Calls `read` with each file, or with the standard input if no file is named. A file that cannot be opened makes the
/// exit code 1, and is reported in a message that starts with `subject(name)`.
pub fn each_file(
    names: &[String],
    subject: fn(&str) -> String,
    mut read: impl FnMut(&str, &mut dyn BufRead) -> Result<(), Error>,
) -> Outcome {
    let mut exit_code = 0;
    for name in names.iter().map(String::as_str).chain(names.is_empty().then_some("-")) {
        match open(name) {
            Ok(mut input) => read(name, &mut input)?,
            Err(error) => {
                eprintln!("{}: {}", subject(name), describe(&error));
                exit_code = 1;
            }
        }
    }
    Ok(exit_code)
}

pub fn is_executable(path: &Path) -> bool {
    std::path::absolute(path).and_then(|path| guest_sdk::process::is_executable(&path)).unwrap_or(false)
}
