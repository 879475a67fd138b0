//! A signal's number, its name, and what it does by default.

use std::fmt::{self, Display};

/// A signal, as one of Linux's numbers from 1 to 31.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Signal(u32);

const NAMES: [&str; 31] = [
    "HUP", "INT", "QUIT", "ILL", "TRAP", "ABRT", "BUS", "FPE", "KILL", "USR1", "SEGV", "USR2", "PIPE", "ALRM", "TERM",
    "STKFLT", "CHLD", "CONT", "STOP", "TSTP", "TTIN", "TTOU", "URG", "XCPU", "XFSZ", "VTALRM", "PROF", "WINCH", "IO",
    "PWR", "SYS",
];

impl Signal {
    pub const ABORT: Self = Self(6);
    pub const KILL: Self = Self(9);
    pub const PIPE: Self = Self(13);
    pub const ALARM: Self = Self(14);
    pub const CHILD: Self = Self(17);
    pub const STOP: Self = Self(19);

    pub fn new(number: u32) -> Option<Self> {
        (1..=NAMES.len() as u32).contains(&number).then_some(Self(number))
    }

    pub fn number(self) -> u32 {
        self.0
    }

    fn name(self) -> &'static str {
        NAMES[self.0 as usize - 1]
    }

    /// Returns the signal's bit in a set of signals.
    pub fn bit(self) -> u32 {
        1 << self.0
    }

    /// Whether the signal does nothing by default.
    pub fn is_harmless(self) -> bool {
        matches!(self.name(), "CHLD" | "CONT" | "URG" | "WINCH")
    }

    /// Whether the signal would suspend a process on Linux.
    pub fn suspends(self) -> bool {
        matches!(self.name(), "STOP" | "TSTP" | "TTIN" | "TTOU")
    }
}

impl Display for Signal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "SIG{}", self.name())
    }
}
