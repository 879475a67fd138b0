//! Splits the input into items.

use std::fs::File;
use std::io::{BufReader, Bytes, Read};

use super::options::{Grouping, Options};
use crate::console::Console;
use crate::error::{Error, Result, bail};

pub struct Item {
    pub text: Vec<u8>,
    /// Whether the item ends its line. A line that ends with a blank continues on the next line.
    pub ends_line: bool,
}

pub struct Items<'a> {
    bytes: Bytes<BufReader<File>>,
    options: &'a Options,
    console: &'a Console,
    has_warned: bool,
}

impl<'a> Items<'a> {
    pub fn new(reader: BufReader<File>, options: &'a Options, console: &'a Console) -> Self {
        Self { bytes: reader.bytes(), options, console, has_warned: false }
    }

    pub fn next(&mut self) -> Result<Option<Item>> {
        let item = match self.options.delimiter {
            Some(delimiter) => self.delimited(delimiter)?,
            None => self.word()?.filter(|item| self.options.end_marker.as_ref() != Some(&item.text)),
        };
        if !self.has_warned && item.as_ref().is_some_and(|item| item.text.contains(&0)) {
            self.has_warned = true;
            self.console.warn(
                "WARNING: a NUL character occurred in the input.  It cannot be passed through in the argument list.  \
                 Did you mean to use the --null option?",
            );
        }
        Ok(item)
    }

    fn byte(&mut self) -> Result<Option<u8>> {
        self.bytes.next().transpose().map_err(|error| Error::io("read error", &error))
    }

    fn delimited(&mut self, delimiter: u8) -> Result<Option<Item>> {
        let mut text = Vec::new();
        loop {
            match self.byte()? {
                None if text.is_empty() => return Ok(None),
                Some(byte) if byte != delimiter => text.push(byte),
                _ => return Ok(Some(Item { text, ends_line: true })),
            }
        }
    }

    fn word(&mut self) -> Result<Option<Item>> {
        let takes_whole_lines = matches!(self.options.grouping, Grouping::Replace(_));
        let mut text = Vec::new();
        let mut has_started = false;
        loop {
            match self.byte()? {
                None if text.is_empty() => return Ok(None),
                Some(b' ' | b'\t'..=b'\r') if !has_started => continue,
                None | Some(b'\n') => return Ok(Some(Item { text, ends_line: true })),
                Some(b' ' | b'\t') if !takes_whole_lines => return Ok(Some(Item { text, ends_line: false })),
                Some(b'\\') => text.extend(self.byte()?),
                Some(quote @ (b'\'' | b'"')) => self.quoted(quote, &mut text)?,
                Some(byte) => text.push(byte),
            }
            has_started = true;
        }
    }

    fn quoted(&mut self, quote: u8, text: &mut Vec<u8>) -> Result<()> {
        loop {
            match self.byte()? {
                Some(byte) if byte == quote => return Ok(()),
                None | Some(b'\n') => {
                    let kind = if quote == b'"' { "double" } else { "single" };
                    bail!("unmatched {kind} quote; by default quotes are special to xargs unless you use the -0 option")
                }
                Some(byte) => text.push(byte),
            }
        }
    }
}
