//! Runs commands in the sandbox: a [`Request`] goes in, and an [`Execution`] with a snapshot, output and usage comes
//! out.

#[cfg(feature = "cli")]
mod execute;
mod filesystem;
mod options;
mod python;
mod request;
mod times;
#[cfg(feature = "cli")]
mod versions;
mod workspace;

use std::path::{Path, PathBuf};
use std::sync::Arc;

#[cfg(feature = "cli")]
pub(crate) use execute::{Dialogue, Execute};
pub use options::ExecutorOptions;
use quick_cache::sync::Cache;
pub use request::Request;
pub(crate) use request::{Data, Mount};
use times::Timekeeper;
#[cfg(feature = "cli")]
pub(crate) use versions::Versions;
pub(crate) use workspace::FileState;
pub use workspace::Workspace;

use crate::common::units::Fuel;
use crate::common::{Announce, Cancel, ErrorKind, Result, Slots};
use crate::runtimes::Runtimes;
use crate::sandbox::{
    self, Code, ExecutionSetup, Finished, Interpreter, IsolatedReport, Launch, Outcome, PrepareIsolated, Program,
    Resolver, Sandbox, Streams,
};
use crate::store::{Store, TreeId};
use crate::vfs::{Ino, Scripts, Vfs};

pub(crate) const WORKSPACE: &str = "/workspace";
pub(crate) const TMP: &str = "/tmp";
pub(crate) const PACKAGES: &str = "/usr/local/lib/python3/packages";
/// The folder of the packages' commands, inside [`PACKAGES`].
pub(crate) const PACKAGE_SCRIPTS: &str = "bin";
/// How many times, in all, a request is tried while it meets faults of the machine.
const MAX_TRIES: usize = 3;

/// Runs commands inside WebAssembly, over the snapshots of one [`Store`].
///
/// The same [`Request`] always gives the same [`Execution`], whatever the machine's load. Any number of threads may
/// call [`run`](Self::run) at once. Clones share compiled code and the limit on [jobs](ExecutorOptions::jobs).
///
/// Each command starts afresh. To keep a shell's state or Python's variables between commands, use a
/// [`LiveSandbox`](crate::LiveSandbox).
#[derive(Clone)]
pub struct Executor {
    store: Store,
    sandbox: Arc<Sandbox>,
    runtimes: Arc<Runtimes>,
    /// The files of `/usr/bin`, by name.
    scripts: Scripts,
    slots: Arc<Slots>,
    cancel: Cancel,
    #[cfg(feature = "cli")]
    reuses_results: bool,
    cache_dir: PathBuf,
    announce: Announce,
    recent_interpreters: Arc<Cache<TreeId, Arc<Interpreter>>>,
}

/// The result of running a [`Request`]: how the command ended, what it printed, and the files that it left.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Execution {
    /// The program's own exit code, unless the sandbox ended the program or could not start it:
    ///
    /// | Code | Cause |
    /// |---|---|
    /// | 124 | the time limit |
    /// | 125 | another limit, or a deadlock |
    /// | 126 | the program cannot be started |
    /// | 134 | a trap, which is WebAssembly's crash |
    /// | 137 | the memory limit |
    /// | 128 + N | signal N |
    pub exit_code: i32,
    /// How the command ended. Unlike the exit code, this tells a limit from a program's own choice of the same code.
    pub outcome: Outcome,
    /// A message for people about the limit or trap that the command met, if it met one.
    pub notice: Option<String>,
    /// Whether the notice is about a child process, and the program has had its chance to print the notice.
    pub(crate) notice_was_shown: bool,
    /// Whether the command drew no random byte, and so would do the same with any seed.
    pub(crate) is_seedless: bool,
    /// What the command wrote to its standard output.
    pub stdout: Vec<u8>,
    /// What the command wrote to its standard error.
    pub stderr: Vec<u8>,
    /// The command's virtual time. One unit of fuel is about one WebAssembly instruction, and 10^10 units are one
    /// second on the sandbox's clocks.
    pub fuel: u64,
    /// The workspace as the command left it. Pass this to [`Store::keep`] if another process is to use it.
    pub snapshot: TreeId,
    /// The writable mounts as the command left them, in the request's order.
    pub(crate) mounts: Vec<TreeId>,
    /// The clock and the modification times as the command left them, if the request [asked for them](Request::times).
    /// Pass this to the next request. It is a tree of its own, so [keep](Store::keep) it beside the snapshot if another
    /// process is to use it.
    pub times: Option<TreeId>,
    /// The report on the programs that the command ran in isolation. Their fuel is not part of `fuel`.
    pub(crate) isolated: IsolatedReport,
    /// After a call of a live interpreter, the stored interpreter for the next call.
    pub(crate) interpreter: Option<TreeId>,
}

/// What must be stored once a request has run.
struct PendingChanges {
    workspace: TreeId,
    /// The workspace and then the writable mounts, or none if the request drops its changes.
    dirs: Vec<Ino>,
    timekeeper: Option<Timekeeper>,
}

impl Executor {
    /// Creates an executor for the snapshots of `store`. No runtime is installed or compiled until a command needs it.
    ///
    /// # Errors
    ///
    /// Fails if the cache folder holds a runtime's manifest that cannot be read.
    pub fn new(store: &Store, options: ExecutorOptions) -> Result<Self> {
        let ExecutorOptions { sandbox: options, cancel } = options;
        let sandbox = Arc::new(Sandbox::new(options.clone()));
        let runtimes = Runtimes::new(&options.cache_dir, sandbox.clone(), options.announce.clone())?;
        Ok(Self {
            store: store.clone(),
            scripts: Arc::new(runtimes.command_scripts()),
            runtimes: Arc::new(runtimes),
            slots: Arc::new(Slots::new(options.jobs)),
            sandbox,
            cancel,
            #[cfg(feature = "cli")]
            reuses_results: true,
            cache_dir: options.cache_dir,
            announce: options.announce,
            recent_interpreters: Arc::new(Cache::new(python::RECENT_INTERPRETERS)),
        })
    }

    /// Runs a command on this thread, and blocks until it ends. The command first waits for a free
    /// [job](ExecutorOptions::jobs).
    ///
    /// Whatever the program does is an `Ok`, even if it fails, crashes or meets a limit: see [`Execution::outcome`].
    /// The first use of a runtime on a machine installs and compiles that runtime, which can take a minute or more.
    ///
    /// # Errors
    ///
    /// Fails if the request has no command, if the work is cancelled, or if the host fails, as when the store cannot be
    /// read or a runtime cannot be installed.
    pub fn run(&self, request: &Request) -> Result<Execution> {
        if let Some(call) = &request.python {
            return self.run_stored_interpreter(request, call);
        }
        self.run_with_streams(request, Streams::captured(request.stdin.read(&self.store)?))
    }

    /// Like [`run`](Self::run), with a token that stops this command alone. The executor's [own
    /// token](ExecutorOptions::cancel) still stops it too.
    ///
    /// # Errors
    ///
    /// Fails as `run` does. A cancelled command is an error of the kind [`ErrorKind::Interrupted`].
    pub fn run_cancellable(&self, request: &Request, cancel: &Cancel) -> Result<Execution> {
        self.with_cancel(Cancel::either(&self.cancel, cancel)).run(request)
    }

    /// Like [`run`](Self::run), but tries again after a fault of the machine.
    pub(crate) fn run_with_retries(&self, request: &Request) -> Result<Execution> {
        retry_machine_faults(|| self.run(request))
    }

    /// Like [`run`](Self::run), with `streams` in place of the request's input and the captured output.
    pub(crate) fn run_with_streams(&self, request: &Request, streams: Streams) -> Result<Execution> {
        self.as_one_job(|| {
            let (setup, launch, pending) = self.prepare(request)?;
            pending.store(self.sandbox.run(setup, launch, streams)?)
        })
    }

    /// Does `work` in one of the slots for jobs. If it fails, any damaged runtime is uninstalled.
    fn as_one_job<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let _slot = self.slots.take(&self.cancel)?;
        work().map_err(|error| self.runtimes.repair_after(error))
    }

    fn prepare(&self, request: &Request) -> Result<(ExecutionSetup, Launch, PendingChanges)> {
        request.validate()?;
        let (mut vfs, dirs) = filesystem::assemble(&self.store, request, &self.scripts)?;
        let timekeeper = Timekeeper::start(&self.store, request, &mut vfs, &dirs)?;
        let module = request.module.as_ref().map(|module| module.read(&self.store)).transpose()?;
        let start_dir = if request.layout.is_bare() { "/" } else { WORKSPACE };
        let launch = Launch {
            program: module.map(|bytes| Program::command(Code::Untrusted(bytes))),
            env: request.variables().into_iter().map(String::into_bytes).collect(),
            ..Launch::new(request.args.clone(), request.cwd.as_deref().unwrap_or(start_dir))
        };
        Ok((self.setup(request, vfs), launch, PendingChanges { workspace: request.workspace, dirs, timekeeper }))
    }

    /// All that a request's execution may touch. `vfs.now` must be the time at which the request begins.
    fn setup(&self, request: &Request, vfs: Vfs) -> ExecutionSetup {
        let Request { limits, seed, layout, .. } = *request;
        let resolver = self.runtimes.clone();
        let cancel = self.cancel.clone();
        let isolated = request.isolated.as_deref().map(|template| self.prepare_isolated(template));
        ExecutionSetup { start_time: vfs.now, vfs, limits, seed, layout, resolver, cancel, isolated }
    }

    /// Returns the function that prepares each isolated run of the submission, from `template` and the run's arguments.
    fn prepare_isolated(&self, template: &Request) -> PrepareIsolated {
        let executor = self.clone();
        let template = template.clone();
        Box::new(move |args| {
            let (setup, launch, _) = executor.prepare(&Request { args, isolated: None, ..template.clone() })?;
            Ok((setup, launch))
        })
    }

    pub(crate) fn store(&self) -> &Store {
        &self.store
    }

    pub(crate) fn cache_dir(&self) -> &Path {
        &self.cache_dir
    }

    pub(crate) fn announce(&self) -> &Announce {
        &self.announce
    }

    pub(crate) fn cancel(&self) -> &Cancel {
        &self.cancel
    }

    pub(crate) fn with_cancel(&self, cancel: Cancel) -> Self {
        Self { cancel, ..self.clone() }
    }

    /// Names the sandbox's version, the architecture and the runtimes, for the key of a cached result.
    pub(crate) fn fingerprint(&self) -> String {
        format!("sandbox/{} {} {}", sandbox::VERSION, std::env::consts::ARCH, self.runtimes.identity())
    }
}

impl PendingChanges {
    /// Stores the files and times that an execution has left, and makes its [`Execution`].
    fn store(self, (finished, vfs): (Finished, Vfs)) -> Result<Execution> {
        let mut snapshots = self.dirs.into_iter().map(|dir| vfs.snapshot(dir));
        let snapshot = snapshots.next().unwrap_or(Ok(self.workspace))?;
        let mounts = snapshots.collect::<Result<Vec<_>>>()?;
        let times = match self.timekeeper {
            Some(timekeeper) => Some(timekeeper.finish(&vfs, snapshot, &mounts, Fuel(finished.fuel))?),
            None => None,
        };
        Ok(Execution::new(finished, FileState { workspace: snapshot, mounts, times }))
    }
}

impl Execution {
    fn new(finished: Finished, kept: FileState) -> Self {
        let Finished { exit_code, outcome, notice, notice_was_shown, is_seedless, stdout, stderr, fuel, isolated } =
            finished;
        let FileState { workspace: snapshot, mounts, times } = kept;
        Self {
            exit_code,
            outcome,
            notice,
            notice_was_shown,
            is_seedless,
            stdout,
            stderr,
            fuel,
            snapshot,
            mounts,
            times,
            isolated,
            interpreter: None,
        }
    }
}

/// Does `work`, and tries again if it fails with a fault of the machine.
fn retry_machine_faults<T>(work: impl Fn() -> Result<T>) -> Result<T> {
    for _ in 1..MAX_TRIES {
        match work() {
            Err(error) if error.kind() == ErrorKind::Machine => {}
            result => return result,
        }
    }
    work()
}
