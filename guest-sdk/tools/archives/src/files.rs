//! The file metadata that archives record, and the file operations that the standard library lacks on WASI.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use guest_sdk::process::{is_executable, set_executable};
use rustix::fs::{AtFlags, CWD, FileType, Stat, Timespec, Timestamps};

/// The bits of a mode that give a file's type, and their values.
pub const TYPE_BITS: u32 = 0o170000;
pub const REGULAR: u32 = 0o100000;
pub const DIRECTORY: u32 = 0o040000;
pub const SYMLINK: u32 = 0o120000;

pub struct Status {
    pub kind: FileType,
    /// The permission bits, without the bits for the file's type.
    pub mode: u32,
    pub size: u64,
    pub modified: Timespec,
    pub links: u64,
    /// The device and the inode, which are the same for all names of a file.
    pub identity: (u64, u64),
}

impl Status {
    pub fn of(path: &Path, follow_links: bool) -> io::Result<Self> {
        let flags = if follow_links { AtFlags::empty() } else { AtFlags::SYMLINK_NOFOLLOW };
        let mut status = Self::from(rustix::fs::statat(CWD, path, flags)?);
        if status.kind == FileType::RegularFile && is_executable(&std::path::absolute(path)?).unwrap_or(false) {
            status.mode = 0o755;
        }
        Ok(status)
    }

    pub fn of_open(file: impl rustix::fd::AsFd) -> io::Result<Self> {
        Ok(rustix::fs::fstat(file)?.into())
    }
}

impl From<Stat> for Status {
    #[allow(clippy::unnecessary_cast, reason = "the fields' types differ between platforms")]
    fn from(stat: Stat) -> Self {
        let kind = FileType::from_raw_mode(stat.st_mode);
        let mode = match kind {
            FileType::Directory => 0o755,
            FileType::Symlink => 0o777,
            _ => 0o644,
        };
        Self {
            kind,
            mode,
            size: stat.st_size as u64,
            #[cfg(target_os = "wasi")]
            modified: Timespec { tv_sec: stat.st_mtim.tv_sec, tv_nsec: stat.st_mtim.tv_nsec as _ },
            #[cfg(not(target_os = "wasi"))]
            modified: Timespec { tv_sec: stat.st_mtime as i64, tv_nsec: stat.st_mtime_nsec as _ },
            links: stat.st_nlink as u64,
            identity: (stat.st_dev as u64, stat.st_ino as u64),
        }
    }
}

pub fn whole_seconds(seconds: i64) -> Timespec {
    Timespec { tv_sec: seconds, tv_nsec: 0 }
}

/// Sets the time of the path itself, even if it is a symlink. WASI has no times before 1970.
pub fn set_modified(path: &Path, time: Timespec) -> io::Result<()> {
    let time = if time.tv_sec < 0 { whole_seconds(0) } else { time };
    let times = Timestamps { last_access: time, last_modification: time };
    Ok(rustix::fs::utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW)?)
}

/// Makes a new file executable if `mode` says so. The sandbox keeps no other permission.
pub fn apply_mode(path: &Path, mode: u32) -> io::Result<()> {
    if mode & 0o111 == 0 { Ok(()) } else { set_executable(&std::path::absolute(path)?, true) }
}

pub fn symlink(target: &str, path: &Path) -> io::Result<()> {
    Ok(rustix::fs::symlink(target, path)?)
}

/// Like `File::open`, but a directory is an error at once.
pub fn open(path: impl AsRef<Path>) -> io::Result<File> {
    if path.as_ref().is_dir() { Err(ErrorKind::IsADirectory.into()) } else { File::open(path) }
}

pub fn sorted_names(directory: &Path) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(directory)? {
        names.push(entry?.file_name().to_string_lossy().into_owned());
    }
    names.sort();
    Ok(names)
}

/// A name from an archive as text. The sandbox's file names are UTF-8.
pub fn name_as_text(name: &[u8]) -> io::Result<&str> {
    str::from_utf8(name).map_err(|_| errors::invalid_data("Invalid or incomplete multibyte or wide character"))
}

/// Permissions as `ls -l` shows them, such as `rwxr-xr-x`.
pub fn permission_letters(mode: u32) -> String {
    let mut letters = String::new();
    for (shift, special_bit, special) in [(6, 0o4000, 's'), (3, 0o2000, 's'), (0, 0o1000, 't')] {
        let bits = mode >> shift;
        letters.push(if bits & 4 != 0 { 'r' } else { '-' });
        letters.push(if bits & 2 != 0 { 'w' } else { '-' });
        letters.push(match (bits & 1 != 0, mode & special_bit != 0) {
            (true, true) => special,
            (false, true) => special.to_ascii_uppercase(),
            (true, false) => 'x',
            (false, false) => '-',
        });
    }
    letters
}

/// A time in UTC, in a format of `strftime`.
pub fn format_time(seconds: i64, format: &str) -> String {
    match jiff::Timestamp::from_second(seconds) {
        Ok(time) => time.strftime(format).to_string(),
        Err(_) => seconds.to_string(),
    }
}
