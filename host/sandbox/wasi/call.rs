//! How a guest's call reaches the kernel.

use std::ops::Range;
use std::task::Poll;

use wasmtime::{AsContextMut, Caller};

use super::memory::GuestMemory;
use crate::ledger::price;
use crate::sandbox::fuel;
use crate::sandbox::guest::{self, ComponentResources, Guest};
use crate::sandbox::kernel::{Attempt, CallResult, Errno, Kernel};
use crate::sandbox::scheduler::pause;

const MAX_SPANS: u32 = 1024;

/// The longest path that is read from a guest, which keeps its copy small. The filesystem's own limit is lower.
const MAX_PATH_BYTES: u32 = 1 << 14;

/// Why a host call returns no value.
pub(super) enum CallError {
    /// The guest is told this error number, and goes on.
    Errno(Errno),
    /// The guest is unwound.
    Trap(wasmtime::Error),
}

/// One try of a host call.
pub(super) struct Call<'a> {
    pub memory: GuestMemory<'a>,
    pub kernel: &'a mut Kernel,
    pub preview2: &'a mut ComponentResources,
}

impl Call<'_> {
    pub fn charge_bytes(&mut self, count: usize) -> CallResult<()> {
        self.kernel.charge_each(count, price::BYTE)
    }

    /// Reads a list of addresses and lengths, and checks each.
    pub fn spans(&mut self, address: u32, count: u32) -> CallResult<Vec<Range<usize>>> {
        if count > MAX_SPANS {
            return Err(Errno::Invalid.into());
        }
        self.kernel.charge_each(count as usize, price::BUFFER)?;
        let (pairs, _) = self.memory.0[self.memory.range(address, u64::from(count) * 8)?].as_chunks::<8>();
        let pairs = pairs.iter().map(|pair| u64::from_le_bytes(*pair));
        pairs.map(|pair| self.memory.range(pair as u32, pair >> 32)).collect()
    }

    pub fn path(&mut self, address: u32, length: u32) -> CallResult<String> {
        if length > MAX_PATH_BYTES {
            return Err(Errno::NameTooLong.into());
        }
        self.charge_bytes(length as usize)?;
        let bytes = &self.memory.0[self.memory.range(address, length.into())?];
        Ok(str::from_utf8(bytes).map_err(|_| Errno::IllegalSequence)?.into())
    }
}

/// Tries a call once. The result is pending if the call must wait.
fn try_once<T>(
    store: &mut impl AsContextMut<Data = Guest>,
    handler: impl FnOnce(&mut Call<'_>) -> CallResult<T>,
) -> Poll<Result<T, CallError>> {
    let mut store = store.as_context_mut();
    let (bytes, guest) = guest::bytes_and_guest(&mut store);
    let preview2 = &mut guest.preview2;
    let attempt =
        guest.kernel.lock().attempt(|kernel| handler(&mut Call { memory: GuestMemory(bytes), kernel, preview2 }));
    let result = match attempt {
        Attempt::Done(value) => Ok(value),
        Attempt::Errno(errno) => Err(CallError::Errno(errno)),
        Attempt::Blocked => return Poll::Pending,
        Attempt::Ended => return Poll::Ready(Err(CallError::Trap(guest::stopped()))),
    };
    match fuel::renew_slice(&mut store) {
        Ok(()) => Poll::Ready(result),
        Err(error) => Poll::Ready(Err(CallError::Trap(error))),
    }
}

/// Runs a call that never waits.
pub(super) fn serve<T>(
    store: &mut impl AsContextMut<Data = Guest>,
    handler: impl FnOnce(&mut Call<'_>) -> CallResult<T>,
) -> Result<T, CallError> {
    fuel::charge_live_call(&mut store.as_context_mut()).map_err(CallError::Trap)?;
    match try_once(store, handler) {
        Poll::Ready(result) => result,
        Poll::Pending => unreachable!("a call that can wait is linked as one"),
    }
}

/// Runs a call, and runs it again after each wait.
pub(super) async fn serve_waiting<T>(
    store: &mut impl AsContextMut<Data = Guest>,
    mut handler: impl FnMut(&mut Call<'_>) -> CallResult<T>,
) -> Result<T, CallError> {
    fuel::charge_live_call(&mut store.as_context_mut()).map_err(CallError::Trap)?;
    loop {
        if let Poll::Ready(result) = try_once(store, &mut handler) {
            return result;
        }
        pause().await;
    }
}

/// As [`serve`], for a module's call, which returns an error number.
pub(super) fn dispatch(
    caller: &mut Caller<'_, Guest>,
    handler: impl FnOnce(&mut Call<'_>) -> CallResult<()>,
) -> wasmtime::Result<u32> {
    error_number(serve(caller, handler))
}

/// Returns what a module's call returns: 0 or an error number.
pub(super) fn error_number(result: Result<(), CallError>) -> wasmtime::Result<u32> {
    match result {
        Ok(()) => Ok(0),
        Err(CallError::Errno(errno)) => Ok(errno as u32),
        Err(CallError::Trap(error)) => Err(error),
    }
}

/// Links each function to the method of [`Call`] that has its name.
macro_rules! link_calls {
    ($linker:ident: $($name:ident($($argument:ident: $type:ty),*);)*) => {$(
        $linker.func_wrap(MODULE, stringify!($name), |mut caller: Caller<'_, Guest>, $($argument: $type),*| {
            call::dispatch(&mut caller, |call| call.$name($($argument),*))
        })?;
    )*};
}

/// As `link_calls`, for functions that may have to wait.
macro_rules! link_waiting_calls {
    ($linker:ident: $($name:ident($($argument:ident: $type:ty),*);)*) => {$(
        $linker.func_wrap_async(MODULE, stringify!($name), |mut caller, ($($argument,)*): ($($type,)*)| {
            Box::new(async move {
                call::error_number(call::serve_waiting(&mut caller, |call| call.$name($($argument),*)).await)
            })
        })?;
    )*};
}

pub(super) use {link_calls, link_waiting_calls};
