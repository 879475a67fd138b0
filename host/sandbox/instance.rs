//! A thread's WebAssembly instance, from its making to its end.

use std::sync::Arc;

use wasmtime::{Instance, Store, Trap};

use super::convention::Convention;
use super::ending::Ending;
use super::fork::{self, ForkImage, STACK_POINTER};
use super::guest::{GrowthRules, Guest, KernelHandle, Linked, ReadyProgram, ThreadedModule};
use super::kernel::{Failure, Kernel, SharedKernel, ThreadStart};
use super::memory::{LinearMemory, MEMORY_IMPORT, SharedLinearMemory};
use super::{call_record, crash, exports, fuel, shared_fault};
use crate::common::Error;
use crate::ledger::price;

/// The export that a further thread starts in. It takes the number that `thread_spawn` was given.
const THREAD_ENTRY: &str = "forkflush_thread";

/// A program that is ready for its first turn.
pub(super) struct LoadedProgram {
    pub ready: ReadyProgram,
    pub entry: Entry,
    pub growth: GrowthRules,
    pub module_bytes: u64,
}

/// How a new instance is started.
pub(super) enum Entry {
    Start(Arc<Convention>),
    Fork(ForkImage),
    Thread(ThreadStart),
}

/// Returns a store that charges its guest for fuel and memory.
pub(super) fn new_store(guest: Guest) -> Store<Guest> {
    let engine = guest.ready.engine().clone();
    let mut store = Store::new(&engine, guest);
    store.limiter(|guest| guest);
    store.call_hook(fuel::on_crossing);
    store
}

/// Runs the kernel's current thread. Returns why its process ends, unless the thread is a further one that has simply
/// returned.
pub(super) async fn run(
    kernel: SharedKernel,
    loaded: LoadedProgram,
    shared: Option<Arc<SharedLinearMemory>>,
) -> Option<Failure> {
    let LoadedProgram { ready, entry, growth, module_bytes } = loaded;
    let guest = Guest { kernel: KernelHandle::of(kernel.clone()), growth, ..Guest::new(ready.clone(), shared) };
    let mut store = new_store(guest);
    let set_up_fuel = price::SPAWN / 2 + 2 * module_bytes;
    let is_further_thread = matches!(entry, Entry::Thread(_));
    match instantiate_and_call(&mut store, &ready.linked, entry, set_up_fuel).await {
        Ok(_) if is_further_thread => {
            kernel.lock().end_thread(store.data().own_bytes);
            None
        }
        Ok(code) => Some(Ending::Exit(code).into()),
        Err(error) => Some(explain_error(&mut kernel.lock(), &ready, &error)),
    }
}

/// Returns why the current process ends, given the error with which its guest was unwound.
pub(super) fn explain_error(kernel: &mut Kernel, ready: &ReadyProgram, error: &wasmtime::Error) -> Failure {
    if crash::is_machine_fault(error) {
        return Error::machine(format!("the machine has no memory for the command: {error:#}")).into();
    }
    if kernel.has_ended() {
        // The host stopped the guest. Only the first ending counts, so this one is ignored.
        return Ending::Exit(0).into();
    }
    // Nothing runs after the first process, so its crash is not made to look like a lack of time.
    if !kernel.is_first_process() {
        let has_overflowed = error.downcast_ref() == Some(&Trap::StackOverflow);
        let used_stack = if has_overflowed { ready.stack.bytes() as u64 } else { 0 };
        kernel.ledger().spend(price::CRASH + used_stack * price::MEMORY_BYTE);
    }
    Ending::Trap(crash::explain_crash(error)).into()
}

/// Returns the exit code.
async fn instantiate_and_call(
    store: &mut Store<Guest>,
    linked: &Linked,
    entry: Entry,
    set_up_fuel: u64,
) -> wasmtime::Result<i32> {
    match linked {
        Linked::Module(module) => {
            let instance = module.instantiate_async(&mut *store).await?;
            store.data_mut().growth = GrowthRules::CHARGED;
            store.data_mut().memory = instance.get_memory(&mut *store, "memory").map(LinearMemory::Own);
            fuel::start_module(store, instance).await?;
            enter(store, instance, entry).await
        }
        Linked::Threaded(threaded) => {
            let instance = instantiate_thread(threaded, store).await?;
            store.data_mut().growth = GrowthRules::CHARGED;
            fuel::start_module(store, instance).await?;
            let has_parts = !store.data().ready.parts.is_empty();
            let running = enter(store, instance, entry);
            if has_parts { shared_fault::as_trap(running).await } else { running.await }
        }
        Linked::Component(component) => {
            fuel::start_component(store, set_up_fuel)?;
            let command = component.instantiate_async(&mut *store).await?;
            store.data_mut().growth = GrowthRules::CHARGED;
            fuel::start_component(store, 0)?;
            Ok(command.wasi_cli_run().call_run(store).await?.is_err().into())
        }
    }
}

/// Makes the instance of one thread, over the shared memory that the store's guest has been given.
pub(super) async fn instantiate_thread(
    threaded: &ThreadedModule,
    store: &mut Store<Guest>,
) -> wasmtime::Result<Instance> {
    let Some(LinearMemory::Shared(shared)) = store.data().memory.clone() else {
        unreachable!("each thread is given its process's memory")
    };
    store.data_mut().count_shared_memory()?;
    let mut linker = threaded.linker.clone();
    linker.define(&*store, MEMORY_IMPORT.0, MEMORY_IMPORT.1, shared.memory.clone())?;
    let instance = linker.instantiate_async(&mut *store, &threaded.module).await?;
    let stack_top = instance.get_global(&mut *store, STACK_POINTER).and_then(|global| global.get(&mut *store).i32());
    store.data_mut().main_stack_top = stack_top.map(i32::cast_unsigned);
    Ok(instance)
}

/// Runs an instance from its entry, and returns the exit code.
async fn enter(store: &mut Store<Guest>, instance: Instance, entry: Entry) -> wasmtime::Result<i32> {
    match entry {
        Entry::Start(convention) => {
            let result = exports::call(&convention, store, instance).await;
            if convention.records_calls {
                call_record::save(store, instance)?;
            }
            result
        }
        Entry::Fork(image) => image.resume(store, instance).await,
        Entry::Thread(ThreadStart { stack_top, argument }) => {
            fork::set_stack_pointer(store, instance, stack_top)?;
            instance.get_typed_func::<u32, ()>(&mut *store, THREAD_ENTRY)?.call_async(store, argument).await?;
            Ok(0)
        }
    }
}
