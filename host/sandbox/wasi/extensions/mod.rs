//! The imports beyond WASI, which `guest-sdk` wraps for Rust and for C. `docs/reference/processes.md` defines them.

mod files;
mod processes;
mod signals;
mod threads;

use wasmtime::{Caller, Linker, Module};

use super::call::{self, Call, link_calls, link_waiting_calls};
use crate::sandbox::guest::Guest;
use crate::sandbox::kernel::{CallResult, ThreadStart};
use crate::sandbox::scheduler::pause;
use crate::sandbox::{fork, meter, parts};

const MODULE: &str = "forkflush";

pub(in crate::sandbox) fn is_imported_by(module: &Module, name: &str) -> bool {
    module.imports().any(|import| (import.module(), import.name()) == (MODULE, name))
}

pub(in crate::sandbox) fn define(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    link_calls! { linker:
        process_kill(target: i32, signal: u32);
        process_id(result: u32);
        process_usage(result: u32);
        spawn_output(stdout: u32, stderr: u32);
        signal_action(signal: u32, action: u32, result: u32);
        signal_take(result: u32);
        alarm(nanoseconds: u64, interval: u64, result: u32);
        thread_wake(key: u32, count: u32);
        thread_interrupt(address: u32, bits: u32);
        fd_pipe(result: u32);
        fd_dup(fd: u32, target: u32, is_exact: u32, result: u32);
        executable(path: u32, length: u32, change: u32, result: u32);
        path_executable(fd: u32, path: u32, length: u32, change: u32, result: u32);
        fd_executable(fd: u32, change: u32, result: u32);
    }
    link_waiting_calls! { linker:
        process_wait(child: i32, flags: u32, result: u32);
        thread_wait(key: u32, nanoseconds: u64);
        spawn(parts: u32, nanoseconds: u64, result: u32);
    }
    linker.func_wrap_async(MODULE, "process_spawn", |mut caller, (request, result): (u32, u32)| {
        Box::new(async move { start(&mut caller, |call| call.process_spawn(request, result)).await })
    })?;
    linker.func_wrap_async(MODULE, "process_exec", |mut caller, (request,): (u32,)| {
        Box::new(async move { start(&mut caller, |call| call.process_exec(request)).await })
    })?;
    linker.func_wrap_async(MODULE, "process_fork", |mut caller, (argument, is_job, result): (u32, u32, u32)| {
        Box::new(async move {
            let ready = caller.data().ready.clone();
            let stack = fork::stack_in_use(&mut caller);
            start(&mut caller, |call| call.process_fork(&ready, stack, argument, is_job != 0, result)).await
        })
    })?;
    let thread_spawn = |mut caller: Caller<'_, Guest>, stack_top: u32, argument: u32, result: u32| {
        let ready = caller.data().ready.clone();
        call::dispatch(&mut caller, |call| call.thread_spawn(&ready, ThreadStart { stack_top, argument }, result))
    };
    linker.func_wrap(MODULE, "thread_spawn", thread_spawn)?;
    linker.func_wrap_async(MODULE, "load_part", |mut caller, (number,): (u32,)| {
        Box::new(async move { parts::load(&mut caller, number).await })
    })?;
    linker.func_wrap_async(meter::SLICE_ENDED.0, meter::SLICE_ENDED.1, |_, ()| Box::new(pause()))?;
    Ok(())
}

/// Makes a call that starts a program. The scheduler then loads the program at once, before the caller can change its
/// file.
async fn start(
    caller: &mut Caller<'_, Guest>,
    handler: impl FnMut(&mut Call<'_>) -> CallResult<()>,
) -> wasmtime::Result<u32> {
    let result = call::serve_waiting(caller, handler).await;
    if result.is_ok() {
        pause().await;
    }
    call::error_number(result)
}
