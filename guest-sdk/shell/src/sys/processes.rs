//! The calls on processes that only a shell needs. The others are in `guest_sdk`.

use std::ffi::OsStr;
use std::io;
use std::time::Duration;

use super::check;

pub type Pid = i32;

/// The pid of an execution's first process. When that process ends, all others are stopped.
pub const FIRST_PID: Pid = 2;

pub struct Ended {
    pub pid: Pid,
    /// The exit code, or 128 more than the number of a signal.
    pub status: i32,
    pub signal: Option<u32>,
}

#[link(wasm_import_module = "forkflush")]
unsafe extern "C" {
    fn process_fork(argument: *mut (), is_job: u32, pid: &mut Pid) -> i32;
    fn signal_action(signal: u32, action: u32, earlier: &mut u32) -> i32;
    fn process_wait(pid: Pid, flags: u32, result: &mut [i32; 3]) -> i32;
}

type Work<'a> = &'a mut dyn FnMut() -> i32;

/// Runs `work` in a new process that has a copy of this process's memory. The result of `work` is the child's exit
/// code. With `is_job`, the call first waits for room if many processes are already alive.
pub fn fork(is_job: bool, mut work: Work<'_>) -> io::Result<Pid> {
    let mut pid = 0;
    // SAFETY: the host writes only `pid`, and hands the first argument to `forkflush_forked` in the copy.
    check(unsafe { process_fork((&raw mut work).cast(), is_job.into(), &mut pid) }).map(|()| pid)
}

/// The entry point of a forked child. The parent's stack frames are still in the child's memory, but never resume.
#[unsafe(no_mangle)]
unsafe extern "C" fn forkflush_forked(argument: *mut ()) -> i32 {
    // SAFETY: this is the address that `fork` gave.
    unsafe { (*argument.cast::<Work<'_>>())() }
}

/// Waits for `child`, or for any child if it is `None`. A caught signal interrupts the wait.
pub fn wait(child: Option<Pid>) -> io::Result<Ended> {
    Ok(ask(child, 0)?.expect("the call waits until a child has ended"))
}

/// Returns a child that has ended and has not been waited for, without blocking.
pub fn next_ended() -> Option<Ended> {
    const DO_NOT_WAIT: u32 = 1;
    ask(None, DO_NOT_WAIT).ok().flatten()
}

fn ask(child: Option<Pid>, flags: u32) -> io::Result<Option<Ended>> {
    let mut result = [0; 3];
    // SAFETY: the host writes only `result`.
    check(unsafe { process_wait(child.unwrap_or(-1), flags, &mut result) })?;
    let [pid, status, signal] = result;
    Ok((pid != 0).then_some(Ended { pid, status, signal: (signal != 0).then_some(signal.cast_unsigned()) }))
}

/// Returns the CPU time of this process, and that of its children that have ended.
pub fn cpu_times() -> [Duration; 2] {
    let usage = guest_sdk::process::usage().unwrap_or_default();
    [usage.time, usage.time_of_children]
}

pub fn is_ignored(signal: u32) -> bool {
    const IGNORE: u32 = 1;
    const ASK: u32 = 3;
    let mut action = 0;
    // SAFETY: the host writes only `action`.
    unsafe { signal_action(signal, ASK, &mut action) };
    action == IGNORE
}

pub fn own_pid() -> Pid {
    guest_sdk::process::ids().map_or(0, |ids| ids.process)
}

pub fn os_str(bytes: &[u8]) -> &OsStr {
    // SAFETY: on WASI and on Unix, any bytes are a valid `OsStr`.
    unsafe { OsStr::from_encoded_bytes_unchecked(bytes) }
}
