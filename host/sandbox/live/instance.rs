//! An instance that outlasts a call, and can take on the state of any interpreter that it fits.

use std::collections::BTreeSet;
use std::sync::Arc;

use wasmtime::{AsContextMut, Global, Instance, Mutability, Store, TypedFunc, Val, format_err};

use super::image::Image;
use super::mirror::Mirror;
use super::os::Arena;
use super::sizes::BLOCK;
use crate::sandbox::convention::Convention;
use crate::sandbox::guest::{GrowthRules, Guest, KernelHandle, ReadyProgram, ThreadedModule};
use crate::sandbox::instance::{instantiate_thread, new_store};
use crate::sandbox::kernel::SharedKernel;
use crate::sandbox::memory::SharedLinearMemory;
use crate::sandbox::{exports, fuel, meter, parts};

/// The export that runs a call. It takes whether the call has input. It returns the exit code in its low byte, and
/// above that how many threads it has stopped. The process's one argument is the code.
const ENTRY: &str = "forkflush_call";
const ADDRESS_SPACE: usize = (u32::MAX as usize).saturating_add(1);

/// All of an instance that a call can change.
#[derive(Clone)]
pub(super) struct InstanceState {
    pub memory: Image,
    /// The values of the globals that can change, in the order of their exports.
    pub globals: Vec<i32>,
    /// The further parts of the runtime that are linked in. The first call of any other part costs more.
    pub parts: BTreeSet<u32>,
}

pub(super) struct LiveInstance {
    threaded: Arc<ThreadedModule>,
    pub memory: Arc<SharedLinearMemory>,
    mirror: Mirror,
    store: Store<Guest>,
    /// There are none until the instance's first call.
    exports: Option<Exports>,
}

#[derive(Clone)]
struct Exports {
    instance: Instance,
    entry: TypedFunc<u32, i32>,
    globals: Arc<[Global]>,
}

impl LiveInstance {
    pub fn new(
        ready: &ReadyProgram,
        threaded: &Arc<ThreadedModule>,
        arena: Option<Arc<Arena>>,
    ) -> wasmtime::Result<Self> {
        let memory = threaded.new_memory()?;
        if let Some(arena) = &arena {
            arena.refuse_huge_pages(memory.memory.data().as_ptr().cast(), ADDRESS_SPACE)?;
        }
        let store = new_store(Guest::new_live(ready.clone(), memory.clone()));
        Ok(Self { threaded: threaded.clone(), memory, mirror: Mirror::new(arena), store, exports: None })
    }

    /// Whether a further call would go as it does in a new instance.
    pub fn is_reusable(&self) -> bool {
        !self.store.data().has_thrown
    }

    /// Returns how many blocks the instance would have to replace to take on a state, or nothing if it cannot take that
    /// state on. An instance cannot shrink its memory or unlink a part.
    pub fn distance_to(&self, threaded: &Arc<ThreadedModule>, state: &InstanceState) -> Option<usize> {
        let fits = Arc::ptr_eq(&self.threaded, threaded)
            && self.memory.memory.data_size() <= state.memory.size()
            && self.store.data().linked_parts.is_subset(&state.parts);
        fits.then(|| state.memory.blocks_unlike(self.mirror.image()).len())
    }

    /// Becomes the kernel's current process, with this state or as an interpreter that has just started.
    pub async fn begin(
        &mut self,
        kernel: SharedKernel,
        state: Option<&InstanceState>,
        convention: &Convention,
    ) -> wasmtime::Result<()> {
        self.store.data_mut().kernel = KernelHandle::of(kernel);
        // What follows differs with the instance's past, so none of it is charged, and all of the memory is counted.
        self.memory.forget_count();
        self.store.data_mut().growth = GrowthRules { uncounted_bytes: 0, costs_time: false };
        if let Some(state) = state {
            let missing = (state.memory.size() / BLOCK).checked_sub(self.memory.memory.size() as usize);
            self.memory.memory.grow(missing.ok_or_else(|| format_err!("its saved memory is too small"))? as u64)?;
        }
        self.store.data_mut().count_shared_memory()?;
        let exports = match &self.exports {
            Some(exports) => exports.clone(),
            None => self.instantiate().await?,
        };
        if let Some(state) = state {
            self.restore(&exports, state).await?;
        }
        self.store.data_mut().growth = GrowthRules::CHARGED;
        fuel::restart(&mut self.store)?;
        if state.is_none() {
            exports::call(convention, &mut self.store, exports.instance).await?;
        }
        Ok(())
    }

    async fn instantiate(&mut self) -> wasmtime::Result<Exports> {
        let store = &mut self.store;
        let instance = instantiate_thread(&self.threaded, store).await?;
        fuel::start_module(store, instance).await?;
        let own_exports = instance.exports(&mut *store).filter(|export| export.name() != meter::COUNTER);
        let mut globals = Vec::from_iter(own_exports.filter_map(|export| export.into_global()));
        globals.retain(|global| global.ty(&*store).mutability() == Mutability::Var);
        let entry = instance.get_typed_func(&mut *store, ENTRY)?;
        Ok(self.exports.insert(Exports { instance, entry, globals: globals.into() }).clone())
    }

    async fn restore(&mut self, exports: &Exports, state: &InstanceState) -> wasmtime::Result<()> {
        for number in &state.parts {
            if !self.store.data().linked_parts.contains(number) {
                let module = parts::compile(self.store.data(), *number)?;
                let imports = parts::imports_of(&module, |name| exports.instance.get_export(&mut self.store, name))?;
                parts::link(self.store.as_context_mut(), *number, &module, &imports).await?;
            }
        }
        for (global, value) in exports.globals.iter().zip(&state.globals) {
            global.set(&mut self.store, Val::I32(*value))?;
        }
        Ok(self.memory.with_bytes(|memory| self.mirror.restore(memory, &state.memory))?)
    }

    /// Runs the call. Returns the exit code, and how many threads were still running at the end.
    pub async fn call(&mut self, has_input: bool) -> wasmtime::Result<(i32, u32)> {
        let exports = self.exports.as_ref().expect("it has begun");
        let result = exports.entry.call_async(&mut self.store, has_input.into()).await?;
        Ok((result & 0xff, result.cast_unsigned() >> 8))
    }

    /// Lets go of the kernel, after a call that has returned.
    pub fn leave(&mut self) {
        self.store.data_mut().kernel = KernelHandle::default();
    }

    pub fn capture(&mut self) -> std::io::Result<InstanceState> {
        let memory = self.memory.with_bytes(|memory| self.mirror.capture(memory))?;
        let exports = self.exports.as_ref().expect("it has begun");
        let globals = exports.globals.iter().map(|global| global.get(&mut self.store).unwrap_i32()).collect();
        Ok(InstanceState { memory, globals, parts: self.store.data().linked_parts.clone() })
    }
}
