//! Redirections and here-documents.

use std::cell::OnceCell;
use std::rc::Rc;

use bstr::{BString, ByteSlice};

use super::parser::{Parsed, Parser};
use super::*;

/// The redirection operators. An operator comes before any shorter operator that is its prefix.
const OPERATORS: [(&str, Operator); 12] = [
    ("<<<", Operator::HereString),
    ("<<-", Operator::IndentedHereDocument),
    ("<<", Operator::HereDocument),
    ("<&", Operator::CopyInput),
    ("<>", Operator::ReadWrite),
    ("<", Operator::Read),
    (">>", Operator::Append),
    (">&", Operator::CopyOutput),
    (">|", Operator::Clobber),
    (">", Operator::Write),
    ("&>>", Operator::AppendBoth),
    ("&>", Operator::WriteBoth),
];

/// A here-document whose text starts on the next line.
pub(super) struct PendingDocument {
    delimiter: BString,
    strips_tabs: bool,
    joins_lines: bool,
    text: Rc<OnceCell<BString>>,
}

impl Operator {
    pub fn text(self) -> &'static str {
        OPERATORS.iter().find(|(_, operator)| *operator == self).map_or("", |(text, _)| text)
    }
}

impl Redirect {
    pub(super) fn stderr_to_stdout() -> Self {
        let target = Word { parts: vec![Part::Literal("1".into())], source: "1".into(), unquoted: None };
        Self { from: Redirected::Number(2), operator: Operator::CopyOutput, target, document: None }
    }

    /// Returns whether any part of the delimiter is quoted, in which case the here-document is not expanded.
    pub fn has_quoted_delimiter(&self) -> bool {
        self.target.source.find_byteset(b"'\"\\").is_some()
    }

    pub fn delimiter(&self) -> BString {
        let (mut delimiter, mut quote) = (BString::default(), None);
        let mut bytes = self.target.source.iter().copied();
        while let Some(byte) = bytes.next() {
            match byte {
                b'\\' if quote != Some(b'\'') => delimiter.extend(bytes.next()),
                _ if quote == Some(byte) => quote = None,
                b'\'' | b'"' if quote.is_none() => quote = Some(byte),
                _ => delimiter.push(byte),
            }
        }
        delimiter
    }
}

impl Parser {
    /// Reads a redirection. If no redirection comes next, nothing is read.
    pub(super) fn redirect(&mut self) -> Parsed<Option<Redirect>> {
        let token = self.next_token();
        let from = match token {
            [] => Redirected::Default,
            [b'0'..=b'9', ..] => match token.to_str_lossy().parse() {
                Ok(number) => Redirected::Number(number),
                Err(_) => return Ok(None),
            },
            [b'{', name @ .., b'}'] if matches!(split_reference(name), Some((_, _, []))) => {
                Redirected::Variable(name.into())
            }
            _ => return Ok(None),
        };
        let (length, start) = (token.len(), self.position);
        self.position += length;
        let found = OPERATORS.iter().find(|(text, _)| self.is_at(text) && (length == 0 || !text.starts_with('&')));
        let (text, operator) = match found {
            Some(&found) if !self.is_at_process_substitution() => found,
            _ => {
                self.position = start;
                return Ok(None);
            }
        };
        self.position += text.len();
        let mut redirect = Redirect { from, operator, target: self.word()?, document: None };
        if matches!(operator, Operator::HereDocument | Operator::IndentedHereDocument) {
            self.pending_documents.push(PendingDocument {
                delimiter: redirect.delimiter(),
                strips_tabs: operator == Operator::IndentedHereDocument,
                joins_lines: !redirect.has_quoted_delimiter(),
                text: redirect.document.insert(Rc::default()).clone(),
            });
        }
        Ok(Some(redirect))
    }

    /// Reads the here-documents of the line that has just ended.
    pub(super) fn read_documents(&mut self) {
        for document in std::mem::take(&mut self.pending_documents) {
            let text = self.read_document(&document);
            document.text.get_or_init(|| text);
        }
    }

    fn read_document(&mut self, document: &PendingDocument) -> BString {
        let first_line = self.line().saturating_sub(1);
        let mut text = BString::default();
        while self.raw(0).is_some() {
            while document.strips_tabs && self.raw(0) == Some(b'\t') {
                self.position += 1;
            }
            let start = self.position;
            let line = self.document_line(document.joins_lines);
            if line == document.delimiter {
                return text;
            }
            // bash lets a command substitution close on the delimiter's line.
            let rest = line.strip_prefix(document.delimiter.as_slice());
            if self.substitution_depth > 0 && rest.is_some_and(|rest| rest.starts_with(b")")) {
                self.position = start + document.delimiter.len();
                return text;
            }
            text.extend(line.iter().chain(b"\n"));
        }
        let wanted = &document.delimiter;
        self.warnings.push(format!("here-document at line {first_line} delimited by end-of-file (wanted `{wanted}')"));
        text
    }

    fn document_line(&mut self, joins_lines: bool) -> BString {
        let mut line = BString::default();
        while let Some(byte) = self.next_raw().filter(|byte| *byte != b'\n') {
            if byte != b'\\' || !joins_lines {
                line.push(byte);
                continue;
            }
            match self.next_raw() {
                Some(b'\n') => {}
                escaped => line.extend([byte].into_iter().chain(escaped)),
            }
        }
        line
    }
}
