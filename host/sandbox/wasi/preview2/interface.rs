//! Defines the functions and resources of one WASI interface as calls of the kernel.

use wasmtime::StoreContextMut;
use wasmtime::component::{ComponentNamedList, Lift, Linker, LinkerInstance, Lower, ResourceType};

use crate::sandbox::guest::Guest;
use crate::sandbox::kernel::{CallResult, Errno};
use crate::sandbox::wasi::call::{Call, CallError, serve, serve_waiting};

/// The version of WASI, which is wasmtime-wasi's own. A guest that asks for another 0.2 version gets this one.
const VERSION: &str = "0.2.12";

pub(super) struct Interface<'a>(LinkerInstance<'a, Guest>);

impl<'a> Interface<'a> {
    pub fn new(linker: &'a mut Linker<Guest>, name: &str) -> wasmtime::Result<Self> {
        linker.instance(&format!("wasi:{name}@{VERSION}")).map(Self)
    }

    pub fn resource<T: 'static>(
        &mut self,
        name: &str,
        release: fn(&mut Call<'_>, u32) -> CallResult<()>,
    ) -> wasmtime::Result<()> {
        self.0.resource(name, ResourceType::host::<T>(), move |mut store, number| {
            deliver(serve(&mut store, |call| release(call, number)), |result| result.or_else(trap))
        })
    }

    /// Defines a function. `finish` makes what the guest gets out of a value or an error number.
    pub fn define<Params, Value, Results>(
        &mut self,
        name: &str,
        handler: fn(&mut Call<'_>, Params) -> CallResult<Value>,
        finish: fn(Result<Value, Errno>) -> wasmtime::Result<Results>,
    ) -> wasmtime::Result<()>
    where
        Params: ComponentNamedList + Lift + 'static,
        Value: 'static,
        Results: ComponentNamedList + Lower + 'static,
    {
        self.0.func_wrap(name, move |mut store: StoreContextMut<'_, Guest>, params: Params| {
            deliver(serve(&mut store, |call| handler(call, params)), finish)
        })
    }

    /// As [`Self::define`], for a function that may have to wait, and so be tried again with the same parameters.
    pub fn define_waiting<Params, Value, Results>(
        &mut self,
        name: &str,
        handler: fn(&mut Call<'_>, &Params) -> CallResult<Value>,
        finish: fn(Result<Value, Errno>) -> wasmtime::Result<Results>,
    ) -> wasmtime::Result<()>
    where
        Params: ComponentNamedList + Lift + Send + Sync + 'static,
        Value: Send + 'static,
        Results: ComponentNamedList + Lower + 'static,
    {
        self.0.func_wrap_async(name, move |mut store: StoreContextMut<'_, Guest>, params: Params| {
            Box::new(async move { deliver(serve_waiting(&mut store, |call| handler(call, &params)).await, finish) })
        })
    }

    /// Defines a function that has no way to report a failure, so that any failure ends the guest.
    pub fn function<Params: ComponentNamedList + Lift + 'static, Value: Lower + 'static>(
        &mut self,
        name: &str,
        handler: fn(&mut Call<'_>, Params) -> CallResult<Value>,
    ) -> wasmtime::Result<()> {
        self.define(name, handler, |result| result.map(|value| (value,)).or_else(trap))
    }

    /// As [`Self::function`], for a function that returns nothing.
    pub fn procedure<Params: ComponentNamedList + Lift + 'static>(
        &mut self,
        name: &str,
        handler: fn(&mut Call<'_>, Params) -> CallResult<()>,
    ) -> wasmtime::Result<()> {
        self.define(name, handler, |result| result.or_else(trap))
    }
}

/// Ends the guest for an error number that its call has no way to return.
pub(super) fn trap<T>(errno: Errno) -> wasmtime::Result<T> {
    match errno {
        Errno::TooManyOpen => wasmtime::bail!("it reached the limit on open streams and timers"),
        _ => wasmtime::bail!("it made a call that WASI does not allow ({errno:?})"),
    }
}

/// Returns what the guest gets from a call. `finish` is given a value or an error number, but never a trap.
fn deliver<Value, Results>(
    result: Result<Value, CallError>,
    finish: fn(Result<Value, Errno>) -> wasmtime::Result<Results>,
) -> wasmtime::Result<Results> {
    match result {
        Ok(value) => finish(Ok(value)),
        Err(CallError::Errno(errno)) => finish(Err(errno)),
        Err(CallError::Trap(error)) => Err(error),
    }
}
