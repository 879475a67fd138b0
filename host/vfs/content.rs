//! A file's bytes: a stored blob with changed pages laid over it.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry as MapEntry;
use std::ops::Range;

use crate::common::Result;
use crate::ledger::price;
use crate::store::{Blob, BlobReader, BlobWriter, Store};

const PAGE: u64 = 16 << 10;
/// The most that the store reads or writes as one chunk. Work on stored files is priced by blocks of this size.
pub(super) const BLOCK: u64 = 256 << 10;

#[derive(Default)]
pub(super) struct Content {
    base: Base,
    /// The changed pages, by index. A page stands for its whole range, and reads as zeros past its own length.
    pages: BTreeMap<u64, Vec<u8>>,
    /// How many bytes of the base the pages hold copies of.
    copied: u64,
    /// The lowest offset that has been written.
    first_changed: Option<u64>,
    len: u64,
}

/// The stored blob that lies under the pages, if there is one.
#[derive(Default)]
struct Base {
    blob: Option<Blob>,
    reader: OnceCell<BlobReader>,
    /// How much of the blob no truncation has cut off.
    len: u64,
}

impl Base {
    /// A reader of the blob, which is opened on first use.
    fn reader(&self, store: &Store) -> Result<Option<&BlobReader>> {
        if self.reader.get().is_none()
            && let Some(blob) = self.blob
        {
            let reader = BlobReader::open(store, blob)?;
            self.reader.get_or_init(|| reader);
        }
        Ok(self.reader.get())
    }

    /// Fills as much of `buffer` as the base reaches, and returns that many bytes.
    fn read(&self, store: &Store, offset: u64, buffer: &mut [u8]) -> Result<usize> {
        let count = self.len.saturating_sub(offset).min(buffer.len() as u64) as usize;
        if let Some(reader) = self.reader(store)?
            && count > 0
        {
            reader.read_at(offset, &mut buffer[..count])?;
        }
        Ok(count)
    }

    fn bytes_in_page(&self, index: u64) -> u64 {
        self.len.saturating_sub(index * PAGE).min(PAGE)
    }
}

/// The indices of the pages that a range of bytes touches.
fn pages_of(range: Range<u64>) -> Range<u64> {
    range.start / PAGE..range.end.div_ceil(PAGE)
}

impl Content {
    pub fn stored(blob: Blob) -> Self {
        Self { base: Base { blob: Some(blob), len: blob.size, ..Base::default() }, len: blob.size, ..Self::default() }
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        let pages = (0..).zip(bytes.chunks(PAGE as usize).map(<[u8]>::to_vec)).collect();
        Self { pages, len: bytes.len() as u64, ..Self::default() }
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    /// How many of the file's first bytes may have to come from the store.
    pub fn stored_len(&self) -> u64 {
        self.base.len
    }

    /// What the file counts against the disk limit. Holes count, because a snapshot has to hash them.
    pub fn disk_usage(&self) -> u64 {
        self.len - self.base.len + self.copied
    }

    /// By how much a write to this range would raise [`disk_usage`](Self::disk_usage).
    pub fn disk_usage_of_write(&self, range: Range<u64>) -> u64 {
        let over_base = pages_of(range.start.min(self.base.len)..range.end.min(self.base.len));
        let uncopied = over_base.filter(|index| *index >= range.start / PAGE && !self.pages.contains_key(index));
        range.end.saturating_sub(self.len) + uncopied.map(|index| self.base.bytes_in_page(index)).sum::<u64>()
    }

    /// The fuel for the stored bytes that a snapshot must load, hash or store again if this range changes.
    pub fn price_of_write(&self, range: Range<u64>) -> u64 {
        let stored = self.base.len;
        let blocks = range.start / BLOCK..range.end.min(stored).div_ceil(BLOCK);
        let is_untouched =
            |block: &u64| self.pages.range(pages_of(block * BLOCK..(block + 1) * BLOCK)).next().is_none();
        let newly_touched = blocks.filter(is_untouched).count() as u64;
        // The first write pays for at least one block, since even an append changes the last chunk.
        let blocks = if self.first_changed.is_none() { newly_touched.max(1) } else { newly_touched };
        let later_bytes = self.first_changed.unwrap_or(stored).min(stored).saturating_sub(range.start);
        blocks * stored.min(BLOCK) * (price::FETCHED_BYTE + price::STORED_BYTE) + later_bytes * price::REHASHED_BYTE
    }

    /// The fuel for the stored bytes that a snapshot must process again after a resize, which changes the last chunk
    /// and the list of chunks.
    pub fn price_of_resize(&self, len: u64) -> u64 {
        self.base.len.min(len).min(BLOCK) * (price::FETCHED_BYTE + price::STORED_BYTE)
    }

    /// Reads from `offset` into `buffer`, and returns how many bytes were read.
    pub fn read(&self, store: &Store, mut offset: u64, buffer: &mut [u8]) -> Result<usize> {
        let total = self.len.saturating_sub(offset).min(buffer.len() as u64) as usize;
        let mut rest = &mut buffer[..total];
        while !rest.is_empty() {
            let index = offset / PAGE;
            let within = (offset % PAGE) as usize;
            let next_page = self.pages.range(index..).next();
            // How many bytes from `offset` on have one source: this page, or the base up to the next page.
            let reach = match next_page {
                Some((next, _)) if *next == index => PAGE - within as u64,
                Some((next, _)) => next * PAGE - offset,
                None => u64::MAX,
            };
            let part;
            (part, rest) = rest.split_at_mut(reach.min(rest.len() as u64) as usize);
            let filled = match next_page {
                Some((next, page)) if *next == index => {
                    let available = page.get(within..).unwrap_or_default();
                    let count = available.len().min(part.len());
                    part[..count].copy_from_slice(&available[..count]);
                    count
                }
                _ => self.base.read(store, offset, part)?,
            };
            part[filled..].fill(0);
            offset += part.len() as u64;
        }
        Ok(total)
    }

    pub fn write(&mut self, store: &Store, mut offset: u64, mut bytes: &[u8]) -> Result<()> {
        self.first_changed = Some(self.first_changed.unwrap_or(offset).min(offset));
        while !bytes.is_empty() {
            let index = offset / PAGE;
            let within = (offset % PAGE) as usize;
            let page = match self.pages.entry(index) {
                MapEntry::Occupied(page) => page.into_mut(),
                MapEntry::Vacant(vacant) => {
                    let mut page = vec![0; self.base.bytes_in_page(index) as usize];
                    self.copied += self.base.read(store, index * PAGE, &mut page)? as u64;
                    vacant.insert(page)
                }
            };
            let part;
            (part, bytes) = bytes.split_at(bytes.len().min(PAGE as usize - within));
            page.resize(page.len().max(within + part.len()), 0);
            page[within..][..part.len()].copy_from_slice(part);
            offset += part.len() as u64;
            self.len = self.len.max(offset);
        }
        Ok(())
    }

    pub fn set_len(&mut self, len: u64) {
        if len < self.len {
            let copied_from_cut = |content: &Self| -> u64 {
                content.pages.range(len / PAGE..).map(|(index, _)| content.base.bytes_in_page(*index)).sum()
            };
            self.copied -= copied_from_cut(self);
            self.base.len = self.base.len.min(len);
            self.pages.split_off(&len.div_ceil(PAGE));
            if let Some(last) = self.pages.get_mut(&(len / PAGE)) {
                last.truncate((len % PAGE) as usize);
                last.shrink_to_fit();
            }
            self.copied += copied_from_cut(self);
        }
        self.len = len;
    }

    /// Stores the bytes as they are now. Chunks of the base that have not changed are reused.
    pub fn to_blob(&self, store: &Store) -> Result<Blob> {
        let is_unchanged =
            |range: Range<u64>| range.end <= self.base.len && self.pages.range(pages_of(range)).next().is_none();
        if let Some(blob) = self.base.blob
            && blob.size == self.len
            && is_unchanged(0..blob.size)
        {
            return Ok(blob);
        }
        let earlier = self.base.reader(store)?.map(|reader| (reader, &is_unchanged as _));
        BlobWriter::new(store, self.len).write(earlier, |offset, buffer| self.read(store, offset, buffer).map(drop))
    }
}
