//! Clocks and waiting. Every clock reads fuel.

use super::call::Call;
use crate::common::units::Fuel;
use crate::ledger::price;
use crate::sandbox::kernel::{Awaited, CallResult, Direction, Errno, Failure};

pub(super) const WALL: u32 = 0;
pub(super) const MONOTONIC: u32 = 1;
const SUBSCRIPTION_BYTES: usize = 48;
const EVENT_BYTES: usize = 32;
const MAX_SUBSCRIPTIONS: u32 = 1 << 14;

/// What is known of something that has come about.
#[derive(Default)]
pub(super) struct Event {
    /// The index of the event's cause among all that was awaited.
    pub index: usize,
    error: Option<Errno>,
    bytes: u64,
    has_hung_up: bool,
}

pub(super) fn to_fuel(nanoseconds: u64) -> u64 {
    nanoseconds.saturating_mul(Fuel::PER_NANOSECOND)
}

impl Call<'_> {
    pub(super) fn clock(&self, clock: u32) -> CallResult<u64> {
        match clock {
            WALL => Ok(self.kernel.wall_time()),
            MONOTONIC => Ok(self.kernel.uptime()),
            // The time of this process. A thread has no clock of its own.
            2 | 3 => Ok(self.kernel.own_fuel() / Fuel::PER_NANOSECOND),
            _ => Err(Errno::Invalid.into()),
        }
    }

    pub(super) fn clock_res_get(&mut self, clock: u32, result: u32) -> CallResult<()> {
        self.clock(clock)?;
        self.memory.write_words(result, [1])
    }

    pub(super) fn clock_time_get(&mut self, clock: u32, _precision: u64, result: u32) -> CallResult<()> {
        if clock == WALL {
            // The clock is kept with the files' times, and must go on from here in the next call.
            self.kernel.vfs.mount_deferred()?;
        }
        self.memory.write_words(result, [self.clock(clock)?])
    }

    pub(super) fn sched_yield(&mut self) -> CallResult<()> {
        self.kernel.yield_thread()
    }

    /// Returns an event for each of `awaited` that has come about.
    pub(super) fn events(&self, awaited: &[Awaited]) -> Vec<Event> {
        awaited.iter().enumerate().filter_map(|(index, awaited)| self.event(index, *awaited)).collect()
    }

    fn event(&self, index: usize, awaited: Awaited) -> Option<Event> {
        match awaited {
            Awaited::Moment(due) => (due <= self.kernel.now()).then(|| Event { index, ..Event::default() }),
            Awaited::Descriptor(fd, direction) => match self.kernel.readiness(fd, direction) {
                Ok(Some(ready)) => {
                    Some(Event { index, error: None, bytes: ready.bytes.unwrap_or(1), has_hung_up: ready.has_hung_up })
                }
                Ok(None) => None,
                // As on Linux, the wrong end of a pipe is never ready.
                Err(_) if self.kernel.file(fd).is_ok() => None,
                Err(_) => Some(Event { index, error: Some(Errno::BadDescriptor), ..Event::default() }),
            },
        }
    }

    /// Waits until at least one of `awaited` has come about.
    pub(super) fn wait_for_events(&mut self, awaited: &[Awaited]) -> CallResult<Vec<Event>> {
        if awaited.is_empty() {
            return Err(Errno::Invalid.into());
        }
        let events = self.events(awaited);
        if events.is_empty() {
            return Err(self.wait_for_any(awaited));
        }
        let is_descriptor = |awaited: &Awaited| matches!(awaited, Awaited::Descriptor(..));
        if awaited.iter().any(is_descriptor) && !events.iter().any(|event| is_descriptor(&awaited[event.index])) {
            // A caller that polls without waiting will ask again, and only another process can change the answer.
            self.kernel.give_way();
        }
        Ok(events)
    }

    fn wait_for_any(&mut self, awaited: &[Awaited]) -> Failure {
        let mut descriptors = Vec::new();
        let mut first_due = u64::MAX;
        for awaited in awaited {
            match *awaited {
                Awaited::Moment(due) => first_due = first_due.min(due),
                Awaited::Descriptor(fd, _) => descriptors.push(fd),
            }
        }
        self.kernel.wait_for_descriptors(&descriptors, (first_due < u64::MAX).then_some(first_due))
    }

    pub(super) fn poll_oneoff(&mut self, subscriptions: u32, events: u32, count: u32, result: u32) -> CallResult<()> {
        if count > MAX_SUBSCRIPTIONS {
            return Err(Errno::Invalid.into());
        }
        let subscriptions = self.memory.range(subscriptions, u64::from(count) * SUBSCRIPTION_BYTES as u64)?;
        let slots = self.memory.range(events, u64::from(count) * EVENT_BYTES as u64)?.step_by(EVENT_BYTES);
        self.kernel.charge_each(count as usize, price::SUBSCRIPTION)?;
        let read = subscriptions.step_by(SUBSCRIPTION_BYTES).map(|address| self.read_subscription(address));
        let (user_data, awaited): (Vec<u64>, Vec<Awaited>) = read.collect::<CallResult<_>>()?;
        let events = self.wait_for_events(&awaited)?;
        for (slot, event) in slots.zip(&events) {
            let kind = match awaited[event.index] {
                Awaited::Moment(_) => 0,
                Awaited::Descriptor(_, Direction::Read) => 1,
                Awaited::Descriptor(_, Direction::Write) => 2,
            };
            let errno_and_kind = event.error.map_or(0, |errno| errno as u64) | kind << 16;
            let words = [user_data[event.index], errno_and_kind, event.bytes, event.has_hung_up.into()];
            self.memory.write_words(slot as u32, words)?;
        }
        self.memory.write_u32(result, events.len() as u32)
    }

    /// Reads one subscription. Returns the guest's own number for it, and what it waits for.
    fn read_subscription(&self, address: usize) -> CallResult<(u64, Awaited)> {
        const ABSOLUTE: u64 = 1;
        let (words, _) = self.memory.0[address..][..SUBSCRIPTION_BYTES].as_chunks::<8>();
        let [user_data, kind, subject, timeout, _, flags] = std::array::from_fn(|at| u64::from_le_bytes(words[at]));
        let awaited = match kind as u8 {
            0 => {
                let clock = self.clock(subject as u32)?;
                let (from, wait) = if flags & ABSOLUTE == 0 {
                    (self.kernel.thread().progress.began, timeout)
                } else {
                    (self.kernel.now(), timeout.saturating_sub(clock))
                };
                Awaited::Moment(if timeout == u64::MAX { u64::MAX } else { moment_after(from, wait) })
            }
            1 => Awaited::Descriptor(subject as u32, Direction::Read),
            2 => Awaited::Descriptor(subject as u32, Direction::Write),
            _ => return Err(Errno::Invalid.into()),
        };
        Ok((user_data, awaited))
    }
}

/// Returns the moment at which a wait ends. A wait that is merely very long ends at the time limit, and is no deadlock.
pub(super) fn moment_after(from: u64, nanoseconds: u64) -> u64 {
    from.saturating_add(to_fuel(nanoseconds)).min(u64::MAX - 1)
}
