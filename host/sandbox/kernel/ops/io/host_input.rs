//! Reading an input that arrives from the host while the execution runs, such as the stdin of `forkflush exec`.

use std::io::Read;

use crate::common::units::Fuel;
use crate::ledger::price;
use crate::sandbox::kernel::ids::FileId;
use crate::sandbox::kernel::thread::WaitCause;
use crate::sandbox::kernel::{CallResult, Errno, Kernel, Target};

/// How long other processes may run before the execution is stopped to wait for the host's input. They can thus answer
/// one line before the next is asked for, and a busy process cannot keep the reader waiting for ever.
const HOST_INPUT_DELAY: u64 = Fuel::PER_SECOND / 10;

impl Kernel {
    /// Reads what has arrived from the host, as soon as anything has. How the input is cut up is the one thing that the
    /// host decides.
    pub(super) fn read_host_input(&mut self, id: FileId, buffer: &mut [u8]) -> CallResult<usize> {
        let is_not_alone = self.processes.len() > 1 || !self.process().other_threads.is_empty();
        let lets_others_run = is_not_alone && !self.thread().progress.is_retry;
        let Target::InputStream(stream) = &mut self.files[id].target else { unreachable!("the caller has checked") };
        if stream.buffer().is_empty() && lets_others_run {
            return Err(self.wait_uninterrupted(WaitCause::HostInput, Some(self.now() + HOST_INPUT_DELAY)));
        }
        let read = self.backstop.excluding(|| stream.read(buffer));
        self.backstop.check()?;
        let count = read.map_err(|_| Errno::Io)?;
        self.charge(price::HOST_BUFFER + count as u64 * price::BYTE)?;
        Ok(count)
    }
}
