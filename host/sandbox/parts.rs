//! The further parts of a runtime, which are compiled and linked into a thread when it first calls them.

use wasmtime::{AsContextMut, Caller, Extern, Instance, Module, StoreContextMut, format_err};

use super::fuel;
use super::guest::Guest;
use super::program::LoadError;
use crate::common::Error;
use crate::ledger::price;

/// Links a part into the calling thread. The part imports the caller's exports, and puts its functions in their table.
pub(super) async fn load(caller: &mut Caller<'_, Guest>, number: u32) -> wasmtime::Result<()> {
    caller.data().call_kernel(|kernel| kernel.charge(price::PART))?;
    let module = compile(caller.data(), number)?;
    let imports = imports_of(&module, |name| caller.get_export(name))?;
    link(caller.as_context_mut(), number, &module, &imports).await?;
    fuel::renew_slice(&mut caller.as_context_mut())
}

/// Returns the module of a part, which is compiled unless it is cached.
pub(super) fn compile(guest: &Guest, number: u32) -> wasmtime::Result<Module> {
    let ready = &guest.ready;
    let code = ready.parts.get(number as usize).ok_or_else(|| format_err!("it has no part {number}"))?;
    guest.call_kernel(|kernel| {
        let cancel = kernel.backstop.cancel.clone();
        let load = || ready.native.load_part(code, ready.engine(), ready.dialect, ready.stack, &cancel);
        let loaded = kernel.backstop.excluding(load);
        loaded.map_err(|error| match error {
            LoadError::Refused(reason) => Error::failed(format!("cannot use a part of a runtime: {reason}")).into(),
            LoadError::Host(error) => error.into(),
        })
    })
}

/// Returns the core's export for each of a part's imports.
pub(super) fn imports_of(
    part: &Module,
    mut export_of_core: impl FnMut(&str) -> Option<Extern>,
) -> wasmtime::Result<Vec<Extern>> {
    let find = |name: &str| export_of_core(name).ok_or_else(|| format_err!("it lacks `{name}`"));
    part.imports().map(|import| import.name()).map(find).collect()
}

/// Instantiates a part in the store of its core.
pub(super) async fn link(
    mut store: StoreContextMut<'_, Guest>,
    number: u32,
    part: &Module,
    imports: &[Extern],
) -> wasmtime::Result<()> {
    // Filling in the part's elements of the table calls wasmtime's helpers, on some hosts more often than on others.
    store.data_mut().fuel.is_linking = true;
    Instance::new_async(&mut store, part, imports).await?;
    store.data_mut().fuel.is_linking = false;
    store.data_mut().linked_parts.insert(number);
    Ok(())
}
