//! A cap on how many of something happen at once.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::{Cancel, Result};

pub(crate) struct Slots {
    count: usize,
    taken: Mutex<usize>,
    freed: Condvar,
}

pub(crate) struct Slot<'a>(&'a Slots);

impl Slots {
    pub fn new(count: usize) -> Self {
        Self { count, taken: Mutex::new(0), freed: Condvar::new() }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn take(&self, cancel: &Cancel) -> Result<Slot<'_>> {
        let mut taken = self.taken.lock();
        loop {
            cancel.check()?;
            if *taken < self.count {
                *taken += 1;
                return Ok(Slot(self));
            }
            self.freed.wait_for(&mut taken, Duration::from_millis(100));
        }
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        *self.0.taken.lock() -= 1;
        self.0.freed.notify_one();
    }
}
