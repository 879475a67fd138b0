//! Cancellation: a token that one thread sets and others check, and the waits that such a token interrupts.

use std::fmt;
use std::fs::{File, TryLockError};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

use super::{Error, ErrorKind, Result};

const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// A token that stops work from another thread.
///
/// Make one with [`Cancel::default`], give a clone to the work, and call [`cancel`](Self::cancel) to stop it. Clones
/// share one state. A token that has been cancelled stays cancelled.
#[derive(Debug, Clone, Default)]
pub struct Cancel(Arc<CancelState>);

#[derive(Debug, Default)]
struct CancelState {
    is_cancelled: AtomicBool,
    deadline: OnceLock<Instant>,
    /// This token counts as cancelled when any of these is.
    parents: Vec<Cancel>,
    poll: Option<Poll>,
}

/// A callback that returns true once the work should stop.
struct Poll(Box<dyn Fn() -> bool + Send + Sync + UnwindSafe + RefUnwindSafe>);

impl fmt::Debug for Poll {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Poll")
    }
}

impl Cancel {
    /// Cancels the token. All work that was given it soon fails with [`ErrorKind::Interrupted`]. This call does not
    /// wait for the work to end.
    pub fn cancel(&self) {
        self.0.is_cancelled.store(true, Ordering::Relaxed);
    }

    /// A token that is cancelled when `first` or `second` is.
    pub(crate) fn either(first: &Self, second: &Self) -> Self {
        Self(Arc::new(CancelState { parents: vec![first.clone(), second.clone()], ..CancelState::default() }))
    }

    /// Whether the token has a deadline that has passed.
    pub(crate) fn is_overdue(&self) -> bool {
        self.0.deadline.get().is_some_and(|deadline| Instant::now() >= *deadline)
    }

    /// Fails with [`ErrorKind::Interrupted`] if the token has been cancelled.
    pub(crate) fn check(&self) -> Result<()> {
        if self.0.poll.as_ref().is_some_and(|Poll(should_stop)| should_stop()) {
            self.cancel();
        }
        if self.0.is_cancelled.load(Ordering::Relaxed) || self.is_overdue() {
            return Err(Error::new(ErrorKind::Interrupted, "interrupted"));
        }
        self.0.parents.iter().try_for_each(Self::check)
    }

    /// Sleeps, but fails as soon as the token is cancelled.
    pub(crate) fn sleep(&self, duration: Duration) -> Result<()> {
        let start = Instant::now();
        while let Some(left) = duration.checked_sub(start.elapsed()) {
            self.check()?;
            std::thread::sleep(left.min(POLL_INTERVAL));
        }
        self.check()
    }

    /// Waits until this process holds a file's lock, or finds that the file's filesystem has no locks.
    ///
    /// If the lock is taken, `on_wait` is called once, and its result is dropped when the wait ends.
    pub(crate) fn lock<T>(&self, file: &File, on_wait: impl Fn() -> T) -> Result<()> {
        let mut waiting = None;
        while let Err(TryLockError::WouldBlock) = file.try_lock() {
            waiting.get_or_insert_with(&on_wait);
            self.sleep(POLL_INTERVAL)?;
        }
        Ok(())
    }

    /// Locks a mutex that another thread may hold for minutes, and fails if the token is cancelled meanwhile.
    pub(crate) fn lock_mutex<'a, T>(&self, mutex: &'a Mutex<T>) -> Result<MutexGuard<'a, T>> {
        loop {
            match mutex.try_lock_for(POLL_INTERVAL) {
                Some(guard) => return Ok(guard),
                None => self.check()?,
            }
        }
    }

    /// Runs a call that cannot be interrupted on a thread of its own, and waits for its result. If the token is
    /// cancelled, the wait fails and the call is left to finish.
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

#[cfg(feature = "cli")]
impl Cancel {
    /// A token that is cancelled when this one is, and can also be cancelled without affecting this one.
    pub(crate) fn child(&self) -> Self {
        Self(Arc::new(CancelState { parents: vec![self.clone()], ..CancelState::default() }))
    }

    /// A token that is cancelled when `should_stop` first returns true. The working threads call `should_stop`, and
    /// often.
    pub(crate) fn polling(should_stop: impl Fn() -> bool + Send + Sync + UnwindSafe + RefUnwindSafe + 'static) -> Self {
        Self(Arc::new(CancelState { poll: Some(Poll(Box::new(should_stop))), ..CancelState::default() }))
    }

    /// Cancels the token once `wait` has passed. Only the first call sets the deadline.
    pub(crate) fn cancel_after(&self, wait: Duration) {
        self.0.deadline.get_or_init(|| Instant::now() + wait);
    }

    /// Like [`sleep`](Self::sleep), but also counts the time for which the machine is suspended.
    pub(crate) fn sleep_by_clock(&self, duration: Duration) -> Result<()> {
        let wall_start = std::time::SystemTime::now();
        let monotonic_start = Instant::now();
        let elapsed = || wall_start.elapsed().unwrap_or_default().max(monotonic_start.elapsed());
        while let Some(left) = duration.checked_sub(elapsed()) {
            self.sleep(left.min(Duration::from_secs(1)))?;
        }
        self.check()
    }
}
