//! What the Python package needs beyond the public API. This module is not stable, and may change in any release.

mod caller;
mod compare;
mod driver;
mod queries;
mod request;
mod sandbox;
mod task;

use std::ffi::OsString;
use std::io;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

pub use driver::RunDriver;
pub use queries::{query, read_file};
pub use sandbox::*;
pub use task::LoadedTask;

use crate::cli::{self, embedded, launchers};
use crate::common::{Cancel, Error, Result};
use crate::executor::Executor;
use crate::store::Store;

/// Says how to start the `forkflush` command, and a compile helper with its arguments. Only the first call counts.
pub fn set_launchers(command: PathBuf, compile_helper: Option<(PathBuf, Vec<String>)>) {
    launchers::LAUNCHERS.get_or_init(|| launchers::Launchers { command, compile_helper });
}

/// Has packages fetched by this Python's pip, in place of the one on `PATH`. Only the first call counts.
pub fn use_pip_of(python: PathBuf) {
    crate::runtimes::pip::OWN_PYTHON.get_or_init(|| python);
}

/// Has runtimes installed from these archives, each with its file name, in place of fetching them.
pub fn carry_archives(archives: &'static [(&'static str, &'static [u8])]) {
    crate::runtimes::EMBEDDED_ARCHIVES.get_or_init(|| archives);
}

/// Runs the `forkflush` command, and returns its exit code. The first argument is the program's name.
pub fn command(arguments: Vec<OsString>) -> u8 {
    let exit_code = cli::main_with(arguments);
    // An `ExitCode` can be compared, but not read.
    (0..=u8::MAX).find(|number| ExitCode::from(*number) == exit_code).unwrap_or(1)
}

/// Opens a store, or creates it, with an executor that is set up as the command's is.
pub fn open(store: &Path) -> Result<(Store, Executor)> {
    embedded::open(store)
}

/// Returns a `Cancel` that is cancelled once `should_stop` returns true. The working threads call `should_stop` often.
pub fn polling(should_stop: impl Fn() -> bool + Send + Sync + UnwindSafe + RefUnwindSafe + 'static) -> Cancel {
    Cancel::polling(should_stop)
}

/// Counts the tokens of a message with this text, as `--prompt-cap` does.
pub fn count_message(text: &str) -> u64 {
    crate::agent::count_message(text)
}

/// Fails if `cancel` has been cancelled.
pub fn check(cancel: &Cancel) -> Result<()> {
    cancel.check()
}

/// Returns a copy of the executor whose work stops when `cancel` is cancelled.
pub fn with_cancel(executor: &Executor, cancel: &Cancel) -> Executor {
    executor.with_cancel(cancel.clone())
}

/// Why a path in the sandbox could not be read or written, if that is the error's cause.
pub fn io_kind(error: &Error) -> Option<io::ErrorKind> {
    error.io_kind()
}
