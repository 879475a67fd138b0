//! Puts a program's memories and tables on the ledger.

use std::sync::atomic::Ordering;

use wasmtime::ResourceLimiter;

use super::crash::is_machine_fault;
use super::engine::MAX_TABLE_ELEMENTS;
use super::guest::Guest;
use super::memory::LinearMemory;
use crate::ledger::price;

/// How many instances, tables or memories a store may have, since a component is made of several modules.
const MAX_PARTS: usize = 32;
const TABLE_ELEMENT_BYTES: u64 = 8;
/// How much memory a live instance may have for its exceptions. They end with its call, and are not on the ledger.
const LIVE_OWN_MEMORY_BYTES: usize = 32 << 20;

impl Guest {
    /// Puts what a shared memory has grown by on the ledger. That need not come before the growth, since the new pages
    /// take no room until the guest touches them.
    pub fn count_shared_memory(&mut self) -> wasmtime::Result<()> {
        let Some(LinearMemory::Shared(shared)) = &self.memory else { return Ok(()) };
        let size = shared.memory.data_size() as u64;
        let added = size - shared.counted_bytes.load(Ordering::Relaxed);
        if added > 0 {
            shared.counted_bytes.store(size, Ordering::Relaxed);
            let counted = self.growth.counted(added);
            self.take_memory(counted)?;
        }
        Ok(())
    }

    /// Counts new bytes of the instance's own memory or table, and returns `is_possible`. Growth that is not possible
    /// is still checked against the limit on memory, and ends the process if it is beyond that.
    fn grow(&mut self, bytes: u64, is_possible: bool) -> wasmtime::Result<bool> {
        if is_possible {
            self.take_memory(bytes)?;
            self.own_bytes += bytes;
        } else {
            self.call_kernel(|kernel| Ok(kernel.ledger().check_memory(bytes)?))?;
        }
        Ok(is_possible)
    }

    /// Puts bytes on the ledger, and ends the process at a limit.
    fn take_memory(&self, bytes: u64) -> wasmtime::Result<()> {
        let price_of_byte = if self.growth.costs_time { price::MEMORY_BYTE } else { 0 };
        self.call_kernel(|kernel| {
            kernel.ledger().check_memory(bytes)?;
            kernel.charge(bytes * price_of_byte)?;
            kernel.take_memory(bytes)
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
