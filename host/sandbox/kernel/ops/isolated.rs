//! The device for isolated executions. The kernel only holds a request and its reply: `sandbox::isolated` runs it.

use std::io::Read;

use crate::ledger::price;
use crate::sandbox::ending::{Ending, Status};
use crate::sandbox::kernel::thread::WaitCause;
use crate::sandbox::kernel::{CallResult, Kernel};

impl Kernel {
    pub(super) fn write_isolated(&mut self, parts: &[&[u8]]) -> CallResult<()> {
        // Otherwise one thread could be handed the reply to another's request.
        if self.isolated.is_reply_awaited || !self.isolated.reply.is_empty() {
            return Err(bad_request("came before the last one was answered").into());
        }
        for part in parts {
            self.charge(price::HOST_BUFFER + part.len() as u64 * price::BYTE)?;
            self.ledger().take_memory(part.len() as u64)?;
            self.isolated.request.extend_from_slice(part);
        }
        Ok(())
    }

    pub(super) fn read_isolated(&mut self, buffer: &mut [u8]) -> CallResult<usize> {
        if !self.isolated.request.is_empty() {
            self.isolated.is_reply_awaited = true;
            return Err(self.wait_uninterrupted(WaitCause::Isolated, Some(self.now())));
        }
        let count = self.isolated.reply.len().min(buffer.len());
        self.charge(price::HOST_BUFFER + count as u64 * price::BYTE)?;
        self.isolated.reply.read_exact(&mut buffer[..count]).expect("the reply has that many bytes");
        Ok(count)
    }

    /// Returns the request whose reply a process waits for, if there is one.
    pub fn take_isolated_request(&mut self) -> Option<Vec<u8>> {
        if !std::mem::take(&mut self.isolated.is_reply_awaited) {
            return None;
        }
        let request = std::mem::take(&mut self.isolated.request);
        self.ledger().return_memory(request.len() as u64);
        Some(request)
    }

    pub fn answer_isolated_request(&mut self, reply: Vec<u8>) {
        self.isolated.reply = reply.into();
    }

    /// Ends the execution for a malformed request. `fault` completes the sentence "its request …".
    pub fn refuse_isolated_request(&mut self, fault: &str) {
        self.end_execution(bad_request(fault));
    }
}

fn bad_request(fault: &str) -> Ending {
    Ending::Decided(Status::not_started(1, format!("its request to run the submission {fault}")))
}
