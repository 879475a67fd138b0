//! Raises the classes of `forkflush.errors`.

use std::io;

use forkflush::{__binding as binding, Error};
use pyo3::prelude::*;

/// The exception for one of the library's errors.
pub fn exception(py: Python<'_>, error: &Error) -> PyErr {
    let kind = serde_json::to_value(error.kind()).unwrap_or_default();
    let errno_name = binding::io_kind(error).map(errno_name);
    build_exception(py, kind.as_str().unwrap_or("failed"), &error.to_string(), error.hint(), errno_name)
}

/// A `forkflush.InvalidError`.
pub fn invalid(py: Python<'_>, message: &str, hint: &str) -> PyErr {
    build_exception(py, "invalid", message, Some(hint), None)
}

/// Has `forkflush.errors` choose the class and build the exception.
fn build_exception(py: Python<'_>, kind: &str, message: &str, hint: Option<&str>, errno_name: Option<&str>) -> PyErr {
    let arguments = (kind, message, hint, errno_name);
    match py.import("forkflush.errors").and_then(|errors| errors.call_method1("_from_native", arguments)) {
        Ok(exception) => PyErr::from_value(exception),
        Err(failure) => failure,
    }
}

fn errno_name(fault: io::ErrorKind) -> &'static str {
    match fault {
        io::ErrorKind::NotFound => "ENOENT",
        io::ErrorKind::AlreadyExists => "EEXIST",
        io::ErrorKind::NotADirectory => "ENOTDIR",
        io::ErrorKind::IsADirectory => "EISDIR",
        io::ErrorKind::DirectoryNotEmpty => "ENOTEMPTY",
        io::ErrorKind::PermissionDenied => "EACCES",
        io::ErrorKind::InvalidFilename => "ENAMETOOLONG",
        io::ErrorKind::StorageFull => "ENOSPC",
        _ => "EINVAL",
    }
}
