//! A module's linear memory, which is its instance's own or is shared by the instances of its threads.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use wasmtime::{Memory, SharedMemory, StoreContextMut, format_err};

use super::guest::Guest;

#[derive(Clone)]
pub(super) enum LinearMemory {
    Own(Memory),
    Shared(Arc<Shared>),
}

pub(super) struct Shared {
    pub memory: SharedMemory,
    /// How much of it is on the ledger. wasmtime grows a shared memory without asking the limiter.
    pub counted_bytes: AtomicU64,
}

impl Shared {
    pub fn new(memory: SharedMemory) -> Arc<Self> {
        Arc::new(Self { memory, counted_bytes: 0.into() })
    }

    /// For a memory that goes on to another execution, whose ledger does not have it yet.
    pub fn forget_count(&self) {
        self.counted_bytes.store(0, Ordering::Relaxed);
    }

    /// Lends its bytes to the host. No guest may run meanwhile.
    pub fn with_bytes<T>(&self, work: impl FnOnce(&mut [u8]) -> T) -> T {
        let cells = self.memory.data();
        // SAFETY: as in `bytes_and_guest`. The slice ends with `work`, which cannot await.
        #[expect(unsafe_code, reason = "wasmtime cannot know that no guest runs")]
        let bytes = unsafe { std::slice::from_raw_parts_mut(cells.as_ptr().cast::<u8>().cast_mut(), cells.len()) };
        work(bytes)
    }
}

/// The bytes are none if the guest is a component, or exports no memory.
pub(super) fn bytes_and_guest<'a>(store: &'a mut StoreContextMut<'_, Guest>) -> (&'a mut [u8], &'a mut Guest) {
    match &store.data().memory {
        None => (&mut [], store.data_mut()),
        Some(LinearMemory::Own(memory)) => { *memory }.data_and_store_mut(store),
        Some(LinearMemory::Shared(shared)) => {
            let cells = shared.memory.data();
            let (start, length) = (cells.as_ptr().cast::<u8>().cast_mut(), cells.len());
            // SAFETY: the bytes are in cells, and a shared memory never moves or shrinks. This store keeps it alive. The
            // other stores that have it are threads of one process, which one host thread runs in turn, and no caller
            // holds the slice while it awaits. So nothing else touches the bytes meanwhile.
            #[expect(unsafe_code, reason = "wasmtime cannot know that threads take turns")]
            let bytes = unsafe { std::slice::from_raw_parts_mut(start, length) };
            (bytes, store.data_mut())
        }
    }
}

pub(super) fn write(store: &mut StoreContextMut<'_, Guest>, address: u32, bytes: &[u8]) -> wasmtime::Result<()> {
    let (memory, _) = bytes_and_guest(store);
    let place = memory.get_mut(address as usize..).and_then(|rest| rest.get_mut(..bytes.len()));
    place.ok_or_else(|| format_err!("it exports no memory, or too small a one"))?.copy_from_slice(bytes);
    Ok(())
}
