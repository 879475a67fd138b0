//! What ripgrep asks of Unix, and Rust's standard library does not offer on WASI.

#![allow(unsafe_code, reason = "edited crates find these functions by name")]

use std::fs::File;
use std::io;

use rustix::fs::{FileType, fstat};

/// Whether the input is a file or a pipe. Otherwise, ripgrep searches the working directory.
#[unsafe(no_mangle)]
fn forkflush_is_readable_stdin() -> bool {
    // WASI has no type for pipes, so the other types are ruled out.
    fstat(io::stdin()).is_ok_and(|status| {
        !matches!(FileType::from_raw_mode(status.st_mode), FileType::CharacterDevice | FileType::Directory)
    })
}

/// The numbers of a file's device and inode.
#[unsafe(no_mangle)]
fn forkflush_file_identity(file: &File) -> io::Result<(u64, u64)> {
    let status = fstat(file)?;
    Ok((status.st_dev, status.st_ino))
}
