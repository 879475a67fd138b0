use super::{Request, filesystem};
use crate::common::Result;
use crate::store::{Store, TreeId};
use crate::vfs::{At, Follow, Ino, Vfs};

/// A snapshot's files, to read and write from the host without running a command.
///
/// Paths mean what they mean to a command: relative to `/workspace`, with symlinks followed inside the sandbox.
pub struct Workspace {
    vfs: Vfs,
    /// The workspace, and then the writable mounts.
    kept: Vec<Ino>,
}

impl Workspace {
    /// Loads nothing, so it takes the same time for any snapshot. Forks never see each other's changes.
    pub fn fork(store: &Store, snapshot: TreeId) -> Result<Self> {
        Self::seen_by(store, &Request::new(snapshot, [""; 0]))
    }

    /// With the request's mounts. It must keep its changes.
    pub(crate) fn seen_by(store: &Store, request: &Request) -> Result<Self> {
        filesystem::assemble(store, request, &[]).map(|(vfs, kept)| Self { vfs, kept })
    }

    /// A file's bytes.
    pub fn read(&mut self, path: &str) -> Result<Vec<u8>> {
        let file = self.vfs.lookup(self.start(), path, Follow::Yes);
        file.and_then(|file| self.vfs.read_all(file)).map_err(|error| error.at(path))
    }

    /// At most `most` bytes from the start of a file, and its whole size.
    pub(crate) fn read_start(&mut self, path: &str, most: u64) -> Result<(Vec<u8>, u64)> {
        let file = self.vfs.lookup(self.start(), path, Follow::Yes).map_err(|error| error.at(path))?;
        let size = self.vfs.stat(file).size;
        let mut bytes = vec![0; size.min(most) as usize];
        self.vfs.read(file, 0, &mut bytes).map_err(|error| error.at(path))?;
        Ok((bytes, size))
    }

    /// Replaces or creates a file, and the directories above it.
    pub fn write(&mut self, path: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.vfs.write_all(self.start(), path, bytes.as_ref()).map_err(|error| error.at(path))
    }

    /// The files as they are now. Pass the result to [`Store::keep`] if another process is to use it.
    pub fn snapshot(&self) -> Result<TreeId> {
        self.vfs.snapshot(self.kept[0])
    }

    /// The writable mounts as they are now.
    pub(crate) fn mounts(&self) -> Result<Vec<TreeId>> {
        self.kept[1..].iter().map(|dir| self.vfs.snapshot(*dir)).collect()
    }

    fn start(&self) -> At {
        At::anywhere_from(self.kept[0])
    }
}
