//! A cache of results. Each is stored under a hash of all that it depends on.

use std::sync::Arc;

use rusqlite::OptionalExtension;

use super::database::checksum;
use super::key_locks::KeyGuard;
use super::{Store, insert_result};
use crate::common::{Cancel, Result};

impl Store {
    /// Locks a result's key among this process's threads, so that only one of them computes the result at a time.
    pub(crate) fn lock_result(&self, key: [u8; 32], cancel: &Cancel) -> Result<KeyGuard<'_>> {
        self.0.result_locks.lock(key, cancel)
    }

    /// The result that is stored under a key. A damaged result counts as missing. The objects that a result refers to
    /// may have been collected, unless they are [held](Self::hold_each).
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

    /// Stages a result that can be computed again. Garbage collection drops such results.
    pub(crate) fn cache_result(&self, key: [u8; 32], value: Vec<u8>) {
        let mut staged = self.0.staged.lock();
        staged.bytes += value.len();
        staged.results.insert(key, Arc::from(value));
    }

    /// Stores and syncs a result that cost money. Garbage collection never drops it, so it must not refer to any
    /// object.
    pub(crate) fn keep_result(&self, key: &[u8; 32], value: &[u8]) -> Result<()> {
        self.commit(|transaction, _| insert_result(transaction, key, value, true))?;
        self.sync()
    }
}
