//! Writes and reads the file of a packed run: a first line with the format, and then a compressed stream of items.
//!
//! Each item is a tag, a length and a body. Format 1 is a promise; `docs/guides/sharing.md` spells it out.

use std::io::{self, BufRead, BufReader, Read, Write};

use crate::common::{Error, Result};

const MAGIC: &str = "forkflush run ";
const FORMAT: u32 = 1;
const MAX_FIRST_LINE_BYTES: u64 = 32;
const MAX_ITEM_BYTES: usize = 64 << 20;
const COMPRESSION_LEVEL: i32 = 9;
/// The tag of the item that ends the file, which holds the hash of all the items before it.
const END: u8 = b'z';

/// The byte that each item starts with.
#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub(super) enum Tag {
    RunId = b'i',
    Object = b'o',
    Record = b'r',
    Hint = b'h',
}

pub(super) struct Writer<W: Write> {
    encoder: zstd::Encoder<'static, W>,
    hasher: blake3::Hasher,
}

impl<W: Write> Writer<W> {
    pub fn new(mut file: W) -> io::Result<Self> {
        writeln!(file, "{MAGIC}{FORMAT}")?;
        Ok(Self { encoder: zstd::Encoder::new(file, COMPRESSION_LEVEL)?, hasher: blake3::Hasher::new() })
    }

    pub fn add(&mut self, tag: Tag, body: &[u8]) -> io::Result<()> {
        self.write_item(tag as u8, body)
    }

    /// Writes the last item, with the checksum.
    pub fn finish(mut self) -> io::Result<()> {
        self.write_item(END, self.hasher.finalize().as_bytes())?;
        self.encoder.finish()?.flush()
    }

    fn write_item(&mut self, tag: u8, body: &[u8]) -> io::Result<()> {
        if body.len() > MAX_ITEM_BYTES {
            return Err(io::Error::other("one of the run's records or objects is too large for the format"));
        }
        for part in [&[tag][..], &(body.len() as u32).to_le_bytes(), body] {
            self.hasher.update(part);
            self.encoder.write_all(part)?;
        }
        Ok(())
    }
}

pub(super) struct Reader<R: Read> {
    decoder: zstd::Decoder<'static, BufReader<R>>,
    hasher: blake3::Hasher,
}

impl<R: Read> Reader<R> {
    pub fn new(file: R) -> Result<Self> {
        let mut file = BufReader::new(file);
        let mut line = Vec::new();
        file.by_ref().take(MAX_FIRST_LINE_BYTES).read_until(b'\n', &mut line).map_err(unreadable)?;
        let line = String::from_utf8_lossy(&line);
        let format = line.strip_prefix(MAGIC).and_then(|rest| rest.strip_suffix('\n')?.parse::<u32>().ok());
        match format {
            Some(FORMAT) => {}
            Some(other) => {
                return Err(Error::invalid(format!("it has format {other}, and this version reads format {FORMAT}"))
                    .with_hint("use a newer forkflush"));
            }
            None => {
                return Err(Error::invalid("it is not a packed run")
                    .with_hint("name a file that `forkflush pack RUN --out FILE` wrote"));
            }
        }
        Ok(Self { decoder: zstd::Decoder::with_buffer(file).map_err(unreadable)?, hasher: blake3::Hasher::new() })
    }

    /// Returns the next item. Returns `None` at the end, once the whole file has been found intact.
    pub fn next_item(&mut self) -> Result<Option<(Tag, Vec<u8>)>> {
        let mut head = [0; 5];
        self.decoder.read_exact(&mut head).map_err(unreadable)?;
        let [tag, length @ ..] = head;
        let length = u32::from_le_bytes(length) as usize;
        if length > MAX_ITEM_BYTES {
            return Err(damaged("an item is larger than the format allows"));
        }
        let mut body = vec![0; length];
        self.decoder.read_exact(&mut body).map_err(unreadable)?;
        if tag == END {
            self.check_end(&body)?;
            return Ok(None);
        }
        self.hasher.update(&head).update(&body);
        let known = [Tag::RunId, Tag::Object, Tag::Record, Tag::Hint].into_iter().find(|known| *known as u8 == tag);
        let tag = known.ok_or_else(|| damaged("an item is of no known kind"))?;
        Ok(Some((tag, body)))
    }

    fn check_end(&mut self, hash: &[u8]) -> Result<()> {
        if self.hasher.finalize().as_bytes() != hash {
            return Err(damaged("its checksum is wrong"));
        }
        if self.decoder.read(&mut [0]).map_err(unreadable)? > 0 {
            return Err(damaged("something follows its end"));
        }
        Ok(())
    }
}

pub(super) fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::invalid(format!("it is damaged: {cause}")).with_hint("copy the file again, or have the run packed again")
}

/// Tells a failure of the operating system from a file that is cut short or cannot be decompressed.
fn unreadable(error: io::Error) -> Error {
    if error.raw_os_error().is_some() {
        Error::invalid(format!("it cannot be read: {error}"))
    } else if error.kind() == io::ErrorKind::UnexpectedEof {
        damaged("its end is missing")
    } else {
        damaged(error)
    }
}
