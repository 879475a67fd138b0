//! Runs WebAssembly modules over a [`Vfs`], on a clock that counts their instructions.

mod atomics;
mod backstop;
mod cache;
pub(crate) mod call_record;
mod compile;
mod convention;
mod dialogue;
mod ending;
mod engine;
mod fork;
mod fuel;
mod guest;
mod isolated;
mod kernel;
mod limiter;
mod live;
mod loader;
mod memory;
mod meter;
mod parts;
mod program;
mod scheduler;
mod sealed;
mod shape;
mod shared_fault;
mod start;
mod streams;
mod threaded;
mod wasi;

use std::path::PathBuf;
use std::sync::Arc;

pub use compile::serve_compile_request;
pub(crate) use convention::{Convention, ExportCall, Prelude, Stubs};
pub use ending::Outcome;
pub(crate) use isolated::{IsolatedReport, PrepareIsolated};
use kernel::{Kernel, OpenFile};
pub(crate) use live::{Interpreter, InterpreterCall};
pub(crate) use loader::Sandbox;
pub(crate) use program::{Code, MAX_MODULE, Program, ReadFile, Resolver, RuntimeFile};
use scheduler::Machine;
use serde::{Deserialize, Serialize};
pub(crate) use streams::{Input, Output, Streams};

use crate::common::{Announce, Cancel, Result};
pub(crate) use crate::ledger::{LimitOverrides, Limits};
use crate::vfs::Vfs;

/// Rises whenever the same request could give another result, as it does when a fuel count changes.
pub(crate) const VERSION: u32 = 6;

#[derive(Clone)]
pub(crate) struct SandboxOptions {
    /// Holds native code, so nobody else may write to it.
    pub cache_dir: PathBuf,
    /// How many executions may run at once, and how many threads may compile.
    pub jobs: usize,
    /// It will run one execution, so little is reserved for later ones.
    pub is_single_use: bool,
    /// A program and its arguments, which calls [`serve_compile_request`].
    pub compile_helper: Option<(PathBuf, Vec<String>)>,
    pub announce: Announce,
}

/// What a program finds at `/`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Layout {
    /// The workspace, the runtimes and the caller's mounts, each in its place.
    Mounted,
    /// The workspace alone. Nothing is added to it or to the environment.
    Bare,
    /// As bare, but the program is given no directory at all.
    NoFiles,
}

impl Layout {
    pub fn is_bare(self) -> bool {
        self != Self::Mounted
    }
}

/// All that one execution may touch.
pub(crate) struct Setting {
    pub vfs: Vfs,
    pub limits: Limits,
    pub seed: u64,
    /// The wall clock when the execution begins, in nanoseconds since 1970.
    pub start_time: u64,
    pub layout: Layout,
    pub resolver: Arc<dyn Resolver>,
    pub cancel: Cancel,
    /// Needed only if the filesystem has the device for isolated executions.
    pub isolated: Option<PrepareIsolated>,
}

/// One program to start.
pub(crate) struct Launch {
    /// Without one, the command names it.
    pub program: Option<Program>,
    /// A name or a path. Notices call the process so, whatever program the command turns out to need.
    pub command: String,
    /// The first is the name that the program is told it has.
    pub args: Vec<Vec<u8>>,
    /// Each is `NAME=VALUE`.
    pub env: Vec<Vec<u8>>,
    pub cwd: String,
}

/// What a process that has just been made, or replaced, is to run.
enum Start {
    Program(Launch),
    Fork(fork::Image),
    /// A call of a live interpreter.
    Live(Launch, live::LiveStart),
}

impl Launch {
    /// Of the command that the first argument names. `args` may not be empty.
    pub fn new(args: Vec<String>, cwd: &str) -> Self {
        let command = args[0].clone();
        let args = args.into_iter().map(String::into_bytes).collect();
        Self { program: None, command, args, env: Vec::new(), cwd: cwd.into() }
    }
}

pub(crate) struct Finished {
    pub exit_code: i32,
    pub outcome: Outcome,
    /// Says in plain words which limit or trap was met, by this program or by one that it started.
    pub notice: Option<String>,
    /// The notice is about a program that it started, and was printed to that program's standard error.
    pub was_told: bool,
    /// It drew no random byte, so it would do the same with any seed.
    pub is_seedless: bool,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub fuel: u64,
    pub isolated: IsolatedReport,
}

impl Sandbox {
    /// Runs a program to its end on this thread, and hands back the filesystem as the program left it.
    pub fn run(self: &Arc<Self>, setting: Setting, launch: Launch, streams: Streams) -> Result<(Finished, Vfs)> {
        let kernel = Kernel::new(self.clone(), setting, [streams.stdout, streams.stderr]);
        let streams = [OpenFile::of_input(streams.stdin), OpenFile::of_output(0), OpenFile::of_output(1)];
        let mut machine = Machine::new(kernel, launch, streams)?;
        machine.run_until(u64::MAX)?;
        Ok(machine.finish())
    }
}
