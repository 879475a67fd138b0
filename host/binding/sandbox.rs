//! For `forkflush.Sandbox`: the command's ways to name snapshots, copy folders and read quantities.

use std::path::{Path, PathBuf};

use parking_lot::{Mutex, MutexGuard};

use crate::common::units::{Bytes, Fuel};
use crate::common::{Cancel, Error, Result, in_parallel};
use crate::executor::{Execute, Executor};
use crate::journal;
use crate::store::{ImportOptions, Overwrite, Skipped, Store, TreeId};

/// Reads a time such as `5min`.
pub fn parse_seconds(text: &str) -> Result<f64> {
    text.parse().map(Fuel::seconds).map_err(Error::invalid)
}

/// Reads a size such as `512MiB`.
pub fn parse_bytes(text: &str) -> Result<u64> {
    text.parse().map(|Bytes(count)| count).map_err(Error::invalid)
}

/// The snapshot that an id or a name such as `last:best` stands for. `gc` spares it while this process lasts.
pub fn snapshot_named(store: &Store, name: &str) -> Result<TreeId> {
    store.flush()?;
    let snapshot = journal::find_snapshot(store, name)?.whole;
    store.hold(snapshot)?;
    Ok(snapshot)
}

/// A snapshot without files.
pub fn empty_snapshot(store: &Store) -> Result<TreeId> {
    store.empty_tree()
}

/// Copies a folder as `exec --dir` does. Also returns a warning for each thing that it left out.
pub fn import(store: &Store, folder: PathBuf, cancel: &Cancel) -> Result<(TreeId, Vec<String>)> {
    let store = store.clone();
    let imported = cancel.abandonable(move || store.import_with(&folder, ImportOptions::WORKSPACE))??;
    Ok((imported.tree, warnings(&imported.skipped)))
}

/// Writes a snapshot's files into a folder. Returns a warning for each thing that it left out.
pub fn export(store: &Store, snapshot: TreeId, folder: &Path, overwrite: bool) -> Result<Vec<String>> {
    let overwrite = if overwrite { Overwrite::Allow } else { Overwrite::Refuse };
    Ok(warnings(&store.export_with(snapshot, folder, overwrite)?))
}

fn warnings(skipped: &[Skipped]) -> Vec<String> {
    skipped.iter().map(Skipped::to_string).collect()
}

/// The error for a call on a sandbox that was closed.
pub fn closed() -> Error {
    Error::invalid("the sandbox is closed").with_hint("fork it, or take a snapshot, before it is closed")
}

/// Waits for a lock that another thread may hold for minutes.
pub fn lock<'a, T>(mutex: &'a Mutex<T>, cancel: &Cancel) -> Result<MutexGuard<'a, T>> {
    let guard = match mutex.try_lock() {
        Some(guard) => guard,
        None => cancel.lock_mutex(mutex)?,
    };
    cancel.check()?;
    Ok(guard)
}

/// Works on as many items at once as the executor has jobs. The results are in the order of the items.
pub fn on_all_cores<T: Sync, R: Send>(
    executor: &Executor,
    items: &[T],
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    in_parallel(items, executor.jobs(), work)
}
