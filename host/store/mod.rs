//! The store: content-addressed files and directory trees, names for them (*refs*), and append-only logs, in one SQLite
//! file.
//!
//! An *object* is a kind byte and a body, and its id is its hash. A new object is first *staged* in memory. It is
//! written with the next transaction, so a ref or a log record is never on disk before the objects that it refers to.

#[cfg(feature = "cli")]
mod apply;
mod blob;
mod copy;
mod database;
mod diff;
#[cfg(feature = "cli")]
mod drift;
mod export;
#[cfg(feature = "cli")]
mod gc;
mod graph;
mod host_file;
mod id;
#[cfg(feature = "cli")]
mod ignored;
mod import;
#[cfg(feature = "cli")]
mod intake;
#[cfg(feature = "cli")]
mod key_locks;
mod live;
mod locks;
#[cfg(feature = "cli")]
mod log;
#[cfg(feature = "cli")]
mod lookup;
mod network;
mod node;
#[cfg(feature = "cli")]
mod patch;
mod refs;
#[cfg(feature = "cli")]
mod repositories;
#[cfg(feature = "cli")]
mod results;
#[cfg(feature = "cli")]
mod secret;
#[cfg(test)]
mod tests;
mod tree;
mod user;
mod verify;

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use rusqlite::{OptionalExtension, Transaction, params};
use zstd::bulk::Compressor;

#[cfg(feature = "cli")]
pub(crate) use apply::Applied;
pub(crate) use blob::{Blob, BlobReader, BlobWriter};
pub(crate) use database::Lifetime;
pub use diff::{Change, ChangeKind};
#[cfg(feature = "cli")]
pub(crate) use export::Overwrite;
#[cfg(feature = "cluster")]
pub(crate) use graph::Link;
#[cfg(any(test, feature = "cluster", feature = "fuzzing"))]
pub(crate) use graph::links_of;
pub(crate) use id::ObjectId;
pub use id::TreeId;
pub(crate) use import::Skipped;
#[cfg(feature = "cli")]
pub(crate) use import::{BUILT_FOLDER, ImportOptions, MAX_FILES};
#[cfg(feature = "cli")]
pub(crate) use intake::{Intake, MIN_ITEM_BYTES};
pub(crate) use live::{LIVE_WORKSPACE, live_mark};
#[cfg(feature = "cli")]
pub(crate) use locks::Lock;
pub(crate) use node::{Entry, MAX_NAME_BYTES};
pub(crate) use tree::MAX_DEPTH;
use user::User;
#[cfg(feature = "cli")]
pub(crate) use verify::Inspection;

use crate::common::{Context, Error, Result};

const OBJECT_CACHE_BYTES: u64 = 64 << 20;
/// The least that an object weighs in the cache. Each turn reads a few small objects once, and if they weighed only
/// their bytes, those of a whole night would stay in the cache.
const LEAST_OBJECT_WEIGHT: u64 = 16 << 10;
const CACHED_NODES: usize = 8192;
/// When more than this is staged, it is written without waiting for the next ref or record.
const MAX_STAGED_BYTES: usize = 32 << 20;
const RUN_VERIFY: &str = "`forkflush verify` names what this affects";

/// A database of snapshots, in a folder on disk.
///
/// A snapshot is a directory with all its files. It never changes, so to fork a snapshot is to copy its [`TreeId`].
/// Content that several snapshots share is stored once.
///
/// A new snapshot may exist only in this process's memory until you [`keep`](Self::keep) it.
///
/// Cloning a store is cheap, and clones share one pool of connections. Other threads and other processes may use the
/// same store at the same time.
#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    dir: PathBuf,
    database: database::Database,
    staged: Mutex<Staged>,
    compressor: Mutex<Compressor<'static>>,
    objects: Cache<ObjectId, Arc<[u8]>, ByLength>,
    nodes: Cache<ObjectId, Arc<node::Node>>,
    /// The keys of the results that threads of this process are computing.
    #[cfg(feature = "cli")]
    result_locks: key_locks::KeyLocks,
    /// This process as a user of the store, with the lock file that shows the user to be live.
    user: OnceLock<(User, File)>,
    has_met_damage: AtomicBool,
}

/// What has been put but not committed. It is written in the next transaction.
#[derive(Default, Clone)]
struct Staged {
    objects: HashMap<ObjectId, Arc<[u8]>>,
    results: HashMap<[u8; 32], Arc<[u8]>>,
    bytes: usize,
}

/// Weighs an object for the cache.
#[derive(Clone)]
struct ByLength;

impl Weighter<ObjectId, Arc<[u8]>> for ByLength {
    fn weight(&self, _: &ObjectId, bytes: &Arc<[u8]>) -> u64 {
        LEAST_OBJECT_WEIGHT.max(bytes.len() as u64)
    }
}

/// The byte that each object starts with, and that its id covers.
#[derive(Clone, Copy)]
enum Kind {
    Bytes = 0,
    ChunkList = 1,
    TreeNode = 2,
}

impl Kind {
    fn from_byte(byte: u8) -> Option<Self> {
        [Self::Bytes, Self::ChunkList, Self::TreeNode].into_iter().find(|kind| *kind as u8 == byte)
    }
}

impl Store {
    /// Opens the store in the folder `dir`, and creates the folder and the store if they are missing.
    ///
    /// # Errors
    ///
    /// Fails if the folder cannot be written, or holds a database that is not a store of this format. Also fails on a
    /// network filesystem, unless the store has been tied to this machine as the error's hint explains.
    pub fn open(dir: impl AsRef<Path>) -> Result<Self> {
        Self::open_for(dir.as_ref(), Lifetime::Persistent)
    }

    pub(crate) fn open_for(dir: &Path, lifetime: Lifetime) -> Result<Self> {
        let database = database::Database::open(dir, lifetime)?;
        Ok(Self(Arc::new(Shared {
            dir: dir.canonicalize().or_failed(|| format!("cannot open the store {}", dir.display()))?,
            database,
            staged: Mutex::default(),
            compressor: Compressor::new(1).or_failed(|| "cannot start zstd")?.into(),
            objects: Cache::with_weighter(1024, OBJECT_CACHE_BYTES, ByLength),
            nodes: Cache::new(CACHED_NODES),
            #[cfg(feature = "cli")]
            result_locks: Default::default(),
            user: OnceLock::new(),
            has_met_damage: AtomicBool::new(false),
        })))
    }

    #[cfg(feature = "cli")]
    pub(crate) fn exists(dir: &Path) -> bool {
        Self::file_in(dir).exists()
    }

    /// The path of the SQLite file of the store in `dir`.
    pub(crate) fn file_in(dir: &Path) -> PathBuf {
        dir.join(database::FILE_NAME)
    }

    fn put(&self, kind: Kind, body: &[u8]) -> Result<ObjectId> {
        self.put_object([&[kind as u8], body].concat().into())
    }

    /// Stages an encoded object. All objects that it refers to must have been put before.
    pub(crate) fn put_object(&self, object: Arc<[u8]>) -> Result<ObjectId> {
        let id = ObjectId::of(&object);
        let mut staged = self.0.staged.lock();
        let size = object.len();
        if staged.objects.insert(id, object).is_none() {
            staged.bytes += size;
        }
        let is_full = staged.bytes > MAX_STAGED_BYTES;
        drop(staged);
        if is_full {
            self.flush()?;
        }
        Ok(id)
    }

    /// The whole object, kind byte included. An object of another kind counts as damaged.
    fn get(&self, id: ObjectId, kind: Kind) -> Result<Arc<[u8]>> {
        let object = self.object(id)?;
        if object.first() == Some(&(kind as u8)) { Ok(object) } else { Err(self.damaged(id)) }
    }

    /// The whole object, from those that are staged, the cache or the database.
    pub(crate) fn object(&self, id: ObjectId) -> Result<Arc<[u8]>> {
        let staged = self.0.staged.lock().objects.get(&id).cloned();
        match staged {
            Some(object) => Ok(object),
            None => self.0.objects.get_or_insert_with(&id, || self.load(id)),
        }
    }

    /// Reads an object from the database, and checks it against its id.
    fn load(&self, id: ObjectId) -> Result<Arc<[u8]>> {
        let row: Option<(bool, Vec<u8>)> = self.0.database.read(|connection| {
            let mut query = connection.prepare_cached("SELECT compressed, data FROM objects WHERE id = ?")?;
            query.query_row([id.0], |row| Ok((row.get(0)?, row.get(1)?))).optional()
        })?;
        let (compressed, data) = row.ok_or_else(|| self.missing(id))?;
        unpack(id, compressed, data).map(Arc::from).ok_or_else(|| self.damaged(id))
    }

    fn missing(&self, id: ObjectId) -> Error {
        self.0.has_met_damage.store(true, Ordering::Relaxed);
        Error::failed(format!("the store {} has no object {id}", self.0.dir.display())).with_hint(RUN_VERIFY)
    }

    fn damaged(&self, id: ObjectId) -> Error {
        self.damaged_row(&format!("object {id}"))
    }

    fn damaged_row(&self, what: &str) -> Error {
        self.0.has_met_damage.store(true, Ordering::Relaxed);
        Error::failed(format!("{what} of the store {} is damaged", self.0.dir.display())).with_hint(RUN_VERIFY)
    }

    /// Whether something was found damaged or missing since the last call.
    pub(crate) fn take_damage_flag(&self) -> bool {
        self.0.has_met_damage.swap(false, Ordering::Relaxed)
    }

    /// Commits all that is staged.
    pub(crate) fn flush(&self) -> Result<()> {
        self.commit(|_, _| Ok(()))
    }

    /// Waits until the disk has every snapshot that was [kept](Self::keep) so far. Those snapshots then survive a power
    /// cut, and not only the end of this process.
    pub fn sync(&self) -> Result<()> {
        self.0.database.sync()
    }

    /// Writes all that is staged, and whatever `also` writes, in one transaction.
    fn commit<T>(&self, also: impl FnOnce(&Transaction<'_>, User) -> rusqlite::Result<T>) -> Result<T> {
        let mut writer = self.0.database.writer();
        let user = self.user(&mut writer)?;
        // The batch is a copy, so that other threads can read and stage while it is being written.
        let batch = self.0.staged.lock().clone();
        let value = writer.transact(|transaction| {
            write_batch(transaction, user, &batch, &mut self.0.compressor.lock())?;
            also(transaction, user)
        })?;
        let mut staged = self.0.staged.lock();
        staged.objects.retain(|id, _| !batch.objects.contains_key(id));
        staged.results.retain(|key, _| !batch.results.contains_key(key));
        staged.bytes = staged.objects.values().chain(staged.results.values()).map(|bytes| bytes.len()).sum();
        Ok(value)
    }
}

fn write_batch(
    transaction: &Transaction<'_>,
    user: User,
    batch: &Staged,
    compressor: &mut Compressor<'_>,
) -> rusqlite::Result<()> {
    let mut insert = transaction.prepare_cached("INSERT INTO objects (id, compressed, data) VALUES (?, ?, ?)")?;
    // Insert in the index's order. Otherwise a large batch would write each page of the index many times.
    let mut objects = Vec::from_iter(&batch.objects);
    objects.sort_unstable_by_key(|(id, _)| id.0);
    for (id, object) in objects {
        let is_stored = user.hold(transaction, *id)?;
        if is_stored {
            continue;
        }
        let compressed = compress(object, compressor);
        insert.execute(params![id.0, compressed.is_some(), compressed.as_deref().unwrap_or(object)])?;
    }
    batch.results.iter().try_for_each(|(key, value)| insert_result(transaction, key, value, false))
}

fn insert_result(transaction: &Transaction<'_>, key: &[u8; 32], value: &[u8], paid: bool) -> rusqlite::Result<()> {
    let mut insert = transaction.prepare_cached("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?)")?;
    insert.execute(params![key, paid, database::checksum(&[key, value]), value]).map(drop)
}

/// The compressed form of an object, if that is worth storing in place of the object.
fn compress(object: &[u8], compressor: &mut Compressor<'_>) -> Option<Vec<u8>> {
    const WORTH_COMPRESSING: usize = 512;
    // Tree nodes and chunk lists are mostly hashes, which do not compress.
    if object.len() < WORTH_COMPRESSING || object[0] != Kind::Bytes as u8 {
        return None;
    }
    let compressed = compressor.compress(object).ok()?;
    (compressed.len() < object.len()).then_some(compressed)
}

/// Decompresses a row's data if need be. Returns `None` unless the result is the object with this id.
fn unpack(id: ObjectId, compressed: bool, data: Vec<u8>) -> Option<Vec<u8>> {
    let object = if compressed { zstd::bulk::decompress(&data, 1 + blob::MAX_CHUNK).ok()? } else { data };
    (ObjectId::of(&object) == id).then_some(object)
}
