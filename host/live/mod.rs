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
use crate::executor::{Execution, Executor, Kept, Mount, Request, TMP, WORKSPACE, Workspace};
use crate::packages::Packages;
use crate::sandbox::Limits;
use crate::store::TreeId;

/// The folder in which the shell keeps its state, and the file in it.
const SHELL_DIR: &str = "/usr/lib/shell";
const SHELL_STATE: &str = "/usr/lib/shell/state";

/// Files, a shell and a Python interpreter that last from one call to the next, and fork together.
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
/// The same calls always give the same results. Whatever a guest does is an `Ok`. An `Err` is a failure of the host, and
/// leaves the sandbox as it was before the call.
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
    /// None before the first Python call.
    interpreter: Option<Arc<LazyInterpreter>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Settings {
    limits: Limits,
    env: BTreeMap<String, String>,
    /// Of the next call. It moves on whenever a call has drawn random bytes.
    seed: u64,
}

impl LiveSandbox {
    /// Opens a folder's snapshot with the default limits, or goes on from a [live snapshot](Self::snapshot) with its own.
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

    /// Limits the virtual time of each call.
    pub fn set_time_limit(&mut self, limit: Duration) {
        Arc::make_mut(&mut self.settings).limits.time = Fuel::of_duration(limit);
    }

    /// Limits the memory of each call. That of a Python call includes all that the interpreter holds.
    pub fn set_memory_limit(&mut self, bytes: u64) {
        Arc::make_mut(&mut self.settings).limits.memory = Bytes(bytes);
    }

    /// Sets a variable for later commands, and for the interpreter if that has yet to start.
    pub fn set_env(&mut self, name: impl Into<String>, value: impl Into<String>) {
        Arc::make_mut(&mut self.settings).env.insert(name.into(), value.into());
    }

    /// Sets the seed of all later random bytes. A generator that the interpreter has seeded already goes on as it was.
    pub fn set_seed(&mut self, seed: u64) {
        Arc::make_mut(&mut self.settings).seed = seed;
    }

    /// Lets later commands import these packages, and the interpreter if that has yet to start.
    pub fn set_packages(&mut self, packages: &Packages) {
        self.packages = Some(Arc::new(packages.clone()));
    }

    /// Runs a command line. The shell's directory, variables and functions last until the next.
    pub fn run(&mut self, command: impl Into<Call>) -> Result<Completed> {
        let call = without_variables(command.into())?;
        let request = self.in_shell(self.request_for(&call, [""; 0]), &call.text);
        let execution = self.executor_for(&call).run(&request)?;
        self.shell = execution.mounts[2];
        Ok(self.go_on_from(execution))
    }

    /// Runs a program with its arguments, apart from the shell. The call's text is its directory, which must exist, or is empty.
    pub fn exec(&mut self, args: impl IntoIterator<Item = impl Into<String>>, call: Call) -> Result<Completed> {
        let mut request = self.request_for(&call, args);
        request.env.extend(call.env.iter().cloned());
        request.cwd = match call.text.as_str() {
            "" => None,
            dir if dir.starts_with('/') => Some(dir.into()),
            dir => Some(format!("{WORKSPACE}/{dir}")),
        };
        // The shell and its tools would start without it, and `rm -f` or `pwd` would then seem to succeed.
        if let Some(dir) = &request.cwd
            && dir != WORKSPACE
        {
            self.file_system()?.check_directory(dir)?;
        }
        let execution = self.executor_for(&call).run(&request)?;
        Ok(self.go_on_from(execution))
    }

    /// Runs Python code, and prints the value of a last expression. Its variables last until the next call.
    ///
    /// A call that meets a limit or crashes leaves the variables as they were, and keeps the files that it wrote.
    pub fn python(&mut self, code: impl Into<Call>) -> Result<Completed> {
        let call = without_variables(code.into())?;
        let before = self.interpreter.as_ref().map(|lazy| lazy.load(&self.executor)).transpose()?;
        let request = self.request_for(&call, ["python"]);
        let (execution, after) = self.executor_for(&call).run_interpreter(request, &call.text, before)?;
        self.interpreter = after.map(LazyInterpreter::loaded);
        Ok(self.go_on_from(execution))
    }

    /// A copy with the same files, shell and variables. It takes no time, and shares all that neither of the two changes.
    #[must_use]
    pub fn fork(&self) -> Self {
        self.clone()
    }

    /// A file's bytes. A relative path starts in `/workspace`.
    pub fn read(&self, path: &str) -> Result<Vec<u8>> {
        self.file_system()?.read(path)
    }

    /// Replaces or creates a file, and the directories above it.
    pub fn write(&mut self, path: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
        let mut files = self.file_system()?;
        files.write(path, bytes)?;
        self.keep_files(files.finish()?);
        Ok(())
    }

    /// The snapshot of `/workspace` alone, to compare, export or score.
    pub fn files(&self) -> TreeId {
        self.workspace
    }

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

    /// Makes one of its requests run a command line in the shell that lasts.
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
        Workspace::seen_by(self.executor.store(), &self.request([""; 0]))
    }

    fn keep_files(&mut self, kept: Kept) {
        self.workspace = kept.workspace;
        self.tmp = kept.mounts[0];
        self.root = kept.mounts[1];
        self.times = kept.times;
    }

    fn go_on_from(&mut self, execution: Execution) -> Completed {
        self.keep_files(Kept::by(&execution));
        if !execution.is_seedless {
            self.set_seed(derive_seed(&[b"next call", &self.settings.seed.to_le_bytes()]));
        }
        Completed::of(execution)
    }
}

fn without_variables(call: Call) -> Result<Call> {
    if call.env.is_empty() {
        return Ok(call);
    }
    Err(Error::invalid("only `exec` takes variables for one call").with_hint("set them in the command or the code"))
}
