//! The numbers of processes, threads and open files.

pub(in crate::sandbox) type Pid = u32;

/// The parent of the first process and of orphans, as `init` is elsewhere. No process has this number.
pub(super) const NO_PARENT: Pid = 1;

pub(super) const FIRST_PID: Pid = 2;

pub(in crate::sandbox) type ThreadId = u32;

/// The thread that a process starts with.
pub(in crate::sandbox) const MAIN_THREAD: ThreadId = 0;

/// An open file's index in the kernel's table.
pub(in crate::sandbox) type FileId = usize;
