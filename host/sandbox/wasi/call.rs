//! How a guest's call reaches the kernel.

use wasmtime::{AsContextMut, Caller};

use super::memory::GuestMemory;
use super::preview2;
use crate::ledger::price;
use crate::sandbox::guest::{self, Guest};
use crate::sandbox::kernel::{Attempt, CallResult, Errno, Kernel};
use crate::sandbox::scheduler::pause;
use crate::sandbox::{fuel, memory};

/// One try of a host call.
pub(super) struct Call<'a> {
    pub memory: GuestMemory<'a>,
    pub kernel: &'a mut Kernel,
    pub preview2: &'a mut preview2::Resources,
}

impl Call<'_> {
    pub fn charge_bytes(&mut self, count: usize) -> CallResult<()> {
        self.kernel.charge_each(count, price::BYTE)
    }
}

/// Returns nothing if the call must wait. The outer error ends the guest, and the inner one is the guest's to handle.
fn try_once<T>(
    store: &mut impl AsContextMut<Data = Guest>,
    handler: impl FnOnce(&mut Call<'_>) -> CallResult<T>,
) -> wasmtime::Result<Option<Result<T, Errno>>> {
    let mut store = store.as_context_mut();
    let (bytes, guest) = memory::bytes_and_guest(&mut store);
    let preview2 = &mut guest.preview2;
    let attempt =
        guest.kernel.lock().attempt(|kernel| handler(&mut Call { memory: GuestMemory(bytes), kernel, preview2 }));
    match attempt {
        Attempt::Done(result) => fuel::renew_slice(&mut store).map(|()| Some(result)),
        Attempt::Blocked => Ok(None),
        Attempt::Ended => Err(guest::stopped()),
    }
}

/// Runs a call that never waits.
pub(super) fn serve<T>(
    store: &mut impl AsContextMut<Data = Guest>,
    handler: impl FnOnce(&mut Call<'_>) -> CallResult<T>,
) -> wasmtime::Result<Result<T, Errno>> {
    fuel::charge_live_call(&mut store.as_context_mut())?;
    Ok(try_once(store, handler)?.expect("a call that can wait is linked as one"))
}

/// Runs a call, and runs it again after each wait.
pub(super) async fn serve_waiting<T>(
    store: &mut impl AsContextMut<Data = Guest>,
    mut handler: impl FnMut(&mut Call<'_>) -> CallResult<T>,
) -> wasmtime::Result<Result<T, Errno>> {
    fuel::charge_live_call(&mut store.as_context_mut())?;
    loop {
        if let Some(result) = try_once(store, &mut handler)? {
            return Ok(result);
        }
        pause().await;
    }
}

/// As [`serve`], for a module's call, which returns an error number.
pub(super) fn dispatch(
    caller: &mut Caller<'_, Guest>,
    handler: impl FnOnce(&mut Call<'_>) -> CallResult<()>,
) -> wasmtime::Result<u32> {
    serve(caller, handler).map(error_number)
}

pub(super) fn error_number(result: Result<(), Errno>) -> u32 {
    result.map_or_else(|errno| errno as u32, |()| 0)
}

/// Links each function to the method of [`Call`] that has its name.
macro_rules! link_calls {
    ($linker:ident: $($name:ident($($argument:ident: $type:ty),*);)*) => {$(
        $linker.func_wrap(MODULE, stringify!($name), |mut caller: Caller<'_, Guest>, $($argument: $type),*| {
            call::dispatch(&mut caller, |call| call.$name($($argument),*))
        })?;
    )*};
}

/// The same for functions that may have to wait.
macro_rules! link_waiting_calls {
    ($linker:ident: $($name:ident($($argument:ident: $type:ty),*);)*) => {$(
        $linker.func_wrap_async(MODULE, stringify!($name), |mut caller, ($($argument,)*): ($($type,)*)| {
            Box::new(async move {
                call::serve_waiting(&mut caller, |call| call.$name($($argument),*)).await.map(call::error_number)
            })
        })?;
    )*};
}

pub(super) use {link_calls, link_waiting_calls};
