//! File status, times and directory listings.

use super::call::Call;
use super::descriptors::file_type;
use crate::sandbox::kernel::{CallResult, Errno};
use crate::vfs::{Ino, Kind, STORED_TIME};

/// The size of a directory. It is as on ext4, so that no program takes a directory for an empty file.
const DIRECTORY_BYTES: u64 = 4096;
const FILESYSTEM_DEVICE: u64 = 1;
/// The device of an input that is a file, but not one of the filesystem's.
const INPUT_DEVICE: u64 = 2;
/// The device of pipes and other streams. Streams too have inode numbers, so that no program takes two of them for the
/// same file.
const STREAM_DEVICE: u64 = 3;

#[derive(Default)]
pub(super) struct FileStatus {
    pub device: u64,
    pub inode: u64,
    pub kind: Option<Kind>,
    pub links: u64,
    pub size: u64,
    pub accessed: u64,
    pub modified: u64,
}

impl Call<'_> {
    pub(super) fn status_of_node(&self, ino: Ino) -> FileStatus {
        let stat = self.kernel.vfs.stat(ino);
        FileStatus {
            device: FILESYSTEM_DEVICE,
            inode: self.kernel.vfs.number_of(stat.ino),
            kind: Some(stat.kind),
            links: stat.links,
            size: if stat.kind == Kind::Dir { DIRECTORY_BYTES } else { stat.size },
            accessed: stat.accessed,
            modified: stat.modified,
        }
    }

    pub(super) fn status_of_descriptor(&self, fd: u32) -> CallResult<FileStatus> {
        let file = self.kernel.file(fd)?;
        Ok(match (file.ino(), file.kind()) {
            (Some(ino), _) => self.status_of_node(ino),
            (None, None) => {
                let inode = self.kernel.file_id(fd)? as u64 + 1;
                FileStatus { device: STREAM_DEVICE, inode, links: 1, ..FileStatus::default() }
            }
            (None, kind) => FileStatus {
                device: INPUT_DEVICE,
                inode: 0,
                kind,
                links: 1,
                size: self.kernel.size(fd)?,
                accessed: STORED_TIME,
                modified: STORED_TIME,
            },
        })
    }

    pub(super) fn fd_filestat_get(&mut self, fd: u32, result: u32) -> CallResult<()> {
        self.write_status(self.status_of_descriptor(fd)?, result)
    }

    pub(super) fn write_status(&mut self, status: FileStatus, result: u32) -> CallResult<()> {
        let FileStatus { device, inode, kind, links, size, accessed, modified } = status;
        self.memory
            .write_words(result, [device, inode, file_type(kind).into(), links, size, accessed, modified, modified])
    }

    pub(super) fn fd_filestat_set_times(
        &mut self,
        fd: u32,
        accessed: u64,
        modified: u64,
        flags: u32,
    ) -> CallResult<()> {
        let ino = self.kernel.file(fd)?.ino().ok_or(Errno::BadDescriptor)?;
        self.set_times(ino, [accessed, modified], flags)
    }

    /// Sets a file's times. `flags` has two bits for each time: use the given time, or use the present.
    pub(super) fn set_times(&mut self, ino: Ino, [accessed, modified]: [u64; 2], flags: u32) -> CallResult<()> {
        let choose = |given, bits: u32| match bits & 0b11 {
            0 => Ok(None),
            1 => Ok(Some(given)),
            2 => Ok(Some(self.kernel.vfs.now)),
            _ => Err(Errno::Invalid),
        };
        let accessed = choose(accessed, flags)?;
        let modified = choose(modified, flags >> 2)?;
        Ok(self.kernel.vfs.set_times(ino, accessed, modified)?)
    }

    pub(super) fn fd_readdir(&mut self, fd: u32, buffer: u32, length: u32, cookie: u64, result: u32) -> CallResult<()> {
        self.memory.range(buffer, length.into())?;
        if cookie == 0 || self.kernel.file(fd)?.listing.is_none() {
            self.kernel.take_listing(fd)?;
        }
        let listing = self.kernel.file(fd)?.listing.as_deref().unwrap_or_default();
        let mut records = Vec::new();
        let unread = listing.get(cookie as usize..).unwrap_or_default();
        for (next_cookie, entry) in (cookie.saturating_add(1)..u64::MAX).zip(unread) {
            if records.len() >= length as usize {
                break;
            }
            let length_and_type = entry.name.len() as u64 | u64::from(file_type(Some(entry.kind))) << 32;
            records.extend([next_cookie, entry.ino.0, length_and_type].map(u64::to_le_bytes).as_flattened());
            records.extend(entry.name.bytes());
        }
        // A full buffer, with its last entry cut short, is how the guest learns that there is more.
        records.truncate(length as usize);
        self.charge_bytes(records.len())?;
        self.memory.write(buffer, &records)?;
        self.memory.write_u32(result, records.len() as u32)
    }
}
