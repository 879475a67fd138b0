//! Clocks and waiting. Only a timer can fail to be ready, and waiting for one uses fuel up at once.

use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::p2::DynPollable;
use wasmtime_wasi::p2::bindings::clocks::wall_clock::Datetime;

use super::super::time::{MONOTONIC, WALL};
use super::{Call, CallResult, Errno, Interface};
use crate::common::units::Fuel;
use crate::sandbox::process::Process;

const MAX_TIMERS: usize = 1 << 16;
const NANOSECONDS: u64 = 1_000_000_000;

type Pollable = Resource<DynPollable>;

/// No timer has its number.
pub(super) fn always_ready() -> Pollable {
    Resource::new_own(0)
}

pub(super) fn to_datetime(time: u64) -> Datetime {
    Datetime { seconds: time / NANOSECONDS, nanoseconds: (time % NANOSECONDS) as u32 }
}

pub(super) fn from_datetime(time: Datetime) -> u64 {
    time.seconds.saturating_mul(NANOSECONDS).saturating_add(time.nanoseconds.into())
}

pub(super) fn define(linker: &mut Linker<Process>) -> wasmtime::Result<()> {
    let mut wall = Interface::new(linker, "clocks/wall-clock")?;
    wall.function("now", |call, ()| call.clock(WALL).map(to_datetime))?;
    wall.function("resolution", |_, ()| Ok(to_datetime(1)))?;

    let mut monotonic = Interface::new(linker, "clocks/monotonic-clock")?;
    monotonic.function("now", |call, ()| call.clock(MONOTONIC))?;
    monotonic.function("resolution", |_, ()| Ok(1_u64))?;
    monotonic.function("subscribe-instant", |call, (due,): (u64,)| call.new_timer(due))?;
    monotonic.function("subscribe-duration", |call, (wait,): (u64,)| {
        call.new_timer(call.clock(MONOTONIC)?.saturating_add(wait))
    })?;

    let mut poll = Interface::new(linker, "io/poll")?;
    poll.resource::<DynPollable>("pollable", |call, number| {
        call.process.preview2.timers.remove(&number);
        Ok(())
    })?;
    poll.function("[method]pollable.ready", |call, (it,): (Pollable,)| Ok(call.time_until(&it)? == 0))?;
    poll.procedure("[method]pollable.block", |call, (it,): (Pollable,)| call.wait_for_first(&[it]).map(drop))?;
    poll.function("poll", |call, (list,): (Vec<Pollable>,)| call.wait_for_first(&list))
}

impl Call<'_> {
    fn new_timer(&mut self, due: u64) -> CallResult<Pollable> {
        let resources = &mut self.process.preview2;
        if resources.timers.len() >= MAX_TIMERS {
            return Err(Errno::TooManyOpen.into());
        }
        resources.last_timer = resources.last_timer % u32::MAX + 1;
        resources.timers.insert(resources.last_timer, due);
        Ok(Resource::new_own(resources.last_timer))
    }

    fn time_until(&self, pollable: &Pollable) -> CallResult<u64> {
        let due = self.process.preview2.timers.get(&pollable.rep()).copied().unwrap_or(0);
        Ok(due.saturating_sub(self.clock(MONOTONIC)?))
    }

    /// Returns the places of those that are ready first.
    fn wait_for_first(&mut self, pollables: &[Pollable]) -> CallResult<Vec<u32>> {
        const BYTES_PER_POLLABLE: u64 = 128;
        self.charge_bytes(pollables.len() as u64 * BYTES_PER_POLLABLE)?;
        let waits = pollables.iter().map(|pollable| self.time_until(pollable)).collect::<CallResult<Vec<_>>>()?;
        let shortest = *waits.iter().min().ok_or(Errno::Invalid)?;
        self.charge(shortest.saturating_mul(Fuel::PER_NANOSECOND))?;
        Ok((0..).zip(waits).filter(|(_, wait)| *wait == shortest).map(|(place, _)| place).collect())
    }
}
