//! From a program's code to something that is ready to start.

use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use quick_cache::sync::{Cache, GuardResult};
use wasmtime::{Engine, ExternType, Linker, MemoryType, Module, Val, component};
use wasmtime_wasi::p2::bindings::CommandPre;

use super::compile_cost::CompileCost;
use super::convention::Stubs;
use super::engine::{self, Dialect, EngineClass};
use super::guest::{Guest, Linked, ReadyProgram, ThreadedModule};
use super::memory::MEMORY_IMPORT;
use super::meter::Role;
use super::native::{NativeCache, copy_component, link_error, map_module};
use super::options::SandboxOptions;
use super::program::{Code, LoadError, Program};
use super::stack::Stack;
use super::wasi::{self, extensions};
use crate::common::{Cancel, Context, Error, Result};

const READY_PROGRAMS: usize = 64;
/// How often a thread that waits for another's compilation checks whether it has been cancelled itself.
const CANCEL_INTERVAL: Duration = Duration::from_millis(20);

/// Compiles and links programs, and keeps the recent ones in memory.
pub(super) struct Loader {
    native: Arc<NativeCache>,
    /// The linkers of each dialect.
    linkers: [[Linkers; 2]; 2],
    /// Whether any program has been linked: see [`Self::linker_for`].
    has_linked: AtomicBool,
    /// The recently used programs. For a module that was refused, this holds the reason.
    ready: Cache<(blake3::Hash, Stubs, Dialect, Stack), Result<ReadyProgram, String>>,
    compile_costs: Cache<blake3::Hash, CompileCost>,
}

/// A linker for each size of stack. Each is made on first use, with its engine.
#[derive(Default)]
struct Linkers {
    modules: [Mutex<Option<Arc<Linker<Guest>>>>; 3],
    components: [Mutex<Option<Arc<component::Linker<Guest>>>>; 3],
}

impl Loader {
    pub fn new(options: SandboxOptions) -> Self {
        Self {
            native: Arc::new(NativeCache::new(options)),
            linkers: Default::default(),
            has_linked: AtomicBool::new(false),
            ready: Cache::new(READY_PROGRAMS),
            compile_costs: Cache::new(READY_PROGRAMS),
        }
    }

    pub fn options(&self) -> &SandboxOptions {
        &self.native.options
    }

    /// Compiles a program, unless that has been done before.
    pub fn precompile(&self, program: &Program, cancel: &Cancel) -> Result<()> {
        // A runtime's set-up may go on to start the program many times.
        self.has_linked.store(true, Ordering::Relaxed);
        let dialect = Dialect { canonical_nans: false, extended: program.convention.has_exceptions };
        match self.load(program, program.code.hash(), dialect, Stack::Deep, cancel) {
            Ok(_) => Ok(()),
            Err(LoadError::Refused(reason)) => {
                Err(Error::invalid(format!("cannot use the runtime's module: {reason}")))
            }
            Err(LoadError::Host(error)) => Err(error),
        }
    }

    /// Returns what it costs to compile a module. `hash` is that of the module's code.
    pub fn compile_cost_of(&self, hash: blake3::Hash, module: &[u8]) -> CompileCost {
        if let Some(cost) = self.compile_costs.get(&hash) {
            return cost;
        }
        let cost = CompileCost::of(module);
        self.compile_costs.insert(hash, cost);
        cost
    }

    /// Returns a program that is ready to start. `hash` is that of the program's code. The program may be given a
    /// smaller stack than `stack`.
    pub fn load(
        &self,
        program: &Program,
        hash: blake3::Hash,
        dialect: Dialect,
        stack: Stack,
        cancel: &Cancel,
    ) -> Result<ReadyProgram, LoadError> {
        let stack = if program.convention.is_utility { Stack::Shallow } else { stack };
        let key = (hash, program.convention.stubs.clone(), dialect, stack);
        // If the thread that compiles is cancelled, one of those that wait gets the guard in its place.
        let guard = loop {
            match self.ready.get_value_or_guard(&key, Some(CANCEL_INTERVAL)) {
                GuardResult::Value(known) => return known.map_err(LoadError::Refused),
                GuardResult::Guard(guard) => break guard,
                GuardResult::Timeout => cancel.check()?,
            }
        };
        let known = match self.compile_and_link(program, dialect, stack, cancel) {
            Ok(ready) => Ok(ready),
            Err(LoadError::Refused(reason)) => Err(reason),
            Err(fault) => return Err(fault),
        };
        // This fails only if the entry has been removed meanwhile.
        let _ = guard.insert(known.clone());
        known.map_err(LoadError::Refused)
    }

    fn compile_and_link(
        &self,
        program: &Program,
        dialect: Dialect,
        stack: Stack,
        cancel: &Cancel,
    ) -> Result<ReadyProgram, LoadError> {
        if program.code.is_component()? {
            self.compile_and_link_component(program, dialect, stack, cancel)
        } else {
            self.compile_and_link_module(program, dialect, stack, cancel)
        }
    }

    fn compile_and_link_component(
        &self,
        program: &Program,
        dialect: Dialect,
        stack: Stack,
        cancel: &Cancel,
    ) -> Result<ReadyProgram, LoadError> {
        let linker = self.component_linker(stack, dialect)?;
        let native = self.native_code(&program.code, linker.engine(), dialect, cancel)?;
        Ok(ReadyProgram {
            linked: link_component(&linker, native).map_err(link_error)?,
            stack,
            dialect,
            parts: program.parts.clone(),
            native: self.native.clone(),
            has_stack_in_memory: false,
            moves_descriptors: false,
            may_fork: false,
        })
    }

    fn compile_and_link_module(
        &self,
        program: &Program,
        dialect: Dialect,
        mut stack: Stack,
        cancel: &Cancel,
    ) -> Result<ReadyProgram, LoadError> {
        let is_runtime = program.code.is_runtime();
        let mut linker = self.linker_for(program, stack, dialect)?;
        let native = self.native_code(&program.code, linker.engine(), dialect, cancel)?;
        // Mapping can still refuse a module, for needing more tables or memories than a process has.
        let mut module = map_module(linker.engine(), &native).map_err(link_error)?;
        let smaller_stack = match shared_memory_of(&module) {
            // Each thread has a stack of the engine's one size, and there may be too many threads for deep ones.
            Some(_) if is_runtime => Some(Stack::Medium),
            Some(_) => Some(Stack::Shallow),
            // A compiler's driver leaves the deep stacks to the programs that it waits for.
            None => extensions::is_imported_by(&module, "spawn").then_some(Stack::Shallow),
        };
        if let Some(smaller) = smaller_stack {
            stack = smaller;
            linker = self.module_linker(stack, dialect)?;
            module = map_module(linker.engine(), &native).map_err(link_error)?;
        }
        Ok(ReadyProgram {
            linked: link_with_stubs(Linker::clone(&linker), &module, program).map_err(link_error)?,
            stack,
            dialect,
            parts: program.parts.clone(),
            native: self.native.clone(),
            has_stack_in_memory: module.get_export("forkflush_deep_stack").is_some(),
            moves_descriptors: extensions::is_imported_by(&module, "fd_dup"),
            may_fork: is_runtime && stack != Stack::Deep,
        })
    }

    fn native_code(&self, code: &Code, engine: &Engine, dialect: Dialect, cancel: &Cancel) -> Result<File, LoadError> {
        let role = if code.is_runtime() { Role::Runtime } else { Role::Program };
        self.native.file_of(code, code.slow_compile_notice(), engine, dialect, role, cancel)
    }

    fn linkers(&self, dialect: Dialect) -> &Linkers {
        &self.linkers[usize::from(dialect.canonical_nans)][usize::from(dialect.extended)]
    }

    /// Returns the linker for a module. A pool pays off only for programs that start again and again, so a single-use
    /// sandbox's first program has none. If that program turns out to start others, it is linked again for a smaller
    /// stack, and so with a pool.
    fn linker_for(&self, program: &Program, stack: Stack, dialect: Dialect) -> Result<Arc<Linker<Guest>>> {
        let is_first = !self.has_linked.swap(true, Ordering::Relaxed);
        // It is the pool that refuses another module for having too many tables or memories.
        let is_runtime = program.code.is_runtime();
        if self.options().is_single_use && is_first && is_runtime && stack == Stack::Deep {
            let engine = engine::start_without_pool(EngineClass { is_component: false, stack }, dialect)?;
            return new_module_linker(&engine).map(Arc::new);
        }
        self.module_linker(stack, dialect)
    }

    fn module_linker(&self, stack: Stack, dialect: Dialect) -> Result<Arc<Linker<Guest>>> {
        let jobs = if self.options().is_single_use { 1 } else { self.options().jobs };
        get_or_make(&self.linkers(dialect).modules[stack as usize], || {
            new_module_linker(&engine::start(EngineClass { is_component: false, stack }, dialect, jobs)?)
        })
    }

    fn component_linker(&self, stack: Stack, dialect: Dialect) -> Result<Arc<component::Linker<Guest>>> {
        get_or_make(&self.linkers(dialect).components[stack as usize], || {
            let engine = engine::start(EngineClass { is_component: true, stack }, dialect, self.options().jobs)?;
            let mut linker = component::Linker::new(&engine);
            wasi::preview2::define(&mut linker).or_failed(|| "cannot define WASI")?;
            Ok(linker)
        })
    }
}

fn new_module_linker(engine: &Engine) -> Result<Linker<Guest>> {
    let mut linker = Linker::new(engine);
    wasi::define(&mut linker).and_then(|()| extensions::define(&mut linker)).or_failed(|| "cannot define WASI")?;
    Ok(linker)
}

fn get_or_make<T>(slot: &Mutex<Option<Arc<T>>>, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
    let mut slot = slot.lock();
    match &*slot {
        Some(made) => Ok(made.clone()),
        None => Ok(slot.insert(Arc::new(make()?)).clone()),
    }
}

fn link_component(linker: &component::Linker<Guest>, native: File) -> wasmtime::Result<Linked> {
    let component = copy_component(linker.engine(), native)?;
    let command = linker.instantiate_pre(&component).and_then(CommandPre::new);
    command.map(Linked::Component).map_err(|error| error.context("it is not a wasi:cli/command of WASI 0.2"))
}

fn shared_memory_of(module: &Module) -> Option<MemoryType> {
    let import = module.imports().find(|import| (import.module(), import.name()) == MEMORY_IMPORT)?;
    import.ty().memory().filter(|memory| memory.is_shared()).cloned()
}

fn link_with_stubs(mut linker: Linker<Guest>, module: &Module, program: &Program) -> wasmtime::Result<Linked> {
    let stubs = &program.convention.stubs;
    for import in module.imports() {
        let stub = stubs.get(import.module()).and_then(|names| names.get(import.name()));
        if let (Some(&result), ExternType::Func(signature)) = (stub, import.ty()) {
            linker.func_new(import.module(), import.name(), signature, move |_, _, results| {
                results.fill(Val::I32(result));
                Ok(())
            })?;
        }
    }
    // Many modules import more than they ever call.
    linker.define_unknown_imports_as_traps(module)?;
    let Some(memory_type) = shared_memory_of(module) else { return linker.instantiate_pre(module).map(Linked::Module) };
    let module = module.clone();
    let module_bytes = program.code.size();
    // The segments of data of a module that is no runtime may be copied again for each thread.
    let priced_bytes = if program.code.is_runtime() { 0 } else { module_bytes };
    Ok(Linked::Threaded(Arc::new(ThreadedModule { module, linker, memory_type, module_bytes, priced_bytes })))
}
