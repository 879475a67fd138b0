//! Starting threads, and how they wait for each other.

use crate::sandbox::guest::{Linked, ReadyProgram};
use crate::sandbox::kernel::{CallResult, Errno, Interrupt, ThreadStart};
use crate::sandbox::wasi::call::Call;
use crate::sandbox::wasi::time::moment_after;

impl Call<'_> {
    pub(super) fn thread_spawn(&mut self, ready: &ReadyProgram, start: ThreadStart, result: u32) -> CallResult<()> {
        self.memory.range(result, 4)?;
        let Linked::Threaded(threaded) = &ready.linked else { return Err(Errno::NotSupported.into()) };
        let id = self.kernel.spawn_thread(start, threaded.priced_bytes)?;
        self.memory.write_u32(result, id)
    }

    /// Waits for `thread_wake` with the same key. The greatest time means for ever.
    pub(super) fn thread_wait(&mut self, key: u32, nanoseconds: u64) -> CallResult<()> {
        let began = self.kernel.thread().progress.began;
        self.kernel.wait_for_key(key, (nanoseconds < u64::MAX).then(|| moment_after(began, nanoseconds)))
    }

    pub(super) fn thread_wake(&mut self, key: u32, count: u32) -> CallResult<()> {
        self.kernel.wake_threads(key, count)
    }

    pub(super) fn thread_interrupt(&mut self, address: u32, bits: u32) -> CallResult<()> {
        self.memory.range(address, 4)?;
        self.kernel.thread_mut().interrupt = Some(Interrupt { address, bits });
        Ok(())
    }
}
