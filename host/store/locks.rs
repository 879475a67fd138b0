//! Named locks, which the operating system frees when their process dies.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use super::Store;
#[cfg(feature = "cli")]
use crate::common::Cancel;
use crate::common::{Context, Error, Result};

/// A lock that is held until this is dropped.
pub(crate) struct Lock {
    _file: File,
}

impl Store {
    /// Takes a lock, or returns `None` if it is held elsewhere. `name` must be usable as a file name.
    pub(crate) fn lock(&self, name: &str) -> Result<Option<Lock>> {
        // `is_locked` holds the lock for an instant, and must not be mistaken for an owner.
        for _ in 0..10 {
            if let Some(file) = self.try_lock(name)? {
                return Ok(Some(Lock { _file: file }));
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        Ok(None)
    }

    /// Takes the lock that lets one process at a time collect garbage or verify the store.
    pub(super) fn lock_upkeep(&self) -> Result<Lock> {
        self.lock("upkeep")?.ok_or_else(|| {
            Error::failed(format!("another process is collecting or verifying {}", self.0.dir.display()))
                .with_hint("try again when it has ended")
        })
    }

    /// Waits until a lock is free, and takes it. `on_wait` is called once if there is a wait.
    #[cfg(feature = "cli")]
    pub(crate) fn wait_for_lock(&self, name: &str, cancel: &Cancel, on_wait: impl Fn()) -> Result<Lock> {
        let file = self.lock_file(name)?;
        cancel.lock(&file, on_wait)?;
        Ok(Lock { _file: file })
    }

    pub(crate) fn is_locked(&self, name: &str) -> Result<bool> {
        let path = self.lock_path(name);
        match File::open(&path).map_err(TryLockError::Error).and_then(|file| file.try_lock_shared()) {
            Err(TryLockError::WouldBlock) => Ok(true),
            Err(TryLockError::Error(error)) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            locked => locked.map(|()| false).or_failed(|| format!("cannot lock {}", path.display())),
        }
    }

    pub(super) fn try_lock(&self, name: &str) -> Result<Option<File>> {
        let file = self.lock_file(name)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(error) => Err(error).or_failed(|| format!("cannot lock {}", self.lock_path(name).display())),
        }
    }

    fn lock_file(&self, name: &str) -> Result<File> {
        let path = self.lock_path(name);
        let file = fs::create_dir_all(self.lock_path("")).and_then(|()| File::create(&path));
        file.or_failed(|| format!("cannot lock {}", path.display()))
    }

    pub(super) fn lock_path(&self, name: &str) -> PathBuf {
        self.0.dir.join("locks").join(name)
    }
}
