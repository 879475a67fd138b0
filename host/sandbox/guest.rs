//! The host's state for one instance, and the linked program that an instance is made from.
//!
//! The two are in one file because each type names the other: a program is linked for a [`Guest`], and a guest keeps
//! its program.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::MutexGuard;
use slab::Slab;
use wasmtime::component::ResourceTable;
use wasmtime::{Engine, Global, InstancePre, Linker, MemoryType, Module, SharedMemory, StoreContextMut, format_err};
use wasmtime_wasi::WasiCtx;
use wasmtime_wasi::p2::bindings::CommandPre;

use super::engine::Dialect;
use super::kernel::{Awaited, CallResult, Failure, Kernel, SharedKernel};
use super::memory::{LinearMemory, SharedLinearMemory};
use super::native::NativeCache;
use super::program::Code;
use super::stack::Stack;

/// The data of a wasmtime store, which holds the instance of one thread.
pub(super) struct Guest {
    pub kernel: KernelHandle,
    /// The instance serves many executions, and what it did in the earlier ones must change no charge.
    pub is_live: bool,
    /// A live instance has made room for exceptions. wasmtime gives way as it collects exceptions, at moments that
    /// depend on all earlier exceptions.
    pub has_thrown: bool,
    /// The numbers of the runtime's further parts that are linked into this instance.
    pub linked_parts: BTreeSet<u32>,
    /// The module's memory. A component's memory is reached only through wasmtime.
    pub memory: Option<LinearMemory>,
    /// Where the main thread's stack begins in a shared memory.
    pub main_stack_top: Option<u32>,
    /// What this instance has taken of the ledger's memory, apart from a shared one.
    pub own_bytes: u64,
    pub is_component: bool,
    /// The program, for a fork to make another instance of.
    pub ready: ReadyProgram,
    pub preview2: ComponentResources,
    pub growth: GrowthRules,
    pub fuel: FuelCount,
}

/// The kernel of a guest's execution. A live instance has none between two calls.
#[derive(Default)]
pub(super) struct KernelHandle(Option<SharedKernel>);

impl KernelHandle {
    pub fn of(kernel: SharedKernel) -> Self {
        Self(Some(kernel))
    }

    pub fn lock(&self) -> MutexGuard<'_, Kernel> {
        self.0.as_ref().expect("a guest runs only in an execution").lock()
    }
}

impl Guest {
    pub fn new(ready: ReadyProgram, shared: Option<Arc<SharedLinearMemory>>) -> Self {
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
            preview2: ComponentResources::default(),
            growth: GrowthRules::CHARGED,
            fuel: FuelCount::NEW,
        }
    }

    /// Does work in the kernel that the guest did not ask for, and so cannot see fail. Any failure unwinds the guest.
    pub fn call_kernel<T>(&self, work: impl FnOnce(&mut Kernel) -> CallResult<T>) -> wasmtime::Result<T> {
        let mut kernel = self.kernel.lock();
        work(&mut kernel).map_err(|failure| stop(&mut kernel, failure))
    }

    pub fn new_live(ready: ReadyProgram, memory: Arc<SharedLinearMemory>) -> Self {
        Self { is_live: true, ..Self::new(ready, Some(memory)) }
    }
}

/// A program that is compiled and linked, so that instances can be made of it.
#[derive(Clone)]
pub(super) struct ReadyProgram {
    pub linked: Linked,
    pub stack: Stack,
    pub dialect: Dialect,
    /// The further parts of a runtime, which its core asks for by number.
    pub parts: Arc<[Code]>,
    /// Where the native code of the parts comes from.
    pub native: Arc<NativeCache>,
    /// The program is a C program, with a second stack in its memory.
    pub has_stack_in_memory: bool,
    /// The program can put a descriptor at a number of its choice.
    pub moves_descriptors: bool,
    /// The program is a runtime's, and needs none of the few deep stacks.
    pub may_fork: bool,
}

#[derive(Clone)]
pub(super) enum Linked {
    Module(InstancePre<Guest>),
    Threaded(Arc<ThreadedModule>),
    Component(CommandPre<Guest>),
}

impl ReadyProgram {
    pub fn engine(&self) -> &Engine {
        match &self.linked {
            Linked::Module(module) => module.module().engine(),
            Linked::Threaded(threaded) => threaded.module.engine(),
            Linked::Component(command) => command.engine(),
        }
    }
}

/// A module that imports a shared memory, and so can have threads.
pub(super) struct ThreadedModule {
    pub module: Module,
    /// Has every import but the memory.
    pub linker: Linker<Guest>,
    pub memory_type: MemoryType,
    pub module_bytes: u64,
    /// How many of those bytes each thread pays for.
    pub priced_bytes: u64,
}

impl ThreadedModule {
    pub fn new_memory(&self) -> wasmtime::Result<Arc<SharedLinearMemory>> {
        SharedMemory::new(self.module.engine(), self.memory_type.clone()).map(SharedLinearMemory::new)
    }
}

/// How new memory is counted. Only what a program is given at its start is ever exempt.
pub(super) struct GrowthRules {
    /// How many more bytes are exempt. A C program has a second stack in its memory, which it must reserve whole
    /// although it seldom uses any.
    pub uncounted_bytes: u64,
    pub costs_time: bool,
}

impl GrowthRules {
    pub const CHARGED: Self = Self { uncounted_bytes: 0, costs_time: true };

    /// Returns how many of these new bytes are counted, and uses up the exemption for the rest.
    pub fn counted(&mut self, bytes: u64) -> u64 {
        let exempt = bytes.min(self.uncounted_bytes);
        self.uncounted_bytes -= exempt;
        bytes - exempt
    }
}

/// What the host knows of a guest's count of fuel: see `fuel.rs`.
pub(super) struct FuelCount {
    pub source: FuelSource,
    /// What the count was when it was last read or set.
    pub last_reading: i64,
    /// The start of the slice whose end the guest was last told.
    pub known_slice: u64,
    /// A further part of the runtime is being linked in, which has a flat price.
    pub is_linking: bool,
}

/// Where a guest's count of fuel is read.
#[derive(Clone, Copy)]
pub(super) enum FuelSource {
    /// A module that is still being instantiated, and so has run none of its code.
    NotYetKnown,
    /// The counter that the meter has added to a module.
    Counter(Global),
    /// wasmtime's own count, for a component. Instantiating one uses fuel only on some hosts, so `allowance` is left
    /// uncharged.
    Engine { allowance: u64 },
}

impl FuelCount {
    pub const NEW: Self = Self { source: FuelSource::NotYetKnown, last_reading: 0, known_slice: 0, is_linking: false };
}

/// What a component holds beside its descriptors.
#[derive(Default)]
pub(super) struct ComponentResources {
    pub pollables: Slab<Awaited>,
    /// The context that wasmtime-wasi's own functions ask for. It allows nothing, and is made on first use.
    pub closed_context: Option<Box<(WasiCtx, ResourceTable)>>,
}

/// Records a failure of the current process, and returns the error that unwinds its guest.
pub(super) fn stop(kernel: &mut Kernel, failure: Failure) -> wasmtime::Error {
    kernel.fail(failure);
    stopped()
}

/// Returns the error that unwinds a guest. The kernel has recorded why.
pub(super) fn stopped() -> wasmtime::Error {
    wasmtime::Error::msg("stopped by the host")
}

/// Returns the guest's memory and its state together. The memory is empty if the guest is a component, or exports none.
pub(super) fn bytes_and_guest<'a>(store: &'a mut StoreContextMut<'_, Guest>) -> (&'a mut [u8], &'a mut Guest) {
    match &store.data().memory {
        None => (&mut [], store.data_mut()),
        Some(LinearMemory::Own(memory)) => { *memory }.data_and_store_mut(store),
        Some(LinearMemory::Shared(shared)) => {
            let cells = shared.memory.data();
            let start = cells.as_ptr().cast::<u8>().cast_mut();
            let length = cells.len();
            // SAFETY: the bytes are in cells, and a shared memory never moves or shrinks. This store keeps it alive.
            // The other stores that have it are threads of one process, which one host thread runs in turn, and no
            // caller holds the slice while it awaits. So nothing else touches the bytes meanwhile.
            #[expect(unsafe_code, reason = "wasmtime cannot know that threads take turns")]
            let bytes = unsafe { std::slice::from_raw_parts_mut(start, length) };
            (bytes, store.data_mut())
        }
    }
}

pub(super) fn write_memory(store: &mut StoreContextMut<'_, Guest>, address: u32, bytes: &[u8]) -> wasmtime::Result<()> {
    let (memory, _) = bytes_and_guest(store);
    let target = memory.get_mut(address as usize..).and_then(|rest| rest.get_mut(..bytes.len()));
    target.ok_or_else(|| format_err!("it exports no memory, or too small a one"))?.copy_from_slice(bytes);
    Ok(())
}
