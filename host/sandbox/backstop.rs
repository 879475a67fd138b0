//! The host's own reasons to give up an execution: a cancellation, or far more real time than its fuel allows for.

use std::time::{Duration, Instant};

use crate::common::units::Fuel;
use crate::common::{Cancel, Error, Result};

/// How many real seconds a virtual second may take. A program that misses the CPU's caches on every step is this much
/// slower than its fuel says.
const PER_VIRTUAL_SECOND: f64 = 200.0;
const SLACK: Duration = Duration::from_secs(60);
/// How long an execution's own modules may take to compile before that time is counted.
const COMPILE_ALLOWANCE: Duration = Duration::from_secs(600);

/// The wall-clock limit of one execution.
pub(super) struct Backstop {
    pub cancel: Cancel,
    /// How much more real time the execution may take.
    left: Duration,
    counted_until: Instant,
    compile_allowance: Duration,
}

impl Backstop {
    pub fn new(time_limit: Fuel, cancel: Cancel) -> Self {
        let left = SLACK + Duration::from_secs_f64(time_limit.seconds() * PER_VIRTUAL_SECOND);
        Self { cancel, left, counted_until: Instant::now(), compile_allowance: COMPILE_ALLOWANCE }
    }

    /// Leaves out the time since the last check, in which another execution had the thread.
    pub fn resume(&mut self) {
        self.counted_until = Instant::now();
    }

    /// Fails if the execution is cancelled or has used up its real time.
    pub fn check(&mut self) -> Result<()> {
        self.cancel.check()?;
        self.count();
        if self.left.is_zero() {
            return Err(Error::machine("the machine is too slow to finish the command").with_hint("lower its load"));
        }
        Ok(())
    }

    /// Does work without counting its time, since the work is not the guest's: installing a runtime, or waiting for
    /// input.
    pub fn excluding<T>(&mut self, work: impl FnOnce() -> T) -> T {
        self.count();
        let value = work();
        self.resume();
        value
    }

    /// Compiles a guest's module. That time is left out only as long as [`COMPILE_ALLOWANCE`] lasts.
    pub fn excluding_compile<T>(&mut self, compile: impl FnOnce() -> T) -> T {
        self.count();
        let value = compile();
        let excluded = self.counted_until.elapsed().min(self.compile_allowance);
        self.compile_allowance -= excluded;
        self.counted_until += excluded;
        value
    }

    fn count(&mut self) {
        let now = Instant::now();
        self.left = self.left.saturating_sub(now - self.counted_until);
        self.counted_until = now;
    }
}
