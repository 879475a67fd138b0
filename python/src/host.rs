//! A store with its executor. `forkflush._host.host` shares one among all who use that store.

use std::mem;
use std::path::PathBuf;

use forkflush::{__binding as binding, Executor, Store};
use pyo3::prelude::*;

use crate::blocking::{self, blocking};

#[pyclass(frozen, weakref, module = "forkflush._native")]
pub struct Host {
    pub store: Store,
    pub executor: Executor,
    /// The store's folder.
    #[pyo3(get)]
    pub dir: PathBuf,
}

#[pymethods]
impl Host {
    #[new]
    fn new(py: Python<'_>, dir: PathBuf) -> PyResult<Self> {
        let (store, executor) = blocking(py, None, |_| binding::open(&dir))?;
        Ok(Self { store, executor, dir })
    }

    /// Returns the id of the folder's snapshot, and a warning for each thing that it left out.
    fn import_folder(&self, py: Python<'_>, folder: PathBuf) -> PyResult<(String, Vec<String>)> {
        let (snapshot, warnings) = blocking(py, None, |cancel| binding::import(&self.store, folder, cancel))?;
        Ok((snapshot.to_string(), warnings))
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        // Closing the parent's database from a child could damage it.
        if blocking::is_forked_child() {
            mem::forget((self.store.clone(), self.executor.clone()));
        }
    }
}
