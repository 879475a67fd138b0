//! How the fuel that a guest burns gets onto the ledger.
//!
//! A guest counts its fuel down from what is left of its slice. The count is read each time that the guest leaves its
//! code, and is set anew whenever the slice has changed. The kernel does the rest.

use wasmtime::{AsContextMut, CallHook, Global, Instance, Store, StoreContextMut, Val, format_err};

use super::guest::{Guest, stopped};
use super::kernel::Interrupt;
use super::{memory, meter};
use crate::ledger::price;

/// What the host knows of a guest's count.
pub(super) struct FuelCount {
    source: Source,
    /// What the count was when it was last read or set.
    last_reading: i64,
    /// The start of the slice whose end the guest was last told.
    known_slice: u64,
    /// A further part of the runtime is being linked in, which has a flat price.
    pub is_linking: bool,
}

#[derive(Clone, Copy)]
enum Source {
    /// A module that is still being instantiated, and so has run none of its code.
    NotYetKnown,
    /// The counter that [`meter`] has added to a module.
    Counter(Global),
    /// wasmtime's own count, for a component. Instantiating one uses fuel only on some hosts, so `allowance` is left
    /// uncharged.
    Engine { allowance: u64 },
}

impl FuelCount {
    pub const NEW: Self = Self { source: Source::NotYetKnown, last_reading: 0, known_slice: 0, is_linking: false };
}

/// Begins to charge a module that has just been instantiated, and runs its start function if it has one.
pub(super) async fn start_module(store: &mut Store<Guest>, instance: Instance) -> wasmtime::Result<()> {
    let counter = instance.get_global(&mut *store, meter::COUNTER).ok_or_else(|| format_err!("it has no meter"))?;
    store.data_mut().fuel.source = Source::Counter(counter);
    renew_slice(&mut store.as_context_mut())?;
    if let Some(start) = instance.get_func(&mut *store, meter::START) {
        start.call_async(store, &[], &mut []).await?;
    }
    Ok(())
}

/// Begins to charge a component, but for the first `allowance` of its fuel.
pub(super) fn start_component(store: &mut Store<Guest>, allowance: u64) -> wasmtime::Result<()> {
    store.set_fuel(i64::MAX.cast_unsigned())?;
    let count = &mut store.data_mut().fuel;
    (count.source, count.last_reading) = (Source::Engine { allowance }, i64::MAX);
    renew_slice(&mut store.as_context_mut())
}

/// Tells a live instance of the first slice of another execution.
pub(super) fn restart(store: &mut Store<Guest>) -> wasmtime::Result<()> {
    store.data_mut().fuel.known_slice = 0;
    renew_slice(&mut store.as_context_mut())
}

/// Called whenever control passes between the guest and the host. The host's side includes wasmtime's own helpers,
/// such as the one that grows a memory.
pub(super) fn on_crossing(mut store: StoreContextMut<'_, Guest>, crossing: CallHook) -> wasmtime::Result<()> {
    match crossing {
        // wasmtime fills in a table by a call at the first use of each place, which may have been in another execution.
        CallHook::CallingHost if store.data().is_live || store.data().fuel.is_linking => settle(&mut store, 0),
        CallHook::CallingHost => settle(&mut store, price::CALL),
        CallHook::ReturningFromWasm => settle(&mut store, 0),
        CallHook::CallingWasm => Ok(()),
        CallHook::ReturningFromHost => {
            let guest = store.data_mut();
            guest.count_shared_memory()?;
            let kernel = guest.kernel.lock();
            if kernel.has_ended() {
                return Err(stopped());
            }
            let has_paused = kernel.slice_start() != guest.fuel.known_slice;
            drop(kernel);
            if has_paused { renew_slice(&mut store) } else { Ok(()) }
        }
    }
}

/// Charges a live instance for a call of the kernel. Any other has paid as it left its code.
pub(super) fn charge_live_call(store: &mut StoreContextMut<'_, Guest>) -> wasmtime::Result<()> {
    if store.data().is_live { settle(store, price::CALL) } else { Ok(()) }
}

/// Puts the fuel that has been burnt since the last reading on the ledger.
fn settle(store: &mut StoreContextMut<'_, Guest>, extra: u64) -> wasmtime::Result<()> {
    let reading = match store.data().fuel.source {
        Source::NotYetKnown => return Ok(()),
        Source::Counter(counter) => counter.get(&mut *store).unwrap_i64(),
        Source::Engine { .. } => store.get_fuel()?.cast_signed(),
    };
    let guest = store.data_mut();
    let mut burnt = std::mem::replace(&mut guest.fuel.last_reading, reading).abs_diff(reading) + extra;
    if let Source::Engine { allowance } = &mut guest.fuel.source {
        let allowed = burnt.min(*allowance);
        *allowance -= allowed;
        burnt -= allowed;
    }
    let mut kernel = guest.kernel.lock();
    kernel.charge(burnt).map_err(|out_of_time| {
        kernel.fail::<()>(out_of_time);
        stopped()
    })
}

/// Tells the guest to give way at the end of the current slice, and interrupts the thread if that is due.
///
/// Compiled code may keep its count in a register, which it loads again only after a call or a pause. Anywhere else, it
/// would overwrite what this sets.
pub(super) fn renew_slice(store: &mut StoreContextMut<'_, Guest>) -> wasmtime::Result<()> {
    let guest = store.data_mut();
    let kernel = guest.kernel.lock();
    let left_of_slice = kernel.left_of_slice();
    let is_new_slice = std::mem::replace(&mut guest.fuel.known_slice, kernel.slice_start()) != kernel.slice_start();
    let interrupt = if is_new_slice { kernel.due_interrupt() } else { None };
    drop(kernel);
    if let Some(interrupt) = interrupt {
        set_bits(store, interrupt);
    }
    match store.data().fuel.source {
        Source::NotYetKnown => Ok(()),
        Source::Counter(counter) => {
            store.data_mut().fuel.last_reading = left_of_slice.cast_signed();
            counter.set(store, Val::I64(left_of_slice.cast_signed()))
        }
        Source::Engine { allowance } => store.fuel_async_yield_interval(Some((left_of_slice + allowance).max(1))),
    }
}

fn set_bits(store: &mut StoreContextMut<'_, Guest>, Interrupt { address, bits }: Interrupt) {
    let (bytes, _) = memory::bytes_and_guest(store);
    // The address was checked when it was given, and a memory never shrinks.
    for (byte, bits) in bytes[address as usize..].iter_mut().zip(bits.to_le_bytes()) {
        *byte |= bits;
    }
}
