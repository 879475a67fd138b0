//! System calls on files. JavaScript holds descriptors as numbers, and closes them itself.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::mem::ManuallyDrop;
use std::os::fd::{FromRawFd, IntoRawFd};
use std::path::{Path, PathBuf};

use guest_sdk::process;
use rquickjs::{Ctx, Function, IntoJs, Object, Result, TypedArray, Value};
use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, Stat, Timespec, Timestamps};

use crate::SystemResult;
use crate::bytes::{self, Bytes};

/// Linux's numbers, which are those of `fs.constants`.
const OPEN_FLAGS: [(i32, OFlags); 6] = [
    (0o100, OFlags::CREATE),
    (0o200, OFlags::EXCL),
    (0o1000, OFlags::TRUNC),
    (0o2000, OFlags::APPEND),
    (0o200000, OFlags::DIRECTORY),
    (0o400000, OFlags::NOFOLLOW),
];

pub fn define(native: &Object<'_>) -> Result<()> {
    let ctx = native.ctx();
    native.set("open", Function::new(ctx.clone(), open)?)?;
    native.set("close", Function::new(ctx.clone(), close)?)?;
    native.set("read", Function::new(ctx.clone(), read)?)?;
    native.set("readToEnd", Function::new(ctx.clone(), read_to_end)?)?;
    native.set("write", Function::new(ctx.clone(), write)?)?;
    native.set("writeText", Function::new(ctx.clone(), write_text)?)?;
    native.set("truncate", Function::new(ctx.clone(), |fd, size| SystemResult(borrow(fd).set_len(size)))?)?;
    native.set("stat", Function::new(ctx.clone(), stat)?)?;
    native.set(
        "fstat",
        Function::new(ctx.clone(), |fd| SystemResult::of(rustix::fs::fstat(&*borrow(fd)).map(fields)))?,
    )?;
    native.set("setTimes", Function::new(ctx.clone(), set_times)?)?;
    native.set("setTimesOfFile", Function::new(ctx.clone(), set_times_of_file)?)?;
    native.set("isExecutable", Function::new(ctx.clone(), is_executable)?)?;
    native.set("setExecutable", Function::new(ctx.clone(), set_executable)?)?;
    native.set("readdir", Function::new(ctx.clone(), |path: String| SystemResult(names_in(&path)))?)?;
    native.set("mkdir", Function::new(ctx.clone(), |path: String| SystemResult(fs::create_dir(path)))?)?;
    native.set("rmdir", Function::new(ctx.clone(), |path: String| SystemResult(fs::remove_dir(path)))?)?;
    native.set("unlink", Function::new(ctx.clone(), |path: String| SystemResult(fs::remove_file(path)))?)?;
    native.set("rename", Function::new(ctx.clone(), |from: String, to: String| SystemResult(fs::rename(from, to)))?)?;
    native
        .set("link", Function::new(ctx.clone(), |from: String, to: String| SystemResult(fs::hard_link(from, to)))?)?;
    native.set("symlink", Function::new(ctx.clone(), symlink)?)?;
    native.set("readlink", Function::new(ctx.clone(), |path: String| SystemResult(fs::read_link(path).map(text)))?)?;
    native.set("realpath", Function::new(ctx.clone(), |path: String| SystemResult(fs::canonicalize(path).map(text)))?)
}

#[allow(unsafe_code)]
pub fn borrow(fd: i32) -> ManuallyDrop<File> {
    // SAFETY: the descriptor is never closed through this. If it is not open, each call on it fails.
    ManuallyDrop::new(unsafe { File::from_raw_fd(fd) })
}

pub fn text(path: PathBuf) -> String {
    path.to_string_lossy().into_owned()
}

fn open(path: String, linux_flags: i32) -> SystemResult<i32> {
    let mut flags = match linux_flags & 3 {
        0 => OFlags::RDONLY,
        1 => OFlags::WRONLY,
        _ => OFlags::RDWR,
    };
    for (bit, flag) in OPEN_FLAGS {
        if linux_flags & bit != 0 {
            flags |= flag;
        }
    }
    SystemResult::of(rustix::fs::open(path, flags, Mode::empty()).map(IntoRawFd::into_raw_fd))
}

fn close(fd: i32) -> SystemResult<()> {
    let file = borrow(fd);
    SystemResult(file.metadata().map(|_| drop(ManuallyDrop::into_inner(file))))
}

/// Reads or writes at a position, and leaves the file's own as it was. A negative one means the file's own.
fn at_position(fd: i32, position: f64, mut transfer: impl FnMut(&File) -> io::Result<usize>) -> io::Result<usize> {
    let mut file = &*borrow(fd);
    if position >= 0.0 {
        let own = file.stream_position()?;
        file.seek(SeekFrom::Start(position as u64))?;
        let result = transfer(file);
        file.seek(SeekFrom::Start(own))?;
        return result;
    }
    loop {
        match transfer(file) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

#[allow(unsafe_code)]
fn read(fd: i32, buffer: Bytes<'_>, position: f64) -> SystemResult<usize> {
    let Some(mut buffer) = buffer.as_raw() else { return SystemResult(Ok(0)) };
    // SAFETY: no JavaScript runs meanwhile, so nothing else uses the array.
    SystemResult(at_position(fd, position, |mut file| file.read(unsafe { buffer.as_mut() })))
}

fn read_to_end(ctx: Ctx<'_>, fd: i32) -> Result<Value<'_>> {
    let mut bytes = Vec::new();
    match borrow(fd).read_to_end(&mut bytes) {
        Ok(_) => TypedArray::<u8>::new(ctx, bytes).map(TypedArray::into_value),
        Err(error) => SystemResult::<()>(Err(error)).into_js(&ctx),
    }
}

fn write(fd: i32, buffer: Bytes<'_>, position: f64) -> SystemResult<usize> {
    SystemResult(at_position(fd, position, |mut file| file.write(bytes::view(&buffer))))
}

fn write_text(fd: i32, text: rquickjs::String<'_>) -> Result<SystemResult<()>> {
    Ok(SystemResult(borrow(fd).write_all(&bytes::utf8_of(text)?)))
}

fn stat(path: String, follows_link: bool) -> SystemResult<Vec<f64>> {
    SystemResult::of(rustix::fs::statat(CWD, path, link_flags(follows_link)).map(fields))
}

fn link_flags(follows_link: bool) -> AtFlags {
    if follows_link { AtFlags::empty() } else { AtFlags::SYMLINK_NOFOLLOW }
}

/// Linux's bits for the type, the device, the inode, the links, the size, then seconds and nanoseconds of three times.
fn fields(stat: Stat) -> Vec<f64> {
    let kind = match FileType::from_raw_mode(stat.st_mode) {
        FileType::RegularFile => 0o100000,
        FileType::Directory => 0o040000,
        FileType::Symlink => 0o120000,
        FileType::CharacterDevice => 0o020000,
        _ => 0o010000,
    };
    let mut fields =
        vec![kind.into(), stat.st_dev as f64, stat.st_ino as f64, stat.st_nlink as f64, stat.st_size as f64];
    #[cfg(target_os = "wasi")]
    let times = [stat.st_atim, stat.st_mtim, stat.st_ctim].map(|time| [time.tv_sec as f64, time.tv_nsec as f64]);
    #[cfg(not(target_os = "wasi"))]
    let times = [[0.0; 2]; 3];
    fields.extend(times.as_flattened());
    fields
}

fn timestamps(accessed: f64, modified: f64) -> Timestamps {
    let time = |seconds: f64| {
        let microseconds = (seconds * 1e6).round() as i64;
        Timespec { tv_sec: microseconds / 1_000_000, tv_nsec: (microseconds % 1_000_000 * 1000) as _ }
    };
    Timestamps { last_access: time(accessed), last_modification: time(modified) }
}

fn set_times(path: String, accessed: f64, modified: f64, follows_link: bool) -> SystemResult<()> {
    SystemResult::of(rustix::fs::utimensat(CWD, path, &timestamps(accessed, modified), link_flags(follows_link)))
}

fn set_times_of_file(fd: i32, accessed: f64, modified: f64) -> SystemResult<()> {
    SystemResult::of(rustix::fs::futimens(&*borrow(fd), &timestamps(accessed, modified)))
}

fn is_executable(absolute_path: String) -> bool {
    process::is_executable(Path::new(&absolute_path)).unwrap_or(false)
}

fn set_executable(absolute_path: String, is_executable: bool) -> SystemResult<()> {
    SystemResult(process::set_executable(Path::new(&absolute_path), is_executable))
}

fn names_in(path: &str) -> io::Result<Vec<String>> {
    fs::read_dir(path)?.map(|entry| Ok(text(entry?.file_name().into()))).collect()
}

fn symlink(target: String, path: String) -> SystemResult<()> {
    SystemResult::of(rustix::fs::symlinkat(target, CWD, path))
}
