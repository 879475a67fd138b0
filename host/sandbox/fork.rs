//! How a runtime makes a copy of itself, such as a subshell: a new instance of its module, with a copy of its memory.
//!
//! WebAssembly's own stack cannot be copied, so the child does not return from the call as it would on Linux. It starts
//! in an exported function instead. All that the parent's frames keep in memory is still there for it to use.

use wasmtime::{AsContextMut, Caller, Instance, Store, Val, format_err};

use super::guest::{self, Guest, ReadyProgram};
use super::memory::LinearMemory;

/// The exported global that points to the top of the stack in memory. The main thread's stack lies at the start of
/// memory, and grows down.
pub(super) const STACK_POINTER: &str = "__stack_pointer";
/// The export that a child starts in. It takes the number that the parent gave, and returns the exit code.
const ENTRY: &str = "forkflush_forked";
const PAGE_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy)]
pub(super) struct StackInUse {
    pointer: u32,
    /// No memory below this address is in use.
    pub first_used: u32,
}

/// All that a child is given of its parent's instance.
pub(super) struct ForkImage {
    pub ready: ReadyProgram,
    pub stack: StackInUse,
    /// The parent's memory, from the first byte that is in use to the end.
    pub memory: Vec<u8>,
    pub argument: u32,
}

/// Returns where the caller's stack stands, unless its module exports no stack pointer.
pub(super) fn stack_in_use(caller: &mut Caller<'_, Guest>) -> Option<StackInUse> {
    let pointer = caller.get_export(STACK_POINTER)?.into_global()?.get(&mut *caller).i32()?.cast_unsigned();
    // Any other thread's stack is on the heap, with much that is in use below it.
    let is_main_stack = caller.data().main_stack_top.is_none_or(|top| pointer <= top);
    Some(StackInUse { pointer, first_used: if is_main_stack { pointer } else { 0 } })
}

pub(super) fn set_stack_pointer(store: &mut Store<Guest>, instance: Instance, address: u32) -> wasmtime::Result<()> {
    let global = instance.get_global(&mut *store, STACK_POINTER);
    global.ok_or_else(|| format_err!("it exports no `{STACK_POINTER}`"))?.set(store, Val::I32(address.cast_signed()))
}

impl ForkImage {
    /// Makes a fresh instance into the parent's copy, and runs it. Returns the exit code.
    pub async fn resume(self, store: &mut Store<Guest>, instance: Instance) -> wasmtime::Result<i32> {
        // The copy is dropped as soon as it is written, so the two do not count against the limit at once.
        store.data().kernel.lock().return_memory(self.memory.len() as u64);
        let pages = (u64::from(self.stack.first_used) + self.memory.len() as u64) / PAGE_BYTES;
        match store.data().memory.clone().ok_or_else(|| format_err!("it exports no memory"))? {
            LinearMemory::Own(memory) => {
                let missing = pages - memory.size(&*store);
                memory.grow_async(&mut *store, missing).await?;
            }
            LinearMemory::Shared(shared) => {
                shared.memory.grow(pages - shared.memory.size())?;
                store.data_mut().count_shared_memory()?;
            }
        }
        guest::write_memory(&mut store.as_context_mut(), self.stack.first_used, &self.memory)?;
        drop(self.memory);

        set_stack_pointer(store, instance, self.stack.pointer)?;
        let entry = instance.get_typed_func::<u32, i32>(&mut *store, ENTRY)?;
        Ok(entry.call_async(store, self.argument).await? & 0xff)
    }
}
