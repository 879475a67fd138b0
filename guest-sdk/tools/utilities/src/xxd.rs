//! `xxd`: makes a hex dump, or turns one back into bytes.

use std::fs::File;
use std::io::{self, BufRead, BufWriter, Read, Seek, SeekFrom, Write};

use crate::{Outcome, Output, input};
use errors::{Error, describe};

pub const USAGE: &str = "[-a] [-b|-e|-i|-p] [-C] [-d] [-r] [-u] [-c COLUMNS] [-g BYTES] [-l LENGTH] [-n NAME] [-o OFFSET] [-s START] [IN [OUT]]";
const LONG_NAMES: [&str; 9] = ["cols", "groupsize", "group", "len", "length", "name", "offset", "seek", "skip"];

#[derive(Clone, Copy, Default, PartialEq)]
enum Style {
    #[default]
    Hex,
    Bits,
    LittleEndian,
    Plain,
    Include,
}

#[derive(Default)]
struct Options {
    style: Style,
    reverse: bool,
    skip_zeros: bool,
    upper_case: bool,
    capitalize: bool,
    decimal: bool,
    columns: Option<usize>,
    group: Option<usize>,
    length: Option<u64>,
    name: Option<String>,
    added_offset: u64,
    start: i64,
    files: Vec<String>,
}

impl Options {
    /// Parses the command line. Only an option's first letter counts: `-ps` and `--plain` are `-p`, and `-rp` is `-r`.
    fn parse() -> Result<Self, Error> {
        let mut options = Self::default();
        let mut arguments = input::text_arguments()?.into_iter().peekable();
        while let Some(argument) = arguments.next_if(|word| word.starts_with('-') && word != "-") {
            let name = argument.trim_start_matches('-');
            let mut value = || match &name[1..] {
                attached if !attached.is_empty() && !LONG_NAMES.contains(&name) => Ok(attached.to_owned()),
                _ => arguments.next().ok_or_else(|| Error::Message(format!("option '{argument}' needs a value"))),
            };
            match name.chars().next() {
                None => break,
                Some('a') => options.skip_zeros = true,
                Some('b') => options.style = Style::Bits,
                Some('e') => options.style = Style::LittleEndian,
                Some('p') => options.style = Style::Plain,
                Some('i') => options.style = Style::Include,
                Some('r') => options.reverse = true,
                Some('u') => options.upper_case = true,
                Some('d') => options.decimal = true,
                Some('C') => options.capitalize = true,
                Some('c') if name == "capitalize" => options.capitalize = true,
                Some('c') => options.columns = Some(input::c_number(&value()?)? as usize),
                Some('g') => options.group = Some(input::c_number(&value()?)? as usize),
                Some('l') => options.length = Some(input::c_number(&value()?)?),
                Some('n') => options.name = Some(value()?),
                Some('o') => options.added_offset = signed(&value()?)? as u64,
                Some('s') => options.start = signed(&value()?)?,
                Some(_) => return Err(Error::UnsupportedOption(argument)),
            }
        }
        options.files = arguments.collect();
        if options.files.len() > 2 {
            return Err(Error::Message(format!("usage: xxd {USAGE}")));
        }
        if options.columns() > 256 && !matches!(options.style, Style::Plain | Style::Include) {
            return Err(Error::message("invalid number of columns (max. 256)."));
        }
        if options.style == Style::LittleEndian && !options.group().is_power_of_two() {
            return Err(Error::message("number of octets per group must be a power of 2 with -e."));
        }
        Ok(options)
    }

    fn columns(&self) -> usize {
        match (self.columns, self.style) {
            (Some(0), Style::Plain) => usize::MAX,
            (Some(count @ 1..), _) => count,
            (_, Style::Plain) => 30,
            (_, Style::Include) => 12,
            (_, Style::Bits) => 6,
            _ => 16,
        }
    }

    fn group(&self) -> usize {
        match (self.group, self.style) {
            (Some(count), _) if count == 0 || count > self.columns() => self.columns(),
            (Some(count), _) => count,
            (None, Style::Bits) => 1,
            (None, Style::LittleEndian) => 4,
            (None, _) => 2,
        }
    }

    fn hex(&self, byte: u8) -> [u8; 2] {
        let digits = if self.upper_case { b"0123456789ABCDEF" } else { b"0123456789abcdef" };
        [digits[usize::from(byte >> 4)], digits[usize::from(byte & 15)]]
    }
}

fn signed(text: &str) -> Result<i64, Error> {
    let text = text.trim_start_matches('+');
    let size = input::c_number(text.trim_start_matches('-'))? as i64;
    Ok(if text.starts_with('-') { size.wrapping_neg() } else { size })
}

pub fn run(stdout: &mut Output) -> Outcome {
    let options = Options::parse()?;
    let name = options.files.first().map_or("-", String::as_str);
    let mut input = match input::open(name) {
        Ok(input) => input,
        Err(error) => {
            eprintln!("xxd: {name}: {}", describe(&error));
            return Ok(2);
        }
    };
    let mut file = None;
    if let Some(name) = options.files.get(1).filter(|name| *name != "-") {
        // `-r` patches an existing file, so the file is not truncated.
        let opened = File::options().write(true).create(true).truncate(!options.reverse).open(name);
        file = Some(BufWriter::new(opened.map_err(Error::at(name))?));
    }
    if options.reverse {
        reverse(&options, &mut input, &mut Patcher { stdout, file, position: 0 })?;
        return Ok(0);
    }
    let start = match u64::try_from(options.start) {
        Ok(count) => input::skip(&mut input, count)?,
        Err(_) => input.seek(SeekFrom::End(options.start)).map_err(|_| Error::message("Sorry, cannot seek."))?,
    };
    let out: &mut dyn Write = if let Some(file) = &mut file { file } else { stdout };
    let mut input = input.take(options.length.unwrap_or(u64::MAX));
    let mut rows = std::iter::from_fn(|| {
        let mut row = Vec::new();
        let count = input.by_ref().take(options.columns() as u64).read_to_end(&mut row);
        count.map(|count| (count > 0).then_some(row)).transpose()
    });
    match options.style {
        Style::Plain => plain(&options, &mut rows, out)?,
        Style::Include => include(&options, options.name.as_deref().unwrap_or(name), &mut rows, out)?,
        _ => dump(&options, start.wrapping_add(options.added_offset), &mut rows, out)?,
    }
    out.flush()?;
    Ok(0)
}

type Rows<'a> = &'a mut dyn Iterator<Item = io::Result<Vec<u8>>>;

fn plain(options: &Options, rows: Rows, out: &mut dyn Write) -> io::Result<()> {
    for row in rows {
        out.write_all(&row?.iter().flat_map(|&byte| options.hex(byte)).chain([b'\n']).collect::<Vec<_>>())?;
    }
    Ok(())
}

fn include(options: &Options, name: &str, rows: Rows, out: &mut dyn Write) -> io::Result<()> {
    let mut variable = String::from(if name.starts_with(|first: char| first.is_ascii_digit()) { "__" } else { "" });
    variable.extend(name.bytes().map(|byte| if byte.is_ascii_alphanumeric() { char::from(byte) } else { '_' }));
    let mut length_variable = format!("{variable}_len");
    if options.capitalize {
        variable.make_ascii_uppercase();
        length_variable.make_ascii_uppercase();
    }
    if name != "-" {
        writeln!(out, "unsigned char {variable}[] = {{")?;
    }
    let mut count = 0u64;
    for row in rows {
        for (column, byte) in row?.into_iter().enumerate() {
            let separator = if column > 0 {
                ", "
            } else if count > 0 {
                ",\n  "
            } else {
                "  "
            };
            write!(out, "{separator}0{}", if options.upper_case { 'X' } else { 'x' })?;
            out.write_all(&options.hex(byte))?;
            count += 1;
        }
    }
    if count > 0 {
        writeln!(out)?;
    }
    if name != "-" {
        writeln!(out, "}};\nunsigned int {length_variable} = {count};")?;
    }
    Ok(())
}

fn dump(options: &Options, mut offset: u64, rows: Rows, out: &mut dyn Write) -> io::Result<()> {
    let columns = options.columns();
    let zeros = vec![0; columns];
    // With `-a`, a star stands for two or more rows of zeros after the first, but never for the last row.
    let print_held = |count: u64, end: u64, out: &mut dyn Write| match count {
        0 => Ok(()),
        1 => out.write_all(&line(options, end.wrapping_sub(columns as u64), &zeros)),
        _ => writeln!(out, "*"),
    };
    let mut zero_rows = 0u64;
    for row in rows {
        let row = row?;
        if options.skip_zeros && row == zeros {
            zero_rows += 1;
        } else {
            print_held(zero_rows.saturating_sub(1), offset, out)?;
            zero_rows = 0;
        }
        if zero_rows < 2 {
            out.write_all(&line(options, offset, &row))?;
        }
        offset = offset.wrapping_add(row.len() as u64);
    }
    if zero_rows >= 2 {
        print_held(zero_rows - 2, offset.wrapping_sub(columns as u64), out)?;
        print_held(1, offset, out)?;
    }
    Ok(())
}

fn line(options: &Options, offset: u64, row: &[u8]) -> Vec<u8> {
    let mut line = if options.decimal { format!("{offset:08}: ") } else { format!("{offset:08x}: ") }.into_bytes();
    let (start, group) = (line.len(), options.group());
    let digits = if options.style == Style::Bits { 8 } else { 2 };
    let column = |index: usize| start + index * digits + index / group;
    line.resize(column(options.columns() - 1) + digits + 2, b' ');
    for (index, &byte) in row.iter().enumerate() {
        let at = column(if options.style == Style::LittleEndian { index ^ (group - 1) } else { index });
        line.resize(line.len().max(at + digits), b' ');
        match options.style {
            Style::Bits => line[at..at + 8].copy_from_slice(format!("{byte:08b}").as_bytes()),
            _ => line[at..at + 2].copy_from_slice(&options.hex(byte)),
        }
    }
    line.extend(row.iter().map(|&byte| if (b' '..=b'~').contains(&byte) { byte } else { b'.' }));
    line.push(b'\n');
    line
}

/// A writer of bytes at offsets: anywhere in a file, but only forwards on the standard output.
struct Patcher<'a> {
    stdout: &'a mut Output,
    file: Option<BufWriter<File>>,
    position: u64,
}

impl Patcher<'_> {
    fn put(&mut self, offset: u64, byte: u8) -> Result<(), Error> {
        if let Some(file) = &mut self.file {
            if offset != self.position {
                file.seek(SeekFrom::Start(offset))?;
            }
            file.write_all(&[byte])?;
        } else {
            let gap =
                offset.checked_sub(self.position).ok_or_else(|| Error::message("Sorry, cannot seek backwards."))?;
            (0..gap).try_for_each(|_| self.stdout.write_all(&[0]))?;
            self.stdout.write_all(&[byte])?;
        }
        self.position = offset + 1;
        Ok(())
    }
}

fn reverse(options: &Options, input: &mut dyn BufRead, output: &mut Patcher) -> Result<(), Error> {
    let is_plain = options.style == Style::Plain;
    if !is_plain && options.style != Style::Hex {
        return Err(Error::message("Sorry, cannot revert this type of hexdump"));
    }
    let mut offset = 0u64;
    let mut high_digit = None;
    for line in input.split(b'\n') {
        let line = line?;
        let characters = line.iter().filter(|&&byte| byte != b'\r' && !(is_plain && b" \t".contains(&byte)));
        let mut digits = characters.map(|&byte| char::from(byte).to_digit(16)).skip_while(Option::is_none).peekable();
        if !is_plain && digits.peek().is_some() {
            offset = digits.by_ref().map_while(|digit| digit).fold(0, |sum, digit| sum << 4 | u64::from(digit));
            high_digit = None;
        }
        let (mut count, mut others) = (0, 0);
        // The text at the right starts after the last column, or after three characters that make no byte.
        while (is_plain || count < options.columns())
            && let Some(digit) = digits.next()
        {
            match (high_digit.take(), digit) {
                (Some(high), Some(low)) => {
                    output.put(offset.wrapping_add_signed(options.start), (high << 4 | low) as u8)?;
                    (offset, count, others) = (offset.wrapping_add(1), count + 1, 1);
                }
                (None, Some(_)) => (high_digit, others) = (digit, 0),
                (_, None) if others == 2 => break,
                (_, None) => others += 1,
            }
        }
    }
    Ok(output.file.as_mut().map_or(Ok(()), Write::flush)?)
}
