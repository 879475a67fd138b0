use std::fmt;
use std::fs::{File, TryLockError};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::{Mutex, MutexGuard};

use super::{Error, ErrorKind, Result};

const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Stops work from another thread. Clones share one switch, which cannot be switched back.
#[derive(Debug, Clone, Default)]
pub struct Cancel(Arc<Switch>);

#[derive(Debug, Default)]
struct Switch {
    is_on: AtomicBool,
    deadline: OnceLock<Instant>,
    parents: Vec<Cancel>,
    poll: Option<Poll>,
}

/// Says whether the work is to stop.
struct Poll(Box<dyn Fn() -> bool + Send + Sync + UnwindSafe + RefUnwindSafe>);

impl fmt::Debug for Poll {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Poll")
    }
}

impl Cancel {
    /// Makes all work that holds this switch end soon, with [`ErrorKind::Interrupted`].
    pub fn cancel(&self) {
        self.0.is_on.store(true, Ordering::Relaxed);
    }

    /// A switch that follows this one, and can also be switched by itself.
    pub(crate) fn child(&self) -> Self {
        Self(Arc::new(Switch { parents: vec![self.clone()], ..Switch::default() }))
    }

    /// A switch that follows both.
    pub(crate) fn either(first: &Self, second: &Self) -> Self {
        Self(Arc::new(Switch { parents: vec![first.clone(), second.clone()], ..Switch::default() }))
    }

    /// A switch that goes on when `should_stop` first returns true. The threads that do the work call it, and often.
    pub(crate) fn polling(should_stop: impl Fn() -> bool + Send + Sync + UnwindSafe + RefUnwindSafe + 'static) -> Self {
        Self(Arc::new(Switch { poll: Some(Poll(Box::new(should_stop))), ..Switch::default() }))
    }

    /// Only the first call counts.
    pub(crate) fn cancel_after(&self, wait: Duration) {
        self.0.deadline.get_or_init(|| Instant::now() + wait);
    }

    pub(crate) fn is_overdue(&self) -> bool {
        self.0.deadline.get().is_some_and(|deadline| Instant::now() >= *deadline)
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.0.poll.as_ref().is_some_and(|Poll(should_stop)| should_stop()) {
            self.cancel();
        }
        if self.0.is_on.load(Ordering::Relaxed) || self.is_overdue() {
            return Err(Error::new(ErrorKind::Interrupted, "interrupted"));
        }
        self.0.parents.iter().try_for_each(Self::check)
    }

    pub(crate) fn sleep(&self, duration: Duration) -> Result<()> {
        let start = Instant::now();
        while let Some(left) = duration.checked_sub(start.elapsed()) {
            self.check()?;
            std::thread::sleep(left.min(POLL_INTERVAL));
        }
        self.check()
    }

    /// Waits until the time of day has moved on this far, even if the machine is asleep for part of that.
    pub(crate) fn sleep_by_clock(&self, duration: Duration) -> Result<()> {
        let (start, awake_start) = (SystemTime::now(), Instant::now());
        while let Some(left) = duration.checked_sub(start.elapsed().unwrap_or_default().max(awake_start.elapsed())) {
            self.sleep(left.min(Duration::from_secs(1)))?;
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

    /// Waits for a lock that another thread may hold for minutes.
    pub(crate) fn lock_mutex<'a, T>(&self, mutex: &'a Mutex<T>) -> Result<MutexGuard<'a, T>> {
        loop {
            match mutex.try_lock_for(POLL_INTERVAL) {
                Some(guard) => return Ok(guard),
                None => self.check()?,
            }
        }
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
