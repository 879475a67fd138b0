//! The state of one execution, and the calls that its processes can make.
//!
//! Nothing here uses wasmtime or reads a module. Each call acts for the current process and returns at once. A call
//! that must wait records what for, fails with [`Failure::Blocked`], and is made again from its start when the process
//! is woken.
//!
//! The methods of [`Kernel`] are in `ops/`. The other files hold the data that a kernel is made of.

mod failure;
mod ids;
mod open_file;
mod ops;
mod pipe;
mod process;
mod signal_state;
mod thread;

use std::collections::{BTreeMap, VecDeque};
use std::pin::Pin;
use std::sync::Arc;

pub(super) use failure::{CallResult, Errno, Failure};
use ids::NO_PARENT;
pub(super) use ids::{MAIN_THREAD, Pid, ThreadId};
pub(super) use open_file::{APPEND, OpenFile, Target};
pub(super) use ops::{Awaited, Group, SavedProcess, SpawnRequest, unless_missing};
use parking_lot::Mutex;
pub(super) use pipe::{Direction, PipeEnd};
pub(super) use process::Process;
pub(super) use signal_state::SignalAction;
use slab::Slab;
use thread::CallProgress;
pub(super) use thread::{Interrupt, ThreadStart};

use super::backstop::Backstop;
use super::ending::{Ending, Status};
use super::finished::{Finished, IsolatedReport};
use super::program::{Launch, Resolver};
use super::setup::{ExecutionSetup, Layout, PrepareIsolated};
use super::signal::Signal;
use super::stack;
use super::streams::Output;
use crate::common::Error;
use crate::common::units::Fuel;
use crate::ledger::{Ledger, Limit, Limits, price};
use crate::vfs::Vfs;

/// A kernel, as its scheduler and its processes share it. They run on one thread, so the lock is never contended.
pub(super) type SharedKernel = Arc<Mutex<Kernel>>;

/// A process's code. The future returns why the process ends, and dropping the future kills the process.
pub(super) type ProcessFuture = Pin<Box<dyn Future<Output = Failure> + Send>>;

/// Makes the code of a forked child. The kernel only carries this from the parent's call to the scheduler.
pub(super) type StartFork = Box<dyn FnOnce(SharedKernel) -> ProcessFuture + Send>;

/// What a process that has just been made, or replaced, is to run.
pub(super) enum Start {
    Program(Box<Launch>),
    Fork(StartFork),
}

pub(super) struct Kernel {
    pub resolver: Arc<dyn Resolver>,
    pub backstop: Backstop,
    pub layout: Layout,
    /// The filesystem, which holds the ledger.
    pub vfs: Vfs,
    /// The wall clock when the execution began, in nanoseconds since 1970.
    start_time: u64,
    /// Where the monotonic clock began, in nanoseconds. A live interpreter's clock goes on from its last call.
    earlier_uptime: u64,
    random: blake3::OutputReader,
    /// The processes that have not been removed yet. A child's number is higher than its parent's.
    processes: BTreeMap<Pid, Process>,
    last_pid: Pid,
    current: Pid,
    slice: Slice,
    /// A process that has been made or replaced, and whose program the scheduler has yet to load.
    pub unstarted: Option<(Pid, Start)>,
    /// How many more processes may have a deep stack.
    pub deep_stacks_left: u32,
    /// In a sealed program's execution, how many processes the executions around it have. They share its limit.
    pub outer_processes: u32,
    /// The highest that [`Self::counted_processes`] has been.
    pub most_processes: u32,
    /// The process that stands for a sealed program which is at work.
    pub sealed_at_work: Option<Pid>,
    /// The setup's function that prepares isolated executions, until the code that runs them takes it.
    pub prepare_isolated: Option<PrepareIsolated>,
    isolated: IsolatedDevice,
    files: Slab<OpenFile>,
    /// The execution's stdout and stderr.
    outputs: [Output; 2],
    /// The last refusal for lack of space.
    space_notice: Option<String>,
    /// The latest notice about a process other than the first.
    child_notice: Option<ChildNotice>,
    /// How the first process ended.
    pub result: Option<Status>,
    /// Why the host gives up.
    pub fault: Option<Error>,
}

/// The current process's turn.
#[derive(Default)]
struct Slice {
    /// The process whose turn it is, or last was.
    owner: Pid,
    start: u64,
    end: u64,
    has_given_way: bool,
}

/// A remark for the user on something that happened to a process other than the first.
struct ChildNotice {
    text: String,
    /// Whether the text has been printed to the execution's output already.
    was_printed: bool,
}

/// The device through which a process asks for an isolated execution, and reads the reply.
#[derive(Default)]
struct IsolatedDevice {
    /// The request so far, which counts against the limit on memory.
    request: Vec<u8>,
    is_reply_awaited: bool,
    reply: VecDeque<u8>,
}

/// What came of one try of a call.
pub(super) enum Attempt<T> {
    Done(T),
    /// The call failed in a way that the process may handle.
    Errno(Errno),
    /// The call must wait, and then be tried again.
    Blocked,
    /// The process must not go on.
    Ended,
}

impl Kernel {
    /// Returns a kernel that has no process yet. `outputs` are the execution's stdout and stderr.
    pub fn new(setup: ExecutionSetup, outputs: [Output; 2]) -> Self {
        let ExecutionSetup { mut vfs, limits, seed, start_time, layout, resolver, cancel, isolated } = setup;
        vfs.ledger = Ledger::new(limits);
        Self {
            resolver,
            backstop: Backstop::new(limits.time, cancel),
            layout,
            vfs,
            start_time,
            earlier_uptime: 0,
            random: blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof(),
            processes: BTreeMap::new(),
            last_pid: NO_PARENT,
            current: NO_PARENT,
            slice: Slice::default(),
            unstarted: None,
            deep_stacks_left: stack::deep_stacks(limits.memory),
            outer_processes: 0,
            most_processes: 0,
            sealed_at_work: None,
            prepare_isolated: isolated,
            isolated: IsolatedDevice::default(),
            files: Slab::new(),
            outputs,
            space_notice: None,
            child_notice: None,
            result: None,
            fault: None,
        }
    }

    /// Returns a kernel that has no process yet, and keeps all that is printed.
    pub fn capturing(setup: ExecutionSetup) -> Self {
        Self::new(setup, [Output::captured(), Output::captured()])
    }

    pub fn ledger(&mut self) -> &mut Ledger {
        &mut self.vfs.ledger
    }

    pub fn limits(&self) -> &Limits {
        self.vfs.ledger.limits()
    }

    /// Returns the execution's clock, in fuel.
    pub fn now(&self) -> u64 {
        self.vfs.ledger.now()
    }

    /// Returns the wall clock, in nanoseconds since 1970.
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
            *progress = CallProgress { began: now, ..CallProgress::default() };
        }
        // The first try was paid for as the guest left its own code.
        let price = if progress.is_retry { price::CALL } else { 0 };
        let attempt = match self.charge(price).and_then(|()| call(self)) {
            Ok(value) => Attempt::Done(value),
            Err(failure) => self.handle_failure(failure),
        };
        let process = self.process_mut();
        process.thread.progress.is_retry = matches!(attempt, Attempt::Blocked);
        if process.ending.is_some() { Attempt::Ended } else { attempt }
    }

    /// Acts on a failure of the current process.
    pub fn fail(&mut self, failure: Failure) {
        self.handle_failure::<()>(failure);
    }

    fn handle_failure<T>(&mut self, failure: Failure) -> Attempt<T> {
        match failure {
            Failure::Errno(errno) => Attempt::Errno(errno),
            Failure::NoSpace(limit) => {
                let limits = self.limits();
                self.space_notice = Some(match limit {
                    Limit::Files => format!("a new file was refused at the limit of {} files", limits.files),
                    _ => format!("a write was refused at the disk limit of {}", limits.disk),
                });
                Attempt::Errno(Errno::NoSpace)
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

    /// Leaves a notice for the user in place of any earlier one, without printing it.
    fn set_child_notice(&mut self, text: String) {
        self.child_notice = Some(ChildNotice { text, was_printed: false });
    }

    pub fn is_over(&self) -> bool {
        self.result.is_some()
    }

    /// Whether the execution has drawn no random byte so far.
    pub fn is_seedless(&self) -> bool {
        self.random.position() == 0
    }

    /// Takes what the execution has printed so far to outputs that are captured.
    pub fn take_outputs(&mut self) -> [Vec<u8>; 2] {
        std::mem::replace(&mut self.outputs, [Output::captured(), Output::captured()]).map(Output::into_captured)
    }

    /// Returns what came of the execution, which must be over, and the files as it left them.
    pub fn finish(self, isolated: IsolatedReport) -> (Finished, Vfs) {
        let fuel = self.now().min(self.limits().time.0);
        let is_seedless = self.is_seedless() && !isolated.drew_random_bytes;
        let Status { exit_code, outcome, notice, .. } = self.result.expect("the first process has ended");
        let (notice, notice_was_shown) = match (notice.or(self.space_notice), self.child_notice) {
            (Some(own), _) => (Some(own), false),
            (None, Some(child)) => (Some(child.text), child.was_printed),
            (None, None) => (None, false),
        };
        let [stdout, stderr] = self.outputs.map(Output::into_captured);
        (
            Finished { exit_code, outcome, notice, notice_was_shown, is_seedless, stdout, stderr, fuel, isolated },
            self.vfs,
        )
    }
}
