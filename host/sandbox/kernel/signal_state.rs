//! One process's signals: what each does to it, which are pending, and its alarm.

use crate::sandbox::signal::Signal;

/// What a signal does to a process. The numbers are those of the import `signal_action`.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::sandbox) enum SignalAction {
    Default = 0,
    Ignore = 1,
    Catch = 2,
}

/// A process's signals. Each set has a bit for each signal.
#[derive(Default)]
pub(super) struct Signals {
    ignored: u32,
    caught: u32,
    pending: u32,
    /// A caught signal has yet to interrupt a wait.
    pub interrupts: bool,
    pub alarm: Option<Alarm>,
}

/// A timer that sends SIGALRM. Its times are in fuel. With an interval of 0 it rings once.
#[derive(Clone, Copy)]
pub(super) struct Alarm {
    pub due: u64,
    pub interval: u64,
}

impl Signals {
    /// Returns a child's signals. A child ignores what its parent ignores, except for the signals in `defaults`.
    pub fn inherited(&self, defaults: u32) -> Self {
        Self { ignored: self.ignored & !defaults, ..Self::default() }
    }

    /// Returns the signals that are ignored, and those that are caught.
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
        self.action(signal) == SignalAction::Ignore
    }

    /// Changes what a signal does. A pending signal that is no longer caught is dropped.
    pub fn set_action(&mut self, signal: Signal, action: SignalAction) {
        self.ignored &= !signal.bit();
        self.caught &= !signal.bit();
        match action {
            SignalAction::Default => {}
            SignalAction::Ignore => self.ignored |= signal.bit(),
            SignalAction::Catch => self.caught |= signal.bit(),
        }
        self.pending &= self.caught;
        self.interrupts &= self.pending != 0;
    }

    pub fn add_pending(&mut self, signal: Signal) {
        self.pending |= signal.bit();
        self.interrupts = true;
    }

    pub fn take_pending(&mut self) -> u32 {
        self.interrupts = false;
        std::mem::take(&mut self.pending)
    }

    pub fn action(&self, signal: Signal) -> SignalAction {
        if self.caught & signal.bit() != 0 {
            SignalAction::Catch
        } else if self.ignored & signal.bit() != 0 {
            SignalAction::Ignore
        } else {
            SignalAction::Default
        }
    }
}

impl Alarm {
    /// Returns the alarm as it is after ringing at `now`, if it repeats. Missed rings are left out, and the next ring
    /// stays on the original schedule.
    pub fn after_ringing(self, now: u64) -> Option<Self> {
        let Self { due, interval } = self;
        if interval == 0 {
            return None;
        }
        let latest_ring = now - (now - due) % interval;
        Some(Self { due: latest_ring.saturating_add(interval), interval })
    }
}
