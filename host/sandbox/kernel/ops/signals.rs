//! Signals and alarms. The kernel never calls into a guest: a caught signal interrupts a wait, and is then asked for.

use crate::ledger::price;
use crate::sandbox::ending::Ending;
use crate::sandbox::kernel::signal_state::Alarm;
use crate::sandbox::kernel::{CallResult, Errno, Kernel, Pid, SignalAction};
use crate::sandbox::signal::Signal;

impl Kernel {
    /// Sets what a signal does to the current process, if `action` is given. Returns the previous action.
    pub fn set_action(&mut self, signal: Signal, action: Option<SignalAction>) -> CallResult<SignalAction> {
        let signals = &mut self.process_mut().signals;
        let previous = signals.action(signal);
        let Some(action) = action else { return Ok(previous) };
        if [Signal::KILL, Signal::STOP].contains(&signal) {
            return Err(Errno::Invalid.into());
        }
        signals.set_action(signal, action);
        Ok(previous)
    }

    /// Returns the caught signals that have come since the last call, as a set of bits.
    pub fn take_signals(&mut self) -> u32 {
        self.process_mut().signals.take_pending()
    }

    /// Sends a signal. `target` is as in POSIX: a process, 0 for the caller's group, -1 for all others, or the negative
    /// of a group. Without a signal, this only checks that the target exists.
    pub fn kill(&mut self, target: i32, signal: Option<Signal>) -> CallResult<()> {
        if signal.is_some_and(Signal::suspends) {
            return Err(Errno::NotSupported.into());
        }
        self.charge_each(self.processes.len(), price::SUBSCRIPTION)?;
        let caller = self.current;
        let own_group = self.process().group;
        let number = target.unsigned_abs();
        let is_target = |pid: Pid, group: Pid| match target {
            1.. => pid == number,
            0 => group == own_group,
            -1 => pid != caller,
            _ => group == number,
        };
        let targets = self.processes.iter().filter(|(pid, process)| is_target(**pid, process.group));
        let targets: Vec<Pid> = targets.map(|(pid, _)| *pid).collect();
        if targets.is_empty() && !self.is_zombie_child(number) {
            return Err(Errno::NoProcess.into());
        }
        if let Some(signal) = signal {
            targets.into_iter().for_each(|pid| self.deliver(pid, signal));
        }
        Ok(())
    }

    pub(super) fn deliver(&mut self, pid: Pid, signal: Signal) {
        let Some(process) = self.processes.get_mut(&pid) else { return };
        match process.signals.action(signal) {
            SignalAction::Catch => {
                process.signals.add_pending(signal);
                process.wake();
            }
            SignalAction::Default if !signal.is_harmless() => self.end(pid, Ending::Signal(signal)),
            SignalAction::Default | SignalAction::Ignore => {}
        }
    }

    /// Sets the current process's alarm, and returns what was left of the previous alarm. All times are in fuel, and a
    /// delay of 0 cancels the alarm.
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
            *alarm = alarm.and_then(|alarm| alarm.after_ringing(now));
            self.ledger().spend(price::SWITCH);
            self.deliver(pid, Signal::ALARM);
        }
    }
}
