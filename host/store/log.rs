//! Append-only logs of text records.

use std::fs::{self, File, TryLockError};
use std::time::Duration;

use rusqlite::params;

use super::Store;
use crate::common::{Context, Result};

/// The right to append to one log. The operating system frees it when its process dies.
pub(crate) struct LogLock {
    _file: File,
}

impl Store {
    /// Adds a record, in the same transaction as the objects that it names. The first record creates the log.
    pub(crate) fn append(&self, log: &str, record: &str) -> Result<()> {
        self.commit(|transaction| {
            transaction.prepare_cached("INSERT OR IGNORE INTO logs (name) VALUES (?)")?.execute([log])?;
            let mut insert = transaction.prepare_cached(
                "INSERT INTO records (log, position, body)
                 SELECT number, (SELECT coalesce(max(position), 0) + 1 FROM records WHERE log = number), ?2
                 FROM logs WHERE name = ?1",
            )?;
            insert.execute(params![log, record]).map(drop)
        })
    }

    /// Passes each record after the first `skipped` to `take`, oldest first, without holding them all in memory.
    pub(crate) fn read_log(&self, log: &str, skipped: u64, mut take: impl FnMut(&str) -> Result<()>) -> Result<()> {
        self.0.database.read(|connection| {
            let query =
                "SELECT body FROM records JOIN logs ON log = number WHERE name = ? AND position > ? ORDER BY position";
            let mut query = connection.prepare_cached(query)?;
            let mut rows = query.query(params![log, skipped as i64])?;
            while let Some(row) = rows.next()? {
                if let Err(error) = take(row.get_ref(0)?.as_str()?) {
                    return Ok(Err(error));
                }
            }
            Ok(Ok(()))
        })?
    }

    pub(crate) fn log_length(&self, log: &str) -> Result<u64> {
        self.0.database.read(|connection| {
            let query =
                "SELECT coalesce(max(position), 0) FROM records WHERE log = (SELECT number FROM logs WHERE name = ?)";
            connection.prepare_cached(query)?.query_row([log], |row| row.get::<_, i64>(0)).map(|length| length as u64)
        })
    }

    pub(crate) fn last_record(&self, log: &str) -> Result<Option<String>> {
        let mut last = None;
        self.read_log(log, self.log_length(log)?.saturating_sub(1), |record| {
            last = Some(record.to_owned());
            Ok(())
        })?;
        Ok(last)
    }

    /// Oldest first.
    pub(crate) fn log_names(&self) -> Result<Vec<String>> {
        self.0.database.read(|connection| {
            connection.prepare("SELECT name FROM logs ORDER BY number")?.query_map([], |row| row.get(0))?.collect()
        })
    }

    /// Returns nothing if the log is locked already. `log` must be usable as a file name.
    pub(crate) fn lock_log(&self, log: &str) -> Result<Option<LogLock>> {
        // `is_log_locked` holds the lock for an instant, and must not be mistaken for a writer.
        for _ in 0..10 {
            if let Some(file) = self.try_lock_log(log)? {
                return Ok(Some(LogLock { _file: file }));
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok(None)
    }

    pub(crate) fn is_log_locked(&self, log: &str) -> Result<bool> {
        let path = self.0.dir.join("locks").join(log);
        match File::open(&path).map_err(TryLockError::Error).and_then(|file| file.try_lock_shared()) {
            Err(TryLockError::WouldBlock) => Ok(true),
            Err(TryLockError::Error(error)) if error.kind() == std::io::ErrorKind::NotFound => Ok(false),
            locked => locked.map(|()| false).or_failed(|| format!("cannot lock {}", path.display())),
        }
    }

    fn try_lock_log(&self, log: &str) -> Result<Option<File>> {
        let dir = self.0.dir.join("locks");
        let cannot_lock = || format!("cannot lock a file in {}", dir.display());
        let file = fs::create_dir_all(&dir).and_then(|()| File::create(dir.join(log))).or_failed(cannot_lock)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => Ok(None),
            locked => locked.map(|()| Some(file)).or_failed(cannot_lock),
        }
    }
}
