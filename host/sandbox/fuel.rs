//! How the fuel that a guest burns gets onto the ledger.
//!
//! A guest counts its fuel down from what is left of its slice. The count is read each time that the guest leaves its
//! code, and is set anew whenever the slice has changed. The kernel does the rest.

use wasmtime::{AsContextMut, CallHook, Instance, Store, StoreContextMut, Val, format_err};

use super::guest::{self, FuelSource, Guest, stopped};
use super::kernel::Interrupt;
use super::meter;
use crate::ledger::price;

/// Begins to charge a module that has just been instantiated, and runs its start function if it has one.
pub(super) async fn start_module(store: &mut Store<Guest>, instance: Instance) -> wasmtime::Result<()> {
    let counter = instance.get_global(&mut *store, meter::COUNTER).ok_or_else(|| format_err!("it has no meter"))?;
    store.data_mut().fuel.source = FuelSource::Counter(counter);
    renew_slice(&mut store.as_context_mut())?;
    if let Some(start) = instance.get_func(&mut *store, meter::START) {
        start.call_async(store, &[], &mut []).await?;
    }
    Ok(())
}

/// Begins to charge a component. The first `allowance` of its fuel is free.
pub(super) fn start_component(store: &mut Store<Guest>, allowance: u64) -> wasmtime::Result<()> {
    store.set_fuel(i64::MAX.cast_unsigned())?;
    let count = &mut store.data_mut().fuel;
    count.source = FuelSource::Engine { allowance };
    count.last_reading = i64::MAX;
    renew_slice(&mut store.as_context_mut())
}

/// Tells a live instance of the first slice of another execution.
pub(super) fn restart(store: &mut Store<Guest>) -> wasmtime::Result<()> {
    store.data_mut().fuel.known_slice = 0;
    renew_slice(&mut store.as_context_mut())
}

/// Settles the guest's fuel whenever control passes between the guest and the host. The host's side includes wasmtime's
/// own helpers, such as the one that grows a memory.
pub(super) fn on_crossing(mut store: StoreContextMut<'_, Guest>, crossing: CallHook) -> wasmtime::Result<()> {
    match crossing {
        // wasmtime fills in each element of a table by a call at its first use, which may have been in another
        // execution.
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

/// Charges a live instance for a call of the kernel. Any other instance has paid as it left its code.
pub(super) fn charge_live_call(store: &mut StoreContextMut<'_, Guest>) -> wasmtime::Result<()> {
    if store.data().is_live { settle(store, price::CALL) } else { Ok(()) }
}

/// Puts the fuel that has been burnt since the last reading on the ledger, with `extra` on top.
fn settle(store: &mut StoreContextMut<'_, Guest>, extra: u64) -> wasmtime::Result<()> {
    let reading = match store.data().fuel.source {
        FuelSource::NotYetKnown => return Ok(()),
        FuelSource::Counter(counter) => counter.get(&mut *store).unwrap_i64(),
        FuelSource::Engine { .. } => store.get_fuel()?.cast_signed(),
    };
    let guest = store.data_mut();
    let mut burnt = guest.fuel.last_reading.abs_diff(reading) + extra;
    guest.fuel.last_reading = reading;
    if let FuelSource::Engine { allowance } = &mut guest.fuel.source {
        let allowed = burnt.min(*allowance);
        *allowance -= allowed;
        burnt -= allowed;
    }
    let mut kernel = guest.kernel.lock();
    kernel.charge(burnt).map_err(|out_of_time| guest::stop(&mut kernel, out_of_time))
}

/// Tells the guest to give way at the end of the current slice, and interrupts the thread if that is due.
///
/// Compiled code may keep its count in a register, which it loads again only after a call or a pause. Anywhere else, it
/// would overwrite what this sets.
pub(super) fn renew_slice(store: &mut StoreContextMut<'_, Guest>) -> wasmtime::Result<()> {
    let guest = store.data_mut();
    let kernel = guest.kernel.lock();
    let left_of_slice = kernel.left_of_slice();
    let is_new_slice = guest.fuel.known_slice != kernel.slice_start();
    guest.fuel.known_slice = kernel.slice_start();
    let interrupt = if is_new_slice { kernel.due_interrupt() } else { None };
    drop(kernel);
    if let Some(interrupt) = interrupt {
        set_bits(store, interrupt);
    }
    match store.data().fuel.source {
        FuelSource::NotYetKnown => Ok(()),
        FuelSource::Counter(counter) => {
            store.data_mut().fuel.last_reading = left_of_slice.cast_signed();
            counter.set(store, Val::I64(left_of_slice.cast_signed()))
        }
        FuelSource::Engine { allowance } => store.fuel_async_yield_interval(Some((left_of_slice + allowance).max(1))),
    }
}

fn set_bits(store: &mut StoreContextMut<'_, Guest>, Interrupt { address, bits }: Interrupt) {
    let (bytes, _) = guest::bytes_and_guest(store);
    // The address was checked when it was given, and a memory never shrinks.
    for (byte, bits) in bytes[address as usize..].iter_mut().zip(bits.to_le_bytes()) {
        *byte |= bits;
    }
}
