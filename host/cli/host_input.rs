//! Turns this process's standard input into a guest's.

use std::io::{self, IsTerminal, Read};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use super::terminal;
use crate::common::{Cancel, Context, Error, Result};
use crate::sandbox::Input;

const SILENCE_WORTH_A_NOTE: Duration = Duration::from_secs(5);
const MAX_READ_AT_ONCE: u64 = 256 << 20;

/// Returns standard input. A terminal and `/dev/null` count as empty, a file stays a file, and anything else is a
/// stream.
pub(super) fn open(cancel: &Cancel) -> Input {
    open_if_any(cancel).unwrap_or_else(|| Input::Bytes([].into()))
}

/// Like [`open`], but returns `None` for a terminal and for `/dev/null`.
pub(super) fn open_if_any(cancel: &Cancel) -> Option<Input> {
    if is_absent() {
        return None;
    }
    Some(regular_file().unwrap_or_else(|| Input::Stream(Box::new(Stream::new(cancel)))))
}

pub(super) fn read_all(cancel: &Cancel) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if is_absent() {
        return Ok(bytes);
    }
    let read = Stream::new(cancel).take(MAX_READ_AT_ONCE + 1).read_to_end(&mut bytes);
    cancel.check()?;
    if read.or_failed(|| "cannot read standard input")? as u64 > MAX_READ_AT_ONCE {
        return Err(Error::invalid("standard input has more than 256 MiB").with_hint("make it a case of the task"));
    }
    Ok(bytes)
}

fn is_absent() -> bool {
    io::stdin().is_terminal() || is_null_device()
}

/// Whether standard input is `/dev/null`. That must not become a stream, since programs such as `rg` read a stream if
/// they have one, and look for other input only otherwise.
#[cfg(unix)]
fn is_null_device() -> bool {
    let identity = |status: rustix::fs::Stat| (status.st_dev, status.st_ino);
    rustix::fs::fstat(io::stdin()).map(identity) == rustix::fs::stat("/dev/null").map(identity)
}

#[cfg(not(unix))]
fn is_null_device() -> bool {
    false
}

#[cfg(unix)]
fn regular_file() -> Option<Input> {
    use std::io::Seek;
    use std::os::fd::AsFd;
    use std::os::unix::fs::FileExt;

    let mut file = std::fs::File::from(io::stdin().as_fd().try_clone_to_owned().ok()?);
    let size = file.metadata().ok().filter(|metadata| metadata.is_file())?.len();
    // The files of /proc have content and no size.
    if size == 0 && file.read_at(&mut [0], 0).ok()? > 0 {
        return None;
    }
    let position = file.stream_position().ok()?;
    Some(Input::File { file, size, position })
}

#[cfg(not(unix))]
fn regular_file() -> Option<Input> {
    None
}

/// Standard input as a stream. It is read only when the guest asks for it, and in a way that Ctrl-C can interrupt.
struct Stream {
    cancel: Cancel,
    has_started: bool,
}

impl Stream {
    fn new(cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), has_started: false }
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        // If the first read is slow, a thread says so. Dropping `_waiting` tells that thread that the read has ended.
        let (_waiting, wait) = mpsc::channel::<()>();
        if !std::mem::replace(&mut self.has_started, true) {
            std::thread::spawn(move || {
                if wait.recv_timeout(SILENCE_WORTH_A_NOTE) == Err(RecvTimeoutError::Timeout) {
                    terminal::note("forkflush: waiting for standard input; if there is none, add </dev/null");
                }
            });
        }
        let mut chunk = vec![0; buffer.len()];
        let read = self.cancel.abandonable(move || io::stdin().read(&mut chunk).map(|count| (chunk, count)));
        let (chunk, count) = read.map_err(io::Error::other)??;
        buffer[..count].copy_from_slice(&chunk[..count]);
        Ok(count)
    }
}
