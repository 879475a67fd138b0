//! An instance that outlasts a call, and can take on the state of any interpreter that it fits.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use wasmtime::{AsContextMut, Global, Instance, Mutability, Store, TypedFunc, Val, format_err};

use super::image::{BLOCK, Image};
use super::mirror::Mirror;
use super::os::Arena;
use crate::sandbox::guest::{Guest, KernelHandle};
use crate::sandbox::kernel::Kernel;
use crate::sandbox::limiter::Growth;
use crate::sandbox::loader::Ready;
use crate::sandbox::memory::Shared;
use crate::sandbox::threaded::Threaded;
use crate::sandbox::{Convention, fuel, meter, parts};

/// Takes whether the call has input. Returns the exit code, and above its low byte how many threads it has stopped. The
/// process's one argument is the code.
const ENTRY: &str = "forkflush_call";
const ADDRESS_SPACE: usize = (u32::MAX as usize).saturating_add(1);

/// All of an instance that a call can change.
#[derive(Clone)]
pub(super) struct InstanceState {
    pub memory: Image,
    /// The values of those that can change, in the order of their exports.
    pub globals: Vec<i32>,
    /// The further parts of the runtime that are linked in. The first call of any other costs more.
    pub parts: BTreeSet<u32>,
}

pub(super) struct LiveInstance {
    program: Arc<Threaded>,
    pub memory: Arc<Shared>,
    mirror: Mirror,
    store: Store<Guest>,
    /// None until its first call.
    exports: Option<Exports>,
}

#[derive(Clone)]
struct Exports {
    instance: Instance,
    entry: TypedFunc<u32, i32>,
    globals: Arc<[Global]>,
}

impl LiveInstance {
    pub fn new(ready: &Ready, program: &Arc<Threaded>, arena: Option<Arc<Arena>>) -> wasmtime::Result<Self> {
        let memory = program.new_memory()?;
        if let Some(arena) = &arena {
            arena.refuse_huge_pages(memory.memory.data().as_ptr().cast(), ADDRESS_SPACE)?;
        }
        let store = Guest::new_live(ready.clone(), memory.clone()).into_store();
        Ok(Self { program: program.clone(), memory, mirror: Mirror::new(arena), store, exports: None })
    }

    /// Whether a further call would go as it does in a new instance.
    pub fn is_reusable(&self) -> bool {
        !self.store.data().has_thrown
    }

    /// How many blocks it would have to replace to take on a state. It cannot shrink its memory or unlink a part.
    pub fn distance_to(&self, program: &Arc<Threaded>, state: &InstanceState) -> Option<usize> {
        let fits = Arc::ptr_eq(&self.program, program)
            && self.memory.memory.data_size() <= state.memory.size()
            && self.store.data().linked_parts.is_subset(&state.parts);
        fits.then(|| state.memory.blocks_unlike(self.mirror.image()).len())
    }

    /// Becomes the kernel's current process, with this state or as an interpreter that has just started.
    pub async fn begin(
        &mut self,
        kernel: Arc<Mutex<Kernel>>,
        state: Option<&InstanceState>,
        convention: &Convention,
    ) -> wasmtime::Result<()> {
        self.store.data_mut().kernel = KernelHandle::of(kernel);
        // What follows differs with the instance's past, so none of it is charged, and all of the memory is counted.
        self.memory.forget_count();
        self.store.data_mut().growth = Growth { uncounted_bytes: 0, costs_time: false };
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
            self.take_on(&exports, state).await?;
        }
        self.store.data_mut().growth = Growth::CHARGED;
        fuel::restart(&mut self.store)?;
        if state.is_none() {
            convention.call(&mut self.store, exports.instance).await?;
        }
        Ok(())
    }

    async fn instantiate(&mut self) -> wasmtime::Result<Exports> {
        let store = &mut self.store;
        let instance = self.program.instantiate(store).await?;
        fuel::start_module(store, instance).await?;
        let own_exports = instance.exports(&mut *store).filter(|export| export.name() != meter::COUNTER);
        let mut globals = Vec::from_iter(own_exports.filter_map(|export| export.into_global()));
        globals.retain(|global| global.ty(&*store).mutability() == Mutability::Var);
        let entry = instance.get_typed_func(&mut *store, ENTRY)?;
        Ok(self.exports.insert(Exports { instance, entry, globals: globals.into() }).clone())
    }

    async fn take_on(&mut self, exports: &Exports, state: &InstanceState) -> wasmtime::Result<()> {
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

    /// Returns the exit code, and how many threads were still running at the end.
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
