//! The SQLite file: its schema, its format version and its connections.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use rusqlite::{Connection, ErrorCode, Transaction, TransactionBehavior};

use crate::common::{Context, Error, Result};

pub(super) const FILE_NAME: &str = "store.sqlite";
const FORMAT: i32 = 1;
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"fkfl");
const SCHEMA: &str = "
    CREATE TABLE objects (id BLOB NOT NULL UNIQUE, compressed INTEGER NOT NULL, data BLOB NOT NULL) STRICT;
    CREATE TABLE refs (name TEXT PRIMARY KEY, tree BLOB NOT NULL) STRICT, WITHOUT ROWID;
    CREATE TABLE logs (number INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE) STRICT;
    CREATE TABLE records (log INTEGER NOT NULL, position INTEGER NOT NULL, body TEXT NOT NULL,
                          UNIQUE (log, position)) STRICT;
    CREATE TABLE results (key BLOB NOT NULL UNIQUE, value BLOB NOT NULL) STRICT;
";

#[derive(Clone, Copy)]
pub(crate) enum Lifetime {
    /// A commit survives the death of the process. A power cut can undo the last few, but leaves the file sound.
    Lasting,
    /// It is removed when the command ends, so nothing waits for the disk.
    Passing,
}

pub(super) struct Database {
    path: PathBuf,
    writer: Mutex<Connection>,
    idle_readers: Mutex<Vec<Connection>>,
}

pub(super) struct Writer<'a> {
    path: &'a Path,
    connection: MutexGuard<'a, Connection>,
}

impl Database {
    pub fn open(dir: &Path, lifetime: Lifetime) -> Result<Self> {
        let cannot_open = || format!("cannot open the store {}", dir.display());
        let is_new = !dir.exists();
        fs::create_dir_all(dir).or_failed(cannot_open)?;
        if is_new {
            fs::write(dir.join(".gitignore"), "*\n").or_failed(cannot_open)?;
        }
        // SQLite does not wait for another process while it switches a new file to WAL mode.
        let opening = File::create(dir.join("open.lock")).or_failed(cannot_open)?;
        opening.lock().or_failed(cannot_open)?;

        let path = dir.join(FILE_NAME);
        let connection = connect(&path).map_err(|error| explain(&path, error))?;
        let synchronous = match lifetime {
            Lifetime::Lasting => "NORMAL",
            Lifetime::Passing => "OFF",
        };
        connection.pragma_update(None, "synchronous", synchronous).map_err(|error| explain(&path, error))?;
        let query = "SELECT * FROM pragma_application_id, pragma_user_version, (SELECT count(*) FROM sqlite_schema)";
        let found = connection.query_row(query, [], |row| <(i32, i32, i64)>::try_from(row));
        match found.map_err(|error| explain(&path, error))? {
            (APPLICATION_ID, FORMAT, _) => {}
            (APPLICATION_ID, format, _) => {
                let message = format!("{} has format {format}, and this version reads format {FORMAT}", path.display());
                return Err(Error::invalid(message).with_hint("use a newer forkflush; the store was not changed"));
            }
            (0, 0, 0) => {
                let versions = format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT};");
                let create = format!("PRAGMA journal_mode = WAL; BEGIN; {SCHEMA} {versions} COMMIT;");
                connection.execute_batch(&create).map_err(|error| explain(&path, error))?;
            }
            _ => return Err(not_a_store(&path)),
        }
        Ok(Self { path, writer: Mutex::new(connection), idle_readers: Mutex::default() })
    }

    pub fn read<T>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        let idle = self.idle_readers.lock().pop();
        let connection = idle.map_or_else(|| connect(&self.path), Ok).map_err(|error| explain(&self.path, error))?;
        let value = query(&connection).map_err(|error| explain(&self.path, error));
        self.idle_readers.lock().push(connection);
        value
    }

    pub fn writer(&self) -> Writer<'_> {
        Writer { path: &self.path, connection: self.writer.lock() }
    }
}

impl Writer<'_> {
    pub fn transact<T>(&mut self, work: impl FnOnce(&Transaction<'_>) -> rusqlite::Result<T>) -> Result<T> {
        let attempt = || {
            let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let value = work(&transaction)?;
            transaction.commit().map(|()| value)
        };
        attempt().map_err(|error| explain(self.path, error))
    }
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(Duration::from_secs(120))?;
    Ok(connection)
}

fn explain(path: &Path, error: rusqlite::Error) -> Error {
    let failed = Error::failed(format!("the store {}: {error}", path.display()));
    match error.sqlite_error_code() {
        Some(ErrorCode::NotADatabase) => not_a_store(path),
        Some(ErrorCode::DiskFull) => failed.with_hint("free some disk space and try again; what was stored is intact"),
        _ => failed,
    }
}

fn not_a_store(path: &Path) -> Error {
    Error::invalid(format!("{} is not a forkflush store", path.display())).with_hint("name another folder with --store")
}
