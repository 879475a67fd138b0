//! `strings`: prints the runs of printable characters in files.

use std::io::{BufRead, ErrorKind, Write};

use lexopt::prelude::*;

use crate::{Outcome, Output, input};
use errors::Error;

pub const USAGE: &str = "[-afow] [-n LENGTH] [-t d|o|x] [-e s|S|b|l|B|L] [-s SEPARATOR] [FILE]...";

struct Options {
    minimum: usize,
    radix: Option<char>,
    encoding: char,
    show_name: bool,
    all_whitespace: bool,
    separator: String,
}

pub fn run(out: &mut Output) -> Outcome {
    let mut options = Options {
        minimum: 4,
        radix: None,
        encoding: 's',
        show_name: false,
        all_whitespace: false,
        separator: "\n".into(),
    };
    let mut names = Vec::new();
    let mut parser = input::parser();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('a') | Long("all") => {}
            Short('f') | Long("print-file-name") => options.show_name = true,
            Short('w') | Long("include-all-whitespace") => options.all_whitespace = true,
            Short('n') | Long("bytes") => options.minimum = parser.value()?.parse()?,
            Short(digit @ '0'..='9') => {
                let digits = format!("{digit}{}", parser.optional_value().unwrap_or_default().display());
                options.minimum = input::c_number(&digits)? as usize;
            }
            Short('o') => options.radix = Some('o'),
            Short('t') | Long("radix") => options.radix = Some(letter(&mut parser, "dox")?),
            Short('e') | Long("encoding") => options.encoding = letter(&mut parser, "sSblBL")?,
            Short('s') | Long("output-separator") => options.separator = input::text_value(&mut parser)?,
            Value(name) => names.push(name.string()?),
            _ => return Err(argument.unexpected().into()),
        }
    }
    if options.minimum == 0 {
        return Err(Error::message("invalid minimum string length 0"));
    }
    input::each_file(&names, |name| format!("strings: '{name}'"), |name, input| search(&options, name, input, out))
}

fn letter(parser: &mut lexopt::Parser, allowed: &str) -> Result<char, Error> {
    let letter = parser.value()?.parse()?;
    if allowed.contains(letter) { Ok(letter) } else { Err(Error::Message(format!("invalid argument '{letter}'"))) }
}

impl Options {
    fn printable(&self, unit: &[u8]) -> Option<u8> {
        let (&byte, others) = if matches!(self.encoding, 'b' | 'B') { unit.split_last()? } else { unit.split_first()? };
        let is_printable = match byte {
            b'\t' | b' '..=b'~' => true,
            b'\n'..=b'\r' => self.all_whitespace,
            0x80.. => self.encoding == 'S',
            _ => false,
        };
        (is_printable && others.iter().all(|&other| other == 0)).then_some(byte)
    }
}

fn search(options: &Options, name: &str, input: &mut dyn BufRead, out: &mut Output) -> Result<(), Error> {
    let width = match options.encoding {
        'b' | 'l' => 2,
        'B' | 'L' => 4,
        _ => 1,
    };
    let unit = &mut [0; 4][..width];
    let (mut run, mut start) = (Vec::new(), 0);
    // The bytes of `unit` that are kept for the next read. After an unprintable unit, the search advances one byte.
    let mut kept = 0;
    loop {
        match input.read_exact(&mut unit[kept..]) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => return print(options, name, start, &run, out),
            result => result?,
        }
        if let Some(byte) = options.printable(unit) {
            run.push(byte);
            kept = 0;
        } else {
            print(options, name, start, &run, out)?;
            start += (run.len() * width + 1) as u64;
            run.clear();
            unit.rotate_left(1);
            kept = width - 1;
        }
    }
}

fn print(options: &Options, name: &str, offset: u64, run: &[u8], out: &mut Output) -> Result<(), Error> {
    if run.len() < options.minimum {
        return Ok(());
    }
    if options.show_name {
        write!(out, "{}: ", if name == "-" { "{standard input}" } else { name })?;
    }
    match options.radix {
        Some('d') => write!(out, "{offset:7} ")?,
        Some('o') => write!(out, "{offset:7o} ")?,
        Some(_) => write!(out, "{offset:7x} ")?,
        None => {}
    }
    out.write_all(run)?;
    Ok(out.write_all(options.separator.as_bytes())?)
}
