//! Runs a module that imports a shared memory. Each of its threads is an instance of its own, over that one memory.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;

use parking_lot::Mutex;
use wasmtime::{Instance, Linker, MemoryType, Module, SharedMemory, Store};

use super::fork::STACK_POINTER;
use super::guest::{self, Entry, Guest, Loaded};
use super::kernel::{Failure, Kernel, MAIN_THREAD, ThreadId};
use super::limiter::Growth;
use super::loader::{Linked, Ready};
use super::memory::{LinearMemory, Shared};
use crate::common::Error;

/// The module and the name of the import.
pub(super) const MEMORY: (&str, &str) = ("env", "memory");
/// Takes the number that `thread_spawn` was given.
pub(super) const THREAD_ENTRY: &str = "forkflush_thread";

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
