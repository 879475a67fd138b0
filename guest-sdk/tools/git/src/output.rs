//! The standard output, buffered, and kept in order with the standard error.

use std::cell::RefCell;
use std::io::{self, Write};

const BUFFER_SIZE: usize = 64 * 1024;

thread_local! {
    static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

pub fn write(bytes: &[u8]) {
    BUFFER.with_borrow_mut(|buffer| buffer.extend_from_slice(bytes));
    if BUFFER.with_borrow(Vec::len) > BUFFER_SIZE {
        flush();
    }
}

/// Writes the buffer to the standard output, and ends the program if the write fails.
pub fn flush() {
    let mut stdout = io::stdout();
    match stdout.write_all(&BUFFER.take()).and_then(|()| stdout.flush()) {
        Ok(()) => {}
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => std::process::exit(141),
        Err(error) => {
            eprintln!("fatal: write failure on standard output: {error}");
            std::process::exit(128);
        }
    }
}

/// Formats a count and a noun, with a plural `s` unless the count is one: `2 files`.
pub fn counted(count: usize, word: &str) -> String {
    format!("{count} {word}{}", if count == 1 { "" } else { "s" })
}

macro_rules! out {
    ($($text:tt)*) => { $crate::output::write(format!($($text)*).as_bytes()) };
}

macro_rules! outln {
    () => { $crate::output::write(b"\n") };
    ($($text:tt)*) => {{ out!($($text)*); outln!() }};
}

/// Writes a line to the standard error.
macro_rules! note {
    ($($text:tt)*) => {{ $crate::output::flush(); eprintln!($($text)*) }};
}
