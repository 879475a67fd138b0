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

/// What an edit of a file will come to.
struct Change {
    len: u64,
    /// The most by which [`Content::cost`] can rise.
    cost: u64,
    fuel: u64,
}

impl OpenOptions {
    pub const REPLACE: Self =
        Self { follow: Follow::Yes, write: true, create: true, exclusive: false, truncate: true, directory: false };
}

impl Vfs {
    /// The caller must `close` what it gets.
    pub fn open(&mut self, at: At, path: &str, options: OpenOptions) -> FsResult<Ino> {
        let must_be_new = options.create && options.exclusive;
        let follows = (options.follow == Follow::Yes || path.ends_with('/')) && !must_be_new;
        let place = self.place(at, path, if follows { Follow::Yes } else { Follow::No })?;
        if options.create && options.directory {
            return Err(FsError::Invalid);
        }
        let ino = match place.ino {
            Some(_) if must_be_new => return Err(FsError::Exists),
            None if options.create && place.ends_in_slash => return Err(FsError::IsDir),
            None if options.create => {
                self.create(&place, Body::File { content: Content::default(), executable: false })?
            }
            _ => self.existing(&place)?,
        };
        let changes = options.write || options.truncate;
        match self.kind(ino) {
            Kind::Symlink => return Err(FsError::Loop),
            Kind::Dir if changes || options.create => return Err(FsError::IsDir),
            Kind::File | Kind::Device(_) if options.directory => return Err(FsError::NotDir),
            Kind::File if options.truncate => self.set_len(ino, 0)?,
            Kind::File if options.write => drop(self.writable(ino)?),
            _ => {}
        }
        Ok(self.hold(ino))
    }

    /// Returns how many bytes there were.
    pub fn read(&mut self, ino: Ino, offset: u64, buffer: &mut [u8]) -> FsResult<usize> {
        let count = self.content(ino)?.len().saturating_sub(offset).min(buffer.len() as u64);
        self.ledger.charge_each(count, price::BYTE)?;
        self.charge_fetch(ino, offset..offset + count)?;
        Ok(self.content(ino)?.read(&self.inodes[&ino].store, offset, buffer)?)
    }

    pub fn read_all(&mut self, ino: Ino) -> FsResult<Vec<u8>> {
        let mut bytes = vec![0; self.content(ino)?.len() as usize];
        self.read(ino, 0, &mut bytes).map(|_| bytes)
    }

    pub fn write(&mut self, ino: Ino, offset: u64, bytes: &[u8]) -> FsResult<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        let (content, range) = (self.content(ino)?, offset..offset.saturating_add(bytes.len() as u64));
        let change = Change {
            len: content.len().max(range.end),
            cost: content.cost_of_write(range.clone()),
            fuel: content.price_of_write(range) + bytes.len() as u64 * price::BYTE,
        };
        self.change(ino, change, |content, store| content.write(store, offset, bytes))
    }

    pub fn set_len(&mut self, ino: Ino, len: u64) -> FsResult<()> {
        let content = self.content(ino)?;
        let change = Change { len, cost: len.saturating_sub(content.len()), fuel: content.price_of_resize(len) };
        self.change(ino, change, |content, _| {
            content.set_len(len);
            Ok(())
        })
    }

    /// Only files have the bit, so for anything else this does nothing.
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

    fn change(
        &mut self,
        ino: Ino,
        change: Change,
        edit: impl FnOnce(&mut Content, &Store) -> Result<()>,
    ) -> FsResult<()> {
        let inode = self.writable(ino)?;
        let before = inode.space();
        let in_copies = change.len.saturating_sub(inode.size()).saturating_mul(inode.copies());
        let added = Space { bytes: change.cost.saturating_add(in_copies), files: 0 };
        self.ledger.charge(change.fuel)?;
        self.ledger.take_space(added)?;
        self.inode(ino).modified = self.now;
        self.shrinking(ino, Space { bytes: before.bytes + added.bytes, ..before }, |inode| match &mut inode.body {
            Body::File { content, .. } => Ok(edit(content, &inode.store)?),
            _ => Err(FsError::Invalid),
        })
    }
}
