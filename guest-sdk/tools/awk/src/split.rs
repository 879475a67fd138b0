//! The ways to cut a text into fields.

use std::ops::Range;
use std::rc::Rc;

use crate::regex::Regex;
use crate::text::{self, Text};

#[derive(Clone, Default)]
pub enum Splitter {
    #[default]
    Blanks,
    Byte(u8),
    Characters,
    /// A pattern that matches the text between fields.
    Separator(Rc<Regex>),
    /// A pattern that matches the fields themselves, as in `FPAT`.
    Content(Rc<Regex>),
    /// For each field, the characters to skip and to take, as in `FIELDWIDTHS`.
    Widths(Rc<[(usize, usize)]>),
    Csv,
}

impl Splitter {
    /// Returns the splitter for a value of `FS`, or `None` if the value is a regular expression.
    pub fn simple(separator: &[u8]) -> Option<Self> {
        match separator {
            b"" => Some(Self::Characters),
            b" " => Some(Self::Blanks),
            [byte] => Some(Self::Byte(*byte)),
            _ => None,
        }
    }

    /// Reads a value of `FIELDWIDTHS`, such as `3 2:5 *`.
    pub fn widths(list: &str) -> Option<Self> {
        let parse = |item: &str| {
            let (skip, width) = item.split_once(':').unwrap_or(("0", item));
            Some((skip.parse().ok()?, if width == "*" { usize::MAX } else { width.parse().ok()? }))
        };
        list.split_whitespace().map(parse).collect::<Option<_>>().map(Self::Widths)
    }

    /// Appends the byte range of each field of `text` to `fields`.
    pub fn split(&self, text: &[u8], ignores_case: bool, fields: &mut Vec<Range<usize>>) {
        if text.is_empty() {
            return;
        }
        match self {
            Self::Blanks => split_at_blanks(text, fields),
            Self::Byte(separator) => split_at_bytes(text, fields, |byte| byte == *separator),
            Self::Characters => match text::multibyte(text) {
                Some(text) => fields.extend(text.char_indices().map(|(at, letter)| at..at + letter.len_utf8())),
                None => fields.extend((0..text.len()).map(|at| at..at + 1)),
            },
            Self::Separator(regex) => {
                let mut start = 0;
                for found in regex.matcher_for(text, ignores_case).find_all(text).filter(|found| !found.is_empty()) {
                    fields.push(start..found.start);
                    start = found.end;
                }
                fields.push(start..text.len());
            }
            Self::Content(regex) => fields.extend(regex.matcher_for(text, ignores_case).find_all(text)),
            Self::Widths(widths) => split_by_widths(text, widths, fields),
            Self::Csv => {
                let mut is_quoted = false;
                split_at_bytes(text, fields, |byte| {
                    is_quoted ^= byte == b'"';
                    byte == b',' && !is_quoted
                });
            }
        }
    }

    /// The value of a field that [`Self::split`] has found.
    pub fn field(&self, text: &Text, place: Range<usize>) -> Text {
        let field = text.slice(place);
        if let Self::Csv = self
            && let [b'"', quoted @ .., b'"'] = &field[..]
        {
            let mut content = Vec::new();
            let mut bytes = quoted.iter().copied().peekable();
            while let Some(byte) = bytes.next() {
                bytes.next_if(|&next| byte == b'"' && next == b'"');
                content.push(byte);
            }
            return content.into();
        }
        field
    }
}

fn split_at_blanks(text: &[u8], fields: &mut Vec<Range<usize>>) {
    let is_blank = |byte: u8| byte <= b' ' && matches!(byte, b' ' | b'\t' | b'\n');
    let mut at = 0;
    while at < text.len() {
        let start = at;
        while at < text.len() && !is_blank(text[at]) {
            at += 1;
        }
        if at > start {
            fields.push(start..at);
        }
        at += 1;
    }
}

fn split_at_bytes(text: &[u8], fields: &mut Vec<Range<usize>>, mut is_separator: impl FnMut(u8) -> bool) {
    let mut start = 0;
    for (at, &byte) in text.iter().enumerate() {
        if is_separator(byte) {
            fields.push(start..at);
            start = at + 1;
        }
    }
    fields.push(start..text.len());
}

fn split_by_widths(text: &[u8], widths: &[(usize, usize)], fields: &mut Vec<Range<usize>>) {
    let mut end = 0;
    for &(skip, width) in widths {
        let start = end + text::prefix_length(&text[end..], skip);
        if start == text.len() {
            break;
        }
        end = start + text::prefix_length(&text[start..], width);
        fields.push(start..end);
    }
}
