//! File status, times and directory listings.

use super::descriptors::file_type;
use super::{Call, CallResult, Errno};
use crate::vfs::{At, Follow, Ino, Kind, Listed};

const DEVICE_ID: u64 = 1;
/// Bounds the host's memory, however many descriptors list however large a directory.
const MAX_LISTED_ENTRIES: usize = 1 << 22;

impl Call<'_> {
    pub(super) fn fd_filestat_get(&mut self, fd: u32, result: u32) -> CallResult<()> {
        match self.descriptor(fd)?.ino {
            Some(ino) => self.write_status(ino, result),
            None => self.memory.write_words(result, [0; 8]),
        }
    }

    pub(super) fn write_status(&mut self, ino: Ino, result: u32) -> CallResult<()> {
        let stat = self.world.vfs.stat(ino);
        let kind = file_type(stat.kind).into();
        let words = [DEVICE_ID, stat.ino.0, kind, stat.links, stat.size, stat.accessed, stat.modified, stat.modified];
        self.memory.write_words(result, words)
    }

    pub(super) fn fd_filestat_set_times(
        &mut self,
        fd: u32,
        accessed: u64,
        modified: u64,
        flags: u32,
    ) -> CallResult<()> {
        let ino = self.descriptor(fd)?.ino.ok_or(Errno::BadDescriptor)?;
        self.set_times(ino, [accessed, modified], flags)
    }

    /// `flags` has two bits for each time: use the given one, or use the present.
    pub(super) fn set_times(&mut self, ino: Ino, [accessed, modified]: [u64; 2], flags: u32) -> CallResult<()> {
        let choose = |given, bits: u32| match bits & 0b11 {
            0 => Ok(None),
            1 => Ok(Some(given)),
            2 => Ok(Some(self.world.vfs.now)),
            _ => Err(Errno::Invalid),
        };
        let (accessed, modified) = (choose(accessed, flags)?, choose(modified, flags >> 2)?);
        Ok(self.world.vfs.set_times(ino, accessed, modified)?)
    }

    pub(super) fn fd_readdir(&mut self, fd: u32, buffer: u32, length: u32, cookie: u64, result: u32) -> CallResult<()> {
        self.memory.range(buffer, length.into())?;
        if cookie == 0 || self.descriptor(fd)?.listing.is_none() {
            self.take_listing(fd)?;
        }
        let listing = self.descriptor(fd)?.listing.as_deref().unwrap_or_default();
        let mut records = Vec::new();
        for (next_cookie, entry) in
            (cookie.saturating_add(1)..u64::MAX).zip(listing.get(cookie as usize..).unwrap_or(&[]))
        {
            if records.len() >= length as usize {
                break;
            }
            let length_and_type = entry.name.len() as u64 | u64::from(file_type(entry.kind)) << 32;
            records.extend([next_cookie, entry.ino.0, length_and_type].map(u64::to_le_bytes).as_flattened());
            records.extend(entry.name.bytes());
        }
        // A full buffer, with its last entry cut short, is how the guest learns that there is more.
        records.truncate(length as usize);
        self.charge_bytes(records.len() as u64)?;
        self.memory.write(buffer, &records)?;
        self.memory.write_u32(result, records.len() as u32)
    }

    pub(super) fn take_listing(&mut self, fd: u32) -> CallResult<()> {
        let descriptor = self.process.descriptors.get(fd)?;
        let dir = descriptor.dir()?;
        self.world.listed_entries -= descriptor.listing.take().map_or(0, |listing| listing.len());
        let parent = self.world.vfs.lookup(At::anywhere_from(dir), "..", Follow::No).unwrap_or(dir);
        let dots = [(".", dir), ("..", parent)].map(|(name, ino)| Listed { name: name.into(), ino, kind: Kind::Dir });
        let listing: Vec<Listed> = dots.into_iter().chain(self.world.vfs.list(dir)?).collect();
        if self.world.listed_entries + listing.len() > MAX_LISTED_ENTRIES {
            return Err(Errno::NoMemory.into());
        }
        self.world.listed_entries += listing.len();
        descriptor.listing = Some(listing);
        Ok(())
    }
}
