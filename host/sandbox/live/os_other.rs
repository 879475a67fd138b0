//! Elsewhere than on Linux there is no arena, so memory is copied and compared.

use std::io;
use std::sync::Arc;

pub(super) enum Arena {}

pub(super) enum Extent {}

impl Arena {
    pub fn open() -> Option<Arc<Self>> {
        None
    }

    pub fn add(self: &Arc<Self>, _blocks: &[&[u8]]) -> io::Result<Vec<Extent>> {
        match **self {}
    }

    pub fn map(&self, _memory: &mut [u8], _first: Option<&Extent>) -> io::Result<()> {
        match *self {}
    }

    pub fn refuse_huge_pages(&self, _start: *const u8, _length: usize) -> io::Result<()> {
        match *self {}
    }

    pub fn discard(&self, _pages: &mut [u8]) -> io::Result<()> {
        match *self {}
    }

    pub fn private_pages(&self, _memory: &[u8]) -> io::Result<Vec<usize>> {
        match *self {}
    }
}

pub(super) fn page_faults() -> u64 {
    0
}

impl Extent {
    pub fn bytes(&self) -> &[u8] {
        match *self {}
    }

    pub fn is_followed_by(&self, _next: &Self) -> bool {
        match *self {}
    }
}
