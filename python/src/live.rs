//! The state behind a `forkflush.Sandbox`.

use std::mem;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use forkflush::{__binding as binding, Call, Cancel, ChangeKind, Completed, LiveSandbox, Packages, Result, TreeId};
use parking_lot::Mutex;
use pyo3::prelude::*;

use crate::blocking::{self, blocking, blocking_on_thread};
use crate::errors;
use crate::host::Host;

/// The fields of a `forkflush.Completed`, in its order.
type CompletedFields = (i32, String, Option<String>, Vec<u8>, Vec<u8>, u64, f64);

#[pyclass(frozen, module = "forkflush._native")]
pub struct Live {
    pub host: Py<Host>,
    /// The sandbox, or `None` once it is closed. Lock this only without the GIL.
    sandbox: Mutex<Option<LiveSandbox>>,
    /// Whether the sandbox is closed, for callers that cannot wait for the lock.
    is_closed: AtomicBool,
}

/// The arguments of `forkflush.Sandbox`. A setting that is `None` stays as the snapshot has it.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Settings {
    time: Option<f64>,
    memory: Option<u64>,
    env: Vec<(String, String)>,
    seed: Option<u64>,
    packages: Option<Vec<String>>,
}

impl Live {
    fn new(host: Py<Host>, sandbox: LiveSandbox) -> Self {
        Self { host, sandbox: Mutex::new(Some(sandbox)), is_closed: AtomicBool::new(false) }
    }

    /// Works on the sandbox once no other thread does. The caller must not hold the GIL.
    pub fn with_lock<T>(&self, cancel: &Cancel, work: impl FnOnce(&mut LiveSandbox) -> Result<T>) -> Result<T> {
        let mut sandbox = binding::lock(&self.sandbox, cancel)?;
        work(sandbox.as_mut().ok_or_else(binding::closed)?)
    }

    /// Releases the GIL, and works on the sandbox once no other thread does.
    fn with_sandbox<T: Send>(
        &self,
        py: Python<'_>,
        work: impl FnOnce(&mut LiveSandbox, &Cancel) -> Result<T> + Send,
    ) -> PyResult<T> {
        blocking(py, None, |cancel| self.with_lock(cancel, |sandbox| work(sandbox, cancel)))
    }

    /// The snapshot of `/workspace` as it is now.
    pub fn workspace(&self, py: Python<'_>) -> PyResult<TreeId> {
        self.with_sandbox(py, |sandbox, _| Ok(sandbox.files()))
    }
}

#[pymethods]
impl Live {
    /// Opens a snapshot, or an empty sandbox. Also returns the notices about its packages that the user should see.
    #[staticmethod]
    fn open(py: Python<'_>, host: Py<Host>, name: Option<&str>, settings: Settings) -> PyResult<(Self, Vec<String>)> {
        let Host { store, executor, .. } = host.get();
        let (sandbox, notices) = blocking(py, None, |cancel| {
            let snapshot = match name {
                Some(name) => binding::snapshot_named(store, name)?,
                None => binding::empty_snapshot(store)?,
            };
            let mut sandbox = LiveSandbox::open(executor, snapshot)?;
            if let Some(seconds) = settings.time {
                sandbox.set_time_limit(Duration::from_secs_f64(seconds));
            }
            if let Some(bytes) = settings.memory {
                sandbox.set_memory_limit(bytes);
            }
            if let Some(seed) = settings.seed {
                sandbox.set_seed(seed);
            }
            for (name, value) in settings.env {
                sandbox.set_env(name, value);
            }
            let mut notices = Vec::new();
            if let Some(requirements) = settings.packages {
                let packages = Packages::fetch(&binding::with_cancel(executor, cancel), requirements)?;
                sandbox.set_packages(&packages);
                notices = packages.notices().to_vec();
            }
            Ok((sandbox, notices))
        })?;
        Ok((Self::new(host, sandbox), notices))
    }

    fn run(
        &self,
        py: Python<'_>,
        command: &str,
        seconds: Option<f64>,
        stdin: Option<&[u8]>,
    ) -> PyResult<CompletedFields> {
        self.with_sandbox(py, |sandbox, cancel| sandbox.run(new_call(command, seconds, stdin, cancel)).map(fields))
    }

    fn python(
        &self,
        py: Python<'_>,
        code: &str,
        seconds: Option<f64>,
        stdin: Option<&[u8]>,
    ) -> PyResult<CompletedFields> {
        self.with_sandbox(py, |sandbox, cancel| sandbox.python(new_call(code, seconds, stdin, cancel)).map(fields))
    }

    fn exec(
        &self,
        py: Python<'_>,
        args: Vec<String>,
        cwd: &str,
        env: Vec<(String, String)>,
        seconds: Option<f64>,
        stdin: Option<&[u8]>,
    ) -> PyResult<CompletedFields> {
        self.with_sandbox(py, |sandbox, cancel| {
            let mut call = new_call(cwd, seconds, stdin, cancel);
            for (name, value) in env {
                call = call.env(name, value);
            }
            sandbox.exec(args, call).map(fields)
        })
    }

    fn read(&self, py: Python<'_>, path: &str) -> PyResult<Vec<u8>> {
        self.with_sandbox(py, |sandbox, _| sandbox.read(path))
    }

    fn write(&self, py: Python<'_>, path: &str, content: &[u8]) -> PyResult<()> {
        self.with_sandbox(py, |sandbox, _| sandbox.write(path, content))
    }

    fn fork(&self, py: Python<'_>, seed: Option<u64>) -> PyResult<Self> {
        let mut child = self.with_sandbox(py, |sandbox, _| Ok(sandbox.fork()))?;
        if let Some(seed) = seed {
            child.set_seed(seed);
        }
        Ok(Self::new(self.host.clone_ref(py), child))
    }

    /// Returns the id of the snapshot of `/workspace`. The id is valid only in this process.
    fn files(&self, py: Python<'_>) -> PyResult<String> {
        Ok(self.workspace(py)?.to_string())
    }

    fn snapshot(&self, py: Python<'_>) -> PyResult<String> {
        self.with_sandbox(py, |sandbox, _| Ok(sandbox.snapshot()?.to_string()))
    }

    fn diff(&self, py: Python<'_>, since: &str) -> PyResult<Vec<(String, &'static str)>> {
        let Host { store, executor, .. } = self.host.get();
        let changes = self.with_sandbox(py, |sandbox, _| {
            let before = LiveSandbox::open(executor, binding::snapshot_named(store, since)?)?;
            store.diff(before.files(), sandbox.files())
        })?;
        let word = |kind| match kind {
            ChangeKind::Added => "added",
            ChangeKind::Removed => "removed",
            ChangeKind::Modified => "modified",
        };
        Ok(changes.iter().map(|change| (change.path.clone(), word(change.kind()))).collect())
    }

    /// Writes `/workspace` to a folder, and returns a warning for each thing that was left out.
    fn export(&self, py: Python<'_>, folder: PathBuf, overwrite: bool) -> PyResult<Vec<String>> {
        self.with_sandbox(py, |sandbox, _| binding::export(&self.host.get().store, sandbox.files(), &folder, overwrite))
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        blocking(py, None, |cancel| {
            *binding::lock(&self.sandbox, cancel)? = None;
            self.is_closed.store(true, Ordering::Relaxed);
            Ok(())
        })
    }

    fn is_closed(&self) -> bool {
        self.is_closed.load(Ordering::Relaxed)
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        // The parent still uses the interpreter's memory and the store.
        if blocking::is_forked_child() {
            mem::forget(self.sandbox.get_mut().take());
        }
    }
}

/// Runs each text in its sandbox, as Python code or else as a command line.
#[pyfunction]
pub fn run_all(
    py: Python<'_>,
    calls: Vec<(Py<Live>, String)>,
    is_python: bool,
    seconds: Option<f64>,
) -> PyResult<Vec<CompletedFields>> {
    let Some((first, _)) = calls.first() else { return Ok(Vec::new()) };
    blocking_on_thread(py, None, |cancel| {
        binding::on_all_cores(&first.get().host.get().executor, &calls, |(live, text)| {
            let call = new_call(text, seconds, None, cancel);
            let completed = live
                .get()
                .with_lock(cancel, |sandbox| if is_python { sandbox.python(call) } else { sandbox.run(call) });
            completed.map(fields)
        })
    })
}

/// Reads a time such as `5min`.
#[pyfunction]
pub fn parse_seconds(py: Python<'_>, text: &str) -> PyResult<f64> {
    binding::parse_seconds(text).map_err(|error| errors::exception(py, &error))
}

/// Reads a size such as `512MiB`.
#[pyfunction]
pub fn parse_bytes(py: Python<'_>, text: &str) -> PyResult<u64> {
    binding::parse_bytes(text).map_err(|error| errors::exception(py, &error))
}

fn new_call(text: &str, seconds: Option<f64>, stdin: Option<&[u8]>, cancel: &Cancel) -> Call {
    let call = Call::new(text).stdin(stdin.unwrap_or_default()).cancel(cancel);
    match seconds {
        Some(seconds) => call.time_limit(Duration::from_secs_f64(seconds)),
        None => call,
    }
}

fn fields(completed: Completed) -> CompletedFields {
    let seconds = completed.seconds();
    let Completed { exit_code, outcome, notice, stdout, stderr, fuel, .. } = completed;
    let outcome = serde_json::to_value(outcome).unwrap_or_default().as_str().unwrap_or_default().to_owned();
    (exit_code, outcome, notice, stdout, stderr, fuel, seconds)
}
