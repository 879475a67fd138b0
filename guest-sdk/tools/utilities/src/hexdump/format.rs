//! The language of `hexdump -e`, in which the fixed formats are written too.

use std::io::{self, Write};

use crate::Output;
use errors::Error;

const CONTROL_NAMES: &str = "nul soh stx etx eot enq ack bel bs ht lf vt ff cr so si \
                             dle dc1 dc2 dc3 dc4 nak syn etb can em sub esc fs gs rs us";
const ESCAPES: [(char, u8); 8] = [('0', 0), ('a', 7), ('b', 8), ('t', 9), ('n', 10), ('v', 11), ('f', 12), ('r', 13)];

pub struct Format {
    /// The units of each format string. Every format string makes its own pass over the same block of input.
    passes: Vec<Vec<Unit>>,
    /// The unit with `%_A`, which is printed once at the end.
    end: Option<Unit>,
    pub block_size: usize,
}

/// One unit of a format, such as `8/1 "%02x "`: a repeat count, and the pieces to print.
struct Unit {
    repeats: Option<usize>,
    pieces: Vec<Piece>,
}

enum Piece {
    Text(String),
    Conversion(Conversion),
}

struct Conversion {
    flags: String,
    width: usize,
    precision: Option<usize>,
    /// The conversion's name, such as `x`, `_p` or `_ad`.
    name: String,
    /// The number of input bytes that the conversion reads.
    size: usize,
}

impl Format {
    pub fn parse(texts: &[String]) -> Result<Self, Error> {
        let (mut passes, mut end) = (Vec::new(), None);
        for text in texts {
            let (mut units, mut rest) = (Vec::new(), text.trim());
            while !rest.is_empty() {
                let unit = Unit::parse(&mut rest)
                    .ok_or_else(|| Error::Message(format!("bad or unsupported format {{{text}}}")))?;
                if unit.conversions().any(|conversion| conversion.name.starts_with("_A")) {
                    end = Some(unit);
                    break;
                }
                units.push(unit);
            }
            passes.push(units);
        }
        let size_of = |units: &[Unit]| units.iter().map(|unit| unit.size() * unit.repeats.unwrap_or(1)).sum::<usize>();
        let block_size = passes.iter().map(|units| size_of(units)).max().unwrap_or(0);
        // A last unit without a count is repeated to the end of the block.
        for units in &mut passes {
            let missing = block_size - size_of(units);
            if let Some(last) = units.last_mut().filter(|last| last.repeats.is_none() && last.size() > 0) {
                last.repeats = Some(1 + missing / last.size());
            }
        }
        Ok(Self { passes, end, block_size })
    }

    pub fn print_block(&self, block: &[u8], offset: u64, out: &mut Output) -> io::Result<()> {
        for units in &self.passes {
            let mut position = 0;
            for unit in units {
                let repeats = unit.repeats.unwrap_or(1);
                for round in 1..=repeats {
                    unit.print(block, offset, &mut position, repeats > 1 && round == repeats, out)?;
                }
            }
        }
        Ok(())
    }

    pub fn print_end(&self, offset: u64, out: &mut Output) -> io::Result<()> {
        self.end.as_ref().map_or(Ok(()), |unit| unit.print(&[0], offset, &mut 0, false, out))
    }
}

fn take_while<'a>(text: &mut &'a str, accepts: impl Fn(char) -> bool) -> &'a str {
    let (taken, rest) = text.split_at(text.find(|character| !accepts(character)).unwrap_or(text.len()));
    *text = rest;
    taken
}

fn take_number(text: &mut &str) -> Option<usize> {
    take_while(text, |character| character.is_ascii_digit()).parse::<u16>().ok().map(usize::from)
}

fn take_prefix(text: &mut &str, prefix: char) -> bool {
    text.strip_prefix(prefix).inspect(|rest| *text = rest).is_some()
}

impl Unit {
    fn parse(text: &mut &str) -> Option<Self> {
        let repeats = take_number(text);
        take_while(text, |character| character == '/' || character.is_whitespace());
        let size = take_number(text);
        let (mut quoted, rest) = text.trim_start().strip_prefix('"')?.split_once('"')?;
        *text = rest.trim_start();
        let mut pieces = Vec::new();
        while !quoted.is_empty() {
            pieces.push(match take_prefix(&mut quoted, '%') {
                true => Piece::Conversion(Conversion::parse(&mut quoted, size)?),
                false => Piece::Text(unescape(take_while(&mut quoted, |character| character != '%'))),
            });
        }
        let unit = Self { repeats, pieces };
        size.is_none_or(|size| size == unit.size()).then_some(unit)
    }

    fn conversions(&self) -> impl Iterator<Item = &Conversion> {
        self.pieces.iter().filter_map(|piece| if let Piece::Conversion(found) = piece { Some(found) } else { None })
    }

    fn size(&self) -> usize {
        self.conversions().map(|conversion| conversion.size).sum()
    }

    /// Prints the unit once. `is_last` marks the last of several repeats, which drops a trailing space.
    fn print(
        &self,
        block: &[u8],
        offset: u64,
        position: &mut usize,
        is_last: bool,
        out: &mut Output,
    ) -> io::Result<()> {
        for (index, piece) in self.pieces.iter().enumerate() {
            match piece {
                Piece::Text(text) if is_last && index == self.pieces.len() - 1 => {
                    out.write_all(text.strip_suffix(char::is_whitespace).unwrap_or(text).as_bytes())?;
                }
                Piece::Text(text) => out.write_all(text.as_bytes())?,
                Piece::Conversion(conversion) => {
                    let bytes = &block[block.len().min(*position)..];
                    let text =
                        if bytes.is_empty() { Vec::new() } else { conversion.text(bytes, offset + *position as u64) };
                    let padding = vec![b' '; conversion.width.saturating_sub(text.len())];
                    let parts = if conversion.flags.contains('-') { [text, padding] } else { [padding, text] };
                    parts.iter().try_for_each(|part| out.write_all(part))?;
                    *position += conversion.size;
                }
            }
        }
        Ok(())
    }
}

fn unescape(text: &str) -> String {
    let (mut plain, mut characters) = (String::new(), text.chars());
    while let Some(mut character) = characters.next() {
        if character == '\\' {
            character = characters.next().unwrap_or('\\');
            character =
                ESCAPES.iter().find(|(letter, _)| *letter == character).map_or(character, |&(_, byte)| byte.into());
        }
        plain.push(character);
    }
    plain
}

impl Conversion {
    fn parse(text: &mut &str, size: Option<usize>) -> Option<Self> {
        let flags = take_while(text, |character| "#-+ 0".contains(character)).to_owned();
        let width = take_number(text).unwrap_or(0);
        let precision = take_prefix(text, '.').then(|| take_number(text).unwrap_or(0));
        let length =
            if text.starts_with("_a") || text.starts_with("_A") { 3 } else { 1 + usize::from(text.starts_with('_')) };
        let (name, rest) = text.split_at_checked(length)?;
        *text = rest;
        let size = match (name, size) {
            ("_ad" | "_ao" | "_ax" | "_Ad" | "_Ao" | "_Ax", _) => 0,
            ("c" | "_c" | "_p" | "_u", _) => 1,
            ("d" | "i" | "o" | "u" | "x" | "X", None | Some(1 | 2 | 4 | 8)) => size.unwrap_or(4),
            ("f", None | Some(4 | 8)) => size.unwrap_or(8),
            ("s", _) => size.or(precision)?,
            _ => return None,
        };
        Some(Self { flags, width, precision, name: name.to_owned(), size })
    }

    fn text(&self, bytes: &[u8], offset: u64) -> Vec<u8> {
        let bytes = &bytes[..bytes.len().min(self.size)];
        let value = bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
        let text = match (self.name.as_str(), value as u8) {
            ("c", byte) | ("_c" | "_p" | "_u", byte @ b' '..=b'~') => return vec![byte],
            ("s", _) => return bytes.iter().copied().take_while(|&byte| byte != 0).collect(),
            ("_p", _) => ".".to_owned(),
            ("_c", byte) => match ESCAPES.iter().find(|&&(_, escaped)| escaped == byte) {
                Some((letter, _)) => format!("\\{letter}"),
                None => format!("{byte:03o}"),
            },
            ("_u", 0x7f) => "del".to_owned(),
            ("_u", byte) => CONTROL_NAMES.split(' ').nth(byte.into()).map_or(format!("{byte:x}"), str::to_owned),
            ("f", _) => {
                let number = if self.size == 4 { f32::from_bits(value as u32).into() } else { f64::from_bits(value) };
                let digits = format!("{:.*}", self.precision.unwrap_or(6), number.abs()).to_lowercase();
                self.pad(self.sign(number.is_sign_negative()), &digits, None)
            }
            ("d" | "i", _) => {
                let unused_bits = 64 - 8 * self.size;
                let number = (value << unused_bits).cast_signed() >> unused_bits;
                self.pad(self.sign(number < 0), &number.unsigned_abs().to_string(), self.precision)
            }
            _ => self.unsigned(if self.size == 0 { offset } else { value }),
        };
        text.into_bytes()
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        if is_negative { "-" } else { ["+", " "].into_iter().find(|sign| self.flags.contains(sign)).unwrap_or("") }
    }

    fn unsigned(&self, value: u64) -> String {
        let (prefix, digits) = match self.name.chars().last() {
            Some('o') => ("0", format!("{value:o}")),
            Some('x') => ("0x", format!("{value:x}")),
            Some('X') => ("0X", format!("{value:X}")),
            _ => ("", value.to_string()),
        };
        self.pad(if self.flags.contains('#') && value != 0 { prefix } else { "" }, &digits, self.precision)
    }

    /// Puts zeros between the prefix and the digits.
    fn pad(&self, prefix: &str, digits: &str, minimum: Option<usize>) -> String {
        let fills_width = self.flags.contains('0') && !self.flags.contains('-');
        let count = minimum.unwrap_or(if fills_width { self.width.saturating_sub(prefix.len()) } else { 0 });
        format!("{prefix}{digits:0>count$}")
    }
}
