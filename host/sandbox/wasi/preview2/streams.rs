//! Streams. Each is a descriptor.

use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::p2::bindings::io::streams::StreamError;
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, IoError};

use super::super::time::Awaited;
use super::filesystem::error_of;
use super::{Call, CallResult, Errno, Interface};
use crate::ledger::price;
use crate::sandbox::guest::Guest;
use crate::sandbox::kernel::Direction;

/// The most that one call reads, or is told that it may write.
pub(super) const CHUNK: u64 = 1 << 16;

type In = Resource<DynInputStream>;
type Out = Resource<DynOutputStream>;

/// Nothing stands for the end of a stream. An error's resource is just its number.
fn finish<T>(result: Result<Option<T>, Errno>) -> wasmtime::Result<(Result<T, StreamError>,)> {
    let failed = |errno| match errno {
        Errno::BrokenPipe => StreamError::Closed,
        _ => StreamError::LastOperationFailed(Resource::new_own(error_of(errno) as u32)),
    };
    Ok((result.map_err(failed).and_then(|value| value.ok_or(StreamError::Closed)),))
}

pub(super) fn define(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    let mut errors = Interface::new(linker, "io/error")?;
    errors.resource::<IoError>("error", |_, _| Ok(()))?;
    errors.function("[method]error.to-debug-string", |_, (error,): (Resource<IoError>,)| {
        Ok(super::filesystem::code_in(&error).name().to_owned())
    })?;

    let mut streams = Interface::new(linker, "io/streams")?;
    streams.resource::<DynInputStream>("input-stream", |call, fd| call.kernel.close(fd))?;
    streams.resource::<DynOutputStream>("output-stream", |call, fd| call.kernel.close(fd))?;
    streams.function("[method]input-stream.subscribe", |call, (from,): (In,)| {
        call.subscribe(Awaited::Descriptor(from.rep(), Direction::Read))
    })?;
    streams.function("[method]output-stream.subscribe", |call, (to,): (Out,)| {
        call.subscribe(Awaited::Descriptor(to.rep(), Direction::Write))
    })?;
    streams.define(
        "[method]output-stream.check-write",
        |call, (to,): (Out,)| call.room(to.rep(), Direction::Write, false).map(Some),
        finish,
    )?;
    define_transfers::<false>(&mut streams)?;
    define_transfers::<true>(&mut streams)
}

/// The calls that have a blocking form. A write waits in either form, if it is more than `check-write` allowed.
fn define_transfers<const WAITS: bool>(streams: &mut Interface<'_>) -> wasmtime::Result<()> {
    let (blocking, and_flush) = if WAITS { ("blocking-", "-and-flush") } else { ("", "") };
    let input = |name: &str| format!("[method]input-stream.{blocking}{name}");
    let output = |name: &str| format!("[method]output-stream.{blocking}{name}");
    streams.define_waiting(&input("read"), |call, (from, most): &(In, u64)| call.take(from, *most, WAITS), finish)?;
    streams.define_waiting(
        &input("skip"),
        |call, (from, most): &(In, u64)| Ok(call.take(from, *most, WAITS)?.map(|bytes| bytes.len() as u64)),
        finish,
    )?;
    streams.define(&output("flush"), |_, _: (Out,)| Ok(Some(())), finish)?;
    streams.define_waiting(
        &output(&format!("write{and_flush}")),
        |call, (to, bytes): &(Out, Vec<u8>)| {
            call.charge_for_lifting(bytes)?;
            call.give(to, bytes).map(Some)
        },
        finish,
    )?;
    streams.define_waiting(
        &output(&format!("write-zeroes{and_flush}")),
        |call, (to, count): &(Out, u64)| {
            static ZEROES: [u8; CHUNK as usize] = [0; CHUNK as usize];
            call.give(to, ZEROES.get(..*count as usize).ok_or(Errno::TooBig)?).map(Some)
        },
        finish,
    )?;
    streams.define_waiting(
        &output("splice"),
        |call, (to, from, most): &(Out, In, u64)| {
            // No more is read than can be written at once, since a wait after the read would lose the bytes.
            let room = call.room(to.rep(), Direction::Write, WAITS)?;
            let Some(bytes) = call.take(from, room.min(*most), WAITS)? else { return Ok(None) };
            call.give(to, &bytes).map(|()| Some(bytes.len() as u64))
        },
        finish,
    )
}

impl Call<'_> {
    /// wasmtime has copied these bytes out of the guest, even if they go nowhere.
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

    /// How many bytes to try for in one read or write. Without `waits`, that is 0 if the stream is not ready.
    fn room(&mut self, fd: u32, direction: Direction, waits: bool) -> CallResult<u64> {
        match self.kernel.readiness(fd, direction)? {
            Some(ready) => Ok(ready.bytes.unwrap_or(CHUNK).clamp(1, CHUNK)),
            None if waits => Err(self.kernel.wait_for_descriptors(&[fd], None)),
            None => {
                self.kernel.give_way();
                Ok(0)
            }
        }
    }

    /// Returns nothing at the stream's end.
    fn take(&mut self, stream: &In, most: u64, waits: bool) -> CallResult<Option<Vec<u8>>> {
        let most = if most == 0 { 0 } else { most.min(self.room(stream.rep(), Direction::Read, waits)?) };
        let bytes = self.read_chunk(stream.rep(), most, None)?;
        Ok((most == 0 || !bytes.is_empty()).then_some(bytes))
    }

    fn give(&mut self, stream: &Out, bytes: &[u8]) -> CallResult<()> {
        // A write is cut short only if another holder of the pipe has told it not to block.
        if self.kernel.write(stream.rep(), &[bytes], None)? < bytes.len() { Err(Errno::Io.into()) } else { Ok(()) }
    }
}
