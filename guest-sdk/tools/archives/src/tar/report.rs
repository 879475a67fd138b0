//! The output of `tar`: listings, warnings, and errors that do not stop the run.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, Write};

use tar::EntryType;

use super::member::Member;
use super::options::Options;
use super::overrides::Account;
use crate::files::{format_time, permission_letters};

pub struct Report<'a> {
    options: &'a Options,
    pub listing: Box<dyn Write>,
    /// The width of the listing's owner and size columns together. It grows when a member needs more room.
    width: usize,
    removed_prefixes: BTreeSet<Vec<u8>>,
    pub has_errors: bool,
    pub has_differences: bool,
}

impl<'a> Report<'a> {
    pub fn new(options: &'a Options, stdout_is_taken: bool) -> Self {
        let listing: Box<dyn Write> = if stdout_is_taken { Box::new(io::stderr()) } else { Box::new(io::stdout()) };
        Self {
            options,
            listing,
            width: 19,
            removed_prefixes: BTreeSet::new(),
            has_errors: false,
            has_differences: false,
        }
    }

    pub fn error(&mut self, message: impl Display) {
        eprintln!("tar: {message}");
        self.has_errors = true;
    }

    /// Lists a member as `-v` asks, under the given name.
    pub fn list(&mut self, member: &Member, name: &[u8]) -> io::Result<()> {
        match self.options.verbosity {
            0 => Ok(()),
            1 => writeln!(self.listing, "{}", quote(name)),
            _ => self.list_details(member, name),
        }
    }

    fn list_details(&mut self, member: &Member, name: &[u8]) -> io::Result<()> {
        let (kind, link) = match member.kind {
            EntryType::Regular => ('-', ""),
            EntryType::Directory => ('d', ""),
            EntryType::Symlink => ('l', " -> "),
            EntryType::Link => ('h', " link to "),
            EntryType::Char => ('c', ""),
            EntryType::Block => ('b', ""),
            EntryType::Fifo => ('p', ""),
            _ => ('?', ""),
        };
        let owner = format!("{}/{}", self.account(&member.owner), self.account(&member.group));
        let size = member.size.to_string();
        self.width = self.width.max(owner.len() + 1 + size.len());
        let width = self.width - owner.len() - 1;
        let time = format_time(member.modified, if self.options.full_time { "%F %T" } else { "%F %H:%M" });
        let permissions = permission_letters(member.mode);
        let (name, target) = (quote(name), quote(&member.target));
        writeln!(self.listing, "{kind}{permissions} {owner} {size:>width$} {time} {name}{link}{target}")
    }

    fn account(&self, account: &Account) -> String {
        if self.options.numeric_owner || account.name.is_empty() {
            account.id.to_string()
        } else {
            account.name.clone()
        }
    }

    /// Removes the start of a name that would lead out of the directory, and warns once for each such prefix.
    pub fn make_relative<'n>(&mut self, name: &'n [u8]) -> &'n [u8] {
        if self.options.absolute_names {
            return name;
        }
        let (mut start, mut offset) = (0, 0);
        for component in name.split_inclusive(|&byte| byte == b'/') {
            if matches!(component, b".." | b"../") || (component == b"/" && offset == start) {
                start = offset + component.len();
            }
            offset += component.len();
        }
        let (prefix, rest) = name.split_at(start);
        if !prefix.is_empty() && self.removed_prefixes.insert(prefix.to_vec()) {
            eprintln!("tar: Removing leading `{}' from member names", quote(prefix));
        }
        if rest.is_empty() { b"." } else { rest }
    }
}

/// A name with backslashes, control characters and invalid bytes escaped.
pub fn quote(name: &[u8]) -> String {
    let octal = |bytes: &[u8]| bytes.iter().map(|byte| format!("\\{byte:03o}")).collect::<String>();
    let mut quoted = String::new();
    for chunk in name.utf8_chunks() {
        for character in chunk.valid().chars() {
            match "\\\x07\x08\t\n\x0b\x0c\r".find(character) {
                Some(index) => quoted.extend(['\\', char::from(b"\\abtnvfr"[index])]),
                None if character.is_control() => quoted += &octal(character.to_string().as_bytes()),
                None => quoted.push(character),
            }
        }
        quoted += &octal(chunk.invalid());
    }
    quoted
}
