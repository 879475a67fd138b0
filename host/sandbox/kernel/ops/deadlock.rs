//! Describes a deadlock in plain words.

use crate::sandbox::kernel::thread::WaitCause;
use crate::sandbox::kernel::{Direction, Kernel, Pid, PipeEnd, Process};

/// How many of the pipes that one process polls are named.
const MAX_NAMED_PIPES: usize = 3;

impl Kernel {
    /// Says who waits for what. For example: `a (process 2) waits for b (process 3) to end; b (process 3) waits to read
    /// from a pipe that only a (process 2) can write to`.
    pub(super) fn describe_deadlock(&self) -> String {
        let mut waits = Vec::new();
        for (pid, process) in &self.processes {
            let subject = if process.other_threads.is_empty() { "" } else { "a thread of " };
            for wait in process.threads().filter_map(|thread| thread.wait.as_ref()) {
                let words = format!("{subject}{} waits {}", self.title(*pid), self.describe_wait(*pid, &wait.cause));
                if !waits.contains(&words) {
                    waits.push(words);
                }
            }
        }
        waits.join("; ")
    }

    fn describe_wait(&self, pid: Pid, cause: &WaitCause) -> String {
        match cause {
            WaitCause::Child(Some(other)) | WaitCause::Sealed(other) => format!("for {} to end", self.title(*other)),
            WaitCause::Child(None) => format!("for {} to end", self.any_of(self.children_of(pid))),
            WaitCause::Room | WaitCause::RoomForJob => "for any process to end".into(),
            WaitCause::Key(_) | WaitCause::Turn => "for a lock or another thread".into(),
            WaitCause::HostInput | WaitCause::Isolated => "for input".into(),
            WaitCause::Pipes(files) if files.is_empty() => "for a signal".into(),
            WaitCause::Pipes(files) => {
                let pipes = files.iter().filter_map(|file| self.files[*file].pipe()).take(MAX_NAMED_PIPES);
                Vec::from_iter(pipes.map(|pipe| self.describe_pipe(pipe))).join(", or ")
            }
        }
    }

    fn describe_pipe(&self, pipe: &PipeEnd) -> String {
        let holds_other_end = |process: &Process| {
            let mut ends = process.descriptors.iter().flatten().filter_map(|file| self.files[*file].pipe());
            ends.any(|end| end.is_other_end_of(pipe))
        };
        let holders = if pipe.is_of_dialogue {
            "the other side".into()
        } else {
            self.any_of(self.live_where(holds_other_end).into_iter())
        };
        match pipe.direction {
            Direction::Read => format!("to read from a pipe that only {holders} can write to"),
            Direction::Write => format!("to write to a full pipe that only {holders} can read"),
        }
    }

    fn any_of(&self, pids: impl Iterator<Item = Pid>) -> String {
        Vec::from_iter(pids.map(|pid| self.title(pid))).join(" or ")
    }

    fn title(&self, pid: Pid) -> String {
        format!("{} (process {pid})", self.processes[&pid].name)
    }
}
