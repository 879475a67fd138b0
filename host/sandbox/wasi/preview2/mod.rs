//! WASI preview 2, for components that are a `wasi:cli/command`.
//!
//! wasmtime-wasi supplies the types, and the methods of sockets and terminals, of which a guest can never get one.
//! Whatever a guest can really call is defined here, because it has to be charged fuel. Descriptors and streams are
//! numbers in the table that preview 1 uses.

mod cli;
mod clocks;
mod errors;
mod filesystem;
mod interface;
mod sockets;
mod streams;

use wasmtime::component::{Linker, ResourceTable};
use wasmtime_wasi::{WasiCtxBuilder, WasiCtxView, WasiView};

use crate::sandbox::guest::Guest;

impl WasiView for Guest {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let (ctx, table) = &mut **self.preview2.closed_context.get_or_insert_with(|| {
            let closed = WasiCtxBuilder::new().allow_tcp(false).allow_udp(false).allow_ip_name_lookup(false).build();
            Box::new((closed, ResourceTable::new()))
        });
        WasiCtxView { ctx, table }
    }
}

pub(in crate::sandbox) fn define(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    sockets::define(linker)?;
    cli::define(linker)?;
    clocks::define(linker)?;
    streams::define(linker)?;
    filesystem::define(linker)
}
