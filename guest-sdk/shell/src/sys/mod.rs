//! All that the shell asks of the sandbox and of libc. No other part has unsafe code.
#![allow(unsafe_code)]

mod descriptors;
mod files;
mod libc_text;
mod processes;

use std::io;

pub use descriptors::*;
pub use files::*;
pub use libc_text::*;
pub use processes::*;

/// Returns the error's usual message, without the number that Rust appends.
pub fn describe(error: &io::Error) -> String {
    match error.raw_os_error() {
        Some(libc::EILSEQ) => "File names must be UTF-8".into(),
        _ => error.to_string().split(" (os error").next().unwrap_or_default().to_owned(),
    }
}

/// Converts the result of one of the sandbox's own calls, which is an error's number or 0.
fn check(errno: i32) -> io::Result<()> {
    if errno == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(errno)) }
}

/// Returns whether deeper recursion could overflow the stack, which lies at the start of memory and grows down.
pub fn is_stack_nearly_full() -> bool {
    const RESERVE: usize = 256 << 10;
    let marker = 0u8;
    (std::hint::black_box(&raw const marker) as usize) < RESERVE
}
