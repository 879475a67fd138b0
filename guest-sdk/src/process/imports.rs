//! The sandbox's calls beyond WASI, with each one's error number turned into an `io::Result`.

use std::io;

macro_rules! imports {
    ($(fn $name:ident($($parameter:ident: $type:ty),*);)*) => {$(
        #[cfg(target_os = "wasi")]
        pub unsafe fn $name($($parameter: $type),*) -> io::Result<()> {
            #[link(wasm_import_module = "forkflush")]
            unsafe extern "C" {
                fn $name($($parameter: $type),*) -> i32;
            }
            // SAFETY: the caller answers for the pointers.
            match unsafe { $name($($parameter),*) } {
                0 => Ok(()),
                errno => Err(io::Error::from_raw_os_error(errno)),
            }
        }

        #[cfg(not(target_os = "wasi"))]
        pub unsafe fn $name($(_: $type),*) -> io::Result<()> {
            Err(io::ErrorKind::Unsupported.into())
        }
    )*};
}

imports! {
    fn spawn(parts: &[Span; 4], nanoseconds: u64, result: &mut [u32; 4]);
    fn spawn_output(stdout: *mut u8, stderr: *mut u8);
    fn executable(path: *const u8, path_len: usize, change: u32, result: &mut u32);
    fn process_spawn(request: &SpawnRequest, pid: &mut u32);
    fn process_exec(request: &SpawnRequest);
    fn process_wait(pid: i32, flags: u32, result: &mut [u32; 3]);
    fn process_kill(pid: i32, signal: u32);
    fn process_id(result: &mut [u32; 3]);
    fn process_usage(result: &mut [u64; 3]);
    fn signal_action(signal: u32, action: u32, previous: &mut u32);
    fn signal_take(mask: &mut u32);
    fn alarm(nanoseconds: u64, interval: u64, previous: &mut u64);
    fn fd_pipe(result: &mut [i32; 2]);
    fn fd_dup(fd: i32, target: i32, exact: u32, result: &mut i32);
}

/// Where a slice is, and how many items it has. The slice must outlive the call that is given this.
#[repr(C)]
pub struct Span {
    address: *const u8,
    count: usize,
}

impl Span {
    pub fn of<T>(items: &[T]) -> Self {
        Self { address: items.as_ptr().cast(), count: items.len() }
    }
}

#[repr(C)]
pub struct SpawnRequest {
    pub program: Span,
    pub args: Span,
    pub env: Span,
    pub cwd: Span,
    /// Pairs of the child's number and the caller's.
    pub descriptors: Span,
    pub group: u32,
    /// A bit for each signal that the child does not ignore, even if the caller does.
    pub default_signals: u32,
}
