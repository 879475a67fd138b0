//! What goes into a live sandbox, and what comes out.

use std::time::Duration;

use crate::common::Cancel;
use crate::common::units::Fuel;
use crate::executor::Execution;
use crate::sandbox::Outcome;

/// A command line or Python code for a [`LiveSandbox`](super::LiveSandbox), with options that apply to this call alone.
///
/// A `&str` or a `String` converts to a call, so you need this type only to set an option.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Call {
    pub(super) text: String,
    pub(super) time_limit: Option<Duration>,
    pub(super) stdin: Vec<u8>,
    pub(super) env: Vec<(String, String)>,
    pub(super) cancel: Option<Cancel>,
}

/// The result of a [`Call`]: how it ended and what it printed.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Completed {
    /// The exit code, as in [`Execution::exit_code`]. It is 1 if Python code raised an exception.
    pub exit_code: i32,
    /// How the call ended.
    pub outcome: Outcome,
    /// A message for people, if there is something to tell: which limit the call met, which processes were stopped when
    /// it ended, or that its variables were not kept.
    pub notice: Option<String>,
    /// What the call wrote to its standard output.
    pub stdout: Vec<u8>,
    /// What the call wrote to its standard error.
    pub stderr: Vec<u8>,
    /// The call's virtual time, in units of about one WebAssembly instruction. 10^10 units are one
    /// [second](Self::seconds).
    pub fuel: u64,
}

impl Call {
    /// Creates a call with the sandbox's own time limit and no input.
    ///
    /// `text` is the command line for [`run`](super::LiveSandbox::run), the code for
    /// [`python`](super::LiveSandbox::python), or the working directory for [`exec`](super::LiveSandbox::exec).
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Limits the call's virtual time, in place of the sandbox's limit.
    pub fn time_limit(self, limit: Duration) -> Self {
        Self { time_limit: Some(limit), ..self }
    }

    /// Sets the call's standard input.
    pub fn stdin(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { stdin: bytes.into(), ..self }
    }

    /// Sets an environment variable for this call. Only [`exec`](super::LiveSandbox::exec) accepts a call with
    /// variables, and `run` and `python` return an error.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// Sets a token that stops the call from another thread. A cancelled call is an error of the kind
    /// [`Interrupted`](crate::ErrorKind::Interrupted), and leaves the sandbox as it was before the call.
    pub fn cancel(self, cancel: &Cancel) -> Self {
        Self { cancel: Some(cancel.clone()), ..self }
    }
}

impl From<&str> for Call {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl From<String> for Call {
    fn from(text: String) -> Self {
        Self::new(text)
    }
}

impl Completed {
    pub(super) fn new(execution: Execution) -> Self {
        let Execution { exit_code, outcome, notice, stdout, stderr, fuel, .. } = execution;
        Self { exit_code, outcome, notice, stdout, stderr, fuel }
    }

    /// Returns the call's virtual time in seconds.
    pub fn seconds(&self) -> f64 {
        Fuel(self.fuel).seconds()
    }
}
