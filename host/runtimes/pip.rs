//! Finds and runs the user's pip.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::OnceLock;

/// The Python that has loaded this library, if that Python has pip. Its virtual environment need not be on `PATH`.
pub(crate) static OWN_PYTHON: OnceLock<PathBuf> = OnceLock::new();

/// Runs pip in `dir`. That folder must hold no files of anyone else's, since Python may import from it.
pub(crate) fn run(args: &[String], dir: &Path) -> io::Result<Output> {
    let run = |program: &Path, first_args: &[&str]| {
        let mut command = Command::new(program);
        // This setting of pip's guards against installing, and nothing is installed here.
        command.env("PIP_REQUIRE_VIRTUALENV", "false");
        command.args(first_args).args(args).current_dir(dir).stdin(Stdio::null()).output()
    };
    if let Some(python) = OWN_PYTHON.get() {
        return run(python, &["-m", "pip"]);
    }
    match run("pip3".as_ref(), &[]) {
        Err(error) if error.kind() == ErrorKind::NotFound => run("pip".as_ref(), &[]),
        outcome => outcome,
    }
}
