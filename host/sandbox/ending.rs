//! How a program ended, in plain words.

use serde::{Deserialize, Serialize};
use wasmtime::{PoolConcurrencyLimitError, Trap, WasmBacktrace};

use super::Limits;
use super::kernel::Signal;
use crate::common::text;
use crate::common::units::Fuel;

const TIME_EXIT: i32 = 124;
pub(super) const LIMIT_EXIT: i32 = 125;
pub(super) const CANNOT_RUN_EXIT: i32 = 126;
const NAMED_FUNCTIONS: usize = 8;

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
    /// The time limit that its parent set.
    Deadline(Fuel),
    OutOfMemory,
    TooMuchOutput,
    Trap(String),
    Signal(Signal),
    /// With who waits for what.
    Deadlock(String),
    /// It never ran, or stood for a sealed program that ended so.
    Decided(Status),
}

/// What is told of a process that has ended.
#[derive(Clone)]
pub(super) struct Status {
    /// As a shell would give it.
    pub exit_code: i32,
    /// What its parent takes to have ended it.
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

/// Whether the host lacked something. Only an error's type is asked, since a guest can choose words in its text.
pub(super) fn is_machine_fault(error: &wasmtime::Error) -> bool {
    #[cfg(unix)]
    if error.is::<rustix::io::Errno>() {
        return true;
    }
    error.is::<wasmtime::OutOfMemory>() || error.is::<std::io::Error>() || error.is::<PoolConcurrencyLimitError>()
}

pub(super) fn explain_crash(error: &wasmtime::Error) -> String {
    match error.downcast_ref::<Trap>() {
        Some(trap) => format!("{}{}", explain(*trap), innermost_functions(error)),
        None => text::one_line(&error.root_cause().to_string(), 300),
    }
}

fn explain(trap: Trap) -> String {
    match trap {
        Trap::StackOverflow => "its recursion reached the stack limit",
        Trap::MemoryOutOfBounds => "it left its memory, through a bad index or pointer or by reaching the stack limit",
        Trap::UnreachableCodeReached => "it aborted, failed a check or met undefined behaviour",
        Trap::IntegerDivisionByZero => "it divided an integer by zero",
        Trap::BadSignature | Trap::IndirectCallToNull | Trap::TableOutOfBounds => "it called through a bad pointer",
        other => return other.to_string(),
    }
    .into()
}

/// How the names begin of the functions that start and end a C or C++ program, which say nothing about its fault.
const RUNTIME_FUNCTIONS: [&str; 5] = ["_start", "__forkflush", "__wrap_", "__cxa_throw", "std::__terminate"];

fn innermost_functions(error: &wasmtime::Error) -> String {
    let frames = error.downcast_ref::<WasmBacktrace>().map_or(&[][..], WasmBacktrace::frames);
    let names = frames.iter().filter_map(|frame| frame.func_name()).filter_map(|name| match name {
        "__original_main" | "__main_argc_argv" => Some("main".into()),
        "abort" | "__main_void" => None,
        _ if RUNTIME_FUNCTIONS.iter().any(|start| name.starts_with(start)) => None,
        _ => Some(text::one_line(&as_in_source(name), 100)),
    });
    let mut names: Vec<String> = names.collect();
    names.dedup();
    names.truncate(NAMED_FUNCTIONS);
    if names.is_empty() { String::new() } else { format!("; in {}", names.join(", called from ")) }
}

/// Template arguments can make a C++ name thousands of characters long.
fn as_in_source(name: &str) -> String {
    if name.matches('<').count() != name.matches('>').count() || name.starts_with('<') {
        return name.into();
    }
    let mut depth = 0;
    let outside = name.chars().filter(|c| {
        depth += i32::from(*c == '<') - i32::from(*c == '>');
        depth == 0 && *c != '>'
    });
    let name = outside.collect::<String>().replace("std::__2::", "std::");
    let without_tag =
        name.split_once("[abi:").and_then(|(before, rest)| Some([before, rest.split_once(']')?.1].concat()));
    without_tag.unwrap_or(name)
}
