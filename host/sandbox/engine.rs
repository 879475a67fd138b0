//! Configures and starts wasmtime's engines.

use serde::{Deserialize, Serialize};
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig, WasmBacktraceDetails, WasmFeatures};

use super::stack::{MAX_DEEP_STACKS, Stack};
use crate::common::{Context, Result};
use crate::ledger::{MAX_PROCESSES, MAX_UTILITIES};

/// The room that each native stack has for the host. Host calls run on the guest's stack, and running out of it there
/// would abort the process.
const HOST_STACK: usize = 1 << 20;
pub(super) const MAX_TABLE_ELEMENTS: usize = 500_000;

/// What an engine reserves for each instance. Programs differ in that, and wasmtime fixes it for each engine.
#[derive(Clone, Copy)]
pub(super) struct EngineClass {
    pub is_component: bool,
    pub stack: Stack,
}

/// The settings that change a module's compiled code.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Dialect {
    pub canonical_nans: bool,
    /// The module may use exceptions, atomic instructions and a shared memory. The pool has no room for what these
    /// need, so a module that does without them starts faster.
    pub extended: bool,
}

/// Starts an engine, with a pool of instances for `jobs` executions where a pool is possible.
pub(super) fn start(class: EngineClass, dialect: Dialect, jobs: usize) -> Result<Engine> {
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

pub(super) fn start_without_pool(class: EngineClass, dialect: Dialect) -> Result<Engine> {
    Engine::new(config(class, dialect).async_stack_zeroing(false)).or_failed(|| "cannot start the WebAssembly engine")
}

/// Returns an engine's configuration. Compiled code is the same for every size of stack.
pub(super) fn config(class: EngineClass, Dialect { canonical_nans, extended }: Dialect) -> Config {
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
        // Zeroing is what gives the pages of a deep recursion back to the system.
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
