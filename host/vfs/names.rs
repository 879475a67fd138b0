//! Making, moving and removing names.

use super::resolve::{MAX_PATH_BYTES, PathEnd};
use super::{At, Body, Directory, Follow, FsError, FsResult, Ino, Kind, Vfs};
use crate::ledger::{Space, price};
use crate::store::MAX_DEPTH;

impl Vfs {
    pub fn create_dir(&mut self, at: At, path: &str) -> FsResult<()> {
        let end = self.resolve_unused(at, path)?;
        if self.ancestors(end.dir)?.len() > MAX_DEPTH {
            return Err(FsError::NameTooLong);
        }
        self.create(&end, Body::Dir(Directory::new(None, end.dir))).map(drop)
    }

    pub fn symlink(&mut self, target: &str, at: At, path: &str) -> FsResult<()> {
        let end = self.resolve_unused(at, path)?;
        if target.is_empty() || end.ends_in_slash {
            return Err(FsError::NotFound);
        }
        if target.contains('\0') {
            return Err(FsError::Invalid);
        }
        if target.len() >= MAX_PATH_BYTES {
            return Err(FsError::NameTooLong);
        }
        self.create(&end, Body::Symlink(target.into())).map(drop)
    }

    pub fn read_link(&mut self, at: At, path: &str) -> FsResult<&str> {
        let ino = self.lookup(at, path, Follow::No)?;
        if let Body::Symlink(target) = &self.inodes[&ino].body { Ok(target) } else { Err(FsError::Invalid) }
    }

    /// Makes a hard link. A snapshot has none, so each name becomes a file of its own there, and is charged as one.
    pub fn link(&mut self, ino: Ino, at: At, path: &str) -> FsResult<()> {
        let end = self.resolve_unused(at, path)?;
        if self.kind(ino) == Kind::Dir {
            return Err(FsError::NotPermitted);
        }
        if end.ends_in_slash {
            return Err(FsError::NotFound);
        }
        self.check_accepts_names(end.dir)?;
        let bytes = self.writable(ino)?.size();
        self.ledger.charge(price::NAME_CHANGE)?;
        self.ledger.take_space(Space { bytes, files: 1 })?;
        self.inode(ino).links += 1;
        self.set_child(end.dir, &end.name, Some(ino))
    }

    pub fn remove_file(&mut self, at: At, path: &str) -> FsResult<()> {
        let end = self.resolve(at, path, Follow::No)?;
        let ino = self.existing(&end)?;
        if self.kind(ino) == Kind::Dir { Err(FsError::IsDir) } else { self.remove(&end, ino) }
    }

    pub fn remove_dir(&mut self, at: At, path: &str) -> FsResult<()> {
        let end = self.resolve(at, path, Follow::No)?;
        let ino = self.existing(&end)?;
        self.check_empty(ino)?;
        self.remove(&end, ino)
    }

    pub fn rename(&mut self, from_at: At, from: &str, to_at: At, to: &str) -> FsResult<()> {
        let from = self.resolve(from_at, from, Follow::No)?;
        let to = self.resolve(to_at, to, Follow::No)?;
        let ino = self.existing(&from)?;
        let is_dir = self.kind(ino) == Kind::Dir;
        if from.name == "." || to.name == "." {
            return Err(FsError::Invalid);
        }
        if to.ends_in_slash && !is_dir {
            return Err(FsError::NotDir);
        }
        self.check_removable(&from)?;
        self.check_accepts_names(to.dir)?;
        if to.ino == Some(ino) {
            return Ok(());
        }
        if is_dir {
            self.check_move(ino, from.dir, to.dir)?;
        }
        self.ledger.charge(price::NAME_CHANGE)?;
        if let Some(replaced) = to.ino {
            match (is_dir, self.kind(replaced)) {
                (true, _) => self.check_empty(replaced)?,
                (false, Kind::Dir) => return Err(FsError::IsDir),
                (false, _) => {}
            }
            self.remove(&to, replaced)?;
        }
        if is_dir {
            self.directory(ino)?.parent = to.dir;
        }
        self.set_child(from.dir, &from.name, None)?;
        self.set_child(to.dir, &to.name, Some(ino))
    }

    pub(super) fn create(&mut self, end: &PathEnd, body: Body) -> FsResult<Ino> {
        self.check_accepts_names(end.dir)?;
        self.ledger.charge(price::NAME_CHANGE)?;
        let bytes = if let Body::Symlink(target) = &body { target.len() as u64 } else { 0 };
        self.ledger.take_space(Space { bytes, files: 1 })?;
        let store = self.inode(end.dir).store.clone();
        let now = self.now;
        let ino = self.add_inode(store, true, body);
        self.inode(ino).is_new = true;
        self.set_times(ino, Some(now), Some(now))?;
        self.set_child(end.dir, &end.name, Some(ino))?;
        Ok(ino)
    }

    fn remove(&mut self, end: &PathEnd, ino: Ino) -> FsResult<()> {
        if end.name == "." {
            return Err(FsError::Invalid);
        }
        self.check_removable(end)?;
        self.ledger.charge(price::NAME_CHANGE)?;
        self.set_child(end.dir, &end.name, None)?;
        let held = self.inode(ino).space();
        self.change_and_refund(ino, held, |inode| inode.links -= 1);
        self.free_if_unused(ino);
        Ok(())
    }

    /// Resolves a path at which nothing may exist yet.
    fn resolve_unused(&mut self, at: At, path: &str) -> FsResult<PathEnd> {
        let end = self.resolve(at, path, Follow::No)?;
        if end.ino.is_some() { Err(FsError::Exists) } else { Ok(end) }
    }

    /// Fails if a directory is read-only, or has been removed.
    fn check_accepts_names(&mut self, dir: Ino) -> FsResult<()> {
        if self.writable(dir)?.links == 0 { Err(FsError::NotFound) } else { Ok(()) }
    }

    fn check_removable(&mut self, end: &PathEnd) -> FsResult<()> {
        self.writable(end.dir)?;
        if self.is_mount_point(end.ino) { Err(FsError::ReadOnly) } else { Ok(()) }
    }

    fn check_empty(&mut self, dir: Ino) -> FsResult<()> {
        if self.list(dir)?.is_empty() { Ok(()) } else { Err(FsError::NotEmpty) }
    }

    /// Fails if moving `dir` from the directory `from` to `to` would put it inside itself, or nest it too deeply.
    fn check_move(&mut self, dir: Ino, from: Ino, to: Ino) -> FsResult<()> {
        let above = self.ancestors(to)?;
        if above.contains(&dir) {
            return Err(FsError::Invalid);
        }
        if above.len() > self.ancestors(from)?.len() && above.len() + self.levels_below(dir)? > MAX_DEPTH {
            return Err(FsError::NameTooLong);
        }
        Ok(())
    }

    /// How deeply directories nest below `dir`.
    fn levels_below(&mut self, dir: Ino) -> FsResult<usize> {
        let mut levels = 0;
        for entry in self.list(dir)? {
            if entry.kind == Kind::Dir {
                levels = levels.max(1 + self.levels_below(entry.ino)?);
            }
        }
        Ok(levels)
    }
}
