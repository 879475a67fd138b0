//! `sqlite3`: SQLite's own shell, which the build script compiles.
#![allow(unsafe_code)]

mod locks;

use std::env;
use std::ffi::{CStr, c_char, c_int};

use guest_sdk::process::Command;

unsafe extern "C" {
    fn sqlite3_main(count: c_int, arguments: *mut *mut c_char) -> c_int;
}

fn main() {
    // SAFETY: this is the shell's `main`, under another name.
    unsafe { c_main::run(sqlite3_main) }
}

/// C's `system`, for `.shell` and `.system`.
#[unsafe(no_mangle)]
unsafe extern "C" fn system(command: *const c_char) -> c_int {
    // SAFETY: the shell passes a string.
    let command = unsafe { CStr::from_ptr(command) }.to_string_lossy();
    let directory = env::current_dir().unwrap_or_default();
    let shell = Command::new("sh").args(["-c", &command]).envs(env::vars_os());
    match shell.current_dir(&directory.to_string_lossy()).spawn().and_then(|mut child| child.wait()) {
        Ok(status) => status.code << 8,
        Err(_) => -1,
    }
}
