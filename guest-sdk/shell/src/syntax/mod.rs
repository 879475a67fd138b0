//! Parses text into commands, and prints commands as text. Nothing here runs anything.

mod assignments;
mod ast;
mod commands;
mod compound;
mod conditions;
mod parameters;
mod parser;
mod print;
mod redirects;
mod words;

pub use ast::*;
pub use conditions::{is_binary_test, is_unary_test};
pub use parser::{Dialect, Parser, SyntaxError};
pub use print::{print_and_or, print_command, print_function};

pub const KEYWORDS: [&str; 22] = [
    "if", "then", "else", "elif", "fi", "case", "esac", "for", "select", "while", "until", "do", "done", "in",
    "function", "time", "{", "}", "!", "[[", "]]", "coproc",
];

pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// Returns the variable name that `text` begins with, which may be empty.
pub fn leading_name(text: &[u8]) -> &str {
    if text.first().is_some_and(u8::is_ascii_digit) {
        return "";
    }
    let length = text.iter().take_while(|byte| is_name_byte(**byte)).count();
    str::from_utf8(&text[..length]).expect("a name is ASCII")
}

/// Returns the text as a string, if all of it is a variable's name.
pub fn as_name(text: &[u8]) -> Option<&str> {
    Some(leading_name(text)).filter(|name| !name.is_empty() && name.len() == text.len())
}

/// Returns the index of the `]` that closes the `[` which `text` begins with.
pub fn closing_bracket(text: &[u8]) -> Option<usize> {
    let (mut depth, mut quote) = (0, None);
    let mut bytes = text.iter().copied().enumerate();
    while let Some((place, byte)) = bytes.next() {
        match byte {
            b'\\' if quote != Some(b'\'') => drop(bytes.next()),
            _ if quote == Some(byte) => quote = None,
            _ if quote.is_some() => {}
            b'\'' | b'"' if text[place + 1..].contains(&byte) => quote = Some(byte),
            b'[' => depth += 1,
            b']' if depth == 1 => return Some(place),
            b']' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// A name, its subscript, and the text after them.
type Reference<'a> = (&'a str, Option<&'a [u8]>, &'a [u8]);

/// Splits off the `name` or `name[subscript]` that `text` begins with.
pub fn split_reference(text: &[u8]) -> Option<Reference<'_>> {
    let name = Some(leading_name(text)).filter(|name| !name.is_empty())?;
    let rest = &text[name.len()..];
    if !rest.starts_with(b"[") {
        return Some((name, None, rest));
    }
    let end = closing_bracket(rest)?;
    Some((name, Some(&rest[1..end]), &rest[end + 1..]))
}
