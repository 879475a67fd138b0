//! Applies the test's operations to a temporary folder on the host. No path that they name leaves the folder.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, symlink};

use rustix::fs::{Mode, OFlags};
use tempfile::TempDir;

use super::{HANDLES, Listing, Operation, Outcome, Peer, Seen, Store, TreeId, pattern};

pub(super) struct Host {
    folder: TempDir,
    handles: [Option<File>; HANDLES],
}

impl Host {
    fn try_to(&mut self, operation: &Operation) -> io::Result<Vec<u8>> {
        let at = |path: &str| self.folder.path().join(path);
        let file = |handle: usize| self.handles[handle].as_ref().ok_or(ErrorKind::InvalidInput);
        match *operation {
            Operation::Open { handle, ref path, create, exclusive, truncate } => {
                let chosen = [(create, OFlags::CREATE), (exclusive, OFlags::EXCL), (truncate, OFlags::TRUNC)];
                let flags = chosen
                    .into_iter()
                    .filter(|(is_set, _)| *is_set)
                    .fold(OFlags::RDWR, |flags, (_, flag)| flags | flag);
                self.handles[handle] = Some(rustix::fs::open(at(path), flags, Mode::RUSR | Mode::WUSR)?.into());
            }
            Operation::Write { handle, offset, length, byte } => {
                file(handle)?.write_all_at(&pattern(length, byte), offset)?
            }
            Operation::Resize { handle, length } => file(handle)?.set_len(length)?,
            Operation::ReadAll { handle } => {
                let mut bytes = vec![0; file(handle)?.metadata()?.len() as usize];
                return file(handle)?.read_exact_at(&mut bytes, 0).map(|()| bytes);
            }
            Operation::MakeDir(ref path) => fs::create_dir(at(path))?,
            Operation::RemoveDir(ref path) => fs::remove_dir(at(path))?,
            Operation::RemoveFile(ref path) => fs::remove_file(at(path))?,
            Operation::Rename(ref from, ref to) => fs::rename(at(from), at(to))?,
            Operation::List(ref path) => {
                let mut names = Vec::from_iter(fs::read_dir(at(path))?.map(|entry| entry.unwrap().file_name()));
                names.sort();
                return Ok(names.into_iter().flat_map(|name| name.into_encoded_bytes()).collect());
            }
            Operation::Symlink { ref target, ref path } => symlink(target, at(path))?,
            Operation::HardLink(ref from, ref to) => fs::hard_link(at(from), at(to))?,
        }
        Ok(Vec::new())
    }

    /// Whether a `..` in the operation's path leaves the folder, which a symlink to `.` makes possible. `Vfs` refuses
    /// such a path.
    fn would_leave(&self, operation: &Operation) -> bool {
        let leaves = |path: &String| {
            let before = path.split_once("/..").and_then(|(dir, _)| self.folder.path().join(dir).canonicalize().ok());
            before.is_some_and(|dir| dir == self.folder.path().canonicalize().unwrap())
        };
        match operation {
            Operation::Open { path, .. } | Operation::Symlink { path, .. } => leaves(path),
            Operation::MakeDir(path)
            | Operation::RemoveDir(path)
            | Operation::RemoveFile(path)
            | Operation::List(path) => leaves(path),
            Operation::Rename(from, to) | Operation::HardLink(from, to) => leaves(from) || leaves(to),
            _ => false,
        }
    }
}

impl Peer for Host {
    fn empty() -> Self {
        Self { folder: tempfile::tempdir().unwrap(), handles: Default::default() }
    }

    fn apply(&mut self, operation: &Operation) -> Outcome {
        if self.would_leave(operation) {
            return Err(ErrorKind::CrossesDevices);
        }
        let is_loop = |error: &io::Error| error.raw_os_error() == Some(rustix::io::Errno::LOOP.raw_os_error());
        self.try_to(operation).map_err(|error| if is_loop(&error) { ErrorKind::Other } else { error.kind() })
    }

    /// Copies the folder. As in a snapshot, each hard link becomes a file of its own.
    fn copy(&self) -> Self {
        let copy = Self::empty();
        for (path, seen) in self.listing() {
            let (from, to) = (self.folder.path().join(&path), copy.folder.path().join(path));
            match seen {
                Seen::Dir => fs::create_dir(to).unwrap(),
                Seen::File(_) => drop(fs::copy(from, to).unwrap()),
                Seen::Symlink(target) => symlink(target, to).unwrap(),
            }
        }
        copy
    }

    fn listing(&self) -> Listing {
        let describe = |entry: ignore::DirEntry| {
            let seen = match entry.file_type().unwrap() {
                kind if kind.is_dir() => Seen::Dir,
                kind if kind.is_file() => Seen::File(blake3::hash(&fs::read(entry.path()).unwrap())),
                _ => Seen::Symlink(fs::read_link(entry.path()).unwrap().to_str().unwrap().into()),
            };
            (entry.path().strip_prefix(&self.folder).unwrap().to_str().unwrap().into(), seen)
        };
        let walk = ignore::WalkBuilder::new(&self.folder).standard_filters(false).build();
        walk.skip(1).map(Result::unwrap).map(describe).collect()
    }

    fn store(&self, store: &Store) -> TreeId {
        store.import_with(self.folder.path(), crate::store::ImportOptions::EVERYTHING).unwrap().tree
    }
}
