//! Making, moving and removing names.

use super::resolve::{MAX_PATH_BYTES, Place};
use super::{At, Body, Directory, Follow, FsError, FsResult, Ino, Kind, Vfs};
use crate::ledger::{Space, price};
use crate::store::MAX_DEPTH;

impl Vfs {
    pub fn create_dir(&mut self, at: At, path: &str) -> FsResult<()> {
        let place = self.free_place(at, path)?;
        if self.ancestors(place.dir)?.len() > MAX_DEPTH {
            return Err(FsError::NameTooLong);
        }
        self.create(&place, Body::Dir(Directory::new(None, place.dir))).map(drop)
    }

    pub fn symlink(&mut self, target: &str, at: At, path: &str) -> FsResult<()> {
        let place = self.free_place(at, path)?;
        if target.is_empty() || place.ends_in_slash {
            return Err(FsError::NotFound);
        }
        if target.contains('\0') {
            return Err(FsError::Invalid);
        }
        if target.len() >= MAX_PATH_BYTES {
            return Err(FsError::NameTooLong);
        }
        self.create(&place, Body::Symlink(target.into())).map(drop)
    }

    pub fn read_link(&mut self, at: At, path: &str) -> FsResult<&str> {
        let ino = self.lookup(at, path, Follow::No)?;
        if let Body::Symlink(target) = &self.inodes[&ino].body { Ok(target) } else { Err(FsError::Invalid) }
    }

    /// A snapshot has no hard links, so each name becomes a file of its own there. It is charged as one.
    pub fn link(&mut self, ino: Ino, at: At, path: &str) -> FsResult<()> {
        let place = self.free_place(at, path)?;
        if self.kind(ino) == Kind::Dir {
            return Err(FsError::NotPermitted);
        }
        if place.ends_in_slash {
            return Err(FsError::NotFound);
        }
        self.check_accepts_names(place.dir)?;
        let bytes = self.writable(ino)?.size();
        self.ledger.charge(price::NAME_CHANGE)?;
        self.ledger.take_space(Space { bytes, files: 1 })?;
        self.inode(ino).links += 1;
        self.set_child(place.dir, &place.name, Some(ino))
    }

    pub fn remove_file(&mut self, at: At, path: &str) -> FsResult<()> {
        let place = self.place(at, path, Follow::No)?;
        let ino = self.existing(&place)?;
        if self.kind(ino) == Kind::Dir { Err(FsError::IsDir) } else { self.remove(&place, ino) }
    }

    pub fn remove_dir(&mut self, at: At, path: &str) -> FsResult<()> {
        let place = self.place(at, path, Follow::No)?;
        let ino = self.existing(&place)?;
        self.check_empty(ino)?;
        self.remove(&place, ino)
    }

    pub fn rename(&mut self, from_at: At, from: &str, to_at: At, to: &str) -> FsResult<()> {
        let (from, to) = (self.place(from_at, from, Follow::No)?, self.place(to_at, to, Follow::No)?);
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

    pub(super) fn create(&mut self, place: &Place, body: Body) -> FsResult<Ino> {
        self.check_accepts_names(place.dir)?;
        self.ledger.charge(price::NAME_CHANGE)?;
        let bytes = if let Body::Symlink(target) = &body { target.len() as u64 } else { 0 };
        self.ledger.take_space(Space { bytes, files: 1 })?;
        let (store, now) = (self.inode(place.dir).store.clone(), self.now);
        let ino = self.add_inode(store, true, body);
        self.inode(ino).is_new = true;
        self.set_times(ino, Some(now), Some(now))?;
        self.set_child(place.dir, &place.name, Some(ino)).map(|()| ino)
    }

    fn remove(&mut self, place: &Place, ino: Ino) -> FsResult<()> {
        if place.name == "." {
            return Err(FsError::Invalid);
        }
        self.check_removable(place)?;
        self.ledger.charge(price::NAME_CHANGE)?;
        self.set_child(place.dir, &place.name, None)?;
        let held = self.inode(ino).space();
        self.shrinking(ino, held, |inode| inode.links -= 1);
        self.free_if_unused(ino);
        Ok(())
    }

    fn free_place(&mut self, at: At, path: &str) -> FsResult<Place> {
        let place = self.place(at, path, Follow::No)?;
        if place.ino.is_some() { Err(FsError::Exists) } else { Ok(place) }
    }

    fn check_accepts_names(&mut self, dir: Ino) -> FsResult<()> {
        if self.writable(dir)?.links == 0 { Err(FsError::NotFound) } else { Ok(()) }
    }

    fn check_removable(&mut self, place: &Place) -> FsResult<()> {
        self.writable(place.dir)?;
        if self.is_mount_point(place.ino) { Err(FsError::ReadOnly) } else { Ok(()) }
    }

    fn check_empty(&mut self, dir: Ino) -> FsResult<()> {
        if self.list(dir)?.is_empty() { Ok(()) } else { Err(FsError::NotEmpty) }
    }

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

    fn levels_below(&mut self, dir: Ino) -> FsResult<usize> {
        let mut below = self.list(dir)?.into_iter().filter(|entry| entry.kind == Kind::Dir);
        below.try_fold(0, |most, entry| Ok(most.max(1 + self.levels_below(entry.ino)?)))
    }
}
