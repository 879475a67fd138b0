//! Holds a program's memories and tables to the execution's limits.

use wasmtime::ResourceLimiter;

use super::Outcome;
use super::ending::is_host_out_of_memory;
use super::engine::{DEEP_STACK, MAX_TABLE_ELEMENTS};
use super::loader::Ready;
use super::process::{Process, Stop};
use super::spawn;

const FUEL_PER_NEW_MEMORY_BYTE: u64 = 1;
/// A component is made of several modules.
const MAX_PARTS: usize = 32;

/// How much of a program's memory is left out of the limit. A C program has a second stack there, which it must
/// reserve whole although it seldom uses any, and says so by this export.
pub(super) fn stack_in_memory(ready: &Ready) -> u64 {
    let Ready::Module(ready) = ready else { return 0 };
    let has_stack = ready.module().get_export("forkflush_deep_stack").is_some();
    if has_stack && !spawn::is_imported_by(ready.module()) { DEEP_STACK as u64 } else { 0 }
}

impl ResourceLimiter for Process {
    fn memory_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        let mut world = self.world.lock();
        let added = ((desired - current) as u64).saturating_sub(std::mem::take(&mut self.state.uncounted_memory));
        if world.memory_in_use.saturating_add(added) > world.limits.memory.0 {
            return Err(self.state.stop(Stop::Limit(Outcome::Memory)));
        }
        if desired > maximum.unwrap_or(usize::MAX).min(u32::MAX as usize) {
            return Ok(false);
        }
        world.memory_in_use += added;
        world.most_memory = world.most_memory.max(world.memory_in_use);
        self.state.memory_bytes += added;
        self.state.fuel_owed += added * FUEL_PER_NEW_MEMORY_BYTE;
        Ok(true)
    }

    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        if is_host_out_of_memory(&error) { Err(error) } else { Ok(()) }
    }

    fn table_growing(&mut self, _: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        Ok(desired <= MAX_TABLE_ELEMENTS)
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
