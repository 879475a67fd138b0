//! Finds the user's pip.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::OnceLock;

/// The Python that this library is a part of, if it has pip. Its virtual environment need not be on `PATH`.
pub(crate) static OWN_PYTHON: OnceLock<PathBuf> = OnceLock::new();

/// Runs pip in a folder. That must hold nothing of anyone else's, since Python may import from it.
pub(crate) fn run(args: &[String], dir: &Path) -> io::Result<Output> {
    let run = |program: &Path, first_args: &[&str]| {
        let mut command = Command::new(program);
        // That setting guards against installing, and nothing is installed here.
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
