//! Finding files, and comparing their modification times.

use std::fs;
use std::time::{Duration, SystemTime};

use crate::error::Result;
use crate::rules::Attribute;
use crate::{Make, text};

/// The time, since 1970, that the sandbox reports for a file that it was given without a modification time.
const GIVEN_TIME: Duration = Duration::from_secs(1_735_689_600);

/// A file's modification time. Later is greater.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub enum Age {
    Missing,
    /// Older than any file, because `-o` names the file.
    Ancient,
    Modified(SystemTime),
    /// Newer than any file, because `-W` names the file or a dry run has remade it.
    JustMade,
}

impl Age {
    pub fn of(path: &str) -> Self {
        fs::metadata(path).and_then(|metadata| metadata.modified()).map_or(Self::Missing, Self::Modified)
    }

    /// Whether a prerequisite of this age makes a target of the other age out of date.
    pub fn outdates(self, target: Self) -> bool {
        self == Self::Missing || self.may_be_newer_than(target)
    }

    /// Whether this age may be later than `other`. True if both are `GIVEN_TIME`: a needless build beats a stale file.
    pub fn may_be_newer_than(self, other: Self) -> bool {
        let given = Self::Modified(SystemTime::UNIX_EPOCH + GIVEN_TIME);
        self > other || (self == given && other == given)
    }
}

#[derive(Clone)]
pub struct Found {
    /// The file's own name, or the path at which `vpath` or `VPATH` found the file.
    pub path: String,
    pub age: Age,
}

impl Make {
    pub(super) fn find_file(&mut self, name: &str) -> Result<Found> {
        if let Some(found) = self.progress.found.get(name) {
            return Ok(found.clone());
        }
        let existing = if self.rules.has(name, Attribute::Phony) { None } else { self.search(name)? };
        let mut found = existing.unwrap_or(Found { path: name.to_owned(), age: Age::Missing });
        let path = text::strip_current_directory(&found.path);
        let is_in =
            |list: &[String]| list.iter().any(|other| [name, path].contains(&text::strip_current_directory(other)));
        if is_in(&self.options.old_files) {
            found.age = Age::Ancient;
        } else if is_in(&self.options.new_files) {
            found.age = Age::JustMade;
        }
        self.progress.found.insert(name.to_owned(), found.clone());
        Ok(found)
    }

    /// Looks for a file in the working directory, and then in the directories of `vpath` and `VPATH`.
    pub(super) fn search(&mut self, name: &str) -> Result<Option<Found>> {
        let age = Age::of(name);
        if age != Age::Missing {
            return Ok(Some(Found { path: name.to_owned(), age }));
        }
        if name.starts_with('/') {
            return Ok(None);
        }
        let matching = self.rules.search_paths.iter().filter(|(pattern, _)| pattern.stem(name).is_some());
        let mut directories = text::join(matching.map(|(_, directories)| directories));
        if self.variables.get("VPATH").is_some() {
            directories = format!("{directories} {}", self.value_of("VPATH")?);
        }
        for directory in directories.replace(':', " ").split_ascii_whitespace() {
            let path = format!("{}/{name}", directory.trim_end_matches('/'));
            let age = Age::of(&path);
            let will_be_made = self.rules.is_target(&path) && !self.rules.is_target(name);
            if age != Age::Missing || will_be_made {
                return Ok(Some(Found { path, age }));
            }
        }
        Ok(None)
    }
}
