//! The table of processes: how a process ends, is removed and is waited for.

use crate::sandbox::ending::{Ending, Outcome, Status};
use crate::sandbox::kernel::ids::{FIRST_PID, NO_PARENT};
use crate::sandbox::kernel::thread::{CallProgress, Thread, WaitCause};
use crate::sandbox::kernel::{CallResult, ChildNotice, Errno, Failure, Kernel, Pid, Process, Target};
use crate::sandbox::signal::Signal;

impl Kernel {
    pub fn pid(&self) -> Pid {
        self.current
    }

    /// Returns the current process.
    pub fn process(&self) -> &Process {
        &self.processes[&self.current]
    }

    pub fn process_mut(&mut self) -> &mut Process {
        self.processes.get_mut(&self.current).expect("only a live process makes calls")
    }

    pub fn is_first_process(&self) -> bool {
        self.current == FIRST_PID
    }

    /// Whether the current process must not go on.
    pub fn has_ended(&self) -> bool {
        self.processes.get(&self.current).is_none_or(|process| process.ending.is_some())
    }

    /// Takes memory that the current process keeps until it ends.
    pub fn take_memory(&mut self, bytes: u64) -> CallResult<()> {
        self.ledger().take_memory(bytes)?;
        self.process_mut().memory += bytes;
        Ok(())
    }

    pub fn return_memory(&mut self, bytes: u64) {
        self.ledger().return_memory(bytes);
        self.process_mut().memory -= bytes;
    }

    pub(super) fn is_zombie_child(&self, pid: Pid) -> bool {
        self.process().zombies.binary_search_by_key(&pid, |(zombie, _)| *zombie).is_ok()
    }

    /// Returns a child that has ended: the named child, or any. If none has ended yet, the call waits or, without
    /// `waits`, returns nothing.
    pub fn wait_for_child(&mut self, child: Option<Pid>, waits: bool) -> CallResult<Option<(Pid, Status)>> {
        let process = self.process_mut();
        let index = match child {
            Some(child) => process.zombies.binary_search_by_key(&child, |(zombie, _)| *zombie).ok(),
            None => Some(0),
        };
        if let Some((pid, status)) = index.and_then(|index| process.zombies.remove(index)) {
            process.last_child = Some((status.exit_code, status.outcome));
            return Ok(Some((pid, status)));
        }
        let has_such_child = self.children_of(self.current).any(|pid| child.is_none_or(|child| child == pid));
        if !has_such_child {
            return Err(Errno::NoChild.into());
        }
        if waits {
            return Err(self.wait(WaitCause::Child(child), None));
        }
        self.give_way();
        Ok(None)
    }

    pub(super) fn children_of(&self, parent: Pid) -> impl Iterator<Item = Pid> {
        self.processes.iter().filter(move |(_, process)| process.parent == parent).map(|(pid, _)| *pid)
    }

    /// Keeps a process from running again. Only its first ending counts.
    pub fn end(&mut self, pid: Pid, ending: Ending) {
        let Some(process) = self.processes.get_mut(&pid).filter(|process| process.ending.is_none()) else { return };
        let is_exit = matches!(ending, Ending::Exit(_));
        process.ending = Some(ending);
        if let Some(child) = process.running_buffered_child() {
            self.end_with_group(child, Ending::Signal(Signal::KILL));
        }
        if pid == FIRST_PID {
            self.end_the_rest(is_exit);
        }
    }

    pub fn end_execution(&mut self, ending: Ending) {
        self.end(FIRST_PID, ending);
    }

    /// Ends a process, and kills the group that it leads.
    pub(super) fn end_with_group(&mut self, leader: Pid, ending: Ending) {
        self.end(leader, ending);
        for member in self.live_where(|process| process.group == leader) {
            self.end(member, Ending::Signal(Signal::KILL));
        }
    }

    /// Kills all other processes, since nothing outlives the first.
    fn end_the_rest(&mut self, leaves_notice: bool) {
        let rest = self.live_where(|_| true);
        if leaves_notice && !rest.is_empty() {
            let names = Vec::from_iter(rest.iter().map(|pid| self.processes[pid].name.as_str())).join(", ");
            let mut notice = format!("still running when the command ended, and so stopped: {names}");
            if let Some(ChildNotice { text: earlier, was_printed: false }) = &self.child_notice {
                notice = format!("{earlier}; {notice}");
            }
            self.set_child_notice(notice);
        }
        for pid in rest {
            self.end(pid, Ending::Signal(Signal::KILL));
        }
    }

    /// Returns the processes that have not ended and meet a condition.
    pub(super) fn live_where(&self, is_wanted: impl Fn(&Process) -> bool) -> Vec<Pid> {
        let live = self.processes.iter().filter(|(_, process)| process.ending.is_none() && is_wanted(process));
        live.map(|(pid, _)| *pid).collect()
    }

    /// Returns the youngest process that has ended and is still in the table. Children thus leave before their parents.
    pub fn next_ended(&self) -> Option<Pid> {
        self.processes.iter().rev().find(|(_, process)| process.ending.is_some()).map(|(pid, _)| *pid)
    }

    /// Frees all that an ended process held, and tells its parent.
    pub fn remove(&mut self, pid: Pid) {
        self.current = pid;
        self.pass_buffered_output_on();
        let ending = self.process_mut().ending.replace(Ending::Exit(0)).expect("it has ended");
        let mut status = ending.describe(&self.process().name, self.limits());
        // Signals are how programs deal with each other, and are nothing to tell the user of.
        if pid != FIRST_PID
            && status.outcome != Outcome::Signal
            && let Some(notice) = &status.notice
        {
            let was_printed = self.print_notice(notice);
            self.child_notice = Some(ChildNotice { text: notice.clone(), was_printed });
        }
        let memory = self.process().memory;
        self.release_program();
        let process = self.processes.remove(&pid).expect("it is in the table");
        self.leave_sealed_work();
        self.unstarted.take_if(|(unstarted, _)| *unstarted == pid);
        for orphan in self.processes.values_mut().filter(|other| other.parent == pid) {
            orphan.parent = NO_PARENT;
        }
        self.wake_waiters_for_room();

        // A shell that passes on the code of a stopped program has ended for the same reason.
        if let (Outcome::Exited, Some((code, outcome))) = (status.outcome, process.last_child)
            && code == status.exit_code
            && outcome != Outcome::Signal
        {
            status.outcome = outcome;
        }
        if pid == FIRST_PID {
            self.result = Some(status);
        } else {
            if let Some(parent) = self.processes.get_mut(&process.parent) {
                parent.fuel_of_children += process.fuel + process.fuel_of_children;
                parent.memory_of_children = parent.memory_of_children.max(memory).max(process.memory_of_children);
            }
            self.report_to_parent(process.parent, pid, status);
        }
    }

    /// Frees the descriptors, threads, memory and stack of the current process.
    pub(super) fn release_program(&mut self) {
        let process = self.process_mut();
        let descriptors = std::mem::take(&mut process.descriptors);
        let cwd = process.implied_cwd.take();
        let memory = std::mem::take(&mut process.memory);
        let had_deep_stack = std::mem::take(&mut process.has_deep_stack);
        process.buffered_child = None;
        process.thread = Thread::default();
        process.other_threads.clear();
        for file in descriptors.into_iter().flatten() {
            self.release_file(file);
        }
        if let Some(cwd) = cwd {
            self.vfs.close(cwd);
        }
        self.ledger().return_memory(memory);
        self.deep_stacks_left += u32::from(had_deep_stack);
    }

    /// Says why a child of the shell has ended, on the child's stderr, where it stands among the output of the commands
    /// around it. Returns whether that was printed.
    fn print_notice(&mut self, notice: &str) -> bool {
        if !self.processes.get(&self.process().parent).is_some_and(|parent| parent.is_utility) {
            return false;
        }
        let is_shown = self.file(2).is_ok_and(|file| matches!(file.target, Target::Output(_)));
        self.thread_mut().progress = CallProgress::default();
        match self.write(2, &[format!("{notice}\n").as_bytes()], None) {
            Ok(_) => is_shown,
            Err(Failure::Host(error)) => {
                self.fault = Some(error);
                false
            }
            Err(_) => false,
        }
    }

    fn report_to_parent(&mut self, parent: Pid, child: Pid, mut status: Status) {
        let notice = status.notice.take();
        let Some(process) = self.processes.get_mut(&parent) else { return };
        process.wake();
        if let Some(buffered) = process.buffered_child.as_mut().filter(|buffered| buffered.running() == Some(child)) {
            let notice = if status.outcome == Outcome::Signal { None } else { notice };
            buffered.finish(Status { notice, ..status });
            return;
        }
        if !process.signals.ignores(Signal::CHILD) {
            let index = process.zombies.partition_point(|(zombie, _)| *zombie < child);
            process.zombies.insert(index, (child, status));
        }
        self.deliver(parent, Signal::CHILD);
    }

    /// Waits until no other sealed program is at work, and then marks the current process as at work. A sealed
    /// program's memory is not on this ledger, so two at once could each use all that is left.
    pub fn enter_sealed_work(&mut self) -> CallResult<()> {
        match self.sealed_at_work {
            Some(other) => Err(self.wait_uninterrupted(WaitCause::Sealed(other), None)),
            None => {
                self.sealed_at_work = Some(self.current);
                Ok(())
            }
        }
    }

    pub fn leave_sealed_work(&mut self) {
        if self.sealed_at_work.take_if(|holder| *holder == self.current).is_some() {
            self.processes.values().filter(|process| process.is_sealed).for_each(Process::wake);
        }
    }
}
