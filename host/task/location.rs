//! Where a task's folder is on this machine, and whether it still holds what a run has pinned.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::folder::FOLDERS;
use super::packages::FETCHED;
use super::{MANIFEST, STATE_SCHEMA, STATEMENT, Task, TaskSource};
use crate::common::{Result, settings};
use crate::store::{Entry, Store};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct TaskLocation {
    /// The folder's absolute path.
    pub folder: PathBuf,
    /// When the folder was imported, give or take the time that the task took to load.
    imported: Timestamp,
}

impl Task {
    /// Returns where the task's folder is. A bundled task has no folder, and neither has the task of `optimize`.
    ///
    /// Call this just after the task is loaded, because the present time is recorded as the time of the import.
    pub fn location(&self) -> Option<TaskLocation> {
        let typed = Path::new(&self.source.label);
        if self.manifest.benchmark.is_some() || !typed.join(MANIFEST).exists() {
            return None;
        }
        let folder = typed.canonicalize().ok()?;
        // A journal can hold only UTF-8.
        folder.to_str()?;
        Some(TaskLocation { folder, imported: Timestamp::now() })
    }
}

impl TaskLocation {
    /// Whether the folder still holds a task.
    pub fn has_task(&self) -> bool {
        self.folder.join(MANIFEST).exists()
    }

    /// Returns the paths in the folder that differ from the task as it was imported.
    pub fn changes_since(&self, store: &Store, pinned: &TaskSource) -> Result<Vec<String>> {
        let mut changed = Vec::new();
        let mut rest = store.with_entry(pinned.folder, FETCHED, None)?;
        for (name, options) in FOLDERS {
            let part = self.folder.join(name);
            match (pinned.dir(store, name)?, part.is_dir()) {
                (Some(tree), true) => {
                    let paths = store.drift(&part, tree, options, self.imported.into())?;
                    changed.extend(paths.iter().map(|path| format!("{name}/{path}")));
                }
                (None, false) => {}
                (Some(_), false) | (None, true) => changed.push(name.into()),
            }
            rest = store.with_entry(rest, name, None)?;
        }
        // The remaining files are the manifest, the statement, the schema and the lists of requirements.
        for (path, entry) in store.files(rest, usize::MAX)? {
            let Entry::File { blob, .. } = entry else { continue };
            if settings::read(&self.folder.join(&path)).ok() != Some(store.read_blob(blob)?) {
                changed.push(path);
            }
        }
        for name in [STATEMENT, STATE_SCHEMA] {
            if store.child(rest, name)?.is_none() && self.folder.join(name).exists() {
                changed.push(name.into());
            }
        }
        changed.sort();
        Ok(changed)
    }
}
