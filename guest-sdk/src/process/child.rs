//! A program that has been started.

use std::io;

use super::{Signal, imports, kill};

const WAIT: u32 = 0;
const DO_NOT_WAIT: u32 = 1;

/// A program that runs beside the caller. Dropping this neither stops it nor waits for it.
#[derive(Debug)]
pub struct Child {
    id: i32,
    /// The sandbox reports an ending only once.
    status: Option<ExitStatus>,
}

/// How a program ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct ExitStatus {
    /// As a shell reports it: the program's own code, or 128 more than the signal's number.
    pub code: i32,
    /// The signal that ended it. A crash is [`Signal::ABRT`], and the memory limit is [`Signal::KILL`].
    pub signal: Option<Signal>,
}

impl Child {
    pub(super) fn new(id: i32) -> Self {
        Self { id, status: None }
    }

    /// Its process id.
    pub fn id(&self) -> i32 {
        self.id
    }

    /// Waits for it to end. A signal that the caller catches ends the wait with an `Interrupted` error.
    pub fn wait(&mut self) -> io::Result<ExitStatus> {
        loop {
            if let Some(status) = self.ask(WAIT)? {
                return Ok(status);
            }
        }
    }

    /// How it ended, or nothing if it still runs.
    pub fn try_wait(&mut self) -> io::Result<Option<ExitStatus>> {
        self.ask(DO_NOT_WAIT)
    }

    /// Stops it with [`Signal::KILL`], unless it has ended.
    pub fn kill(&mut self) -> io::Result<()> {
        match self.status {
            Some(_) => Ok(()),
            None => kill(self.id, Signal::KILL),
        }
    }

    fn ask(&mut self, flags: u32) -> io::Result<Option<ExitStatus>> {
        if self.status.is_none() {
            let mut result = [0; 3];
            // SAFETY: the host writes only `result`.
            unsafe { imports::process_wait(self.id, flags, &mut result) }?;
            let [pid, code, signal] = result;
            if pid != 0 {
                let signal = if signal == 0 { None } else { Some(Signal(signal)) };
                self.status = Some(ExitStatus { code: code as i32, signal });
            }
        }
        Ok(self.status)
    }
}
