//! Runs WebAssembly modules over a [`Vfs`], on a clock that counts their instructions.

mod cache;
mod compile;
mod convention;
mod ending;
mod engine;
mod limiter;
mod limits;
mod loader;
mod pipes;
mod process;
mod program;
mod sealed;
mod spawn;
mod streams;
mod wasi;
mod world;

use std::path::PathBuf;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

pub use compile::serve_compile_request;
pub(crate) use convention::{Convention, ExportCall, Prelude, Stubs};
pub use limits::Outcome;
pub(crate) use limits::{LimitOverrides, Limits};
pub(crate) use loader::Sandbox;
use parking_lot::Mutex;
pub(crate) use pipes::Pipes;
pub(crate) use program::{Code, MAX_MODULE, Program, Resolver, RuntimeFile};
use serde::{Deserialize, Serialize};
pub(crate) use streams::{Input, Output};
use world::World;

use crate::common::{Announce, Cancel, Result};
use crate::vfs::Vfs;

/// Rises whenever the same request could give another result, as it does when a fuel count changes.
pub(crate) const VERSION: u32 = 2;

#[derive(Clone)]
pub(crate) struct SandboxOptions {
    /// Holds native code, so nobody else may write to it.
    pub cache_dir: PathBuf,
    /// How many executions may run at once, and how many threads may compile.
    pub jobs: usize,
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
    pub layout: Layout,
    pub resolver: Arc<dyn Resolver>,
    pub cancel: Cancel,
}

/// One program to start.
pub(crate) struct Launch {
    /// Without one, the first argument names it.
    pub program: Option<Program>,
    /// What notices call it, whatever program the command turns out to need.
    pub name: String,
    pub args: Vec<String>,
    /// Each is `NAME=VALUE`.
    pub env: Vec<String>,
    pub cwd: String,
    pub stdin: Input,
    pub stdout: Output,
    pub stderr: Output,
}

impl Launch {
    /// `args` may not be empty.
    pub fn captured(args: Vec<String>, cwd: &str, stdin: Arc<[u8]>) -> Self {
        let (stdin, stdout, stderr) = (Input::bytes(stdin), Output::captured(), Output::captured());
        Self { program: None, name: args[0].clone(), args, env: Vec::new(), cwd: cwd.into(), stdin, stdout, stderr }
    }
}

pub(crate) struct Finished {
    pub exit_code: i32,
    pub outcome: Outcome,
    /// Says in plain words which limit or trap was met, by this program or by one that it started.
    pub notice: Option<String>,
    /// The notice is about a program that it started, so it was handed that text as the child's standard error.
    pub was_told: bool,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub fuel: u64,
}

impl Sandbox {
    /// Runs a program to its end on this thread, and hands back the filesystem as the program left it.
    pub fn run(self: &Arc<Self>, setting: Setting, launch: Launch) -> Result<(Finished, Vfs)> {
        let deadline = setting.limits.time.0;
        let world = Arc::new(Mutex::new(World::new(self.clone(), setting)));
        let finished = {
            let mut running = pin!(process::run(&world, launch, 0..deadline));
            // Guests wait for nothing: they yield only so that this loop can give up on them.
            loop {
                match running.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                    Poll::Ready(finished) => break finished?,
                    Poll::Pending => world.lock().check_host()?,
                }
            }
        };
        let world = Arc::into_inner(world).expect("every process has ended").into_inner();
        let own_notice = finished.notice.or(world.quota_notice);
        let was_told = own_notice.is_none() && world.child_notice.is_some();
        Ok((Finished { notice: own_notice.or(world.child_notice), was_told, ..finished }, world.vfs))
    }
}
