//! What WASI lacks for files: pipes, copies of descriptors, and the executable bit.

use std::fs::File;
use std::io;
#[cfg(target_os = "wasi")]
use std::os::fd::{AsRawFd, FromRawFd};
use std::path::Path;

use super::imports;

const LOWEST_FREE: u32 = 0;
const EXACT: u32 = 1;

/// A new pipe's two ends: the one to read from, and the one to write to. It holds 64 KiB.
pub fn pipe() -> io::Result<(File, File)> {
    let mut ends = [0; 2];
    // SAFETY: the host writes only `ends`, which are new descriptors.
    unsafe {
        imports::fd_pipe(&mut ends)?;
        Ok((own(ends[0])?, own(ends[1])?))
    }
}

/// A copy of the descriptor with this number, such as 1 for the standard output. The two share a position.
pub fn dup(number: i32) -> io::Result<File> {
    let mut copy = 0;
    // SAFETY: the host writes only `copy`, which is a new descriptor.
    unsafe {
        imports::fd_dup(number, 0, LOWEST_FREE, &mut copy)?;
        own(copy)
    }
}

/// Makes the descriptor with this number a copy of `file`, and closes what it was before.
pub fn dup2(file: &File, number: i32) -> io::Result<()> {
    // SAFETY: the host writes only the last argument.
    unsafe { imports::fd_dup(number_of(file)?, number, EXACT, &mut 0) }
}

/// Whether the file at an absolute path has its executable bit set.
pub fn is_executable(path: &Path) -> io::Result<bool> {
    executable_bit(path, None)
}

/// Sets or clears the executable bit of the file at an absolute path.
pub fn set_executable(path: &Path, executable: bool) -> io::Result<()> {
    executable_bit(path, Some(executable)).map(drop)
}

fn executable_bit(path: &Path, change: Option<bool>) -> io::Result<bool> {
    const KEEP: u32 = 2;
    let path = path.as_os_str().as_encoded_bytes();
    let mut result = 0;
    // SAFETY: the host reads `path` and writes only `result`.
    unsafe { imports::executable(path.as_ptr(), path.len(), change.map_or(KEEP, u32::from), &mut result) }?;
    Ok(result != 0)
}

/// Whether the descriptor is open, and is no directory.
pub(super) fn is_open_file(number: i32) -> bool {
    // SAFETY: the descriptor is only asked about, and never closed.
    let file = unsafe { own(number) }.map(std::mem::ManuallyDrop::new);
    file.is_ok_and(|file| file.metadata().is_ok_and(|metadata| !metadata.is_dir()))
}

#[cfg(target_os = "wasi")]
pub(super) fn number_of(file: &File) -> io::Result<i32> {
    Ok(file.as_raw_fd())
}

/// # Safety
/// The descriptor must be open, and have no other owner.
#[cfg(target_os = "wasi")]
unsafe fn own(number: i32) -> io::Result<File> {
    // SAFETY: the caller answers for it.
    Ok(unsafe { File::from_raw_fd(number) })
}

#[cfg(not(target_os = "wasi"))]
pub(super) fn number_of(_: &File) -> io::Result<i32> {
    Err(io::ErrorKind::Unsupported.into())
}

#[cfg(not(target_os = "wasi"))]
unsafe fn own(_: i32) -> io::Result<File> {
    Err(io::ErrorKind::Unsupported.into())
}
