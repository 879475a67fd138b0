//! The state of one execution, and the calls that its processes can make.
//!
//! Nothing here knows of WebAssembly. Each call acts for the current process and returns at once: one that must wait
//! records what for, fails with [`Failure::Blocked`], and is made again from its start when the process is woken.

mod buffered;
mod deadlock;
mod descriptors;
mod errno;
mod io;
mod open_file;
mod pipe;
mod process;
mod saved;
mod signals;
mod spawn;
mod threads;
mod turns;
mod waiting;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

pub(super) use errno::{CallResult, Errno, Failure};
pub(super) use open_file::{APPEND, FileId, NONBLOCK, OpenFile, Target};
pub(super) use pipe::PipeEnd;
pub(super) use process::{Pid, Process};
pub(super) use saved::SavedProcess;
pub(super) use signals::{Action, Signal};
use slab::Slab;
pub(super) use spawn::{Group, SpawnRequest};
pub(super) use threads::{Interrupt, MAIN_THREAD, ThreadId, ThreadStart};
use waiting::Progress;
pub(super) use waiting::{Cause, Direction};

use super::backstop::Backstop;
use super::ending::{Ending, Status};
use super::isolated::Isolated;
use super::{Finished, Layout, Output, Resolver, Sandbox, Setting, Start};
use crate::common::Error;
use crate::common::units::Fuel;
use crate::ledger::{Ledger, Limit, Limits, price};
use crate::vfs::Vfs;

pub(super) struct Kernel {
    pub sandbox: Arc<Sandbox>,
    pub resolver: Arc<dyn Resolver>,
    pub backstop: Backstop,
    pub layout: Layout,
    /// It holds the ledger.
    pub vfs: Vfs,
    /// The wall clock when the execution began, in nanoseconds since 1970.
    start_time: u64,
    /// Where the monotonic clock began, in nanoseconds. That of a live interpreter goes on from its last call.
    earlier_uptime: u64,
    random: blake3::OutputReader,
    /// Those that are alive. A child's number is higher than its parent's.
    processes: BTreeMap<Pid, Process>,
    last_pid: Pid,
    current: Pid,
    slice: turns::Slice,
    /// A process that has been made or replaced, and whose program the scheduler has yet to load.
    pub unstarted: Option<(Pid, Start)>,
    /// The modules whose compilation has been paid for.
    pub paid_modules: HashSet<blake3::Hash>,
    pub has_accepted_a_module: bool,
    /// How many more processes may have a deep stack.
    pub deep_stacks_left: u32,
    /// If this is a sealed program's execution: the processes of those around it, which share its limit.
    pub outer_processes: u32,
    pub most_processes: u32,
    /// The process that stands for a sealed program which is at work.
    pub sealed_at_work: Option<Pid>,
    pub isolated: Isolated,
    files: Slab<OpenFile>,
    /// The execution's stdout and stderr.
    outputs: [Output; 2],
    /// The last refusal for lack of space.
    space_notice: Option<String>,
    /// What last befell a process other than the first, and whether those words have been printed.
    child_notice: Option<(String, bool)>,
    /// How the first process ended.
    pub result: Option<Status>,
    /// Why the host gives up.
    pub fault: Option<Error>,
}

/// What came of one try of a call.
pub(super) enum Attempt<T> {
    Done(Result<T, Errno>),
    Blocked,
    /// The process must not go on.
    Ended,
}

impl Kernel {
    /// It has no process yet.
    pub fn new(sandbox: Arc<Sandbox>, setting: Setting, outputs: [Output; 2]) -> Self {
        let Setting { mut vfs, limits, seed, start_time, layout, resolver, cancel, isolated } = setting;
        vfs.ledger = Ledger::new(limits);
        Self {
            sandbox,
            resolver,
            backstop: Backstop::new(limits.time, cancel),
            layout,
            vfs,
            start_time,
            earlier_uptime: 0,
            random: blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof(),
            processes: BTreeMap::new(),
            last_pid: process::NO_PARENT,
            current: process::NO_PARENT,
            slice: turns::Slice::default(),
            unstarted: None,
            paid_modules: HashSet::new(),
            has_accepted_a_module: false,
            deep_stacks_left: super::engine::deep_stacks(limits.memory),
            outer_processes: 0,
            most_processes: 0,
            sealed_at_work: None,
            isolated: Isolated::new(isolated),
            files: Slab::new(),
            outputs,
            space_notice: None,
            child_notice: None,
            result: None,
            fault: None,
        }
    }

    pub fn ledger(&mut self) -> &mut Ledger {
        &mut self.vfs.ledger
    }

    pub fn limits(&self) -> &Limits {
        self.vfs.ledger.limits()
    }

    /// The execution's clock, in fuel.
    pub fn now(&self) -> u64 {
        self.vfs.ledger.now()
    }

    /// In nanoseconds since 1970.
    pub fn wall_time(&self) -> u64 {
        self.start_time.saturating_add(self.now() / Fuel::PER_NANOSECOND)
    }

    pub fn charge(&mut self, fuel: u64) -> CallResult<()> {
        Ok(self.ledger().charge(fuel)?)
    }

    pub fn charge_each(&mut self, count: usize, price: u64) -> CallResult<()> {
        Ok(self.ledger().charge_each(count as u64, price)?)
    }

    pub fn fill_with_random(&mut self, buffer: &mut [u8]) -> CallResult<()> {
        self.charge_each(buffer.len(), price::RANDOM_BYTE)?;
        self.random.fill(buffer);
        Ok(())
    }

    /// Tries a call of the current process.
    pub fn attempt<T>(&mut self, call: impl FnOnce(&mut Self) -> CallResult<T>) -> Attempt<T> {
        let now = self.now();
        self.vfs.now = self.wall_time();
        let progress = &mut self.thread_mut().progress;
        if !progress.is_retry {
            *progress = Progress { began: now, ..Progress::default() };
        }
        // The first try was paid for as the guest left its own code.
        let price = if progress.is_retry { price::CALL } else { 0 };
        let attempt = match self.charge(price).and_then(|()| call(self)) {
            Ok(value) => Attempt::Done(Ok(value)),
            Err(failure) => self.fail(failure),
        };
        let process = self.process_mut();
        process.thread.progress.is_retry = matches!(attempt, Attempt::Blocked);
        if process.ending.is_some() { Attempt::Ended } else { attempt }
    }

    /// Acts on a failure of the current process.
    pub fn fail<T>(&mut self, failure: Failure) -> Attempt<T> {
        match failure {
            Failure::Errno(errno) => Attempt::Done(Err(errno)),
            Failure::NoSpace(limit) => {
                let limits = self.limits();
                self.space_notice = Some(match limit {
                    Limit::Files => format!("a new file was refused at the limit of {} files", limits.files),
                    _ => format!("a write was refused at the disk limit of {}", limits.disk),
                });
                Attempt::Done(Err(Errno::NoSpace))
            }
            Failure::Blocked => Attempt::Blocked,
            Failure::End(ending) => {
                self.end(self.current, ending);
                Attempt::Ended
            }
            Failure::Host(error) => {
                self.fault = Some(error);
                self.end(self.current, Ending::Signal(Signal::KILL));
                Attempt::Ended
            }
        }
    }

    pub fn is_over(&self) -> bool {
        self.result.is_some()
    }

    /// Whether it has drawn no random byte so far.
    pub fn is_seedless(&self) -> bool {
        self.random.position() == 0
    }

    /// What it has printed since the last call, to outputs that are captured.
    pub fn take_outputs(&mut self) -> [Vec<u8>; 2] {
        std::mem::replace(&mut self.outputs, [Output::captured(), Output::captured()]).map(Output::into_captured)
    }

    /// What came of the execution, which must be over, and the files as it left them.
    pub fn finish(self) -> (Finished, Vfs) {
        let (fuel, is_seedless) = (self.now().min(self.limits().time.0), self.is_seedless());
        let Status { exit_code, outcome, notice, .. } = self.result.expect("the first process has ended");
        let own_notice = notice.or(self.space_notice).map(|notice| (notice, false));
        let (notice, was_told) = own_notice.or(self.child_notice).unzip();
        let [stdout, stderr] = self.outputs.map(Output::into_captured);
        let (was_told, isolated) = (was_told == Some(true), self.isolated.into_report());
        let is_seedless = is_seedless && !isolated.drew_random_bytes;
        (Finished { exit_code, outcome, notice, was_told, is_seedless, stdout, stderr, fuel, isolated }, self.vfs)
    }
}
