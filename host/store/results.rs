//! Remembered results, by a hash of all that they depend on.

use std::sync::Arc;

use rusqlite::{OptionalExtension, Transaction, params};

use super::Store;
use super::database::checksum;
use crate::common::{Cancel, KeyGuard, Result};

impl Store {
    /// Waits while another thread of this process works the result out, and then makes others wait in turn.
    pub(crate) fn lock_result(&self, key: [u8; 32], cancel: &Cancel) -> Result<KeyGuard<'_>> {
        self.0.result_locks.lock(key, cancel)
    }

    /// A damaged one counts as missing. What it names may be gone unless it is [held](Self::hold_each).
    pub(crate) fn cached_result(&self, key: &[u8; 32]) -> Result<Option<Vec<u8>>> {
        if let Some(value) = self.0.staged.lock().results.get(key) {
            return Ok(Some(value.to_vec()));
        }
        let row: Option<(i64, Vec<u8>)> = self.0.database.read(|connection| {
            let mut query = connection.prepare_cached("SELECT checksum, value FROM results WHERE key = ?")?;
            query.query_row([key], |row| row.try_into()).optional()
        })?;
        Ok(row.filter(|(stored, value)| *stored == checksum(&[key, value])).map(|(_, value)| value))
    }

    /// Garbage collection drops it.
    pub(crate) fn cache_result(&self, key: [u8; 32], value: Vec<u8>) {
        let mut staged = self.0.staged.lock();
        staged.bytes += value.len();
        staged.results.insert(key, Arc::from(value));
    }

    /// For one that cost money. It is kept for good, and may name no object.
    pub(crate) fn keep_result(&self, key: &[u8; 32], value: &[u8]) -> Result<()> {
        self.commit(|transaction, _| insert(transaction, key, value, true)).and_then(|()| self.sync())
    }
}

pub(super) fn insert(transaction: &Transaction<'_>, key: &[u8; 32], value: &[u8], paid: bool) -> rusqlite::Result<()> {
    let mut insert = transaction.prepare_cached("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?)")?;
    insert.execute(params![key, paid, checksum(&[key, value]), value]).map(drop)
}
