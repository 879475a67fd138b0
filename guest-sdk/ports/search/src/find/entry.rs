//! A file that has been found.

use std::cell::OnceCell;
use std::fs;
use std::io;

use rustix::fs::FileType;

use super::time::{self, Nanoseconds};
use crate::system::{self, FileId};

/// The sandbox has one user and one group, which have this name and the number 0.
pub const OWNER: &str = "root";
const BLOCK_SIZE: u64 = 4096;

pub struct Entry<'a> {
    pub path: &'a str,
    /// The length in bytes of the starting point, with which the path begins.
    pub root_length: usize,
    pub depth: usize,
    /// Whether a symlink stands for its target.
    pub follows: bool,
    /// The file's kind, as a letter of `-type`.
    pub kind: char,
    /// The file's status. It is read on first use, since most searches never need it.
    status: OnceCell<Status>,
}

#[derive(Clone, Copy)]
pub struct Status {
    pub id: FileId,
    pub kind: char,
    pub device: u64,
    pub inode: u64,
    pub links: u64,
    pub size: u64,
    accessed: Nanoseconds,
    modified: Nanoseconds,
    changed: Nanoseconds,
}

impl Status {
    /// Reads a file's status. A dangling symlink stands for itself, even if links are followed.
    pub fn of(path: &str, follows: bool) -> io::Result<Self> {
        let path = system::non_empty(path)?;
        let (status, metadata) = match follows.then(|| fs::metadata(path)) {
            Some(Ok(metadata)) => (rustix::fs::stat(path)?, metadata),
            Some(Err(error)) if !system::is_missing(&error) => return Err(error),
            _ => (rustix::fs::lstat(path)?, fs::symlink_metadata(path)?),
        };
        let kind = match FileType::from_raw_mode(status.st_mode) {
            FileType::RegularFile => 'f',
            FileType::Directory => 'd',
            FileType::Symlink => 'l',
            FileType::CharacterDevice => 'c',
            FileType::BlockDevice => 'b',
            _ => 'p',
        };
        Ok(Self {
            id: status.into(),
            kind,
            device: status.st_dev as _,
            inode: status.st_ino as _,
            links: status.st_nlink as _,
            size: metadata.len(),
            accessed: time::since_epoch(metadata.accessed()?),
            modified: time::since_epoch(metadata.modified()?),
            // On WASI, `created` is the time of the last change of status.
            changed: time::since_epoch(metadata.created()?),
        })
    }

    /// Returns the time that the letter `a`, `c` or `m` stands for.
    pub fn time(&self, letter: u8) -> Nanoseconds {
        match letter {
            b'a' => self.accessed,
            b'c' => self.changed,
            _ => self.modified,
        }
    }

    /// Returns the space that the file would take on a usual disk.
    pub fn kibibytes(&self) -> u64 {
        if self.kind == 'l' { 0 } else { self.size.next_multiple_of(BLOCK_SIZE) / 1024 }
    }
}

impl<'a> Entry<'a> {
    pub fn new(
        path: &'a str,
        root_length: usize,
        depth: usize,
        follows: bool,
        listed_kind: Option<fs::FileType>,
    ) -> io::Result<Self> {
        let mut entry = Self { path, root_length, depth, follows, kind: 'f', status: OnceCell::new() };
        if !listed_kind.is_some_and(|kind| kind.is_file()) {
            entry.kind = entry.status()?.kind;
        }
        Ok(entry)
    }

    pub fn status(&self) -> io::Result<Status> {
        if let Some(status) = self.status.get() {
            return Ok(*status);
        }
        let status = Status::of(self.path, self.follows)?;
        Ok(*self.status.get_or_init(|| status))
    }

    /// Splits the path into its parent, if it has one, and its last part with any trailing slashes.
    pub fn split(&self) -> (Option<&'a str>, &'a str) {
        match self.path.trim_end_matches('/').rfind('/') {
            Some(slash) => (Some(&self.path[..slash]), &self.path[slash + 1..]),
            None => (None, self.path),
        }
    }

    pub fn name(&self) -> &'a str {
        match self.split().1.trim_end_matches('/') {
            "" => "/",
            name => name,
        }
    }

    pub fn mode(&self) -> u32 {
        match self.kind {
            'l' => 0o777,
            'd' => 0o755,
            'f' if system::is_executable(self.path) => 0o755,
            'f' => 0o644,
            _ => 0o666,
        }
    }

    /// Returns the symlink's target, or `None` if the file is not a symlink.
    pub fn link_target(&self) -> io::Result<Option<String>> {
        if self.kind == 'l' { Ok(Some(fs::read_link(self.path)?.display().to_string())) } else { Ok(None) }
    }
}
