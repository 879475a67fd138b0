//! Corrections to wasi-libc. For each function in `link.rs`, the linker sends calls of NAME to `__wrap_NAME`, and
//! offers the original as `__real_NAME`. Rust's library and rustix thus get the corrections too.

use std::env;
use std::ffi::{CStr, OsStr, c_char, c_int};
use std::os::wasi::ffi::OsStrExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use uucore::libc::{self, stat};

const BLOCK_SIZE: i64 = 4096;
const ASK: u32 = 2;

static HAS_NO_DIRECTORY: AtomicBool = AtomicBool::new(false);

#[link(wasm_import_module = "forkflush")]
unsafe extern "C" {
    fn fd_executable(file: c_int, change: u32, result: &mut u32) -> i32;
    fn path_executable(directory: c_int, path: *const c_char, length: usize, change: u32, result: &mut u32) -> i32;
}

unsafe extern "C" {
    fn __real___wasilibc_find_relpath_alloc(
        path: *const c_char,
        prefix: *mut *const c_char,
        buffer: *mut *mut c_char,
        length: *mut usize,
        can_grow: c_int,
    ) -> c_int;
    fn __real___wasilibc_nocwd_fstatat(directory: c_int, path: *const c_char, status: &mut stat, flags: c_int)
    -> c_int;
    fn __real_fstat(file: c_int, status: &mut stat) -> c_int;
    fn __real_read(file: c_int, buffer: *mut u8, length: usize) -> isize;
    fn __real_strerror_r(number: c_int, buffer: *mut c_char, length: usize) -> c_int;
    fn __errno_location() -> *mut c_int;
}

pub fn enter_working_directory() {
    if let Some(directory) = env::var_os("PWD") {
        HAS_NO_DIRECTORY.store(env::set_current_dir(directory).is_err(), Ordering::Relaxed);
    }
}

fn fail(number: c_int) -> c_int {
    // SAFETY: this is the address of `errno`.
    unsafe { *__errno_location() = number };
    -1
}

/// Every path passes through this. The original takes an empty path for the working directory, so that `rm -r ""` would
/// remove it. If that directory is gone, it would start from the root.
#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap___wasilibc_find_relpath_alloc(
    path: *const c_char,
    prefix: *mut *const c_char,
    buffer: *mut *mut c_char,
    length: *mut usize,
    can_grow: c_int,
) -> c_int {
    // SAFETY: the arguments are valid for the original.
    unsafe {
        let path = match CStr::from_ptr(path).to_bytes() {
            [b'/', ..] => path,
            [] => return fail(libc::ENOENT),
            _ if HAS_NO_DIRECTORY.load(Ordering::Relaxed) => return fail(libc::ENOENT),
            // The original drops one leading dot, which would let `rmdir .` succeed.
            b"." | b"./" => c"./.".as_ptr(),
            _ => path,
        };
        __real___wasilibc_find_relpath_alloc(path, prefix, buffer, length, can_grow)
    }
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
    if kind == libc::S_IFDIR {
        status.st_size = BLOCK_SIZE;
    }
    if kind != libc::S_IFLNK {
        status.st_blocks = (status.st_size + BLOCK_SIZE - 1) / BLOCK_SIZE * (BLOCK_SIZE / 512);
    }
    status.st_blksize = BLOCK_SIZE as _;
}

/// WASI says that a directory is a bad descriptor to read from, and Linux that it is a directory.
#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_read(file: c_int, buffer: *mut u8, length: usize) -> isize {
    // SAFETY: the arguments are valid for the original, and zeros are a valid `stat`.
    unsafe {
        let result = __real_read(file, buffer, length);
        if result < 0 && *__errno_location() == libc::EBADF {
            let mut status = std::mem::zeroed();
            if __real_fstat(file, &mut status) == 0 && status.st_mode & libc::S_IFMT == libc::S_IFDIR {
                fail(libc::EISDIR);
            }
        }
        result
    }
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

/// Gives glibc's words for the errors where musl's differ.
#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_strerror_r(number: c_int, buffer: *mut c_char, length: usize) -> c_int {
    let text = match number {
        libc::EBUSY => c"Device or resource busy",
        libc::EIO => c"Input/output error",
        libc::ELOOP => c"Too many levels of symbolic links",
        libc::ENAMETOOLONG => c"File name too long",
        libc::ENOTSUP => c"Operation not supported",
        libc::ESPIPE => c"Illegal seek",
        libc::EXDEV => c"Invalid cross-device link",
        _ => c"",
    };
    // SAFETY: the buffer has `length` bytes.
    unsafe {
        if text.is_empty() || text.count_bytes() >= length {
            return __real_strerror_r(number, buffer, length);
        }
        libc::strcpy(buffer, text.as_ptr());
    }
    0
}
