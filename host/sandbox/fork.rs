//! The shell's way to a subshell: a new instance of its module, with a copy of its memory.
//!
//! WebAssembly's own stack cannot be copied, so the child does not return from the call as it would on Linux. It starts
//! in an exported function instead. All that the parent's frames keep in memory is still there for it to use.

use wasmtime::{Caller, Instance, Store, Val, format_err};

use super::guest::Guest;
use super::loader::Ready;

/// The stack lies at the start of memory and grows down, so nothing below this global's value is in use.
const STACK_POINTER: &str = "__stack_pointer";
/// Takes the number that the parent gave, and returns the exit code.
const ENTRY: &str = "forkflush_forked";

pub(super) struct Image {
    pub ready: Ready,
    pub stack_pointer: u32,
    /// From the stack pointer to the end.
    pub memory: Vec<u8>,
    pub argument: u32,
}

pub(super) fn stack_pointer(caller: &mut Caller<'_, Guest>) -> Option<u32> {
    Some(caller.get_export(STACK_POINTER)?.into_global()?.get(caller).i32()?.cast_unsigned())
}

impl Image {
    /// Makes a fresh instance into the parent's copy, and runs it. Returns the exit code.
    pub async fn resume(self, store: &mut Store<Guest>, instance: Instance) -> wasmtime::Result<i32> {
        let memory = store.data().memory.ok_or_else(|| format_err!("it exports no memory"))?;
        let size = u64::from(self.stack_pointer) + self.memory.len() as u64;
        let missing_pages = size / memory.page_size(&*store) - memory.size(&*store);
        memory.grow_async(&mut *store, missing_pages).await?;
        memory.write(&mut *store, self.stack_pointer as usize, &self.memory)?;
        store.data().kernel.lock().return_memory(self.memory.len() as u64);
        drop(self.memory);

        let global = instance.get_global(&mut *store, STACK_POINTER).expect("the parent is of the same module");
        global.set(&mut *store, Val::I32(self.stack_pointer.cast_signed()))?;
        let entry = instance.get_typed_func::<u32, i32>(&mut *store, ENTRY)?;
        Ok(entry.call_async(store, self.argument).await? & 0xff)
    }
}
