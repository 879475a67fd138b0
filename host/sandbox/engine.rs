//! wasmtime's set-up, and the modules that are ready to start.

use std::sync::Arc;

use parking_lot::Mutex;
use quick_cache::sync::Cache;
use wasmtime::{
    Config, Enabled, Engine, ExternType, InstancePre, Linker, Module, PoolingAllocationConfig, Val,
    WasmBacktraceDetails, WasmFeatures,
};

use super::limits::MAX_PROCESSES;
use super::process::Process;
use super::program::Refusal;
use super::{Program, SandboxOptions, cache, spawn, wasi};
use crate::common::{Cancel, Context, Error, Result};

const WASM_STACK: usize = 16 << 20;
/// Host calls run on the guest's stack, and running out of it there would abort the process.
const HOST_STACK: usize = 1 << 20;
pub(super) const MAX_TABLE_ELEMENTS: usize = 500_000;
const READY_MODULES: usize = 64;

pub(crate) struct Sandbox {
    options: SandboxOptions,
    /// Without and with canonical NaNs, each made on first use.
    machines: [Mutex<Option<Arc<Machine>>>; 2],
}

struct Machine {
    linker: Linker<Process>,
    ready: Cache<blake3::Hash, Result<InstancePre<Process>, Refusal>>,
}

impl Sandbox {
    pub fn new(options: SandboxOptions) -> Self {
        Self { options, machines: Default::default() }
    }

    /// Compiles a program, unless that has been done before.
    pub fn precompile(&self, program: &Program, cancel: &Cancel) -> Result<()> {
        self.prepare(program, false, cancel)?.map(drop).map_err(Error::failed)
    }

    pub(super) fn prepare(
        &self,
        program: &Program,
        canonical_nans: bool,
        cancel: &Cancel,
    ) -> Result<Result<InstancePre<Process>, Refusal>> {
        let machine = self.machine(canonical_nans)?;
        machine.ready.get_or_insert_with(&program.code.hash(), || {
            let module = cache::load(machine.linker.engine(), canonical_nans, &program.code, &self.options, cancel)?;
            Ok(module.and_then(|module| link(&machine.linker, &module, program).map_err(|error| format!("{error:#}"))))
        })
    }

    fn machine(&self, canonical_nans: bool) -> Result<Arc<Machine>> {
        let mut slot = self.machines[usize::from(canonical_nans)].lock();
        if let Some(machine) = &*slot {
            return Ok(machine.clone());
        }
        let cannot_start = || "cannot start the WebAssembly engine";
        // The pool reserves terabytes of address space, which some hosts do not allow.
        let pooled = Engine::new(config(canonical_nans).allocation_strategy(pool(self.options.jobs)));
        let mut linker =
            Linker::new(&pooled.or_else(|_| Engine::new(&config(canonical_nans))).or_failed(cannot_start)?);
        wasi::define(&mut linker).and_then(|()| spawn::define(&mut linker)).or_failed(cannot_start)?;
        Ok(slot.insert(Arc::new(Machine { linker, ready: Cache::new(READY_MODULES) })).clone())
    }
}

pub(super) fn config(canonical_nans: bool) -> Config {
    // What compilers for WASI emit by default, and SIMD. Nothing that is concurrent or differs between CPUs.
    let features = (WasmFeatures::WASM2 - WasmFeatures::GC_TYPES) | WasmFeatures::EXTENDED_CONST;
    let mut config = Config::new();
    config
        .wasm_features(WasmFeatures::all(), false)
        .wasm_features(features, true)
        .consume_fuel(true)
        .cranelift_nan_canonicalization(canonical_nans)
        .wasm_backtrace_details(WasmBacktraceDetails::Disable)
        .max_wasm_stack(WASM_STACK)
        .async_stack_size(WASM_STACK + HOST_STACK);
    config
}

/// Has a slot for every process of every job, so that a nested spawn never waits for one.
fn pool(jobs: usize) -> PoolingAllocationConfig {
    let slots = jobs as u32 * MAX_PROCESSES;
    let mut pool = PoolingAllocationConfig::new();
    pool.total_core_instances(slots)
        .total_memories(slots)
        .total_tables(slots)
        .total_stacks(slots)
        .table_elements(MAX_TABLE_ELEMENTS)
        .max_core_instance_size(1 << 30)
        .linear_memory_keep_resident(4 << 20)
        .table_keep_resident(256 << 10)
        .pagemap_scan(Enabled::Auto);
    pool
}

fn link(linker: &Linker<Process>, module: &Module, program: &Program) -> wasmtime::Result<InstancePre<Process>> {
    let mut linker = linker.clone();
    for import in module.imports() {
        let stub = program.stubs.iter().find(|(module, name, _)| (*module, *name) == (import.module(), import.name()));
        if let (Some(&(module, name, result)), ExternType::Func(signature)) = (stub, import.ty()) {
            linker.func_new(module, name, signature, move |_, _, results| {
                results.fill(Val::I32(result));
                Ok(())
            })?;
        }
    }
    // Many modules import more than they ever call.
    linker.define_unknown_imports_as_traps(module)?;
    linker.instantiate_pre(module)
}
