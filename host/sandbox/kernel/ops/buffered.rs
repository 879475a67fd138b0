//! Buffered children. Such a child is given its whole input at its start, and its parent waits for it and is handed its
//! whole output. In all else it is a process like any other.

use std::sync::Arc;

use super::spawn::name_of;
use crate::common::units::Fuel;
use crate::ledger::{Limit, price};
use crate::sandbox::ending::{Ending, LIMIT_EXIT, Status};
use crate::sandbox::kernel::process::{BufferedChild, BufferedState};
use crate::sandbox::kernel::thread::WaitCause;
use crate::sandbox::kernel::{
    CallResult, ChildNotice, Direction, Errno, Failure, Kernel, OpenFile, Pid, Process, Start, Target,
};
use crate::sandbox::program::Launch;
use crate::sandbox::streams::Input;

impl Kernel {
    /// Makes a buffered child, in a group of its own. If its time limit is met, that whole group is ended.
    pub fn spawn_buffered(&mut self, mut launch: Launch, stdin: &[u8], time_limit: Fuel) -> CallResult<()> {
        self.charge(price::SPAWN + stdin.len() as u64 * price::BYTE)?;
        self.take_buffered_child();
        self.search_path(&mut launch)?;
        let is_utility = self.starts_utility(&launch)?;
        let state = match self.refusal_to_start(&name_of(&launch), is_utility) {
            Some(reason) => BufferedState::Finished(Status::not_started(LIMIT_EXIT, reason)),
            None => {
                let pid = self.add_buffered_process(launch, is_utility, stdin)?;
                BufferedState::Running { pid, deadline: self.now().saturating_add(time_limit.0), time_limit }
            }
        };
        self.process_mut().buffered_child = Some(BufferedChild { state, outputs: Default::default(), memory: 0 });
        Ok(())
    }

    fn add_buffered_process(&mut self, launch: Launch, is_utility: bool, stdin: &[u8]) -> CallResult<Pid> {
        let parent = self.current;
        let child = self.last_pid + 1;
        let memory = stdin.len() as u64;
        self.ledger().take_memory(memory)?;
        let stdin = OpenFile { memory, ..OpenFile::of_input(Input::Bytes(Arc::from(stdin))) };
        let capture = |stream| OpenFile::one_way(Target::Capture { parent, child, stream }, Direction::Write);
        let descriptors = [stdin, capture(0), capture(1)].map(|file| Some(self.add_file(file))).into();
        let signals = self.process().signals.inherited(0);
        let name = name_of(&launch);
        let process = Process { parent, group: child, name, is_utility, descriptors, signals, ..Process::default() };
        Ok(self.add_process(Start::Program(Box::new(launch)), process))
    }

    /// Waits for the buffered child. Returns its exit code, and the lengths of its two outputs. A notice about the
    /// child is added to its stderr.
    pub fn wait_for_buffered(&mut self) -> CallResult<(i32, [usize; 2])> {
        let process = self.process_mut();
        let child = process.buffered_child.as_mut().ok_or(Errno::Invalid)?;
        let status = match &mut child.state {
            &mut BufferedState::Running { pid, .. } => {
                return Err(self.wait_uninterrupted(WaitCause::Child(Some(pid)), None));
            }
            BufferedState::Finished(status) => status,
        };
        let exit_code = status.exit_code;
        let notice = status.notice.take();
        process.last_child = Some((exit_code, status.outcome));
        if let Some(notice) = &notice {
            child.outputs[1].extend(format!("{notice}\n").bytes());
        }
        let lengths = child.outputs.each_ref().map(Vec::len);
        if let Some(text) = notice {
            self.child_notice = Some(ChildNotice { text, was_printed: true });
        }
        Ok((exit_code, lengths))
    }

    /// Takes the stdout and stderr of the child that was last waited for. A second call finds them empty.
    pub fn take_buffered_output(&mut self) -> CallResult<[Vec<u8>; 2]> {
        let process = self.process_mut();
        let child = process.buffered_child.as_mut().ok_or(Errno::Invalid)?;
        let outputs = std::mem::take(&mut child.outputs);
        let memory = std::mem::take(&mut child.memory);
        process.memory -= memory;
        self.ledger().return_memory(memory);
        Ok(outputs)
    }

    fn take_buffered_child(&mut self) -> [Vec<u8>; 2] {
        let outputs = self.take_buffered_output().unwrap_or_default();
        self.process_mut().buffered_child = None;
        outputs
    }

    /// Adds to what a buffered child has printed, as far as the limits allow.
    pub(super) fn capture(&mut self, parent: Pid, child: Pid, stream: usize, bytes: &[u8]) -> CallResult<()> {
        let limits = self.limits();
        // What a sealed program prints will become a file, so the limit on the disk applies if it is higher.
        let limit = if self.process().is_sealed { limits.output.max(limits.disk) } else { limits.output };
        let collector =
            self.processes.get_mut(&parent).filter(|process| process.running_buffered_child() == Some(child));
        let Some(Process { buffered_child: Some(buffered), memory, .. }) = collector else {
            let name = &self.process().name;
            self.set_child_notice(format!("{name} got SIGPIPE for printing after its command had ended"));
            return Err(self.broken_pipe());
        };
        let allowed = limit.0.saturating_sub(buffered.memory).min(bytes.len() as u64);
        self.vfs.ledger.take_memory(allowed)?;
        *memory += allowed;
        buffered.memory += allowed;
        buffered.outputs[stream].extend(&bytes[..allowed as usize]);
        if allowed < bytes.len() as u64 { Err(Limit::Output.into()) } else { Ok(()) }
    }

    /// Keeps what a buffered child had printed when its parent, the current process, was stopped. The bytes go where
    /// the parent's own output would have gone, if that is on its way to the user.
    pub(super) fn pass_buffered_output_on(&mut self) {
        if matches!(self.process().ending, Some(Ending::Exit(_))) {
            return;
        }
        for (fd, bytes) in (1..).zip(self.take_buffered_child()).filter(|(_, bytes)| !bytes.is_empty()) {
            self.ledger().spend(bytes.len() as u64 * price::BYTE);
            let passed = match self.file(fd).map(|file| &file.target) {
                Ok(&Target::Output(stream)) => self.print(stream, &bytes),
                Ok(&Target::Capture { parent, child, stream }) => self.capture(parent, child, stream, &bytes),
                _ => Ok(()),
            };
            if let Err(Failure::Host(error)) = passed {
                self.fault = Some(error);
            }
        }
    }

    pub(super) fn enforce_deadlines(&mut self) {
        let now = self.now();
        let mut late = Vec::new();
        for child in self.processes.values().filter_map(|process| process.buffered_child.as_ref()) {
            if let BufferedState::Running { pid, deadline, time_limit } = child.state
                && deadline <= now
            {
                late.push((pid, time_limit));
            }
        }
        for (pid, time_limit) in late {
            self.end_with_group(pid, Ending::Deadline(time_limit));
        }
    }
}
