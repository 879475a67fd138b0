//! The table of processes: how one is made, ends and is waited for.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::buffered::BufferedChild;
use super::signals::{Signal, Signals};
use super::waiting::{Cause, Progress, Wait};
use super::{CallResult, Errno, FileId, Kernel, OpenFile};
use crate::common::text;
use crate::ledger::price;
use crate::sandbox::ending::{Ending, Status};
use crate::sandbox::{Launch, Outcome};
use crate::vfs::Ino;

pub(in crate::sandbox) type Pid = u32;

/// The parent of the first process and of orphans, as `init` is elsewhere. No process has this number.
pub(super) const NO_PARENT: Pid = 1;
pub(super) const FIRST: Pid = 2;
/// Of one parent's children that have ended and not been waited for.
const MAX_ZOMBIES: usize = 4096;

/// The process group that a new process is in.
pub(in crate::sandbox) enum Group {
    Parents,
    Own,
    Existing(Pid),
}

#[derive(Default)]
pub(in crate::sandbox) struct Process {
    pub parent: Pid,
    pub group: Pid,
    /// What notices call it.
    pub name: String,
    pub args: Vec<String>,
    pub env: Vec<String>,
    /// The directory that it was started in.
    pub cwd: String,
    /// Where its relative paths start, if it does not know that itself. The inode is held.
    pub implied_cwd: Option<Ino>,
    /// The number that the root directory's descriptor was given.
    pub root_descriptor: u32,
    pub has_deep_stack: bool,
    pub is_sealed: bool,
    pub progress: Progress,
    pub(super) descriptors: Vec<Option<FileId>>,
    pub(super) signals: Signals,
    pub(super) wait: Option<Wait>,
    /// What it waits for may have happened. A pipe sets this, even from the other side of a dialogue.
    pub(super) is_woken: Arc<AtomicBool>,
    /// It will not run again.
    pub(super) ending: Option<Ending>,
    /// The fuel of its past slices.
    pub(super) fuel: u64,
    /// What it has taken of the ledger's memory.
    pub(super) memory: u64,
    pub(super) zombies: VecDeque<(Pid, Status)>,
    pub(super) buffered_child: Option<BufferedChild>,
    /// The exit code and outcome of the child that it last waited for.
    pub(super) last_child: Option<(i32, Outcome)>,
}

impl Kernel {
    pub fn pid(&self) -> Pid {
        self.current
    }

    /// The current process.
    pub fn process(&self) -> &Process {
        &self.processes[&self.current]
    }

    pub fn process_mut(&mut self) -> &mut Process {
        self.processes.get_mut(&self.current).expect("only a live process makes calls")
    }

    pub fn is_first_process(&self) -> bool {
        self.current == FIRST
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

    pub fn live_processes(&self) -> u32 {
        self.outer_processes + self.processes.len() as u32
    }

    pub fn add_first_process(&mut self, launch: Launch, streams: [OpenFile; 3]) {
        let descriptors = streams.map(|file| Some(self.add_file(file))).into();
        self.add_process(launch, Process { parent: NO_PARENT, group: FIRST, descriptors, ..Process::default() });
    }

    /// Makes a child that has only the given descriptors, each a pair of its number and the parent's. The parent must
    /// then give way, so that the child's program is read before its file can change.
    pub fn spawn(
        &mut self,
        launch: Launch,
        descriptors: &[(u32, u32)],
        group: Group,
        default_signals: u32,
    ) -> CallResult<Pid> {
        let descriptors = self.descriptors_for_child(descriptors)?;
        let group = match group {
            Group::Parents => self.process().group,
            Group::Own => self.last_pid + 1,
            Group::Existing(group) if self.group_exists(group) => group,
            Group::Existing(_) => return Err(Errno::NotPermitted.into()),
        };
        if let Some(notice) = self.refusal_to_spawn(&launch) {
            self.child_notice = Some((notice, false));
            return Err(Errno::Again.into());
        }
        self.charge(price::SPAWN)?;
        for file in descriptors.iter().flatten() {
            self.files[*file].references += 1;
        }
        let signals = self.process().signals.inherited(default_signals);
        Ok(self
            .add_process(launch, Process { parent: self.current, group, descriptors, signals, ..Process::default() }))
    }

    /// A group lasts while a member is alive or has yet to be waited for.
    fn group_exists(&self, group: Pid) -> bool {
        self.processes.values().any(|process| process.group == group) || self.is_zombie_child(group)
    }

    pub(super) fn is_zombie_child(&self, pid: Pid) -> bool {
        self.process().zombies.binary_search_by_key(&pid, |(zombie, _)| *zombie).is_ok()
    }

    pub(super) fn refusal_to_spawn(&self, launch: &Launch) -> Option<String> {
        let most = self.limits().processes;
        let cause = if self.live_processes() >= most {
            format!("the limit of {most} processes is reached")
        } else if self.process().zombies.len() >= MAX_ZOMBIES {
            format!("{MAX_ZOMBIES} children have ended and not been waited for")
        } else {
            return None;
        };
        Some(format!("{} was not started: {cause}", name_of(launch)))
    }

    pub(super) fn add_process(&mut self, launch: Launch, process: Process) -> Pid {
        self.last_pid += 1;
        self.processes.insert(self.last_pid, Process { name: name_of(&launch), ..process });
        self.most_processes = self.most_processes.max(self.live_processes());
        self.unstarted = Some((self.last_pid, launch));
        self.last_pid
    }

    /// Returns a child that has ended: the one named, or any. Without `waits`, there may be none yet.
    pub fn wait_for_child(&mut self, child: Option<Pid>, waits: bool) -> CallResult<Option<(Pid, Status)>> {
        let process = self.process_mut();
        let place = match child {
            Some(child) => process.zombies.binary_search_by_key(&child, |(zombie, _)| *zombie).ok(),
            None => Some(0),
        };
        if let Some((pid, status)) = place.and_then(|place| process.zombies.remove(place)) {
            process.last_child = Some((status.exit_code, status.outcome));
            return Ok(Some((pid, status)));
        }
        if self.children_of(self.current).all(|pid| child.is_some_and(|child| child != pid)) {
            return Err(Errno::NoChild.into());
        }
        if waits {
            return Err(self.wait(Cause::Child(child), None));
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
        if let Some(child) = process.buffered_child.as_ref().and_then(BufferedChild::running) {
            self.end_with_group(child, Ending::Signal(Signal::KILL));
        }
        if pid == FIRST {
            self.end_the_rest(is_exit);
        }
    }

    /// Ends a process, and kills the group that it leads.
    pub(super) fn end_with_group(&mut self, leader: Pid, ending: Ending) {
        self.end(leader, ending);
        for member in self.live_where(|process| process.group == leader) {
            self.end(member, Ending::Signal(Signal::KILL));
        }
    }

    /// Nothing outlives the first process.
    fn end_the_rest(&mut self, is_worth_a_notice: bool) {
        let rest = self.live_where(|_| true);
        if is_worth_a_notice && !rest.is_empty() {
            let names = Vec::from_iter(rest.iter().map(|pid| self.processes[pid].name.as_str())).join(", ");
            self.child_notice = Some((format!("still running when the command ended, and so stopped: {names}"), false));
        }
        for pid in rest {
            self.end(pid, Ending::Signal(Signal::KILL));
        }
    }

    pub(super) fn live_where(&self, is_wanted: impl Fn(&Process) -> bool) -> Vec<Pid> {
        let live = self.processes.iter().filter(|(_, process)| process.ending.is_none() && is_wanted(process));
        live.map(|(pid, _)| *pid).collect()
    }

    /// The youngest process that has ended and is still in the table. Children thus leave before their parents.
    pub fn next_ended(&self) -> Option<Pid> {
        self.processes.iter().rev().find(|(_, process)| process.ending.is_some()).map(|(pid, _)| *pid)
    }

    /// Frees all that an ended process held, and tells its parent.
    pub fn remove(&mut self, pid: Pid) {
        self.current = pid;
        self.pass_buffered_output_on();
        let process = self.processes.remove(&pid).expect("it is in the table");
        for file in process.descriptors.into_iter().flatten() {
            self.release_file(file);
        }
        if let Some(cwd) = process.implied_cwd {
            self.vfs.close(cwd);
        }
        self.ledger().return_memory(process.memory);
        self.deep_stacks_left += u32::from(process.has_deep_stack);
        self.leave_sealed_work();
        self.unstarted.take_if(|(unstarted, _)| *unstarted == pid);
        for orphan in self.processes.values_mut().filter(|other| other.parent == pid) {
            orphan.parent = NO_PARENT;
        }

        let mut status = process.ending.expect("it has ended").describe(&process.name, self.limits());
        // A shell that passes on the code of a stopped program has ended for the same reason.
        if let (Outcome::Exited, Some((code, outcome))) = (status.outcome, process.last_child)
            && code == status.exit_code
            && outcome != Outcome::Signal
        {
            status.outcome = outcome;
        }
        if pid == FIRST {
            self.result = Some(status);
        } else {
            self.report_to_parent(process.parent, pid, status);
        }
    }

    fn report_to_parent(&mut self, parent: Pid, child: Pid, mut status: Status) {
        // Signals are how programs deal with each other, and are nothing to tell the user of.
        let notice = status.notice.take().filter(|_| status.outcome != Outcome::Signal);
        if let Some(notice) = &notice {
            self.child_notice = Some((notice.clone(), false));
        }
        let Some(process) = self.processes.get_mut(&parent) else { return };
        process.wake();
        if let Some(buffered) = process.buffered_child.as_mut().filter(|buffered| buffered.running() == Some(child)) {
            buffered.finish(Status { notice, ..status });
            return;
        }
        if !process.signals.ignores(Signal::CHILD) {
            let place = process.zombies.partition_point(|(zombie, _)| *zombie < child);
            process.zombies.insert(place, (child, status));
        }
        self.deliver(parent, Signal::CHILD);
    }

    /// Waits until no other sealed program is at work, and then takes its place. A sealed program's memory is not on
    /// this ledger, so two at once could each use all that is left.
    pub fn enter_sealed_work(&mut self) -> CallResult<()> {
        match self.sealed_at_work {
            Some(other) => Err(self.wait_uninterrupted(Cause::Sealed(other), None)),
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

fn name_of(launch: &Launch) -> String {
    text::one_line(&launch.command, 80)
}
