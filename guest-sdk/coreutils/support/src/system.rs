//! What uutils needs of Unix, in the sandbox's terms.

use std::ffi::OsStr;
use std::fs::Metadata;
use std::os::fd::OwnedFd;
use std::path::{Path, absolute};
use std::{env, io};

use guest_sdk::process::{self, Action, Command, Signal};
use uucore::libc;

/// On WASI, Rust's library offers no stable way to a file's mode, inode number or links.
#[unsafe(no_mangle)]
fn status_of(metadata: &Metadata) -> libc::stat {
    // SAFETY: `Metadata` wraps a `stat` and nothing else. Should it gain a field, this no longer compiles.
    unsafe { std::mem::transmute::<Metadata, libc::stat>(metadata.clone()) }
}

#[unsafe(no_mangle)]
fn duplicate(descriptor: i32) -> io::Result<OwnedFd> {
    process::dup(descriptor).map(OwnedFd::from)
}

#[unsafe(no_mangle)]
fn ignore_signal(number: u32) {
    process::set_action(Signal(number), Action::Ignore).expect("the signal can be ignored");
}

/// Keeps what the sandbox can keep of a mode: whether a regular file is executable.
pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    if path.metadata()?.is_file() {
        process::set_executable(&absolute(path)?, mode & 0o111 != 0)?;
    }
    Ok(())
}

/// A program with its arguments, which inherits our variables, directory and descriptors.
pub fn program(words: &[&OsStr]) -> io::Result<Command<'static>> {
    let directory = env::current_dir()?.canonicalize()?;
    Ok(Command::default().args(words).envs(env::vars_os()).current_dir(&directory.to_string_lossy()).all_descriptors())
}

/// Runs a program in our place. This returns only if it cannot be started.
#[unsafe(no_mangle)]
pub fn replace_process(words: &[&OsStr]) -> io::Error {
    match program(words) {
        Ok(command) => command.exec(),
        Err(error) => error,
    }
}

/// As on ext4, a directory is linked from its parent, from itself, and from each directory in it. The sandbox does not
/// count those, since every `stat` would then have to read the directory.
#[unsafe(no_mangle)]
fn count_links(path: &Path, metadata: &Metadata) -> u64 {
    if !metadata.is_dir() {
        return uucore::sandbox::MetadataExt::nlink(metadata);
    }
    let entries = std::fs::read_dir(path).into_iter().flatten().flatten();
    2 + entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).count() as u64
}
