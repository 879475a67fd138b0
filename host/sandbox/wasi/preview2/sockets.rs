//! Every way to get a socket or an address is refused.

use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::p2::bindings::sockets::ip_name_lookup::{self, ResolveAddressStream};
use wasmtime_wasi::p2::bindings::sockets::network::{ErrorCode, IpAddressFamily};
use wasmtime_wasi::p2::bindings::sockets::{tcp, udp};
use wasmtime_wasi::p2::{Network, TcpSocket, UdpSocket};
use wasmtime_wasi::sockets::{WasiSockets, WasiSocketsView};

use super::interface::Interface;
use crate::sandbox::guest::Guest;

fn denied<T>() -> Result<Resource<T>, ErrorCode> {
    Err(ErrorCode::AccessDenied)
}

pub(super) fn define(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    tcp::add_to_linker::<_, WasiSockets>(linker, Guest::sockets)?;
    udp::add_to_linker::<_, WasiSockets>(linker, Guest::sockets)?;
    ip_name_lookup::add_to_linker::<_, WasiSockets>(linker, Guest::sockets)?;
    linker.allow_shadowing(true);
    Interface::new(linker, "sockets/ip-name-lookup")?.function(
        "resolve-addresses",
        |call, (_, name): (Resource<Network>, String)| {
            call.charge_bytes(name.len()).map(|()| denied::<ResolveAddressStream>())
        },
    )?;
    linker.allow_shadowing(false);
    Interface::new(linker, "sockets/network")?.resource::<Network>("network", |_, _| Ok(()))?;
    Interface::new(linker, "sockets/instance-network")?
        .function("instance-network", |_, ()| Ok(Resource::<Network>::new_own(0)))?;
    Interface::new(linker, "sockets/tcp-create-socket")?
        .function("create-tcp-socket", |_, _: (IpAddressFamily,)| Ok(denied::<TcpSocket>()))?;
    Interface::new(linker, "sockets/udp-create-socket")?
        .function("create-udp-socket", |_, _: (IpAddressFamily,)| Ok(denied::<UdpSocket>()))
}
