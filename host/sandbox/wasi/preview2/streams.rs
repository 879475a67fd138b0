//! Input and output streams: `wasi:io`. Each stream is a descriptor.

use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::p2::bindings::io::streams::StreamError;
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, IoError};

use super::errors::{error_code_in, error_code_of};
use super::interface::Interface;
use crate::ledger::price;
use crate::sandbox::guest::Guest;
use crate::sandbox::kernel::{Awaited, CallResult, Direction, Errno};
use crate::sandbox::wasi::call::Call;

/// The most that one call reads, or is told that it may write.
pub(super) const CHUNK: u64 = 1 << 16;

type InputStream = Resource<DynInputStream>;
type OutputStream = Resource<DynOutputStream>;

/// Returns what the guest gets from a stream's call, where `None` stands for the stream's end. An error's resource is
/// just its number.
fn finish<T>(result: Result<Option<T>, Errno>) -> wasmtime::Result<(Result<T, StreamError>,)> {
    let for_guest = match result {
        Ok(Some(value)) => Ok(value),
        Ok(None) | Err(Errno::BrokenPipe) => Err(StreamError::Closed),
        Err(errno) => Err(StreamError::LastOperationFailed(Resource::new_own(error_code_of(errno) as u32))),
    };
    Ok((for_guest,))
}

pub(super) fn define(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    let mut errors = Interface::new(linker, "io/error")?;
    errors.resource::<IoError>("error", |_, _| Ok(()))?;
    errors.function("[method]error.to-debug-string", |_, (error,): (Resource<IoError>,)| {
        Ok(error_code_in(&error).name().to_owned())
    })?;

    let mut streams = Interface::new(linker, "io/streams")?;
    streams.resource::<DynInputStream>("input-stream", |call, fd| call.kernel.close(fd))?;
    streams.resource::<DynOutputStream>("output-stream", |call, fd| call.kernel.close(fd))?;
    streams.function("[method]input-stream.subscribe", |call, (from,): (InputStream,)| {
        call.subscribe(Awaited::Descriptor(from.rep(), Direction::Read))
    })?;
    streams.function("[method]output-stream.subscribe", |call, (to,): (OutputStream,)| {
        call.subscribe(Awaited::Descriptor(to.rep(), Direction::Write))
    })?;
    streams.define(
        "[method]output-stream.check-write",
        |call, (to,): (OutputStream,)| call.transfer_size(to.rep(), Direction::Write, false).map(Some),
        finish,
    )?;
    define_transfers::<false>(&mut streams)?;
    define_transfers::<true>(&mut streams)
}

/// Defines the calls that have a blocking form. A write waits in either form, if it is more than `check-write` allowed.
fn define_transfers<const WAITS: bool>(streams: &mut Interface<'_>) -> wasmtime::Result<()> {
    let (blocking, and_flush) = if WAITS { ("blocking-", "-and-flush") } else { ("", "") };
    let input = |name: &str| format!("[method]input-stream.{blocking}{name}");
    let output = |name: &str| format!("[method]output-stream.{blocking}{name}");
    streams.define_waiting(
        &input("read"),
        |call, (from, most): &(InputStream, u64)| call.read_stream(from, *most, WAITS),
        finish,
    )?;
    streams.define_waiting(
        &input("skip"),
        |call, (from, most): &(InputStream, u64)| {
            Ok(call.read_stream(from, *most, WAITS)?.map(|bytes| bytes.len() as u64))
        },
        finish,
    )?;
    streams.define(&output("flush"), |_, _: (OutputStream,)| Ok(Some(())), finish)?;
    streams.define_waiting(
        &output(&format!("write{and_flush}")),
        |call, (to, bytes): &(OutputStream, Vec<u8>)| {
            call.charge_for_lifting(bytes)?;
            call.write_stream(to, bytes).map(Some)
        },
        finish,
    )?;
    streams.define_waiting(
        &output(&format!("write-zeroes{and_flush}")),
        |call, (to, count): &(OutputStream, u64)| {
            static ZEROES: [u8; CHUNK as usize] = [0; CHUNK as usize];
            call.write_stream(to, ZEROES.get(..*count as usize).ok_or(Errno::TooBig)?).map(Some)
        },
        finish,
    )?;
    streams.define_waiting(
        &output("splice"),
        |call, (to, from, most): &(OutputStream, InputStream, u64)| {
            // No more is read than can be written at once, since a wait after the read would lose the bytes.
            let room = call.transfer_size(to.rep(), Direction::Write, WAITS)?;
            let Some(bytes) = call.read_stream(from, room.min(*most), WAITS)? else { return Ok(None) };
            call.write_stream(to, &bytes).map(|()| Some(bytes.len() as u64))
        },
        finish,
    )
}

impl Call<'_> {
    /// Charges for bytes that wasmtime has copied out of the guest, even if they go nowhere.
    pub(super) fn charge_for_lifting(&mut self, bytes: &[u8]) -> CallResult<()> {
        if self.kernel.thread().progress.is_retry { Ok(()) } else { self.charge_bytes(bytes.len()) }
    }

    pub(super) fn read_chunk(&mut self, fd: u32, most: u64, offset: Option<u64>) -> CallResult<Vec<u8>> {
        self.kernel.charge(most.min(CHUNK) / price::ZEROED_BYTES_PER_FUEL)?;
        let mut bytes = vec![0; most.min(CHUNK) as usize];
        let count = self.kernel.read(fd, &mut bytes, offset)?;
        bytes.truncate(count);
        Ok(bytes)
    }

    /// Returns how many bytes to try for in one read or write. Without `waits`, that is 0 if the stream is not ready.
    fn transfer_size(&mut self, fd: u32, direction: Direction, waits: bool) -> CallResult<u64> {
        match self.kernel.readiness(fd, direction)? {
            Some(ready) => Ok(ready.bytes.unwrap_or(CHUNK).clamp(1, CHUNK)),
            None if waits => Err(self.kernel.wait_for_descriptors(&[fd], None)),
            None => {
                self.kernel.give_way();
                Ok(0)
            }
        }
    }

    /// Reads at most `most` bytes. Returns nothing at the stream's end.
    fn read_stream(&mut self, stream: &InputStream, most: u64, waits: bool) -> CallResult<Option<Vec<u8>>> {
        let most = if most == 0 { 0 } else { most.min(self.transfer_size(stream.rep(), Direction::Read, waits)?) };
        let bytes = self.read_chunk(stream.rep(), most, None)?;
        Ok((most == 0 || !bytes.is_empty()).then_some(bytes))
    }

    fn write_stream(&mut self, stream: &OutputStream, bytes: &[u8]) -> CallResult<()> {
        // A write is cut short only if another holder of the pipe has told it not to block.
        if self.kernel.write(stream.rep(), &[bytes], None)? < bytes.len() { Err(Errno::Io.into()) } else { Ok(()) }
    }
}
