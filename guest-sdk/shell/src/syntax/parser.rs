//! The parser's position in its text, and the small steps that all its rules take.

use std::collections::BTreeMap;
use std::rc::Rc;

use bstr::{BString, ByteSlice};

use super::redirects::PendingDocument;
use crate::sys::{self, Fd};

pub(super) type Parsed<T> = Result<T, SyntaxError>;

pub struct SyntaxError {
    pub message: String,
    pub line: u32,
    /// The text of the line, if one of its tokens is at fault.
    pub context: Option<BString>,
}

/// The settings that change how text is parsed. A command may change them for the lines after it.
#[derive(Clone, Default)]
pub struct Dialect {
    pub has_extended_globs: bool,
    pub aliases: Option<Rc<BTreeMap<BString, BString>>>,
}

pub struct Parser {
    pub dialect: Dialect,
    pub(super) text: Vec<u8>,
    pub(super) position: usize,
    /// The descriptor that supplies more text. It is read a line at a time, since commands may read what follows them.
    input: Option<Fd>,
    /// A position, and the number of its line.
    known_line: (usize, u32),
    pub(super) pending_documents: Vec<PendingDocument>,
    /// The aliases whose text is being read, and where each ends.
    active_aliases: Vec<(BString, usize)>,
    /// The end position of an alias that ends with a blank. The word after that position may be an alias too.
    pub(super) alias_chain: Option<usize>,
    /// How many `$(` are open.
    pub(super) substitution_depth: u32,
    pub(super) warnings: Vec<String>,
}

const OPERATORS: [&str; 19] =
    [";;&", "<<<", "<<-", ";;", ";&", "&&", "||", "|&", "<<", ">>", "<&", ">&", ";", "&", "|", "(", ")", "<", ">"];

pub(super) fn ends_word(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>')
}

impl Parser {
    pub fn new(text: impl Into<Vec<u8>>, first_line: u32) -> Self {
        Self {
            dialect: Dialect::default(),
            text: text.into(),
            position: 0,
            input: None,
            known_line: (0, first_line),
            pending_documents: Vec::new(),
            active_aliases: Vec::new(),
            alias_chain: None,
            substitution_depth: 0,
            warnings: Vec::new(),
        }
    }

    pub fn reading(input: Fd) -> Self {
        Self { input: Some(input), ..Self::new([], 1) }
    }

    /// Returns whether no command can follow. This never reads ahead.
    pub fn is_finished(&self) -> bool {
        self.input.is_none() && self.text[self.position..].trim_ascii().is_empty()
    }

    pub fn position(&self) -> usize {
        self.position
    }

    pub fn text_since(&self, start: usize) -> BString {
        self.text[start..self.position].into()
    }

    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }

    /// Returns the byte that is `offset` bytes ahead, and reads more input if necessary.
    pub(super) fn raw(&mut self, offset: usize) -> Option<u8> {
        while let Some(input) = self.input
            && self.position + offset >= self.text.len()
        {
            self.read_line(input);
        }
        self.text.get(self.position + offset).copied()
    }

    fn read_line(&mut self, input: Fd) {
        let mut byte = [0];
        while byte != *b"\n" {
            match sys::read(input, &mut byte) {
                Ok(1) => self.text.push(byte[0]),
                Err(error) if error.kind() == std::io::ErrorKind::Interrupted => {}
                _ => {
                    self.input = None;
                    return;
                }
            }
        }
    }

    /// Returns the next byte, after skipping any backslashes that join lines.
    pub(super) fn peek(&mut self) -> Option<u8> {
        while self.raw(0) == Some(b'\\') && self.raw(1) == Some(b'\n') {
            self.position += 2;
        }
        self.raw(0)
    }

    pub(super) fn next_raw(&mut self) -> Option<u8> {
        let byte = self.raw(0)?;
        self.position += 1;
        Some(byte)
    }

    pub(super) fn is_at(&mut self, text: &str) -> bool {
        self.peek();
        text.bytes().enumerate().all(|(offset, byte)| self.raw(offset) == Some(byte))
    }

    /// Skips `text` if it comes next, and returns whether it did.
    pub(super) fn take(&mut self, text: &str) -> bool {
        let is_there = self.is_at(text);
        if is_there {
            self.position += text.len();
        }
        is_there
    }

    /// Skips blanks, and then any comment up to the end of its line.
    pub(super) fn skip_blanks(&mut self) {
        while matches!(self.peek(), Some(b' ' | b'\t')) {
            self.position += 1;
        }
        if self.peek() == Some(b'#') {
            while self.raw(0).is_some_and(|byte| byte != b'\n') {
                self.position += 1;
            }
        }
    }

    pub(super) fn take_newline(&mut self) -> bool {
        self.skip_blanks();
        let is_there = self.take("\n");
        if is_there {
            self.read_documents();
        }
        is_there
    }

    pub(super) fn skip_newlines(&mut self) {
        while self.take_newline() {}
    }

    /// Returns the text from the next word's start to the next blank or operator, without regard to quotes.
    pub(super) fn next_token(&mut self) -> &[u8] {
        self.skip_blanks();
        let mut length = 0;
        while let Some(byte) = self.raw(length) {
            let is_last_of_line = byte == b'\\' && self.raw(length + 1) == Some(b'\n');
            if ends_word(byte) || (is_last_of_line && self.raw(length + 2).is_none_or(ends_word)) {
                break;
            }
            length += 1;
        }
        &self.text[self.position..][..length]
    }

    pub(super) fn take_keyword(&mut self, keyword: &str) -> bool {
        self.next_token() == keyword.as_bytes() && self.take(keyword)
    }

    pub(super) fn expect_keyword(&mut self, keyword: &str) -> Parsed<()> {
        if self.take_keyword(keyword) { Ok(()) } else { Err(self.unexpected()) }
    }

    pub(super) fn expect(&mut self, operator: &str) -> Parsed<()> {
        self.skip_blanks();
        if self.take(operator) { Ok(()) } else { Err(self.unexpected()) }
    }

    /// Replaces the next word by its alias, repeatedly if that gives another alias. Returns whether any was replaced.
    pub(super) fn expand_aliases(&mut self) -> bool {
        let Some(aliases) = self.dialect.aliases.clone() else { return false };
        let mut has_expanded = false;
        loop {
            let name = BString::from(self.next_token());
            let start = self.position;
            self.active_aliases.retain(|(_, end)| *end > start);
            let is_active = self.active_aliases.iter().any(|(active, _)| *active == name);
            if is_active {
                return has_expanded;
            }
            let Some(value) = aliases.get(&name) else { return has_expanded };
            self.line();
            self.text.splice(start..start + name.len(), value.iter().copied());
            let later_ends = self.active_aliases.iter_mut().map(|(_, end)| end).chain(&mut self.alias_chain);
            for end in later_ends.filter(|end| **end > start) {
                *end = (*end + value.len()).saturating_sub(name.len());
            }
            if value.ends_with(b" ") || value.ends_with(b"\t") {
                self.alias_chain = Some(start + value.len());
            }
            self.active_aliases.push((name, start + value.len()));
            has_expanded = true;
        }
    }

    pub(super) fn line(&mut self) -> u32 {
        let (known, line) = self.known_line;
        let newlines = |text: &[u8]| text.iter().filter(|byte| **byte == b'\n').count() as u32;
        let line = if self.position >= known {
            line + newlines(&self.text[known..self.position])
        } else {
            line - newlines(&self.text[self.position..known])
        };
        self.known_line = (self.position, line);
        line
    }

    pub(super) fn error(&mut self, message: impl Into<String>) -> SyntaxError {
        SyntaxError { message: message.into(), line: self.line(), context: None }
    }

    pub(super) fn unclosed(&mut self, closer: char) -> SyntaxError {
        self.error(format!("unexpected EOF while looking for matching `{closer}'"))
    }

    /// Returns a syntax error that names the next token as unexpected.
    pub(super) fn unexpected(&mut self) -> SyntaxError {
        self.skip_blanks();
        let token = match self.peek() {
            None => return self.error("syntax error: unexpected end of file"),
            Some(b'\n') => "newline".into(),
            _ => match OPERATORS.iter().find(|operator| self.is_at(operator)) {
                Some(operator) => (*operator).into(),
                None => self.next_token().to_str_lossy().into_owned(),
            },
        };
        let start = self.text[..self.position].rfind_byte(b'\n').map_or(0, |newline| newline + 1);
        let context = self.text[start..].lines().next().map(BString::from);
        SyntaxError { context, ..self.error(format!("syntax error near unexpected token `{token}'")) }
    }

    pub(super) fn check_depth(&mut self) -> Parsed<()> {
        if sys::is_stack_nearly_full() { Err(self.error("syntax error: nested too deeply")) } else { Ok(()) }
    }
}
