//! An interpreter's memory between two calls. An image never changes, and shares all that it can with the images that
//! it came from.

use std::sync::{Arc, OnceLock};

use super::os::Extent;
use super::sizes::{BLOCK, PAGE, PAGES_PER_BLOCK, ZEROS};
use crate::store::Blob;

pub(super) struct Block {
    pub bytes: BlockBytes,
    /// The block's blob, once it has been stored, so that a family's snapshots hash the block once.
    pub blob: OnceLock<Blob>,
}

pub(super) enum BlockBytes {
    /// Bytes that an instance gets a copy of.
    Owned(Box<[u8]>),
    /// Bytes that an instance maps. The system copies a page when the page is first written.
    Mappable(Extent),
}

/// A page's number, and its bytes.
pub(super) type Page = (usize, Arc<[u8]>);

/// Blocks, with single pages laid over them. A small change thus costs its pages, and no new list of blocks.
#[derive(Clone, Default)]
pub(super) struct Image {
    /// The blocks in order. `None` stands for a block of zeros.
    pub blocks: Arc<[Option<Arc<Block>>]>,
    /// The pages that are laid over the blocks, in the order of their numbers.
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

    /// Returns the numbers of this image's blocks that the other image does not have.
    pub fn blocks_unlike(&self, other: &Self) -> Vec<usize> {
        if Arc::ptr_eq(&self.blocks, &other.blocks) {
            return Vec::new();
        }
        (0..self.blocks.len()).filter(|number| !self.has_same_block(other, *number)).collect()
    }

    /// Returns the page with this number, if one is laid over its block.
    pub fn own_page(&self, number: usize) -> Option<&Arc<[u8]>> {
        let index = self.pages.binary_search_by_key(&number, |(number, _)| *number).ok()?;
        Some(&self.pages[index].1)
    }

    /// Returns a page as its block has it, whatever is laid over the block.
    pub fn base_page(&self, number: usize) -> &[u8] {
        let block = self.block(number / PAGES_PER_BLOCK).map_or(&ZEROS[..], |block| block.bytes());
        &block[number % PAGES_PER_BLOCK * PAGE..][..PAGE]
    }

    /// Returns the pages that are laid over a block.
    pub fn pages_over(&self, block: usize) -> &[Page] {
        let first_from = |block: usize| self.pages.partition_point(|(number, _)| *number < block * PAGES_PER_BLOCK);
        &self.pages[first_from(block)..first_from(block + 1)]
    }
}
