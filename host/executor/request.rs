//! A request: a command with its files, input, variables and limits.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{PACKAGE_SCRIPTS, PACKAGES, TMP};
use crate::common::units::{Bytes, Fuel};
use crate::common::{Error, Result, encoded};
use crate::sandbox::{Layout, Limits};
use crate::store::{Blob, Store, TreeId};

const DEFAULT_VARIABLES: [(&str, &str); 4] =
    [("HOME", "/tmp"), ("LANG", "C.UTF-8"), ("PATH", "/usr/bin"), ("TMPDIR", "/tmp")];

/// A command for an [`Executor`](super::Executor) to run, with everything that the command can see.
///
/// The command gets none of the host's files or variables, and no network. Unless you set others, it has the limits of
/// the default sandbox policy, which include 10 seconds of virtual time and 1 GiB of memory.
///
/// ```no_run
/// # use std::time::Duration;
/// # use forkflush::{Executor, ExecutorOptions, Request, Store};
/// # let store = Store::open(".forkflush")?;
/// # let executor = Executor::new(&store, ExecutorOptions::new("cache"))?;
/// let request = Request::new(store.import("project")?, ["python", "solve.py"])
///     .stdin("3 4\n")
///     .time_limit(Duration::from_secs(60));
/// assert_eq!(executor.run(&request)?.exit_code, 0);
/// # Ok::<(), forkflush::Error>(())
/// ```
#[derive(Debug, Clone, Serialize, Deserialize)]
#[must_use]
pub struct Request {
    pub(crate) workspace: TreeId,
    pub(crate) args: Vec<String>,
    /// The program to run, in place of the one that the first argument names.
    pub(crate) module: Option<Data>,
    pub(crate) layout: Layout,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) stdin: Data,
    /// Each mount with its absolute path.
    pub(crate) mounts: Vec<(String, Mount)>,
    pub(crate) limits: Limits,
    pub(crate) seed: u64,
    /// Whether what the command writes is stored. If not, it is dropped.
    pub(crate) keeps_changes: bool,
    /// The clock and the modification times to continue from, if `keeps_times` is set.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) times: Option<TreeId>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) keeps_times: bool,
    /// The template for the programs that the command runs through `/dev/submission`. The command chooses only their
    /// arguments and input.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) isolated: Option<Box<Request>>,
    /// Where the command starts, if not in the workspace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) cwd: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) python: Option<PythonCall>,
}

/// Bytes that a request carries.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Data {
    Stored(Blob),
    /// For bytes that are not worth storing.
    Inline(#[serde(with = "encoded")] Arc<[u8]>),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Mount {
    File(Data),
    ReadOnly(TreeId),
    /// A tree whose changes are kept. Mounted at `/`, it holds whatever is outside the other mounts.
    Writable(TreeId),
}

/// Code for a live Python interpreter, which is run in place of a request's command.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct PythonCall {
    pub code: String,
    /// The stored interpreter to run the code in. If there is none, a new interpreter is started.
    pub interpreter: Option<TreeId>,
}

impl Data {
    pub fn read(&self, store: &Store) -> Result<Arc<[u8]>> {
        match self {
            Self::Stored(blob) => store.read_blob(*blob).map(Arc::from),
            Self::Inline(bytes) => Ok(bytes.clone()),
        }
    }
}

impl Request {
    /// Creates a request to run `command`, such as `["python", "solve.py"]`.
    ///
    /// The command sees the snapshot `workspace` as `/workspace`, and starts there. No shell interprets the arguments,
    /// so for pipes or redirections use `["sh", "-c", "…"]`.
    pub fn new(workspace: TreeId, command: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self {
            workspace,
            args: command.into_iter().map(Into::into).collect(),
            module: None,
            layout: Layout::Mounted,
            env: BTreeMap::new(),
            stdin: Data::Inline(Arc::default()),
            mounts: Vec::new(),
            limits: Limits::default(),
            seed: 0,
            keeps_changes: true,
            times: None,
            keeps_times: false,
            isolated: None,
            cwd: None,
            python: None,
        }
    }

    /// Runs these bytes, a WASI module or component, in place of the program that the command names. The command still
    /// gives the program its arguments.
    pub fn module(mut self, bytes: impl Into<Arc<[u8]>>) -> Self {
        self.module = Some(Data::Inline(bytes.into()));
        self
    }

    /// Sets an environment variable. `HOME`, `LANG`, `PATH` and `TMPDIR` have defaults, and none of the host's
    /// variables is passed on.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Sets the standard input, which is empty by default.
    pub fn stdin(mut self, bytes: impl AsRef<[u8]>) -> Self {
        self.stdin = Data::Inline(bytes.as_ref().into());
        self
    }

    /// Sets the seed of all random bytes that the command gets. The default is 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Carries the clock and the files' modification times over from one command to the next, as `make` needs. Without
    /// this, each command starts at the same moment, and all its files have the same time.
    ///
    /// Pass `None` for the first command. For each later command, pass the [`times`](super::Execution::times) of the
    /// execution before.
    ///
    /// The clock continues at the next whole second. A file that differs from what the earlier command left counts as
    /// written between the two commands, whether a [`Workspace`](super::Workspace) changed it or the request has
    /// another snapshot.
    pub fn times(mut self, times: Option<TreeId>) -> Self {
        self.times = times;
        self.keeps_times = true;
        self
    }

    /// Limits the command's virtual time, which is counted from instructions and does not depend on the machine's load.
    /// A limit above 30 days counts as 30 days.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.limits.time = Fuel::of_duration(limit);
        self
    }

    /// Limits the memory of all the command's processes together, in bytes.
    pub fn memory_limit(mut self, bytes: u64) -> Self {
        self.limits.memory = Bytes(bytes);
        self
    }

    /// Runs `code` in place of the command, in an interpreter that an earlier such request has left.
    #[cfg(feature = "cli")]
    pub(crate) fn python_call(self, code: &str, interpreter: Option<TreeId>) -> Self {
        Self { args: vec!["python".into()], python: Some(PythonCall { code: code.into(), interpreter }), ..self }
    }

    pub(crate) fn mount(mut self, path: &str, mount: impl Into<Option<Mount>>) -> Self {
        self.mounts.extend(mount.into().map(|mount| (path.into(), mount)));
        self
    }

    /// Mounts Python packages. Their scripts come last in `PATH`, so that none hides a command of the sandbox.
    pub(crate) fn with_package_files(mut self, files: TreeId) -> Self {
        self.env.entry("PATH".into()).or_insert_with(|| format!("/usr/bin:{PACKAGES}/{PACKAGE_SCRIPTS}"));
        self.mounts.retain(|(path, _)| path != PACKAGES);
        self.mount(PACKAGES, Mount::ReadOnly(files))
    }

    /// Checks what the builder methods would have ensured, since a deserialised request has been through none of them.
    pub(super) fn validate(&self) -> Result<()> {
        if self.args.is_empty() {
            return Err(Error::invalid("there is no command to run"));
        }
        self.limits.validate()
    }

    /// Whether the request mounts its own `/tmp`, in place of an empty one that is dropped afterwards.
    pub(crate) fn mounts_tmp(&self) -> bool {
        self.mounts.iter().any(|(path, _)| path == TMP)
    }

    /// The path and snapshot of each writable mount, in order.
    pub(super) fn writable_mounts(&self) -> impl Iterator<Item = (&str, TreeId)> {
        self.mounts.iter().filter_map(|(path, mount)| match mount {
            Mount::Writable(tree) => Some((path.as_str(), *tree)),
            _ => None,
        })
    }

    /// The command's environment, each variable as `NAME=VALUE`.
    pub(super) fn variables(&self) -> Vec<String> {
        let defaults =
            DEFAULT_VARIABLES.into_iter().filter(|(name, _)| !self.layout.is_bare() && !self.env.contains_key(*name));
        let given = self.env.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        defaults.chain(given).map(|(name, value)| format!("{name}={value}")).collect()
    }
}
