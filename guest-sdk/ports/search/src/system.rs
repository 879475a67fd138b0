//! Files and programs, where WASI differs from Unix.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, absolute};

use guest_sdk::process::{self, Command};
use rustix::fs::Stat;
use rustix::io::Errno;

use crate::error::{Error, Result};
use crate::text::lossy;

/// Returns the standard input without a buffer, so that unneeded input can be left for the next program.
pub fn stdin() -> io::Result<File> {
    process::dup(0)
}

/// Opens a file for reading. `-` is the standard input.
pub fn open(name: &str) -> io::Result<File> {
    if name == "-" { stdin() } else { open_path(name) }
}

pub fn open_path(path: &str) -> io::Result<File> {
    File::open(non_empty(path)?)
}

/// Fails if the path is empty, which WASI's C library would take for the working directory.
pub fn non_empty(path: &str) -> io::Result<&str> {
    if path.is_empty() { Err(Errno::NOENT.into()) } else { Ok(path) }
}

/// Reads a whole file. `-` is the standard input.
pub fn read_all(name: &str) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut file = open(name)?;
    file.read_to_end(&mut bytes).map_err(|error| read_error(&file, error))?;
    Ok(bytes)
}

/// Returns the read error that Linux would give. WASI blames the descriptor when a directory is read.
pub fn read_error(file: &File, error: io::Error) -> io::Error {
    if file.metadata().is_ok_and(|metadata| metadata.is_dir()) { Errno::ISDIR.into() } else { error }
}

/// A file's identity, which is the same under all of its names.
#[derive(Clone, Copy, PartialEq)]
pub struct FileId {
    device: u64,
    inode: u64,
}

impl From<Stat> for FileId {
    fn from(status: Stat) -> Self {
        Self { device: status.st_dev as _, inode: status.st_ino as _ }
    }
}

pub fn is_executable(path: &str) -> bool {
    absolute(path).and_then(|path| process::is_executable(&path)).unwrap_or(false)
}

pub fn set_executable(path: &str) -> io::Result<()> {
    process::set_executable(&absolute(path)?, true)
}

/// Appends a name to a folder's path, which is kept as it was typed.
pub fn join(folder: &str, name: &str) -> String {
    if folder.is_empty() || folder.ends_with('/') { format!("{folder}{name}") } else { format!("{folder}/{name}") }
}

/// Makes a command that inherits the variables and descriptors. It runs in `directory`, or else where the caller does.
pub fn command<'a>(args: &[Vec<u8>], directory: Option<&str>) -> io::Result<Command<'a>> {
    #[cfg(unix)]
    use std::os::unix::ffi::OsStrExt;
    #[cfg(target_os = "wasi")]
    use std::os::wasi::ffi::OsStrExt;

    let args = args.iter().map(|arg| std::ffi::OsStr::from_bytes(arg));
    let command = Command::default().args(args).all_descriptors();
    let Some(directory) = directory else {
        return Ok(command.envs(std::env::vars_os()));
    };
    let directory = std::fs::canonicalize(directory)?.display().to_string();
    let variables = std::env::vars_os().filter(|(name, _)| name != "PWD");
    Ok(command.envs(variables).env("PWD", &directory).current_dir(&directory))
}

/// Fails as `execvp` would for this program. The kernel only gives the code 127, which a program may also return.
pub fn check_program(program: &[u8], directory: Option<&str>) -> io::Result<()> {
    let program = lossy(program);
    let directory = Path::new(directory.unwrap_or("."));
    if program.contains('/') {
        let path = directory.join(&*program);
        let can_run = path.metadata()?.is_file() && is_executable(&path.to_string_lossy());
        return if can_run { Ok(()) } else { Err(Errno::ACCESS.into()) };
    }
    let folders = std::env::var("PATH").unwrap_or_else(|_| "/bin:/usr/bin".into());
    let exists = folders.split(':').any(|folder| directory.join(folder).join(&*program).is_file());
    if exists { Ok(()) } else { Err(Errno::NOENT.into()) }
}

/// Runs a command, and returns its exit code and what it printed.
pub fn output_of(args: &[Vec<u8>]) -> Result<(i32, Vec<u8>)> {
    let run = || {
        let (mut reader, writer) = process::pipe()?;
        let mut child = command(args, None)?.descriptor(1, &writer).spawn()?;
        drop(writer);
        let mut output = Vec::new();
        reader.read_to_end(&mut output)?;
        Ok((child.wait()?.code, output))
    };
    run().map_err(|error| Error::io(format!("cannot run {}", lossy(&args[0])), &error))
}

/// Returns whether the error says that a path leads nowhere, as a dangling symlink does.
pub fn is_missing(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}
