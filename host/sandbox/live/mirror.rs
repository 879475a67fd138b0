//! Makes an instance's memory equal to an image, and makes a new image of what a call has left there.
//!
//! With an arena, both cost only as much as the pages that the instance has written. Those pages stay the instance's
//! own from call to call, so a call that writes the same pages again causes no fault, and the page map need not be
//! read.

use std::io;
use std::sync::{Arc, OnceLock};

use super::image::{Block, BlockBytes, Image, Page};
use super::os::{self, Arena, Extent};
use super::sizes::{BLOCK, PAGE, PAGES_PER_BLOCK, ZEROS};

/// Up to this many pages are laid over the blocks, however close together they lie.
const FEW_PAGES: usize = 256;
/// How many pages may be compared after each call although the call did not change them. An interpreter's counts of
/// references go up and down in about as many.
const USUAL_IDLE_PAGES: usize = 32;
/// Making a block takes about as long as comparing this many pages.
const COMPARISONS_PER_BLOCK: usize = 300;
/// Up to this many pages that equal their blocks stay private, since the next call is likely to write them again.
const MOST_SPARE_PAGES: usize = 128;

/// What is known of one instance's memory.
pub(super) struct Mirror {
    arena: Option<Arc<Arena>>,
    /// What the memory holds between calls. Beyond its end, the memory holds zeros.
    image: Image,
    /// With an arena: the pages that can be written without a fault, in order.
    private: Vec<usize>,
    /// The thread's count of page faults when the call began, unless the page map must be read in any case.
    faults_at_start: Option<u64>,
    /// How many pages have been compared in vain since another family member had the instance.
    wasted_comparisons: usize,
}

/// The number of a page that differs from its block, and its bytes if the image from before the call had the same
/// bytes.
type Changed = (usize, Option<Arc<[u8]>>);

impl Mirror {
    /// Returns the mirror of a memory that holds only zeros.
    pub fn new(arena: Option<Arc<Arena>>) -> Self {
        Self { arena, image: Image::default(), private: Vec::new(), faults_at_start: None, wasted_comparisons: 0 }
    }

    pub fn image(&self) -> &Image {
        &self.image
    }

    /// Makes `memory` equal to an image. The memory must be at least as large as the image. The call must follow on the
    /// same thread.
    pub fn restore(&mut self, memory: &mut [u8], wanted: &Image) -> io::Result<()> {
        let is_new = self.image.blocks.is_empty();
        let replaced = wanted.blocks_unlike(&self.image);
        self.place_blocks(memory, wanted, &replaced)?;
        if !replaced.is_empty() || !Arc::ptr_eq(&self.image.pages, &wanted.pages) {
            self.place_pages(memory, wanted, &replaced);
            self.wasted_comparisons = 0;
        }
        self.image = wanted.clone();
        self.faults_at_start = (!is_new && replaced.is_empty()).then(os::page_faults);
        Ok(())
    }

    fn place_blocks(&mut self, memory: &mut [u8], image: &Image, numbers: &[usize]) -> io::Result<()> {
        let Some(arena) = &self.arena else {
            for number in numbers {
                let bytes = image.block(*number).map_or(&ZEROS[..], |block| block.bytes());
                memory[number * BLOCK..][..BLOCK].copy_from_slice(bytes);
            }
            return Ok(());
        };
        for run in numbers.chunk_by(|first, next| is_one_mapping(image, *first, *next)) {
            arena.map(&mut memory[run[0] * BLOCK..][..run.len() * BLOCK], extent_of(image, run[0]))?;
        }
        if !numbers.is_empty() {
            self.private.retain(|page| !is_in_blocks(*page, numbers));
        }
        Ok(())
    }

    fn place_pages(&mut self, memory: &mut [u8], wanted: &Image, replaced_blocks: &[usize]) {
        for (number, _) in self.image.pages.iter() {
            if wanted.own_page(*number).is_none() && !is_in_blocks(*number, replaced_blocks) {
                memory[number * PAGE..][..PAGE].copy_from_slice(wanted.base_page(*number));
            }
        }
        for (number, bytes) in wanted.pages.iter() {
            let is_in_place = self.image.own_page(*number).is_some_and(|current| Arc::ptr_eq(current, bytes));
            if !is_in_place || is_in_blocks(*number, replaced_blocks) {
                memory[number * PAGE..][..PAGE].copy_from_slice(bytes);
                self.private.push(*number);
            }
        }
        self.private.sort();
        self.private.dedup();
    }

    /// Returns what the memory holds now.
    pub fn capture(&mut self, memory: &mut [u8]) -> io::Result<Image> {
        match &self.arena {
            None => self.private = (0..memory.len() / PAGE).collect(),
            Some(_) if self.faults_at_start == Some(os::page_faults()) => {}
            Some(arena) => self.private = arena.private_pages(memory)?,
        }
        let mut changed = self.find_changes(memory);
        let is_tidying = self.is_time_to_tidy(&changed);
        let frozen = blocks_to_freeze(&changed, is_tidying);
        let mut image = Image { blocks: self.image.blocks.clone(), pages: Arc::default() };
        if !frozen.is_empty() || image.size() < memory.len() {
            image.blocks = self.with_new_blocks(memory, &frozen)?;
            if self.arena.is_some() {
                self.place_blocks(memory, &image, &frozen)?;
            }
            changed.retain(|(number, _)| !is_in_blocks(*number, &frozen));
        }
        let with_bytes = |(number, known): Changed| -> Page {
            (number, known.unwrap_or_else(|| memory[number * PAGE..][..PAGE].into()))
        };
        image.pages = changed.into_iter().map(with_bytes).collect();
        self.image = image;
        if is_tidying || self.private.len() - self.image.pages.len() > MOST_SPARE_PAGES {
            self.discard_spare_pages(memory)?;
        }
        Ok(self.image.clone())
    }

    fn find_changes(&self, memory: &[u8]) -> Vec<Changed> {
        let mut changed = Vec::new();
        for number in &self.private {
            let bytes = &memory[number * PAGE..][..PAGE];
            match self.image.own_page(*number) {
                Some(earlier) if **earlier == *bytes => changed.push((*number, Some(earlier.clone()))),
                _ if self.image.base_page(*number) == bytes => {}
                _ => changed.push((*number, None)),
            }
        }
        changed
    }

    /// Whether the pages that calls no longer write have cost as much to compare as it would cost to be rid of them.
    fn is_time_to_tidy(&mut self, changed: &[Changed]) -> bool {
        if self.arena.is_none() {
            return false;
        }
        let idle_pages = self.private.len() - changed.iter().filter(|(_, known)| known.is_none()).count();
        self.wasted_comparisons += idle_pages.min(changed.len() + MOST_SPARE_PAGES).saturating_sub(USUAL_IDLE_PAGES);
        let is_time = self.wasted_comparisons > by_block(changed).count().max(1) * COMPARISONS_PER_BLOCK;
        if is_time {
            self.wasted_comparisons = 0;
        }
        is_time
    }

    fn with_new_blocks(&self, memory: &[u8], numbers: &[usize]) -> io::Result<Arc<[Option<Arc<Block>>]>> {
        let mut blocks = self.image.blocks.to_vec();
        blocks.resize(memory.len() / BLOCK, None);
        let contents = Vec::from_iter(numbers.iter().map(|number| &memory[number * BLOCK..][..BLOCK]));
        for (number, block) in numbers.iter().zip(make_blocks(self.arena.as_ref(), &contents)?) {
            blocks[*number] = Some(block);
        }
        Ok(blocks.into())
    }

    /// Gives up the private pages that equal their blocks. Even reading fresh memory makes such pages.
    fn discard_spare_pages(&mut self, memory: &mut [u8]) -> io::Result<()> {
        let Some(arena) = &self.arena else { return Ok(()) };
        let (kept, idle): (Vec<_>, Vec<_>) =
            self.private.iter().partition(|page| self.image.own_page(**page).is_some());
        for run in idle.chunk_by(|first: &usize, next| first + 1 == *next) {
            arena.discard(&mut memory[run[0] * PAGE..][..run.len() * PAGE])?;
        }
        self.private = kept;
        Ok(())
    }
}

fn by_block(changed: &[Changed]) -> impl Iterator<Item = &[Changed]> {
    changed.chunk_by(|(first, _), (next, _)| first / PAGES_PER_BLOCK == next / PAGES_PER_BLOCK)
}

/// Returns the blocks whose changed pages are to become part of a new block, so that later calls need not compare those
/// pages.
fn blocks_to_freeze(changed: &[Changed], is_tidying: bool) -> Vec<usize> {
    if !is_tidying && changed.len() <= FEW_PAGES {
        return Vec::new();
    }
    // Unless it is tidying, a new block is at most twice the size of the pages that it replaces.
    let fewest_pages = if is_tidying { 1 } else { PAGES_PER_BLOCK / 2 };
    by_block(changed).filter(|pages| pages.len() >= fewest_pages).map(|pages| pages[0].0 / PAGES_PER_BLOCK).collect()
}

pub(super) fn make_blocks(arena: Option<&Arc<Arena>>, contents: &[&[u8]]) -> io::Result<Vec<Arc<Block>>> {
    let block = |bytes| Arc::new(Block { bytes, blob: OnceLock::new() });
    Ok(match arena {
        _ if contents.is_empty() => Vec::new(),
        Some(arena) => arena.add(contents)?.into_iter().map(BlockBytes::Mappable).map(block).collect(),
        None => contents.iter().map(|bytes| BlockBytes::Owned((*bytes).into())).map(block).collect(),
    })
}

/// Whether two blocks are neighbours both in the memory and in the arena, or are neighbours that hold only zeros.
fn is_one_mapping(image: &Image, first: usize, next: usize) -> bool {
    if first + 1 != next {
        return false;
    }
    match (extent_of(image, first), extent_of(image, next)) {
        (Some(first), Some(next)) => first.is_followed_by(next),
        (None, None) => true,
        _ => false,
    }
}

fn extent_of(image: &Image, number: usize) -> Option<&Extent> {
    match &image.block(number)?.bytes {
        BlockBytes::Mappable(extent) => Some(extent),
        BlockBytes::Owned(_) => unreachable!("with an arena, every block is made in it"),
    }
}

fn is_in_blocks(page: usize, sorted_blocks: &[usize]) -> bool {
    sorted_blocks.binary_search(&(page / PAGES_PER_BLOCK)).is_ok()
}

#[cfg(test)]
mod tests {
    use wasmtime::{Config, Engine, MemoryType, SharedMemory};

    use super::*;
    use crate::sandbox::memory::SharedLinearMemory;

    const BLOCKS: usize = 48;

    fn bytes_of(image: &Image) -> Vec<u8> {
        let page = |number| image.own_page(number).map_or(image.base_page(number), |page| &page[..]);
        Vec::from_iter((0..image.size() / PAGE).map(page)).concat()
    }

    /// Two instances take random images in turn and write to them. Each image must hold what a plain copy does.
    fn agrees_with_plain_copies(arena: Option<Arc<Arena>>) {
        let engine = Engine::new(Config::new().wasm_threads(true).shared_memory(true)).unwrap();
        let new_instance = || {
            let memory = SharedMemory::new(&engine, MemoryType::shared(BLOCKS as u32, BLOCKS as u32)).unwrap();
            if let Some(arena) = &arena {
                arena.refuse_huge_pages(memory.data().as_ptr().cast(), BLOCKS * BLOCK).unwrap();
            }
            (SharedLinearMemory::new(memory), Mirror::new(arena.clone()))
        };
        let mut instances = [new_instance(), new_instance()];
        let blank = Image { blocks: vec![None; BLOCKS].into(), pages: Arc::default() };
        let mut known = vec![(blank, vec![0; BLOCKS * BLOCK])];
        let mut random = fastrand::Rng::with_seed(1);
        for step in 0..400 {
            // Long stretches go on from the last image, as a sandbox that is not forked does.
            let goes_on = step % 200 > 60;
            let chosen = if goes_on { known.len() - 1 } else { random.usize(..known.len()) };
            let (shared, mirror) = &mut instances[if goes_on { 0 } else { random.usize(..2) }];
            let (before, mut expected) = known[chosen].clone();
            let after = shared.with_bytes(|memory| {
                mirror.restore(memory, &before).unwrap();
                assert!(*memory == *expected, "step {step} begins with other bytes");
                let writes = if goes_on { 3 } else { [0, 5, 40, 600][random.usize(..4)] };
                for _ in 0..writes {
                    let (index, byte) = (random.usize(..memory.len() / PAGE) * PAGE, random.u8(..3));
                    (memory[index], expected[index]) = (byte, byte);
                }
                mirror.capture(memory).unwrap()
            });
            assert!(bytes_of(&after) == expected, "step {step} has lost a write");
            known.push((after, expected));
            if known.len() > 6 {
                let (old, expected) = known.remove(random.usize(..5));
                assert!(bytes_of(&old) == expected, "an old image has changed by step {step}");
            }
        }
    }

    #[test]
    fn mapped_images_agree_with_plain_copies() {
        agrees_with_plain_copies(Arena::open());
    }

    #[test]
    fn copied_images_agree_with_plain_copies() {
        agrees_with_plain_copies(None);
    }
}
