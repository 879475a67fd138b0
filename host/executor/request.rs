use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::python::PythonCall;
use super::{PACKAGE_SCRIPTS, PACKAGES, TMP};
use crate::common::units::{Bytes, Fuel};
use crate::common::{Error, Result, encoded};
use crate::sandbox::{Layout, Limits};
use crate::store::{Blob, Store, TreeId};

const DEFAULT_VARIABLES: [(&str, &str); 4] =
    [("HOME", "/tmp"), ("LANG", "C.UTF-8"), ("PATH", "/usr/bin"), ("TMPDIR", "/tmp")];

/// A command, and everything that it can see. It starts with the limits of the default sandbox policy.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[must_use]
pub struct Request {
    pub(crate) workspace: TreeId,
    pub(crate) args: Vec<String>,
    /// The program, in place of the one that the first argument names.
    pub(crate) module: Option<Data>,
    pub(crate) layout: Layout,
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) stdin: Data,
    /// By absolute path.
    pub(crate) mounts: Vec<(String, Mount)>,
    pub(crate) limits: Limits,
    pub(crate) seed: u64,
    /// Otherwise, what it writes is dropped without being stored.
    pub(crate) keeps_changes: bool,
    /// The clock and the modification times to go on from, if it keeps times.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) times: Option<TreeId>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) keeps_times: bool,
    /// What a program that it runs through `/dev/submission` can see. It chooses only the arguments and the input.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) isolated: Option<Box<Request>>,
    /// Where the command starts, if not in the workspace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) cwd: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) python: Option<PythonCall>,
}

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
    /// At `/`, it holds whatever is outside the other mounts.
    Writable(TreeId),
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
    /// Runs a command such as `["python", "solve.py"]` or `["sh", "-c", "…"]`, with the snapshot as `/workspace`.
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

    /// Runs these bytes, a WASI module or component, in place of the program that the command names.
    pub fn module(mut self, bytes: impl Into<Arc<[u8]>>) -> Self {
        self.module = Some(Data::Inline(bytes.into()));
        self
    }

    /// Sets a variable. None of the host's variables is passed on.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Sets the standard input, which is otherwise empty.
    pub fn stdin(mut self, bytes: impl AsRef<[u8]>) -> Self {
        self.stdin = Data::Inline(bytes.as_ref().into());
        self
    }

    /// Sets the seed of all random bytes, which is otherwise 0.
    pub fn seed(mut self, seed: u64) -> Self {
        self.seed = seed;
        self
    }

    /// Makes the clock and the files' modification times last, as `make` needs. Pass `None` for the first command, and
    /// after that the [`times`](super::Execution::times) of the one before.
    ///
    /// The clock goes on at the next whole second. A file that differs from what that command left, because a
    /// [`Workspace`](super::Workspace) has changed it or the snapshot is another, counts as written in between.
    pub fn times(mut self, times: Option<TreeId>) -> Self {
        (self.times, self.keeps_times) = (times, true);
        self
    }

    /// Limits its virtual time.
    pub fn time_limit(mut self, limit: Duration) -> Self {
        self.limits.time = Fuel::of_duration(limit);
        self
    }

    /// Limits the memory of all its programs together.
    pub fn memory_limit(mut self, bytes: u64) -> Self {
        self.limits.memory = Bytes(bytes);
        self
    }

    pub(crate) fn mount(mut self, path: &str, mount: impl Into<Option<Mount>>) -> Self {
        self.mounts.extend(mount.into().map(|mount| (path.into(), mount)));
        self
    }

    /// Their scripts come last in `PATH`, so that none takes the place of a command of the sandbox.
    pub(crate) fn with_package_files(mut self, files: TreeId) -> Self {
        self.env.entry("PATH".into()).or_insert_with(|| format!("/usr/bin:{PACKAGES}/{PACKAGE_SCRIPTS}"));
        self.mounts.retain(|(path, _)| path != PACKAGES);
        self.mount(PACKAGES, Mount::ReadOnly(files))
    }

    /// Checks all that its methods would have ensured, since a request that was deserialised has met none of them.
    pub(super) fn validate(&self) -> Result<()> {
        if self.args.is_empty() {
            return Err(Error::invalid("there is no command to run"));
        }
        self.limits.validate()
    }

    /// Whether it has a `/tmp` of its own, in place of an empty one that is dropped afterwards.
    pub(crate) fn mounts_tmp(&self) -> bool {
        self.mounts.iter().any(|(path, _)| path == TMP)
    }

    pub(super) fn variables(&self) -> Vec<String> {
        let defaults =
            DEFAULT_VARIABLES.into_iter().filter(|(name, _)| !self.layout.is_bare() && !self.env.contains_key(*name));
        let given = self.env.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        defaults.chain(given).map(|(name, value)| format!("{name}={value}")).collect()
    }
}
