use super::{Execution, Mount, Request, Timekeeper, filesystem};
use crate::common::Result;
use crate::common::units::Fuel;
use crate::store::{Store, TreeId};
use crate::vfs::{At, Follow, Ino, Vfs};

/// A snapshot's files, to read and write from the host without running a command.
///
/// Paths mean what they mean to a command: relative to `/workspace`, with symlinks followed inside the sandbox.
pub struct Workspace {
    vfs: Vfs,
    /// The workspace, and then the writable mounts.
    kept: Vec<Ino>,
    timekeeper: Option<Timekeeper>,
}

/// What a command or a write leaves for the next one.
#[derive(Clone)]
pub(crate) struct Kept {
    pub workspace: TreeId,
    /// The writable mounts, in the request's order.
    pub mounts: Vec<TreeId>,
    pub times: Option<TreeId>,
}

impl Kept {
    /// What a request starts from.
    pub fn unchanged_by(request: &Request) -> Self {
        let writable =
            |(_, mount): &(String, Mount)| if let Mount::Writable(tree) = mount { Some(*tree) } else { None };
        let mounts =
            if request.keeps_changes { request.mounts.iter().filter_map(writable).collect() } else { Vec::new() };
        Self { workspace: request.workspace, mounts, times: request.times }
    }

    pub fn by(execution: &Execution) -> Self {
        Self { workspace: execution.snapshot, mounts: execution.mounts.clone(), times: execution.times }
    }
}

impl Workspace {
    /// Loads nothing, so it takes the same time for any snapshot. Forks never see each other's changes.
    pub fn fork(store: &Store, snapshot: TreeId) -> Result<Self> {
        Self::seen_by(store, &Request::new(snapshot, [""; 0]))
    }

    /// With the request's mounts and times. It must keep its changes.
    pub(crate) fn seen_by(store: &Store, request: &Request) -> Result<Self> {
        let (mut vfs, kept) = filesystem::assemble(store, request, &Default::default())?;
        let timekeeper = Timekeeper::start(store, request, &mut vfs, &kept)?;
        Ok(Self { vfs, kept, timekeeper })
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

    /// Fails unless a path leads to a directory.
    pub(crate) fn check_directory(&mut self, path: &str) -> Result<()> {
        let found = self.vfs.lookup(self.start(), &format!("{path}/"), Follow::Yes);
        found.map(drop).map_err(|error| error.at(path))
    }

    /// Replaces or creates a file, and the directories above it.
    pub fn write(&mut self, path: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.vfs.write_all(self.start(), path, bytes.as_ref()).map_err(|error| error.at(path))
    }

    /// The files as they are now. Pass the result to [`Store::keep`] if another process is to use it.
    pub fn snapshot(&self) -> Result<TreeId> {
        self.vfs.snapshot(self.kept[0])
    }

    /// The files, the writable mounts and the times as they are now.
    pub(crate) fn finish(self) -> Result<Kept> {
        let workspace = self.snapshot()?;
        let mounts = self.kept[1..].iter().map(|dir| self.vfs.snapshot(*dir)).collect::<Result<Vec<_>>>()?;
        let times = self.timekeeper.map(|it| it.finish(&self.vfs, workspace, &mounts, Fuel(0))).transpose()?;
        Ok(Kept { workspace, mounts, times })
    }

    fn start(&self) -> At {
        At::anywhere_from(self.kept[0])
    }
}
