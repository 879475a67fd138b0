//! Resolves a path to an inode, following symlinks and `..`.

use super::{Body, FsError, FsResult, Ino, Kind, ROOT, Vfs};
use crate::ledger::price;
use crate::store::MAX_NAME_BYTES;

pub(super) const MAX_PATH_BYTES: usize = 4096;
const MAX_SYMLINKS: usize = 40;

/// Where a path starts, and the directory that `..` may not leave.
#[derive(Clone, Copy)]
pub(crate) struct At {
    pub dir: Ino,
    pub ceiling: Ino,
}

impl At {
    pub const ROOT: Self = Self::anywhere_from(ROOT);

    pub const fn anywhere_from(dir: Ino) -> Self {
        Self { dir, ceiling: ROOT }
    }
}

/// Whether a symlink at the end of a path is followed.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Follow {
    Yes,
    No,
}

/// The last name of a resolved path, and the directory that the name is in.
pub(super) struct PathEnd {
    pub dir: Ino,
    /// The last name, or `.` if the path ends in `.` or `..`.
    pub name: String,
    /// What the name stands for, if it exists.
    pub ino: Option<Ino>,
    pub ends_in_slash: bool,
}

impl Vfs {
    pub fn lookup(&mut self, at: At, path: &str, follow: Follow) -> FsResult<Ino> {
        let follow = if path.ends_with('/') { Follow::Yes } else { follow };
        let end = self.resolve(at, path, follow)?;
        self.existing(&end)
    }

    /// The inode at the end of a path. It must exist, and be a directory if the path ends in a slash.
    pub(super) fn existing(&self, end: &PathEnd) -> FsResult<Ino> {
        let ino = end.ino.ok_or(FsError::NotFound)?;
        if end.ends_in_slash && self.kind(ino) != Kind::Dir { Err(FsError::NotDir) } else { Ok(ino) }
    }

    /// Follows a path up to its last name, which need not exist. Each symlink restarts the walk with a new path.
    pub(super) fn resolve(&mut self, mut at: At, path: &str, follow: Follow) -> FsResult<PathEnd> {
        if path.contains('\0') {
            return Err(FsError::Invalid);
        }
        if path.len() > MAX_PATH_BYTES {
            return Err(FsError::NameTooLong);
        }
        let mut path = path.to_owned();
        'restart: for _ in 0..=MAX_SYMLINKS {
            if path.is_empty() {
                return Err(FsError::NotFound);
            }
            if path.starts_with('/') {
                at = At::ROOT;
            }
            let mut rest = path.trim_start_matches('/');
            loop {
                let (name, after) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
                rest = after.trim_start_matches('/');
                let (name, ino) = self.step(at, name)?;
                let is_last = rest.is_empty();
                if let Some(Body::Symlink(target)) = ino.map(|ino| &self.inodes[&ino].body)
                    && (!is_last || follow == Follow::Yes)
                {
                    self.ledger.charge_each((target.len() + after.len()) as u64, price::BYTE)?;
                    path = format!("{target}{after}");
                    continue 'restart;
                }
                if is_last {
                    return Ok(PathEnd { dir: at.dir, name: name.into(), ino, ends_in_slash: !after.is_empty() });
                }
                at.dir = ino.ok_or(FsError::NotFound)?;
            }
        }
        Err(FsError::Loop)
    }

    /// Looks up one name of a path. Also returns the name, with `.` in place of `..`.
    fn step<'a>(&mut self, at: At, name: &'a str) -> FsResult<(&'a str, Option<Ino>)> {
        self.directory(at.dir)?;
        self.ledger.charge(price::NAME)?;
        match name {
            "" | "." => Ok((".", Some(at.dir))),
            // As on Linux, the root of the mounts is its own parent.
            ".." if at.dir == ROOT && !self.is_bare() => Ok((".", Some(ROOT))),
            ".." if at.dir == at.ceiling || at.dir == ROOT => Err(FsError::Escapes),
            ".." => Ok((".", Some(self.parent(at.dir)?))),
            _ if name.len() > MAX_NAME_BYTES => Err(FsError::NameTooLong),
            _ => Ok((name, self.child(at.dir, name)?)),
        }
    }
}
