//! `trap` and `kill`.

use bstr::{BString, ByteSlice};
use guest_sdk::process::{self, Signal};

use super::flags::{Flags, after_dashes};
use super::integer;
use crate::escapes::single_quote;
use crate::state::{Event, SIGNAL_NAMES, Shell, signal_number};
use crate::stop::{Flow, Stop, failure, io_failure, usage_error};

fn invalid_signal(name: &[u8]) -> Stop {
    failure(format!("{}: invalid signal specification", name.as_bstr()))
}

fn list_signals(shell: &Shell) -> Flow {
    let entries = Vec::from_iter((1..).zip(SIGNAL_NAMES).map(|(number, name)| format!("{number:2}) SIG{name}")));
    shell.print_lines(entries.chunks(5).map(|row| row.join("\t")))
}

pub fn trap(shell: &mut Shell, arguments: &[BString]) -> Flow {
    let flags = Flags::parse(arguments, "lp")?;
    if flags.has(b'l') {
        return list_signals(shell);
    }
    let (action, names) = match flags.operands {
        [] => return show_traps(shell, None),
        names if flags.has(b'p') => {
            return shell.for_each_operand("trap", names, |shell, name| {
                show_traps(shell, Some(Event::named(name).ok_or_else(|| invalid_signal(name))?))
            });
        }
        [name] if Event::named(name).is_none() => return Err(usage_error("usage: trap [-lp] [[arg] signal_spec ...]")),
        [first, rest @ ..] if first == "-" => (None, rest),
        [first, rest @ ..] if rest.is_empty() || (!first.is_empty() && first.iter().all(u8::is_ascii_digit)) => {
            (None, flags.operands)
        }
        [action, names @ ..] => (Some(action), names),
    };
    shell.for_each_operand("trap", names, |shell, name| {
        shell.traps.set(Event::named(name).ok_or_else(|| invalid_signal(name))?, action.cloned());
        Ok(0)
    })
}

fn show_traps(shell: &Shell, only: Option<Event>) -> Flow {
    let traps = if shell.traps.inherited.is_empty() { &shell.traps.actions } else { &shell.traps.inherited };
    let shown = traps.iter().filter(|(event, _)| only.is_none_or(|only| only == **event));
    shell.print_lines(
        shown.map(|(event, action)| [b"trap -- ", &single_quote(action)[..], format!(" {event}").as_bytes()].concat()),
    )
}

pub fn kill(shell: &mut Shell, arguments: &[BString]) -> Flow {
    let (name, targets): (&[u8], _) = match arguments {
        [flag] if flag == "-l" || flag == "-L" => return list_signals(shell),
        [flag, operands @ ..] if flag == "-l" || flag == "-L" => {
            return shell.for_each_operand("kill", operands, translate);
        }
        [flag, name, targets @ ..] if flag == "-s" || flag == "-n" => (name, targets),
        [flag, targets @ ..] if flag.starts_with(b"-") && flag != "--" => (&flag[1..], targets),
        targets => (b"TERM", targets),
    };
    let signal = Signal(signal_number(name).ok_or_else(|| invalid_signal(name))?);
    if after_dashes(targets).is_empty() {
        return Err(usage_error(
            "usage: kill [-s sigspec | -n signum | -sigspec] pid | jobspec ... or kill -l [sigspec]",
        ));
    }
    // A child that has ended would otherwise still answer to `kill -0`.
    shell.jobs.collect();
    shell.for_each_operand("kill", after_dashes(targets), |shell, target| {
        if target.starts_with(b"%") {
            let job = shell.job_by_spec(target)?;
            let results = Vec::from_iter(job.pids.iter().map(|pid| process::kill(*pid, signal)));
            let delivered = results.into_iter().reduce(Result::or).unwrap_or(Ok(()));
            return delivered.map(|()| 0).map_err(|error| io_failure(target, &error));
        }
        let pid = integer(target).and_then(|number| i32::try_from(number).ok());
        let pid = pid.ok_or_else(|| failure(format!("{target}: arguments must be process or job IDs")))?;
        process::kill(pid, signal)
            .map(|()| 0)
            .map_err(|error| failure(format!("({pid}) - {}", crate::sys::describe(&error))))
    })
}

/// Prints the name for a signal's number or for an exit status, and the number for a name.
fn translate(shell: &mut Shell, operand: &BString) -> Flow {
    let text = match integer(operand) {
        Some(0) => Some("EXIT".into()),
        Some(number @ 1..256) => SIGNAL_NAMES.get((number as usize - 1) % 128).map(|name| (*name).to_owned()),
        _ => signal_number(operand).map(|number| number.to_string()),
    };
    shell.print_lines([text.ok_or_else(|| invalid_signal(operand))?])
}
