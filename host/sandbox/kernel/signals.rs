//! Signals and alarms. The kernel never calls into a guest: a caught signal interrupts a wait, and is then asked for.

use std::fmt::{self, Display};

use super::{CallResult, Errno, Kernel, Pid};
use crate::ledger::price;
use crate::sandbox::ending::Ending;

/// One of Linux's numbers from 1 to 31.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(in crate::sandbox) struct Signal(u32);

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
    const STOP: Self = Self(19);

    pub fn new(number: u32) -> CallResult<Self> {
        if (1..=NAMES.len() as u32).contains(&number) { Ok(Self(number)) } else { Err(Errno::Invalid.into()) }
    }

    pub fn number(self) -> u32 {
        self.0
    }

    fn name(self) -> &'static str {
        NAMES[self.0 as usize - 1]
    }

    fn bit(self) -> u32 {
        1 << self.0
    }

    fn is_harmless(self) -> bool {
        matches!(self.name(), "CHLD" | "CONT" | "URG" | "WINCH")
    }

    fn suspends(self) -> bool {
        matches!(self.name(), "STOP" | "TSTP" | "TTIN" | "TTOU")
    }
}

impl Display for Signal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "SIG{}", self.name())
    }
}

/// What a signal does to a process. The numbers are those of the import `signal_action`.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::sandbox) enum Action {
    Default = 0,
    Ignore = 1,
    Catch = 2,
}

/// Each set has a bit for each signal.
#[derive(Default)]
pub(super) struct Signals {
    ignored: u32,
    caught: u32,
    pending: u32,
    /// A caught signal has yet to interrupt a wait.
    pub interrupts: bool,
    pub alarm: Option<Alarm>,
}

/// In fuel. With an interval of 0 it rings once.
#[derive(Clone, Copy)]
pub(super) struct Alarm {
    pub due: u64,
    interval: u64,
}

impl Signals {
    /// A child ignores what its parent does, except for the signals in `defaults`.
    pub fn inherited(&self, defaults: u32) -> Self {
        Self { ignored: self.ignored & !defaults, ..Self::default() }
    }

    /// The signals that are ignored, and those that are caught.
    pub fn actions(&self) -> (u32, u32) {
        (self.ignored, self.caught)
    }

    pub fn with_actions(ignored: u32, caught: u32) -> Self {
        let allowed = !(Signal::KILL.bit() | Signal::STOP.bit());
        Self { ignored: ignored & allowed, caught: caught & allowed, ..Self::default() }
    }

    pub fn are_pending(&self) -> bool {
        self.pending != 0
    }

    pub fn ignores(&self, signal: Signal) -> bool {
        self.action(signal) == Action::Ignore
    }

    fn action(&self, signal: Signal) -> Action {
        if self.caught & signal.bit() != 0 {
            Action::Catch
        } else if self.ignored & signal.bit() != 0 {
            Action::Ignore
        } else {
            Action::Default
        }
    }
}

impl Kernel {
    /// Returns the action until now.
    pub fn set_action(&mut self, signal: Signal, action: Option<Action>) -> CallResult<Action> {
        let signals = &mut self.process_mut().signals;
        let previous = signals.action(signal);
        let Some(action) = action else { return Ok(previous) };
        if [Signal::KILL, Signal::STOP].contains(&signal) {
            return Err(Errno::Invalid.into());
        }
        signals.ignored &= !signal.bit();
        signals.caught &= !signal.bit();
        match action {
            Action::Default => {}
            Action::Ignore => signals.ignored |= signal.bit(),
            Action::Catch => signals.caught |= signal.bit(),
        }
        signals.pending &= signals.caught;
        signals.interrupts &= signals.pending != 0;
        Ok(previous)
    }

    /// The caught signals that have come since the last call, as a set of bits.
    pub fn take_signals(&mut self) -> u32 {
        let signals = &mut self.process_mut().signals;
        signals.interrupts = false;
        std::mem::take(&mut signals.pending)
    }

    /// `target` is as in POSIX: a process, 0 for the caller's group, -1 for all others, or the negative of a group.
    /// Without a signal, this only checks that the target exists.
    pub fn kill(&mut self, target: i32, signal: Option<Signal>) -> CallResult<()> {
        if signal.is_some_and(Signal::suspends) {
            return Err(Errno::NotSupported.into());
        }
        self.charge_each(self.processes.len(), price::SUBSCRIPTION)?;
        let (caller, own_group, number) = (self.current, self.process().group, target.unsigned_abs());
        let is_meant = |pid: Pid, group: Pid| match target {
            1.. => pid == number,
            0 => group == own_group,
            -1 => pid != caller,
            _ => group == number,
        };
        let meant = self.processes.iter().filter(|(pid, process)| is_meant(**pid, process.group));
        let meant: Vec<Pid> = meant.map(|(pid, _)| *pid).collect();
        if meant.is_empty() && !self.is_zombie_child(number) {
            return Err(Errno::NoProcess.into());
        }
        if let Some(signal) = signal {
            meant.into_iter().for_each(|pid| self.deliver(pid, signal));
        }
        Ok(())
    }

    pub(super) fn deliver(&mut self, pid: Pid, signal: Signal) {
        let Some(process) = self.processes.get_mut(&pid) else { return };
        match process.signals.action(signal) {
            Action::Catch => {
                process.signals.pending |= signal.bit();
                process.signals.interrupts = true;
                process.wake();
            }
            Action::Default if !signal.is_harmless() => self.end(pid, Ending::Signal(signal)),
            Action::Default | Action::Ignore => {}
        }
    }

    /// Both are in fuel, and a delay of 0 cancels the alarm. Returns what was left of the last one.
    pub fn set_alarm(&mut self, delay: u64, interval: u64) -> u64 {
        let now = self.now();
        let alarm = (delay > 0).then_some(Alarm { due: now.saturating_add(delay), interval });
        if let Some(alarm) = alarm {
            self.end_slice_by(alarm.due);
        }
        let previous = std::mem::replace(&mut self.process_mut().signals.alarm, alarm);
        previous.map_or(0, |alarm| alarm.due.saturating_sub(now))
    }

    pub(super) fn ring_alarms(&mut self) {
        let now = self.now();
        for pid in self.live_where(|process| process.signals.alarm.is_some_and(|alarm| alarm.due <= now)) {
            let alarm = &mut self.processes.get_mut(&pid).expect("it is alive").signals.alarm;
            *alarm = alarm.filter(|alarm| alarm.interval > 0).map(|Alarm { due, interval }| {
                // Rings that were missed are left out, and the next one keeps the beat.
                Alarm { due: (now - (now - due) % interval).saturating_add(interval), interval }
            });
            self.ledger().spend(price::SWITCH);
            self.deliver(pid, Signal::ALARM);
        }
    }
}
