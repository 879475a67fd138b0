//! [`Sandbox`], which joins a kernel and a scheduler to the code that loads and runs WebAssembly.

use std::sync::Arc;

use super::finished::{Finished, IsolatedReport};
use super::instance::{Entry, LoadedProgram};
use super::isolated::IsolatedRunner;
use super::kernel::{CallResult, Kernel, OpenFile, ProcessFuture, SharedKernel};
use super::live::{self, Interpreter, InterpreterCall};
use super::loader::Loader;
use super::options::SandboxOptions;
use super::process;
use super::program::{Launch, Program};
use super::scheduler::{Scheduler, Services};
use super::sealed::{self, SealedCall};
use super::setup::ExecutionSetup;
use super::start::{Prepared, Starter};
use super::streams::Streams;
use crate::common::{Cancel, Result};
use crate::store::{Store, TreeId};
use crate::vfs::Vfs;

/// What all executions share: compiled programs, and the instances of live interpreters.
pub(crate) struct Sandbox {
    loader: Arc<Loader>,
    live_pool: Arc<live::Pool>,
}

impl Sandbox {
    pub fn new(options: SandboxOptions) -> Self {
        Self { live_pool: live::Pool::new(options.jobs), loader: Arc::new(Loader::new(options)) }
    }

    /// Compiles a program, unless that has been done before.
    pub fn precompile(&self, program: &Program, cancel: &Cancel) -> Result<()> {
        self.loader.precompile(program, cancel)
    }

    /// Runs a program to its end on this thread, and hands back the filesystem as the program left it.
    pub fn run(self: &Arc<Self>, setup: ExecutionSetup, launch: Launch, streams: Streams) -> Result<(Finished, Vfs)> {
        let mut kernel = Kernel::new(setup, [streams.stdout, streams.stderr]);
        kernel.add_first_process(launch, OpenFile::standard_streams(OpenFile::of_input(streams.stdin)));
        let mut scheduler = self.schedule(kernel, None)?;
        scheduler.run_until(u64::MAX)?;
        Ok(scheduler.finish())
    }

    /// Runs code in a live interpreter. Also returns the interpreter as it is afterwards, which is the one from before
    /// unless the call returned.
    pub fn call_interpreter(
        self: &Arc<Self>,
        setup: ExecutionSetup,
        call: InterpreterCall<'_>,
    ) -> Result<(Finished, Vfs, Option<Arc<Interpreter>>)> {
        live::run_call(&self.live_pool, setup, call, |kernel, start| self.schedule(kernel, Some(start)))
    }

    /// Writes an interpreter as a tree. A sandbox's interpreters must always be stored in the same store.
    pub fn store_interpreter(&self, store: &Store, interpreter: &Interpreter) -> Result<TreeId> {
        self.live_pool.store_interpreter(store, interpreter)
    }

    /// Reads what [`store_interpreter`](Self::store_interpreter) wrote. The tree may have come from anyone.
    pub fn load_interpreter(&self, store: &Store, tree: TreeId) -> Result<Arc<Interpreter>> {
        self.live_pool.load_interpreter(store, tree)
    }

    /// Starts the scheduler of a kernel that has its first process. With `live`, that process is a live interpreter.
    pub(super) fn schedule(self: &Arc<Self>, mut kernel: Kernel, live: Option<live::LiveStart>) -> Result<Scheduler> {
        let services = ExecutionServices {
            sandbox: self.clone(),
            starter: Starter::new(self.loader.clone()),
            live,
            isolated: IsolatedRunner::new(kernel.prepare_isolated.take()),
        };
        Scheduler::new(kernel, Box::new(services))
    }
}

/// What a sandbox does for the scheduler of one execution.
struct ExecutionServices {
    sandbox: Arc<Sandbox>,
    starter: Starter,
    /// The first process takes this as it is loaded.
    live: Option<live::LiveStart>,
    isolated: IsolatedRunner,
}

impl Services for ExecutionServices {
    fn load(&mut self, kernel: &mut Kernel, launch: Launch, shared: SharedKernel) -> CallResult<ProcessFuture> {
        let live = self.live.take();
        match self.starter.prepare(kernel, launch, live.is_some())? {
            Prepared::Sealed(launch, program) => {
                let sandbox = self.sandbox.clone();
                let call = SealedCall {
                    launch: *launch,
                    program,
                    cache_dir: sandbox.loader.options().cache_dir.clone(),
                    schedule: Box::new(move |kernel| sandbox.schedule(kernel, None)),
                };
                Ok(Box::pin(sealed::run(shared, call)))
            }
            Prepared::Guest { ready, convention, growth, module_bytes } => {
                if let Some(start) = live {
                    return live::load(&self.sandbox.live_pool, kernel, shared, ready, convention, start);
                }
                let loaded = LoadedProgram { ready, entry: Entry::Start(convention), growth, module_bytes };
                Ok(Box::pin(process::run(shared, loaded)))
            }
        }
    }

    fn serve_isolated(&mut self, kernel: &mut Kernel, request: &[u8]) -> Result<()> {
        self.isolated.serve(kernel, request, &|nested| self.sandbox.schedule(nested, None))
    }

    fn into_isolated_report(self: Box<Self>) -> IsolatedReport {
        self.isolated.into_report()
    }
}
