//! A lock for each key, so that equal work is not done twice at once.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use crate::common::{Cancel, Result};

const CANCEL_INTERVAL: Duration = Duration::from_millis(100);

type Key = [u8; 32];

#[derive(Default)]
pub(super) struct KeyLocks {
    /// Each key that is locked, with the condition variable that its waiters sleep on.
    locked: Mutex<HashMap<Key, Arc<Condvar>>>,
}

/// Unlocks its key when it is dropped.
pub(crate) struct KeyGuard<'a> {
    locks: &'a KeyLocks,
    key: Key,
}

impl KeyLocks {
    /// Locks a key, after waiting until no other thread holds it.
    pub fn lock(&self, key: Key, cancel: &Cancel) -> Result<KeyGuard<'_>> {
        let mut locked = self.locked.lock();
        while let Some(released) = locked.get(&key).cloned() {
            cancel.check()?;
            released.wait_for(&mut locked, CANCEL_INTERVAL);
        }
        locked.insert(key, Arc::default());
        Ok(KeyGuard { locks: self, key })
    }
}

impl Drop for KeyGuard<'_> {
    fn drop(&mut self) {
        if let Some(released) = self.locks.locked.lock().remove(&self.key) {
            released.notify_all();
        }
    }
}
