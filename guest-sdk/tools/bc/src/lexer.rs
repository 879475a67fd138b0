//! Splits source into tokens. Lines are read only on demand, so that each line is answered before the next is read.

use std::collections::VecDeque;
use std::io::{self, BufRead, Cursor};

use crate::error::SyntaxError;

/// The operators and punctuation marks. Longer symbols come before their prefixes.
const SYMBOLS: [&str; 33] = [
    "++", "--", "+=", "-=", "*=", "/=", "%=", "^=", "==", "!=", "<=", ">=", "&&", "||", "+", "-", "*", "/", "%", "^",
    "=", "<", ">", "!", "(", ")", "[", "]", "{", "}", ",", ";", "\n",
];
const KEYWORDS: [&str; 22] = [
    "auto", "break", "continue", "define", "else", "for", "halt", "ibase", "if", "last", "length", "limits", "obase",
    "print", "quit", "read", "return", "scale", "sqrt", "void", "warranty", "while",
];

pub enum Source {
    File(Cursor<Vec<u8>>),
    /// The standard input, which is not held locked because `read()` also reads from it.
    Stdin,
}

#[derive(Clone, PartialEq)]
pub enum Token {
    /// A keyword, an operator or a punctuation mark.
    Symbol(&'static str),
    Name(String),
    Number(String),
    Text(Vec<u8>),
    End,
}

pub struct Lexer {
    source: Source,
    line: VecDeque<u8>,
    line_number: usize,
    peeked: Option<Token>,
    open_braces: usize,
    at_line_start: bool,
}

impl Lexer {
    pub fn new(source: Source) -> Self {
        Self { source, line: VecDeque::new(), line_number: 0, peeked: None, open_braces: 0, at_line_start: true }
    }

    pub fn line_number(&self) -> usize {
        self.line_number
    }

    pub fn peek(&mut self) -> Result<&Token, SyntaxError> {
        let token = self.next()?;
        Ok(self.peeked.insert(token))
    }

    pub fn next(&mut self) -> Result<Token, SyntaxError> {
        if let Some(token) = self.peeked.take() {
            return Ok(token);
        }
        self.at_line_start = false;
        let token = self.scan()?;
        match token {
            Token::Symbol("{") => self.open_braces += 1,
            Token::Symbol("}") => self.open_braces = self.open_braces.saturating_sub(1),
            Token::Symbol("\n") => self.at_line_start = true,
            _ => {}
        }
        Ok(token)
    }

    /// Skips to the end of the line, or of the block that the error is in, so that no part of that block runs.
    pub fn skip_failed_item(&mut self) {
        self.peeked = None;
        while !self.at_line_start || self.open_braces > 0 {
            if matches!(self.next(), Ok(Token::End) | Err(SyntaxError::Io(_))) {
                break;
            }
        }
    }

    /// The next byte, without consuming it.
    fn byte(&mut self) -> io::Result<Option<u8>> {
        if self.line.is_empty() {
            let mut line = Vec::new();
            match &mut self.source {
                Source::File(text) => text.read_until(b'\n', &mut line)?,
                Source::Stdin => io::stdin().lock().read_until(b'\n', &mut line)?,
            };
            self.line_number += usize::from(!line.is_empty());
            self.line = line.into();
        }
        Ok(self.line.front().copied())
    }

    fn accept(&mut self, text: &str) -> bool {
        let is_next = self.line.iter().take(text.len()).eq(text.as_bytes());
        if is_next {
            self.line.drain(..text.len());
        }
        is_next
    }

    fn scan(&mut self) -> Result<Token, SyntaxError> {
        while let Some(byte) = self.byte()? {
            if self.accept(" ") || self.accept("\t") || self.accept("\\\n") {
                continue;
            } else if self.accept("#") {
                self.line.retain(|&byte| byte == b'\n');
            } else if self.accept("/*") {
                self.until("*/", "a comment")?;
            } else if self.accept("\"") {
                return Ok(Token::Text(self.until("\"", "a string")?));
            } else if matches!(byte, b'0'..=b'9' | b'A'..=b'Z' | b'.') {
                return self.number();
            } else if byte.is_ascii_lowercase() {
                return self.word();
            } else if let Some(symbol) = SYMBOLS.into_iter().find(|symbol| self.accept(symbol)) {
                return Ok(Token::Symbol(symbol));
            } else {
                self.line.pop_front();
                return Err(SyntaxError::IllegalCharacter(byte));
            }
        }
        Ok(Token::End)
    }

    fn until(&mut self, closer: &str, what: &'static str) -> Result<Vec<u8>, SyntaxError> {
        let mut text = Vec::new();
        while self.byte()?.is_some() {
            if self.accept(closer) {
                return Ok(text);
            }
            text.extend(self.line.pop_front());
        }
        Err(SyntaxError::Unclosed(what))
    }

    fn number(&mut self) -> Result<Token, SyntaxError> {
        let mut text = String::new();
        while let Some(byte) = self.byte()? {
            if byte.is_ascii_digit() || byte.is_ascii_uppercase() || (byte == b'.' && !text.contains('.')) {
                text.extend(self.line.pop_front().map(char::from));
            } else if !self.accept("\\\n") {
                break;
            }
        }
        Ok(if text == "." { Token::Symbol("last") } else { Token::Number(text) })
    }

    fn word(&mut self) -> Result<Token, SyntaxError> {
        let length = self.line.iter().take_while(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_')).count();
        let word: String = self.line.drain(..length).map(char::from).collect();
        Ok(match KEYWORDS.into_iter().find(|keyword| *keyword == word) {
            Some(keyword) => Token::Symbol(keyword),
            None => Token::Name(word),
        })
    }
}
