//! Translates what guests import into calls of the kernel: WASI preview 1 here, [`preview2`] and our own
//! [`extensions`].

mod call;
mod descriptors;
mod environment;
pub(super) mod extensions;
mod io;
mod memory;
mod metadata;
mod paths;
pub(super) mod preview2;
mod time;

use call::{dispatch, link_calls, link_waiting_calls};
pub(super) use descriptors::FIRST_PREOPEN;
use wasmtime::{Caller, Linker};

use super::ending::Ending;
use super::guest::Guest;

const MODULE: &str = "wasi_snapshot_preview1";

pub(super) fn define(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    link_calls! { linker:
        args_get(pointers: u32, buffer: u32);
        args_sizes_get(count: u32, size: u32);
        environ_get(pointers: u32, buffer: u32);
        environ_sizes_get(count: u32, size: u32);
        random_get(buffer: u32, length: u32);
        clock_res_get(clock: u32, result: u32);
        clock_time_get(clock: u32, precision: u64, result: u32);
        fd_advise(fd: u32, offset: u64, length: u64, advice: u32);
        fd_allocate(fd: u32, offset: u64, length: u64);
        fd_close(fd: u32);
        fd_datasync(fd: u32);
        fd_fdstat_get(fd: u32, result: u32);
        fd_fdstat_set_flags(fd: u32, flags: u32);
        fd_fdstat_set_rights(fd: u32, base: u64, inheriting: u64);
        fd_filestat_get(fd: u32, result: u32);
        fd_filestat_set_size(fd: u32, size: u64);
        fd_filestat_set_times(fd: u32, accessed: u64, modified: u64, flags: u32);
        fd_pread(fd: u32, vectors: u32, count: u32, offset: u64, result: u32);
        fd_prestat_get(fd: u32, result: u32);
        fd_prestat_dir_name(fd: u32, buffer: u32, length: u32);
        fd_pwrite(fd: u32, vectors: u32, count: u32, offset: u64, result: u32);
        fd_readdir(fd: u32, buffer: u32, length: u32, cookie: u64, result: u32);
        fd_renumber(from: u32, to: u32);
        fd_seek(fd: u32, offset: i64, whence: u32, result: u32);
        fd_sync(fd: u32);
        fd_tell(fd: u32, result: u32);
        path_create_directory(fd: u32, path: u32, length: u32);
        path_filestat_get(fd: u32, lookup: u32, path: u32, length: u32, result: u32);
        path_readlink(fd: u32, path: u32, length: u32, buffer: u32, capacity: u32, result: u32);
        path_remove_directory(fd: u32, path: u32, length: u32);
        path_rename(from_fd: u32, from: u32, from_length: u32, to_fd: u32, to: u32, to_length: u32);
        path_symlink(target: u32, target_length: u32, fd: u32, path: u32, length: u32);
        path_unlink_file(fd: u32, path: u32, length: u32);
        proc_raise(signal: u32);
        sock_accept(fd: u32, flags: u32, result: u32);
        sock_recv(fd: u32, vectors: u32, count: u32, flags: u32, result: u32, result_flags: u32);
        sock_send(fd: u32, vectors: u32, count: u32, flags: u32, result: u32);
        sock_shutdown(fd: u32, how: u32);
    }
    link_waiting_calls! { linker:
        sched_yield();
        poll_oneoff(subscriptions: u32, events: u32, count: u32, result: u32);
        fd_read(fd: u32, vectors: u32, count: u32, result: u32);
        fd_write(fd: u32, vectors: u32, count: u32, result: u32);
    }
    paths::define_long_calls(linker)?;
    linker.func_wrap(MODULE, "proc_exit", |mut caller: Caller<'_, Guest>, code: i32| {
        // As on POSIX, only the low byte reaches whoever waits.
        dispatch(&mut caller, |_| Err(Ending::Exit(code & 0xff).into())).map(drop)
    })?;
    Ok(())
}
