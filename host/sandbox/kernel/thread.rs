//! One thread, and what it waits for.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};

use super::ids::{FileId, Pid, ThreadId};

#[derive(Default)]
pub(in crate::sandbox) struct Thread {
    pub id: ThreadId,
    /// Where the thread starts, if it has yet to run.
    pub start: Option<ThreadStart>,
    pub progress: CallProgress,
    pub interrupt: Option<Interrupt>,
    pub(super) wait: Option<Wait>,
    /// What the thread waits for may have happened. A pipe sets this, even from the other side of a dialogue.
    pub(super) is_woken: Arc<AtomicBool>,
    /// The thread's last slice ran out while it computed.
    pub(super) was_preempted: bool,
}

#[derive(Clone, Copy)]
pub(in crate::sandbox) struct ThreadStart {
    pub stack_top: u32,
    pub argument: u32,
}

/// Bits to set in a word of the guest's memory, which asks a thread that only computes to make a call.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(in crate::sandbox) struct Interrupt {
    pub address: u32,
    pub bits: u32,
}

/// What a call has done in its earlier tries.
#[derive(Default)]
pub(in crate::sandbox) struct CallProgress {
    /// When the call was first tried.
    pub began: u64,
    pub is_retry: bool,
    /// How many of the call's bytes a pipe has taken.
    pub written: usize,
    /// The call waited for room among the processes, and none can come.
    pub gives_up: bool,
    /// Another thread has woken the key that the call waits for.
    pub was_notified: bool,
}

pub(super) struct Wait {
    pub cause: WaitCause,
    /// When the thread is woken in any case.
    pub until: Option<u64>,
}

/// What a thread waits for.
#[derive(PartialEq)]
pub(in crate::sandbox) enum WaitCause {
    /// Any of these ends of pipes. With none, the process just sleeps.
    Pipes(Vec<FileId>),
    /// The end of this child, or of any.
    Child(Option<Pid>),
    /// A moment at which to stop the machine and read the host's input.
    HostInput,
    /// The end of this process's work as a sealed program.
    Sealed(Pid),
    /// The reply of an isolated execution, which comes as soon as the slice is over.
    Isolated,
    /// The end of any process, so that the limit allows another.
    Room,
    /// The end of any process, so that a job may start. A job leaves room for the commands of the jobs before it.
    RoomForJob,
    /// Another thread's call with this number, which is usually a lock's address.
    Key(u32),
    /// Nothing but a turn of the other threads.
    Turn,
}

impl Thread {
    pub(super) fn wake(&self) {
        self.is_woken.store(true, Ordering::Relaxed);
    }

    pub(super) fn can_run(&self) -> bool {
        self.wait.is_none() || self.is_woken.load(Ordering::Relaxed)
    }

    pub(super) fn waits_for(&self, cause: &WaitCause) -> bool {
        self.wait.as_ref().is_some_and(|wait| wait.cause == *cause)
    }

    /// Returns when the thread's wait ends in any case.
    pub(super) fn wakes_at(&self) -> Option<u64> {
        self.wait.as_ref().and_then(|wait| wait.until)
    }
}
