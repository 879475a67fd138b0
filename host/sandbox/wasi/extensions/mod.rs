//! The imports beyond WASI, which `guest-sdk` wraps for Rust and for C. `docs/processes.md` defines them.

mod files;
mod processes;
mod signals;

use wasmtime::{Caller, Linker, Module};

use super::call::{self, link_calls, link_waiting_calls};
use crate::sandbox::guest::Guest;
use crate::sandbox::scheduler::pause;

const MODULE: &str = "forkflush";

pub(in crate::sandbox) fn is_imported_by(module: &Module, name: &str) -> bool {
    module.imports().any(|import| (import.module(), import.name()) == (MODULE, name))
}

pub(in crate::sandbox) fn define(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    link_calls! { linker:
        process_kill(target: i32, signal: u32);
        process_id(result: u32);
        spawn_output(stdout: u32, stderr: u32);
        signal_action(signal: u32, action: u32, result: u32);
        signal_take(result: u32);
        alarm(nanoseconds: u64, interval: u64, result: u32);
        fd_pipe(result: u32);
        fd_dup(fd: u32, target: u32, is_exact: u32, result: u32);
        executable(path: u32, length: u32, change: u32, result: u32);
        path_executable(fd: u32, path: u32, length: u32, change: u32, result: u32);
        fd_executable(fd: u32, change: u32, result: u32);
    }
    link_waiting_calls! { linker:
        process_wait(child: i32, flags: u32, result: u32);
        spawn(parts: u32, nanoseconds: u64, result: u32);
    }
    linker.func_wrap_async(MODULE, "process_spawn", |mut caller, (request, result): (u32, u32)| {
        Box::new(async move {
            let errno = call::dispatch(&mut caller, |call| call.process_spawn(request, result))?;
            if errno == 0 {
                // The scheduler loads the child now, before the caller can change the child's file.
                pause().await;
            }
            Ok(errno)
        })
    })?;
    Ok(())
}
