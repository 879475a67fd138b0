//! Holds the text of a script, and reads its tokens.

use crate::error::{Error, Result, bail};
use crate::text::number;

/// The expressions and files of a script, joined by newlines.
#[derive(Default)]
pub struct Source {
    text: Vec<u8>,
    /// The offset at which each expression or file starts, with the name if it is a file.
    parts: Vec<(usize, Option<String>)>,
}

impl Source {
    pub fn add_expression(&mut self, text: &[u8]) {
        self.add(None, text);
    }

    pub fn add_file(&mut self, name: &str, text: &[u8]) {
        self.add(Some(name.into()), text);
    }

    fn add(&mut self, file: Option<String>, text: &[u8]) {
        let is_after_whole_file = matches!(self.parts.last(), Some((_, Some(_)))) && self.text.ends_with(b"\n");
        if !self.is_empty() && !is_after_whole_file {
            self.text.push(b'\n');
        }
        self.parts.push((self.text.len(), file));
        self.text.extend(text);
    }

    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    pub fn asks_for_quiet(&self) -> bool {
        self.text.starts_with(b"#n")
    }

    /// Prefixes an error with the location of `position` in the script.
    pub fn locate(&self, error: Error, position: usize) -> Error {
        let index = self.parts.iter().rposition(|(start, _)| *start < position).unwrap_or(0);
        let (start, file) = &self.parts[index];
        let read = &self.text[*start..position];
        let place = match file {
            Some(name) => format!("file {name} line {}", read.split(|&byte| byte == b'\n').count()),
            None => {
                let expression = self.parts[..=index].iter().filter(|(_, file)| file.is_none()).count();
                format!("-e expression #{expression}, char {}", read.len())
            }
        };
        Error::new(format!("{place}: {error}"))
    }
}

pub struct Scanner<'a> {
    text: &'a [u8],
    pub position: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(source: &'a Source) -> Self {
        Self { text: &source.text, position: 0 }
    }

    pub fn peek(&self) -> Option<u8> {
        self.text.get(self.position).copied()
    }

    pub fn next(&mut self) -> Option<u8> {
        self.peek().inspect(|_| self.position += 1)
    }

    /// Like `next`, but returns `None` at a newline and leaves the newline unread.
    pub fn next_in_line(&mut self) -> Option<u8> {
        if self.peek() == Some(b'\n') { None } else { self.next() }
    }

    pub fn take(&mut self, byte: u8) -> bool {
        self.peek() == Some(byte) && self.next().is_some()
    }

    pub fn take_while(&mut self, accepts: impl Fn(u8) -> bool) -> &'a [u8] {
        let start = self.position;
        self.position += self.text[start..].iter().take_while(|&&byte| accepts(byte)).count();
        &self.text[start..self.position]
    }

    pub fn skip_blanks(&mut self) -> &mut Self {
        self.take_while(|byte| byte == b' ' || byte == b'\t');
        self
    }

    pub fn number(&mut self) -> Option<u64> {
        let digits = self.take_while(|byte| byte.is_ascii_digit());
        if digits.is_empty() { None } else { Some(number(digits).unwrap_or(u64::MAX)) }
    }

    pub fn rest_of_line(&mut self) -> &'a [u8] {
        self.take_while(|byte| byte != b'\n')
    }

    pub fn label(&mut self) -> &'a [u8] {
        self.skip_blanks().take_while(|byte| !byte.is_ascii_whitespace() && !b";}#".contains(&byte))
    }

    pub fn is_at_end_of_command(&mut self) -> bool {
        matches!(self.skip_blanks().peek(), None | Some(b'\n' | b';' | b'}' | b'#'))
    }

    pub fn end_command(&mut self) -> Result<()> {
        if !self.is_at_end_of_command() {
            self.next();
            bail!("extra characters after command");
        }
        Ok(())
    }

    /// Reads the text of `a`, `i`, `c` or `e`. The result keeps its escapes, and ends with a newline.
    pub fn text(&mut self) -> Vec<u8> {
        let mut text = Vec::new();
        if self.take(b'\\') {
            // What follows the backslash is taken as it is, so that the text can start with a blank.
            match self.next() {
                None => return text,
                Some(b'\n') => {}
                Some(byte) => text.push(byte),
            }
        }
        while let Some(byte) = self.next_in_line() {
            if byte != b'\\' {
                text.push(byte);
            } else if let Some(escaped) = self.next() {
                text.extend([b'\\', escaped]);
            }
        }
        text.push(b'\n');
        text
    }

    /// Reads up to a delimiter, which a backslash escapes. Returns `None` if the line ends first.
    pub fn delimited(&mut self, delimiter: u8, is_regex: bool) -> Option<Vec<u8>> {
        let mut text = Vec::new();
        loop {
            match self.next_in_line()? {
                byte if byte == delimiter => return Some(text),
                b'[' if is_regex => text.extend(self.bracket()?),
                b'\\' => match self.next()? {
                    b'\n' => text.push(b'\n'),
                    byte if byte == delimiter && (is_regex || byte != b'&') => text.push(byte),
                    byte => text.extend([b'\\', byte]),
                },
                byte => text.push(byte),
            }
        }
    }

    /// Reads the bracket expression whose `[` has just been read. A delimiter has no meaning in the brackets.
    fn bracket(&mut self) -> Option<&'a [u8]> {
        let start = self.position - 1;
        self.take(b'^');
        self.take(b']');
        loop {
            match (self.next_in_line()?, self.peek()) {
                (b']', _) => return Some(&self.text[start..self.position]),
                (b'[', Some(kind @ (b':' | b'.' | b'='))) => {
                    self.next();
                    while !(self.next_in_line()? == kind && self.take(b']')) {}
                }
                _ => {}
            }
        }
    }
}
