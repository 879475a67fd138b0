//! Opening, reading and writing files.

use super::{At, Body, Content, Follow, FsError, FsResult, Ino, Kind, Vfs};
use crate::common::Result;
use crate::ledger::{Space, price};
use crate::store::Store;

#[derive(Clone, Copy)]
pub(crate) struct OpenOptions {
    pub follow: Follow,
    pub write: bool,
    pub create: bool,
    pub exclusive: bool,
    pub truncate: bool,
    pub directory: bool,
}

/// What an edit of a file will cost, which is charged before the edit is made.
struct EditCost {
    /// The file's length afterwards.
    len: u64,
    /// The most by which [`Content::disk_usage`] can rise.
    disk_usage: u64,
    fuel: u64,
}

impl OpenOptions {
    pub const REPLACE: Self =
        Self { follow: Follow::Yes, write: true, create: true, exclusive: false, truncate: true, directory: false };
}

impl Vfs {
    /// Opens or creates the file at a path. The caller must [`close`](Self::close) the inode.
    pub fn open(&mut self, at: At, path: &str, options: OpenOptions) -> FsResult<Ino> {
        let must_be_new = options.create && options.exclusive;
        let follows = (options.follow == Follow::Yes || path.ends_with('/')) && !must_be_new;
        let end = self.resolve(at, path, if follows { Follow::Yes } else { Follow::No })?;
        if options.create && options.directory {
            return Err(FsError::Invalid);
        }
        let ino = match end.ino {
            Some(_) if must_be_new => return Err(FsError::Exists),
            None if options.create && end.ends_in_slash => return Err(FsError::IsDir),
            None if options.create => {
                self.create(&end, Body::File { content: Content::default(), executable: false })?
            }
            _ => self.existing(&end)?,
        };
        let may_change = options.write || options.truncate;
        match self.kind(ino) {
            Kind::Symlink => return Err(FsError::Loop),
            Kind::Dir if may_change || options.create => return Err(FsError::IsDir),
            Kind::File | Kind::Device(_) if options.directory => return Err(FsError::NotDir),
            Kind::File if options.truncate => self.set_len(ino, 0)?,
            Kind::File if options.write => {
                self.writable(ino)?;
            }
            _ => {}
        }
        Ok(self.hold(ino))
    }

    /// Reads from `offset` into `buffer`, and returns how many bytes were read.
    pub fn read(&mut self, ino: Ino, offset: u64, buffer: &mut [u8]) -> FsResult<usize> {
        let count = self.content(ino)?.len().saturating_sub(offset).min(buffer.len() as u64);
        self.ledger.charge_each(count, price::BYTE)?;
        self.charge_fetch(ino, offset..offset + count)?;
        Ok(self.content(ino)?.read(&self.inodes[&ino].store, offset, buffer)?)
    }

    pub fn read_all(&mut self, ino: Ino) -> FsResult<Vec<u8>> {
        let mut bytes = vec![0; self.content(ino)?.len() as usize];
        self.read(ino, 0, &mut bytes)?;
        Ok(bytes)
    }

    pub fn write(&mut self, ino: Ino, offset: u64, bytes: &[u8]) -> FsResult<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        let content = self.content(ino)?;
        let range = offset..offset.saturating_add(bytes.len() as u64);
        let cost = EditCost {
            len: content.len().max(range.end),
            disk_usage: content.disk_usage_of_write(range.clone()),
            fuel: content.price_of_write(range) + bytes.len() as u64 * price::BYTE,
        };
        self.edit_file(ino, cost, |content, store| content.write(store, offset, bytes))
    }

    pub fn set_len(&mut self, ino: Ino, len: u64) -> FsResult<()> {
        let content = self.content(ino)?;
        let cost = EditCost { len, disk_usage: len.saturating_sub(content.len()), fuel: content.price_of_resize(len) };
        self.edit_file(ino, cost, |content, _| {
            content.set_len(len);
            Ok(())
        })
    }

    /// Sets or clears a file's executable bit. Only files have the bit, so for anything else this does nothing.
    pub fn set_executable(&mut self, ino: Ino, value: bool) -> FsResult<()> {
        if self.kind(ino) == Kind::File
            && let Body::File { executable, .. } = &mut self.writable(ino)?.body
        {
            *executable = value;
        }
        Ok(())
    }

    /// Replaces a file's bytes, and makes the directories above it where they are missing.
    pub fn write_all(&mut self, at: At, path: &str, bytes: &[u8]) -> FsResult<()> {
        for (end, _) in path.match_indices('/').filter(|(end, _)| *end > 0) {
            match self.create_dir(at, &path[..end]) {
                Ok(()) | Err(FsError::Exists) => {}
                Err(error) => return Err(error),
            }
        }
        let ino = self.open(at, path, OpenOptions::REPLACE)?;
        let written = self.write(ino, 0, bytes);
        self.close(ino);
        written
    }

    pub(super) fn content(&self, ino: Ino) -> FsResult<&Content> {
        match &self.inodes[&ino].body {
            Body::File { content, .. } => Ok(content),
            Body::Dir(_) => Err(FsError::IsDir),
            _ => Err(FsError::Invalid),
        }
    }

    /// Charges for an edit of a file, and then makes the edit.
    fn edit_file(
        &mut self,
        ino: Ino,
        cost: EditCost,
        edit: impl FnOnce(&mut Content, &Store) -> Result<()>,
    ) -> FsResult<()> {
        let inode = self.writable(ino)?;
        let before = inode.space();
        let in_copies = cost.len.saturating_sub(inode.size()).saturating_mul(inode.copies());
        let added = Space { bytes: cost.disk_usage.saturating_add(in_copies), files: 0 };
        self.ledger.charge(cost.fuel)?;
        self.ledger.take_space(added)?;
        self.inode(ino).modified = self.now;
        let held = Space { bytes: before.bytes + added.bytes, ..before };
        self.change_and_refund(ino, held, |inode| match &mut inode.body {
            Body::File { content, .. } => Ok(edit(content, &inode.store)?),
            _ => Err(FsError::Invalid),
        })
    }
}
