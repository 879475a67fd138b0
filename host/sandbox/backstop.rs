//! The host's own reasons to give an execution up: it is cancelled, or takes far longer than its fuel says.

use std::time::{Duration, Instant};

use crate::common::units::Fuel;
use crate::common::{Cancel, Error, Result};

/// A program that misses the CPU's caches on every step is this much slower than its fuel says.
const PER_VIRTUAL_SECOND: f64 = 200.0;
const SLACK: Duration = Duration::from_secs(60);
/// How long an execution's own modules may take to compile before that counts.
const COMPILE_PATIENCE: Duration = Duration::from_secs(600);

pub(super) struct Backstop {
    pub cancel: Cancel,
    /// How much more real time the execution may take.
    left: Duration,
    counted_until: Instant,
    compile_patience: Duration,
}

impl Backstop {
    pub fn new(time_limit: Fuel, cancel: Cancel) -> Self {
        let left = SLACK + Duration::from_secs_f64(time_limit.seconds() * PER_VIRTUAL_SECOND);
        Self { cancel, left, counted_until: Instant::now(), compile_patience: COMPILE_PATIENCE }
    }

    /// Leaves out the time since the last check, in which another execution had the thread.
    pub fn resume(&mut self) {
        self.counted_until = Instant::now();
    }

    pub fn check(&mut self) -> Result<()> {
        self.cancel.check()?;
        self.count();
        if self.left.is_zero() {
            return Err(Error::machine("the machine is too slow to finish the command").with_hint("lower its load"));
        }
        Ok(())
    }

    /// Does work that is not the guest's, such as installing a runtime or waiting for its input.
    pub fn excusing<T>(&mut self, work: impl FnOnce() -> T) -> T {
        self.count();
        let value = work();
        self.resume();
        value
    }

    /// Compiles a guest's module, which is excused only up to a point.
    pub fn excusing_compile<T>(&mut self, compile: impl FnOnce() -> T) -> T {
        self.count();
        let value = compile();
        let excused = self.counted_until.elapsed().min(self.compile_patience);
        self.compile_patience -= excused;
        self.counted_until += excused;
        value
    }

    fn count(&mut self) {
        let now = Instant::now();
        self.left = self.left.saturating_sub(now - self.counted_until);
        self.counted_until = now;
    }
}
