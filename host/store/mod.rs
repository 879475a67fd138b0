//! Content-addressed files and directory trees, names for them, and append-only logs, in one SQLite file.

mod blob;
mod database;
mod diff;
mod export;
mod id;
mod import;
mod log;
mod node;
#[cfg(feature = "cli")]
mod patch;
mod refs;
#[cfg(test)]
mod tests;
mod tree;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use quick_cache::Weighter;
use quick_cache::sync::Cache;
use rusqlite::{OptionalExtension, Transaction, params};
use zstd::bulk::Compressor;

pub(crate) use blob::{Blob, BlobReader, BlobWriter};
pub(crate) use database::Lifetime;
pub use diff::{Change, ChangeKind};
pub(crate) use export::Overwrite;
use id::ObjectId;
pub use id::TreeId;
pub(crate) use import::{ImportOptions, Skipped};
pub(crate) use log::LogLock;
pub(crate) use node::Entry;
pub(crate) use tree::{MAX_DEPTH, MAX_NAME_BYTES};

use crate::common::{Context, Error, Result};

const OBJECT_CACHE_BYTES: u64 = 64 << 20;
/// Each turn reads a few small objects once. Counted by their bytes, those of a whole night would stay in the cache.
const LEAST_OBJECT_WEIGHT: u64 = 16 << 10;
const CACHED_NODES: usize = 8192;
/// Beyond this much, new objects are written out without waiting for what will name them.
const MAX_STAGED_BYTES: usize = 32 << 20;

/// Snapshots of folders. A snapshot never changes, so forking one is copying its [`TreeId`].
///
/// Clones share one connection pool, and other processes may use the same store at the same time.
#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    dir: PathBuf,
    database: database::Database,
    staged: Mutex<Staged>,
    compressor: Mutex<Compressor<'static>>,
    objects: Cache<ObjectId, Arc<[u8]>, ByLength>,
    nodes: Cache<ObjectId, Arc<node::Node>>,
}

/// What has been put but not committed. It goes out in the next transaction, so a name never precedes its objects.
#[derive(Default, Clone)]
struct Staged {
    objects: HashMap<ObjectId, Arc<[u8]>>,
    results: HashMap<[u8; 32], Arc<[u8]>>,
    bytes: usize,
}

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

impl Store {
    /// Opens the store in a folder, and creates it if there is none.
    pub fn open(dir: impl AsRef<Path>) -> Result<Self> {
        Self::open_for(dir.as_ref(), Lifetime::Lasting)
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
        })))
    }

    pub(crate) fn exists(dir: &Path) -> bool {
        dir.join(database::FILE_NAME).exists()
    }

    fn put(&self, kind: Kind, body: &[u8]) -> Result<ObjectId> {
        let object: Arc<[u8]> = [&[kind as u8], body].concat().into();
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

    /// The whole object, its kind byte included.
    fn get(&self, id: ObjectId, kind: Kind) -> Result<Arc<[u8]>> {
        let staged = self.0.staged.lock().objects.get(&id).cloned();
        let object = match staged {
            Some(object) => object,
            None => self.0.objects.get_or_insert_with(&id, || self.load(id))?,
        };
        if object.first() == Some(&(kind as u8)) { Ok(object) } else { Err(self.damaged(id)) }
    }

    fn load(&self, id: ObjectId) -> Result<Arc<[u8]>> {
        let row: Option<(bool, Vec<u8>)> = self.0.database.read(|connection| {
            let mut query = connection.prepare_cached("SELECT compressed, data FROM objects WHERE id = ?")?;
            query.query_row([id.0], |row| Ok((row.get(0)?, row.get(1)?))).optional()
        })?;
        let object = match row {
            Some((true, data)) => zstd::decode_all(&data[..]).map_err(|_| self.damaged(id))?,
            Some((false, data)) => data,
            None => return Err(Error::failed(format!("the store {} has no object {id}", self.0.dir.display()))),
        };
        if ObjectId::of(&object) == id { Ok(object.into()) } else { Err(self.damaged(id)) }
    }

    fn damaged(&self, id: ObjectId) -> Error {
        Error::failed(format!("object {id} of the store {} is damaged", self.0.dir.display()))
            .with_hint("restore the store from a copy, or name a new one with --store")
    }

    /// The remembered result of a pure computation.
    pub(crate) fn cached_result(&self, key: &[u8; 32]) -> Result<Option<Vec<u8>>> {
        if let Some(value) = self.0.staged.lock().results.get(key) {
            return Ok(Some(value.to_vec()));
        }
        self.0.database.read(|connection| {
            let mut query = connection.prepare_cached("SELECT value FROM results WHERE key = ?")?;
            query.query_row([key], |row| row.get(0)).optional()
        })
    }

    pub(crate) fn cache_result(&self, key: [u8; 32], value: Vec<u8>) {
        let mut staged = self.0.staged.lock();
        staged.bytes += value.len();
        staged.results.insert(key, value.into());
    }

    pub(crate) fn flush(&self) -> Result<()> {
        self.commit(|_| Ok(()))
    }

    /// Writes all that is staged, and whatever `also` writes, in one transaction.
    fn commit<T>(&self, also: impl FnOnce(&Transaction<'_>) -> rusqlite::Result<T>) -> Result<T> {
        let mut writer = self.0.database.writer();
        // A copy, so that other threads can read and stage while it is being written.
        let batch = self.0.staged.lock().clone();
        let value = writer.transact(|transaction| {
            write_batch(transaction, &batch, &mut self.0.compressor.lock())?;
            also(transaction)
        })?;
        let mut staged = self.0.staged.lock();
        staged.objects.retain(|id, _| !batch.objects.contains_key(id));
        staged.results.retain(|key, _| !batch.results.contains_key(key));
        staged.bytes = staged.objects.values().chain(staged.results.values()).map(|bytes| bytes.len()).sum();
        Ok(value)
    }
}

fn write_batch(transaction: &Transaction<'_>, batch: &Staged, compressor: &mut Compressor<'_>) -> rusqlite::Result<()> {
    const WORTH_COMPRESSING: usize = 512;
    let mut known = transaction.prepare_cached("SELECT 1 FROM objects WHERE id = ?")?;
    let mut insert = transaction.prepare_cached("INSERT INTO objects (id, compressed, data) VALUES (?, ?, ?)")?;
    for (id, object) in &batch.objects {
        if known.exists([id.0])? {
            continue;
        }
        // A tree node is mostly hashes, which do not compress.
        let compressed = (object.len() >= WORTH_COMPRESSING && object[0] == Kind::Bytes as u8)
            .then(|| compressor.compress(object).ok())
            .flatten()
            .filter(|compressed| compressed.len() < object.len());
        insert.execute(params![id.0, compressed.is_some(), compressed.as_deref().unwrap_or(object)])?;
    }
    let mut insert = transaction.prepare_cached("INSERT OR REPLACE INTO results (key, value) VALUES (?, ?)")?;
    batch.results.iter().try_for_each(|(key, value)| insert.execute(params![key, &value[..]]).map(drop))
}
