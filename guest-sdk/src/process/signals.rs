//! Signals and the alarm. There are no handlers: a program that catches signals asks which have come.

use std::io;
use std::time::Duration;

use super::imports;

/// A signal, by its number on Linux, from 1 to 31. No process can be suspended, so 19 to 22 cannot be sent.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Signal(pub u32);

impl Signal {
    /// The program crashed.
    pub const ABRT: Self = Self(6);
    /// Ends a program, which can neither catch nor ignore it.
    pub const KILL: Self = Self(9);
    /// The program wrote to a pipe that has no reader.
    pub const PIPE: Self = Self(13);
    /// The [`alarm`] is due.
    pub const ALRM: Self = Self(14);
    /// Asks a program to end.
    pub const TERM: Self = Self(15);
    /// A child has ended.
    pub const CHLD: Self = Self(17);
}

/// What a signal does to the process that gets it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// As on Linux: most signals end the process, and [`Signal::CHLD`] does nothing.
    Default = 0,
    /// Nothing. Children inherit this.
    Ignore = 1,
    /// One call that waits fails with an `Interrupted` error, and [`take_signals`] reports the signal.
    Catch = 2,
}

/// Sets what a signal does to the caller, and returns what it did before.
pub fn set_action(signal: Signal, action: Action) -> io::Result<Action> {
    let mut previous = 0;
    // SAFETY: the host writes only `previous`.
    unsafe { imports::signal_action(signal.0, action as u32, &mut previous) }?;
    Ok(match previous {
        0 => Action::Default,
        1 => Action::Ignore,
        _ => Action::Catch,
    })
}

/// The signals that were caught since the last call, each once, in the order of their numbers.
pub fn take_signals() -> io::Result<Vec<Signal>> {
    let mut mask = 0;
    // SAFETY: the host writes only `mask`.
    unsafe { imports::signal_take(&mut mask) }?;
    Ok((1..32).filter(|number| mask & (1 << number) != 0).map(Signal).collect())
}

/// Sends a signal to a process. As in C, `-id` is a group, 0 is the caller's group, and -1 is every other process.
pub fn kill(id: i32, signal: Signal) -> io::Result<()> {
    // SAFETY: the call takes no pointers.
    unsafe { imports::process_kill(id, signal.0) }
}

/// Sends the caller [`Signal::ALRM`] after `delay`, and then after each `interval` if there is one. This replaces the
/// previous alarm, and returns what was left of it. A delay of zero sets no new one.
pub fn alarm(delay: Duration, interval: Option<Duration>) -> io::Result<Duration> {
    let nanoseconds = |time: Duration| u64::try_from(time.as_nanos()).unwrap_or(u64::MAX);
    let mut previous = 0;
    // SAFETY: the host writes only `previous`.
    unsafe { imports::alarm(nanoseconds(delay), interval.map_or(0, nanoseconds), &mut previous) }?;
    Ok(Duration::from_nanos(previous))
}
