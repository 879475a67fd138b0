//! A thread's WebAssembly instance, from its making to its end.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use wasmtime::{Instance, Store, Trap};

use super::ending::{self, Ending};
use super::fork::{self, Image};
use super::fuel::{self, FuelCount};
use super::kernel::{Failure, Kernel, ThreadStart};
use super::limiter::Growth;
use super::loader::{Linked, Ready};
use super::memory::{LinearMemory, Shared};
use super::shared_fault;
use super::threaded::{self, THREAD_ENTRY};
use super::wasi::preview2;
use super::{Convention, call_record};
use crate::common::Error;
use crate::ledger::price;

/// What wasmtime keeps for the host.
pub(super) struct Guest {
    pub kernel: KernelHandle,
    /// The instance serves many executions, and what it did in the earlier ones must change no charge.
    pub is_live: bool,
    /// A live instance has made room for exceptions. Collecting those gives way, at moments that depend on all earlier ones.
    pub has_thrown: bool,
    /// The numbers of the runtime's further parts that it has.
    pub linked_parts: BTreeSet<u32>,
    /// A component's memory is reached only through wasmtime.
    pub memory: Option<LinearMemory>,
    /// Where the main thread's stack begins in a shared memory.
    pub main_stack_top: Option<u32>,
    /// What this instance has taken of the ledger's memory, apart from a shared one.
    pub own_bytes: u64,
    pub is_component: bool,
    /// The program, for a fork to make another instance of.
    pub ready: Ready,
    pub preview2: preview2::Resources,
    pub growth: Growth,
    pub fuel: FuelCount,
}

/// The kernel of a guest's execution. A live instance has none between two calls.
#[derive(Default)]
pub(super) struct KernelHandle(Option<Arc<Mutex<Kernel>>>);

impl KernelHandle {
    pub fn of(kernel: Arc<Mutex<Kernel>>) -> Self {
        Self(Some(kernel))
    }

    pub fn lock(&self) -> MutexGuard<'_, Kernel> {
        self.0.as_ref().expect("a guest runs only in an execution").lock()
    }
}

impl Guest {
    fn new(ready: Ready, shared: Option<Arc<Shared>>) -> Self {
        Self {
            kernel: KernelHandle::default(),
            is_live: false,
            has_thrown: false,
            linked_parts: BTreeSet::new(),
            memory: shared.map(LinearMemory::Shared),
            main_stack_top: None,
            own_bytes: 0,
            is_component: matches!(ready.linked, Linked::Component(_)),
            ready,
            preview2: preview2::Resources::default(),
            growth: Growth::CHARGED,
            fuel: FuelCount::NEW,
        }
    }

    pub fn new_live(ready: Ready, memory: Arc<Shared>) -> Self {
        Self { is_live: true, ..Self::new(ready, Some(memory)) }
    }

    pub fn into_store(self) -> Store<Self> {
        let engine = self.ready.engine().clone();
        let mut store = Store::new(&engine, self);
        store.limiter(|guest| guest);
        store.call_hook(fuel::on_crossing);
        store
    }
}

/// A program that is ready for its first turn.
pub(super) struct Loaded {
    pub ready: Ready,
    pub entry: Entry,
    pub growth: Growth,
    pub module_bytes: u64,
}

/// How a new instance is set going.
pub(super) enum Entry {
    Start(Arc<Convention>),
    Fork(Image),
    Thread(ThreadStart),
}

/// The error that unwinds a guest. The kernel has recorded why.
pub(super) fn stopped() -> wasmtime::Error {
    wasmtime::Error::msg("stopped by the host")
}

/// Runs a program as the kernel's current process, and returns the reason for its end.
pub(super) async fn run(kernel: Arc<Mutex<Kernel>>, loaded: Loaded) -> Failure {
    match loaded.ready.linked.clone() {
        Linked::Threaded(program) => threaded::run(kernel, program, loaded).await,
        _ => run_instance(kernel, loaded, None).await.expect("only a further thread ends without its process"),
    }
}

/// Runs the kernel's current thread. Returns the reason for its process's end, if that ends with it.
pub(super) async fn run_instance(
    kernel: Arc<Mutex<Kernel>>,
    loaded: Loaded,
    shared: Option<Arc<Shared>>,
) -> Option<Failure> {
    let Loaded { ready, entry, growth, module_bytes } = loaded;
    let mut store =
        Guest { kernel: KernelHandle::of(kernel.clone()), growth, ..Guest::new(ready.clone(), shared) }.into_store();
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

pub(super) fn explain_error(kernel: &mut Kernel, ready: &Ready, error: &wasmtime::Error) -> Failure {
    if ending::is_machine_fault(error) {
        return Error::machine(format!("the machine has no memory for the command: {error:#}")).into();
    }
    if kernel.has_ended() {
        // The host stopped it, and only the first ending counts.
        return Ending::Exit(0).into();
    }
    // Nothing runs after the first process, so its crash is not made to look like a lack of time.
    if !kernel.is_first_process() {
        let has_overflowed = error.downcast_ref() == Some(&Trap::StackOverflow);
        let used_stack = if has_overflowed { ready.stack.bytes() as u64 } else { 0 };
        kernel.ledger().spend(price::CRASH + used_stack * price::MEMORY_BYTE);
    }
    Ending::Trap(ending::explain_crash(error)).into()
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
            store.data_mut().growth = Growth::CHARGED;
            store.data_mut().memory = instance.get_memory(&mut *store, "memory").map(LinearMemory::Own);
            fuel::start_module(store, instance).await?;
            enter(store, instance, entry).await
        }
        Linked::Threaded(program) => {
            let instance = program.instantiate(store).await?;
            store.data_mut().growth = Growth::CHARGED;
            fuel::start_module(store, instance).await?;
            let has_parts = !store.data().ready.parts.is_empty();
            let running = enter(store, instance, entry);
            if has_parts { shared_fault::as_trap(running).await } else { running.await }
        }
        Linked::Component(component) => {
            fuel::start_component(store, set_up_fuel)?;
            let command = component.instantiate_async(&mut *store).await?;
            store.data_mut().growth = Growth::CHARGED;
            fuel::start_component(store, 0)?;
            Ok(command.wasi_cli_run().call_run(store).await?.is_err().into())
        }
    }
}

async fn enter(store: &mut Store<Guest>, instance: Instance, entry: Entry) -> wasmtime::Result<i32> {
    match entry {
        Entry::Start(convention) => {
            let result = convention.call(store, instance).await;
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
