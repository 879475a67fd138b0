//! From a program's code to something that is ready to start.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use quick_cache::sync::{Cache, GuardResult};
use wasmtime::component::{self, Component};
use wasmtime::{Engine, ExternType, InstancePre, Linker, MemoryType, Module, Val};
use wasmtime_wasi::p2::bindings::CommandPre;

use super::cache::CacheEntry;
use super::ending::is_machine_fault;
use super::engine::{self, Class, Dialect, Stack};
use super::guest::Guest;
use super::meter::Role;
use super::program::LoadError;
use super::shape::Shape;
use super::threaded::{self, Threaded};
use super::wasi::{self, extensions};
use super::{Code, Program, SandboxOptions, Stubs, VERSION, compile, live};
use crate::common::{Cancel, Context, Error, Result, text};

const READY_PROGRAMS: usize = 64;
const READY_PARTS: usize = 1024;
/// A mapped module keeps its file open, and a runtime may have hundreds of parts. So those below this size are copied.
const MAPPED_PART_BYTES: u64 = 256 << 10;
/// How often a wait for another thread's compilation looks at its own switch.
const CANCEL_INTERVAL: Duration = Duration::from_millis(20);

pub(crate) struct Sandbox {
    pub(super) options: SandboxOptions,
    /// For each dialect.
    linkers: [[Linkers; 2]; 2],
    has_linked: AtomicBool,
    /// Holds the reason for a module that was refused.
    ready: Cache<(blake3::Hash, Stubs, Dialect, Stack), Result<Ready, String>>,
    parts: Cache<(blake3::Hash, Dialect, Stack), Module>,
    shapes: Cache<blake3::Hash, Shape>,
    pub(super) live: Arc<live::Pool>,
}

/// For each size of stack. Each is made on first use, with its engine.
#[derive(Default)]
struct Linkers {
    modules: [Mutex<Option<Arc<Linker<Guest>>>>; 3],
    components: [Mutex<Option<Arc<component::Linker<Guest>>>>; 3],
}

#[derive(Clone)]
pub(super) struct Ready {
    pub linked: Linked,
    pub stack: Stack,
    dialect: Dialect,
    /// Further code of a runtime, which it asks for by number.
    pub parts: Arc<[Code]>,
    /// It is a C program, with a second stack in its memory.
    pub has_stack_in_memory: bool,
    /// It can put a descriptor at a number of its choice.
    pub moves_descriptors: bool,
    /// It is a runtime's program, and needs none of the few deep stacks.
    pub may_fork: bool,
}

#[derive(Clone)]
pub(super) enum Linked {
    Module(InstancePre<Guest>),
    Threaded(Arc<Threaded>),
    Component(CommandPre<Guest>),
}

impl Ready {
    pub fn engine(&self) -> &Engine {
        match &self.linked {
            Linked::Module(module) => module.module().engine(),
            Linked::Threaded(program) => program.module.engine(),
            Linked::Component(command) => command.engine(),
        }
    }
}

impl Sandbox {
    pub fn new(options: SandboxOptions) -> Self {
        Self {
            live: live::Pool::new(options.jobs),
            options,
            linkers: Default::default(),
            has_linked: AtomicBool::new(false),
            ready: Cache::new(READY_PROGRAMS),
            parts: Cache::new(READY_PARTS),
            shapes: Cache::new(READY_PROGRAMS),
        }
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

    pub(super) fn shape_of(&self, hash: blake3::Hash, module: &[u8]) -> Shape {
        self.shapes.get(&hash).unwrap_or_else(|| {
            let shape = Shape::of(module);
            self.shapes.insert(hash, shape);
            shape
        })
    }

    /// `hash` is that of the program's code. The program may be given less than `stack`.
    pub(super) fn load(
        &self,
        program: &Program,
        hash: blake3::Hash,
        dialect: Dialect,
        stack: Stack,
        cancel: &Cancel,
    ) -> Result<Ready, LoadError> {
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

    /// Returns a further part of the runtime whose core is given.
    pub(super) fn load_part(&self, code: &Code, core: &Ready, cancel: &Cancel) -> Result<Module, LoadError> {
        let key = (code.hash(), core.dialect, core.stack);
        // A single-use sandbox may have two engines for one key.
        if let Some(module) = self.parts.get(&key)
            && Engine::same(module.engine(), core.engine())
        {
            return Ok(module);
        }
        let (engine, is_large) = (core.engine(), code.size() >= MAPPED_PART_BYTES);
        let activity = is_large.then(|| format!("compiling {} for this machine, once", code.name()));
        let native = self.native_code(code, activity, engine, core.dialect, Role::Part, cancel)?;
        let module = if is_large { map_module(engine, &native) } else { copy_module(engine, native) };
        let module = module.map_err(link_error)?;
        self.parts.insert(key, module.clone());
        Ok(module)
    }

    fn compile_and_link(
        &self,
        program: &Program,
        dialect: Dialect,
        stack: Stack,
        cancel: &Cancel,
    ) -> Result<Ready, LoadError> {
        let (code, parts) = (&program.code, program.parts.clone());
        let is_runtime = matches!(code, Code::Runtime { .. });
        let role = if is_runtime { Role::Runtime } else { Role::Program };
        let native_code = |engine: Engine| self.native_code(code, code.slow_compile(), &engine, dialect, role, cancel);
        if code.is_component()? {
            let linker = self.component_linker(stack, dialect)?;
            let native = native_code(linker.engine().clone())?;
            let linked = link_component(&linker, native).map_err(link_error)?;
            return Ok(Ready {
                linked,
                stack,
                dialect,
                parts,
                has_stack_in_memory: false,
                moves_descriptors: false,
                may_fork: false,
            });
        }
        let (mut stack, mut linker) = (stack, self.linker_for(program, stack, dialect)?);
        let native = native_code(linker.engine().clone())?;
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
        Ok(Ready {
            linked: link_with_stubs(Linker::clone(&linker), &module, program).map_err(link_error)?,
            stack,
            dialect,
            parts,
            has_stack_in_memory: module.get_export("forkflush_deep_stack").is_some(),
            moves_descriptors: extensions::is_imported_by(&module, "fd_dup"),
            may_fork: is_runtime && stack != Stack::Deep,
        })
    }

    /// `activity` is what the user is told, if the code has to be compiled.
    fn native_code(
        &self,
        code: &Code,
        activity: Option<String>,
        engine: &Engine,
        dialect: Dialect,
        role: Role,
        cancel: &Cancel,
    ) -> Result<File, LoadError> {
        let mut engine_hash = DefaultHasher::new();
        // The version stands for the meter, which changes the code before the engine sees it.
        (VERSION, engine.precompile_compatibility_hash()).hash(&mut engine_hash);
        let entry =
            CacheEntry::new(&self.options.cache_dir, &format!("{}-{:016x}", code.hash(), engine_hash.finish()))?;
        if let Some(file) = entry.open() {
            return Ok(file);
        }
        let _activity = activity.map(|activity| (self.options.announce)(&activity));
        entry.make_once(cancel, || compile::compile(code, dialect, role, &self.options, cancel))
    }

    fn linkers(&self, dialect: Dialect) -> &Linkers {
        &self.linkers[usize::from(dialect.canonical_nans)][usize::from(dialect.extended)]
    }

    /// A pool pays off only for programs that start again and again, so a single-use sandbox's first program has none.
    /// If that program turns out to start others, it is linked again for a smaller stack, and so with a pool.
    fn linker_for(&self, program: &Program, stack: Stack, dialect: Dialect) -> Result<Arc<Linker<Guest>>> {
        let is_first = !self.has_linked.swap(true, Ordering::Relaxed);
        // It is the pool that refuses another module for having too many tables or memories.
        let is_runtime = matches!(program.code, Code::Runtime { .. });
        if self.options.is_single_use && is_first && is_runtime && stack == Stack::Deep {
            let engine = engine::start_without_pool(Class { is_component: false, stack }, dialect)?;
            return new_module_linker(&engine).map(Arc::new);
        }
        self.module_linker(stack, dialect)
    }

    fn module_linker(&self, stack: Stack, dialect: Dialect) -> Result<Arc<Linker<Guest>>> {
        let jobs = if self.options.is_single_use { 1 } else { self.options.jobs };
        once(&self.linkers(dialect).modules[stack as usize], || {
            new_module_linker(&engine::start(Class { is_component: false, stack }, dialect, jobs)?)
        })
    }

    fn component_linker(&self, stack: Stack, dialect: Dialect) -> Result<Arc<component::Linker<Guest>>> {
        once(&self.linkers(dialect).components[stack as usize], || {
            let engine = engine::start(Class { is_component: true, stack }, dialect, self.options.jobs)?;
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

fn link_error(error: wasmtime::Error) -> LoadError {
    if is_machine_fault(&error) {
        return Error::machine(format!("the machine cannot load a module: {error:#}")).into();
    }
    LoadError::Refused(text::one_line(&format!("{error:#}"), 400))
}

fn once<T>(slot: &Mutex<Option<Arc<T>>>, make: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
    let mut slot = slot.lock();
    match &*slot {
        Some(made) => Ok(made.clone()),
        None => Ok(slot.insert(Arc::new(make()?)).clone()),
    }
}

#[expect(unsafe_code, reason = "loading native code cannot be checked by the compiler")]
fn map_module(engine: &Engine, native: &File) -> wasmtime::Result<Module> {
    // SAFETY: wasmtime made the file, only this user can write to its folder, and it is replaced but never rewritten.
    unsafe { Module::deserialize_open_file(engine, native.try_clone()?) }
}

#[expect(unsafe_code, reason = "loading native code cannot be checked by the compiler")]
fn copy_module(engine: &Engine, mut native: File) -> wasmtime::Result<Module> {
    let mut bytes = Vec::new();
    std::io::Read::read_to_end(&mut native, &mut bytes)?;
    // SAFETY: as for a mapped module.
    unsafe { Module::deserialize(engine, bytes) }
}

#[expect(unsafe_code, reason = "loading native code cannot be checked by the compiler")]
fn link_component(linker: &component::Linker<Guest>, mut native: File) -> wasmtime::Result<Linked> {
    let mut bytes = Vec::new();
    std::io::Read::read_to_end(&mut native, &mut bytes)?;
    // SAFETY: as for a module.
    let component = unsafe { Component::deserialize(linker.engine(), bytes) }?;
    let command = linker.instantiate_pre(&component).and_then(CommandPre::new);
    command.map(Linked::Component).map_err(|error| error.context("it is not a wasi:cli/command of WASI 0.2"))
}

fn shared_memory_of(module: &Module) -> Option<MemoryType> {
    let import = module.imports().find(|import| (import.module(), import.name()) == threaded::MEMORY)?;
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
    let (module, module_bytes) = (module.clone(), program.code.size());
    // Another module's segments of data may be copied again for each thread.
    let priced_bytes = if matches!(program.code, Code::Untrusted(_)) { module_bytes } else { 0 };
    Ok(Linked::Threaded(Arc::new(Threaded { module, linker, memory_type, module_bytes, priced_bytes })))
}
