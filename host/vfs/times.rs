//! Modification times that outlast a filesystem. A snapshot's id covers none, so they are stored beside it.
//!
//! The times of a directory are a tree of the same shape, with only the names whose time is not [`STORED_TIME`]. They
//! are loaded and stored as the names are used, and move with a directory that is renamed. `docs/reference/store.md` has the format.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Body, FsResult, Ino, STORED_TIME, Vfs};
use crate::common::Result;
use crate::store::{Entry, Store, TreeId};

/// When clocks start: a day after the time of stored files, so that whatever is written is newer than they are.
pub(crate) const START_TIME: u64 = STORED_TIME + 86_400 * 1_000_000_000;

/// The key of a directory's own time. No name has it, since it is not hexadecimal.
const OWN_TIME: &str = "self";
const KEY_DIGITS: usize = 16;

/// The new entry of each key, or `None` to remove the key.
type Edits = BTreeMap<Arc<str>, Option<Entry>>;

/// The key under which a name's time is stored. The name itself will not do, since it could be [`OWN_TIME`] and may be
/// too long to escape.
pub(crate) fn time_key(name: &str) -> Arc<str> {
    blake3::hash(name.as_bytes()).to_hex()[..KEY_DIGITS].into()
}

/// Encodes a time as an entry. The entry is a symlink, whose target is kept in the tree's node and needs no object of
/// its own.
pub(crate) fn time_entry(time: u64) -> Entry {
    Entry::Symlink(time.to_string())
}

/// The reverse of [`time_entry`].
pub(crate) fn time_of_entry(entry: &Entry) -> Option<u64> {
    if let Entry::Symlink(digits) = entry { digits.parse().ok() } else { None }
}

impl Vfs {
    /// Gives a directory the times that [`times`](Self::times) stored. No name in it may have been used yet.
    pub fn load_times(&mut self, dir: Ino, times: TreeId) -> FsResult<()> {
        self.directory(dir)?.times = Some(times);
        let own = self.inode(dir).store.child(times, OWN_TIME)?;
        self.set_stored_time(dir, own);
        Ok(())
    }

    /// Gives an inode that has just been loaded from `dir` the time that is stored for its name.
    pub(super) fn load_time(&mut self, dir: Ino, name: &str, ino: Ino) -> FsResult<()> {
        let Some(times) = self.directory(dir)?.times else { return Ok(()) };
        match self.inode(dir).store.child(times, &time_key(name))? {
            Some(Entry::Dir(below)) if self.directory(ino).is_ok() => self.load_times(ino, below)?,
            entry => self.set_stored_time(ino, entry),
        }
        Ok(())
    }

    fn set_stored_time(&mut self, ino: Ino, entry: Option<Entry>) {
        if let Some(time) = entry.as_ref().and_then(time_of_entry) {
            let inode = self.inode(ino);
            inode.accessed = time;
            inode.modified = time;
        }
    }

    /// Stores the times of a writable directory. Returns `None` if there are none to store, as when all are
    /// [`STORED_TIME`]. The cost depends only on what was touched.
    pub fn times(&self, dir: Ino) -> Result<Option<TreeId>> {
        Ok(self.to_time_entry(dir)?.and_then(|entry| entry.as_dir()))
    }

    fn to_time_entry(&self, ino: Ino) -> Result<Option<Entry>> {
        let inode = &self.inodes[&ino];
        let own = (inode.modified != STORED_TIME).then(|| time_entry(inode.modified));
        let Body::Dir(directory) = &inode.body else { return Ok(own) };
        let mut edits = Edits::from([(OWN_TIME.into(), own)]);
        for (name, child) in directory.used_names() {
            if self.is_mount_point(child) {
                continue;
            }
            let entry = match child {
                Some(child) => self.to_time_entry(child)?,
                None => None,
            };
            if entry.is_some() || directory.times.is_some() {
                edits.insert(time_key(name), entry);
            }
        }
        Ok(edit_times(&inode.store, directory.times, edits)?.map(Entry::Dir))
    }
}

/// A directory that has become `after` by other means than a [`Vfs`].
pub(crate) struct ReplacedDir {
    /// The directory's earlier snapshot, if it existed.
    pub before: Option<TreeId>,
    /// The times of `before`.
    pub times: Option<TreeId>,
    pub after: TreeId,
}

impl ReplacedDir {
    /// Stores and returns the times of `after`: `time` for whatever differs from `before`, and the earlier times for
    /// the rest.
    pub fn stamp(self, store: &Store, time: u64) -> Result<Option<TreeId>> {
        if self.before == Some(self.after) {
            return Ok(self.times);
        }
        let mut unmatched = match self.before {
            Some(before) => BTreeMap::from_iter(store.entries(before)?),
            None => BTreeMap::new(),
        };
        let mut edits = Edits::new();
        let mut has_new_names = self.before.is_none();
        for (name, entry) in store.entries(self.after)? {
            let earlier = unmatched.remove(&name);
            if earlier.as_ref() == Some(&entry) {
                continue;
            }
            has_new_names |= earlier.is_none();
            let key = time_key(&name);
            let stamped = match entry {
                Entry::Dir(after) => {
                    let before = earlier.and_then(|entry| entry.as_dir());
                    let times = stored_entry(store, self.times, &key)?.and_then(|entry| entry.as_dir());
                    Self { before, times, after }.stamp(store, time)?.map(Entry::Dir)
                }
                _ => Some(time_entry(time)),
            };
            edits.insert(key, stamped);
        }
        if has_new_names || !unmatched.is_empty() {
            edits.insert(OWN_TIME.into(), Some(time_entry(time)));
        }
        edits.extend(unmatched.keys().map(|removed| (time_key(removed), None)));
        edit_times(store, self.times, edits)
    }
}

fn stored_entry(store: &Store, times: Option<TreeId>, key: &str) -> Result<Option<Entry>> {
    match times {
        Some(times) => store.child(times, key),
        None => Ok(None),
    }
}

/// Applies edits to a tree of times. Edits that change nothing are left out, so that merely reading a directory stores
/// nothing.
fn edit_times(store: &Store, times: Option<TreeId>, edits: Edits) -> Result<Option<TreeId>> {
    let mut changes = Vec::new();
    for (key, entry) in edits {
        if entry != stored_entry(store, times, &key)? {
            changes.push((key, entry));
        }
    }
    if changes.is_empty() { Ok(times) } else { store.edit_tree(times, &changes).map(Some) }
}
