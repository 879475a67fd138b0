//! The argument of `-perm`.

use crate::error::{Result, bail};
use crate::text::quote;

enum Rule {
    Exactly,
    AllOf,
    AnyOf,
}

pub struct Permissions {
    rule: Rule,
    for_files: u32,
    /// The mode to compare folders with. It differs from `for_files` if the mode has an `X`.
    for_folders: u32,
}

impl Permissions {
    pub fn parse(text: &str) -> Result<Self> {
        let (rule, mode) = match text.split_at_checked(1) {
            Some(("-", mode)) => (Rule::AllOf, mode),
            Some(("/", mode)) => (Rule::AnyOf, mode),
            _ => (Rule::Exactly, text),
        };
        match (parse_mode(mode, false), parse_mode(mode, true)) {
            (Some(for_files), Some(for_folders)) => Ok(Self { rule, for_files, for_folders }),
            _ => bail!("invalid mode {}", quote(text)),
        }
    }

    pub fn accept(&self, mode: u32, is_folder: bool) -> bool {
        let wanted = if is_folder { self.for_folders } else { self.for_files };
        match self.rule {
            Rule::Exactly => mode == wanted,
            Rule::AllOf => mode & wanted == wanted,
            Rule::AnyOf => wanted == 0 || mode & wanted != 0,
        }
    }
}

/// Reads a mode as `chmod` does, starting from no permissions.
fn parse_mode(text: &str, is_folder: bool) -> Option<u32> {
    const OPERATORS: [char; 3] = ['+', '-', '='];
    if text.starts_with(|first: char| first.is_ascii_digit()) {
        return u32::from_str_radix(text, 8).ok().filter(|&mode| mode <= 0o7777);
    }
    let mut mode = 0;
    for clause in text.split(',') {
        let mut parts = clause.split(OPERATORS);
        let affected = match parts.next()? {
            "" => 0o7777,
            users => users.chars().try_fold(0, |bits, user| Some(bits | bits_of_user(user)?))?,
        };
        if !clause.contains(OPERATORS) {
            return None;
        }
        for (operator, letters) in clause.matches(OPERATORS).zip(parts) {
            let add = |bits, letter| Some(bits | bits_of_permission(letter, mode, is_folder)?);
            let bits = letters.chars().try_fold(0, add)? & affected;
            mode = match operator {
                "+" => mode | bits,
                "-" => mode & !bits,
                _ => mode & !affected | bits,
            };
        }
    }
    Some(mode)
}

fn bits_of_user(letter: char) -> Option<u32> {
    Some([0o4700, 0o2070, 0o1007, 0o7777]["ugoa".find(letter)?])
}

fn bits_of_permission(letter: char, mode: u32, is_folder: bool) -> Option<u32> {
    Some(match letter {
        'r' => 0o444,
        'w' => 0o222,
        'X' if !is_folder && mode & 0o111 == 0 => 0,
        'x' | 'X' => 0o111,
        's' => 0o6000,
        't' => 0o1000,
        'u' => (mode >> 6 & 7) * 0o111,
        'g' => (mode >> 3 & 7) * 0o111,
        'o' => (mode & 7) * 0o111,
        _ => return None,
    })
}
