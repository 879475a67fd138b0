//! What goes into a live sandbox, and what comes out.

use std::time::Duration;

use crate::common::Cancel;
use crate::common::units::Fuel;
use crate::executor::Execution;
use crate::sandbox::Outcome;

/// A command line or some Python code, with what holds for it alone. A plain text converts to one.
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Call {
    pub(super) text: String,
    pub(super) time_limit: Option<Duration>,
    pub(super) stdin: Vec<u8>,
    pub(super) env: Vec<(String, String)>,
    pub(super) cancel: Option<Cancel>,
}

/// What came of a [`Call`].
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Completed {
    /// As for an [`Execution`]. Python code has 1 after an exception.
    pub exit_code: i32,
    /// How it ended.
    pub outcome: Outcome,
    /// Says in plain words which limit it met, what was stopped with it, or that its variables were not kept.
    pub notice: Option<String>,
    /// Its standard output.
    pub stdout: Vec<u8>,
    /// Its standard error.
    pub stderr: Vec<u8>,
    /// The work that it did. 10^10 units are one second on its clocks.
    pub fuel: u64,
}

impl Call {
    /// With the sandbox's own time limit, and no input.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// Limits its virtual time, in place of the sandbox's limit.
    pub fn time_limit(self, limit: Duration) -> Self {
        Self { time_limit: Some(limit), ..self }
    }

    /// Sets its standard input.
    pub fn stdin(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { stdin: bytes.into(), ..self }
    }

    /// Sets a variable. Only [`exec`](super::LiveSandbox::exec) takes such a call.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    /// Gives it a switch that stops it from another thread. The sandbox is then as it was before the call.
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
    pub(super) fn of(execution: Execution) -> Self {
        let Execution { exit_code, outcome, notice, stdout, stderr, fuel, .. } = execution;
        Self { exit_code, outcome, notice, stdout, stderr, fuel }
    }

    /// Its virtual time.
    pub fn seconds(&self) -> f64 {
        Fuel(self.fuel).seconds()
    }
}
