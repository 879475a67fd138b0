//! Regular expressions in POSIX's two syntaxes.

use regex_lite::{Regex, RegexBuilder};

use crate::args::Args;
use crate::error::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Fixed,
    Basic,
    Extended,
}

impl Syntax {
    pub fn chosen(args: &Args) -> Syntax {
        match args.last_of(&["fixed-strings", "extended-regexp"]) {
            Some("fixed-strings") => Syntax::Fixed,
            Some(_) => Syntax::Extended,
            None => Syntax::Basic,
        }
    }
}

pub fn compile(pattern: &str, syntax: Syntax, ignore_case: bool) -> Result<Regex> {
    if ignore_case && !pattern.is_ascii() {
        unsupported!("ignoring the case of letters outside ASCII");
    }
    let regex = RegexBuilder::new(&translate(pattern, syntax)).case_insensitive(ignore_case).multi_line(true).build();
    regex.map_err(|error| Error::Unsupported(format!("the pattern '{pattern}' ({error})")))
}

/// Rewrites a pattern in the syntax of `regex_lite`.
fn translate(pattern: &str, syntax: Syntax) -> String {
    if syntax == Syntax::Fixed {
        return regex_lite::escape(pattern);
    }
    let is_swapped = |character: char| syntax == Syntax::Basic && "(){}|+?".contains(character);
    let mut result = String::new();
    let mut characters = pattern.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\\' => match characters.next() {
                Some(next) if is_swapped(next) => result.push(next),
                Some(next) if next.is_ascii_alphabetic() && !"bBsSwW".contains(next) => result.push(next),
                next => result.extend([Some('\\'), next].into_iter().flatten()),
            },
            '[' => {
                result.push('[');
                result.extend(characters.next_if_eq(&'^'));
                result.extend(characters.next_if_eq(&']'));
                while let Some(member) = characters.next() {
                    if member == '[' && characters.peek() == Some(&':') {
                        result.push('[');
                        result.extend(characters.by_ref().take_while(|&c| c != ']').chain([']']));
                        continue;
                    }
                    if "\\[&~".contains(member) {
                        result.push('\\');
                    }
                    result.push(member);
                    if member == ']' {
                        break;
                    }
                }
            }
            '*' if result.is_empty() || result == "^" => result.push_str("\\*"),
            '$' if syntax == Syntax::Basic && characters.peek().is_some_and(|&c| c != '\\') => result.push_str("\\$"),
            '^' if syntax == Syntax::Basic && !result.is_empty() && !result.ends_with(['(', '|']) => {
                result.push_str("\\^")
            }
            _ if is_swapped(character) => result.extend(['\\', character]),
            _ => result.push(character),
        }
    }
    result
}
