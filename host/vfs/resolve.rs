//! From a path to an inode.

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

/// The end of a path, which may not exist yet.
pub(super) struct Place {
    pub dir: Ino,
    /// `.` if the path ends in `.` or `..`.
    pub name: String,
    pub ino: Option<Ino>,
    pub ends_in_slash: bool,
}

impl Vfs {
    pub fn lookup(&mut self, at: At, path: &str, follow: Follow) -> FsResult<Ino> {
        let follow = if path.ends_with('/') { Follow::Yes } else { follow };
        let place = self.place(at, path, follow)?;
        self.existing(&place)
    }

    pub(super) fn existing(&self, place: &Place) -> FsResult<Ino> {
        let ino = place.ino.ok_or(FsError::NotFound)?;
        if place.ends_in_slash && self.kind(ino) != Kind::Dir { Err(FsError::NotDir) } else { Ok(ino) }
    }

    pub(super) fn place(&mut self, mut at: At, path: &str, follow: Follow) -> FsResult<Place> {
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
                    return Ok(Place { dir: at.dir, name: name.into(), ino, ends_in_slash: !after.is_empty() });
                }
                at.dir = ino.ok_or(FsError::NotFound)?;
            }
        }
        Err(FsError::Loop)
    }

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
