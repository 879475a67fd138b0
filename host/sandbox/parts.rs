//! The further parts of a runtime, which are compiled and linked into a thread when it first calls them.

use wasmtime::{AsContextMut, Caller, Extern, Instance, Module, StoreContextMut, format_err};

use super::fuel;
use super::guest::{self, Guest};
use super::kernel::{CallResult, Kernel};
use super::program::LoadError;
use crate::common::Error;
use crate::ledger::price;

/// Links a part into the calling thread. The part imports the caller's exports, and puts its functions in their table.
pub(super) async fn load(caller: &mut Caller<'_, Guest>, number: u32) -> wasmtime::Result<()> {
    stop_on_failure(caller.data(), |kernel| kernel.charge(price::PART))?;
    let module = compile(caller.data(), number)?;
    let imports = imports_of(&module, |name| caller.get_export(name))?;
    link(caller.as_context_mut(), number, &module, &imports).await?;
    fuel::renew_slice(&mut caller.as_context_mut())
}

pub(super) fn compile(guest: &Guest, number: u32) -> wasmtime::Result<Module> {
    let code = guest.ready.parts.get(number as usize).ok_or_else(|| format_err!("it has no part {number}"))?;
    stop_on_failure(guest, |kernel| {
        let cancel = kernel.backstop.cancel.clone();
        let loaded = kernel.backstop.excusing(|| kernel.sandbox.load_part(code, &guest.ready, &cancel));
        loaded.map_err(|error| match error {
            LoadError::Refused(reason) => Error::failed(format!("cannot use a part of a runtime: {reason}")).into(),
            LoadError::Host(error) => error.into(),
        })
    })
}

pub(super) fn imports_of(
    part: &Module,
    mut export_of_core: impl FnMut(&str) -> Option<Extern>,
) -> wasmtime::Result<Vec<Extern>> {
    let find = |name: &str| export_of_core(name).ok_or_else(|| format_err!("it lacks `{name}`"));
    part.imports().map(|import| import.name()).map(find).collect()
}

pub(super) async fn link(
    mut store: StoreContextMut<'_, Guest>,
    number: u32,
    part: &Module,
    imports: &[Extern],
) -> wasmtime::Result<()> {
    // Filling in the part's places in the table calls wasmtime's helpers, on some hosts more often than on others.
    store.data_mut().fuel.is_linking = true;
    Instance::new_async(&mut store, part, imports).await?;
    store.data_mut().fuel.is_linking = false;
    store.data_mut().linked_parts.insert(number);
    Ok(())
}

fn stop_on_failure<T>(guest: &Guest, work: impl FnOnce(&mut Kernel) -> CallResult<T>) -> wasmtime::Result<T> {
    let mut kernel = guest.kernel.lock();
    work(&mut kernel).map_err(|failure| {
        kernel.fail::<()>(failure);
        guest::stopped()
    })
}
