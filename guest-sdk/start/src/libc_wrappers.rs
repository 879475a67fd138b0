//! Corrections to wasi-libc. For each function in `link.rs`, the linker sends calls of NAME to `__wrap_NAME`, and
//! offers the original as `__real_NAME`. Rust's library and rustix thus get the corrections too.

use std::ffi::{CStr, c_char, c_int};
use std::sync::atomic::Ordering;

use crate::HAS_NO_DIRECTORY;

unsafe extern "C" {
    fn __real___wasilibc_find_relpath_alloc(
        path: *const c_char,
        prefix: *mut *const c_char,
        buffer: *mut *mut c_char,
        length: *mut usize,
        can_grow: c_int,
    ) -> c_int;
    fn __real_read(file: c_int, buffer: *mut u8, length: usize) -> isize;
    fn __real_strerror_r(number: c_int, buffer: *mut c_char, length: usize) -> c_int;
    fn __errno_location() -> *mut c_int;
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

/// WASI says that a directory is a bad descriptor to read from, and Linux that it is a directory.
#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_read(file: c_int, buffer: *mut u8, length: usize) -> isize {
    // SAFETY: the arguments are valid for the original, and zeros are a valid `stat`.
    unsafe {
        let result = __real_read(file, buffer, length);
        if result < 0 && *__errno_location() == libc::EBADF {
            let mut status = std::mem::zeroed();
            if libc::fstat(file, &mut status) == 0 && status.st_mode & libc::S_IFMT == libc::S_IFDIR {
                fail(libc::EISDIR);
            }
        }
        result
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
