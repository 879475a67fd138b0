//! One process: its threads, descriptors, signals and children.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;

use super::ids::{FileId, Pid, ThreadId};
use super::signal_state::Signals;
use super::thread::{Thread, WaitCause};
use crate::common::units::Fuel;
use crate::sandbox::ending::{Ending, Outcome, Status};
use crate::vfs::Ino;

#[derive(Default)]
pub(in crate::sandbox) struct Process {
    pub parent: Pid,
    pub group: Pid,
    /// What notices call the process.
    pub name: String,
    pub args: Vec<Vec<u8>>,
    pub env: Vec<Vec<u8>>,
    /// The directory that the process was started in.
    pub cwd: String,
    /// Where relative paths start, if the program does not know its directory itself. The inode is held.
    pub implied_cwd: Option<Ino>,
    /// The number that the root directory's descriptor was given.
    pub root_descriptor: u32,
    pub has_deep_stack: bool,
    pub is_sealed: bool,
    /// The process runs the shell or one of its tools.
    pub is_utility: bool,
    /// The thread that runs, or last ran.
    pub(super) thread: Thread,
    /// The other threads, in the order of their turns.
    pub(super) other_threads: VecDeque<Thread>,
    pub(super) last_thread: ThreadId,
    pub(super) descriptors: Vec<Option<FileId>>,
    pub(super) signals: Signals,
    /// Why the process has ended, once it has. It will not run again.
    pub(super) ending: Option<Ending>,
    /// The fuel of the process's past slices.
    pub(super) fuel: u64,
    /// The fuel of its descendants that have ended.
    pub fuel_of_children: u64,
    /// The most memory that any one of those descendants had.
    pub memory_of_children: u64,
    /// What the process has taken of the ledger's memory.
    pub(super) memory: u64,
    /// The children that have ended and have not been waited for, in the order of their numbers.
    pub(super) zombies: VecDeque<(Pid, Status)>,
    pub(super) buffered_child: Option<BufferedChild>,
    /// The exit code and outcome of the child that the process last waited for.
    pub(super) last_child: Option<(i32, Outcome)>,
}

impl Process {
    pub(super) fn threads(&self) -> impl Iterator<Item = &Thread> {
        std::iter::once(&self.thread).chain(&self.other_threads)
    }

    /// Chooses the thread for the slice that begins. One of the threads must be able to run.
    pub(super) fn choose_thread(&mut self) {
        self.thread.was_preempted = self.thread.wait.is_none() && self.thread.start.is_none();
        if self.thread.wait.is_some()
            && let Some(index) = self.other_threads.iter().position(Thread::can_run)
        {
            let next = self.other_threads.remove(index).expect("it was just found");
            self.other_threads.push_back(std::mem::replace(&mut self.thread, next));
            self.thread.was_preempted = false;
        }
        self.thread.wait = None;
        self.thread.is_woken.store(false, Ordering::Relaxed);
    }

    pub(super) fn has_other_ready_thread(&self) -> bool {
        self.other_threads.iter().any(Thread::can_run)
    }

    pub(super) fn running_buffered_child(&self) -> Option<Pid> {
        self.buffered_child.as_ref().and_then(BufferedChild::running)
    }

    pub(super) fn wake(&self) {
        self.threads().for_each(Thread::wake);
    }

    pub(super) fn can_run(&self) -> bool {
        self.threads().any(Thread::can_run)
    }

    /// Whether the process waits until another process may start. Only utilities do, and they have one thread.
    pub(super) fn waits_for_room(&self) -> bool {
        self.thread.waits_for(&WaitCause::Room) || self.thread.waits_for(&WaitCause::RoomForJob)
    }

    /// Returns when the first of the process's timers is due.
    pub(super) fn next_timer(&self) -> Option<u64> {
        let sleep = self.threads().filter(|thread| !thread.can_run()).filter_map(Thread::wakes_at).min();
        let alarm = self.signals.alarm.map(|alarm| alarm.due);
        let deadline = self.buffered_child.as_ref().and_then(BufferedChild::deadline);
        [sleep, alarm, deadline].into_iter().flatten().min()
    }
}

/// A child whose whole output is kept for its parent: see `ops/buffered.rs`.
pub(super) struct BufferedChild {
    pub state: BufferedState,
    /// The child's stdout and stderr.
    pub outputs: [Vec<u8>; 2],
    /// How much of the outputs is on the ledger, as the parent's memory.
    pub memory: u64,
}

pub(super) enum BufferedState {
    Running { pid: Pid, deadline: u64, time_limit: Fuel },
    Finished(Status),
}

impl BufferedChild {
    pub fn running(&self) -> Option<Pid> {
        if let BufferedState::Running { pid, .. } = self.state { Some(pid) } else { None }
    }

    pub fn deadline(&self) -> Option<u64> {
        match self.state {
            BufferedState::Running { deadline, .. } if deadline < u64::MAX => Some(deadline),
            _ => None,
        }
    }

    pub fn finish(&mut self, status: Status) {
        self.state = BufferedState::Finished(status);
    }
}
