//! Opening, reading and writing files.

use super::{At, Body, Content, Follow, FsError, FsResult, Ino, Kind, Vfs};
use crate::common::Result;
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
    pub fn read(&self, ino: Ino, offset: u64, buffer: &mut [u8]) -> FsResult<usize> {
        Ok(self.content(ino)?.read(&self.inodes[&ino].store, offset, buffer)?)
    }

    pub fn read_all(&self, ino: Ino) -> FsResult<Vec<u8>> {
        let mut bytes = vec![0; self.content(ino)?.len() as usize];
        self.read(ino, 0, &mut bytes).map(|_| bytes)
    }

    pub fn write(&mut self, ino: Ino, offset: u64, bytes: &[u8]) -> FsResult<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        let cost = self.content(ino)?.cost_of_write(offset..offset.saturating_add(bytes.len() as u64));
        self.change(ino, cost, |content, store| content.write(store, offset, bytes))
    }

    pub fn set_len(&mut self, ino: Ino, len: u64) -> FsResult<()> {
        let cost = len.saturating_sub(self.content(ino)?.len());
        self.change(ino, cost, |content, _| {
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

    fn content(&self, ino: Ino) -> FsResult<&Content> {
        match &self.inodes[&ino].body {
            Body::File { content, .. } => Ok(content),
            Body::Dir(_) => Err(FsError::IsDir),
            _ => Err(FsError::Invalid),
        }
    }

    fn change(&mut self, ino: Ino, cost: u64, edit: impl FnOnce(&mut Content, &Store) -> Result<()>) -> FsResult<()> {
        self.check_quota(cost, 0)?;
        let now = self.now;
        let inode = self.writable(ino)?;
        let Body::File { content, .. } = &mut inode.body else { return Err(FsError::Invalid) };
        let cost_before = content.cost();
        let edited = edit(content, &inode.store);
        let cost_after = content.cost();
        inode.modified = now;
        self.used.bytes = self.used.bytes - cost_before + cost_after;
        Ok(edited?)
    }
}
