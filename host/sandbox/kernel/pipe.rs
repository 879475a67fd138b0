//! A bounded queue of bytes between processes, of one execution or of the two sides of a dialogue.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

pub(super) const CAPACITY: usize = 64 << 10;
/// A write of at most this many bytes is never mixed with another's, as with POSIX's `PIPE_BUF`.
pub(super) const ATOMIC_WRITE: usize = 4096;

#[derive(Clone, Copy, PartialEq)]
pub(in crate::sandbox) enum Direction {
    Read,
    Write,
}

/// What is known of a descriptor whose read or write would not have to wait.
pub(in crate::sandbox) struct Readiness {
    /// How many bytes there are, or there is room for, where that is known.
    pub bytes: Option<u64>,
    /// The other end of the pipe is closed.
    pub has_hung_up: bool,
}

/// One end of a pipe. Dropping it closes that end.
pub(in crate::sandbox) struct PipeEnd {
    pipe: Arc<Mutex<Pipe>>,
    pub direction: Direction,
    /// The other end is in another execution.
    pub is_of_dialogue: bool,
}

#[derive(Default)]
struct Pipe {
    bytes: VecDeque<u8>,
    /// One of the two ends is closed. Whoever can still ask holds the open end.
    is_broken: bool,
    /// The flags of the threads to wake at the next change.
    sleepers: Vec<Weak<AtomicBool>>,
}

impl Pipe {
    fn wake_sleepers(&mut self) {
        for flag in self.sleepers.drain(..).filter_map(|flag| flag.upgrade()) {
            flag.store(true, Ordering::Relaxed);
        }
    }
}

impl PipeEnd {
    /// Makes a pipe. Returns the end for reading, and the end for writing.
    pub fn pair(is_of_dialogue: bool) -> [Self; 2] {
        let pipe = Arc::<Mutex<Pipe>>::default();
        [Direction::Read, Direction::Write].map(|direction| Self { pipe: pipe.clone(), direction, is_of_dialogue })
    }

    pub(super) fn is_other_end_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.pipe, &other.pipe) && self.direction != other.direction
    }

    pub(super) fn is_broken(&self) -> bool {
        self.pipe.lock().is_broken
    }

    pub(super) fn unread(&self) -> usize {
        self.pipe.lock().bytes.len()
    }

    pub(super) fn unread_bytes(&self) -> Vec<u8> {
        self.pipe.lock().bytes.iter().copied().collect()
    }

    pub(super) fn readiness(&self) -> Option<Readiness> {
        let pipe = self.pipe.lock();
        let (bytes, enough) = match self.direction {
            Direction::Read => (pipe.bytes.len(), 1),
            Direction::Write => (CAPACITY - pipe.bytes.len(), ATOMIC_WRITE),
        };
        let is_ready = bytes >= enough || pipe.is_broken;
        is_ready.then_some(Readiness { bytes: Some(bytes as u64), has_hung_up: pipe.is_broken })
    }

    pub(super) fn wake_on_change(&self, flag: &Arc<AtomicBool>) {
        let sleepers = &mut self.pipe.lock().sleepers;
        let flag = Arc::downgrade(flag);
        sleepers.retain(|other| other.strong_count() > 0 && !other.ptr_eq(&flag));
        sleepers.push(flag);
    }

    /// Fills `buffer`, which may be no longer than what is unread.
    pub(super) fn take(&self, buffer: &mut [u8]) {
        let mut pipe = self.pipe.lock();
        std::io::Read::read_exact(&mut pipe.bytes, buffer).expect("the pipe holds that many bytes");
        pipe.wake_sleepers();
    }

    /// Puts in as many of `bytes` as there is room for, and returns that number.
    pub fn offer(&self, bytes: &[u8]) -> usize {
        let count = bytes.len().min(CAPACITY - self.unread());
        self.put(&bytes[..count]);
        count
    }

    /// Adds bytes, for which there must be room. A broken pipe drops them.
    pub(super) fn put(&self, bytes: &[u8]) {
        let mut pipe = self.pipe.lock();
        if !pipe.is_broken && !bytes.is_empty() {
            pipe.bytes.extend(bytes);
            pipe.wake_sleepers();
        }
    }
}

impl Drop for PipeEnd {
    fn drop(&mut self) {
        let mut pipe = self.pipe.lock();
        pipe.is_broken = true;
        if self.direction == Direction::Read {
            pipe.bytes = VecDeque::new();
        }
        pipe.wake_sleepers();
    }
}
