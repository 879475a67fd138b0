//! Tells the snapshot of a live sandbox from that of a folder.

use super::{Entry, Store, TreeId};
use crate::common::{Error, Result};

/// The name of the symlink that marks a live snapshot. Its target is empty, which neither a guest nor an imported
/// folder can produce.
const MARK: &str = "live";
/// The directory of a live snapshot that holds `/workspace`.
pub(crate) const LIVE_WORKSPACE: &str = "workspace";

/// The entry that makes a tree the snapshot of a live sandbox.
pub(crate) fn live_mark() -> (&'static str, Entry) {
    (MARK, Entry::Symlink(String::new()))
}

impl Store {
    pub(crate) fn is_live(&self, snapshot: TreeId) -> Result<bool> {
        let (name, mark) = live_mark();
        Ok(self.child(snapshot, name)? == Some(mark))
    }

    /// The workspace inside a live sandbox's snapshot. Any other snapshot is returned as it is.
    pub(crate) fn files_of(&self, snapshot: TreeId) -> Result<TreeId> {
        if !self.is_live(snapshot)? {
            return Ok(snapshot);
        }
        let workspace = self.child(snapshot, LIVE_WORKSPACE)?.and_then(|entry| entry.as_dir());
        workspace.ok_or_else(|| Error::invalid(format!("the live snapshot {snapshot} has no workspace")))
    }
}
