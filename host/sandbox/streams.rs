//! A program's standard input and outputs.

use std::io::{self, Read, Write};
use std::sync::Arc;

use super::pipes::PipeEnd;

pub(crate) enum Input {
    Bytes { bytes: Arc<[u8]>, position: usize },
    Stream(Box<dyn Read + Send>),
    Pipe(PipeEnd),
}

pub(crate) enum Output {
    Captured(Vec<u8>),
    Stream(Box<dyn Write + Send>),
}

impl Input {
    pub fn bytes(bytes: impl Into<Arc<[u8]>>) -> Self {
        Self::Bytes { bytes: bytes.into(), position: 0 }
    }

    /// Fills the buffer unless the input ends, so that how a stream arrives cannot change a result. A pipe gives what
    /// it has.
    pub(super) fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Bytes { bytes, position } => {
                let count = (&bytes[*position..]).read(buffer)?;
                *position += count;
                Ok(count)
            }
            Self::Stream(stream) => {
                io::copy(&mut stream.take(buffer.len() as u64), &mut &mut *buffer).map(|count| count as usize)
            }
            Self::Pipe(pipe) => pipe.read(buffer).map_err(|_| io::ErrorKind::Deadlock.into()),
        }
    }

    /// Whether to read now would be to wait for another program.
    pub(super) fn is_drained_pipe(&self) -> bool {
        matches!(self, Self::Pipe(pipe) if pipe.is_drained())
    }

    /// A sealed program takes no part in a dialogue.
    pub(super) fn read_all(&mut self) -> io::Result<Arc<[u8]>> {
        match self {
            Self::Bytes { bytes, .. } => Ok(bytes.clone()),
            Self::Stream(stream) => {
                let mut bytes = Vec::new();
                stream.read_to_end(&mut bytes).map(|_| bytes.into())
            }
            Self::Pipe(_) => Ok(Arc::default()),
        }
    }
}

impl Output {
    pub fn captured() -> Self {
        Self::Captured(Vec::new())
    }

    pub(super) fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Captured(captured) => captured.write_all(bytes),
            Self::Stream(stream) => stream.write_all(bytes).and_then(|()| stream.flush()),
        }
    }

    pub(super) fn into_captured(self) -> Vec<u8> {
        if let Self::Captured(captured) = self { captured } else { Vec::new() }
    }
}
