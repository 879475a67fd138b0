//! How a program ended, in plain words.

use wasmtime::{Trap, WasmBacktrace};

use super::process::{State, Stop};
use super::{Limits, Outcome};
use crate::common::units::Fuel;
use crate::common::{Error, Result, text};

pub(super) const LIMIT_EXIT: i32 = 125;
const NAMED_FUNCTIONS: usize = 8;

pub(super) enum Ending {
    Exit(i32),
    Limit(Outcome),
    Trap(String),
}

impl Ending {
    pub fn of(state: &mut State, result: wasmtime::Result<i32>) -> Result<Self> {
        Ok(match (state.stop.take(), result) {
            (Some(Stop::Host(error)), _) => return Err(error),
            _ if state.is_overtime => Self::Limit(Outcome::Time),
            (Some(Stop::Limit(outcome)), _) => Self::Limit(outcome),
            (Some(Stop::Exit(code)), _) | (None, Ok(code)) => Self::Exit(code),
            (None, Err(error)) => match error.downcast_ref::<Trap>() {
                Some(Trap::OutOfFuel) => Self::Limit(Outcome::Time),
                Some(trap) => Self::Trap(format!("{}{}", explain(*trap), innermost_functions(&error))),
                None if is_host_out_of_memory(&error) => {
                    return Err(Error::machine(format!("the machine has no memory for the command: {error:#}")));
                }
                None => Self::Trap(text::one_line(&error.root_cause().to_string(), 300)),
            },
        })
    }

    /// The outcome, the exit code and the notice.
    pub fn describe(self, name: &str, limits: &Limits, allowed: Fuel) -> (Outcome, i32, Option<String>) {
        let stopped = |limit: &str, size: String| Some(format!("{name} was stopped at the {limit} limit of {size}"));
        match self {
            Self::Exit(code) => (Outcome::Exited, code, None),
            Self::Limit(Outcome::Memory) => (Outcome::Memory, 137, stopped("memory", limits.memory.to_string())),
            Self::Limit(Outcome::Output) => (Outcome::Output, LIMIT_EXIT, stopped("output", limits.output.to_string())),
            Self::Limit(_) => (Outcome::Time, 124, stopped("time", allowed.to_string())),
            Self::Trap(cause) => (Outcome::Trap, 134, Some(format!("{name} crashed: {cause}"))),
        }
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

pub(super) fn is_host_out_of_memory(error: &wasmtime::Error) -> bool {
    let is_system_error = |cause: &(dyn std::error::Error + 'static)| cause.to_string().contains("(os error");
    error.is::<wasmtime::OutOfMemory>() || error.chain().any(is_system_error)
}

fn innermost_functions(error: &wasmtime::Error) -> String {
    let frames = error.downcast_ref::<WasmBacktrace>().map_or(&[][..], WasmBacktrace::frames);
    let names = frames.iter().filter_map(|frame| frame.func_name()).filter_map(|name| match name {
        "__original_main" | "__main_argc_argv" => Some("main".into()),
        "abort" | "__main_void" => None,
        _ if name.starts_with("_start") => None,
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
