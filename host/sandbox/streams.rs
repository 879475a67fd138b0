//! An execution's standard input and outputs.

use std::io::{self, Cursor, Read, Seek, SeekFrom, Write};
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
    #[cfg(feature = "cli")]
    File { file: std::fs::File, size: u64, position: u64 },
    /// The guest gets its bytes as they come.
    #[cfg(feature = "cli")]
    Stream(Box<dyn Read + Send>),
}

pub(crate) enum Output {
    Captured(Vec<u8>),
    #[cfg(feature = "cli")]
    Stream(Box<dyn Write + Send>),
}

/// An input that has a size: bytes in memory, or a regular file of the host.
pub(super) struct InputFile {
    source: Box<dyn Seekable>,
    size: u64,
}

trait Seekable: Read + Seek + Send {}

impl<T: Read + Seek + Send> Seekable for T {}

impl Streams {
    pub fn captured(stdin: Arc<[u8]>) -> Self {
        Self { stdin: Input::Bytes(stdin), stdout: Output::captured(), stderr: Output::captured() }
    }
}

impl InputFile {
    pub fn new(source: impl Read + Seek + Send + 'static, size: u64) -> Self {
        Self { source: Box::new(source), size }
    }

    pub fn of_bytes(bytes: Arc<[u8]>) -> Self {
        let size = bytes.len() as u64;
        Self::new(Cursor::new(bytes), size)
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// Reads from a position, and returns how many bytes there were.
    pub fn read_at(&mut self, position: u64, buffer: &mut [u8]) -> io::Result<usize> {
        if buffer.is_empty() {
            return Ok(0);
        }
        self.source.seek(SeekFrom::Start(position))?;
        self.source.read(buffer)
    }
}

impl Output {
    pub fn captured() -> Self {
        Self::Captured(Vec::new())
    }

    pub(super) fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        match self {
            Self::Captured(captured) => captured.write_all(bytes),
            #[cfg(feature = "cli")]
            Self::Stream(stream) => stream.write_all(bytes).and_then(|()| stream.flush()),
        }
    }

    pub(super) fn into_captured(self) -> Vec<u8> {
        match self {
            Self::Captured(captured) => captured,
            #[cfg(feature = "cli")]
            Self::Stream(_) => Vec::new(),
        }
    }
}
