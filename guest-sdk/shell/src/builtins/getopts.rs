//! `getopts`.

use bstr::{BString, ByteSlice};

use super::flags::after_dashes;
use super::integer;
use crate::state::Shell;
use crate::stop::{Flow, usage_error};
use crate::sys;

/// What one call of `getopts` has found.
enum Found {
    End,
    Option(u8, Option<BString>),
    Unknown(u8),
    MissingValue(u8),
}

/// The position of the next option: at `offset` within the argument at `index`, which counts from 0.
struct Cursor {
    index: usize,
    offset: usize,
}

impl Cursor {
    fn next(&mut self, arguments: &[BString], known: &[u8]) -> Found {
        let Some(argument) = arguments.get(self.index) else {
            self.index = arguments.len();
            return Found::End;
        };
        if self.offset == 0 || self.offset >= argument.len() {
            self.offset = 1;
            if argument == "--" || argument.len() < 2 || argument[0] != b'-' {
                *self = Self { index: self.index + usize::from(argument == "--"), offset: 0 };
                return Found::End;
            }
        }
        let (letter, rest) = (argument[self.offset], &argument[self.offset + 1..]);
        let known_at = if letter == b':' { None } else { known.find_byte(letter) };
        let takes_value = known_at.is_some_and(|index| known.get(index + 1) == Some(&b':'));
        self.offset += 1;
        if rest.is_empty() || takes_value {
            *self = Self { index: self.index + 1, offset: 0 };
        }
        match arguments.get(self.index) {
            _ if known_at.is_none() => Found::Unknown(letter),
            _ if !takes_value => Found::Option(letter, None),
            _ if !rest.is_empty() => Found::Option(letter, Some(rest.into())),
            None => Found::MissingValue(letter),
            Some(value) => {
                self.index += 1;
                Found::Option(letter, Some(value.clone()))
            }
        }
    }
}

pub fn getopts(shell: &mut Shell, arguments: &[BString]) -> Flow {
    let [known, name, given @ ..] = after_dashes(arguments) else {
        return Err(usage_error("usage: getopts optstring name [arg ...]"));
    };
    let number = shell.variables.text("OPTIND").and_then(|text| integer(text)).unwrap_or(1);
    let mut cursor = Cursor { index: usize::try_from(number - 1).unwrap_or(0), offset: shell.option_offset };
    let found = cursor.next(if given.is_empty() { &shell.positional } else { given }, known);
    shell.set("OPTIND", (cursor.index + 1).to_string())?;
    shell.option_offset = cursor.offset;

    // If the option string starts with a colon, the script reports errors itself.
    let is_silent = known.starts_with(b":");
    let complain = |problem: &str, letter: u8| {
        if shell.variables.text("OPTERR").is_none_or(|setting| setting != "0") {
            sys::warn(format!("{}: {problem} -- {}\n", shell.name, char::from(letter)).as_bytes());
        }
        (b'?', None)
    };
    let status = matches!(found, Found::End).into();
    let (letter, value) = match found {
        Found::End => (b'?', None),
        Found::Option(letter, value) => (letter, value),
        Found::Unknown(letter) if is_silent => (b'?', Some(vec![letter].into())),
        Found::MissingValue(letter) if is_silent => (b':', Some(vec![letter].into())),
        Found::Unknown(letter) => complain("illegal option", letter),
        Found::MissingValue(letter) => complain("option requires an argument", letter),
    };
    match value {
        Some(value) => shell.set("OPTARG", value)?,
        None => shell.unset("OPTARG", None)?,
    }
    shell.set_reference(name, vec![letter]).map(|()| status)
}
