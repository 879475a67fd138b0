//! Builtins that decide what runs next.

use bstr::BString;

use super::flags::{Flags, after_dashes};
use super::integer;
use crate::state::{Options, Shell};
use crate::stop::{Flow, Stop, USAGE_STATUS, failure, io_failure, usage_error};
use crate::sys;

pub fn eval(shell: &mut Shell, arguments: &[BString]) -> Flow {
    let text = bstr::join(" ", Flags::parse(arguments, "")?.operands);
    shell.trace_depth += 1;
    let result = shell.run_text(&text);
    shell.trace_depth -= 1;
    result
}

pub fn source(shell: &mut Shell, arguments: &[BString]) -> Flow {
    let [name, arguments @ ..] = Flags::parse(arguments, "")?.operands else {
        return Err(usage_error("filename argument required"));
    };
    let found = if shell.options.contains(Options::SOURCEPATH) { shell.find_file_on_path(name) } else { None };
    let path = found.unwrap_or_else(|| name.clone());
    match sys::read_file(&path) {
        Ok(text) => shell.run_sourced(path, text, arguments),
        Err(error) => shell.recover(Err(io_failure(path, &error))),
    }
}

/// `exec` with a command. `run_simple` handles the form without a command, since it has the redirections.
pub fn exec(shell: &mut Shell, arguments: &[BString]) -> Flow {
    let flags = Flags::parse(arguments, "cla:")?;
    if flags.operands.is_empty() {
        return Ok(0);
    }
    let stop = match shell.prepare_launch(flags.operands) {
        Ok(mut launch) => {
            if let Some(name) = flags.value(b'a') {
                launch.arguments[0] = name.into();
            }
            if flags.has(b'c') {
                launch.environment.clear();
            }
            shell.save_session();
            shell.replace_with(&launch)
        }
        Err(stop) => stop,
    };
    Err(Stop::Exit(shell.recover(Err(stop.of_builtin("exec")))?))
}

/// Parses the one optional number of `exit`, `return`, `break`, `continue` and `shift`.
fn optional_number(shell: &Shell, builtin: &str, arguments: &[BString]) -> Flow<Option<i64>> {
    let [first, rest @ ..] = after_dashes(arguments) else { return Ok(None) };
    let number = integer(first).ok_or_else(|| failure(format!("{first}: numeric argument required")))?;
    if rest.is_empty() {
        return Ok(Some(number));
    }
    let abort = shell.escalate(failure("too many arguments").of_builtin(builtin));
    Err(if shell.is_command_string { Stop::Exit(1) } else { abort })
}

/// Returns the status for `exit` or `return`. An argument that is not a number is reported, and gives the usage status.
fn final_status(shell: &Shell, builtin: &str, arguments: &[BString], default: i32) -> Flow {
    match optional_number(shell, builtin, arguments) {
        Ok(number) => Ok(number.map_or(default, |number| (number & 0xff) as i32)),
        Err(stop) => shell.recover(Err(stop.of_builtin(builtin))).map(|_| USAGE_STATUS),
    }
}

pub fn exit(shell: &mut Shell, arguments: &[BString]) -> Flow {
    Err(Stop::Exit(final_status(shell, "exit", arguments, shell.traps.status_before.unwrap_or(shell.status))?))
}

pub fn return_from(shell: &mut Shell, arguments: &[BString]) -> Flow {
    if shell.calls.is_empty() {
        return Err(usage_error("can only `return' from a function or sourced script"));
    }
    Err(Stop::Return(final_status(shell, "return", arguments, shell.status)?))
}

pub fn break_loop(shell: &mut Shell, arguments: &[BString]) -> Flow {
    leave_loops(shell, "break", arguments, Stop::Break)
}

pub fn continue_loop(shell: &mut Shell, arguments: &[BString]) -> Flow {
    leave_loops(shell, "continue", arguments, Stop::Continue)
}

fn leave_loops(shell: &mut Shell, builtin: &str, arguments: &[BString], stop: fn(u32) -> Stop) -> Flow {
    if shell.loop_depth == 0 {
        shell.report(format!("{builtin}: only meaningful in a `for', `while', or `until' loop"));
        return Ok(0);
    }
    let levels = match optional_number(shell, builtin, arguments) {
        Ok(levels) => levels.unwrap_or(1),
        // The shell exits, since a loop that is never left could run for ever.
        Err(error) => return Err(Stop::Exit(shell.recover(Err(error.of_builtin(builtin))).map(|_| 128)?)),
    };
    if levels < 1 {
        shell.report(format!("{builtin}: {levels}: loop count out of range"));
        return Err(Stop::Break(shell.loop_depth));
    }
    Err(stop(levels.min(shell.loop_depth.into()) as u32))
}

pub fn shift(shell: &mut Shell, arguments: &[BString]) -> Flow {
    let count = optional_number(shell, "shift", arguments)?.unwrap_or(1);
    let count = usize::try_from(count).map_err(|_| failure(format!("{count}: shift count out of range")))?;
    if count > shell.positional.len() {
        return Ok(1);
    }
    shell.positional.drain(..count);
    Ok(0)
}

pub fn let_arithmetic(shell: &mut Shell, arguments: &[BString]) -> Flow {
    let values = after_dashes(arguments).iter().map(|text| shell.evaluate(text)).collect::<Flow<Vec<_>>>()?;
    Ok((*values.last().ok_or_else(|| failure("expression expected"))? == 0).into())
}

pub fn caller(shell: &mut Shell, arguments: &[BString]) -> Flow {
    let frame = optional_number(shell, "caller", arguments)?;
    let mut at = |array, depth: i64| shell.value(array, Some(depth.to_string().as_bytes()));
    let depth = frame.unwrap_or(0).max(0);
    let text = match (at("BASH_LINENO", depth)?, at("FUNCNAME", depth + 1)?, at("BASH_SOURCE", depth + 1)?) {
        (Some(line), _, source) if frame.is_none() => format!("{line} {}\n", source.unwrap_or("NULL".into())),
        (Some(line), Some(function), Some(source)) => format!("{line} {function} {source}\n"),
        _ => return Ok(1),
    };
    shell.print(text)
}
