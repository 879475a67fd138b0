//! A counting semaphore, whose capacity can be lowered and whose waits can be cancelled.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::{Cancel, Result};

pub(crate) struct Slots {
    counts: Mutex<Counts>,
    freed: Condvar,
}

struct Counts {
    capacity: usize,
    taken: usize,
}

/// One taken slot, which is freed when this is dropped.
pub(crate) struct Slot<'a>(&'a Slots);

impl Slots {
    pub fn new(count: usize) -> Self {
        Self { counts: Mutex::new(Counts { capacity: count, taken: 0 }), freed: Condvar::new() }
    }

    /// Waits for a free slot, and takes it.
    pub fn take(&self, cancel: &Cancel) -> Result<Slot<'_>> {
        let mut counts = self.counts.lock();
        loop {
            cancel.check()?;
            if counts.taken < counts.capacity {
                counts.taken += 1;
                return Ok(Slot(self));
            }
            self.freed.wait_for(&mut counts, Duration::from_millis(100));
        }
    }
}

#[cfg(feature = "cli")]
impl Slots {
    /// How many slots there are, taken or free.
    pub fn count(&self) -> usize {
        self.counts.lock().capacity
    }

    /// Lowers the capacity to three quarters of the slots that are taken now, which have proved too many. Returns the
    /// new capacity.
    pub fn reduce(&self) -> usize {
        let mut counts = self.counts.lock();
        counts.capacity = counts.capacity.min(counts.taken * 3 / 4).max(1);
        counts.capacity
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.0.counts.lock().taken -= 1;
        self.0.freed.notify_one();
    }
}
