//! Runs a process's program. If its module imports a shared memory, each thread is an instance of its own over that one
//! memory.

use std::collections::BTreeMap;
use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;

use super::fork::ForkImage;
use super::guest::{GrowthRules, Linked, ReadyProgram};
use super::instance::{self, Entry, LoadedProgram};
use super::kernel::{Failure, MAIN_THREAD, SharedKernel, StartFork, ThreadId};
use super::memory::SharedLinearMemory;
use crate::common::Error;

/// A thread's code. The future returns why the process ends, if the process ends with the thread.
type ThreadFuture = Pin<Box<dyn Future<Output = Option<Failure>> + Send>>;

/// Runs a program as the kernel's current process, and returns why the process ends.
pub(super) async fn run(kernel: SharedKernel, loaded: LoadedProgram) -> Failure {
    let Linked::Threaded(threaded) = &loaded.ready.linked else {
        return instance::run(kernel, loaded, None).await.expect("only a further thread ends without its process");
    };
    let memory = match threaded.new_memory() {
        Ok(memory) => memory,
        Err(error) => return Error::machine(format!("the machine has no memory for the command: {error:#}")).into(),
    };
    let ready = loaded.ready.clone();
    let main_thread = Box::pin(instance::run(kernel.clone(), loaded, Some(memory.clone())));
    run_threads(kernel, ready, memory, main_thread).await
}

/// Returns what the scheduler needs to start a forked child from its parent's image.
pub(super) fn start_fork(image: ForkImage) -> StartFork {
    // As with a native stack, the part of the stack in memory that is not yet reached is outside the limit on memory.
    let growth = GrowthRules { uncounted_bytes: image.stack.first_used.into(), costs_time: false };
    let ready = image.ready.clone();
    let module_bytes = image.memory.len() as u64;
    let loaded = LoadedProgram { ready, entry: Entry::Fork(image), growth, module_bytes };
    Box::new(move |kernel| Box::pin(run(kernel, loaded)))
}

/// Runs the threads of the kernel's current process, given the main thread's code. Returns why the process ends.
pub(super) async fn run_threads(
    kernel: SharedKernel,
    ready: ReadyProgram,
    memory: Arc<SharedLinearMemory>,
    main_thread: ThreadFuture,
) -> Failure {
    let Linked::Threaded(threaded) = &ready.linked else { unreachable!("only such a program has a shared memory") };
    let module_bytes = threaded.module_bytes;
    let run_thread = |loaded| Box::pin(instance::run(kernel.clone(), loaded, Some(memory.clone())));
    let mut threads: BTreeMap<ThreadId, ThreadFuture> = BTreeMap::from([(MAIN_THREAD, main_thread)]);
    std::future::poll_fn(|context| {
        let (id, start) = {
            let mut kernel = kernel.lock();
            (kernel.thread().id, kernel.thread_mut().start.take())
        };
        if let Some(start) = start {
            let ready = ready.clone();
            let entry = Entry::Thread(start);
            threads.insert(id, run_thread(LoadedProgram { ready, entry, growth: GrowthRules::CHARGED, module_bytes }));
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
