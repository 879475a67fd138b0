//! Reads wasmtime's errors: whether the host is at fault, and otherwise why the guest crashed, in plain words.

use wasmtime::{PoolConcurrencyLimitError, Trap, WasmBacktrace};

use crate::common::text;

/// How many functions of the stack a crash's notice names at most.
const NAMED_FUNCTIONS: usize = 8;

/// Whether an error means that the host lacked something. Only the error's type decides, since a guest can choose words
/// in its text.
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

/// The prefixes of the functions that start and end a C or C++ program. Those functions say nothing about its fault.
const RUNTIME_FUNCTIONS: [&str; 5] = ["_start", "__forkflush", "__wrap_", "__cxa_throw", "std::__terminate"];

/// Returns a clause such as `; in solve, called from main`, or an empty text if no function has a name.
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

/// Returns a C++ function's name without its template arguments, which can run to thousands of characters, and without
/// the marks of libc++'s ABI.
fn as_in_source(name: &str) -> String {
    if name.matches('<').count() != name.matches('>').count() || name.starts_with('<') {
        return name.into();
    }
    let mut depth = 0;
    let mut outside_brackets = String::new();
    for character in name.chars() {
        match character {
            '<' => depth += 1,
            '>' => depth -= 1,
            _ if depth == 0 => outside_brackets.push(character),
            _ => {}
        }
    }
    let name = outside_brackets.replace("std::__2::", "std::");
    if let Some((before, rest)) = name.split_once("[abi:")
        && let Some((_, after)) = rest.split_once(']')
    {
        return [before, after].concat();
    }
    name
}
