//! Runs a module that imports a shared memory. Each of its threads is an instance of its own, over that one memory.
//!
//! Such a runtime may also be cut into parts, which are compiled and linked into a thread when it first calls them.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;

use parking_lot::Mutex;
use wasmtime::{
    AsContextMut, Caller, Extern, Instance, Linker, MemoryType, Module, SharedMemory, Store, StoreContextMut,
    format_err,
};

use super::Code;
use super::fork::STACK_POINTER;
use super::guest::{self, Entry, Guest, Loaded};
use super::kernel::{CallResult, Failure, Kernel, MAIN_THREAD, ThreadId};
use super::limiter::Growth;
use super::loader::{Linked, Ready};
use super::memory::{LinearMemory, Shared};
use super::program::LoadError;
use crate::common::Error;
use crate::ledger::price;

/// The module and the name of the import.
pub(super) const MEMORY: (&str, &str) = ("env", "memory");
/// Takes the number that `thread_spawn` was given.
pub(super) const THREAD_ENTRY: &str = "forkflush_thread";
/// More than filling in a part's places in the table can take. That uses fuel only on some hosts, so it is not counted.
const PART_SET_UP_FUEL: u64 = 5_000_000;

/// It ends with the reason for its process's end, if that ends with it.
type RunningThread = Pin<Box<dyn Future<Output = Option<Failure>> + Send>>;

pub(super) struct Threaded {
    pub module: Module,
    /// It has every import but the memory.
    pub linker: Linker<Guest>,
    pub memory_type: MemoryType,
    pub module_bytes: u64,
    /// How many of those bytes each thread pays for.
    pub priced_bytes: u64,
    pub parts: Arc<[Code]>,
}

/// Runs the threads of the kernel's current process, and returns the reason for its end.
pub(super) async fn run(kernel: Arc<Mutex<Kernel>>, program: Arc<Threaded>, loaded: Loaded) -> Failure {
    let memory = match program.new_memory() {
        Ok(memory) => memory,
        Err(error) => return Error::machine(format!("the machine has no memory for the command: {error:#}")).into(),
    };
    let ready = loaded.ready.clone();
    let main_thread = Box::pin(guest::run_instance(kernel.clone(), loaded, Some(memory.clone())));
    run_threads(kernel, ready, memory, main_thread).await
}

/// The same, given the code of the main thread.
pub(super) async fn run_threads(
    kernel: Arc<Mutex<Kernel>>,
    ready: Ready,
    memory: Arc<Shared>,
    main_thread: RunningThread,
) -> Failure {
    let Linked::Threaded(program) = &ready.linked else { unreachable!("only such a program has a shared memory") };
    let module_bytes = program.module_bytes;
    let run_thread = |loaded| Box::pin(guest::run_instance(kernel.clone(), loaded, Some(memory.clone())));
    let mut threads: BTreeMap<ThreadId, RunningThread> = BTreeMap::from([(MAIN_THREAD, main_thread)]);
    std::future::poll_fn(|context| {
        let (id, start) = {
            let mut kernel = kernel.lock();
            (kernel.thread().id, kernel.thread_mut().start.take())
        };
        if let Some(start) = start {
            let (ready, entry) = (ready.clone(), Entry::Thread(start));
            threads.insert(id, run_thread(Loaded { ready, entry, growth: Growth::CHARGED, module_bytes }));
        }
        match threads.get_mut(&id).expect("a thread is made before its first turn").as_mut().poll(context) {
            Poll::Ready(Some(failure)) => return Poll::Ready(failure),
            Poll::Ready(None) => drop(threads.remove(&id)),
            Poll::Pending => {}
        }
        Poll::Pending
    })
    .await
}

impl Threaded {
    pub fn new_memory(&self) -> wasmtime::Result<Arc<Shared>> {
        SharedMemory::new(self.module.engine(), self.memory_type.clone()).map(Shared::new)
    }

    pub async fn instantiate(&self, store: &mut Store<Guest>) -> wasmtime::Result<Instance> {
        let Some(LinearMemory::Shared(shared)) = store.data().memory.clone() else {
            unreachable!("each thread is given its process's memory")
        };
        store.data_mut().count_shared_memory()?;
        let mut linker = self.linker.clone();
        linker.define(&*store, MEMORY.0, MEMORY.1, shared.memory.clone())?;
        let instance = linker.instantiate_async(&mut *store, &self.module).await?;
        let stack_top = instance.get_global(&mut *store, STACK_POINTER).and_then(|it| it.get(&mut *store).i32());
        store.data_mut().main_stack_top = stack_top.map(i32::cast_unsigned);
        Ok(instance)
    }
}

/// Links a part into the calling thread. The part imports the caller's exports, and puts its functions in their table.
pub(super) async fn load_part(caller: &mut Caller<'_, Guest>, number: u32) -> wasmtime::Result<()> {
    stop_on_failure(caller.data(), |kernel| kernel.charge(price::PART))?;
    let module = compile_part(caller.data(), number)?;
    let imports = imports_of(&module, |name| caller.get_export(name))?;
    guest::set_allowance(&mut caller.as_context_mut(), PART_SET_UP_FUEL)?;
    link_part(caller.as_context_mut(), number, &module, &imports).await?;
    guest::set_allowance(&mut caller.as_context_mut(), 0)
}

pub(super) fn compile_part(guest: &Guest, number: u32) -> wasmtime::Result<Module> {
    let code = guest.ready.parts().get(number as usize).ok_or_else(|| format_err!("it has no part {number}"))?;
    stop_on_failure(guest, |kernel| {
        let (canonical_nans, cancel) = (kernel.limits().canonical_nans, kernel.backstop.cancel.clone());
        let loaded = kernel.backstop.excusing(|| kernel.sandbox.load_part(code, canonical_nans, &cancel));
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

pub(super) async fn link_part(
    mut store: StoreContextMut<'_, Guest>,
    number: u32,
    part: &Module,
    imports: &[Extern],
) -> wasmtime::Result<()> {
    Instance::new_async(&mut store, part, imports).await?;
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
