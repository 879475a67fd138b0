//! Puts a program's memories and tables on the ledger.

use wasmtime::ResourceLimiter;

use super::ending::is_machine_fault;
use super::engine::MAX_TABLE_ELEMENTS;
use super::guest::{Guest, stopped};
use super::kernel::CallResult;
use crate::ledger::price;

/// A component is made of several modules.
const MAX_PARTS: usize = 32;
const TABLE_ELEMENT_BYTES: u64 = 8;

/// How new memory is counted. Only what a program is given at its start is ever exempt.
pub(super) struct Growth {
    /// So many bytes are left out. A C program has a second stack in its memory, which it must reserve whole although
    /// it seldom uses any.
    pub uncounted_bytes: u64,
    pub costs_time: bool,
}

impl Growth {
    pub const CHARGED: Self = Self { uncounted_bytes: 0, costs_time: true };
}

impl Guest {
    /// Ends the process at a limit. Without `is_possible`, the limit on memory is only checked.
    fn grow(&mut self, bytes: u64, is_possible: bool) -> wasmtime::Result<bool> {
        let mut kernel = self.kernel.lock();
        let mut take = || -> CallResult<bool> {
            kernel.ledger().check_memory(bytes)?;
            if is_possible {
                kernel.charge(if self.growth.costs_time { bytes * price::MEMORY_BYTE } else { 0 })?;
                kernel.take_memory(bytes)?;
            }
            Ok(is_possible)
        };
        take().map_err(|limit| {
            kernel.fail::<()>(limit);
            stopped()
        })
    }
}

impl ResourceLimiter for Guest {
    fn memory_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        let added = ((desired - current) as u64).saturating_sub(std::mem::take(&mut self.growth.uncounted_bytes));
        self.grow(added, desired <= maximum.unwrap_or(usize::MAX).min(u32::MAX as usize))
    }

    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        if is_machine_fault(&error) { Err(error) } else { Ok(()) }
    }

    fn table_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        if desired > maximum.unwrap_or(usize::MAX).min(MAX_TABLE_ELEMENTS) {
            return Ok(false);
        }
        self.grow((desired - current) as u64 * TABLE_ELEMENT_BYTES, true)
    }

    fn instances(&self) -> usize {
        MAX_PARTS
    }

    fn tables(&self) -> usize {
        if self.is_component { MAX_PARTS } else { 1 }
    }

    fn memories(&self) -> usize {
        MAX_PARTS
    }
}
