//! A process's threads. They are cooperative: one keeps its process until it makes a call that waits, or yields.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};

use super::waiting::{Progress, Wait};
use super::{CallResult, Cause, Errno, Kernel, Process};
use crate::ledger::{MAX_THREADS, price};

pub(in crate::sandbox) type ThreadId = u32;

/// The thread that a process starts with.
pub(in crate::sandbox) const MAIN_THREAD: ThreadId = 0;
/// What a further thread counts against the limit on memory. It stands for the native stack, which cannot be measured.
const THREAD_BYTES: u64 = 512 << 10;

#[derive(Default)]
pub(in crate::sandbox) struct Thread {
    pub id: ThreadId,
    /// It has yet to run.
    pub start: Option<ThreadStart>,
    pub progress: Progress,
    pub interrupt: Option<Interrupt>,
    pub(super) wait: Option<Wait>,
    /// What it waits for may have happened. A pipe sets this, even from the other side of a dialogue.
    pub(super) is_woken: Arc<AtomicBool>,
    /// Its last slice ran out while it computed.
    was_preempted: bool,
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

impl Thread {
    pub(super) fn wake(&self) {
        self.is_woken.store(true, Ordering::Relaxed);
    }

    pub(super) fn can_run(&self) -> bool {
        self.wait.is_none() || self.is_woken.load(Ordering::Relaxed)
    }

    pub(super) fn waits_for(&self, cause: &Cause) -> bool {
        self.wait.as_ref().is_some_and(|wait| wait.cause == *cause)
    }

    /// When its wait ends in any case.
    pub(super) fn wakes_at(&self) -> Option<u64> {
        self.wait.as_ref().and_then(|wait| wait.until)
    }
}

impl Process {
    pub(super) fn threads(&self) -> impl Iterator<Item = &Thread> {
        std::iter::once(&self.thread).chain(&self.other_threads)
    }

    /// Chooses the thread for the slice that begins. One of them must be able to run.
    pub(super) fn choose_thread(&mut self) {
        self.thread.was_preempted = self.thread.wait.is_none() && self.thread.start.is_none();
        if self.thread.wait.is_some()
            && let Some(place) = self.other_threads.iter().position(Thread::can_run)
        {
            let next = self.other_threads.remove(place).expect("it was just found");
            self.other_threads.push_back(std::mem::replace(&mut self.thread, next));
            self.thread.was_preempted = false;
        }
        self.thread.wait = None;
        self.thread.is_woken.store(false, Ordering::Relaxed);
    }

    fn has_other_ready_thread(&self) -> bool {
        self.other_threads.iter().any(Thread::can_run)
    }
}

impl Kernel {
    /// The current thread of the current process.
    pub fn thread(&self) -> &Thread {
        &self.process().thread
    }

    pub fn thread_mut(&mut self) -> &mut Thread {
        &mut self.process_mut().thread
    }

    /// Makes a thread, which first runs once the caller waits. `module_bytes` is the size of what it is an instance of.
    pub fn spawn_thread(&mut self, start: ThreadStart, module_bytes: u64) -> CallResult<ThreadId> {
        let alive: usize = self.processes.values().map(|process| process.other_threads.len()).sum();
        if alive >= MAX_THREADS {
            let notice = format!("a thread was not started: the limit of {MAX_THREADS} threads is reached");
            self.child_notice = Some((notice, false));
            return Err(Errno::Again.into());
        }
        self.charge(price::SPAWN + module_bytes * price::THREAD_MODULE_BYTE)?;
        self.take_memory(THREAD_BYTES)?;
        let process = self.process_mut();
        process.last_thread += 1;
        process.other_threads.push_back(Thread { id: process.last_thread, start: Some(start), ..Thread::default() });
        Ok(process.last_thread)
    }

    /// Removes the current thread, which is not the main one. `instance_bytes` is what its instance took of the memory.
    pub fn end_thread(&mut self, instance_bytes: u64) {
        self.return_memory(THREAD_BYTES + instance_bytes);
        let process = self.process_mut();
        process.thread = process.other_threads.pop_front().expect("the main thread lasts as long as its process");
    }

    /// Waits for [`Self::wake_threads`] with the same key, or until a moment.
    pub fn wait_for_key(&mut self, key: u32, until: Option<u64>) -> CallResult<()> {
        if self.thread().progress.was_notified {
            return Ok(());
        }
        if self.thread().progress.is_retry && until.is_some_and(|until| until <= self.now()) {
            return Err(Errno::TimedOut.into());
        }
        Err(self.wait(Cause::Key(key), until))
    }

    /// Wakes at most `count` of the threads that wait for a key, those that have waited longest first.
    pub fn wake_threads(&mut self, key: u32, count: u32) -> CallResult<()> {
        self.charge_each(self.process().other_threads.len(), price::THREAD_PASSED)?;
        let is_waiting = |thread: &&mut Thread| thread.waits_for(&Cause::Key(key)) && !thread.progress.was_notified;
        let mut waiting = Vec::from_iter(self.process_mut().other_threads.iter_mut().filter(is_waiting));
        waiting.sort_by_key(|thread| thread.progress.began);
        for thread in waiting.into_iter().take(count as usize) {
            thread.progress.was_notified = true;
            thread.wake();
        }
        Ok(())
    }

    /// Lets other threads run, and other processes.
    pub fn yield_thread(&mut self) -> CallResult<()> {
        if self.thread().progress.is_retry {
            return Ok(());
        }
        self.give_way();
        if !self.process().has_other_ready_thread() {
            return Ok(());
        }
        let blocked = self.wait_uninterrupted(Cause::Turn, None);
        self.thread().wake();
        Err(blocked)
    }

    /// The current thread's interrupt, if its slice has just begun and it should look up from its work.
    pub fn due_interrupt(&self) -> Option<Interrupt> {
        let process = self.process();
        let interrupt = process.thread.interrupt?;
        let holds_others_up = process.thread.was_preempted && process.has_other_ready_thread();
        (holds_others_up || process.signals.are_pending()).then_some(interrupt)
    }
}
