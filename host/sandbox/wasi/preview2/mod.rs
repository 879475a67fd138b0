//! WASI preview 2, for components that are a `wasi:cli/command`.
//!
//! wasmtime-wasi supplies the types, and the methods of sockets and terminals, of which a guest can never get one.
//! Whatever a guest can really call is defined here, because it has to be charged fuel. Descriptors and streams are
//! numbers in the table that preview 1 uses.

mod cli;
mod clocks;
mod filesystem;
mod sockets;
mod streams;

use slab::Slab;
use wasmtime::StoreContextMut;
use wasmtime::component::{ComponentNamedList, Lift, Linker, LinkerInstance, Lower, ResourceTable, ResourceType};
use wasmtime_wasi::{WasiCtx, WasiCtxBuilder, WasiCtxView, WasiView};

use super::call::{serve, serve_waiting};
use super::time::Awaited;
use super::{Call, CallResult, Errno};
use crate::sandbox::guest::Guest;

/// wasmtime-wasi's own. A guest that asks for another 0.2 version gets this one.
const VERSION: &str = "0.2.12";

#[derive(Default)]
pub(in crate::sandbox) struct Resources {
    pollables: Slab<Awaited>,
    closed_context: Option<Box<(WasiCtx, ResourceTable)>>,
}

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let closed = || WasiCtxBuilder::new().allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false).build();
        let made = self.preview2.closed_context.get_or_insert_with(|| Box::new((closed(), ResourceTable::new())));
        WasiCtxView { ctx: &mut made.0, table: &mut made.1 }
    }
}

pub(in crate::sandbox) fn define(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    sockets::define(linker)?;
    cli::define(linker)?;
    clocks::define(linker)?;
    streams::define(linker)?;
    filesystem::define(linker)
}

struct Interface<'a>(LinkerInstance<'a, Guest>);

impl<'a> Interface<'a> {
    fn new(linker: &'a mut Linker<Guest>, name: &str) -> wasmtime::Result<Self> {
        linker.instance(&format!("wasi:{name}@{VERSION}")).map(Self)
    }

    fn resource<T: 'static>(
        &mut self,
        name: &str,
        release: fn(&mut Call<'_>, u32) -> CallResult<()>,
    ) -> wasmtime::Result<()> {
        self.0.resource(name, ResourceType::host::<T>(), move |mut store, number| {
            serve(&mut store, |call| release(call, number))?.or_else(trap)
        })
    }

    /// `finish` makes what the guest gets out of a value or an error number.
    fn define<Params, Value, Results>(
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
            finish(serve(&mut store, |call| handler(call, params))?)
        })
    }

    /// The same for a function that may have to wait, and so be tried again with the same parameters.
    fn define_waiting<Params, Value, Results>(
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
            Box::new(async move { finish(serve_waiting(&mut store, |call| handler(call, &params)).await?) })
        })
    }

    /// For a function that has no way to report a failure, so that one ends the guest.
    fn function<Params: ComponentNamedList + Lift + 'static, Value: Lower + 'static>(
        &mut self,
        name: &str,
        handler: fn(&mut Call<'_>, Params) -> CallResult<Value>,
    ) -> wasmtime::Result<()> {
        self.define(name, handler, |result| result.map(|value| (value,)).or_else(trap))
    }

    /// The same, where it returns nothing.
    fn procedure<Params: ComponentNamedList + Lift + 'static>(
        &mut self,
        name: &str,
        handler: fn(&mut Call<'_>, Params) -> CallResult<()>,
    ) -> wasmtime::Result<()> {
        self.define(name, handler, |result| result.or_else(trap))
    }
}

fn trap<T>(errno: Errno) -> wasmtime::Result<T> {
    match errno {
        Errno::TooManyOpen => wasmtime::bail!("it reached the limit on open streams and timers"),
        _ => wasmtime::bail!("it made a call that WASI does not allow ({errno:?})"),
    }
}
