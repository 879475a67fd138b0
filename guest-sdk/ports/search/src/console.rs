//! The standard output and the standard error, which keep their order when they share a file.

use std::cell::RefCell;
use std::fmt::Display;
use std::io::{self, BufWriter, StdoutLock, Write};

use crate::error::{Error, Result};

pub struct Console {
    program: &'static str,
    stdout: RefCell<BufWriter<StdoutLock<'static>>>,
}

impl Console {
    pub fn new(program: &'static str) -> Self {
        Self { program, stdout: RefCell::new(BufWriter::new(io::stdout().lock())) }
    }

    pub fn write(&self, bytes: &[u8]) -> Result<()> {
        self.stdout.borrow_mut().write_all(bytes).map_err(|error| Error::io("write error", &error))
    }

    pub fn flush(&self) -> Result<()> {
        self.stdout.borrow_mut().flush().map_err(|error| Error::io("write error", &error))
    }

    /// Prints a line to the standard error, after the program's name.
    pub fn warn(&self, message: impl Display) {
        self.write_stderr(format!("{}: {message}\n", self.program).as_bytes());
    }

    pub fn write_stderr(&self, bytes: &[u8]) {
        // There is nowhere to report a failure of the flush or the write.
        let _ = self.flush();
        let _ = io::stderr().write_all(bytes);
    }

    /// Answers `--version`. Scripts look for "GNU" in the answer to choose their flags.
    pub fn write_version(&self, package: &str, version: &str) -> Result<u8> {
        let line = format!("{} (forkflush, compatible with GNU {package}) {version}\n", self.program);
        self.write(line.as_bytes()).map(|()| 0)
    }
}
