//! Creating a filesystem, and mounting snapshots, files and devices in it.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Body, Content, Device, Directory, FsError, FsResult, Generated, Ino, ROOT, STORED_TIME, Vfs};
use crate::common::Result;
use crate::common::units::Fuel;
use crate::ledger::{Ledger, Limits};
use crate::store::{Entry, Store, TreeId};

/// What to mount. Only `Writable` can change.
pub(crate) enum Source<'a> {
    /// A tree of the store that the filesystem was made with, or an empty one.
    Writable(Option<TreeId>),
    Stored(&'a Store, Entry),
    Bytes(&'a [u8]),
    Generated(Generated),
    Device(Device),
}

/// A function that mounts a filesystem's contents.
pub(super) type Deferred = Box<dyn FnOnce(&mut Vfs) -> Result<()> + Send>;

impl Vfs {
    /// Creates a filesystem. If `root` is given, that tree is the root and is writable. Otherwise the root is
    /// read-only, and holds only what is mounted.
    ///
    /// Time is unlimited until an execution puts its own ledger in.
    pub fn new(store: &Store, root: Option<TreeId>, limits: Limits) -> Self {
        let ledger = Ledger::new(Limits { time: Fuel::MAX, ..limits });
        let mut vfs = Self {
            inodes: HashMap::new(),
            last_ino: 0,
            earlier_numbers: BTreeMap::new(),
            ledger,
            recent_blocks: HashSet::new(),
            now: STORED_TIME,
            deferred: None,
            mount_points: Vec::new(),
        };
        vfs.add_inode(store.clone(), root.is_some(), Body::Dir(Directory::new(root, ROOT)));
        vfs
    }

    /// Another filesystem with the same store and limits, and nothing mounted.
    pub fn blank(&self) -> Self {
        Self::new(&self.inodes[&ROOT].store, None, *self.ledger.limits())
    }

    /// Leaves the mounting until a path is used, which a short call of a live interpreter seldom does.
    pub fn defer(&mut self, mount_all: impl FnOnce(&mut Self) -> Result<()> + Send + 'static) {
        self.deferred = Some(Box::new(mount_all));
    }

    /// Does the [deferred](Self::defer) mounting, if any is left. The execution pays nothing for it, as if it had been
    /// done before the execution began.
    pub fn mount_deferred(&mut self) -> Result<()> {
        let Some(mount_all) = self.deferred.take() else { return Ok(()) };
        let unlimited = Ledger::new(Limits { time: Fuel::MAX, ..*self.ledger.limits() });
        let ledger = std::mem::replace(&mut self.ledger, unlimited);
        let now = std::mem::replace(&mut self.now, STORED_TIME);
        let mounted = mount_all(self);
        self.ledger = ledger;
        self.now = now;
        mounted
    }

    /// Mounts at a free absolute path that is not inside a writable mount, and makes the directories above it.
    pub fn mount(&mut self, path: &str, source: Source<'_>) -> FsResult<Ino> {
        let mut store = self.inode(ROOT).store.clone();
        let mut names: Vec<&str> = path.split('/').filter(|name| !name.is_empty()).collect();
        if !path.starts_with('/') || names.iter().any(|name| matches!(*name, "." | "..")) {
            return Err(FsError::Invalid);
        }
        let last = names.pop().ok_or(FsError::Exists)?;
        let mut dir = ROOT;
        for name in names {
            dir = match self.child(dir, name)? {
                Some(existing) => existing,
                None => self.attach(dir, name, store.clone(), false, Body::Dir(Directory::new(None, dir)))?,
            };
        }
        if self.child(dir, last)?.is_some() {
            return Err(FsError::Exists);
        }
        let writable = matches!(source, Source::Writable(_));
        let body = match source {
            Source::Writable(tree) => Body::Dir(Directory::new(tree, dir)),
            Source::Stored(source_store, entry) => {
                store = source_store.clone();
                Body::stored(entry, dir)
            }
            Source::Bytes(bytes) => Body::File { content: Content::from_bytes(bytes), executable: false },
            Source::Generated(generated) => Body::Dir(Directory::generated(generated, dir)),
            Source::Device(device) => Body::Device(device),
        };
        self.attach(dir, last, store, writable, body)
    }

    /// Lays a writable tree under all that has been mounted, so that a program can make `/app`. Nothing can be mounted
    /// afterwards.
    pub fn make_root_writable(&mut self, tree: TreeId) -> FsResult<()> {
        let root = self.directory(ROOT)?;
        root.set_base(tree);
        self.mount_points = root.used_names().filter_map(|(_, ino)| ino).collect();
        self.inode(ROOT).writable = true;
        Ok(())
    }

    pub(super) fn is_mount_point(&self, ino: Option<Ino>) -> bool {
        ino.is_some_and(|ino| self.mount_points.contains(&ino))
    }

    /// Whether the root is a single writable directory with nothing mounted in it, as plain WASI has.
    pub(super) fn is_bare(&self) -> bool {
        self.inodes[&ROOT].writable && self.mount_points.is_empty()
    }

    /// Adds a new inode to a directory, which must be read-only.
    fn attach(&mut self, dir: Ino, name: &str, store: Store, writable: bool, body: Body) -> FsResult<Ino> {
        if self.inode(dir).writable {
            return Err(FsError::NotPermitted);
        }
        let ino = self.add_inode(store, writable, body);
        self.set_child(dir, name, Some(ino))?;
        Ok(ino)
    }
}
