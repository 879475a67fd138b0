use std::fs::{File, TryLockError};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::{Error, ErrorKind, Result};

const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Stops work from another thread. Clones share one switch, which cannot be switched back.
#[derive(Debug, Clone, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// Makes all work that holds this switch end soon, with [`ErrorKind::Interrupted`].
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.0.load(Ordering::Relaxed) { Err(Error::new(ErrorKind::Interrupted, "interrupted")) } else { Ok(()) }
    }

    pub(crate) fn sleep(&self, duration: Duration) -> Result<()> {
        let start = Instant::now();
        while let Some(left) = duration.checked_sub(start.elapsed()) {
            self.check()?;
            std::thread::sleep(left.min(POLL_INTERVAL));
        }
        self.check()
    }

    /// Waits until this process holds a file's lock, or finds that its filesystem has no locks. What `on_wait` returns
    /// lasts for the wait.
    pub(crate) fn lock<T>(&self, file: &File, on_wait: impl Fn() -> T) -> Result<()> {
        let mut waiting = None;
        while let Err(TryLockError::WouldBlock) = file.try_lock() {
            waiting.get_or_insert_with(&on_wait);
            self.sleep(POLL_INTERVAL)?;
        }
        Ok(())
    }

    /// Waits for a call that cannot be interrupted. On cancellation the call is left to finish on its own thread.
    pub(crate) fn abandonable<T: Send + 'static>(&self, call: impl FnOnce() -> T + Send + 'static) -> Result<T> {
        let (sender, receiver) = mpsc::channel();
        std::thread::spawn(move || sender.send(call()).is_ok());
        loop {
            match receiver.recv_timeout(POLL_INTERVAL) {
                Ok(value) => return Ok(value),
                Err(RecvTimeoutError::Timeout) => self.check()?,
                Err(RecvTimeoutError::Disconnected) => return Err(Error::failed("a background thread panicked")),
            }
        }
    }
}
