//! Operations on files, whose paths are given as bytes.

use std::ffi::CString;
use std::fs::{self, OpenOptions};
use std::io;
use std::os::fd::IntoRawFd;
use std::path::Path;

use bstr::{BString, ByteSlice};

use super::Fd;

#[derive(Clone, Copy, PartialEq)]
pub enum FileKind {
    File,
    Directory,
    Symlink,
    Device,
    Pipe,
}

pub struct FileStatus {
    pub kind: FileKind,
    pub is_empty: bool,
    /// The device and the inode.
    pub identity: (u64, u64),
    /// The time of the last modification, in seconds and nanoseconds.
    pub modified: (i64, libc::c_long),
    pub accessed: (i64, libc::c_long),
}

/// Converts bytes to a path. Fails unless they are UTF-8, as all of the sandbox's names are.
pub fn path(bytes: &[u8]) -> io::Result<&Path> {
    bytes.to_str().map(Path::new).map_err(|_| io::Error::from_raw_os_error(libc::EILSEQ))
}

pub fn open(name: &[u8], options: &OpenOptions) -> io::Result<Fd> {
    Ok(options.open(path(name)?)?.into_raw_fd())
}

pub fn read_file(name: &[u8]) -> io::Result<Vec<u8>> {
    fs::read(path(name)?)
}

/// Returns a file's status, following symlinks.
pub fn status(name: &[u8]) -> Option<FileStatus> {
    status_by(libc::stat, name)
}

/// Returns a file's status. For a symlink, this is the status of the link itself.
pub fn link_status(name: &[u8]) -> Option<FileStatus> {
    status_by(libc::lstat, name)
}

pub fn kind_of(name: &[u8]) -> Option<FileKind> {
    status(name).map(|status| status.kind)
}

pub fn is_directory(name: &[u8]) -> bool {
    kind_of(name) == Some(FileKind::Directory)
}

type Stat = unsafe extern "C" fn(*const libc::c_char, *mut libc::stat) -> i32;

fn status_by(call: Stat, name: &[u8]) -> Option<FileStatus> {
    let name = CString::new(name).ok()?;
    // SAFETY: all zeros are a valid status, and the name ends with a NUL.
    let status = unsafe {
        let mut status: libc::stat = std::mem::zeroed();
        (call(name.as_ptr(), &mut status) == 0).then_some(status)?
    };
    let kind = match status.st_mode & libc::S_IFMT {
        libc::S_IFREG => FileKind::File,
        libc::S_IFDIR => FileKind::Directory,
        libc::S_IFLNK => FileKind::Symlink,
        libc::S_IFCHR => FileKind::Device,
        _ => FileKind::Pipe,
    };
    #[cfg(target_os = "wasi")]
    let [modified, accessed] = [status.st_mtim, status.st_atim].map(|time| (time.tv_sec, time.tv_nsec));
    #[cfg(not(target_os = "wasi"))]
    let [modified, accessed] = [(status.st_mtime, status.st_mtime_nsec), (status.st_atime, status.st_atime_nsec)];
    let identity = (status.st_dev, status.st_ino);
    Some(FileStatus { kind, is_empty: status.st_size == 0, identity, modified, accessed })
}

pub fn is_executable(name: &[u8]) -> bool {
    path(name).and_then(std::path::absolute).and_then(|path| guest_sdk::process::is_executable(&path)).unwrap_or(false)
}

/// Returns the names in a directory, or an empty list if the directory cannot be read.
pub fn list(name: &[u8]) -> Vec<BString> {
    let entries = path(name).and_then(fs::read_dir).into_iter().flatten().flatten();
    entries.map(|entry| entry.file_name().into_encoded_bytes().into()).collect()
}

/// Returns the absolute path with all symlinks resolved.
pub fn physical_path(name: &[u8]) -> io::Result<BString> {
    Ok(fs::canonicalize(path(name)?)?.into_os_string().into_encoded_bytes().into())
}

/// Returns whether a file can be written, which depends only on the mount that the file lies in.
pub fn is_writable(name: &[u8], kind: FileKind) -> bool {
    let attempt = match kind {
        // Setting no times changes nothing, but is refused on a read-only mount.
        FileKind::Directory => path(name).and_then(fs::File::open).and_then(|dir| dir.set_times(fs::FileTimes::new())),
        _ => path(name).and_then(|path| OpenOptions::new().write(true).open(path)).map(drop),
    };
    attempt.is_ok()
}
