//! What the kernel knows of a live interpreter's process, carried from the execution of one call to that of the next.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::descriptors::MAX_OPEN;
use crate::common::units::Fuel;
use crate::common::{Result, encoded};
use crate::sandbox::ending::Status;
use crate::sandbox::kernel::ids::FileId;
use crate::sandbox::kernel::signal_state::Signals;
use crate::sandbox::kernel::{CallResult, Direction, Interrupt, Kernel, OpenFile, Pid, PipeEnd, Target, pipe};
use crate::sandbox::signal::Signal;
use crate::store::Blob;
use crate::vfs::{At, Follow, FsError, Ino, Kind, Listed};

/// The highest value that a saved counter may have. This leaves far more room than any sandbox will use.
const LATEST: u64 = u64::MAX / 4;

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::sandbox) struct SavedProcess {
    /// Each descriptor's number, and the index of its file in `files`.
    descriptors: Vec<(u32, usize)>,
    files: Vec<SavedFile>,
    /// The unread bytes of each pipe.
    pipes: Vec<SavedPipe>,
    ignored_signals: u32,
    caught_signals: u32,
    interrupt: Option<Interrupt>,
    /// Children that have yet to be waited for: the number, the exit code, and the signal or 0.
    ended_children: Vec<(Pid, i32, u32)>,
    last_pid: Pid,
    /// The process's own CPU time, in fuel.
    fuel: u64,
    /// The monotonic clock, in nanoseconds.
    uptime: u64,
    /// The last inode number. Later calls go on from here, so that no number stands for two files.
    last_inode: u64,
}

#[derive(Clone, Serialize, Deserialize)]
struct SavedFile {
    target: SavedTarget,
    position: u64,
    flags: u32,
    readable: bool,
    writable: bool,
    /// The inode number that the file has shown so far, which programs compare to learn whether a file was replaced.
    inode: Option<u64>,
    /// The listing of a directory that is being read, since the reader's position is an index in it.
    listing: Option<Vec<Listed>>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedTarget {
    Root,
    Input,
    Stdout,
    Stderr,
    /// A file or directory, which is opened again by this name.
    Path {
        path: String,
        is_directory: bool,
    },
    /// A file that was removed while it was open, as temporary files are. Files with the same `inode` are one file.
    Unnamed(Blob),
    /// A pipe, by its index. The file's direction says which end.
    Pipe(usize),
    /// A file that cannot be restored. Its descriptor keeps its number, and fails whenever it is used.
    Lost,
}

#[derive(Clone, Serialize, Deserialize)]
struct SavedPipe(#[serde(with = "encoded")] Arc<[u8]>);

impl SavedProcess {
    pub fn unnamed_files(&self) -> impl Iterator<Item = Blob> {
        self.files
            .iter()
            .filter_map(|file| if let SavedTarget::Unnamed(blob) = file.target { Some(blob) } else { None })
    }

    /// Whether a process that was read from a store can be restored into a memory of this size.
    pub fn is_sound(&self, memory_bytes: u64) -> bool {
        let has_its_pipe =
            |file: &SavedFile| !matches!(file.target, SavedTarget::Pipe(pipe) if pipe >= self.pipes.len());
        self.descriptors.iter().all(|(fd, file)| *fd < MAX_OPEN && *file < self.files.len())
            && self.descriptors.is_sorted_by(|(fd, _), (next, _)| fd < next)
            && self.files.iter().all(|file| has_its_pipe(file) && file.position <= i64::MAX as u64)
            && self.pipes.iter().all(|pipe| pipe.0.len() <= pipe::CAPACITY)
            && self.interrupt.is_none_or(|interrupt| u64::from(interrupt.address) + 4 <= memory_bytes)
            && self.last_pid < Pid::MAX / 2
            && self.fuel.max(self.uptime).max(self.last_inode) < LATEST
    }
}

impl Kernel {
    /// Saves the current process, which ends next. Its children and its other threads end with it. Nothing is charged.
    pub fn save_process(&mut self, stopped_threads: u32) -> Result<SavedProcess> {
        let mut descriptors = Vec::new();
        let mut open = Vec::new();
        let mut indices = BTreeMap::new();
        for (fd, id) in (0..).zip(&self.process().descriptors) {
            let Some(id) = *id else { continue };
            let index = *indices.entry(id).or_insert_with(|| {
                open.push(&self.files[id]);
                open.len() - 1
            });
            descriptors.push((fd, index));
        }
        let (files, pipes) = self.save_files(&open)?;

        let process = self.process();
        let mut ended_children = Vec::new();
        for (pid, status) in &process.zombies {
            ended_children.push((*pid, status.exit_code, status.signal.map_or(0, Signal::number)));
        }
        for pid in self.children_of(self.current) {
            ended_children.push((pid, 128 + Signal::KILL.number() as i32, Signal::KILL.number()));
        }
        ended_children.sort_unstable();
        let (ignored_signals, caught_signals) = process.signals.actions();
        let saved = SavedProcess {
            descriptors,
            files,
            pipes,
            ignored_signals,
            caught_signals,
            interrupt: process.thread.interrupt,
            ended_children,
            last_pid: self.last_pid,
            fuel: self.own_fuel(),
            uptime: self.uptime(),
            last_inode: self.vfs.last_number(),
        };
        if stopped_threads > 0 {
            let threads = if stopped_threads == 1 { "a thread".into() } else { format!("{stopped_threads} threads") };
            self.set_child_notice(format!("still running when the call ended, and so stopped: {threads}"));
        }
        // The call has returned, so its exit code is its own, even if it equals that of a child which met a limit.
        self.process_mut().last_child = None;
        Ok(saved)
    }

    fn save_files(&self, open: &[&OpenFile]) -> Result<(Vec<SavedFile>, Vec<SavedPipe>)> {
        let nodes = HashSet::from_iter(open.iter().filter(|file| !file.is_preopen).filter_map(|file| file.ino()));
        let paths = self.vfs.paths_of(&nodes);
        let mut files = Vec::new();
        let mut pipes = Vec::<&PipeEnd>::new();
        for file in open {
            let target = match &file.target {
                _ if file.is_preopen => SavedTarget::Root,
                Target::Null if !file.readable => SavedTarget::Lost,
                Target::Null | Target::InputFile(_) => SavedTarget::Input,
                Target::Output(0) => SavedTarget::Stdout,
                Target::Output(_) => SavedTarget::Stderr,
                Target::Node(ino, kind) => match paths.get(ino) {
                    Some(path) => SavedTarget::Path { path: path.clone(), is_directory: *kind == Kind::Dir },
                    None if *kind == Kind::File => SavedTarget::Unnamed(self.vfs.blob_of(*ino)?),
                    None => SavedTarget::Lost,
                },
                Target::Pipe(end) => match pipes.iter().position(|other| other.is_other_end_of(end)) {
                    Some(index) => SavedTarget::Pipe(index),
                    None => {
                        pipes.push(end);
                        SavedTarget::Pipe(pipes.len() - 1)
                    }
                },
                Target::Capture { .. } => SavedTarget::Lost,
                #[cfg(feature = "cli")]
                Target::InputStream(_) => SavedTarget::Lost,
            };
            let OpenFile { position, flags, readable, writable, .. } = **file;
            let inode = file.ino().map(|ino| self.vfs.number_of(ino));
            let listing = file.listing.clone();
            files.push(SavedFile { target, position, flags, readable, writable, inode, listing });
        }
        Ok((files, pipes.into_iter().map(|end| SavedPipe(end.unread_bytes().into())).collect()))
    }

    /// Makes the current process, which has only its three streams and the root, into the saved one.
    pub fn restore_process(&mut self, saved: &SavedProcess) -> CallResult<()> {
        self.vfs.skip_numbers_to(saved.last_inode);
        let mut pipes = Vec::new();
        for SavedPipe(unread) in &saved.pipes {
            let ends = PipeEnd::pair(false);
            ends[1].put(unread);
            pipes.push(ends.map(Some));
        }
        let mut ids = Vec::new();
        let mut unnamed = BTreeMap::new();
        for file in &saved.files {
            ids.push(self.restore_file(file, &mut pipes, &mut unnamed)?);
        }
        let mut table = vec![None; saved.descriptors.last().map_or(0, |(fd, _)| *fd as usize + 1)];
        for (fd, index) in &saved.descriptors {
            table[*fd as usize] = Some(ids[*index]);
        }
        self.share_files(&table);
        let replaced = std::mem::replace(&mut self.process_mut().descriptors, table);
        for id in replaced.into_iter().flatten().chain(ids) {
            self.release_file(id);
        }

        self.last_pid = self.last_pid.max(saved.last_pid);
        self.earlier_uptime = saved.uptime;
        let process = self.process_mut();
        process.signals = Signals::with_actions(saved.ignored_signals, saved.caught_signals);
        process.thread.interrupt = saved.interrupt;
        process.fuel = saved.fuel;
        for &(pid, exit_code, signal) in &saved.ended_children {
            process.zombies.push_back((pid, Status { signal: Signal::new(signal), ..Status::exited(exit_code) }));
        }
        Ok(())
    }

    /// Opens a saved file again. The caller has one reference to the result.
    fn restore_file(
        &mut self,
        saved: &SavedFile,
        pipes: &mut [[Option<PipeEnd>; 2]],
        unnamed: &mut BTreeMap<Option<u64>, Ino>,
    ) -> CallResult<FileId> {
        let target = match &saved.target {
            SavedTarget::Root => return self.share_file(self.process().root_descriptor),
            SavedTarget::Input => return self.share_file(0),
            SavedTarget::Stdout => return self.share_file(1),
            SavedTarget::Stderr => return self.share_file(2),
            SavedTarget::Path { path, is_directory } => self.find_again(path, *is_directory)?,
            SavedTarget::Unnamed(blob) => {
                let ino = unnamed.entry(saved.inode).or_insert_with(|| self.vfs.add_unnamed_file(*blob));
                Some(Target::Node(*ino, Kind::File))
            }
            SavedTarget::Pipe(pipe) => pipes[*pipe][usize::from(saved.writable)].take().map(Target::Pipe),
            SavedTarget::Lost => None,
        };
        let Some(target) = target else {
            return Ok(self.add_file(OpenFile { readable: false, writable: false, ..OpenFile::new(Target::Null) }));
        };
        if let (Target::Node(ino, _), Some(number)) = (&target, saved.inode) {
            self.vfs.renumber(*ino, number);
        }
        let holds_bytes = matches!(&target, Target::Pipe(end) if end.direction == Direction::Read);
        let memory = if holds_bytes { pipe::CAPACITY as u64 } else { 0 };
        self.ledger().take_memory(memory)?;
        let SavedFile { position, flags, readable, writable, .. } = *saved;
        let listing = saved.listing.clone();
        Ok(self.add_file(OpenFile { position, flags, readable, writable, listing, memory, ..OpenFile::new(target) }))
    }

    /// Looks a saved path up again. Returns nothing if a command has removed the file since, or has put another kind of
    /// thing in its place.
    fn find_again(&mut self, path: &str, is_directory: bool) -> CallResult<Option<Target>> {
        let ino = match self.vfs.lookup(At::ROOT, path, Follow::No) {
            Ok(ino) => ino,
            Err(error @ (FsError::Store(_) | FsError::Limit(_))) => return Err(error.into()),
            Err(_) => return Ok(None),
        };
        let kind = self.vfs.kind(ino);
        Ok((kind != Kind::Symlink && (kind == Kind::Dir) == is_directory).then_some(Target::Node(ino, kind)))
    }

    fn share_file(&mut self, fd: u32) -> CallResult<FileId> {
        let id = self.file_id(fd)?;
        self.share_files(&[Some(id)]);
        Ok(id)
    }

    /// Returns the monotonic clock, in nanoseconds.
    pub fn uptime(&self) -> u64 {
        self.earlier_uptime + self.now() / Fuel::PER_NANOSECOND
    }
}
