//! Reading, writing and seeking.

use std::ops::Range;

use super::descriptors::APPEND;
use super::{Call, CallResult, Errno};
use crate::common::{Error, ErrorKind};
use crate::sandbox::ending::LIMIT_EXIT;
use crate::sandbox::process::Stop;
use crate::sandbox::{Input, Outcome};
use crate::vfs::{Device, Kind};

impl Call<'_> {
    pub(super) fn fd_read(&mut self, fd: u32, vectors: u32, count: u32, result: u32) -> CallResult<()> {
        let offset = self.descriptor(fd)?.offset;
        let read = self.read_spans(fd, self.memory.spans(vectors, count)?, offset)?;
        self.descriptor(fd)?.offset = offset + read;
        self.memory.write_u32(result, read as u32)
    }

    pub(super) fn fd_pread(&mut self, fd: u32, vectors: u32, count: u32, offset: u64, result: u32) -> CallResult<()> {
        self.check_seekable(fd)?;
        let read = self.read_spans(fd, self.memory.spans(vectors, count)?, offset)?;
        self.memory.write_u32(result, read as u32)
    }

    pub(super) fn fd_write(&mut self, fd: u32, vectors: u32, count: u32, result: u32) -> CallResult<()> {
        let offset = self.write_position(fd)?;
        let written = self.write_spans(fd, self.memory.spans(vectors, count)?, offset)?;
        self.descriptor(fd)?.offset = offset + written;
        self.memory.write_u32(result, written as u32)
    }

    pub(super) fn fd_pwrite(&mut self, fd: u32, vectors: u32, count: u32, offset: u64, result: u32) -> CallResult<()> {
        self.check_seekable(fd)?;
        let written = self.write_spans(fd, self.memory.spans(vectors, count)?, offset)?;
        self.memory.write_u32(result, written as u32)
    }

    pub(super) fn fd_seek(&mut self, fd: u32, offset: i64, whence: u32, result: u32) -> CallResult<()> {
        self.check_seekable(fd)?;
        let from = match whence {
            0 => 0,
            1 => self.descriptor(fd)?.offset,
            2 => self.size(fd)?,
            _ => return Err(Errno::Invalid.into()),
        };
        let position = from.checked_add_signed(offset).filter(|position| i64::try_from(*position).is_ok());
        let position = position.ok_or(Errno::Invalid)?;
        self.descriptor(fd)?.offset = position;
        self.memory.write_words(result, [position])
    }

    pub(super) fn fd_tell(&mut self, fd: u32, result: u32) -> CallResult<()> {
        self.fd_seek(fd, 0, 1, result)
    }

    pub(super) fn fd_advise(&mut self, fd: u32, _offset: u64, _length: u64, _advice: u32) -> CallResult<()> {
        self.check_seekable(fd)
    }

    pub(super) fn fd_sync(&mut self, fd: u32) -> CallResult<()> {
        self.descriptor(fd).map(drop)
    }

    pub(super) fn fd_datasync(&mut self, fd: u32) -> CallResult<()> {
        self.fd_sync(fd)
    }

    pub(super) fn fd_allocate(&mut self, fd: u32, offset: u64, length: u64) -> CallResult<()> {
        let size = self.size(fd)?.max(offset.saturating_add(length));
        self.fd_filestat_set_size(fd, size)
    }

    pub(super) fn fd_filestat_set_size(&mut self, fd: u32, size: u64) -> CallResult<()> {
        let descriptor = self.descriptor(fd)?;
        let file = descriptor.file()?;
        if !descriptor.writable {
            return Err(Errno::Invalid.into());
        }
        Ok(self.world.vfs.set_len(file, size)?)
    }

    fn size(&mut self, fd: u32) -> CallResult<u64> {
        Ok(self.descriptor(fd)?.ino.map_or(0, |ino| self.world.vfs.stat(ino).size))
    }

    fn check_seekable(&mut self, fd: u32) -> CallResult<()> {
        match self.descriptor(fd)? {
            descriptor if descriptor.is_stream() => Err(Errno::NotSeekable.into()),
            descriptor if descriptor.kind == Kind::Dir => Err(Errno::BadDescriptor.into()),
            _ => Ok(()),
        }
    }

    pub(super) fn write_position(&mut self, fd: u32) -> CallResult<u64> {
        let appends = self.descriptor(fd)?.flags & APPEND != 0;
        if appends { self.size(fd) } else { Ok(self.descriptor(fd)?.offset) }
    }

    /// Lends the guest's memory out, so that it can be used beside the rest of the call.
    fn with_memory<T>(&mut self, work: impl FnOnce(&mut Self, &mut [u8]) -> T) -> T {
        let memory = std::mem::take(&mut self.memory.0);
        let value = work(self, memory);
        self.memory.0 = memory;
        value
    }

    fn read_spans(&mut self, fd: u32, spans: Vec<Range<usize>>, offset: u64) -> CallResult<u64> {
        let mut total = 0;
        for span in within_one_call(spans) {
            let read = self
                .with_memory(|call, memory| call.read(fd, &mut memory[span.clone()], offset.saturating_add(total)))?;
            total += read as u64;
            let is_stdin = self.descriptor(fd)?.kind == Kind::Device(Device::Stdin);
            if read < span.len() || total > 0 && is_stdin && self.process.stdin.is_drained_pipe() {
                break;
            }
        }
        Ok(total)
    }

    pub(super) fn read(&mut self, fd: u32, buffer: &mut [u8], offset: u64) -> CallResult<usize> {
        let descriptor = self.process.descriptors.get(fd)?;
        let count = match (descriptor.kind, &mut self.process.stdin) {
            _ if !descriptor.readable => return Err(Errno::BadDescriptor.into()),
            (Kind::Device(Device::Stdin), stdin @ (Input::Stream(_) | Input::Pipe(_))) => {
                let read = self.world.off_the_clock(|_| stdin.read(buffer));
                self.world.cancel.check().map_err(Stop::Host)?;
                if read.as_ref().is_err_and(|error| error.kind() == std::io::ErrorKind::Deadlock) {
                    return Err(Stop::Exit(LIMIT_EXIT).into());
                }
                read.map_err(|_| Errno::Io)?
            }
            (Kind::Device(Device::Stdin), stdin) => stdin.read(buffer).map_err(|_| Errno::Io)?,
            (Kind::Device(Device::Random), _) => {
                self.world.random.fill(buffer);
                buffer.len()
            }
            (Kind::Device(_), _) => 0,
            _ => self.world.vfs.read(descriptor.file()?, offset, buffer)?,
        };
        self.charge_bytes(SPAN_OVERHEAD + count as u64).map(|()| count)
    }

    fn write_spans(&mut self, fd: u32, spans: Vec<Range<usize>>, offset: u64) -> CallResult<u64> {
        let mut total = 0;
        for span in within_one_call(spans) {
            self.with_memory(|call, memory| call.write(fd, &memory[span.clone()], offset.saturating_add(total)))?;
            total += span.len() as u64;
        }
        Ok(total)
    }

    pub(super) fn write(&mut self, fd: u32, bytes: &[u8], offset: u64) -> CallResult<()> {
        self.charge_bytes(SPAN_OVERHEAD + bytes.len() as u64)?;
        let descriptor = self.process.descriptors.get(fd)?;
        match descriptor.kind {
            _ if !descriptor.writable => Err(Errno::BadDescriptor.into()),
            Kind::Device(stream @ (Device::Stdout | Device::Stderr)) => self.print(stream, bytes),
            Kind::Device(_) => Ok(()),
            _ => Ok(self.world.vfs.write(descriptor.file()?, offset, bytes)?),
        }
    }

    fn print(&mut self, stream: Device, bytes: &[u8]) -> CallResult<()> {
        let room = self.world.limits.output.0 - self.process.bytes_printed;
        let kept = &bytes[..room.min(bytes.len() as u64) as usize];
        self.process.bytes_printed += kept.len() as u64;
        let output = if stream == Device::Stdout { &mut self.process.stdout } else { &mut self.process.stderr };
        // There is no SIGPIPE in WASI, so a program whose reader has gone is ended here.
        let printed = self.world.off_the_clock(|_| output.write(kept));
        printed.map_err(|error| Stop::Host(Error::new(ErrorKind::Interrupted, format!("cannot print: {error}"))))?;
        if kept.len() < bytes.len() { Err(Stop::Limit(Outcome::Output).into()) } else { Ok(()) }
    }
}

/// Each buffer costs as much as this many bytes, however short it is.
const SPAN_OVERHEAD: u64 = 32;

/// Buffers may overlap, and the count that a call returns has 32 bits.
fn within_one_call(spans: Vec<Range<usize>>) -> impl Iterator<Item = Range<usize>> {
    spans.into_iter().scan(i32::MAX as usize, |room, span| {
        let length = span.len().min(*room);
        *room -= length;
        Some(span.start..span.start + length)
    })
}
