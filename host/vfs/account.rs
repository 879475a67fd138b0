//! What files cost on the ledger: disk space, and fuel for loading them from the store.

use std::ops::Range;

use super::content::BLOCK;
use super::{Body, FsResult, Ino, Inode, Vfs};
use crate::ledger::{Space, price};

/// How many blocks are remembered as paid for. This many fit in the store's cache, so reading one again is cheap.
const RECENT_BLOCKS: usize = 128;

impl Inode {
    pub(super) fn size(&self) -> u64 {
        match &self.body {
            Body::File { content, .. } => content.len(),
            Body::Symlink(target) => target.len() as u64,
            Body::Dir(_) | Body::Device(_) => 0,
        }
    }

    /// How many extra copies of the file a snapshot would hold. A snapshot has no hard links, so each name after the
    /// first becomes a whole copy.
    pub(super) fn copies(&self) -> u64 {
        self.links.saturating_sub(1)
    }

    /// What the inode counts against the limits on disk and files.
    pub(super) fn space(&self) -> Space {
        let own_bytes = match &self.body {
            Body::File { content, .. } => content.disk_usage(),
            _ if self.is_new => self.size(),
            _ => 0,
        };
        Space { bytes: own_bytes + self.size() * self.copies(), files: u64::from(self.is_new) + self.copies() }
    }
}

impl Vfs {
    /// Changes an inode for which the ledger has been charged `held`, and refunds the space that the inode no longer
    /// needs.
    pub(super) fn change_and_refund<T>(&mut self, ino: Ino, held: Space, change: impl FnOnce(&mut Inode) -> T) -> T {
        let inode = self.inode(ino);
        let value = change(inode);
        let needed = inode.space();
        self.ledger.return_space(Space { bytes: held.bytes - needed.bytes, files: held.files - needed.files });
        value
    }

    /// Charges for getting a range of a file from the store.
    pub(super) fn charge_fetch(&mut self, ino: Ino, range: Range<u64>) -> FsResult<()> {
        let stored = self.content(ino)?.stored_len();
        let end = range.end.min(stored);
        if range.start >= end {
            return Ok(());
        }
        for block in range.start / BLOCK..end.div_ceil(BLOCK) {
            if self.recent_blocks.contains(&(ino, block)) {
                continue;
            }
            if self.recent_blocks.len() == RECENT_BLOCKS {
                self.recent_blocks.clear();
            }
            self.recent_blocks.insert((ino, block));
            self.ledger.charge(price::FETCH + stored.min(BLOCK) * price::FETCHED_BYTE)?;
        }
        Ok(())
    }
}
