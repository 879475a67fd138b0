//! Reading, writing and seeking.

#[cfg(feature = "cli")]
mod host_input;

use std::io::{self, SeekFrom};

use crate::common::Error;
use crate::ledger::{Limit, price};
use crate::sandbox::kernel::ids::FileId;
use crate::sandbox::kernel::open_file::NONBLOCK;
use crate::sandbox::kernel::pipe::{ATOMIC_WRITE, CAPACITY};
use crate::sandbox::kernel::thread::WaitCause;
use crate::sandbox::kernel::{APPEND, CallResult, Errno, Failure, Kernel, Target};
use crate::sandbox::signal::Signal;
use crate::vfs::{Device, Ino, Kind};

impl Kernel {
    /// Reads at `offset` or, without one, at the file's position, which then moves. Returns how many bytes there were.
    pub fn read(&mut self, fd: u32, buffer: &mut [u8], offset: Option<u64>) -> CallResult<usize> {
        let id = self.file_id(fd)?;
        let file = &mut self.files[id];
        if !file.readable {
            return Err(Errno::BadDescriptor.into());
        }
        let position = offset.unwrap_or(file.position);
        let count = match &mut file.target {
            Target::Node(ino, Kind::File) => self.vfs.read(*ino, position, buffer)?,
            Target::Node(_, Kind::Device(Device::Random)) => self.fill_with_random(buffer).map(|()| buffer.len())?,
            Target::Node(_, Kind::Device(Device::Zero)) => {
                self.vfs.ledger.charge_each(buffer.len() as u64, price::BYTE)?;
                buffer.fill(0);
                buffer.len()
            }
            Target::Node(_, Kind::Device(Device::Isolated)) => self.read_isolated(buffer)?,
            Target::Node(_, Kind::Device(_)) | Target::Null => 0,
            Target::Node(..) | Target::Output(_) | Target::Capture { .. } => return Err(Errno::BadDescriptor.into()),
            _ if buffer.is_empty() => 0,
            Target::InputFile(input) => {
                let count = input.size().saturating_sub(position).min(buffer.len() as u64);
                self.vfs.ledger.charge(price::HOST_BUFFER + count * price::BYTE)?;
                input.read_at(position, &mut buffer[..count as usize]).map_err(|_| Errno::Io)?
            }
            #[cfg(feature = "cli")]
            Target::InputStream(_) => self.read_host_input(id, buffer)?,
            Target::Pipe(_) => self.read_pipe(id, buffer)?,
        };
        if offset.is_none() {
            self.files[id].position = position.saturating_add(count as u64);
        }
        Ok(count)
    }

    /// Whether a read would return without waiting for a process or for the host.
    pub fn has_input_ready(&self, fd: u32) -> CallResult<bool> {
        Ok(match &self.file(fd)?.target {
            Target::Pipe(pipe) => pipe.unread() > 0,
            #[cfg(feature = "cli")]
            Target::InputStream(stream) => !stream.buffer().is_empty(),
            _ => true,
        })
    }

    fn read_pipe(&mut self, id: FileId, buffer: &mut [u8]) -> CallResult<usize> {
        let pipe = self.files[id].pipe().expect("the caller has checked");
        let count = pipe.unread().min(buffer.len());
        if count == 0 && !pipe.is_broken() {
            return Err(self.wait_for_pipe(id));
        }
        self.vfs.ledger.charge_each(count as u64, price::BYTE)?;
        pipe.take(&mut buffer[..count]);
        Ok(count)
    }

    fn wait_for_pipe(&mut self, id: FileId) -> Failure {
        if self.files[id].flags & NONBLOCK != 0 {
            self.give_way();
            return Errno::Again.into();
        }
        self.wait(WaitCause::Pipes(vec![id]), None)
    }

    /// Writes at `offset` or, without one, at the file's position, which then moves. Returns how many bytes were
    /// taken, which is all of them unless an error, a signal or a full pipe that does not block came between.
    pub fn write(&mut self, fd: u32, parts: &[&[u8]], offset: Option<u64>) -> CallResult<usize> {
        let id = self.file_id(fd)?;
        if !self.files[id].writable {
            return Err(Errno::BadDescriptor.into());
        }
        let total: usize = parts.iter().map(|part| part.len()).sum();
        let filled = parts.iter().filter(|part| !part.is_empty());
        match self.files[id].target {
            Target::Node(ino, Kind::File) => return self.write_file(id, ino, parts, offset),
            Target::Pipe(_) => return self.write_pipe(id, parts, total),
            Target::Node(_, Kind::Device(Device::Isolated)) => self.write_isolated(parts)?,
            Target::Node(_, Kind::Device(_)) => {}
            Target::Output(stream) => {
                for part in filled {
                    self.charge(price::HOST_BUFFER + part.len() as u64 * price::BYTE)?;
                    self.print(stream, part)?;
                }
            }
            Target::Capture { parent, child, stream } => {
                for part in filled {
                    self.charge(price::HOST_BUFFER + part.len() as u64 * price::BYTE)?;
                    self.capture(parent, child, stream, part)?;
                }
            }
            _ => return Err(Errno::BadDescriptor.into()),
        }
        Ok(total)
    }

    fn write_file(&mut self, id: FileId, ino: Ino, parts: &[&[u8]], offset: Option<u64>) -> CallResult<usize> {
        let file = &self.files[id];
        let start = match offset {
            Some(offset) => offset,
            None if file.flags & APPEND != 0 => self.vfs.stat(ino).size,
            None => file.position,
        };
        let mut written = 0;
        for part in parts {
            match self.vfs.write(ino, start.saturating_add(written as u64), part).map_err(Failure::from) {
                Ok(()) => written += part.len(),
                // The next write will meet the limit again, and report it.
                Err(Failure::NoSpace(_)) if written > 0 => break,
                Err(failure) => return Err(failure),
            }
        }
        if offset.is_none() {
            self.files[id].position = start + written as u64;
        }
        Ok(written)
    }

    fn write_pipe(&mut self, id: FileId, parts: &[&[u8]], total: usize) -> CallResult<usize> {
        let earlier = self.thread().progress.written;
        let pipe = self.files[id].pipe().expect("the caller has checked");
        // A side of a dialogue is judged by what it said, and not by whether the other stayed to hear all of it.
        if pipe.is_broken() && !pipe.is_of_dialogue && total > 0 {
            let failure = self.broken_pipe();
            return if earlier > 0 { Ok(earlier) } else { Err(failure) };
        }
        let room = CAPACITY - pipe.unread();
        let rest = total - earlier;
        let fitting = if rest <= room || pipe.is_broken() {
            rest
        } else if total <= ATOMIC_WRITE {
            // A short write waits until all of it fits.
            0
        } else {
            room
        };
        self.vfs.ledger.charge_each(fitting as u64, price::BYTE)?;
        let allowed = if pipe.is_of_dialogue { self.vfs.ledger.take_output(fitting) } else { fitting };
        let mut to_skip = earlier;
        let mut to_put = allowed;
        for part in parts {
            let skipped = to_skip.min(part.len());
            let count = to_put.min(part.len() - skipped);
            pipe.put(&part[skipped..][..count]);
            to_skip -= skipped;
            to_put -= count;
        }
        if allowed < fitting {
            return Err(Limit::Output.into());
        }
        let written = earlier + fitting;
        if written == total {
            return Ok(total);
        }
        self.thread_mut().progress.written = written;
        match self.wait_for_pipe(id) {
            Failure::Errno(_) if written > 0 => Ok(written),
            failure => Err(failure),
        }
    }

    /// Sends the current process SIGPIPE, and returns the failure for a process that survives the signal.
    pub(super) fn broken_pipe(&mut self) -> Failure {
        self.deliver(self.current, Signal::PIPE);
        Errno::BrokenPipe.into()
    }

    /// Writes to the execution's stdout (0) or stderr (1), as far as the limit allows.
    pub(super) fn print(&mut self, stream: usize, bytes: &[u8]) -> CallResult<()> {
        let allowed = self.ledger().take_output(bytes.len());
        let printed = self.backstop.excluding(|| self.outputs[stream].write(&bytes[..allowed]));
        match printed {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => return Err(self.broken_pipe()),
            // A guest might ignore this, and end as if its output had been kept.
            Err(error) => return Err(Error::failed(format!("cannot print: {error}")).into()),
            Ok(()) => {}
        }
        if allowed < bytes.len() { Err(Limit::Output.into()) } else { Ok(()) }
    }

    /// Moves the file's position, and returns the new position.
    pub fn seek(&mut self, fd: u32, to: SeekFrom) -> CallResult<u64> {
        let file = self.file(fd)?;
        file.check_seekable()?;
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(offset) => file.position.checked_add_signed(offset),
            SeekFrom::End(offset) => self.size(fd)?.checked_add_signed(offset),
        };
        let position = position.filter(|position| i64::try_from(*position).is_ok()).ok_or(Errno::Invalid)?;
        self.file_mut(fd)?.position = position;
        Ok(position)
    }

    pub fn size(&self, fd: u32) -> CallResult<u64> {
        Ok(match &self.file(fd)?.target {
            Target::Node(ino, _) => self.vfs.stat(*ino).size,
            Target::InputFile(input) => input.size(),
            _ => 0,
        })
    }

    pub fn set_size(&mut self, fd: u32, size: u64) -> CallResult<()> {
        let file = self.file(fd)?;
        match file.target {
            Target::Node(ino, Kind::File) if file.writable => Ok(self.vfs.set_len(ino, size)?),
            Target::Node(_, Kind::Dir) => Err(Errno::BadDescriptor.into()),
            _ => Err(Errno::Invalid.into()),
        }
    }
}
