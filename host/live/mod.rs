//! A sandbox whose files, shell and Python interpreter last from one call to the next.

mod call;
#[cfg(feature = "cli")]
mod requests;
mod root;
mod snapshot;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

pub use call::{Call, Completed};
use serde::{Deserialize, Serialize};
use snapshot::LazyInterpreter;

use crate::common::units::{Bytes, Fuel};
use crate::common::{Cancel, Error, Result, derive_seed};
use crate::executor::{Execution, Executor, FileState, Mount, Request, TMP, WORKSPACE, Workspace};
use crate::packages::Packages;
use crate::sandbox::Limits;
use crate::store::TreeId;

/// The folder in which the shell keeps its state.
const SHELL_DIR: &str = "/usr/lib/shell";
const SHELL_STATE: &str = "/usr/lib/shell/state";

// The indices of a request's writable mounts, in the order in which `request` and `in_shell` add them.
const TMP_MOUNT: usize = 0;
const ROOT_MOUNT: usize = 1;
const SHELL_MOUNT: usize = 2;

/// A sandbox that keeps its files, its shell and a Python interpreter from one call to the next. A
/// [fork](Self::fork) inherits all three.
///
/// ```no_run
/// # use forkflush::{Executor, ExecutorOptions, LiveSandbox, Store};
/// # let store = Store::open(".forkflush")?;
/// # let executor = Executor::new(&store, ExecutorOptions::new("cache"))?;
/// let mut parent = LiveSandbox::open(&executor, store.import("project")?)?;
/// parent.python("x = [1, 2]")?;
///
/// let mut child = parent.fork();
/// child.python("x.append(3)")?;
/// assert_eq!(child.python("x")?.stdout, b"[1, 2, 3]\n");
/// assert_eq!(parent.python("x")?.stdout, b"[1, 2]\n");
/// # Ok::<(), forkflush::Error>(())
/// ```
///
/// The same calls always give the same results. Whatever the sandboxed code does is an `Ok`, even if it fails, crashes
/// or meets a limit: see [`Completed::outcome`]. An `Err` means that the call was invalid or was cancelled, or that the
/// host failed. It leaves the sandbox as it was before the call.
#[derive(Clone)]
pub struct LiveSandbox {
    executor: Executor,
    settings: Arc<Settings>,
    packages: Option<Arc<Packages>>,
    workspace: TreeId,
    tmp: TreeId,
    /// All else that can be written, such as `/etc` and `/app`.
    root: TreeId,
    /// What [`SHELL_DIR`] holds.
    shell: TreeId,
    times: Option<TreeId>,
    /// There is none before the first Python call.
    interpreter: Option<Arc<LazyInterpreter>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Settings {
    limits: Limits,
    env: BTreeMap<String, String>,
    /// The seed of the next call. It changes whenever a call has drawn random bytes.
    seed: u64,
}

impl LiveSandbox {
    /// Opens a sandbox on a snapshot in the executor's store.
    ///
    /// An ordinary snapshot becomes `/workspace`, and the sandbox has the default limits. A [live
    /// snapshot](Self::snapshot) is restored whole, with its shell, its interpreter and its settings.
    ///
    /// # Errors
    ///
    /// Fails if the store does not have the snapshot, or if this version cannot read the live snapshot.
    pub fn open(executor: &Executor, snapshot: TreeId) -> Result<Self> {
        let empty = executor.store().empty_tree()?;
        let sandbox = Self {
            executor: executor.clone(),
            settings: Arc::default(),
            packages: None,
            workspace: snapshot,
            tmp: empty,
            root: root::initial_root(executor.store())?,
            shell: empty,
            times: None,
            interpreter: None,
        };
        if executor.store().is_live(snapshot)? { sandbox.with_state_of(snapshot) } else { Ok(sandbox) }
    }

    /// Limits the virtual time of each later call. The default is 10 seconds.
    pub fn set_time_limit(&mut self, limit: Duration) {
        Arc::make_mut(&mut self.settings).limits.time = Fuel::of_duration(limit);
    }

    /// Limits the memory of each later call, in bytes. The default is 1 GiB. A Python call's memory includes all that
    /// the interpreter holds.
    pub fn set_memory_limit(&mut self, bytes: u64) {
        Arc::make_mut(&mut self.settings).limits.memory = Bytes(bytes);
    }

    /// Sets an environment variable for later commands. The interpreter sees the variable only if it has not started
    /// yet.
    pub fn set_env(&mut self, name: impl Into<String>, value: impl Into<String>) {
        Arc::make_mut(&mut self.settings).env.insert(name.into(), value.into());
    }

    /// Sets the seed of all later random bytes. A generator that the interpreter has seeded already is not affected.
    pub fn set_seed(&mut self, seed: u64) {
        Arc::make_mut(&mut self.settings).seed = seed;
    }

    /// Lets later commands import these packages, in place of any that were set before. Call this before the first
    /// Python call, since the interpreter starts with the packages that the sandbox has then.
    pub fn set_packages(&mut self, packages: &Packages) {
        self.packages = Some(Arc::new(packages.clone()));
    }

    /// Runs a command line in the sandbox's shell. The shell's working directory, variables and functions last until
    /// the next call.
    pub fn run(&mut self, command: impl Into<Call>) -> Result<Completed> {
        let call = without_variables(command.into())?;
        let request = self.in_shell(self.request_for(&call, [""; 0]), &call.text);
        let execution = self.executor_for(&call).run(&request)?;
        self.shell = execution.mounts[SHELL_MOUNT];
        Ok(self.continue_from(execution))
    }

    /// Runs a program with its arguments, without the shell and its state.
    ///
    /// The text of `call` is the working directory, which is absolute or relative to `/workspace`. An empty text, as in
    /// `Call::default()`, means `/workspace`.
    ///
    /// # Errors
    ///
    /// Fails if `args` is empty or the working directory does not exist, and for the same reasons as any other call.
    pub fn exec(&mut self, args: impl IntoIterator<Item = impl Into<String>>, call: Call) -> Result<Completed> {
        let mut request = self.request_for(&call, args);
        request.env.extend(call.env.iter().cloned());
        request.cwd = match call.text.as_str() {
            "" => None,
            dir if dir.starts_with('/') => Some(dir.into()),
            dir => Some(format!("{WORKSPACE}/{dir}")),
        };
        // The shell and its tools would start even in a missing directory, and `rm -f` or `pwd` would then seem to
        // succeed.
        if let Some(dir) = &request.cwd
            && dir != WORKSPACE
        {
            self.file_system()?.check_directory(dir)?;
        }
        let execution = self.executor_for(&call).run(&request)?;
        Ok(self.continue_from(execution))
    }

    /// Runs Python code in the sandbox's interpreter. If the code ends with an expression, its value is printed.
    /// Variables last until the next call.
    ///
    /// A call that meets a limit or crashes leaves the variables as they were, but keeps the files that it wrote.
    pub fn python(&mut self, code: impl Into<Call>) -> Result<Completed> {
        let call = without_variables(code.into())?;
        let before = self.interpreter.as_ref().map(|lazy| lazy.load(&self.executor)).transpose()?;
        let request = self.request_for(&call, ["python"]);
        let (execution, after) = self.executor_for(&call).run_interpreter(request, &call.text, before)?;
        self.interpreter = after.map(LazyInterpreter::loaded);
        Ok(self.continue_from(execution))
    }

    /// Returns an independent copy with the same files, shell and variables.
    ///
    /// Forking takes the same short time whatever the sandbox holds, because the two share all files and memory that
    /// neither changes. Each fork may be used on a thread of its own.
    #[must_use]
    pub fn fork(&self) -> Self {
        self.clone()
    }

    /// Returns the bytes of the file at `path`. A relative path starts in `/workspace`.
    ///
    /// # Errors
    ///
    /// Fails if there is no file at `path`, or the store cannot be read.
    pub fn read(&self, path: &str) -> Result<Vec<u8>> {
        self.file_system()?.read(path)
    }

    /// Creates or replaces the file at `path`, and creates any missing directories above it. A relative path starts in
    /// `/workspace`.
    ///
    /// # Errors
    ///
    /// Fails if `path` is a directory or is read-only, or if the file exceeds the limit on disk space.
    pub fn write(&mut self, path: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
        let mut files = self.file_system()?;
        files.write(path, bytes)?;
        self.keep_files(files.finish()?);
        Ok(())
    }

    /// Returns the snapshot of `/workspace` alone, to compare, export or score. Pass it to
    /// [`Store::keep`](crate::Store::keep) if another process is to use it.
    pub fn files(&self) -> TreeId {
        self.workspace
    }

    /// A request with the sandbox's files, times, packages and settings.
    fn request(&self, args: impl IntoIterator<Item = impl Into<String>>) -> Request {
        let Settings { limits, env, seed } = Settings::clone(&self.settings);
        let request = Request { limits, env, seed, ..Request::new(self.workspace, args) };
        let request = request.mount(TMP, Mount::Writable(self.tmp)).mount("/", Mount::Writable(self.root));
        request.times(self.times).packages(self.packages.as_deref())
    }

    fn request_for(&self, call: &Call, args: impl IntoIterator<Item = impl Into<String>>) -> Request {
        let request = self.request(args).stdin(&call.stdin);
        match call.time_limit {
            Some(limit) => request.time_limit(limit),
            None => request,
        }
    }

    /// Makes a request of this sandbox run a command line in the sandbox's shell.
    pub(crate) fn in_shell(&self, request: Request, command: &str) -> Request {
        let args = ["bash", "--session", SHELL_STATE, "-c", command].map(String::from).into();
        Request { args, ..request }.mount(SHELL_DIR, Mount::Writable(self.shell))
    }

    fn executor_for(&self, call: &Call) -> Cow<'_, Executor> {
        match &call.cancel {
            Some(cancel) => Cow::Owned(self.executor.with_cancel(Cancel::either(self.executor.cancel(), cancel))),
            None => Cow::Borrowed(&self.executor),
        }
    }

    fn file_system(&self) -> Result<Workspace> {
        Workspace::for_request(self.executor.store(), &self.request([""; 0]))
    }

    fn keep_files(&mut self, kept: FileState) {
        self.workspace = kept.workspace;
        self.tmp = kept.mounts[TMP_MOUNT];
        self.root = kept.mounts[ROOT_MOUNT];
        self.times = kept.times;
    }

    /// Takes over the files and times that an execution left, and moves the seed on if the execution used it.
    fn continue_from(&mut self, execution: Execution) -> Completed {
        self.keep_files(FileState::left_by(&execution));
        if !execution.is_seedless {
            self.set_seed(derive_seed(&[b"next call", &self.settings.seed.to_le_bytes()]));
        }
        Completed::new(execution)
    }
}

/// Returns the call, or fails if it sets variables.
fn without_variables(call: Call) -> Result<Call> {
    if call.env.is_empty() {
        return Ok(call);
    }
    Err(Error::invalid("only `exec` takes variables for one call").with_hint("set them in the command or the code"))
}
