//! The tests, which only look at a file.

use std::cmp::Ordering;
use std::fs;
use std::io;
use std::ops::RangeInclusive;

use super::entry::{Entry, Status};
use super::permissions::Permissions;
use super::time::Nanoseconds;
use crate::glob::Glob;
use crate::regex::Regex;
use crate::system::{self, FileId};

/// A numeric argument: `+N` (more than N), `-N` (less than N) or `N` (exactly N).
#[derive(Clone, Copy)]
pub struct Comparison(pub Ordering, pub u64);

impl Comparison {
    pub fn parse(text: &str) -> Option<Self> {
        let (ordering, digits) = split_sign(text);
        Some(Self(ordering, digits.parse().ok()?))
    }

    pub fn holds(self, value: u64) -> bool {
        value.cmp(&self.1) == self.0
    }
}

pub fn split_sign(text: &str) -> (Ordering, &str) {
    match text.split_at_checked(1) {
        Some(("+", rest)) => (Ordering::Greater, rest),
        Some(("-", rest)) => (Ordering::Less, rest),
        _ => (Ordering::Equal, text),
    }
}

pub enum Predicate {
    Constant(bool),
    Name(Glob),
    Path(Glob),
    LinkTarget(Glob),
    Regex(Box<Regex>),
    /// `-type`, with the letters of the kinds that pass.
    Kind(String),
    /// `-xtype`, which is like `Kind` but follows a symlink exactly when `Kind` does not.
    OtherKind(String),
    Empty,
    Size {
        comparison: Comparison,
        unit: u64,
    },
    Links(Comparison),
    Inode(Comparison),
    SameFile(FileId),
    /// A test on a time: the time's letter (`a`, `c` or `m`), and the range in which the time must lie.
    Time(u8, RangeInclusive<Nanoseconds>),
    Permissions(Permissions),
    /// `-readable` and `-writable`, which hold for everything but a dangling symlink.
    Accessible,
    Executable,
}

impl Predicate {
    pub fn holds(&self, entry: &Entry) -> io::Result<bool> {
        Ok(match self {
            Self::Constant(value) => *value,
            Self::Name(glob) => glob.matches(entry.name()),
            Self::Path(glob) => glob.matches(entry.path),
            Self::LinkTarget(glob) => entry.link_target()?.is_some_and(|target| glob.matches(&target)),
            Self::Regex(regex) => {
                regex.is_match(entry.path.as_bytes()).map_err(|error| io::Error::other(error.to_string()))?
            }
            Self::Kind(kinds) => kinds.contains(entry.kind),
            Self::OtherKind(kinds) => kinds.contains(Status::of(entry.path, !entry.follows)?.kind),
            Self::Empty if entry.kind == 'd' => fs::read_dir(entry.path)?.next().is_none(),
            Self::Empty => entry.kind == 'f' && entry.status()?.size == 0,
            Self::Size { comparison, unit } => comparison.holds(entry.status()?.size.div_ceil(*unit)),
            Self::Links(comparison) => comparison.holds(entry.status()?.links),
            Self::Inode(comparison) => comparison.holds(entry.status()?.inode),
            Self::SameFile(id) => entry.status()?.id == *id,
            Self::Time(letter, range) => range.contains(&entry.status()?.time(*letter)),
            Self::Permissions(permissions) => permissions.accept(entry.mode(), entry.kind == 'd'),
            Self::Accessible => fs::metadata(entry.path).is_ok(),
            Self::Executable => {
                fs::metadata(entry.path).is_ok_and(|target| target.is_dir() || system::is_executable(entry.path))
            }
        })
    }
}
