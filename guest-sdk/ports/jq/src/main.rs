//! `jq`: the original program, which the build script compiles.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int};

#[cfg(target_os = "wasi")]
use onig_sys as _;

unsafe extern "C" {
    fn jq_main(count: c_int, arguments: *mut *mut c_char) -> c_int;
}

fn main() {
    // SAFETY: this is jq's `main`, under another name.
    unsafe { c_main::run(jq_main) }
}
