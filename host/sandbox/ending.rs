//! Why a process ends, and how that is told to its parent and to the user.

use serde::{Deserialize, Serialize};

use super::signal::Signal;
use crate::common::units::Fuel;
use crate::ledger::Limits;

const TIME_EXIT: i32 = 124;
pub(super) const LIMIT_EXIT: i32 = 125;
pub(super) const CANNOT_RUN_EXIT: i32 = 126;

/// How an execution ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// The program ended by itself, with any exit code.
    Exited,
    /// It used up its virtual time.
    Time,
    /// It asked for more memory than it may have.
    Memory,
    /// It printed more than it may.
    Output,
    /// It crashed.
    Trap,
    /// A signal ended it, which one of its own processes or an alarm sent.
    Signal,
    /// Each of its processes waited for something that could never happen.
    Deadlock,
}

/// Why a process ends.
pub(super) enum Ending {
    Exit(i32),
    OutOfTime,
    /// The process reached the time limit that its parent set.
    Deadline(Fuel),
    OutOfMemory,
    TooMuchOutput,
    Trap(String),
    Signal(Signal),
    /// The text says who waits for what.
    Deadlock(String),
    /// The status is known already: the process never ran, or it stood for a sealed program that ended with this
    /// status.
    Decided(Status),
}

/// What is told of a process that has ended.
#[derive(Clone)]
pub(super) struct Status {
    /// The exit code, as a shell would give it.
    pub exit_code: i32,
    /// The signal that the parent is told has ended the process.
    pub signal: Option<Signal>,
    pub outcome: Outcome,
    pub notice: Option<String>,
}

impl Status {
    pub fn exited(exit_code: i32) -> Self {
        Self { exit_code, signal: None, outcome: Outcome::Exited, notice: None }
    }

    pub fn not_started(exit_code: i32, reason: String) -> Self {
        Self { notice: Some(reason), ..Self::exited(exit_code) }
    }
}

impl Ending {
    /// Returns the status of a process that has this name and has ended in this way.
    pub fn describe(self, name: &str, limits: &Limits) -> Status {
        let at_limit = |limit: &str, size: String| format!("{name} was stopped at the {limit} limit of {size}");
        let (outcome, signal, notice) = match self {
            Self::Exit(code) => return Status::exited(code),
            Self::Decided(status) => return status,
            Self::OutOfTime => (Outcome::Time, Signal::KILL, at_limit("time", limits.time.to_string())),
            Self::Deadline(limit) => (Outcome::Time, Signal::KILL, at_limit("time", limit.to_string())),
            Self::OutOfMemory => (Outcome::Memory, Signal::KILL, at_limit("memory", limits.memory.to_string())),
            Self::TooMuchOutput => (Outcome::Output, Signal::KILL, at_limit("output", limits.output.to_string())),
            Self::Trap(cause) => (Outcome::Trap, Signal::ABORT, format!("{name} crashed: {cause}")),
            Self::Signal(signal) => (Outcome::Signal, signal, format!("{name} was ended by {signal}")),
            Self::Deadlock(waits) => (Outcome::Deadlock, Signal::KILL, format!("deadlock: {waits}")),
        };
        let exit_code = match outcome {
            Outcome::Time => TIME_EXIT,
            Outcome::Output | Outcome::Deadlock => LIMIT_EXIT,
            _ => 128 + signal.number() as i32,
        };
        Status { exit_code, signal: Some(signal), outcome, notice: Some(notice) }
    }
}
