//! Starts a program that is written in C.

use std::ffi::{CString, c_char, c_int};
use std::{env, process, ptr};

/// Calls a C program's `main` with this process's arguments, in the directory that `PWD` names.
///
/// # Safety
/// `main` must ask no more of its caller than C's runtime gives.
pub unsafe fn run(main: unsafe extern "C" fn(c_int, *mut *mut c_char) -> c_int) -> ! {
    start::enter_working_directory();
    let mut arguments = Vec::new();
    for argument in env::args_os() {
        arguments.push(CString::new(argument.into_encoded_bytes()).unwrap_or_default().into_raw());
    }
    let count = arguments.len() as c_int;
    arguments.push(ptr::null_mut());
    // SAFETY: the list ends with a null pointer, and it and its strings last until the process ends.
    process::exit(unsafe { main(count, arguments.as_mut_ptr()) })
}
