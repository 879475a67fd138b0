//! Reads and writes a snapshot's files from the host, through the same filesystem that a command would see.

use super::{Execution, Request, Timekeeper, filesystem};
use crate::common::Result;
use crate::common::units::Fuel;
use crate::store::{Store, TreeId};
use crate::vfs::{At, Follow, Ino, Vfs};

/// A writable copy of a snapshot, to read and write from the host without running a command.
///
/// Paths mean what they mean to a command: a relative path starts in `/workspace`, and symlinks are followed inside the
/// sandbox. Writes never change the original snapshot. Call [`snapshot`](Self::snapshot) to get the id of the changed
/// files.
pub struct Workspace {
    vfs: Vfs,
    /// The workspace, and then the writable mounts.
    kept: Vec<Ino>,
    timekeeper: Option<Timekeeper>,
}

/// The files and times that a command or a write leaves for the next one.
#[derive(Clone)]
pub(crate) struct FileState {
    pub workspace: TreeId,
    /// The writable mounts, in the request's order.
    pub mounts: Vec<TreeId>,
    pub times: Option<TreeId>,
}

impl FileState {
    /// What a request leaves if it changes nothing.
    pub fn unchanged_by(request: &Request) -> Self {
        let mut mounts = Vec::new();
        if request.keeps_changes {
            mounts.extend(request.writable_mounts().map(|(_, tree)| tree));
        }
        Self { workspace: request.workspace, mounts, times: request.times }
    }

    /// What an execution has left.
    pub fn left_by(execution: &Execution) -> Self {
        Self { workspace: execution.snapshot, mounts: execution.mounts.clone(), times: execution.times }
    }
}

impl Workspace {
    /// Makes a writable copy of a snapshot. Forks never see each other's changes.
    ///
    /// Files are loaded only when they are used, so this takes the same time for a snapshot of any size.
    pub fn fork(store: &Store, snapshot: TreeId) -> Result<Self> {
        Self::for_request(store, &Request::new(snapshot, [""; 0]))
    }

    /// The files as a request would see them, with its mounts and times. The request must keep its changes.
    pub(crate) fn for_request(store: &Store, request: &Request) -> Result<Self> {
        let (mut vfs, kept) = filesystem::assemble(store, request, &Default::default())?;
        let timekeeper = Timekeeper::start(store, request, &mut vfs, &kept)?;
        Ok(Self { vfs, kept, timekeeper })
    }

    /// Returns the bytes of the file at `path`.
    ///
    /// # Errors
    ///
    /// Fails if there is no file at `path`, or the store cannot be read.
    pub fn read(&mut self, path: &str) -> Result<Vec<u8>> {
        let file = self.vfs.lookup(self.start(), path, Follow::Yes);
        file.and_then(|file| self.vfs.read_all(file)).map_err(|error| error.at(path))
    }

    /// At most `limit` bytes from the start of a file, and the file's whole size.
    #[cfg(feature = "cli")]
    pub(crate) fn read_start(&mut self, path: &str, limit: u64) -> Result<(Vec<u8>, u64)> {
        let file = self.vfs.lookup(self.start(), path, Follow::Yes).map_err(|error| error.at(path))?;
        let size = self.vfs.stat(file).size;
        let mut bytes = vec![0; size.min(limit) as usize];
        self.vfs.read(file, 0, &mut bytes).map_err(|error| error.at(path))?;
        Ok((bytes, size))
    }

    /// Fails unless a path leads to a directory.
    pub(crate) fn check_directory(&mut self, path: &str) -> Result<()> {
        let found = self.vfs.lookup(self.start(), &format!("{path}/"), Follow::Yes);
        found.map(drop).map_err(|error| error.at(path))
    }

    /// Creates or replaces the file at `path`, and creates any missing directories above it.
    ///
    /// # Errors
    ///
    /// Fails if `path` is a directory or is read-only, or if the writes exceed the default sandbox policy's limit on
    /// disk space or files.
    pub fn write(&mut self, path: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.vfs.write_all(self.start(), path, bytes.as_ref()).map_err(|error| error.at(path))
    }

    /// Takes a snapshot of `/workspace` as it is now, and returns its id. Pass the id to [`Store::keep`] if another
    /// process is to use it.
    pub fn snapshot(&self) -> Result<TreeId> {
        self.vfs.snapshot(self.kept[0])
    }

    /// Stores the files, the writable mounts and the times as they are now.
    pub(crate) fn finish(self) -> Result<FileState> {
        let workspace = self.snapshot()?;
        let mounts = self.kept[1..].iter().map(|dir| self.vfs.snapshot(*dir)).collect::<Result<Vec<_>>>()?;
        let times = match self.timekeeper {
            Some(timekeeper) => Some(timekeeper.finish(&self.vfs, workspace, &mounts, Fuel(0))?),
            None => None,
        };
        Ok(FileState { workspace, mounts, times })
    }

    /// Where a relative path starts.
    fn start(&self) -> At {
        At::anywhere_from(self.kept[0])
    }
}
