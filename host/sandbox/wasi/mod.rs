//! WASI: preview 1 here, and [`preview2`] on the same descriptors.
//!
//! Every call is charged fuel by its arguments and results, never by what it cost the host.

mod descriptors;
mod environment;
mod errno;
mod io;
mod memory;
mod metadata;
mod paths;
pub(super) mod preview2;
mod time;

use descriptors::Descriptor;
pub(super) use descriptors::Descriptors;
use errno::Failure;
pub(super) use errno::{CallResult, Errno};
use memory::GuestMemory;
use wasmtime::{AsContextMut, Caller, Linker};

use super::Outcome;
use super::process::{Process, State, Stop};
use super::world::{START_TIME, World};
use crate::common::units::Fuel;

const MODULE: &str = "wasi_snapshot_preview1";

const FUEL_PER_CALL: u64 = 1_000;
const FUEL_PER_BYTE: u64 = 4;
const FUEL_PER_NAME: u64 = 2_000;
/// A call restarts the count to the next yield, so a guest that calls often is watched from here.
const CALLS_BETWEEN_CHECKS: u64 = 64;

/// One host call in progress.
pub(super) struct Call<'a> {
    pub memory: GuestMemory<'a>,
    pub process: &'a mut State,
    pub world: &'a mut World,
    fuel_left: u64,
}

impl Call<'_> {
    /// The fuel that the whole execution has used.
    pub fn now(&self) -> u64 {
        self.process.time.end - self.fuel_left
    }

    pub fn charge(&mut self, fuel: u64) -> CallResult<()> {
        self.fuel_left = self.fuel_left.checked_sub(fuel).ok_or(Stop::Limit(Outcome::Time))?;
        Ok(())
    }

    pub fn charge_bytes(&mut self, count: u64) -> CallResult<()> {
        self.charge(count.saturating_mul(FUEL_PER_BYTE))
    }

    fn metered<T>(&mut self, handler: impl FnOnce(&mut Self) -> CallResult<T>) -> CallResult<T> {
        self.process.host_calls += 1;
        if self.process.host_calls.is_multiple_of(CALLS_BETWEEN_CHECKS) {
            self.world.check_host().map_err(Stop::Host)?;
        }
        let owed = std::mem::take(&mut self.process.fuel_owed);
        self.charge(FUEL_PER_CALL + owed)?;
        self.world.vfs.now = START_TIME + self.now() / Fuel::PER_NANOSECOND;
        self.world.vfs.names_handled = 0;
        let result = handler(self);
        if !matches!(result, Err(Failure::Stop(_))) {
            self.charge(self.world.vfs.names_handled * FUEL_PER_NAME)?;
        }
        result
    }
}

/// Runs a host call. The outer error ends the guest, and the inner one is the guest's to handle.
fn serve<T>(
    store: &mut impl AsContextMut<Data = Process>,
    handler: impl FnOnce(&mut Call<'_>) -> CallResult<T>,
) -> wasmtime::Result<Result<T, Errno>> {
    let mut store = store.as_context_mut();
    let fuel_left = store.get_fuel()?;
    let (bytes, process) = match store.data().memory {
        Some(memory) => memory.data_and_store_mut(&mut store),
        None => (&mut [][..], store.data_mut()),
    };
    let mut world = process.world.lock();
    let mut call = Call { memory: GuestMemory(bytes), process: &mut process.state, world: &mut world, fuel_left };
    let result = match call.metered(handler) {
        Ok(value) => Ok(Ok(value)),
        Err(Failure::Errno(errno)) => Ok(Err(errno)),
        Err(Failure::Quota(kind)) => {
            call.world.note_quota(kind);
            Ok(Err(Errno::NoSpace))
        }
        Err(Failure::Stop(reason)) => Err(call.process.stop(reason)),
    };
    let fuel_left = call.fuel_left;
    drop(world);
    store.set_fuel(fuel_left)?;
    result
}

/// Runs a module's host call, and returns its error number.
pub(super) fn dispatch(
    caller: &mut Caller<'_, Process>,
    handler: impl FnOnce(&mut Call<'_>) -> CallResult<()>,
) -> wasmtime::Result<u32> {
    Ok(serve(caller, handler)?.map_or_else(|errno| errno as u32, |()| 0))
}

/// Links each function to the method of [`Call`] that has its name.
macro_rules! link {
    ($linker:ident: $($name:ident($($argument:ident: $type:ty),*);)*) => {$(
        $linker.func_wrap(MODULE, stringify!($name), |mut caller: Caller<'_, Process>, $($argument: $type),*| {
            dispatch(&mut caller, |call| call.$name($($argument),*))
        })?;
    )*};
}

pub(super) fn define(linker: &mut Linker<Process>) -> wasmtime::Result<()> {
    link! { linker:
        args_get(pointers: u32, buffer: u32);
        args_sizes_get(count: u32, size: u32);
        environ_get(pointers: u32, buffer: u32);
        environ_sizes_get(count: u32, size: u32);
        random_get(buffer: u32, length: u32);
        clock_res_get(clock: u32, result: u32);
        clock_time_get(clock: u32, precision: u64, result: u32);
        poll_oneoff(subscriptions: u32, events: u32, count: u32, result: u32);
        sched_yield();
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
        fd_read(fd: u32, vectors: u32, count: u32, result: u32);
        fd_readdir(fd: u32, buffer: u32, length: u32, cookie: u64, result: u32);
        fd_renumber(from: u32, to: u32);
        fd_seek(fd: u32, offset: i64, whence: u32, result: u32);
        fd_sync(fd: u32);
        fd_tell(fd: u32, result: u32);
        fd_write(fd: u32, vectors: u32, count: u32, result: u32);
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
    paths::define_long_calls(linker)?;
    linker.func_wrap(MODULE, "proc_exit", |mut caller: Caller<'_, Process>, code: i32| {
        // As on POSIX, only the low byte reaches whoever waits.
        dispatch(&mut caller, |_| Err(Stop::Exit(code & 0xff).into())).map(drop)
    })?;
    Ok(())
}
