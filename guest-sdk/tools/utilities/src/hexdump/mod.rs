//! `hexdump`, as util-linux has it.

mod format;

use std::io::{self, Read, Write};

use lexopt::prelude::*;

use crate::{Outcome, Output, input};
use errors::{Error, describe};
use format::Format;

pub const USAGE: &str = "[-bcCdovx] [-e FORMAT] [-f FILE] [-n LENGTH] [-s START] [FILE]...";
const CANONICAL: [&str; 3] =
    [r#""%08.8_Ax\n""#, r#""%08.8_ax  " 8/1 "%02x " "  " 8/1 "%02x ""#, r#""  |" 16/1 "%_p" "|\n""#];

pub fn run(out: &mut Output) -> Outcome {
    dump(Vec::new(), out)
}

pub fn canonical(out: &mut Output) -> Outcome {
    dump(CANONICAL.map(str::to_owned).into(), out)
}

fn with_offsets(unit: &str) -> [String; 2] {
    [r#""%07.7_Ax\n""#.to_owned(), format!(r#""%07.7_ax " {unit} "\n""#)]
}

fn dump(mut texts: Vec<String>, out: &mut Output) -> Outcome {
    let (mut squeeze, mut length, mut start, mut names) = (true, u64::MAX, 0, Vec::new());
    let mut parser = input::parser();
    while let Some(argument) = parser.next()? {
        match argument {
            Short('b') | Long("one-byte-octal") => texts.extend(with_offsets(r#"16/1 "%03o ""#)),
            Short('c') | Long("one-byte-char") => texts.extend(with_offsets(r#"16/1 "%3_c ""#)),
            Short('C') | Long("canonical") => texts.extend(CANONICAL.map(str::to_owned)),
            Short('d') | Long("two-bytes-decimal") => texts.extend(with_offsets(r#"8/2 "  %05u ""#)),
            Short('o') | Long("two-bytes-octal") => texts.extend(with_offsets(r#"8/2 " %06o ""#)),
            Short('x') | Long("two-bytes-hex") => texts.extend(with_offsets(r#"8/2 "   %04x ""#)),
            Short('e') | Long("format") => texts.push(input::text_value(&mut parser)?),
            Short('f') | Long("format-file") => {
                let name = input::text_value(&mut parser)?;
                let text = std::fs::read_to_string(&name).map_err(Error::at(name))?;
                texts.extend(text.lines().filter(|line| !line.trim_start().starts_with('#')).map(str::to_owned));
            }
            Short('n') | Long("length") => length = size(&input::text_value(&mut parser)?)?,
            Short('s') | Long("skip") => start = size(&input::text_value(&mut parser)?)?,
            Short('v') | Long("no-squeezing") => squeeze = false,
            Value(name) => names.push(name.string()?),
            _ => return Err(argument.unexpected().into()),
        }
    }
    if texts.is_empty() {
        texts.extend(with_offsets(r#"8/2 "%04x ""#));
    }
    if names.is_empty() {
        names.push("-".to_owned());
    }
    let format = Format::parse(&texts)?;
    let (mut all, mut offset, mut exit_code): (Box<dyn Read>, _, _) = (Box::new(io::empty()), 0, 0);
    for name in &names {
        match input::open(name) {
            Ok(mut file) => {
                offset += input::skip(&mut file, start - offset)?;
                all = Box::new(all.chain(file));
            }
            Err(error) => {
                eprintln!("hexdump: {name}: {}", describe(&error));
                exit_code = 1;
            }
        }
    }
    print_blocks(&format, &mut all.take(length), offset, squeeze, out)?;
    Ok(exit_code)
}

fn print_blocks(
    format: &Format,
    input: &mut dyn Read,
    mut offset: u64,
    squeeze: bool,
    out: &mut Output,
) -> io::Result<()> {
    let (mut block, mut previous, mut is_repeating) = (Vec::new(), Vec::new(), false);
    while input.take(format.block_size as u64).read_to_end(&mut block)? > 0 {
        let was_repeating = std::mem::replace(&mut is_repeating, squeeze && block == previous);
        if !is_repeating {
            format.print_block(&block, offset, out)?;
        } else if !was_repeating {
            writeln!(out, "*")?;
        }
        offset += block.len() as u64;
        std::mem::swap(&mut block, &mut previous);
        block.clear();
    }
    if offset > 0 { format.print_end(offset, out) } else { Ok(()) }
}

/// Parses a number with an optional unit, such as `4K`, `4KiB` or `4KB`.
fn size(text: &str) -> Result<u64, Error> {
    let Some(end) = text.find(['k', 'K', 'm', 'M', 'g', 'G']) else { return input::c_number(text) };
    let base: u64 = match &text[end + 1..] {
        "" | "iB" => 1024,
        "B" => 1000,
        _ => return input::c_number(text),
    };
    let power = "KMG".find(&text[end..=end].to_uppercase()).unwrap_or(0) as u32 + 1;
    Ok(input::c_number(&text[..end])?.saturating_mul(base.pow(power)))
}
