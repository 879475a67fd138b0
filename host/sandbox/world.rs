//! What the processes of one execution share.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::loader::Ready;
use super::program::Refusal;
use super::{Code, Finished, Layout, Limits, Outcome, Program, Resolver, Sandbox, Setting};
use crate::common::{Cancel, Error, Result};
use crate::vfs::{QuotaKind, STORED_TIME, Vfs};

/// Clocks start a day after the time of stored files, so that whatever is written is newer than they are.
pub(super) const START_TIME: u64 = STORED_TIME + 86_400 * 1_000_000_000;

/// A program that misses the CPU's caches on every step is this much slower than its fuel says.
const BACKSTOP_PER_VIRTUAL_SECOND: f64 = 200.0;
const BACKSTOP_SLACK: Duration = Duration::from_secs(60);
const COMPILE_PATIENCE: Duration = Duration::from_secs(600);

pub(super) struct World {
    pub sandbox: Arc<Sandbox>,
    pub resolver: Arc<dyn Resolver>,
    pub vfs: Vfs,
    pub limits: Limits,
    pub layout: Layout,
    pub cancel: Cancel,
    pub random: blake3::OutputReader,
    pub live_processes: u32,
    pub most_processes: u32,
    pub memory_in_use: u64,
    pub most_memory: u64,
    /// Directory entries that open descriptors hold copies of.
    pub listed_entries: usize,
    /// The last quota that refused a call.
    pub quota_notice: Option<String>,
    /// How the last child that did not end by itself ended.
    pub child_notice: Option<String>,
    pub backstop: Instant,
    /// How much longer compiling its own modules may hold the backstop off.
    pub compile_patience: Duration,
}

impl World {
    pub fn new(sandbox: Arc<Sandbox>, setting: Setting) -> Self {
        let Setting { vfs, limits, seed, layout, resolver, cancel } = setting;
        let patience = BACKSTOP_SLACK + Duration::from_secs_f64(limits.time.seconds() * BACKSTOP_PER_VIRTUAL_SECOND);
        Self {
            sandbox,
            resolver,
            vfs,
            limits,
            layout,
            cancel,
            random: blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof(),
            live_processes: 0,
            most_processes: 0,
            memory_in_use: 0,
            most_memory: 0,
            listed_entries: 0,
            quota_notice: None,
            child_notice: None,
            backstop: Instant::now() + patience,
            compile_patience: COMPILE_PATIENCE,
        }
    }

    /// Fails if the host has a reason of its own to give up.
    pub fn check_host(&self) -> Result<()> {
        self.cancel.check()?;
        if Instant::now() > self.backstop {
            return Err(Error::machine("the machine is too slow to finish the command").with_hint("lower its load"));
        }
        Ok(())
    }

    /// For work that is not the guest's, such as installing a runtime or waiting for its input.
    pub fn off_the_clock<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let start = Instant::now();
        let value = work(self);
        self.backstop += start.elapsed();
        value
    }

    pub fn load(&mut self, program: &Program) -> Result<Result<Ready, Refusal>> {
        let start = Instant::now();
        let ready = self.sandbox.load(program, self.limits.canonical_nans, &self.cancel);
        let mut excused = start.elapsed();
        if matches!(program.code, Code::Untrusted(_)) {
            excused = excused.min(self.compile_patience);
            self.compile_patience -= excused;
        }
        self.backstop += excused;
        self.check_host().and(ready)
    }

    pub fn note_quota(&mut self, kind: QuotaKind) {
        self.quota_notice = Some(match kind {
            QuotaKind::Disk => format!("a write was refused at the disk limit of {}", self.limits.disk),
            QuotaKind::Files => format!("a new file was refused at the limit of {} files", self.limits.files),
        });
    }
}

impl Finished {
    /// For a program that never ran.
    pub(super) fn not_started(exit_code: i32, reason: String) -> Self {
        let (stdout, stderr) = (Vec::new(), Vec::new());
        Self { exit_code, outcome: Outcome::Exited, notice: Some(reason), was_told: false, stdout, stderr, fuel: 0 }
    }
}
