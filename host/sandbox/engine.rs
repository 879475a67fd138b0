//! wasmtime's set-up.

use serde::{Deserialize, Serialize};
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig, WasmBacktraceDetails, WasmFeatures};

use crate::common::units::Bytes;
use crate::common::{Context, Result};
use crate::ledger::{MAX_PROCESSES, MAX_UTILITIES};

/// Host calls run on the guest's stack, and running out of it there would abort the process.
const HOST_STACK: usize = 1 << 20;
pub(super) const MAX_TABLE_ELEMENTS: usize = 500_000;

const MAX_DEEP_STACKS: u32 = 4;

/// The size of a process's native stack. Only the pages that are reached take memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Stack {
    /// For a recursion that is a million calls deep.
    Deep,
    Shallow,
    /// For each thread of a runtime, which keeps its own recursion within bounds. Python's frames in memory may fill
    /// 16 MiB before it raises an exception, and its native ones can then take more than 128 MiB.
    Medium,
}

impl Stack {
    pub fn bytes(self) -> usize {
        match self {
            Self::Deep => 256 << 20,
            Self::Shallow => 16 << 20,
            Self::Medium => 224 << 20,
        }
    }
}

/// How many of an execution's processes may have a deep stack at once. No other limit sees stacks.
pub(super) fn deep_stacks(memory_limit: Bytes) -> u32 {
    (memory_limit.0 / Stack::Deep.bytes() as u64).clamp(2, MAX_DEEP_STACKS.into()) as u32
}

/// Programs differ in what must be reserved for them, and wasmtime fixes that for each engine.
#[derive(Clone, Copy)]
pub(super) struct Class {
    pub is_component: bool,
    pub stack: Stack,
}

/// What changes a module's compiled code.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Dialect {
    pub canonical_nans: bool,
    /// It may use exceptions, atomic instructions and a shared memory. The pool has no room for what these need, so a
    /// module that does without them starts faster.
    pub extended: bool,
}

pub(super) fn start(class: Class, dialect: Dialect, jobs: usize) -> Result<Engine> {
    if class.is_component || dialect.extended {
        return start_without_pool(class, dialect);
    }
    // A sealed program has deep stacks beside its callers'.
    let per_execution = if class.stack == Stack::Deep { 2 * MAX_DEEP_STACKS } else { MAX_PROCESSES + MAX_UTILITIES };
    // A job may be a dialogue, which is two executions. A runtime's set-up is one more.
    let slots = (2 * jobs as u32 + 1) * per_execution;
    // The pool reserves terabytes of address space, which some hosts do not allow.
    Engine::new(config(class, dialect).allocation_strategy(pool(slots))).or_else(|_| start_without_pool(class, dialect))
}

pub(super) fn start_without_pool(class: Class, dialect: Dialect) -> Result<Engine> {
    Engine::new(config(class, dialect).async_stack_zeroing(false)).or_failed(|| "cannot start the WebAssembly engine")
}

/// Compiled code is the same for either stack.
pub(super) fn config(class: Class, Dialect { canonical_nans, extended }: Dialect) -> Config {
    // What compilers for WASI emit by default, and SIMD. Nothing that differs between CPUs.
    let features = (WasmFeatures::WASM2 - WasmFeatures::GC_TYPES) | WasmFeatures::EXTENDED_CONST;
    let stack = class.stack.bytes();
    let mut config = Config::new();
    config
        .wasm_features(WasmFeatures::all(), false)
        .wasm_features(features, true)
        .wasm_features(WasmFeatures::EXCEPTIONS | WasmFeatures::GC_TYPES | WasmFeatures::THREADS, extended)
        .shared_memory(extended)
        .wasm_component_model(class.is_component)
        // A module has our own meter, whose calls of the host are marked as rare.
        .consume_fuel(class.is_component)
        .wasm_branch_hinting(!class.is_component)
        .cranelift_nan_canonicalization(canonical_nans)
        .wasm_backtrace_details(WasmBacktraceDetails::Disable)
        // A crash names its functions, but no places in them.
        .generate_address_map(false)
        .max_wasm_stack(stack)
        .async_stack_size(stack + HOST_STACK)
        // This is what gives the pages of a deep recursion back.
        .async_stack_zeroing(true);
    config
}

fn pool(slots: u32) -> PoolingAllocationConfig {
    let mut pool = PoolingAllocationConfig::new();
    // A further part of a runtime is an instance too, but it takes no slot.
    pool.total_core_instances(u32::MAX)
        .total_memories(slots)
        .total_tables(slots)
        .total_stacks(slots)
        .table_elements(MAX_TABLE_ELEMENTS)
        .max_core_instance_size(1 << 30)
        .linear_memory_keep_resident(4 << 20)
        .table_keep_resident(256 << 10)
        .async_stack_keep_resident(64 << 10)
        .pagemap_scan(Enabled::Auto);
    pool
}
