//! wasmtime's set-up.

use serde::{Deserialize, Serialize};
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig, WasmBacktraceDetails, WasmFeatures};

use super::limits::MAX_PROCESSES;
use crate::common::{Context, Result};

/// For a recursion that is a million calls deep. Only the pages that are reached take memory.
pub(super) const DEEP_STACK: usize = 256 << 20;
const SHALLOW_STACK: usize = 16 << 20;
/// Host calls run on the guest's stack, and running out of it there would abort the process.
const HOST_STACK: usize = 1 << 20;
pub(super) const MAX_TABLE_ELEMENTS: usize = 500_000;

/// Programs differ in what must be reserved for them, and wasmtime fixes that for each engine.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Class {
    /// A module that can start others. Many may be alive at once, so each has a small native stack.
    Parent,
    /// Any other module. An execution has at most one alive.
    Leaf,
    Component,
}

/// What changes a module's compiled code.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Dialect {
    pub canonical_nans: bool,
    /// Only a runtime's manifest can ask for them, so no module of an agent's has them.
    pub exceptions: bool,
}

pub(super) fn start(class: Class, dialect: Dialect, jobs: usize) -> Result<Engine> {
    let mut config = config(class, dialect);
    // A slot for every process of every job, so that a nested spawn never waits, and as many for a runtime's set-up.
    // A job may be a dialogue, which is two executions.
    let slots = (2 * jobs as u32 + 1) * if class == Class::Parent { MAX_PROCESSES } else { 1 };
    // The pool reserves terabytes of address space, which some hosts do not allow.
    let pooled = (class != Class::Component && !dialect.exceptions)
        .then(|| Engine::new(config.clone().allocation_strategy(pool(slots))).ok());
    let on_demand = || Engine::new(config.async_stack_zeroing(false));
    pooled.flatten().map_or_else(on_demand, Ok).or_failed(|| "cannot start the WebAssembly engine")
}

/// Both classes of module have the same compiled code.
pub(super) fn config(class: Class, Dialect { canonical_nans, exceptions }: Dialect) -> Config {
    // What compilers for WASI emit by default, and SIMD. Nothing that is concurrent or differs between CPUs.
    let features = (WasmFeatures::WASM2 - WasmFeatures::GC_TYPES) | WasmFeatures::EXTENDED_CONST;
    let stack = if class == Class::Parent { SHALLOW_STACK } else { DEEP_STACK };
    let mut config = Config::new();
    config
        .wasm_features(WasmFeatures::all(), false)
        .wasm_features(features, true)
        .wasm_features(WasmFeatures::EXCEPTIONS | WasmFeatures::GC_TYPES, exceptions)
        .wasm_component_model(class == Class::Component)
        .consume_fuel(true)
        .cranelift_nan_canonicalization(canonical_nans)
        .wasm_backtrace_details(WasmBacktraceDetails::Disable)
        .max_wasm_stack(stack)
        .async_stack_size(stack + HOST_STACK)
        // This is what gives the pages of a deep recursion back.
        .async_stack_zeroing(true);
    config
}

fn pool(slots: u32) -> PoolingAllocationConfig {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_core_instances(slots)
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
