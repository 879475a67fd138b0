//! Whose turn it is, and what happens as time passes. Fuel alone decides both.

use crate::ledger::price;
use crate::sandbox::ending::Ending;
use crate::sandbox::kernel::ids::FIRST_PID;
use crate::sandbox::kernel::thread::{Thread, WaitCause};
use crate::sandbox::kernel::{Kernel, Pid, Process, Slice};

/// The longest that a process runs while others could: a virtual millisecond.
const SLICE: u64 = 10_000_000;

impl Kernel {
    /// Makes a process the current one without giving it a turn, for the host to work on its behalf.
    pub fn set_current(&mut self, pid: Pid) {
        self.current = pid;
    }

    /// Gives the CPU to the next process that can run, and returns it. Processes take turns in the order of their
    /// numbers.
    pub fn begin_slice(&mut self) -> Option<Pid> {
        let last = self.slice.owner;
        let mut in_turn = self.processes.range(last + 1..).chain(self.processes.range(..=last));
        let (&pid, _) = in_turn.find(|(_, process)| process.can_run())?;
        self.current = pid;
        self.process_mut().choose_thread();
        let start = self.now();
        self.slice = Slice { owner: pid, start, end: start + SLICE, has_given_way: false };
        self.end_slice_by(self.vfs.ledger.end_of_time());
        if let Some(due) = self.next_timer() {
            self.end_slice_by(due);
        }
        let threads = self.process().other_threads.len() as u64;
        self.ledger().spend(price::SWITCH + threads * price::THREAD_PASSED);
        Some(pid)
    }

    /// Ends the current slice. Returns whether the process gave way of its own accord.
    pub fn end_slice(&mut self) -> bool {
        self.process_mut().fuel = self.own_fuel();
        self.slice.has_given_way
    }

    /// Returns when the current slice began. No two slices begin at the same moment.
    pub fn slice_start(&self) -> u64 {
        self.slice.start
    }

    pub fn left_of_slice(&self) -> u64 {
        self.slice.end.saturating_sub(self.now())
    }

    pub(super) fn end_slice_by(&mut self, moment: u64) {
        self.slice.end = self.slice.end.min(moment);
    }

    /// Ends the slice of a process that asks again and again for something that only others can bring about.
    pub fn give_way(&mut self) {
        self.end_slice_by(self.now());
        self.slice.has_given_way = true;
    }

    /// Returns the fuel that the current process has used itself.
    pub fn own_fuel(&self) -> u64 {
        self.process().fuel + self.now() - self.slice.start
    }

    pub(super) fn all_threads(&self) -> impl Iterator<Item = &Thread> {
        self.processes.values().flat_map(Process::threads)
    }

    pub fn next_timer(&self) -> Option<u64> {
        self.processes.values().filter_map(Process::next_timer).min()
    }

    /// Does what has become due: the time limit, the ends of sleeps, alarms and deadlines.
    pub fn fire_timers(&mut self) {
        if self.vfs.ledger.is_out_of_time() {
            // This replaces any other ending, since what led to that came too late to count.
            if let Some(first) = self.processes.get_mut(&FIRST_PID) {
                first.ending = None;
            }
            self.end(FIRST_PID, Ending::OutOfTime);
            return;
        }
        let now = self.now();
        if self.next_timer().is_none_or(|due| due > now) {
            return;
        }
        self.all_threads().filter(|thread| thread.wakes_at().is_some_and(|until| until <= now)).for_each(Thread::wake);
        self.ring_alarms();
        self.enforce_deadlines();
    }

    /// Moves on when no process can run: to the host's input, to the next timer, or to the end.
    pub fn idle(&mut self) {
        let next_timer = self.next_timer();
        // Other timers come first, but the reader's own need not be waited out.
        let is_next_to_read =
            |thread: &&Thread| thread.waits_for(&WaitCause::HostInput) && thread.wakes_at() == next_timer;
        if let Some(reader) = self.all_threads().find(is_next_to_read) {
            reader.wake();
            return;
        }
        // Without a sleeper, a timer is a time-out on processes that wait for each other, and would hide the cause.
        let has_sleeper = self.all_threads().any(|thread| thread.wakes_at().is_some());
        let can_free_room = has_sleeper && next_timer.is_some_and(|due| due < self.vfs.ledger.end_of_time());
        if !can_free_room && self.give_up_one_wait_for_room() {
            return;
        }
        match next_timer {
            Some(due) => {
                let sleep = due.saturating_sub(self.now());
                self.ledger().spend(sleep);
            }
            None => self.end(FIRST_PID, Ending::Deadlock(self.describe_deadlock())),
        }
    }

    pub(super) fn wake_waiters_for_room(&self) {
        self.processes.values().filter(|process| process.waits_for_room()).for_each(Process::wake);
    }

    /// Makes one process stop waiting for room that cannot come, and returns whether there was such a process. A job
    /// comes first, since it may still start.
    pub fn give_up_one_wait_for_room(&mut self) -> bool {
        let waiting = self.processes.values_mut().filter(|process| process.waits_for_room());
        let Some(process) = waiting.max_by_key(|process| process.thread.waits_for(&WaitCause::RoomForJob)) else {
            return false;
        };
        process.thread.progress.gives_up = true;
        process.wake();
        true
    }
}
