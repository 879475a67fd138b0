//! A thread's WebAssembly instance, and how the fuel that it burns gets onto the ledger.
//!
//! wasmtime's own count never runs out. It is read each time that the guest leaves its code, and wasmtime is told to
//! give way when the slice is used up. The kernel does the rest.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use wasmtime::{AsContextMut, CallHook, Instance, Store, StoreContextMut, Trap};

use super::Convention;
use super::ending::{self, Ending};
use super::fork::{self, Image};
use super::kernel::{Failure, Interrupt, Kernel, ThreadStart};
use super::limiter::Growth;
use super::loader::{Linked, Ready};
use super::memory::{self, LinearMemory, Shared};
use super::shared_fault;
use super::threaded::{self, THREAD_ENTRY};
use super::wasi::preview2;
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
    /// What wasmtime's count was when it was last read.
    last_reading: u64,
    /// Fuel that is not charged. Setting an instance up uses fuel only on some hosts, so it must not be counted.
    allowance: u64,
    /// The start of the slice whose end wasmtime was last told.
    known_slice: u64,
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
            last_reading: u64::MAX,
            allowance: 0,
            known_slice: 0,
        }
    }

    pub fn new_live(ready: Ready, memory: Arc<Shared>) -> Self {
        Self { is_live: true, ..Self::new(ready, Some(memory)) }
    }

    pub fn into_store(self) -> Store<Self> {
        let engine = self.ready.engine().clone();
        let mut store = Store::new(&engine, self);
        store.limiter(|guest| guest);
        store.call_hook(on_crossing);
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
    restart_fuel(store, set_up_fuel)?;
    match linked {
        Linked::Module(module) => {
            let instance = module.instantiate_async(&mut *store).await?;
            end_set_up(store)?;
            store.data_mut().memory = instance.get_memory(&mut *store, "memory").map(LinearMemory::Own);
            enter(store, instance, entry).await
        }
        Linked::Threaded(program) => {
            let instance = program.instantiate(store).await?;
            end_set_up(store)?;
            let running = enter(store, instance, entry);
            if program.parts.is_empty() { running.await } else { shared_fault::as_trap(running).await }
        }
        Linked::Component(component) => {
            let command = component.instantiate_async(&mut *store).await?;
            end_set_up(store)?;
            Ok(command.wasi_cli_run().call_run(store).await?.is_err().into())
        }
    }
}

async fn enter(store: &mut Store<Guest>, instance: Instance, entry: Entry) -> wasmtime::Result<i32> {
    match entry {
        Entry::Start(convention) => convention.call(store, instance).await,
        Entry::Fork(image) => image.resume(store, instance).await,
        Entry::Thread(ThreadStart { stack_top, argument }) => {
            fork::set_stack_pointer(store, instance, stack_top)?;
            instance.get_typed_func::<u32, ()>(&mut *store, THREAD_ENTRY)?.call_async(store, argument).await?;
            Ok(0)
        }
    }
}

fn end_set_up(store: &mut Store<Guest>) -> wasmtime::Result<()> {
    store.data_mut().growth = Growth::CHARGED;
    set_allowance(&mut store.as_context_mut(), 0)
}

/// Starts wasmtime's count anew, and leaves so much of the next fuel uncharged.
pub(super) fn restart_fuel(store: &mut Store<Guest>, allowance: u64) -> wasmtime::Result<()> {
    store.set_fuel(u64::MAX)?;
    store.data_mut().last_reading = u64::MAX;
    store.data_mut().known_slice = 0;
    set_allowance(&mut store.as_context_mut(), allowance)
}

/// Leaves so much of the next fuel uncharged.
pub(super) fn set_allowance(store: &mut StoreContextMut<'_, Guest>, fuel: u64) -> wasmtime::Result<()> {
    store.data_mut().allowance = fuel;
    renew_slice(store)
}

/// Called whenever control passes between the guest and the host. The host's side includes wasmtime's own helpers,
/// such as those that grow a memory and that give way.
fn on_crossing(mut store: StoreContextMut<'_, Guest>, crossing: CallHook) -> wasmtime::Result<()> {
    match crossing {
        // wasmtime fills in a table by a call at the first use of each place, which may have been in another execution.
        CallHook::CallingHost if store.data().is_live => settle(&mut store, 0),
        CallHook::CallingHost => settle(&mut store, price::CALL),
        CallHook::ReturningFromWasm => settle(&mut store, 0),
        CallHook::CallingWasm => Ok(()),
        CallHook::ReturningFromHost => {
            let guest = store.data_mut();
            guest.count_shared_memory()?;
            let kernel = guest.kernel.lock();
            if kernel.has_ended() {
                return Err(stopped());
            }
            let has_paused = kernel.slice_start() != guest.known_slice;
            drop(kernel);
            if has_paused { renew_slice(&mut store) } else { Ok(()) }
        }
    }
}

/// Charges a live instance for a call of the kernel. Any other has paid as it left its code.
pub(super) fn charge_live_call(store: &mut StoreContextMut<'_, Guest>) -> wasmtime::Result<()> {
    if store.data().is_live { settle(store, price::CALL) } else { Ok(()) }
}

/// Puts the fuel that has been burnt since the last reading on the ledger.
fn settle(store: &mut StoreContextMut<'_, Guest>, extra: u64) -> wasmtime::Result<()> {
    let reading = store.get_fuel()?;
    let guest = store.data_mut();
    let burnt = std::mem::replace(&mut guest.last_reading, reading).saturating_sub(reading) + extra;
    let allowed = burnt.min(guest.allowance);
    guest.allowance -= allowed;
    let mut kernel = guest.kernel.lock();
    kernel.charge(burnt - allowed).map_err(|out_of_time| {
        kernel.fail::<()>(out_of_time);
        stopped()
    })
}

/// Tells wasmtime to give way at the end of the current slice, and interrupts the thread if that is due.
///
/// Compiled code keeps its count in a register, and reloads it only after a call or a pause. Anywhere else, it would
/// overwrite what this sets.
pub(super) fn renew_slice(store: &mut StoreContextMut<'_, Guest>) -> wasmtime::Result<()> {
    let guest = store.data_mut();
    let kernel = guest.kernel.lock();
    let interval = (kernel.left_of_slice() + guest.allowance).max(1);
    let is_new_slice = std::mem::replace(&mut guest.known_slice, kernel.slice_start()) != kernel.slice_start();
    let interrupt = if is_new_slice { kernel.due_interrupt() } else { None };
    drop(kernel);
    if let Some(interrupt) = interrupt {
        set_bits(store, interrupt);
    }
    store.fuel_async_yield_interval(Some(interval))
}

fn set_bits(store: &mut StoreContextMut<'_, Guest>, Interrupt { address, bits }: Interrupt) {
    let (bytes, _) = memory::bytes_and_guest(store);
    // The address was checked when it was given, and a memory never shrinks.
    for (byte, bits) in bytes[address as usize..].iter_mut().zip(bits.to_le_bytes()) {
        *byte |= bits;
    }
}
