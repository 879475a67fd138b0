//! Gives files the modes that WASI leaves out, by wrapping calls of wasi-libc as the crate `start` does.

use std::ffi::{CStr, OsStr, c_char, c_int};
use std::os::wasi::ffi::OsStrExt;
use std::path::Path;

use uucore::libc::{self, stat};

const BLOCK_SIZE: i64 = 4096;
const ASK: u32 = 2;

#[link(wasm_import_module = "forkflush")]
unsafe extern "C" {
    fn fd_executable(file: c_int, change: u32, result: &mut u32) -> i32;
    fn path_executable(directory: c_int, path: *const c_char, length: usize, change: u32, result: &mut u32) -> i32;
}

unsafe extern "C" {
    fn __real___wasilibc_nocwd_fstatat(directory: c_int, path: *const c_char, status: &mut stat, flags: c_int)
    -> c_int;
    fn __real_fstat(file: c_int, status: &mut stat) -> c_int;
    fn __errno_location() -> *mut c_int;
}

fn fail(number: c_int) -> c_int {
    // SAFETY: this is the address of `errno`.
    unsafe { *__errno_location() = number };
    -1
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap___wasilibc_nocwd_fstatat(
    directory: c_int,
    path: *const c_char,
    status: &mut stat,
    flags: c_int,
) -> c_int {
    // SAFETY: the arguments are valid for the original, and the host writes only `bit`.
    unsafe {
        let result = __real___wasilibc_nocwd_fstatat(directory, path, status, flags);
        if result == 0 {
            complete(status, |bit| path_executable(directory, path, libc::strlen(path), ASK, bit));
        }
        result
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_fstat(file: c_int, status: &mut stat) -> c_int {
    // SAFETY: the arguments are valid for the original, and the host writes only `bit`.
    unsafe {
        let result = __real_fstat(file, status);
        if result == 0 {
            complete(status, |bit| fd_executable(file, ASK, bit));
        }
        result
    }
}

/// Adds the permissions and blocks that WASI leaves out, as ext4 would have them.
fn complete(status: &mut stat, ask_executable: impl FnOnce(&mut u32) -> i32) {
    let kind = status.st_mode & libc::S_IFMT;
    status.st_mode |= match kind {
        libc::S_IFREG => {
            let mut bit = 0;
            ask_executable(&mut bit);
            if bit == 0 { 0o644 } else { 0o755 }
        }
        libc::S_IFDIR => 0o755,
        libc::S_IFLNK => 0o777,
        libc::S_IFCHR => 0o666,
        // WASI has no type for pipes.
        _ => libc::S_IFIFO | 0o600,
    };
    if kind != libc::S_IFLNK {
        status.st_blocks = (status.st_size + BLOCK_SIZE - 1) / BLOCK_SIZE * (BLOCK_SIZE / 512);
    }
    status.st_blksize = BLOCK_SIZE as _;
}

/// The original always fails.
#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_chmod(path: *const c_char, mode: libc::mode_t) -> c_int {
    // SAFETY: the caller passes a C string.
    let path = OsStr::from_bytes(unsafe { CStr::from_ptr(path) }.to_bytes());
    match crate::set_mode(Path::new(path), mode) {
        Ok(()) => 0,
        Err(error) => fail(error.raw_os_error().unwrap_or(libc::EINVAL)),
    }
}
