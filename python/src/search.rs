//! Tasks and runs. What passes to and from Python is JSON, which `forkflush` turns into its classes.

use std::time::Duration;

use forkflush::__binding as binding;
use pyo3::prelude::*;

use crate::blocking::{blocking, blocking_on_thread};
use crate::errors;
use crate::host::Host;

/// How long `receive` waits for a message. Python handles its signals between two such waits.
const WAIT: Duration = Duration::from_millis(50);

#[pyclass(frozen, module = "forkflush._native")]
pub struct RunDriver(binding::RunDriver);

#[pymethods]
impl RunDriver {
    #[new]
    fn new(py: Python<'_>, host: &Host, order: &str) -> PyResult<Self> {
        blocking(py, None, |_| binding::RunDriver::start(&host.executor, order)).map(Self)
    }

    fn receive(&self, py: Python<'_>) -> Option<String> {
        py.detach(|| self.0.receive(WAIT))
    }

    fn answer(&self, call: u64, result: &str) {
        self.0.answer(call, result);
    }

    fn fail(&self, call: u64, cause: &str) {
        self.0.fail(call, cause);
    }

    fn stop(&self) {
        self.0.stop();
    }

    fn result(&self, py: Python<'_>) -> PyResult<String> {
        self.0.result().map_err(|error| errors::exception(py, &error))
    }
}

#[pyclass(frozen, module = "forkflush._native")]
pub struct LoadedTask(binding::LoadedTask);

#[pymethods]
impl LoadedTask {
    #[new]
    fn new(py: Python<'_>, host: &Host, name: &str) -> PyResult<Self> {
        let load = |cancel: &_| binding::LoadedTask::load(&binding::with_cancel(&host.executor, cancel), name);
        blocking_on_thread(py, None, load).map(Self)
    }

    fn describe(&self, py: Python<'_>, host: &Host) -> PyResult<String> {
        blocking(py, None, |_| self.0.describe(&host.executor))
    }

    fn prepare_sandbox(&self, py: Python<'_>, host: &Host) -> PyResult<String> {
        blocking(py, None, |_| self.0.prepare_sandbox(&host.executor))
    }

    fn score(&self, py: Python<'_>, host: &Host, snapshot: &str, cases: &str, seed: Option<u64>) -> PyResult<String> {
        blocking_on_thread(py, None, |cancel| {
            self.0.score(&binding::with_cancel(&host.executor, cancel), snapshot, cases, seed)
        })
    }
}

#[pyfunction]
pub fn query(py: Python<'_>, host: &Host, query: &str) -> PyResult<String> {
    blocking_on_thread(py, None, |cancel| binding::query(&binding::with_cancel(&host.executor, cancel), query))
}

#[pyfunction]
pub fn read_file(py: Python<'_>, host: &Host, snapshot: &str, path: &str) -> PyResult<Option<Vec<u8>>> {
    blocking(py, None, |_| binding::read_file(&host.store, snapshot, path))
}

/// The tokens of a message with this text, as `prompt_cap` counts them.
#[pyfunction]
pub fn count_message(text: &str) -> u64 {
    binding::count_message(text)
}
