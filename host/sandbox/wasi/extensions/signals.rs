//! Signals and alarms.

use crate::common::units::Fuel;
use crate::sandbox::kernel::{CallResult, Errno, SignalAction};
use crate::sandbox::signal::Signal;
use crate::sandbox::wasi::call::Call;
use crate::sandbox::wasi::time::to_fuel;

impl Call<'_> {
    pub(super) fn process_kill(&mut self, target: i32, signal: u32) -> CallResult<()> {
        let signal = if signal == 0 { None } else { Some(Signal::new(signal).ok_or(Errno::Invalid)?) };
        self.kernel.kill(target, signal)
    }

    /// Sends the caller a signal. This call is WASI's own, whose numbers are Linux's without the 16th.
    pub(in crate::sandbox::wasi) fn proc_raise(&mut self, signal: u32) -> CallResult<()> {
        self.process_kill(self.kernel.pid() as i32, signal.saturating_add(u32::from(signal > 15)))
    }

    pub(super) fn signal_action(&mut self, signal: u32, action: u32, result: u32) -> CallResult<()> {
        let action = match action {
            0 => Some(SignalAction::Default),
            1 => Some(SignalAction::Ignore),
            2 => Some(SignalAction::Catch),
            3 => None,
            _ => return Err(Errno::Invalid.into()),
        };
        let previous = self.kernel.set_action(Signal::new(signal).ok_or(Errno::Invalid)?, action)?;
        self.memory.write_u32(result, previous as u32)
    }

    pub(super) fn signal_take(&mut self, result: u32) -> CallResult<()> {
        self.memory.write_u32(result, self.kernel.take_signals())
    }

    pub(super) fn alarm(&mut self, nanoseconds: u64, interval: u64, result: u32) -> CallResult<()> {
        let left = self.kernel.set_alarm(to_fuel(nanoseconds), to_fuel(interval));
        self.memory.write_words(result, [left.div_ceil(Fuel::PER_NANOSECOND)])
    }
}
