//! A module's linear memory, which is its instance's own or is shared by the instances of its threads.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use wasmtime::{Memory, SharedMemory};

/// The module and the name under which a shared memory is imported.
pub(super) const MEMORY_IMPORT: (&str, &str) = ("env", "memory");

#[derive(Clone)]
pub(super) enum LinearMemory {
    Own(Memory),
    Shared(Arc<SharedLinearMemory>),
}

pub(super) struct SharedLinearMemory {
    pub memory: SharedMemory,
    /// How much of the memory is on the ledger. wasmtime grows a shared memory without asking the limiter.
    pub counted_bytes: AtomicU64,
}

impl SharedLinearMemory {
    pub fn new(memory: SharedMemory) -> Arc<Self> {
        Arc::new(Self { memory, counted_bytes: 0.into() })
    }

    /// Marks the whole memory as uncounted, when it goes on to another execution, whose ledger does not have it yet.
    pub fn forget_count(&self) {
        self.counted_bytes.store(0, Ordering::Relaxed);
    }

    /// Lends the memory's bytes to the host. No guest may run meanwhile.
    pub fn with_bytes<T>(&self, work: impl FnOnce(&mut [u8]) -> T) -> T {
        let cells = self.memory.data();
        // SAFETY: as in `guest::bytes_and_guest`. The slice ends with `work`, which cannot await.
        #[expect(unsafe_code, reason = "wasmtime cannot know that no guest runs")]
        let bytes = unsafe { std::slice::from_raw_parts_mut(cells.as_ptr().cast::<u8>().cast_mut(), cells.len()) };
        work(bytes)
    }
}
