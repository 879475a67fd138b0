//! An interpreter's memory between two calls. It never changes, and shares all that it can with its relatives.

use std::sync::{Arc, OnceLock};

use super::os::Extent;
use crate::store::Blob;

/// The unit in which changes are found.
pub(super) const PAGE: usize = 4 << 10;
/// WebAssembly's own page: the unit in which memory grows, is mapped and is stored.
pub(super) const BLOCK: usize = 64 << 10;
pub(super) const PAGES_PER_BLOCK: usize = BLOCK / PAGE;
pub(super) static ZEROS: [u8; BLOCK] = [0; BLOCK];

pub(super) struct Block {
    pub bytes: BlockBytes,
    /// Known once it has been stored, so that a family's snapshots hash it once.
    pub blob: OnceLock<Blob>,
}

pub(super) enum BlockBytes {
    /// An instance gets a copy.
    Owned(Box<[u8]>),
    /// An instance maps it, and the system copies a page when that is first written.
    Mappable(Extent),
}

/// A page's number, and its bytes.
pub(super) type Page = (usize, Arc<[u8]>);

/// Blocks, with single pages laid over them. A small change thus costs its pages, and no new list of blocks.
#[derive(Clone, Default)]
pub(super) struct Image {
    /// None stands for zeros.
    pub blocks: Arc<[Option<Arc<Block>>]>,
    /// In the order of their numbers.
    pub pages: Arc<[Page]>,
}

impl Block {
    pub fn bytes(&self) -> &[u8] {
        match &self.bytes {
            BlockBytes::Owned(bytes) => bytes,
            BlockBytes::Mappable(extent) => extent.bytes(),
        }
    }
}

impl Image {
    pub fn size(&self) -> usize {
        self.blocks.len() * BLOCK
    }

    pub fn block(&self, number: usize) -> Option<&Arc<Block>> {
        self.blocks.get(number)?.as_ref()
    }

    pub fn has_same_block(&self, other: &Self, number: usize) -> bool {
        self.block(number).map(Arc::as_ptr) == other.block(number).map(Arc::as_ptr)
    }

    /// The numbers of those of its blocks that the other image does not have.
    pub fn blocks_unlike(&self, other: &Self) -> Vec<usize> {
        if Arc::ptr_eq(&self.blocks, &other.blocks) {
            return Vec::new();
        }
        (0..self.blocks.len()).filter(|number| !self.has_same_block(other, *number)).collect()
    }

    /// The page that is laid over a block, if there is one with this number.
    pub fn own_page(&self, number: usize) -> Option<&Arc<[u8]>> {
        let place = self.pages.binary_search_by_key(&number, |(number, _)| *number).ok()?;
        Some(&self.pages[place].1)
    }

    /// What its block has in a page's place.
    pub fn base_page(&self, number: usize) -> &[u8] {
        let block = self.block(number / PAGES_PER_BLOCK).map_or(&ZEROS[..], |block| block.bytes());
        &block[number % PAGES_PER_BLOCK * PAGE..][..PAGE]
    }

    /// The pages that are laid over a block.
    pub fn pages_over(&self, block: usize) -> &[Page] {
        let first_from = |block: usize| self.pages.partition_point(|(number, _)| *number < block * PAGES_PER_BLOCK);
        &self.pages[first_from(block)..first_from(block + 1)]
    }
}
