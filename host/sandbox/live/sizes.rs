//! The units in which an interpreter's memory is handled.

/// The unit in which changes are found.
pub(super) const PAGE: usize = 4 << 10;

/// WebAssembly's own page: the unit in which memory grows, is mapped and is stored.
pub(super) const BLOCK: usize = 64 << 10;

pub(super) const PAGES_PER_BLOCK: usize = BLOCK / PAGE;

pub(super) static ZEROS: [u8; BLOCK] = [0; BLOCK];
