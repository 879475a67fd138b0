//! A process's threads. They are cooperative: one keeps its process until it makes a call that waits, or yields.

use crate::ledger::{MAX_THREADS, price};
use crate::sandbox::kernel::thread::{Thread, WaitCause};
use crate::sandbox::kernel::{CallResult, Errno, Interrupt, Kernel, ThreadId, ThreadStart};

/// What a further thread counts against the limit on memory. It stands for the native stack, which cannot be measured.
const THREAD_BYTES: u64 = 512 << 10;

impl Kernel {
    /// Returns the current thread of the current process.
    pub fn thread(&self) -> &Thread {
        &self.process().thread
    }

    pub fn thread_mut(&mut self) -> &mut Thread {
        &mut self.process_mut().thread
    }

    /// Makes a thread, which first runs once the caller waits. `module_bytes` is how much of its program the thread
    /// pays for.
    pub fn spawn_thread(&mut self, start: ThreadStart, module_bytes: u64) -> CallResult<ThreadId> {
        let alive: usize = self.processes.values().map(|process| process.other_threads.len()).sum();
        if alive >= MAX_THREADS {
            let notice = format!("a thread was not started: the limit of {MAX_THREADS} threads is reached");
            self.set_child_notice(notice);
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
        Err(self.wait(WaitCause::Key(key), until))
    }

    /// Wakes at most `count` of the threads that wait for a key, those that have waited longest first.
    pub fn wake_threads(&mut self, key: u32, count: u32) -> CallResult<()> {
        self.charge_each(self.process().other_threads.len(), price::THREAD_PASSED)?;
        let is_waiting = |thread: &&mut Thread| thread.waits_for(&WaitCause::Key(key)) && !thread.progress.was_notified;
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
        let blocked = self.wait_uninterrupted(WaitCause::Turn, None);
        self.thread().wake();
        Err(blocked)
    }

    /// Returns the current thread's interrupt, if the thread should stop computing and make a call: it holds up other
    /// threads, or a signal is pending. This is asked as a slice begins.
    pub fn due_interrupt(&self) -> Option<Interrupt> {
        let process = self.process();
        let interrupt = process.thread.interrupt?;
        let holds_others_up = process.thread.was_preempted && process.has_other_ready_thread();
        (holds_others_up || process.signals.are_pending()).then_some(interrupt)
    }
}
