//! How a process is made, or given another program, and the limits on how many there may be.

use crate::common::text;
use crate::ledger::{MAX_UTILITIES, price};
use crate::sandbox::kernel::ids::{FIRST_PID, NO_PARENT};
use crate::sandbox::kernel::thread::WaitCause;
use crate::sandbox::kernel::{CallResult, Errno, Kernel, OpenFile, Pid, Process, Start, StartFork};
use crate::sandbox::program::Launch;

/// How many of one parent's children may have ended without being waited for.
const MAX_ZOMBIES: usize = 4096;
/// With this many utilities alive, a new job waits. The rest of the room is for the commands of the jobs that are
/// running.
const UTILITIES_BEFORE_JOB: u32 = 20;

/// The process group that a new process is in.
pub(in crate::sandbox) enum Group {
    Parents,
    Own,
    Existing(Pid),
}

pub(in crate::sandbox) struct SpawnRequest {
    pub launch: Launch,
    /// The program's only descriptors. Each is a pair of the number in the program and the number in the caller.
    pub descriptors: Vec<(u32, u32)>,
    pub group: Group,
    /// A bit for each signal that gets its default, although the caller ignores it.
    pub default_signals: u32,
}

impl Kernel {
    /// Makes the process whose end is the end of the execution. `streams` are its stdin, stdout and stderr.
    pub fn add_first_process(&mut self, launch: Launch, streams: [OpenFile; 3]) {
        let descriptors = streams.map(|file| Some(self.add_file(file))).into();
        let name = name_of(&launch);
        let process = Process { parent: NO_PARENT, group: FIRST_PID, name, descriptors, ..Process::default() };
        self.add_process(Start::Program(Box::new(launch)), process);
    }

    /// Makes a child. The parent must then give way, so that the child's program is read before its file can change.
    pub fn spawn(&mut self, request: SpawnRequest) -> CallResult<Pid> {
        let SpawnRequest { mut launch, descriptors, group, default_signals } = request;
        let descriptors = self.descriptors_for_child(&descriptors)?;
        let group = self.join(group, self.last_pid + 1)?;
        self.search_path(&mut launch)?;
        let name = name_of(&launch);
        let is_utility = self.starts_utility(&launch)?;
        self.make_room(&name, is_utility)?;
        self.charge(price::SPAWN)?;
        self.share_files(&descriptors);
        let parent = self.current;
        let signals = self.process().signals.inherited(default_signals);
        let process = Process { parent, group, name, is_utility, descriptors, signals, ..Process::default() };
        Ok(self.add_process(Start::Program(Box::new(launch)), process))
    }

    /// Gives the current process another program. The process keeps its number, its children and its alarm, and must
    /// give way.
    pub fn exec(&mut self, request: SpawnRequest) -> CallResult<()> {
        let SpawnRequest { mut launch, descriptors, group, default_signals } = request;
        let descriptors = self.descriptors_for_child(&descriptors)?;
        let group = self.join(group, self.current)?;
        self.search_path(&mut launch)?;
        let name = name_of(&launch);
        let is_utility = self.starts_utility(&launch)?;
        if is_utility != self.process().is_utility && !self.is_first_process() {
            self.make_room(&name, is_utility)?;
        }
        self.charge(price::SPAWN)?;
        self.share_files(&descriptors);
        self.release_program();
        let process = self.process_mut();
        let alarm = process.signals.alarm;
        process.signals = process.signals.inherited(default_signals);
        process.signals.alarm = alarm;
        process.group = group;
        process.name = name;
        process.is_utility = is_utility;
        process.descriptors = descriptors;
        process.last_child = None;
        self.most_processes = self.most_processes.max(self.counted_processes());
        self.wake_waiters_for_room();
        self.unstarted = Some((self.current, Start::Program(Box::new(launch))));
        Ok(())
    }

    /// Makes a child with the current process's descriptors, which runs a copy of its program. `copy` is called once
    /// the fork is allowed and paid for. The parent must then give way.
    pub fn fork(&mut self, is_job: bool, copied_bytes: usize, copy: impl FnOnce() -> StartFork) -> CallResult<Pid> {
        if is_job && self.utilities() >= UTILITIES_BEFORE_JOB && !self.thread().progress.gives_up {
            return Err(self.wait_uninterrupted(WaitCause::RoomForJob, None));
        }
        let name = self.process().name.clone();
        let is_utility = self.process().is_utility;
        self.make_room(&name, is_utility)?;
        self.charge(price::SPAWN + copied_bytes as u64 * price::FORKED_BYTE)?;
        // The copy lasts until the child's first turn, and is the child's to give back.
        let memory = copied_bytes as u64;
        self.ledger().take_memory(memory).map_err(|_| Errno::NoMemory)?;
        let parent = self.process();
        let process = Process {
            parent: self.current,
            group: parent.group,
            name,
            cwd: parent.cwd.clone(),
            root_descriptor: parent.root_descriptor,
            is_utility,
            descriptors: parent.descriptors.clone(),
            signals: parent.signals.inherited(0),
            memory,
            ..Process::default()
        };
        self.share_files(&process.descriptors);
        Ok(self.add_process(Start::Fork(copy()), process))
    }

    /// Returns the group that the process with this number is to be in.
    fn join(&self, group: Group, pid: Pid) -> CallResult<Pid> {
        match group {
            Group::Parents => Ok(self.process().group),
            Group::Own => Ok(pid),
            Group::Existing(group) if self.group_exists(group) => Ok(group),
            Group::Existing(_) => Err(Errno::NotPermitted.into()),
        }
    }

    /// Whether a group exists. A group lasts while a member is alive or has yet to be waited for.
    fn group_exists(&self, group: Pid) -> bool {
        self.processes.values().any(|process| process.group == group) || self.is_zombie_child(group)
    }

    /// Counts the processes that the policy's limit covers: the first, and all that are no utilities.
    pub fn counted_processes(&self) -> u32 {
        self.outer_processes + self.processes.len() as u32 - self.utilities()
    }

    fn utilities(&self) -> u32 {
        self.processes.iter().filter(|(pid, process)| **pid != FIRST_PID && process.is_utility).count() as u32
    }

    /// Fails unless another process may start. A utility waits for that as long as any other process can go on, so that
    /// a loop may start more jobs than the limit allows at once.
    fn make_room(&mut self, name: &str, is_utility: bool) -> CallResult<()> {
        let Some(notice) = self.refusal_to_start(name, is_utility) else { return Ok(()) };
        let caller = self.process();
        if caller.is_utility && !caller.thread.progress.gives_up {
            return Err(self.wait_uninterrupted(WaitCause::Room, None));
        }
        self.set_child_notice(notice);
        Err(Errno::Again.into())
    }

    /// Returns the notice for a process that may not start now, or nothing if it may.
    pub(super) fn refusal_to_start(&self, name: &str, is_utility: bool) -> Option<String> {
        let most = self.limits().processes;
        let cause = if is_utility && self.utilities() >= MAX_UTILITIES {
            format!("the limit of {MAX_UTILITIES} processes of the shell and its tools is reached")
        } else if !is_utility && self.counted_processes() >= most {
            format!("the limit of {most} processes is reached")
        } else if self.process().zombies.len() >= MAX_ZOMBIES {
            format!("{MAX_ZOMBIES} children have ended and not been waited for")
        } else {
            return None;
        };
        Some(format!("{name} was not started: {cause}"))
    }

    pub(super) fn add_process(&mut self, start: Start, process: Process) -> Pid {
        self.last_pid += 1;
        self.processes.insert(self.last_pid, process);
        self.most_processes = self.most_processes.max(self.counted_processes());
        self.unstarted = Some((self.last_pid, start));
        self.last_pid
    }
}

/// Returns what notices call a process. An installed command has its plain name, however it was found.
pub(super) fn name_of(launch: &Launch) -> String {
    text::one_line(launch.command.strip_prefix("/usr/bin/").unwrap_or(&launch.command), 80)
}
