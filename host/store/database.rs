//! The SQLite file: its schema, its format version and its connections.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, Transaction, TransactionBehavior};

use super::network;
use crate::common::{Context, Error, Result};

pub(super) const FILE_NAME: &str = "store.sqlite";
const FORMAT: i32 = 1;
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"fkfl");
const SCHEMA: &str = "
    CREATE TABLE objects (number INTEGER PRIMARY KEY AUTOINCREMENT, id BLOB NOT NULL UNIQUE,
                          compressed INTEGER NOT NULL, data BLOB NOT NULL) STRICT;
    CREATE TABLE refs (name TEXT PRIMARY KEY, tree BLOB NOT NULL, checksum INTEGER NOT NULL) STRICT, WITHOUT ROWID;
    CREATE TABLE logs (number INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE) STRICT;
    CREATE TABLE records (log INTEGER NOT NULL, position INTEGER NOT NULL, checksum INTEGER NOT NULL,
                          body TEXT NOT NULL, UNIQUE (log, position)) STRICT;
    CREATE TABLE results (key BLOB NOT NULL UNIQUE, paid INTEGER NOT NULL, checksum INTEGER NOT NULL,
                          value BLOB NOT NULL) STRICT;
    CREATE TABLE users (number INTEGER PRIMARY KEY AUTOINCREMENT, first_object INTEGER NOT NULL) STRICT;
    CREATE TABLE holds (id BLOB PRIMARY KEY, user INTEGER NOT NULL) STRICT, WITHOUT ROWID;
";
/// How many rows [`SCHEMA`] makes in `sqlite_schema`.
const TABLES_AND_INDEXES: i32 = 12;
const BUSY_TIMEOUT: Duration = Duration::from_secs(600);
/// Idle connections are limited because each has its own file descriptors and cache.
const MAX_IDLE_CONNECTIONS: usize = 16;
const MAX_IDLE_WAL_BYTES: i64 = 64 << 20;
const FREE_SPACE_HINT: &str = "free some disk space and try again; what was stored is intact";

/// How long a store must last, which decides whether writes wait for the disk.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Lifetime {
    /// A commit survives the death of the process, and once it is synced, a power cut.
    Persistent,
    /// The store is removed when the command ends, so nothing waits for the disk.
    Temporary,
}

pub(super) struct Database {
    path: PathBuf,
    lifetime: Lifetime,
    /// Whether the file has been made, or found to be a store of this format.
    is_checked: Mutex<bool>,
    /// The connection for writes. It is set at the first write, so a process that only reads needs a single connection.
    writer: Mutex<Option<Connection>>,
    idle: Mutex<Vec<Connection>>,
}

/// The right to write, which one thread of the process has at a time.
pub(super) struct Writer<'a> {
    database: &'a Database,
    connection: MutexGuard<'a, Option<Connection>>,
}

/// Why database work failed, when the work can fail in other ways than through SQLite.
#[derive(Debug, thiserror::Error)]
pub(super) enum QueryError {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    /// An error that is already worded for the user, such as that a row is damaged.
    #[error(transparent)]
    Other(#[from] Error),
}

impl QueryError {
    /// The error for the user. `path` is the SQLite file.
    fn explained(self, path: &Path) -> Error {
        match self {
            Self::Sqlite(error) => explain(path, error),
            Self::Other(error) => error,
        }
    }
}

/// A CRC of a row's columns. It detects damage to a row that, unlike an object, is not named by its hash.
pub(super) fn checksum(parts: &[&[u8]]) -> i64 {
    let mut crc = flate2::Crc::new();
    parts.iter().for_each(|part| crc.update(part));
    crc.sum().into()
}

impl Database {
    /// Opens the database in `dir`. The file of a temporary store is created only when it is first needed, since a
    /// short command may never need it.
    pub fn open(dir: &Path, lifetime: Lifetime) -> Result<Self> {
        if !dir.exists() {
            create_folder(dir).or_failed(|| format!("cannot open the store {}", dir.display()))?;
        }
        let database = Self {
            path: dir.join(FILE_NAME),
            lifetime,
            is_checked: Mutex::new(false),
            writer: Mutex::default(),
            idle: Mutex::default(),
        };
        if lifetime == Lifetime::Persistent {
            network::check(dir)?;
            database.give_back(database.take_connection()?);
        }
        Ok(database)
    }

    /// Returns an idle connection, or a new one.
    fn take_connection(&self) -> Result<Connection> {
        if let Some(connection) = self.idle.lock().pop() {
            return Ok(connection);
        }
        let mut is_checked = self.is_checked.lock();
        if *is_checked {
            drop(is_checked);
            return self.connect().map_err(|error| explain(&self.path, error));
        }
        let connection = self.check_or_create()?;
        *is_checked = true;
        Ok(connection)
    }

    fn give_back(&self, connection: Connection) {
        let mut idle = self.idle.lock();
        if idle.len() < MAX_IDLE_CONNECTIONS {
            idle.push(connection);
        }
    }

    fn connect(&self) -> rusqlite::Result<Connection> {
        let connection = Connection::open(&self.path)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        let synchronous = if self.lifetime == Lifetime::Persistent { "NORMAL" } else { "OFF" };
        let settings = format!("PRAGMA synchronous = {synchronous}; PRAGMA journal_size_limit = {MAX_IDLE_WAL_BYTES};");
        connection.execute_batch(&settings)?;
        Ok(connection)
    }

    /// Makes the first connection. A file of another format is refused, and a new file is given its tables.
    fn check_or_create(&self) -> Result<Connection> {
        let path = &self.path;
        // SQLite does not wait for another process while it switches a new file to WAL mode.
        let _lock = lock_opening(path)?;
        let explained = |error| explain(path, error);
        let connection = self.connect().map_err(explained)?;
        let number = |query| connection.query_row(query, [], |row| row.get::<_, i32>(0)).map_err(explained);
        let application = number("PRAGMA application_id")?;
        let format = number("PRAGMA user_version")?;
        let schema_rows = number("SELECT count(*) FROM sqlite_schema")?;
        let refusal = match (application, format, schema_rows) {
            (APPLICATION_ID, FORMAT, TABLES_AND_INDEXES..) => return Ok(connection),
            (0, 0, 0) => {
                let modes = "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL;";
                let versions = format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT};");
                connection.execute_batch(&format!("{modes} BEGIN; {SCHEMA} {versions} COMMIT;")).map_err(explained)?;
                return Ok(connection);
            }
            (APPLICATION_ID, FORMAT, _) => {
                Error::invalid(format!("{} lacks tables that format {FORMAT} has", path.display()))
                    .with_file(path)
                    .with_hint("export what you need with the build that wrote it, and name a new store with --store")
            }
            (APPLICATION_ID, _, _) => {
                let message = format!("{} has format {format}, and this version reads format {FORMAT}", path.display());
                Error::invalid(message).with_file(path).with_hint("use a newer forkflush; the store was not changed")
            }
            _ => not_a_store(path),
        };
        // Closing the connection must not write to a file that is refused.
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).map_err(explained)?;
        Err(refusal)
    }

    /// Runs a query on a connection of the pool.
    pub fn read<T>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        self.try_read(|connection| query(connection).map_err(QueryError::Sqlite))
    }

    /// Like [`read`](Self::read), for a query that can also fail with an [`Error`].
    pub fn try_read<T>(&self, query: impl FnOnce(&Connection) -> Result<T, QueryError>) -> Result<T> {
        let connection = self.take_connection()?;
        let value = query(&connection).map_err(|error| error.explained(&self.path));
        self.give_back(connection);
        value
    }

    /// Waits until no other thread of this process is writing.
    pub fn writer(&self) -> Writer<'_> {
        Writer { database: self, connection: self.writer.lock() }
    }

    /// Waits until the disk has every commit so far.
    pub fn sync(&self) -> Result<()> {
        if self.lifetime == Lifetime::Temporary {
            return Ok(());
        }
        let mut writer = self.writer();
        let connection = writer.connection()?;
        // SQLite syncs only a commit that writes something, and syncs the whole write-ahead log with it.
        let synced = connection.execute_batch(&format!("PRAGMA synchronous = FULL; PRAGMA user_version = {FORMAT};"));
        let restored = connection.execute_batch("PRAGMA synchronous = NORMAL");
        synced.and(restored).map_err(|error| explain(&self.path, error))
    }
}

/// What garbage collection needs.
#[cfg(feature = "cli")]
impl Database {
    /// Gives free pages back to the filesystem, a few at a time so that others can write in between.
    pub fn shrink(&self) -> Result<()> {
        let free_some_pages = |transaction: &Transaction<'_>| {
            transaction
                .prepare("PRAGMA incremental_vacuum(4096)")?
                .query_map([], |_| Ok(()))?
                .try_fold(0, |freed, page| page.map(|()| freed + 1))
        };
        while self.writer().transact(free_some_pages)? > 0 {
            let_others_write();
        }
        // The checkpoint blocks writers while it waits for readers. If it gives up, a later checkpoint does the work.
        let checkpoint = self.connect().and_then(|connection| {
            connection.busy_timeout(Duration::from_secs(2))?;
            connection.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")
        });
        checkpoint.map_err(|error| explain(&self.path, error))
    }

    /// The size of the file in bytes, once the write-ahead log is written back.
    pub fn size(&self) -> Result<u64> {
        let query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        self.read(|connection| connection.query_row(query, [], |row| row.get::<_, i64>(0))).map(|size| size as u64)
    }
}

/// Pauses between two transactions. SQLite's waiters poll, so without a pause they would hardly ever find the gap.
#[cfg(feature = "cli")]
pub(super) fn let_others_write() {
    std::thread::sleep(Duration::from_millis(15));
}

impl Writer<'_> {
    /// Runs `work` in a transaction, which is committed if `work` succeeds.
    pub fn transact<T>(&mut self, work: impl FnOnce(&Transaction<'_>) -> rusqlite::Result<T>) -> Result<T> {
        self.try_transact(|transaction| work(transaction).map_err(QueryError::Sqlite))
    }

    /// Like [`transact`](Self::transact), for work that can also fail with an [`Error`].
    pub fn try_transact<T>(&mut self, work: impl FnOnce(&Transaction<'_>) -> Result<T, QueryError>) -> Result<T> {
        let connection = self.connection()?;
        let attempt = || -> Result<T, QueryError> {
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let value = work(&transaction)?;
            transaction.commit()?;
            Ok(value)
        };
        attempt().map_err(|error| error.explained(&self.database.path))
    }

    fn connection(&mut self) -> Result<&mut Connection> {
        match &mut *self.connection {
            Some(connection) => Ok(connection),
            empty @ None => Ok(empty.insert(self.database.take_connection()?)),
        }
    }
}

fn create_folder(dir: &Path) -> std::io::Result<()> {
    fs::create_dir_all(dir)?;
    // SQLite syncs the folder that its files are in, but not that folder's entry in its parent. A failure is ignored,
    // since not every system can sync a folder.
    let _ = File::open(dir.join("..")).and_then(|parent| parent.sync_all());
    fs::write(dir.join(".gitignore"), "*\n")
}

/// Takes the lock that lets one process at a time check or create the SQLite file at `path`.
fn lock_opening(path: &Path) -> Result<File> {
    let cannot_open = || format!("cannot open the store {}", path.parent().unwrap_or(path).display());
    let file = File::options().write(true).create(true).truncate(false).open(path.with_file_name("open.lock"));
    let file = file.or_failed(cannot_open)?;
    let locked = file.lock().or_failed(cannot_open);
    locked.map_err(|error| error.with_hint("a store needs a filesystem with locks; name one with --store"))?;
    Ok(file)
}

/// Words SQLite's error about the file at `path` for the user, with a hint where one helps.
fn explain(path: &Path, error: rusqlite::Error) -> Error {
    let failed = Error::failed(format!("the store {}: {error}", path.display())).with_file(path);
    match error.sqlite_error_code() {
        Some(ErrorCode::NotADatabase) => not_a_store(path),
        Some(ErrorCode::DiskFull) => failed.with_hint(FREE_SPACE_HINT),
        Some(ErrorCode::SystemIoFailure) => {
            failed.with_hint(format!("its disk may be full, over a quota or failing; {FREE_SPACE_HINT}"))
        }
        Some(ErrorCode::DatabaseCorrupt) => failed.with_hint(super::RUN_VERIFY),
        _ => failed,
    }
}

fn not_a_store(path: &Path) -> Error {
    Error::invalid(format!("{} is not a forkflush store", path.display()))
        .with_hint("name another folder with --store")
        .with_file(path)
}
