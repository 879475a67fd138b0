//! The traps that `trap` has set. `run::signals` runs them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};

use bstr::{BString, ByteSlice};
use guest_sdk::process::{Action, Signal, set_action};

use crate::sys;

pub const SIGNAL_NAMES: [&str; 31] = [
    "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2", "PIPE", "ALRM", "TERM",
    "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "IO",
    "PWR", "SYS",
];

/// Signals that end the shell, but let it run its trap on `EXIT` first: HUP, INT, USR1, USR2, PIPE, ALRM and TERM.
const ENDING_SIGNALS: [u32; 7] = [1, 2, 10, 12, 13, 14, 15];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Event {
    Exit,
    Signal(u32),
    Debug,
    Error,
    Return,
}

#[derive(Default)]
pub struct Traps {
    /// The action for each event. An empty action ignores its signal.
    pub actions: BTreeMap<Event, BString>,
    /// The parent's traps. A subshell runs none of them, but `trap` lists them until the subshell sets a trap.
    pub inherited: BTreeMap<Event, BString>,
    /// The signals that have come, and whose actions have yet to run.
    pub pending: Vec<u32>,
    /// The signals whose actions this shell has chosen.
    pub set_signals: BTreeSet<u32>,
    /// The events whose actions are running.
    pub running: Vec<Event>,
    /// The value of `$?` when the running action began. A plain `exit` uses this status.
    pub status_before: Option<i32>,
}

/// Parses a signal's number or name. The name may have any case, and may start with `SIG`.
pub fn signal_number(name: &[u8]) -> Option<u32> {
    let name = name.to_str_lossy().to_ascii_uppercase();
    if let Ok(number) = name.parse::<u32>() {
        return (number as usize <= SIGNAL_NAMES.len()).then_some(number);
    }
    let place = SIGNAL_NAMES.iter().position(|known| *known == name.strip_prefix("SIG").unwrap_or(&name));
    place.map(|place| place as u32 + 1).or((name == "EXIT").then_some(0))
}

impl Event {
    pub fn named(name: &[u8]) -> Option<Self> {
        Some(match &name.to_ascii_uppercase()[..] {
            b"DEBUG" => Self::Debug,
            b"ERR" => Self::Error,
            b"RETURN" => Self::Return,
            _ => match signal_number(name)? {
                0 => Self::Exit,
                number => Self::Signal(number),
            },
        })
    }
}

impl Display for Event {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exit => formatter.write_str("EXIT"),
            Self::Signal(number) => write!(formatter, "SIG{}", SIGNAL_NAMES[*number as usize - 1]),
            Self::Debug => formatter.write_str("DEBUG"),
            Self::Error => formatter.write_str("ERR"),
            Self::Return => formatter.write_str("RETURN"),
        }
    }
}

impl Traps {
    /// Returns whether any event has commands to run.
    pub fn has_commands(&self) -> bool {
        self.actions.values().any(|action| !action.is_empty())
    }

    /// Sets an event's trap. With `None`, the event gets its default behaviour back.
    pub fn set(&mut self, event: Event, action: Option<BString>) {
        self.inherited.clear();
        if let Event::Signal(number) = event
            && self.was_ignored_at_start(number)
        {
            return;
        }
        match action {
            Some(action) => self.actions.insert(event, action),
            None => self.actions.remove(&event),
        };
        match event {
            Event::Signal(number) => self.tell_sandbox(number),
            Event::Exit => ENDING_SIGNALS.into_iter().for_each(|number| self.tell_sandbox(number)),
            _ => {}
        }
    }

    /// Returns whether the signal was ignored at start, as under `nohup` or in a job. POSIX lets no trap change that.
    fn was_ignored_at_start(&self, number: u32) -> bool {
        !self.set_signals.contains(&number) && sys::is_ignored(number)
    }

    fn tell_sandbox(&mut self, number: u32) {
        if self.was_ignored_at_start(number) {
            return;
        }
        self.set_signals.insert(number);
        let action = match self.actions.get(&Event::Signal(number)) {
            Some(action) if action.is_empty() => Action::Ignore,
            Some(_) => Action::Catch,
            None if self.actions.contains_key(&Event::Exit) && ENDING_SIGNALS.contains(&number) => Action::Catch,
            None => Action::Default,
        };
        // Ignoring SIGCHLD would lose children's statuses. Changing KILL or STOP fails, which bash does not report.
        if Signal(number) != Signal::CHLD || action != Action::Ignore {
            let _ = set_action(Signal(number), action);
        }
    }
}
