//! Clocks and waiting. Every clock reads fuel, and sleeping uses it up at once.

use super::{Call, CallResult, Errno};
use crate::common::units::Fuel;
use crate::sandbox::world::START_TIME;

pub(super) const WALL: u32 = 0;
pub(super) const MONOTONIC: u32 = 1;
const SUBSCRIPTION_BYTES: usize = 48;
const EVENT_BYTES: usize = 32;
const MAX_SUBSCRIPTIONS: u32 = 1 << 14;
const CLOCK_EVENT: u8 = 0;

struct Event {
    user_data: u64,
    kind: u8,
    errno: u64,
    /// Nanoseconds until it happens.
    wait: u64,
}

impl Call<'_> {
    pub(super) fn clock(&self, clock: u32) -> CallResult<u64> {
        match clock {
            WALL => Ok(START_TIME + self.now() / Fuel::PER_NANOSECOND),
            MONOTONIC => Ok(self.now() / Fuel::PER_NANOSECOND),
            // The time of this process, and of its one thread.
            2 | 3 => Ok((self.now() - self.process.time.start) / Fuel::PER_NANOSECOND),
            _ => Err(Errno::Invalid.into()),
        }
    }

    pub(super) fn clock_res_get(&mut self, clock: u32, result: u32) -> CallResult<()> {
        self.clock(clock)?;
        self.memory.write_words(result, [1])
    }

    pub(super) fn clock_time_get(&mut self, clock: u32, _precision: u64, result: u32) -> CallResult<()> {
        self.memory.write_words(result, [self.clock(clock)?])
    }

    pub(super) fn sched_yield(&mut self) -> CallResult<()> {
        Ok(())
    }

    pub(super) fn poll_oneoff(&mut self, subscriptions: u32, events: u32, count: u32, result: u32) -> CallResult<()> {
        if count > MAX_SUBSCRIPTIONS {
            return Err(Errno::Invalid.into());
        }
        let subscriptions = self.memory.range(subscriptions, u64::from(count) * SUBSCRIPTION_BYTES as u64)?;
        let slots = self.memory.range(events, u64::from(count) * EVENT_BYTES as u64)?.step_by(EVENT_BYTES);
        self.charge_bytes(subscriptions.len() as u64)?;
        let events = subscriptions.step_by(SUBSCRIPTION_BYTES).map(|address| self.read_subscription(address));
        let mut events = events.collect::<CallResult<Vec<_>>>()?;
        let wait = events.iter().map(|event| event.wait).min().ok_or(Errno::Invalid)?;
        self.charge(wait.saturating_mul(Fuel::PER_NANOSECOND))?;
        events.retain(|event| event.wait == wait);
        for (slot, event) in slots.zip(&events) {
            let bytes_ready = u64::from(event.kind != CLOCK_EVENT);
            let errno_and_kind = event.errno | u64::from(event.kind) << 16;
            self.memory.write_words(slot as u32, [event.user_data, errno_and_kind, bytes_ready, 0])?;
        }
        self.memory.write_u32(result, events.len() as u32)
    }

    fn read_subscription(&mut self, address: usize) -> CallResult<Event> {
        const ABSOLUTE: u64 = 1;
        let (words, _) = self.memory.0[address..][..SUBSCRIPTION_BYTES].as_chunks::<8>();
        let [user_data, kind, subject, timeout, _, flags] = std::array::from_fn(|at| u64::from_le_bytes(words[at]));
        let (errno, wait) = match kind as u8 {
            CLOCK_EVENT => {
                let now = self.clock(subject as u32)?;
                (0, if flags & ABSOLUTE == 0 { timeout } else { timeout.saturating_sub(now) })
            }
            // Reading and writing never have to wait.
            1 | 2 => (self.descriptor(subject as u32).map_or(Errno::BadDescriptor as u64, |_| 0), 0),
            _ => return Err(Errno::Invalid.into()),
        };
        Ok(Event { user_data, kind: kind as u8, errno, wait })
    }
}
