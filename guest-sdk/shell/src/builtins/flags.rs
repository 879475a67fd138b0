//! Parses the options of a builtin.

use bstr::BString;

use crate::stop::{Flow, usage_error};

pub(super) struct Flags<'a> {
    /// Each letter that was given, with its value if it takes one.
    given: Vec<(u8, &'a [u8])>,
    pub operands: &'a [BString],
}

impl<'a> Flags<'a> {
    /// Parses the options. `known` lists their letters as for `getopts`, with a colon after each that takes a value.
    pub fn parse(mut arguments: &'a [BString], known: &str) -> Flow<Self> {
        let mut given = Vec::new();
        while let [argument, rest @ ..] = arguments
            && let [b'-', _, ..] = argument[..]
        {
            arguments = rest;
            if argument == "--" {
                break;
            }
            let mut letters = &argument[1..];
            while let [letter, after @ ..] = letters {
                let name = char::from(*letter);
                let index = match known.find(name) {
                    Some(index) if name != ':' => index,
                    _ => return Err(usage_error(format!("-{name}: invalid or unsupported option"))),
                };
                letters = after;
                let mut value = &[][..];
                if known[index + 1..].starts_with(':') {
                    value = std::mem::take(&mut letters);
                    if value.is_empty() {
                        let missing = || usage_error(format!("-{name}: option requires an argument"));
                        value = arguments.split_off_first().ok_or_else(missing)?;
                    }
                }
                given.push((*letter, value));
            }
        }
        Ok(Self { given, operands: arguments })
    }

    pub fn has(&self, letter: u8) -> bool {
        self.value(letter).is_some()
    }

    pub fn value(&self, letter: u8) -> Option<&'a [u8]> {
        self.given.iter().rfind(|(given, _)| *given == letter).map(|(_, value)| *value)
    }

    /// Returns whichever of these letters was given last.
    pub fn last_of(&self, letters: &[u8]) -> Option<u8> {
        self.given.iter().map(|(letter, _)| *letter).rfind(|letter| letters.contains(letter))
    }
}

/// Returns the arguments without a leading `--`, for a builtin that has no options.
pub(super) fn after_dashes(arguments: &[BString]) -> &[BString] {
    &arguments[usize::from(arguments.first().is_some_and(|first| first == "--"))..]
}
