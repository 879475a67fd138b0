//! Translates POSIX's basic regular expressions and file name patterns for `regex_lite`.

use regex_lite::{Regex, escape};

use crate::error::Error;

pub fn basic_regex(pattern: &str) -> Result<Regex, Error> {
    let invalid = || Error::Pattern(pattern.to_owned());
    let mut regex = String::new();
    let mut rest = pattern;
    let mut at_start = true;
    while let Some(character) = take(&mut rest) {
        let was_at_start = std::mem::replace(&mut at_start, false);
        match character {
            '\\' => match take(&mut rest).ok_or_else(invalid)? {
                operator @ ('(' | '|') => {
                    regex.push(operator);
                    at_start = true;
                }
                '{' if rest.starts_with(',') => regex += "{0",
                operator @ (')' | '{' | '}' | '+' | '?') => regex.push(operator),
                class @ ('w' | 'W' | 's' | 'S' | 'b' | 'B' | '<' | '>') => regex.extend(['\\', class]),
                '1'..='9' | '`' | '\'' => return Err(invalid()),
                literal => regex += &escape(&literal.to_string()),
            },
            '[' => regex += &bracket(&mut rest, &['^']).ok_or_else(invalid)?,
            '^' if was_at_start => {
                regex.push('^');
                at_start = rest.starts_with('*');
            }
            '$' if rest.is_empty() || rest.starts_with("\\)") || rest.starts_with("\\|") => regex.push('$'),
            '*' if !was_at_start => regex.push('*'),
            '.' => regex.push('.'),
            literal => regex += &escape(&literal.to_string()),
        }
    }
    Regex::new(&regex).map_err(|_| invalid())
}

pub fn glob(pattern: &str) -> Result<Regex, Error> {
    let mut regex = String::from("(?s)^");
    let mut rest = pattern;
    while let Some(character) = take(&mut rest) {
        match character {
            '*' => regex += ".*",
            '?' => regex += ".",
            '[' => regex += bracket(&mut rest, &['^', '!']).as_deref().unwrap_or("\\["),
            '\\' => regex += &escape(&take(&mut rest).unwrap_or('\\').to_string()),
            literal => regex += &escape(&literal.to_string()),
        }
    }
    Regex::new(&(regex + "$")).map_err(|_| Error::Pattern(pattern.to_owned()))
}

/// Consumes and translates what follows a `[`. Consumes nothing if the bracket is never closed.
fn bracket(source: &mut &str, negations: &[char]) -> Option<String> {
    let mut rest = *source;
    let mut class = String::from("[");
    if let Some(after) = rest.strip_prefix(negations) {
        class.push('^');
        rest = after;
    }
    let opening_length = class.len();
    loop {
        match take(&mut rest)? {
            ']' if class.len() > opening_length => break,
            '[' if rest.starts_with(':') => {
                let (name, after) = rest.split_once(']')?;
                class += &format!("[{name}]");
                rest = after;
            }
            '-' => class.push('-'),
            literal => class += &escape(&literal.to_string()),
        }
    }
    *source = rest;
    Some(class + "]")
}

fn take(text: &mut &str) -> Option<char> {
    let character = text.chars().next()?;
    *text = &text[character.len_utf8()..];
    Some(character)
}
