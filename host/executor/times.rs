//! Carries the clock and the files' modification times from one request to the next.
//!
//! Both are stored as one tree. For each directory whose changes are kept, the tree holds the directory's times and the
//! snapshot that those times belong to. Any request can therefore continue from the tree, whatever has become of its
//! files.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use super::{Request, WORKSPACE};
use crate::common::units::Fuel;
use crate::common::{Error, Result};
use crate::store::{Entry, Store, TreeId};
use crate::vfs::{Ino, ReplacedDir, START_TIME, STORED_TIME, Vfs, time_entry, time_key, time_of_entry};

const SECOND: u64 = 1_000_000_000;
const CLOCK: &str = "clock";
/// The latest clock that is accepted. It leaves centuries to run before an overflow.
const LATEST_CLOCK: u64 = i64::MAX as u64;
/// The time of a file in a writable mount that the stored times do not cover. The file may have been built from other
/// sources than the workspace has, so it must look older than all of them.
const OUTDATED: u64 = STORED_TIME - SECOND;

/// The name of the workspace's snapshot in the tree of times.
static WORKSPACE_FILES: LazyLock<Arc<str>> = LazyLock::new(|| entry_names(WORKSPACE)[0].clone());

/// Loads a request's times into its filesystem, and stores them afterwards.
pub(super) struct Timekeeper {
    store: Store,
    start_time: u64,
    /// The workspace, and then the writable mounts, each with its path.
    dirs: Vec<(String, Ino)>,
}

impl Timekeeper {
    /// Sets `vfs.now` to the time at which the request begins, and loads the files' times. Returns `None` if the
    /// request keeps no times.
    ///
    /// `kept` are the workspace and the writable mounts, in which no name may have been used yet.
    pub fn start(store: &Store, request: &Request, vfs: &mut Vfs, kept: &[Ino]) -> Result<Option<Self>> {
        vfs.now = Self::start_time(store, request)?;
        if !request.keeps_times {
            return Ok(None);
        }
        let mut dirs = Vec::new();
        for ((path, snapshot), dir) in writable_snapshots(request).zip(kept) {
            let [before, mut times] = recorded(store, request.times, path)?;
            if path != WORKSPACE {
                times = ReplacedDir { before, times, after: snapshot }.stamp(store, OUTDATED)?;
            } else if before.is_some_and(|before| before != snapshot) {
                times = ReplacedDir { before, times, after: snapshot }.stamp(store, vfs.now - SECOND)?;
            }
            if let Some(times) = times {
                vfs.load_times(*dir, times).map_err(|error| error.at(path))?;
            }
            dirs.push((path.to_owned(), *dir));
        }
        Ok(Some(Self { store: store.clone(), start_time: vfs.now, dirs }))
    }

    /// The time at which a request begins, in nanoseconds since 1970.
    pub fn start_time(store: &Store, request: &Request) -> Result<u64> {
        let times = match request.times {
            Some(times) if request.keeps_times => times,
            _ => return Ok(START_TIME),
        };
        let start = next_second(clock_of(store, times)?);
        let before = store.child(times, &WORKSPACE_FILES)?.and_then(|entry| entry.as_dir());
        // If the workspace was changed by other means, such as a restore, that change gets a second of its own.
        Ok(if before.is_some_and(|before| before != request.workspace) { next_second(start) } else { start })
    }

    /// Stores the clock and the times. `workspace` and `mounts` are the snapshots that `vfs` has now.
    pub fn finish(&self, vfs: &Vfs, workspace: TreeId, mounts: &[TreeId], used: Fuel) -> Result<TreeId> {
        let clock = vfs.now.max(self.start_time + used.0 / Fuel::PER_NANOSECOND);
        let mut entries = BTreeMap::from([(CLOCK.into(), time_entry(clock))]);
        for ((path, dir), snapshot) in self.dirs.iter().zip([&workspace].into_iter().chain(mounts)) {
            let [files_name, times_name] = entry_names(path);
            entries.insert(files_name, Entry::Dir(*snapshot));
            if let Some(times) = vfs.times(*dir)? {
                entries.insert(times_name, Entry::Dir(times));
            }
        }
        self.store.put_tree(entries)
    }
}

/// The next whole second after `time`. Each request begins in a second of its own, since some tools compare whole
/// seconds.
fn next_second(time: u64) -> u64 {
    (time / SECOND + 1) * SECOND
}

fn clock_of(store: &Store, times: TreeId) -> Result<u64> {
    match store.child(times, CLOCK)?.as_ref().and_then(time_of_entry) {
        Some(clock) if clock <= LATEST_CLOCK => Ok(clock),
        _ => Err(Error::invalid(format!("{times} holds no times")).with_hint("pass the `times` of an execution")),
    }
}

/// The path and snapshot of the workspace, and then of each writable mount.
fn writable_snapshots(request: &Request) -> impl Iterator<Item = (&str, TreeId)> {
    [(WORKSPACE, request.workspace)].into_iter().chain(request.writable_mounts())
}

/// The snapshot that was at a path when `times` was stored, and that snapshot's times.
fn recorded(store: &Store, times: Option<TreeId>, path: &str) -> Result<[Option<TreeId>; 2]> {
    let Some(times) = times else { return Ok([None, None]) };
    let [files, own_times] = entry_names(path).map(|name| store.child(times, &name));
    Ok([files?, own_times?].map(|entry| entry?.as_dir()))
}

/// The names of a directory's snapshot and of its times in the tree of times.
fn entry_names(path: &str) -> [Arc<str>; 2] {
    let key = time_key(path);
    [format!("{key}.files").into(), format!("{key}.times").into()]
}
