//! Two programs, each in its own sandbox and on its own thread, whose outputs are each other's inputs.
//!
//! Only one runs at a time, until it must wait for input or ends. So what each read returns never depends on the host.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::{Condvar, Mutex, MutexGuard};

/// Most answers come within microseconds, and waking a sleeping thread takes longer than that.
const LOOKS_BEFORE_SLEEP: usize = 100;

/// Side 0 runs first.
#[derive(Default)]
pub(crate) struct Pipes {
    state: Mutex<State>,
    /// Changed only under the lock.
    turn: AtomicUsize,
    turn_passed: Condvar,
}

#[derive(Default)]
struct State {
    /// By the side that is to read them. The limit on output bounds them.
    unread: [VecDeque<u8>; 2],
    is_waiting: [bool; 2],
    first_to_end: Option<usize>,
    is_deadlocked: bool,
}

/// One side's input and output.
#[derive(Clone)]
pub(crate) struct PipeEnd {
    pipes: Arc<Pipes>,
    side: usize,
}

/// Both sides wait for input that neither has been sent.
pub(super) struct Deadlock;

impl Pipes {
    /// Runs `program` in this side's turns, and lets the other side go on however that ends.
    pub fn take_part<T>(self: &Arc<Self>, side: usize, program: impl FnOnce(PipeEnd) -> T) -> T {
        struct Leaving<'a>(&'a Pipes, usize);
        impl Drop for Leaving<'_> {
            fn drop(&mut self) {
                let mut state = self.0.state.lock();
                state.first_to_end.get_or_insert(self.1);
                self.0.pass_turn(self.1, state);
            }
        }
        drop(self.await_turn(side));
        let _leaving = Leaving(self, side);
        program(PipeEnd { pipes: self.clone(), side })
    }

    /// The side that ended first, unless both were stopped in a deadlock.
    pub fn first_to_end(&self) -> Option<usize> {
        let state = self.state.lock();
        state.first_to_end.filter(|_| !state.is_deadlocked)
    }

    fn pass_turn(&self, from: usize, state: MutexGuard<'_, State>) {
        self.turn.store(1 - from, Ordering::Relaxed);
        drop(state);
        self.turn_passed.notify_one();
    }

    fn await_turn(&self, side: usize) -> MutexGuard<'_, State> {
        let must_wait = || self.turn.load(Ordering::Relaxed) != side;
        (0..LOOKS_BEFORE_SLEEP).take_while(|_| must_wait()).for_each(|_| std::thread::yield_now());
        let mut state = self.state.lock();
        self.turn_passed.wait_while(&mut state, |_| must_wait());
        state
    }
}

impl PipeEnd {
    pub(super) fn is_drained(&self) -> bool {
        self.pipes.state.lock().unread[self.side].is_empty()
    }

    /// Waits for at least one byte, or for the other side's end.
    pub(super) fn read(&self, buffer: &mut [u8]) -> Result<usize, Deadlock> {
        let (side, other) = (self.side, 1 - self.side);
        let mut state = self.pipes.state.lock();
        while state.unread[side].is_empty() && !buffer.is_empty() && state.first_to_end.is_none() {
            if state.is_waiting[other] && state.unread[other].is_empty() {
                state.is_deadlocked = true;
                break;
            }
            state.is_waiting[side] = true;
            self.pipes.pass_turn(side, state);
            state = self.pipes.await_turn(side);
            state.is_waiting[side] = false;
        }
        let count = state.unread[side].len().min(buffer.len());
        state.unread[side].read_exact(&mut buffer[..count]).ok().filter(|()| !state.is_deadlocked).ok_or(Deadlock)?;
        Ok(count)
    }
}

impl Write for PipeEnd {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.pipes.state.lock().unread[1 - self.side].write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
