//! Reading, writing and seeking.

use std::io::SeekFrom;
use std::ops::Range;

use super::call::Call;
use crate::sandbox::kernel::{CallResult, Errno, Failure};

impl Call<'_> {
    pub(super) fn fd_read(&mut self, fd: u32, vectors: u32, count: u32, result: u32) -> CallResult<()> {
        let read = self.read_spans(fd, vectors, count, None)?;
        self.memory.write_u32(result, read as u32)
    }

    pub(super) fn fd_pread(&mut self, fd: u32, vectors: u32, count: u32, offset: u64, result: u32) -> CallResult<()> {
        self.kernel.file(fd)?.check_seekable()?;
        let read = self.read_spans(fd, vectors, count, Some(offset))?;
        self.memory.write_u32(result, read as u32)
    }

    pub(super) fn fd_write(&mut self, fd: u32, vectors: u32, count: u32, result: u32) -> CallResult<()> {
        let written = self.write_spans(fd, vectors, count, None)?;
        self.memory.write_u32(result, written as u32)
    }

    pub(super) fn fd_pwrite(&mut self, fd: u32, vectors: u32, count: u32, offset: u64, result: u32) -> CallResult<()> {
        self.kernel.file(fd)?.check_seekable()?;
        let written = self.write_spans(fd, vectors, count, Some(offset))?;
        self.memory.write_u32(result, written as u32)
    }

    pub(super) fn fd_seek(&mut self, fd: u32, offset: i64, whence: u32, result: u32) -> CallResult<()> {
        self.kernel.file(fd)?.check_seekable()?;
        let to = match whence {
            0 => SeekFrom::Start(offset.try_into().map_err(|_| Errno::Invalid)?),
            1 => SeekFrom::Current(offset),
            2 => SeekFrom::End(offset),
            _ => return Err(Errno::Invalid.into()),
        };
        let position = self.kernel.seek(fd, to)?;
        self.memory.write_words(result, [position])
    }

    pub(super) fn fd_tell(&mut self, fd: u32, result: u32) -> CallResult<()> {
        self.fd_seek(fd, 0, 1, result)
    }

    pub(super) fn fd_advise(&mut self, fd: u32, _offset: u64, _length: u64, _advice: u32) -> CallResult<()> {
        self.kernel.file(fd)?.check_seekable()
    }

    pub(super) fn fd_sync(&mut self, fd: u32) -> CallResult<()> {
        self.kernel.file(fd).map(drop)
    }

    pub(super) fn fd_datasync(&mut self, fd: u32) -> CallResult<()> {
        self.fd_sync(fd)
    }

    pub(super) fn fd_allocate(&mut self, fd: u32, offset: u64, length: u64) -> CallResult<()> {
        let size = self.kernel.size(fd)?.max(offset.saturating_add(length));
        self.kernel.set_size(fd, size)
    }

    pub(super) fn fd_filestat_set_size(&mut self, fd: u32, size: u64) -> CallResult<()> {
        self.kernel.set_size(fd, size)
    }

    /// Reads into a list of buffers, and waits only for the first byte.
    fn read_spans(&mut self, fd: u32, vectors: u32, count: u32, offset: Option<u64>) -> CallResult<usize> {
        let mut total = 0;
        for span in self.buffers(vectors, count)? {
            if total > 0 && !self.kernel.has_input_ready(fd)? {
                break;
            }
            let offset = offset.map(|offset| offset.saturating_add(total as u64));
            let read = match self.kernel.read(fd, &mut self.memory.0[span.clone()], offset) {
                // The next read will meet the error again.
                Err(Failure::Errno(_)) if total > 0 => break,
                read => read?,
            };
            total += read;
            if read < span.len() {
                break;
            }
        }
        Ok(total)
    }

    fn write_spans(&mut self, fd: u32, vectors: u32, count: u32, offset: Option<u64>) -> CallResult<usize> {
        let spans = self.buffers(vectors, count)?;
        let parts = Vec::from_iter(spans.iter().map(|span| self.memory.span(span)));
        self.kernel.write(fd, &parts, offset)
    }

    /// Returns the buffers of a read or a write. Buffers may overlap, and the count that a call returns has 32 bits, so
    /// the last buffers may be cut short.
    fn buffers(&mut self, vectors: u32, count: u32) -> CallResult<Vec<Range<usize>>> {
        let mut spans = self.spans(vectors, count)?;
        let mut room = i32::MAX as usize;
        for span in &mut spans {
            span.end = span.start + span.len().min(room);
            room -= span.len();
        }
        Ok(spans)
    }
}
