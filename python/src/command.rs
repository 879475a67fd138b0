//! Runs the `forkflush` command inside Python, and tells the library how to start the command and pip.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;

use forkflush::__binding as binding;
use pyo3::prelude::*;

/// Runs the command, and returns its exit code. It may also end the process itself.
#[pyfunction]
pub fn command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| {
        let exit_code = binding::command(arguments);
        // A Rust program does this as it ends, and ignores a failure too.
        let _ = io::stdout().flush();
        exit_code
    })
}

/// Says how to start the command, and a compile helper with its arguments.
#[pyfunction]
pub fn set_launchers(command: PathBuf, compile_helper: Option<(PathBuf, Vec<String>)>) {
    binding::set_launchers(command, compile_helper);
}

/// Has packages fetched by this Python's pip.
#[pyfunction]
pub fn use_pip_of(python: PathBuf) {
    binding::use_pip_of(python);
}
