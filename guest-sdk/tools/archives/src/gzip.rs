//! The gzip format (RFC 1952): members one after another, each with a header, deflated data and a checksum.

use std::io::{self, BufRead, ErrorKind, Read, Write};

use flate2::Crc;
use flate2::bufread::DeflateDecoder;

use crate::deflate::Deflater;
use errors::invalid_data;

pub const MAGIC: [u8; 2] = [0x1f, 0x8b];
const DEFLATE: u8 = 8;
const UNIX: u8 = 3;
const HAS_HEADER_CRC: u8 = 2;
const HAS_EXTRA: u8 = 4;
const HAS_NAME: u8 = 8;
const HAS_COMMENT: u8 = 16;
const FIXED_HEADER_SIZE: u64 = 10;
const TRAILER_SIZE: u64 = 8;

/// What a member says about the file that it was made from.
#[derive(Clone, Default)]
pub struct Header {
    pub name: Option<Vec<u8>>,
    /// The file's modification time in seconds since 1970, or 0 if the time is not known.
    pub modified: u32,
}

impl Header {
    /// Returns how many bytes of a member are header and trailer rather than data.
    pub fn overhead(&self) -> u64 {
        FIXED_HEADER_SIZE + self.name.as_ref().map_or(0, |name| name.len() as u64 + 1) + TRAILER_SIZE
    }

    /// Reads what follows the magic number.
    fn read(input: &mut impl BufRead) -> io::Result<Self> {
        let [method, flags] = read_array(input)?;
        if method != DEFLATE {
            return Err(invalid_data(&format!("unknown method {method} -- not supported")));
        }
        let modified = u32::from_le_bytes(read_array(input)?);
        let [_level_hint, _system] = read_array(input)?;
        if flags & HAS_EXTRA != 0 {
            let length = u16::from_le_bytes(read_array(input)?);
            input.read_exact(&mut vec![0; length.into()])?;
        }
        let mut name = None;
        if flags & HAS_NAME != 0 {
            let name = name.insert(Vec::new());
            input.read_until(0, name)?;
            name.pop();
        }
        if flags & HAS_COMMENT != 0 {
            input.skip_until(0)?;
        }
        if flags & HAS_HEADER_CRC != 0 {
            read_array::<2>(input)?;
        }
        Ok(Self { name, modified })
    }
}

fn read_array<const N: usize>(input: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes)?;
    Ok(bytes)
}

pub struct Encoder<W> {
    deflater: Deflater<W>,
    crc: Crc,
}

impl<W: Write> Encoder<W> {
    pub fn new(mut output: W, level: u32, header: &Header) -> io::Result<Self> {
        let flags = if header.name.is_some() { HAS_NAME } else { 0 };
        let level_hint = match level {
            1 => 4,
            9 => 2,
            _ => 0,
        };
        let mut bytes = [&MAGIC[..], &[DEFLATE, flags], &header.modified.to_le_bytes(), &[level_hint, UNIX]].concat();
        if let Some(name) = &header.name {
            bytes.extend(name);
            bytes.push(0);
        }
        output.write_all(&bytes)?;
        Ok(Self { deflater: Deflater::new(output, level)?, crc: Crc::new() })
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.deflater.finish()?;
        self.deflater.output().write_all(&[self.crc.sum().to_le_bytes(), self.crc.amount().to_le_bytes()].concat())?;
        self.deflater.flush()
    }
}

impl<W: Write> Write for Encoder<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.deflater.write(bytes)?;
        self.crc.update(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.deflater.flush()
    }
}

/// Reads all members of a gzip file. Unlike flate2's decoder, this one tells trailing garbage from damaged data.
pub struct Decoder<R> {
    inflater: DeflateDecoder<R>,
    crc: Crc,
    has_ended: bool,
    /// The header of the first member.
    pub header: Header,
    pub has_trailing_garbage: bool,
}

impl<R: BufRead> Decoder<R> {
    pub fn new(mut input: R) -> io::Result<Self> {
        if read_array(&mut input)? != MAGIC {
            return Err(invalid_data("not in gzip format"));
        }
        let header = Header::read(&mut input)?;
        let inflater = DeflateDecoder::new(input);
        Ok(Self { inflater, crc: Crc::new(), has_ended: false, header, has_trailing_garbage: false })
    }

    /// The checksum of the member that was read last.
    pub fn checksum(&self) -> u32 {
        self.crc.sum()
    }

    fn end_member(&mut self) -> io::Result<()> {
        let input = self.inflater.get_mut();
        if u32::from_le_bytes(read_array(input)?) != self.crc.sum() {
            return Err(invalid_data("invalid compressed data--crc error"));
        }
        if u32::from_le_bytes(read_array(input)?) != self.crc.amount() {
            return Err(invalid_data("invalid compressed data--length error"));
        }
        let mut next = Vec::new();
        input.take(2).read_to_end(&mut next)?;
        if next == MAGIC {
            Header::read(input)?;
            self.inflater.reset_data();
            self.crc.reset();
        } else {
            self.has_ended = true;
            // Trailing zeros are tape padding, and do not count as garbage.
            self.has_trailing_garbage = next.as_slice().chain(input).bytes().any(|byte| !matches!(byte, Ok(0)));
        }
        Ok(())
    }
}

impl<R: BufRead> Read for Decoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !self.has_ended && !buffer.is_empty() {
            let count = self.inflater.read(buffer).map_err(|error| match error.kind() {
                ErrorKind::InvalidInput => invalid_data("invalid compressed data--format violated"),
                _ => error,
            })?;
            if count > 0 {
                self.crc.update(&buffer[..count]);
                return Ok(count);
            }
            self.end_member()?;
        }
        Ok(0)
    }
}
