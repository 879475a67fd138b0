//! Copy-on-write memory from Linux: blocks lie in a file in memory, which instances map privately.
//!
//! The system's page map says which pages of such a mapping have been written.

#![expect(unsafe_code, reason = "mappings cannot be checked by the compiler")]

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rustix::fs::{FallocateFlags, MemfdFlags, fallocate, memfd_create};
use rustix::mm::{self, Advice, MapFlags, ProtFlags};

use super::sizes::{BLOCK, PAGE, ZEROS};

// The bits of an entry of the page map.
const PRESENT: u64 = 1 << 63;
const SWAPPED: u64 = 1 << 62;
const OF_FILE: u64 = 1 << 61;
const ENTRIES_AT_ONCE: usize = 4096;

/// The file that holds the blocks. No place in it is used twice, and a block that is dropped becomes a hole.
pub(super) struct Arena {
    file: File,
    end: AtomicU64,
    page_map: File,
    /// The process that made the file. A child of the system's `fork` shares the file, and must leave it alone.
    owner: u32,
}

/// Blocks that were added together, and a read-only view of them.
struct Segment {
    arena: Arc<Arena>,
    offset: u64,
    address: usize,
    length: usize,
}

/// One block of the arena.
pub(super) struct Extent {
    segment: Arc<Segment>,
    /// The offset from the segment's start.
    offset: usize,
}

impl Arena {
    /// Makes an arena, if a trial shows that this system reports writes. An emulated Linux may not.
    pub fn open() -> Option<Arc<Self>> {
        let file = memfd_create("forkflush-live", MemfdFlags::CLOEXEC).ok()?.into();
        let page_map = File::open("/proc/self/pagemap").ok()?;
        let arena = Arc::new(Self { file, end: AtomicU64::new(0), page_map, owner: std::process::id() });
        (rustix::param::page_size() == PAGE && arena.reports_writes().ok()?).then_some(arena)
    }

    fn reports_writes(self: &Arc<Self>) -> io::Result<bool> {
        let extents = self.add(&[&ZEROS])?;
        // SAFETY: the system chooses a place that is not in use.
        let start = unsafe { mm::mmap_anonymous(std::ptr::null_mut(), BLOCK, writable(), MapFlags::PRIVATE) }?;
        // SAFETY: it has just been mapped, and is used only until it is unmapped below.
        let memory = unsafe { std::slice::from_raw_parts_mut(start.cast::<u8>(), BLOCK) };
        let trial = self.map(memory, Some(&extents[0])).and_then(|()| {
            std::hint::black_box(std::hint::black_box(&*memory)[2 * PAGE]);
            let faults = page_faults();
            std::hint::black_box(&mut *memory)[PAGE] = 1;
            std::hint::black_box(&*memory);
            Ok(page_faults() > faults && self.private_pages(memory)? == [1])
        });
        // SAFETY: nothing refers to it any more.
        unsafe { mm::munmap(start, BLOCK) }?;
        trial
    }

    /// Copies blocks into the arena, and returns an extent for each. There must be at least one block.
    pub fn add(self: &Arc<Self>, blocks: &[&[u8]]) -> io::Result<Vec<Extent>> {
        let length = blocks.len() * BLOCK;
        let offset = self.end.fetch_add(length as u64, Ordering::Relaxed);
        // SAFETY: the system chooses a place that is not in use. Each part is written below, before it is read.
        let view =
            unsafe { mm::mmap(std::ptr::null_mut(), length, ProtFlags::READ, MapFlags::SHARED, &self.file, offset) }?;
        let segment = Arc::new(Segment { arena: self.clone(), offset, address: view.expose_provenance(), length });
        let mut extents = Vec::new();
        for (number, block) in blocks.iter().enumerate() {
            let extent = Extent { segment: segment.clone(), offset: number * BLOCK };
            self.file.write_all_at(block, extent.file_offset())?;
            extents.push(extent);
        }
        Ok(extents)
    }

    /// Replaces whole blocks of an instance's memory by the extents that follow each other from `first` on, or by
    /// zeros. The caller keeps those extents for as long as it uses the memory.
    pub fn map(&self, memory: &mut [u8], first: Option<&Extent>) -> io::Result<()> {
        let start = memory.as_mut_ptr().cast();
        let length = memory.len();
        let flags = MapFlags::PRIVATE | MapFlags::FIXED;
        // SAFETY: the range is borrowed exclusively, is part of a mapping, and stays readable and writable.
        match first {
            Some(first) => unsafe { mm::mmap(start, length, writable(), flags, &self.file, first.file_offset()) }?,
            None => unsafe { mm::mmap_anonymous(start, length, writable(), flags) }?,
        };
        self.refuse_huge_pages(memory.as_ptr(), length)
    }

    /// Keeps the system from merging pages into a huge page, which it may do at any time. A write would then cause no
    /// fault.
    pub fn refuse_huge_pages(&self, start: *const u8, length: usize) -> io::Result<()> {
        // SAFETY: this advice changes no byte and no permission.
        match unsafe { mm::madvise(start.cast_mut().cast(), length, Advice::LinuxNoHugepage) } {
            // This system has no huge pages.
            Err(rustix::io::Errno::INVAL) => Ok(()),
            advised => Ok(advised?),
        }
    }

    /// Drops what has been written to pages of an instance's memory, so that they show their block again.
    pub fn discard(&self, pages: &mut [u8]) -> io::Result<()> {
        // SAFETY: the range is borrowed exclusively, and stays readable and writable.
        Ok(unsafe { mm::madvise(pages.as_mut_ptr().cast(), pages.len(), Advice::LinuxDontNeed) }?)
    }

    /// Returns the numbers of the pages that may differ from what was mapped. A write to any other page causes a fault.
    pub fn private_pages(&self, memory: &[u8]) -> io::Result<Vec<usize>> {
        let first = memory.as_ptr().addr() / PAGE;
        let count = memory.len() / PAGE;
        let (mut private, mut buffer) = (Vec::new(), vec![0; ENTRIES_AT_ONCE * 8]);
        for from in (0..count).step_by(ENTRIES_AT_ONCE) {
            let entries = &mut buffer[..(count - from).min(ENTRIES_AT_ONCE) * 8];
            self.page_map.read_exact_at(entries, (first + from) as u64 * 8)?;
            for (index, entry) in entries.as_chunks::<8>().0.iter().enumerate() {
                let entry = u64::from_ne_bytes(*entry);
                if entry & (PRESENT | SWAPPED) != 0 && entry & OF_FILE == 0 {
                    private.push(from + index);
                }
            }
        }
        Ok(private)
    }
}

fn writable() -> ProtFlags {
    ProtFlags::READ | ProtFlags::WRITE
}

/// Returns how many page faults this thread has had.
pub(super) fn page_faults() -> u64 {
    // SAFETY: the struct is plain numbers, and the call only fills it in.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_THREAD, &mut usage);
        usage
    };
    (usage.ru_minflt + usage.ru_majflt) as u64
}

impl Extent {
    pub fn bytes(&self) -> &[u8] {
        let start = std::ptr::with_exposed_provenance(self.segment.address + self.offset);
        // SAFETY: the view lasts as long as the segment, and this part of the file changes only when `self` is dropped.
        unsafe { std::slice::from_raw_parts(start, BLOCK) }
    }

    pub fn is_followed_by(&self, next: &Self) -> bool {
        self.file_offset() + BLOCK as u64 == next.file_offset()
    }

    fn file_offset(&self) -> u64 {
        self.segment.offset + self.offset as u64
    }
}

impl Drop for Extent {
    fn drop(&mut self) {
        let arena = &self.segment.arena;
        if arena.owner == std::process::id() {
            // If this fails, the room is freed with the file.
            let punch = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
            let _ = fallocate(&arena.file, punch, self.file_offset(), BLOCK as u64);
        }
    }
}

impl Drop for Segment {
    fn drop(&mut self) {
        // SAFETY: every extent that could lend out a part of the view has been dropped.
        let _ = unsafe { mm::munmap(std::ptr::with_exposed_provenance_mut(self.address), self.length) };
    }
}
