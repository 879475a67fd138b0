//! What `-print`, `-printf` and `-ls` print.

use std::fs;
use std::io;

use super::entry::{Entry, OWNER, Status};
use super::time;
use crate::console::Console;
use crate::error::{Error, Result, bail};
use crate::system;
use crate::text::{control_character, lossy, number, take_byte_value, take_prefix};

pub enum Format {
    /// The path, followed by this byte.
    Path(u8),
    Listing,
    Custom(Vec<Piece>),
}

pub enum Piece {
    Byte(u8),
    Directive(Directive),
}

pub struct Directive {
    flags: String,
    width: usize,
    precision: Option<usize>,
    letter: char,
    /// The letter after `A`, `C` or `T`.
    time_field: char,
}

impl Format {
    pub fn parse(mut text: &[u8], console: &Console) -> Result<Self> {
        let mut pieces = Vec::new();
        while let [first, rest @ ..] = text {
            text = rest;
            match (first, rest) {
                (b'\\', [b'c', ..]) => break,
                (b'\\', [b'0'..=b'7', ..]) => pieces.extend(take_byte_value(&mut text, 8, 3).map(Piece::Byte)),
                (b'\\', [b'\\', after @ ..]) | (b'%', [b'%', after @ ..]) => {
                    pieces.push(Piece::Byte(*first));
                    text = after;
                }
                (b'\\', [letter, after @ ..]) => match control_character(*letter) {
                    Some(byte) => {
                        pieces.push(Piece::Byte(byte));
                        text = after;
                    }
                    None => {
                        console.warn(format!("warning: unrecognized escape `\\{}'", char::from(*letter)));
                        pieces.push(Piece::Byte(b'\\'));
                    }
                },
                (b'%', _) => match Directive::parse(&mut text)? {
                    Some(directive) => pieces.push(Piece::Directive(directive)),
                    None => {
                        let typed = lossy(&rest[..rest.len() - text.len()]);
                        console.warn(format!("warning: unrecognized format directive `%{typed}'"));
                        pieces.push(Piece::Byte(b'%'));
                        text = rest;
                    }
                },
                _ => pieces.push(Piece::Byte(*first)),
            }
        }
        Ok(Self::Custom(pieces))
    }

    pub fn apply(&self, entry: &Entry) -> io::Result<Vec<u8>> {
        let pieces = match self {
            Self::Path(terminator) => return Ok([entry.path.as_bytes(), &[*terminator]].concat()),
            Self::Listing => return listing(entry).map(String::into_bytes),
            Self::Custom(pieces) => pieces,
        };
        let mut text = Vec::new();
        for piece in pieces {
            match piece {
                Piece::Byte(byte) => text.push(*byte),
                Piece::Directive(directive) => text.extend(directive.pad(directive.value(entry)?)),
            }
        }
        Ok(text)
    }
}

impl Directive {
    /// Parses the directive that follows a `%`. Returns `None` if its letter is unknown.
    fn parse(text: &mut &[u8]) -> Result<Option<Self>> {
        let flags = lossy(take_any_of(text, b"-+ #0")).into();
        let width = number(take_any_of(text, b"0123456789")).unwrap_or(0);
        let precision = take_prefix(text, ".").then(|| number(take_any_of(text, b"0123456789")).unwrap_or(0));
        let Some(letter) = text.split_off_first().map(|&byte| char::from(byte)) else {
            bail!("error: % at end of format string");
        };
        let time_field = match letter {
            'A' | 'C' | 'T' => text.split_off_first().map(|&byte| char::from(byte)),
            'B' | 'F' | 'S' | 'Z' | '{' | '[' | '(' => {
                return Err(Error::unsupported(format!("the directive %{letter}")));
            }
            _ => "abcdDfgGhHiklmMnpPstuUyY".contains(letter).then_some(' '),
        };
        Ok(time_field.map(|time_field| Self { flags, width, precision, letter, time_field }))
    }

    fn value(&self, entry: &Entry) -> io::Result<String> {
        let time = || entry.status().map(|status| status.time(self.letter.to_ascii_lowercase() as u8));
        Ok(match self.letter {
            'a' | 'c' | 't' => time::format(time()?, "%a %b %e %T.%N0 %Y"),
            'A' | 'C' | 'T' => time::format_field(time()?, self.time_field),
            'b' => (entry.status()?.kibibytes() * 2).to_string(),
            'd' if self.flags.contains('+') && self.flags.contains('0') => format!("{:+01$}", entry.depth, self.width),
            'd' if self.flags.contains('+') => format!("{:+}", entry.depth),
            'd' => entry.depth.to_string(),
            'D' => entry.status()?.device.to_string(),
            'f' if entry.path.ends_with('/') && entry.name() != "/" => format!("{}/", entry.name()),
            'f' => entry.name().into(),
            'g' | 'u' => OWNER.into(),
            'G' | 'U' => "0".into(),
            'h' if entry.name() == "/" => String::new(),
            'h' => entry.split().0.unwrap_or(".").into(),
            'H' => entry.path[..entry.root_length].into(),
            'i' => entry.status()?.inode.to_string(),
            'k' => entry.status()?.kibibytes().to_string(),
            'l' => entry.link_target()?.unwrap_or_default(),
            'm' if self.flags.contains('#') => format!("0{:o}", entry.mode()),
            'm' => format!("{:o}", entry.mode()),
            'M' => symbolic_mode(entry),
            'n' => entry.status()?.links.to_string(),
            'P' => entry.path[entry.root_length..].trim_start_matches('/').into(),
            's' => entry.status()?.size.to_string(),
            'y' => entry.kind.into(),
            'Y' => match fs::metadata(entry.path) {
                Ok(_) => Status::of(entry.path, true)?.kind.into(),
                Err(error) if system::is_missing(&error) => "N".into(),
                Err(_) => "L".into(),
            },
            _ => entry.path.into(),
        })
    }

    /// Applies the width and precision to a value. Only `%d` and `%m` are padded as numbers.
    fn pad(&self, value: String) -> Vec<u8> {
        let is_number = matches!(self.letter, 'd' | 'm');
        let mut value = match self.precision {
            Some(digits) if is_number => format!("{value:0>digits$}").into_bytes(),
            Some(length) => value.bytes().take(length).collect(),
            None => value.into_bytes(),
        };
        let missing = self.width.saturating_sub(value.len());
        if self.flags.contains('-') {
            value.resize(value.len() + missing, b' ');
            return value;
        }
        let filler = if is_number && self.flags.contains('0') { b'0' } else { b' ' };
        [vec![filler; missing], value].concat()
    }
}

fn take_any_of<'a>(text: &mut &'a [u8], set: &[u8]) -> &'a [u8] {
    let (taken, rest) = text.split_at(text.iter().take_while(|byte| set.contains(byte)).count());
    *text = rest;
    taken
}

fn symbolic_mode(entry: &Entry) -> String {
    let mode = entry.mode();
    let kind = if entry.kind == 'f' { '-' } else { entry.kind };
    let letters =
        "rwxrwxrwx".char_indices().map(|(index, letter)| if mode & 0o400 >> index != 0 { letter } else { '-' });
    [kind].into_iter().chain(letters).collect()
}

fn listing(entry: &Entry) -> io::Result<String> {
    let status @ Status { inode, links, size, .. } = entry.status()?;
    let modified = status.time(b'm');
    let is_recent = (-60 * time::MINUTE..=180 * time::DAY).contains(&(time::now() - modified));
    let date = time::format(modified, if is_recent { "%b %e %H:%M" } else { "%b %e  %Y" });
    let (blocks, mode, name) = (status.kibibytes(), symbolic_mode(entry), escape(entry.path));
    let target = entry.link_target()?.map(|target| format!(" -> {}", escape(&target))).unwrap_or_default();
    Ok(format!("{inode:9} {blocks:6} {mode} {links:3} {OWNER:8} {OWNER:8} {size:8} {date} {name}{target}\n"))
}

fn escape(name: &str) -> String {
    let escape_byte = |byte: u8| match byte {
        b'\\' | b' ' | b'"' => format!("\\{}", char::from(byte)),
        b'\t' | b'\n' | b'\r' => byte.escape_ascii().to_string(),
        b'!'..=b'~' => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    };
    name.bytes().map(escape_byte).collect()
}
