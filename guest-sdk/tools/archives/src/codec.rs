//! The formats of compression, behind one reader and one writer.

use std::io::{self, BufRead, BufReader, Cursor, ErrorKind, Read, Write};

use bzip2::bufread::MultiBzDecoder;
use bzip2::write::BzEncoder;
use lzma_rust2::{LzmaOptions, LzmaReader, LzmaWriter, XzOptions, XzReader, XzWriter};

use crate::gzip;
use errors::{describe, invalid_data};

pub const BUFFER_SIZE: usize = 64 * 1024;
/// The cap on the level. Higher levels differ only in their dictionaries, which would take up to 700 MB of memory.
const HIGHEST_LZMA_LEVEL: u32 = 6;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Gzip,
    Bzip2,
    Xz,
    Lzma,
}

impl Format {
    pub const ALL: [Self; 4] = [Self::Gzip, Self::Bzip2, Self::Xz, Self::Lzma];

    pub fn detect(start: &[u8]) -> Option<Self> {
        match start {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => Some(Self::Bzip2),
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => Some(Self::Xz),
            [0x5d, 0, 0, ..] => Some(Self::Lzma),
            _ => None,
        }
    }

    pub fn program(self) -> &'static str {
        match self {
            Self::Gzip => "gzip",
            Self::Bzip2 => "bzip2",
            Self::Xz | Self::Lzma => "xz",
        }
    }

    /// The environment variable from which the format's program takes further options.
    pub fn variable(self) -> &'static str {
        match self {
            Self::Gzip => "GZIP",
            Self::Bzip2 => "BZIP2",
            Self::Xz | Self::Lzma => "XZ_OPT",
        }
    }

    /// Each suffix with what replaces it in the decompressed file's name. New files get the first.
    pub fn suffixes(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Self::Gzip => &[(".gz", ""), (".z", ""), (".tgz", ".tar"), (".taz", ".tar"), ("-gz", "")],
            Self::Bzip2 => &[(".bz2", ""), (".bz", ""), (".tbz2", ".tar"), (".tbz", ".tar")],
            Self::Xz => &[(".xz", ""), (".txz", ".tar")],
            Self::Lzma => &[(".lzma", ""), (".tlz", ".tar")],
        }
    }

    pub fn default_level(self) -> u32 {
        if self == Self::Bzip2 { 9 } else { 6 }
    }

    pub fn wrong_format(self) -> io::Error {
        invalid_data(match self {
            Self::Gzip => "not in gzip format",
            Self::Bzip2 => "not a bzip2 file",
            Self::Xz | Self::Lzma => "File format not recognized",
        })
    }

    pub fn describe_error(self, error: &io::Error) -> String {
        match (self, error.kind()) {
            (Self::Gzip, ErrorKind::UnexpectedEof) => "unexpected end of file".to_owned(),
            (_, ErrorKind::UnexpectedEof) => "Unexpected end of input".to_owned(),
            _ => describe(error),
        }
    }

    pub fn decoder<'a>(self, input: impl BufRead + 'a) -> io::Result<Box<dyn Read + 'a>> {
        let input: Box<dyn BufRead + 'a> = Box::new(input);
        Ok(match self {
            Self::Gzip => Box::new(gzip::Decoder::new(input)?),
            Self::Bzip2 => Box::new(MultiBzDecoder::new(input)),
            Self::Xz => Box::new(XzReader::new(input, true)),
            Self::Lzma => Box::new(LzmaReader::new_mem_limit(input, u32::MAX, None)?),
        })
    }

    /// Returns a writer that compresses into `output`. Only gzip uses `header`.
    pub fn encoder<'a>(
        self,
        output: Box<dyn Write + 'a>,
        level: u32,
        header: &gzip::Header,
    ) -> io::Result<Box<dyn Encoder + 'a>> {
        let lzma_level = level.min(HIGHEST_LZMA_LEVEL);
        Ok(match self {
            Self::Gzip => Box::new(gzip::Encoder::new(output, level, header)?),
            Self::Bzip2 => Box::new(BzEncoder::new(output, bzip2::Compression::new(level))),
            Self::Xz => Box::new(XzWriter::new(output, XzOptions::with_preset(lzma_level))?),
            Self::Lzma => Box::new(LzmaWriter::new_use_header(output, &LzmaOptions::with_preset(lzma_level), None)?),
        })
    }
}

/// A writer whose output is complete only after `close`.
pub trait Encoder: Write {
    fn close(self: Box<Self>) -> io::Result<()>;
}

impl<W: Write> Encoder for gzip::Encoder<W> {
    fn close(self: Box<Self>) -> io::Result<()> {
        self.finish()
    }
}

impl<W: Write> Encoder for BzEncoder<W> {
    fn close(self: Box<Self>) -> io::Result<()> {
        self.finish()?.flush()
    }
}

impl<W: Write> Encoder for XzWriter<W> {
    fn close(self: Box<Self>) -> io::Result<()> {
        self.finish()?.flush()
    }
}

impl<W: Write> Encoder for LzmaWriter<W> {
    fn close(self: Box<Self>) -> io::Result<()> {
        self.finish()?.flush()
    }
}

impl<W: Write> Encoder for io::BufWriter<W> {
    fn close(mut self: Box<Self>) -> io::Result<()> {
        self.flush()
    }
}

/// Returns up to `count` bytes from the start, and a reader of the whole input.
pub fn peek<'a>(mut input: impl Read + 'a, count: u64) -> io::Result<(Vec<u8>, Box<dyn BufRead + 'a>)> {
    let mut start = Vec::new();
    input.by_ref().take(count).read_to_end(&mut start)?;
    let whole = Cursor::new(start.clone()).chain(BufReader::with_capacity(BUFFER_SIZE, input));
    Ok((start, Box::new(whole)))
}

/// Counts the bytes that pass through a reader or a writer.
pub struct Counted<T> {
    pub inner: T,
    pub count: u64,
}

impl<T> Counted<T> {
    pub fn new(inner: T) -> Self {
        Self { inner, count: 0 }
    }
}

impl<T: Read> Read for Counted<T> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.inner.read(buffer).inspect(|&count| self.count += count as u64)
    }
}

impl<T: Write> Write for Counted<T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.inner.write(bytes).inspect(|&count| self.count += count as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
