//! From a program's code to something that is ready to start.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use parking_lot::Mutex;
use quick_cache::sync::Cache;
use wasmtime::component::{self, Component};
use wasmtime::{Engine, ExternType, InstancePre, Linker, Module, Val};
use wasmtime_wasi::p2::bindings::CommandPre;

use super::cache::CacheEntry;
use super::engine::{self, Class, Dialect};
use super::process::Process;
use super::program::Refusal;
use super::{Code, Program, SandboxOptions, Stubs, compile, spawn, wasi};
use crate::common::{Cancel, Context, Error, Result, text};

const READY_PROGRAMS: usize = 64;

pub(crate) struct Sandbox {
    pub(super) options: SandboxOptions,
    /// For each dialect.
    linkers: [[Linkers; 2]; 2],
    ready: Cache<(blake3::Hash, Stubs, Dialect), Result<Ready, Refusal>>,
}

/// Each is made on first use, with its engine.
#[derive(Default)]
struct Linkers {
    modules: [Mutex<Option<Arc<Linker<Process>>>>; 2],
    components: Mutex<Option<Arc<component::Linker<Process>>>>,
}

#[derive(Clone)]
pub(super) enum Ready {
    Module(InstancePre<Process>),
    Component(CommandPre<Process>),
}

impl Ready {
    pub fn engine(&self) -> &Engine {
        match self {
            Self::Module(module) => module.module().engine(),
            Self::Component(command) => command.engine(),
        }
    }
}

impl Sandbox {
    pub fn new(options: SandboxOptions) -> Self {
        Self { options, linkers: Default::default(), ready: Cache::new(READY_PROGRAMS) }
    }

    /// Compiles a program, unless that has been done before.
    pub fn precompile(&self, program: &Program, cancel: &Cancel) -> Result<()> {
        let refused = |refusal| Error::invalid(format!("cannot use the runtime's module: {refusal}"));
        self.load(program, false, cancel)?.map(drop).map_err(refused)
    }

    pub(super) fn load(
        &self,
        program: &Program,
        canonical_nans: bool,
        cancel: &Cancel,
    ) -> Result<Result<Ready, Refusal>> {
        let (code, stubs) = (&program.code, &program.convention.stubs);
        let dialect = Dialect { canonical_nans, exceptions: program.convention.has_exceptions };
        self.ready.get_or_insert_with(&(code.hash(), stubs.clone(), dialect), || {
            let class = if code.is_component()? { Class::Component } else { Class::Leaf };
            let native = match self.native_code(code, class, dialect, cancel)? {
                Ok(native) => native,
                Err(refusal) => return Ok(Err(refusal)),
            };
            let ready = if class == Class::Component {
                link_component(&*self.component_linker(dialect)?, native)
            } else {
                self.link_module(native, stubs, dialect)?
            };
            Ok(ready.map_err(|error| text::one_line(&format!("{error:#}"), 400)))
        })
    }

    fn native_code(
        &self,
        code: &Code,
        class: Class,
        dialect: Dialect,
        cancel: &Cancel,
    ) -> Result<Result<File, Refusal>> {
        let engine = match class {
            Class::Component => self.component_linker(dialect)?.engine().clone(),
            _ => self.module_linker(class, dialect)?.engine().clone(),
        };
        let mut engine_hash = DefaultHasher::new();
        engine.precompile_compatibility_hash().hash(&mut engine_hash);
        let entry =
            CacheEntry::new(&self.options.cache_dir, &format!("{}-{:016x}", code.hash(), engine_hash.finish()))?;
        if let Some(file) = entry.open() {
            return Ok(Ok(file));
        }
        let _activity = code.slow_compile().map(|activity| (self.options.announce)(&activity));
        entry.make_once(cancel, || compile::compile(code, dialect, &self.options, cancel))
    }

    /// Loading can still refuse a module, for needing more tables or memories than a process has.
    fn link_module(&self, native: File, stubs: &Stubs, dialect: Dialect) -> Result<wasmtime::Result<Ready>> {
        let mut linker = self.module_linker(Class::Leaf, dialect)?;
        let mut module = map_module(linker.engine(), &native);
        if module.as_ref().is_ok_and(spawn::is_imported_by) {
            linker = self.module_linker(Class::Parent, dialect)?;
            module = map_module(linker.engine(), &native);
        }
        Ok(module.and_then(|module| link_with_stubs(Linker::clone(&linker), &module, stubs)))
    }

    fn linkers(&self, dialect: Dialect) -> &Linkers {
        &self.linkers[usize::from(dialect.canonical_nans)][usize::from(dialect.exceptions)]
    }

    fn module_linker(&self, class: Class, dialect: Dialect) -> Result<Arc<Linker<Process>>> {
        once(&self.linkers(dialect).modules[class as usize], || {
            let mut linker = Linker::new(&engine::start(class, dialect, self.options.jobs)?);
            wasi::define(&mut linker).and_then(|()| spawn::define(&mut linker)).or_failed(|| "cannot define WASI")?;
            Ok(linker)
        })
    }

    fn component_linker(&self, dialect: Dialect) -> Result<Arc<component::Linker<Process>>> {
        once(&self.linkers(dialect).components, || {
            let mut linker = component::Linker::new(&engine::start(Class::Component, dialect, self.options.jobs)?);
            wasi::preview2::define(&mut linker).or_failed(|| "cannot define WASI")?;
            Ok(linker)
        })
    }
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
fn link_component(linker: &component::Linker<Process>, mut native: File) -> wasmtime::Result<Ready> {
    let mut bytes = Vec::new();
    std::io::Read::read_to_end(&mut native, &mut bytes)?;
    // SAFETY: as for a module.
    let component = unsafe { Component::deserialize(linker.engine(), bytes) }?;
    let command = linker.instantiate_pre(&component).and_then(CommandPre::new);
    command.map(Ready::Component).map_err(|error| error.context("it is not a wasi:cli/command of WASI 0.2"))
}

fn link_with_stubs(mut linker: Linker<Process>, module: &Module, stubs: &Stubs) -> wasmtime::Result<Ready> {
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
    linker.instantiate_pre(module).map(Ready::Module)
}
