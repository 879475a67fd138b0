//! An execution's standard input and outputs.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::Arc;

pub(crate) struct Streams {
    pub stdin: Input,
    pub stdout: Output,
    pub stderr: Output,
}

pub(crate) enum Input {
    /// The guest sees a file, or `/dev/null` if there are no bytes.
    Bytes(Arc<[u8]>),
    /// A regular file of the host, which the guest can read and seek in.
    File { file: File, size: u64, position: u64 },
    /// The guest gets its bytes as they come.
    Stream(Box<dyn Read + Send>),
}

pub(crate) enum Output {
    Captured(Vec<u8>),
    Stream(Box<dyn Write + Send>),
}

/// An input that has a size.
pub(super) enum InputFile {
    Bytes(Arc<[u8]>),
    Host { file: File, size: u64 },
}

impl Streams {
    pub fn captured(stdin: Arc<[u8]>) -> Self {
        Self { stdin: Input::Bytes(stdin), stdout: Output::captured(), stderr: Output::captured() }
    }
}

impl InputFile {
    pub fn size(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::Host { size, .. } => *size,
        }
    }

    /// Reads from a position, and returns how many bytes there were.
    pub fn read_at(&mut self, position: u64, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Bytes(bytes) => bytes.get(position as usize..).unwrap_or_default().read(buffer),
            Self::Host { .. } if buffer.is_empty() => Ok(0),
            Self::Host { file, .. } => file.seek(SeekFrom::Start(position)).and_then(|_| file.read(buffer)),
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
