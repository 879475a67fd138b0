//! The smallest workspace that a run can start from, for a run that is not to see the starting solution.

use super::{Task, blocks, runner};
use crate::common::Result;
use crate::store::{Entry, Store, TreeId};

impl Task {
    /// Returns only those parts of the starting solution that no valid submission can lack: the frozen files, and the
    /// text around the blocks of `evolve_blocks`.
    pub fn empty_start(&self, store: &Store) -> Result<TreeId> {
        let mut files = self.empty;
        for change in store.diff(self.empty, self.start)? {
            let Some(entry) = change.after else { continue };
            let path = change.path;
            if self.is_frozen(&path) {
                files = store.with_entry(files, &path, Some(entry))?;
            } else if let Entry::File { executable, .. } = entry
                && self.manifest.solution.evolve_blocks.contains(&path)
            {
                let text = blocks::emptied(&runner::text_at(store, self.start, &path)?);
                let blob = store.put_blob(text.as_bytes())?;
                files = store.with_entry(files, &path, Some(Entry::File { blob, executable }))?;
            }
        }
        Ok(files)
    }
}
