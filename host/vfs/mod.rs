//! A live filesystem over snapshots. Only what is touched is loaded, and only what changed is stored.

mod account;
mod content;
mod directory;
mod file;
mod generated;
mod mount;
mod names;
#[cfg(test)]
mod properties;
mod reopen;
mod resolve;
#[cfg(test)]
mod tests;
mod times;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt::{self, Display};

use content::Content;
use directory::Directory;
pub(crate) use directory::Listed;
pub(crate) use file::OpenOptions;
pub(crate) use generated::{Generated, Scripts};
pub(crate) use mount::Source;
pub(crate) use resolve::{At, Follow};
use serde::{Deserialize, Serialize};
pub(crate) use times::{ReplacedDir, START_TIME, time_entry, time_key, time_of_entry};

use crate::common::Error;
use crate::ledger::{Ledger, Limit};
use crate::store::{Entry, Store};

/// The time of every stored file, in nanoseconds since 1970: the start of 2025.
pub(crate) const STORED_TIME: u64 = 1_735_689_600_000_000_000;

/// An inode's number. Numbers are given out in the order of first use, so the same calls see the same numbers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Ino(pub u64);

pub(crate) const ROOT: Ino = Ino(1);

pub(crate) type FsResult<T> = Result<T, FsError>;

/// Why a filesystem call failed. The guest handles all of these, except `Store` and the limit on time.
#[derive(Debug)]
pub(crate) enum FsError {
    NotFound,
    Exists,
    NotDir,
    IsDir,
    NotEmpty,
    Loop,
    ReadOnly,
    NotPermitted,
    Invalid,
    NameTooLong,
    /// A `..` leads above the directory that the path must stay in.
    Escapes,
    Limit(Limit),
    Store(Error),
}

/// A special file. The filesystem only names it, and the caller serves its reads and writes.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Device {
    Null,
    Zero,
    Random,
    /// Takes requests to run a program in a sandbox of its own.
    Isolated,
    /// Opening this device duplicates the caller's descriptor with this number.
    Descriptor(u32),
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Kind {
    File,
    Dir,
    Symlink,
    Device(Device),
}

pub(crate) struct Stat {
    pub ino: Ino,
    pub kind: Kind,
    pub links: u64,
    pub size: u64,
    pub accessed: u64,
    pub modified: u64,
    pub executable: bool,
}

/// A filesystem in memory, whose unchanged files and directories stay in the store.
pub(crate) struct Vfs {
    inodes: HashMap<Ino, Inode>,
    last_ino: u64,
    /// For each inode that was open in an earlier call of a live interpreter, the number that it had then and still
    /// shows.
    earlier_numbers: BTreeMap<u64, u64>,
    /// Every operation is charged here before it changes anything.
    pub ledger: Ledger,
    /// The blocks of stored files that were last paid for.
    recent_blocks: HashSet<(Ino, u64)>,
    /// The time that changes are stamped with.
    pub now: u64,
    /// The function that mounts everything when the root is first looked into.
    deferred: Option<mount::Deferred>,
    /// What is mounted in a root that was [made writable](Self::make_root_writable). These inodes are not part of the
    /// root's snapshot.
    mount_points: Vec<Ino>,
}

struct Inode {
    /// The store that has the inode's stored content. All writable inodes share one store.
    store: Store,
    writable: bool,
    /// Whether the inode was created in this filesystem, and so counts against the limit on files.
    is_new: bool,
    links: u64,
    /// How many times the inode is [held](Vfs::hold).
    handles: u64,
    accessed: u64,
    modified: u64,
    body: Body,
}

enum Body {
    File { content: Content, executable: bool },
    Dir(Directory),
    Symlink(String),
    Device(Device),
}

impl Body {
    fn stored(entry: Entry, parent: Ino) -> Self {
        match entry {
            Entry::File { blob, executable } => Self::File { content: Content::stored(blob), executable },
            Entry::Dir(tree) => Self::Dir(Directory::new(Some(tree), parent)),
            Entry::Symlink(target) => Self::Symlink(target),
        }
    }
}

impl Vfs {
    pub fn kind(&self, ino: Ino) -> Kind {
        match self.inodes[&ino].body {
            Body::File { .. } => Kind::File,
            Body::Dir(_) => Kind::Dir,
            Body::Symlink(_) => Kind::Symlink,
            Body::Device(device) => Kind::Device(device),
        }
    }

    pub fn stat(&self, ino: Ino) -> Stat {
        let inode = &self.inodes[&ino];
        let executable = matches!(inode.body, Body::File { executable: true, .. });
        let Inode { links, accessed, modified, .. } = *inode;
        Stat { ino, kind: self.kind(ino), links, size: inode.size(), accessed, modified, executable }
    }

    pub fn set_times(&mut self, ino: Ino, accessed: Option<u64>, modified: Option<u64>) -> FsResult<()> {
        let inode = self.writable(ino)?;
        inode.accessed = accessed.unwrap_or(inode.accessed);
        inode.modified = modified.unwrap_or(inode.modified);
        Ok(())
    }

    /// Keeps an inode alive, whatever happens to its names, until `close`.
    pub fn hold(&mut self, ino: Ino) -> Ino {
        self.inode(ino).handles += 1;
        ino
    }

    pub fn close(&mut self, ino: Ino) {
        self.inode(ino).handles -= 1;
        self.free_if_unused(ino);
    }

    fn inode(&mut self, ino: Ino) -> &mut Inode {
        self.inodes.get_mut(&ino).expect("an inode lives while it has a name or a handle")
    }

    /// The inode, unless it is read-only.
    fn writable(&mut self, ino: Ino) -> FsResult<&mut Inode> {
        let inode = self.inode(ino);
        if inode.writable { Ok(inode) } else { Err(FsError::ReadOnly) }
    }

    fn add_inode(&mut self, store: Store, writable: bool, body: Body) -> Ino {
        self.last_ino += 1;
        let accessed = STORED_TIME;
        let modified = STORED_TIME;
        let inode = Inode { store, writable, is_new: false, links: 1, handles: 0, accessed, modified, body };
        self.inodes.insert(Ino(self.last_ino), inode);
        Ino(self.last_ino)
    }

    fn free_if_unused(&mut self, ino: Ino) {
        let inode = &self.inodes[&ino];
        if inode.links + inode.handles == 0 {
            self.ledger.return_space(inode.space());
            self.inodes.remove(&ino);
        }
    }
}

impl From<Error> for FsError {
    fn from(error: Error) -> Self {
        Self::Store(error)
    }
}

impl From<Limit> for FsError {
    fn from(limit: Limit) -> Self {
        Self::Limit(limit)
    }
}

impl FsError {
    /// Converts this to an error for a caller outside the sandbox, who named `path`.
    pub fn at(self, path: &str) -> Error {
        match self {
            Self::Store(error) => error,
            refusal => Error::invalid(format!("{path}: {refusal}")).with_io_kind(refusal.io_kind()),
        }
    }

    fn io_kind(&self) -> std::io::ErrorKind {
        use std::io::ErrorKind;
        match self {
            Self::NotFound => ErrorKind::NotFound,
            Self::Exists => ErrorKind::AlreadyExists,
            Self::NotDir => ErrorKind::NotADirectory,
            Self::IsDir => ErrorKind::IsADirectory,
            Self::NotEmpty => ErrorKind::DirectoryNotEmpty,
            Self::ReadOnly | Self::NotPermitted | Self::Escapes => ErrorKind::PermissionDenied,
            Self::NameTooLong => ErrorKind::InvalidFilename,
            Self::Limit(_) => ErrorKind::StorageFull,
            Self::Loop | Self::Invalid | Self::Store(_) => ErrorKind::InvalidInput,
        }
    }
}

impl Display for FsError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::NotFound => "no such file or directory",
            Self::Exists => "it exists already",
            Self::NotDir => "not a directory",
            Self::IsDir => "it is a directory",
            Self::NotEmpty => "the directory is not empty",
            Self::Loop => "too many levels of symlinks",
            Self::ReadOnly => "it is read-only",
            Self::NotPermitted => "not permitted",
            Self::Invalid => "not a valid path",
            Self::NameTooLong => "the path is too long or too deep",
            Self::Escapes => "the path leads outside the sandbox",
            Self::Limit(Limit::Disk) => "the disk limit is reached",
            Self::Limit(Limit::Files) => "the limit on files is reached",
            Self::Limit(_) => "the time limit is reached",
            Self::Store(error) => return error.fmt(formatter),
        })
    }
}
