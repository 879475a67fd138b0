//! `timeout`, with the sandbox's signals and alarm.

use std::io;
use std::time::Duration;

use guest_sdk::process::{Action, Child, ExitStatus, Signal, alarm, kill, set_action, take_signals};
use support::{Args, command, flag, operands_of, option};
use uucore::error::{UResult, UUsageError, set_exit_code};
use uucore::show_error;

use crate::launch::{self, FAILED, HANGUP};

const TIMED_OUT: i32 = 124;
const INTERRUPT: Signal = Signal(2);
const QUIT: Signal = Signal(3);
/// In the order of their numbers, from 1.
const SIGNAL_NAMES: [&str; 31] = [
    "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2", "PIPE", "ALRM", "TERM",
    "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "POLL",
    "PWR", "SYS",
];

struct Watch {
    /// The command's process, or its group as a negative number.
    target: i32,
    /// What is sent at the next alarm.
    signal: Signal,
    kill_after: Option<Duration>,
    /// The command's name, if signals are to be reported.
    reported_name: Option<String>,
    timed_out: bool,
}

pub fn main(args: Args) -> UResult<()> {
    let command = command("timeout", "Run a command with a time limit: timeout [OPTION]... DURATION COMMAND...")
        .args([option('s', "signal").default_value("TERM"), option('k', "kill-after")])
        .args([flag('p', "preserve-status"), flag('f', "foreground"), flag('v', "verbose")]);
    let matches = launch::parse(command, args)?;
    let operands = operands_of(&matches);
    let [limit, program, ..] = operands[..] else {
        return Err(UUsageError::new(FAILED, "missing operand"));
    };
    let limit = parse_duration(&limit.to_string_lossy())?;
    let kill_after = matches.get_one::<String>("kill-after").map(|text| parse_duration(text)).transpose()?;
    let signal = parse_signal(matches.get_one::<String>("signal").expect("it has a default"))?;

    for caught in [Signal::ALRM, Signal::TERM, HANGUP, INTERRUPT, QUIT] {
        set_action(caught, Action::Catch)?;
    }
    let has_own_group = !matches.get_flag("foreground");
    let mut command = support::program(&operands[1..])?;
    if has_own_group {
        command = command.new_group();
    }
    let mut child = command.spawn().map_err(|error| launch::cannot_run(program, &error))?;
    alarm(limit, None)?;
    let mut watch = Watch {
        target: if has_own_group { -child.id() } else { child.id() },
        signal,
        kill_after,
        reported_name: matches.get_flag("verbose").then(|| program.display().to_string()),
        timed_out: false,
    };
    let status = watch.wait(&mut child)?;
    let keeps_status = !watch.timed_out || matches.get_flag("preserve-status") || status.signal == Some(Signal::KILL);
    set_exit_code(if keeps_status { status.code } else { TIMED_OUT });
    Ok(())
}

impl Watch {
    fn wait(&mut self, child: &mut Child) -> io::Result<ExitStatus> {
        loop {
            match child.wait() {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                result => return result,
            }
            for caught in take_signals()? {
                let is_alarm = caught == Signal::ALRM;
                self.timed_out |= is_alarm;
                self.send(if is_alarm { self.signal } else { caught })?;
            }
        }
    }

    fn send(&mut self, signal: Signal) -> io::Result<()> {
        if let Some(name) = &self.reported_name {
            let signal_name = signal.0.checked_sub(1).map_or("0", |index| SIGNAL_NAMES[index as usize]);
            show_error!("sending signal {signal_name} to command ‘{name}’");
        }
        if let Some(delay) = self.kill_after.take() {
            self.signal = Signal::KILL;
            alarm(delay, None)?;
        }
        match kill(self.target, signal) {
            // The command has just ended.
            Err(error) if error.raw_os_error() == Some(uucore::libc::ESRCH) => Ok(()),
            result => result,
        }
    }
}

fn parse_duration(text: &str) -> UResult<Duration> {
    uucore::parser::parse_time::from_str(text, true)
        .map_err(|_| UUsageError::new(FAILED, format!("invalid time interval ‘{text}’")))
}

fn parse_signal(text: &str) -> UResult<Signal> {
    let upper = text.to_ascii_uppercase();
    let name = upper.strip_prefix("SIG").unwrap_or(&upper);
    let by_name = SIGNAL_NAMES.iter().position(|known| *known == name).map(|index| index as u32 + 1);
    match by_name.or(text.parse().ok()) {
        Some(19..=22) => Err(UUsageError::new(FAILED, format!("{text}: no process can be suspended in the sandbox"))),
        Some(number @ 0..=31) => Ok(Signal(number)),
        _ => Err(UUsageError::new(FAILED, format!("‘{text}’: invalid signal"))),
    }
}
