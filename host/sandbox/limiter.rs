//! Puts a program's memories and tables on the ledger.

use std::sync::atomic::Ordering;

use wasmtime::ResourceLimiter;

use super::ending::is_machine_fault;
use super::engine::MAX_TABLE_ELEMENTS;
use super::guest::{Guest, stopped};
use super::kernel::CallResult;
use super::memory::LinearMemory;
use crate::ledger::price;

/// A component is made of several modules.
const MAX_PARTS: usize = 32;
const TABLE_ELEMENT_BYTES: u64 = 8;
/// For the exceptions of a live instance. They end with its call, and are not on the ledger.
const LIVE_OWN_MEMORY_BYTES: usize = 32 << 20;

/// How new memory is counted. Only what a program is given at its start is ever exempt.
pub(super) struct Growth {
    /// So many bytes are left out. A C program has a second stack in its memory, which it must reserve whole although
    /// it seldom uses any.
    pub uncounted_bytes: u64,
    pub costs_time: bool,
}

impl Growth {
    pub const CHARGED: Self = Self { uncounted_bytes: 0, costs_time: true };

    /// How many of these new bytes are counted.
    fn counted(&mut self, bytes: u64) -> u64 {
        let exempt = bytes.min(self.uncounted_bytes);
        self.uncounted_bytes -= exempt;
        bytes - exempt
    }
}

impl Guest {
    /// Puts what a shared memory has grown by on the ledger. The guest has yet to touch it, so it takes no room so far.
    pub fn count_shared_memory(&mut self) -> wasmtime::Result<()> {
        let Some(LinearMemory::Shared(shared)) = &self.memory else { return Ok(()) };
        let size = shared.memory.data_size() as u64;
        let added = size - shared.counted_bytes.load(Ordering::Relaxed);
        if added > 0 {
            shared.counted_bytes.store(size, Ordering::Relaxed);
            let counted = self.growth.counted(added);
            self.take(counted, true)?;
        }
        Ok(())
    }

    fn grow(&mut self, bytes: u64, is_possible: bool) -> wasmtime::Result<bool> {
        self.take(bytes, is_possible)?;
        self.own_bytes += if is_possible { bytes } else { 0 };
        Ok(is_possible)
    }

    /// Ends the process at a limit. Without `is_possible`, the limit on memory is only checked.
    fn take(&mut self, bytes: u64, is_possible: bool) -> wasmtime::Result<()> {
        let mut kernel = self.kernel.lock();
        let mut take = || -> CallResult<()> {
            kernel.ledger().check_memory(bytes)?;
            if is_possible {
                kernel.charge(if self.growth.costs_time { bytes * price::MEMORY_BYTE } else { 0 })?;
                kernel.take_memory(bytes)?;
            }
            Ok(())
        };
        take().map_err(|limit| {
            kernel.fail::<()>(limit);
            stopped()
        })
    }
}

impl ResourceLimiter for Guest {
    fn memory_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        if self.is_live {
            self.has_thrown |= desired > 0;
            return Ok(desired <= LIVE_OWN_MEMORY_BYTES);
        }
        let added = self.growth.counted((desired - current) as u64);
        self.grow(added, desired <= maximum.unwrap_or(usize::MAX).min(u32::MAX as usize))
    }

    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        if is_machine_fault(&error) { Err(error) } else { Ok(()) }
    }

    fn table_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        if desired > maximum.unwrap_or(usize::MAX).min(MAX_TABLE_ELEMENTS) {
            return Ok(false);
        }
        if self.is_live {
            return Ok(true);
        }
        self.grow((desired - current) as u64 * TABLE_ELEMENT_BYTES, true)
    }

    fn instances(&self) -> usize {
        MAX_PARTS + self.ready.parts.len()
    }

    fn tables(&self) -> usize {
        if self.is_component { MAX_PARTS } else { 1 }
    }

    fn memories(&self) -> usize {
        MAX_PARTS
    }
}
