//! How a call waits, and asking whether one would have to.

use crate::sandbox::kernel::ids::FileId;
use crate::sandbox::kernel::pipe::Readiness;
use crate::sandbox::kernel::thread::{Wait, WaitCause};
use crate::sandbox::kernel::{CallResult, Direction, Errno, Failure, Kernel, MAIN_THREAD, Process, Target};

/// Something that a poll waits for.
#[derive(Clone, Copy)]
pub(in crate::sandbox) enum Awaited {
    /// A moment on the execution's clock. The greatest number never comes.
    Moment(u64),
    Descriptor(u32, Direction),
}

impl Kernel {
    /// Puts the current thread to sleep, unless it is the main thread and a caught signal has come. The caller must
    /// return the resulting failure.
    pub fn wait(&mut self, cause: WaitCause, until: Option<u64>) -> Failure {
        if self.thread().id == MAIN_THREAD && std::mem::take(&mut self.process_mut().signals.interrupts) {
            return Errno::Interrupted.into();
        }
        self.wait_uninterrupted(cause, until)
    }

    pub fn wait_uninterrupted(&mut self, cause: WaitCause, until: Option<u64>) -> Failure {
        if let WaitCause::Pipes(files) = &cause {
            for pipe in files.iter().filter_map(|file| self.files[*file].pipe()) {
                pipe.wake_on_change(&self.thread().is_woken);
            }
        }
        self.thread_mut().wait = Some(Wait { cause, until });
        Failure::Blocked
    }

    /// Waits until one of these descriptors, none of which is ready now, may be.
    pub fn wait_for_descriptors(&mut self, descriptors: &[u32], until: Option<u64>) -> Failure {
        let mut files = Vec::from_iter(descriptors.iter().filter_map(|fd| self.file_id(*fd).ok()));
        files.sort_unstable();
        files.dedup();
        self.wait(WaitCause::Pipes(files), until)
    }

    /// Returns what a read or a write would find, or nothing if it would have to wait. Only a pipe makes it wait: the
    /// host's input stops the clock while it is read, and so is always ready.
    pub fn readiness(&self, fd: u32, direction: Direction) -> CallResult<Option<Readiness>> {
        let file = self.file(fd)?;
        let ready = |bytes| Some(Readiness { bytes, has_hung_up: false });
        Ok(match &file.target {
            Target::Pipe(pipe) if pipe.direction == direction => pipe.readiness(),
            Target::Pipe(_) => return Err(Errno::BadDescriptor.into()),
            _ if direction == Direction::Read && file.is_regular() => {
                ready(Some(self.size(fd)?.saturating_sub(file.position)))
            }
            _ => ready(None),
        })
    }

    /// Whether no process can run, and the other side of a dialogue could wake one.
    pub fn waits_for_other_side(&self) -> bool {
        if self.processes.values().any(Process::can_run) {
            return false;
        }
        let is_shared = |file: &FileId| self.files[*file].pipe().is_some_and(|pipe| pipe.is_of_dialogue);
        let mut causes = self.all_threads().filter_map(|thread| Some(&thread.wait.as_ref()?.cause));
        causes.any(|cause| matches!(cause, WaitCause::Pipes(files) if files.iter().any(is_shared)))
    }
}
