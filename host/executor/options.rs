//! The options with which an executor is created.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;

use crate::common::{Announce, Cancel};
use crate::sandbox::SandboxOptions;

/// How an [`Executor`](super::Executor) uses the machine. No option changes a command's result.
#[derive(Clone)]
#[must_use]
pub struct ExecutorOptions {
    pub(super) sandbox: SandboxOptions,
    pub(super) cancel: Cancel,
}

impl ExecutorOptions {
    /// Creates the default options, with `cache_dir` as the folder for runtimes and compiled code.
    ///
    /// Compiled code is loaded from that folder and run natively, so no other user may be able to write to it. The
    /// `forkflush` program uses `~/.cache/forkflush` on Linux. Name the same folder to share the runtimes that the
    /// program has installed.
    pub fn new(cache_dir: impl Into<PathBuf>) -> Self {
        let jobs = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let announce: Announce = Arc::new(|_| Box::new(()));
        let sandbox =
            SandboxOptions { cache_dir: cache_dir.into(), jobs, is_single_use: false, compile_helper: None, announce };
        Self { sandbox, cancel: Cancel::default() }
    }

    /// Sets how many commands run at once, and how many threads compile. The default is the number of cores.
    pub fn jobs(mut self, jobs: NonZeroUsize) -> Self {
        self.sandbox.jobs = jobs.get();
        self
    }

    /// Sets a token that stops all of the executor's commands. Once the token is cancelled, later commands fail too.
    pub fn cancel(mut self, cancel: Cancel) -> Self {
        self.cancel = cancel;
        self
    }

    /// Compiles modules in a child process, whose time and memory are bounded.
    ///
    /// `program` is started with `args`, and must then call [`serve_compile_request`](crate::serve_compile_request).
    /// The `forkflush` program of the same version does so when it is given `compile-module`.
    ///
    /// Without a helper, modules are compiled in this process, and only their size is bounded.
    pub fn compile_helper(mut self, program: impl Into<PathBuf>, args: &[&str]) -> Self {
        self.sandbox.compile_helper = Some((program.into(), args.iter().map(|arg| (*arg).into()).collect()));
        self
    }
}

#[cfg(feature = "cli")]
impl ExecutorOptions {
    /// Makes the executor start faster. It must then never be asked for two executions at once.
    pub(crate) fn single_use(mut self) -> Self {
        self.sandbox.is_single_use = true;
        self
    }

    pub(crate) fn announce(mut self, announce: Announce) -> Self {
        self.sandbox.announce = announce;
        self
    }
}
