//! Native code for a module: from the cache on disk, or else from the compiler.

use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};

use quick_cache::sync::Cache;
use wasmtime::component::Component;
use wasmtime::{Engine, Module};

use super::cache::CacheEntry;
use super::crash::is_machine_fault;
use super::engine::Dialect;
use super::meter::Role;
use super::options::SandboxOptions;
use super::program::{Code, LoadError};
use super::stack::Stack;
use super::{VERSION, compile};
use crate::common::{Cancel, Error, Result, text};

const READY_PARTS: usize = 1024;

/// The size from which a part is mapped. A mapped module keeps its file open, and a runtime may have hundreds of parts,
/// so smaller parts are copied.
const MAPPED_PART_BYTES: u64 = 256 << 10;

/// Finds or makes native code, and keeps the recently used parts of runtimes in memory.
pub(super) struct NativeCache {
    pub options: SandboxOptions,
    parts: Cache<(blake3::Hash, Dialect, Stack), Module>,
}

impl NativeCache {
    pub fn new(options: SandboxOptions) -> Self {
        Self { options, parts: Cache::new(READY_PARTS) }
    }

    /// Returns the cache's file of native code for a module. `activity` is what the user is told, if the code has to be
    /// compiled.
    pub fn file_of(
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

    /// Returns a further part of a runtime. The engine, the dialect and the stack are those of the runtime's core.
    pub fn load_part(
        &self,
        code: &Code,
        engine: &Engine,
        dialect: Dialect,
        stack: Stack,
        cancel: &Cancel,
    ) -> Result<Module, LoadError> {
        let key = (code.hash(), dialect, stack);
        // A single-use sandbox may have two engines for one key.
        if let Some(module) = self.parts.get(&key)
            && Engine::same(module.engine(), engine)
        {
            return Ok(module);
        }
        let is_large = code.size() >= MAPPED_PART_BYTES;
        let activity = is_large.then(|| format!("compiling {} for this machine, once", code.name()));
        let native = self.file_of(code, activity, engine, dialect, Role::Part, cancel)?;
        let module = if is_large { map_module(engine, &native) } else { copy_module(engine, native) };
        let module = module.map_err(link_error)?;
        self.parts.insert(key, module.clone());
        Ok(module)
    }
}

pub(super) fn link_error(error: wasmtime::Error) -> LoadError {
    if is_machine_fault(&error) {
        return Error::machine(format!("the machine cannot load a module: {error:#}")).into();
    }
    LoadError::Refused(text::one_line(&format!("{error:#}"), 400))
}

#[expect(unsafe_code, reason = "loading native code cannot be checked by the compiler")]
pub(super) fn map_module(engine: &Engine, native: &File) -> wasmtime::Result<Module> {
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
pub(super) fn copy_component(engine: &Engine, mut native: File) -> wasmtime::Result<Component> {
    let mut bytes = Vec::new();
    std::io::Read::read_to_end(&mut native, &mut bytes)?;
    // SAFETY: as for a module.
    unsafe { Component::deserialize(engine, bytes) }
}
