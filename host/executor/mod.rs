//! The front door: a request goes in, and a snapshot, output and usage come out.

mod filesystem;
mod options;
mod python;
mod request;
mod times;
mod versions;
mod workspace;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use options::ExecutorOptions;
use quick_cache::sync::Cache;
pub use request::Request;
pub(crate) use request::{Data, Mount};
use times::Timekeeper;
pub(crate) use versions::Versions;
pub(crate) use workspace::Kept;
pub use workspace::Workspace;

use crate::common::units::Fuel;
use crate::common::{Announce, Cancel, ErrorKind, Result, Slots};
use crate::runtimes::Runtimes;
use crate::sandbox::{
    self, Code, Finished, Interpreter, IsolatedReport, Launch, Outcome, PrepareIsolated, Program, Resolver, Sandbox,
    Setting, Streams,
};
use crate::store::{Store, TreeId};
use crate::vfs::{Ino, Scripts, Vfs};

pub(crate) const WORKSPACE: &str = "/workspace";
pub(crate) const TMP: &str = "/tmp";
pub(crate) const PACKAGES: &str = "/usr/local/lib/python3/packages";
/// The folder of the packages' commands, inside [`PACKAGES`].
pub(crate) const PACKAGE_SCRIPTS: &str = "bin";
const TRIES_AFTER_MACHINE_FAULTS: usize = 3;

/// Runs commands inside WebAssembly, over the snapshots of one store.
///
/// The same request always gives the same [`Execution`]. Clones share compiled code and the cap on jobs, and any
/// number of threads may call [`run`](Self::run) at once.
#[derive(Clone)]
pub struct Executor {
    store: Store,
    sandbox: Arc<Sandbox>,
    runtimes: Arc<Runtimes>,
    /// The files of `/usr/bin`, by name.
    scripts: Scripts,
    slots: Arc<Slots>,
    cancel: Cancel,
    reuses_results: bool,
    cache_dir: PathBuf,
    announce: Announce,
    recent_interpreters: Arc<Cache<TreeId, Arc<Interpreter>>>,
}

/// What came of a [`Request`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Execution {
    /// The program's own code, or 124 (time), 137 (memory), 134 (trap), 125 (another limit, or a deadlock),
    /// 126 (cannot start), or 128 and the number of a signal.
    pub exit_code: i32,
    /// How it ended.
    pub outcome: Outcome,
    /// Says in plain words which limit or trap it met, if any.
    pub notice: Option<String>,
    /// The notice is about a child, and the program has had its chance to print it.
    pub(crate) was_told: bool,
    /// It drew no random byte, so it would do the same with any seed.
    pub(crate) is_seedless: bool,
    /// Its standard output.
    pub stdout: Vec<u8>,
    /// Its standard error.
    pub stderr: Vec<u8>,
    /// The work that it did. 10^10 units are one second on its clocks.
    pub fuel: u64,
    /// The workspace as it left it. Pass this to [`Store::keep`] if another process is to use it.
    pub snapshot: TreeId,
    /// Its writable mounts as it left them, in the request's order.
    pub(crate) mounts: Vec<TreeId>,
    /// The clock and the modification times as it left them, if [the request](Request::times) asked for them. They are
    /// stored as a tree, which [`Store::keep`] takes too.
    pub times: Option<TreeId>,
    /// What came of the programs that it ran in isolation. Their fuel is no part of its own.
    pub(crate) isolated: IsolatedReport,
    /// After a call of a live interpreter: the one to go on with.
    pub(crate) interpreter: Option<TreeId>,
}

/// What is stored once a request has run.
struct ToKeep {
    workspace: TreeId,
    /// The workspace and then the writable mounts, or none if the request drops its changes.
    dirs: Vec<Ino>,
    timekeeper: Option<Timekeeper>,
}

/// What came of two requests whose outputs were each other's inputs.
pub(crate) struct Dialogue {
    pub sides: [Execution; 2],
    /// There is none after a deadlock.
    pub first_to_end: Option<usize>,
}

/// Runs requests, here or elsewhere.
pub(crate) trait Execute: Sync {
    fn execute(&self, request: &Request) -> Result<Execution>;

    /// Runs two requests in turns, as one job. The first begins.
    fn converse(&self, requests: [&Request; 2]) -> Result<Dialogue>;

    /// With a request, this decides its result.
    fn identity(&self) -> String;

    /// Whether a stored result may stand for running a request again.
    fn reuses_results(&self) -> bool;

    /// A line for each runtime, which tells an agent how to use it.
    fn advice(&self) -> Vec<String>;

    fn has_runtime(&self, name: &str) -> bool;

    /// How many requests are worth making at once.
    fn jobs(&self) -> usize;

    /// The switch that stops its requests.
    fn cancel_switch(&self) -> Cancel;
}

impl Executor {
    /// Nothing is installed or compiled until a command needs it.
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
            reuses_results: true,
            cache_dir: options.cache_dir,
            announce: options.announce,
            recent_interpreters: Arc::new(Cache::new(python::RECENT_INTERPRETERS)),
        })
    }

    /// Runs a command on this thread, as soon as a job is free.
    ///
    /// Whatever the program does, including meeting a limit, is an `Ok`. An `Err` is a failure of the host.
    pub fn run(&self, request: &Request) -> Result<Execution> {
        if let Some(call) = &request.python {
            return self.run_stored_interpreter(request, call);
        }
        self.run_with_streams(request, Streams::captured(request.stdin.read(&self.store)?))
    }

    /// As [`run`](Self::run), with a switch that stops this command alone. The executor's own switch still stops it too.
    pub fn run_cancellable(&self, request: &Request, cancel: &Cancel) -> Result<Execution> {
        self.with_cancel(Cancel::either(&self.cancel, cancel)).run(request)
    }

    /// `streams` stand for the request's input and the captured output.
    pub(crate) fn run_with_streams(&self, request: &Request, streams: Streams) -> Result<Execution> {
        self.as_one_job(|| {
            let (setting, launch, to_keep) = self.prepare(request)?;
            to_keep.store(self.sandbox.run(setting, launch, streams)?)
        })
    }

    fn run_dialogue(&self, [first, second]: [&Request; 2]) -> Result<Dialogue> {
        self.as_one_job(|| {
            let (first_setting, first_launch, first_keeps) = self.prepare(first)?;
            let (second_setting, second_launch, second_keeps) = self.prepare(second)?;
            let ended = self.sandbox.converse([(first_setting, first_launch), (second_setting, second_launch)])?;
            let [first, second] = ended.sides;
            Ok(Dialogue {
                sides: [first_keeps.store(first)?, second_keeps.store(second)?],
                first_to_end: ended.first_to_end,
            })
        })
    }

    fn as_one_job<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let _slot = self.slots.take(&self.cancel)?;
        work().map_err(|error| self.runtimes.mend_after(error))
    }

    fn prepare(&self, request: &Request) -> Result<(Setting, Launch, ToKeep)> {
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
        Ok((self.setting(request, vfs), launch, ToKeep { workspace: request.workspace, dirs, timekeeper }))
    }

    /// `vfs.now` must be the time at which the request begins.
    fn setting(&self, request: &Request, vfs: Vfs) -> Setting {
        let Request { limits, seed, layout, .. } = *request;
        let (resolver, cancel) = (self.runtimes.clone(), self.cancel.clone());
        let isolated = request.isolated.as_deref().map(|template| self.prepare_isolated(template));
        Setting { start_time: vfs.now, vfs, limits, seed, layout, resolver, cancel, isolated }
    }

    fn prepare_isolated(&self, template: &Request) -> PrepareIsolated {
        let (executor, template) = (self.clone(), template.clone());
        Box::new(move |args| {
            let (setting, launch, _) = executor.prepare(&Request { args, isolated: None, ..template.clone() })?;
            Ok((setting, launch))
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

    pub(crate) fn ignoring_cached_results(self) -> Self {
        Self { reuses_results: false, ..self }
    }

    pub(crate) fn versions(&self) -> Versions {
        Versions::current(self.runtimes.hashes())
    }

    pub(crate) fn runtimes(&self) -> &Runtimes {
        &self.runtimes
    }
}

impl ToKeep {
    fn store(self, (finished, vfs): (Finished, Vfs)) -> Result<Execution> {
        let mut snapshots = self.dirs.into_iter().map(|dir| vfs.snapshot(dir));
        let snapshot = snapshots.next().unwrap_or(Ok(self.workspace))?;
        let mounts = snapshots.collect::<Result<Vec<_>>>()?;
        let times = self.timekeeper.map(|it| it.finish(&vfs, snapshot, &mounts, Fuel(finished.fuel))).transpose()?;
        Ok(Execution::of(finished, Kept { workspace: snapshot, mounts, times }))
    }
}

impl Execution {
    fn of(finished: Finished, kept: Kept) -> Self {
        let Finished { exit_code, outcome, notice, was_told, is_seedless, stdout, stderr, fuel, isolated } = finished;
        let Kept { workspace: snapshot, mounts, times } = kept;
        Self {
            exit_code,
            outcome,
            notice,
            was_told,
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

fn despite_machine_faults<T>(work: impl Fn() -> Result<T>) -> Result<T> {
    let mut tries = std::iter::repeat_with(&work).take(TRIES_AFTER_MACHINE_FAULTS - 1);
    tries.find(|result| !result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Machine)).unwrap_or_else(work)
}

impl Execute for Executor {
    fn execute(&self, request: &Request) -> Result<Execution> {
        despite_machine_faults(|| self.run(request))
    }

    fn converse(&self, requests: [&Request; 2]) -> Result<Dialogue> {
        despite_machine_faults(|| self.run_dialogue(requests))
    }

    fn identity(&self) -> String {
        format!("sandbox/{} {} {}", sandbox::VERSION, std::env::consts::ARCH, self.runtimes.identity())
    }

    fn reuses_results(&self) -> bool {
        self.reuses_results
    }

    fn advice(&self) -> Vec<String> {
        self.runtimes.advice()
    }

    fn has_runtime(&self, name: &str) -> bool {
        self.runtimes.offers(name)
    }

    fn jobs(&self) -> usize {
        self.slots.count()
    }

    fn cancel_switch(&self) -> Cancel {
        self.cancel.clone()
    }
}
