//! Operations on file descriptors. They take plain numbers, since that is how scripts name descriptors.

use std::io;
use std::time::Duration;

use super::check;

pub type Fd = i32;

pub const STDIN: Fd = 0;
pub const STDOUT: Fd = 1;
pub const STDERR: Fd = 2;
/// How much can be written to a pipe before anything reads it.
pub const PIPE_CAPACITY: usize = 64 << 10;
/// The lowest number of the shell's private descriptors, above those that scripts use and that programs inherit.
const FIRST_PRIVATE: Fd = 300;

#[link(wasm_import_module = "forkflush")]
unsafe extern "C" {
    fn fd_pipe(ends: &mut [Fd; 2]) -> i32;
    fn fd_dup(fd: Fd, target: Fd, is_exact: u32, copy: &mut Fd) -> i32;
}

pub fn read(fd: Fd, buffer: &mut [u8]) -> io::Result<usize> {
    // SAFETY: the length is the buffer's.
    let count = unsafe { libc::read(fd, buffer.as_mut_ptr().cast(), buffer.len()) };
    usize::try_from(count).map_err(|_| io::Error::last_os_error())
}

pub fn read_to_end(fd: Fd) -> io::Result<Vec<u8>> {
    let (mut all, mut chunk) = (Vec::new(), [0; 8192]);
    loop {
        match read(fd, &mut chunk) {
            Ok(0) => return Ok(all),
            Ok(count) => all.extend_from_slice(&chunk[..count]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}

pub fn write_all(fd: Fd, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        // SAFETY: the length is the slice's.
        let count = unsafe { libc::write(fd, bytes.as_ptr().cast(), bytes.len()) };
        match usize::try_from(count).map_err(|_| io::Error::last_os_error()) {
            Ok(count) => bytes = &bytes[count..],
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(())
}

/// Writes to stderr. If that fails, there is nowhere left to say so.
pub fn warn(bytes: &[u8]) {
    let _ = write_all(STDERR, bytes);
}

/// Closes a descriptor. Closing a descriptor that is not open does nothing.
pub fn close(fd: Fd) {
    // SAFETY: no `File` owns a descriptor for longer than one call of this module.
    unsafe { libc::close(fd) };
}

pub fn is_open(fd: Fd) -> bool {
    // SAFETY: the call takes no pointers.
    unsafe { libc::fcntl(fd, libc::F_GETFL) != -1 }
}

/// Moves the position by `offset`. Returns false for a pipe.
pub fn seek_by(fd: Fd, offset: i64) -> bool {
    // SAFETY: the call takes no pointers.
    unsafe { libc::lseek(fd, offset, libc::SEEK_CUR) != -1 }
}

/// Waits up to `limit` for input, and returns whether a read would now return at once.
pub fn wait_for_input(fd: Fd, limit: Duration) -> bool {
    let mut request = libc::pollfd { fd, events: libc::POLLIN, revents: 0 };
    let milliseconds = limit.as_micros().div_ceil(1000).try_into().unwrap_or(i32::MAX);
    // SAFETY: there is one request.
    unsafe { libc::poll(&mut request, 1, milliseconds) != 0 }
}

/// Copies a descriptor to the first free number from `lowest` on.
pub fn copy_from(fd: Fd, lowest: Fd) -> io::Result<Fd> {
    let mut copy = 0;
    // SAFETY: the host writes only `copy`.
    check(unsafe { fd_dup(fd, lowest, 0, &mut copy) }).map(|()| copy)
}

pub fn private_copy(fd: Fd) -> io::Result<Fd> {
    copy_from(fd, FIRST_PRIVATE)
}

pub fn copy_to(fd: Fd, target: Fd) -> io::Result<()> {
    // SAFETY: the host writes only the last argument.
    check(unsafe { fd_dup(fd, target, 1, &mut 0) })
}

/// Gives a descriptor another number.
pub fn move_to(fd: Fd, target: Fd) -> io::Result<()> {
    let result = copy_to(fd, target);
    if fd != target {
        close(fd);
    }
    result
}

/// Makes a pipe, and returns its read end and its write end. Both are private descriptors.
pub fn pipe() -> io::Result<[Fd; 2]> {
    let mut ends = [0; 2];
    // SAFETY: the host writes only `ends`.
    check(unsafe { fd_pipe(&mut ends) })?;
    let [reader, writer] = ends.map(private_copy);
    ends.into_iter().for_each(close);
    Ok([reader?, writer?])
}
