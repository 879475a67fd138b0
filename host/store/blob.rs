//! Blobs, which hold files' bytes. A small file is one object. A larger file is a list of chunks, whose boundaries
//! depend on the content, so that an edit changes few chunks.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use fastcdc::v2020::FastCDC;
use serde::{Deserialize, Serialize};

use super::{Kind, ObjectId, Store};
use crate::common::{Context, Error, Result};

// The three chunk sizes are part of format 1, since ids depend on them.
const MIN_CHUNK: usize = 16 << 10;
const AVERAGE_CHUNK: usize = 64 << 10;
pub(super) const MAX_CHUNK: usize = 256 << 10;
/// Where a chunk ends depends on its own bytes and on this many after them.
const LOOKAHEAD: u64 = 2;
/// An item of a chunk list is the chunk's length and then its id.
const LIST_ITEM_BYTES: usize = 4 + 32;

/// A reference to a file's bytes in the store.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Blob {
    pub(super) id: ObjectId,
    pub size: u64,
}

impl Blob {
    pub fn hash(&self) -> blake3::Hash {
        self.id.0.into()
    }

    pub(super) fn is_chunked(&self) -> bool {
        self.size > MAX_CHUNK as u64
    }
}

impl Store {
    pub(crate) fn put_blob(&self, bytes: &[u8]) -> Result<Blob> {
        if bytes.len() <= MAX_CHUNK {
            return Ok(Blob { id: self.put(Kind::Bytes, bytes)?, size: bytes.len() as u64 });
        }
        BlobWriter::new(self, bytes.len() as u64).write(None, |offset, buffer| {
            buffer.copy_from_slice(&bytes[offset as usize..][..buffer.len()]);
            Ok(())
        })
    }

    /// Stores a file of known size without holding it in memory.
    pub(super) fn put_stream(&self, size: u64, mut source: impl Read, name: &str) -> Result<Blob> {
        BlobWriter::new(self, size).write(None, |_, buffer| {
            let explain = |error: io::Error| match error.kind() {
                io::ErrorKind::UnexpectedEof => io::Error::other("it shrank while it was being read"),
                _ => error,
            };
            source.read_exact(buffer).map_err(explain).or_failed(|| format!("cannot read {name}"))
        })
    }

    pub(crate) fn read_blob(&self, blob: Blob) -> Result<Vec<u8>> {
        let reader = BlobReader::open(self, blob)?;
        // The buffer grows as chunks are loaded, so that a false `size` cannot make it allocate.
        let mut bytes = Vec::new();
        reader.for_each_chunk(|chunk| {
            bytes.try_reserve(chunk.len()).map_err(|_| Error::machine("the machine has no memory for a file"))?;
            bytes.extend_from_slice(chunk);
            Ok(())
        })?;
        Ok(bytes)
    }
}

/// Parses a chunk list into each chunk's range in the file and its id. Returns `None` if the list is malformed.
pub(super) fn chunks_in(list: &[u8]) -> Option<Vec<(Range<u64>, ObjectId)>> {
    let (items, []) = list.as_chunks::<LIST_ITEM_BYTES>() else { return None };
    let mut chunks = Vec::new();
    let mut start = 0;
    for [a, b, c, d, id @ ..] in items {
        let length = u32::from_le_bytes([*a, *b, *c, *d]);
        if !(1..=MAX_CHUNK as u32).contains(&length) {
            return None;
        }
        let end = start + u64::from(length);
        chunks.push((start..end, ObjectId(*id)));
        start = end;
    }
    Some(chunks)
}

/// Reads any part of a blob, and loads only the chunks that the part lies in.
#[derive(Clone)]
pub(crate) struct BlobReader {
    store: Store,
    chunks: Arc<[(Range<u64>, ObjectId)]>,
}

impl BlobReader {
    pub fn open(store: &Store, blob: Blob) -> Result<Self> {
        if !blob.is_chunked() {
            return Ok(Self { store: store.clone(), chunks: [(0..blob.size, blob.id)].into() });
        }
        let list = store.get(blob.id, Kind::ChunkList)?;
        match chunks_in(&list[1..]) {
            Some(chunks) if chunks.last().is_some_and(|(last, _)| last.end == blob.size) => {
                Ok(Self { store: store.clone(), chunks: chunks.into() })
            }
            _ => Err(store.damaged(blob.id)),
        }
    }

    /// Fills `buffer`, which must not reach past the blob's end.
    pub fn read_at(&self, mut offset: u64, mut buffer: &mut [u8]) -> Result<()> {
        while !buffer.is_empty() {
            let (range, id) = &self.chunks[self.chunks.partition_point(|(range, _)| range.end <= offset)];
            let object = self.load(range, *id)?;
            let available = &object[1 + (offset - range.start) as usize..];
            let count = available.len().min(buffer.len());
            buffer[..count].copy_from_slice(&available[..count]);
            buffer = &mut buffer[count..];
            offset += count as u64;
        }
        Ok(())
    }

    pub(super) fn for_each_chunk(&self, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.chunks.iter().try_for_each(|(range, id)| take(&self.load(range, *id)?[1..]))
    }

    /// Loads a chunk's object, kind byte included, and checks that it is as long as `range`.
    fn load(&self, range: &Range<u64>, id: ObjectId) -> Result<Arc<[u8]>> {
        let object = self.store.get(id, Kind::Bytes)?;
        if object.len() as u64 == 1 + range.end - range.start { Ok(object) } else { Err(self.store.damaged(id)) }
    }

    /// The chunk that starts at `offset`, unless the end of the file may have decided its length.
    fn settled_chunk_at(&self, offset: u64) -> Option<&(Range<u64>, ObjectId)> {
        let index = self.chunks.binary_search_by_key(&offset, |(range, _)| range.start).ok()?;
        let chunk @ (range, _) = &self.chunks[index];
        let (last_range, _) = self.chunks.last()?;
        (range.end + LOOKAHEAD <= last_range.end).then_some(chunk)
    }
}

/// An earlier version of a file, and a test of whether a range of it still stands unchanged in the same place.
pub(crate) type EarlierVersion<'a> = (&'a BlobReader, &'a dyn Fn(Range<u64>) -> bool);

/// Cuts a file into chunks.
pub(crate) struct BlobWriter<'a> {
    store: &'a Store,
    size: u64,
}

impl<'a> BlobWriter<'a> {
    pub fn new(store: &'a Store, size: u64) -> Self {
        Self { store, size }
    }

    /// Stores the file whose bytes `read` supplies.
    ///
    /// `read` is given an offset and a buffer to fill. It is asked for each byte at most once, in order, and not for
    /// the chunks that the `earlier` version shares.
    pub fn write(
        self,
        earlier: Option<EarlierVersion<'_>>,
        mut read: impl FnMut(u64, &mut [u8]) -> Result<()>,
    ) -> Result<Blob> {
        let Self { store, size } = self;
        if size <= MAX_CHUNK as u64 {
            let mut bytes = vec![0; size as usize];
            read(0, &mut bytes)?;
            return store.put_blob(&bytes);
        }
        let mut list = Vec::new();
        // The bytes from `offset` on that have been read already.
        let mut window = Vec::new();
        let mut offset = 0;
        while offset < size {
            let shared = earlier.and_then(|(reader, is_unchanged)| {
                reader.settled_chunk_at(offset).filter(|(range, _)| is_unchanged(range.start..range.end + LOOKAHEAD))
            });
            let (length, id) = match shared {
                Some((range, id)) => ((range.end - range.start) as usize, *id),
                None => {
                    let filled = window.len();
                    window.resize((size - offset).min(MAX_CHUNK as u64) as usize, 0);
                    read(offset + filled as u64, &mut window[filled..])?;
                    let (_, length) = FastCDC::new(&window, MIN_CHUNK, AVERAGE_CHUNK, MAX_CHUNK).cut(0, window.len());
                    (length, store.put(Kind::Bytes, &window[..length])?)
                }
            };
            window.drain(..length.min(window.len()));
            list.extend((length as u32).to_le_bytes());
            list.extend(id.0);
            offset += length as u64;
        }
        Ok(Blob { id: store.put(Kind::ChunkList, &list)?, size })
    }
}
