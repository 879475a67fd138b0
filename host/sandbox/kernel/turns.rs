//! Whose turn it is, and what happens as time passes. Fuel alone decides both.

use super::buffered::BufferedChild;
use super::process::{FIRST, Process};
use super::threads::Thread;
use super::{Cause, Kernel, Pid};
use crate::ledger::price;
use crate::sandbox::ending::Ending;

/// The longest that a process runs while others could: a virtual millisecond.
const SLICE: u64 = 10_000_000;

/// The current process's turn.
#[derive(Default)]
pub(super) struct Slice {
    /// Whose turn it is, or last was.
    owner: Pid,
    start: u64,
    end: u64,
    has_given_way: bool,
}

impl Process {
    pub(super) fn wake(&self) {
        self.threads().for_each(Thread::wake);
    }

    pub(super) fn can_run(&self) -> bool {
        self.threads().any(Thread::can_run)
    }

    /// Only utilities wait for room, and they have one thread.
    fn waits_for_room(&self) -> bool {
        self.thread.waits_for(&Cause::Room) || self.thread.waits_for(&Cause::RoomForJob)
    }

    /// When the first of its timers is due.
    fn next_timer(&self) -> Option<u64> {
        let sleep = self.threads().filter(|thread| !thread.can_run()).filter_map(Thread::wakes_at).min();
        let alarm = self.signals.alarm.map(|alarm| alarm.due);
        let deadline = self.buffered_child.as_ref().and_then(BufferedChild::deadline);
        [sleep, alarm, deadline].into_iter().flatten().min()
    }
}

impl Kernel {
    /// Makes a process the current one without giving it a turn, for the host to work on its behalf.
    pub fn act_for(&mut self, pid: Pid) {
        self.current = pid;
    }

    /// Gives the CPU to the next process that can run. They take turns in the order of their numbers.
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

    /// Returns whether the process gave way of its own accord.
    pub fn end_slice(&mut self) -> bool {
        self.process_mut().fuel = self.own_fuel();
        self.slice.has_given_way
    }

    /// No two slices have the same.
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

    /// The fuel that the current process has used itself.
    pub fn own_fuel(&self) -> u64 {
        self.process().fuel + self.now() - self.slice.start
    }

    pub(super) fn all_threads(&self) -> impl Iterator<Item = &Thread> {
        self.processes.values().flat_map(Process::threads)
    }

    pub fn next_timer(&self) -> Option<u64> {
        self.processes.values().filter_map(Process::next_timer).min()
    }

    /// Does what has become due.
    pub fn fire_timers(&mut self) {
        if self.vfs.ledger.is_out_of_time() {
            // This replaces any other ending, since what led to that came too late to count.
            if let Some(first) = self.processes.get_mut(&FIRST) {
                first.ending = None;
            }
            self.end(FIRST, Ending::OutOfTime);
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
        let is_next_to_read = |thread: &&Thread| thread.waits_for(&Cause::HostInput) && thread.wakes_at() == next_timer;
        if let Some(reader) = self.all_threads().find(is_next_to_read) {
            reader.wake();
            return;
        }
        // Without a sleeper, a timer is a time-out on processes that wait for each other, and would hide the cause.
        let has_sleeper = self.all_threads().any(|thread| thread.wakes_at().is_some());
        let can_free_room = has_sleeper && next_timer.is_some_and(|due| due < self.vfs.ledger.end_of_time());
        if !can_free_room && self.end_a_wait_for_room() {
            return;
        }
        match next_timer {
            Some(due) => {
                let sleep = due.saturating_sub(self.now());
                self.ledger().spend(sleep);
            }
            None => self.end(FIRST, Ending::Deadlock(self.who_waits_for_what())),
        }
    }

    pub(super) fn announce_room(&self) {
        self.processes.values().filter(|process| process.waits_for_room()).for_each(Process::wake);
    }

    /// Lets one process stop waiting for room that cannot come, and returns whether there was one. A job comes first,
    /// since it may still start.
    pub fn end_a_wait_for_room(&mut self) -> bool {
        let waiting = self.processes.values_mut().filter(|process| process.waits_for_room());
        let Some(process) = waiting.max_by_key(|process| process.thread.waits_for(&Cause::RoomForJob)) else {
            return false;
        };
        process.thread.progress.gives_up = true;
        process.wake();
        true
    }
}
