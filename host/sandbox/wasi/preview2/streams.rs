//! Streams. None ever has to wait, so each blocking call is the same as its other form.

use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::p2::bindings::io::streams::StreamError;
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, IoError};

use super::clocks::always_ready;
use super::filesystem::error_of;
use super::{Call, CallResult, Errno, Interface};
use crate::sandbox::process::Process;

/// The most that one call reads, or is told that it may write.
pub(super) const CHUNK: u64 = 1 << 16;

type In = Resource<DynInputStream>;
type Out = Resource<DynOutputStream>;

/// Nothing stands for the end of a stream. An error's resource is just its number.
fn finish<T>(result: Result<Option<T>, Errno>) -> wasmtime::Result<(Result<T, StreamError>,)> {
    let failed = |errno| StreamError::LastOperationFailed(Resource::new_own(error_of(errno) as u32));
    Ok((result.map_err(failed).and_then(|value| value.ok_or(StreamError::Closed)),))
}

pub(super) fn define(linker: &mut Linker<Process>) -> wasmtime::Result<()> {
    let mut errors = Interface::new(linker, "io/error")?;
    errors.resource::<IoError>("error", |_, _| Ok(()))?;
    errors.function("[method]error.to-debug-string", |_, (error,): (Resource<IoError>,)| {
        Ok(super::filesystem::code_in(&error).name().to_owned())
    })?;

    let mut streams = Interface::new(linker, "io/streams")?;
    streams.resource::<DynInputStream>("input-stream", |call, fd| call.fd_close(fd))?;
    streams.resource::<DynOutputStream>("output-stream", |call, fd| call.fd_close(fd))?;
    streams.function("[method]input-stream.subscribe", |_, _: (In,)| Ok(always_ready()))?;
    streams.function("[method]output-stream.subscribe", |_, _: (Out,)| Ok(always_ready()))?;
    streams.define("[method]output-stream.check-write", |_, _: (Out,)| Ok(Some(CHUNK)), finish)?;
    for (blocking, and_flush) in [("", ""), ("blocking-", "-and-flush")] {
        let input = |name: &str| format!("[method]input-stream.{blocking}{name}");
        let output = |name: &str| format!("[method]output-stream.{blocking}{name}");
        streams.define(&input("read"), |call, (from, most): (In, u64)| call.take(&from, most), finish)?;
        streams.define(
            &input("skip"),
            |call, (from, most): (In, u64)| Ok(call.take(&from, most)?.map(|bytes| bytes.len() as u64)),
            finish,
        )?;
        streams.define(&output("flush"), |_, _: (Out,)| Ok(Some(())), finish)?;
        streams.define(
            &output(&format!("write{and_flush}")),
            |call, (to, bytes): (Out, Vec<u8>)| call.give(&to, &bytes).map(Some),
            finish,
        )?;
        streams.define(
            &output(&format!("write-zeroes{and_flush}")),
            |call, (to, count): (Out, u64)| {
                let count = Some(count).filter(|count| *count <= CHUNK).ok_or(Errno::TooBig)?;
                call.give(&to, &vec![0; count as usize]).map(Some)
            },
            finish,
        )?;
        streams.define(
            &output("splice"),
            |call, (to, from, most): (Out, In, u64)| {
                call.take(&from, most)?.map(|bytes| call.give(&to, &bytes).map(|()| bytes.len() as u64)).transpose()
            },
            finish,
        )?;
    }
    Ok(())
}

impl Call<'_> {
    pub(super) fn read_chunk(&mut self, fd: u32, most: u64, offset: u64) -> CallResult<Vec<u8>> {
        let mut bytes = vec![0; most.min(CHUNK) as usize];
        let count = self.read(fd, &mut bytes, offset)?;
        bytes.truncate(count);
        Ok(bytes)
    }

    fn take(&mut self, stream: &In, most: u64) -> CallResult<Option<Vec<u8>>> {
        let offset = self.descriptor(stream.rep())?.offset;
        let bytes = self.read_chunk(stream.rep(), most, offset)?;
        self.descriptor(stream.rep())?.offset = offset.saturating_add(bytes.len() as u64);
        Ok((most == 0 || !bytes.is_empty()).then_some(bytes))
    }

    fn give(&mut self, stream: &Out, bytes: &[u8]) -> CallResult<()> {
        let offset = self.write_position(stream.rep())?;
        self.write(stream.rep(), bytes, offset)?;
        self.descriptor(stream.rep())?.offset = offset.saturating_add(bytes.len() as u64);
        Ok(())
    }
}
