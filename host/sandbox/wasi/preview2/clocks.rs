//! Clocks and waiting.

use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::p2::DynPollable;
use wasmtime_wasi::p2::bindings::clocks::wall_clock::Datetime;

use super::interface::{Interface, trap};
use crate::ledger::price;
use crate::sandbox::guest::Guest;
use crate::sandbox::kernel::{Awaited, CallResult, Errno};
use crate::sandbox::wasi::call::Call;
use crate::sandbox::wasi::time::{MONOTONIC, WALL, moment_after};

const MAX_POLLABLES: usize = 1 << 16;
const NANOSECONDS: u64 = 1_000_000_000;

pub(super) type Pollable = Resource<DynPollable>;

pub(super) fn to_datetime(time: u64) -> Datetime {
    Datetime { seconds: time / NANOSECONDS, nanoseconds: (time % NANOSECONDS) as u32 }
}

pub(super) fn from_datetime(time: Datetime) -> u64 {
    time.seconds.saturating_mul(NANOSECONDS).saturating_add(time.nanoseconds.into())
}

pub(super) fn define(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    let mut wall = Interface::new(linker, "clocks/wall-clock")?;
    wall.function("now", |call, ()| call.clock(WALL).map(to_datetime))?;
    wall.function("resolution", |_, ()| Ok(to_datetime(1)))?;

    let mut monotonic = Interface::new(linker, "clocks/monotonic-clock")?;
    monotonic.function("now", |call, ()| call.clock(MONOTONIC))?;
    monotonic.function("resolution", |_, ()| Ok(1_u64))?;
    monotonic
        .function("subscribe-instant", |call, (due,): (u64,)| call.subscribe(Awaited::Moment(moment_after(0, due))))?;
    monotonic.function("subscribe-duration", |call, (wait,): (u64,)| {
        call.subscribe(Awaited::Moment(moment_after(call.kernel.now(), wait)))
    })?;

    let mut poll = Interface::new(linker, "io/poll")?;
    poll.resource::<DynPollable>("pollable", |call, number| {
        call.preview2.pollables.try_remove(number as usize);
        Ok(())
    })?;
    poll.function("[method]pollable.ready", |call, (pollable,): (Pollable,)| {
        let is_ready = !call.events(&[call.awaited(&pollable)?]).is_empty();
        if !is_ready {
            call.kernel.give_way();
        }
        Ok(is_ready)
    })?;
    poll.define_waiting(
        "[method]pollable.block",
        |call, (pollable,): &(Pollable,)| call.wait_for_first(std::slice::from_ref(pollable)).map(drop),
        |result| result.or_else(trap),
    )?;
    poll.define_waiting(
        "poll",
        |call, (list,): &(Vec<Pollable>,)| call.wait_for_first(list),
        |result| result.map(|indices| (indices,)).or_else(trap),
    )
}

impl Call<'_> {
    pub(super) fn subscribe(&mut self, awaited: Awaited) -> CallResult<Pollable> {
        if self.preview2.pollables.len() >= MAX_POLLABLES {
            return Err(Errno::TooManyOpen.into());
        }
        Ok(Resource::new_own(self.preview2.pollables.insert(awaited) as u32))
    }

    fn awaited(&self, pollable: &Pollable) -> CallResult<Awaited> {
        Ok(*self.preview2.pollables.get(pollable.rep() as usize).ok_or(Errno::BadDescriptor)?)
    }

    /// Waits until at least one pollable is ready, and returns the indices of those that are.
    fn wait_for_first(&mut self, pollables: &[Pollable]) -> CallResult<Vec<u32>> {
        self.kernel.charge_each(pollables.len(), price::POLLABLE)?;
        let awaited = pollables.iter().map(|pollable| self.awaited(pollable)).collect::<CallResult<Vec<_>>>()?;
        Ok(self.wait_for_events(&awaited)?.iter().map(|event| event.index as u32).collect())
    }
}
