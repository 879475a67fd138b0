//! `exec --write`: applies a command's changes to the user's folder.

use std::path::Path;

use serde_json::{Value, json};

use super::session::{self, Session};
use super::terminal;
use crate::common::{Error, Result};
use crate::store::{Applied, Change, ChangeKind, Store, TreeId};

/// The result of writing the changes. Its error is held back, so that the command's own result can be printed first.
#[derive(Default)]
pub(super) struct WriteBack {
    written: Vec<Change>,
    error: Option<Error>,
}

impl WriteBack {
    /// Applies the changes. `snapshots` are the folder as it was imported, and as the command left it.
    pub fn apply(session: &Session, store: &Store, folder: &Path, snapshots: [TreeId; 2]) -> Self {
        let mut applied = Applied::default();
        let result = session::cache_dir()
            .and_then(|cache| store.apply(snapshots, folder, &[session.store_dir().into(), cache], &mut applied));
        let warn = |line: String| terminal::warn(&line.replace('\n', "\\n"));
        for skipped in &applied.skipped {
            warn(skipped.to_string());
        }
        for folder in &applied.remaining_folders {
            warn(format!("the folder {} stays, since it holds files that were not imported", folder.display()));
        }
        if result.is_ok() && !applied.skipped.is_empty() {
            terminal::note(&format!("hint: {}", keep_result(session, store, snapshots)));
        }
        let error = result.err().map(|error| error.and_hint(&keep_result(session, store, snapshots)));
        Self { written: applied.written, error }
    }

    pub fn json(&self) -> Value {
        let describe = |change: &Change| {
            let kind = match change.kind() {
                ChangeKind::Added => "added",
                ChangeKind::Removed => "removed",
                ChangeKind::Modified => "modified",
            };
            json!({"path": change.path, "change": kind})
        };
        self.written.iter().map(describe).collect()
    }

    pub fn into_result(self) -> Result<()> {
        self.error.map_or(Ok(()), Err)
    }
}

/// Keeps a result that the folder did not get in full, and says how to get at it.
fn keep_result(session: &Session, store: &Store, snapshots: [TreeId; 2]) -> String {
    if let Err(error) = keep(session, store, snapshots) {
        return format!("the command's result could not be kept: {error}");
    }
    let [before, after] = snapshots.map(|snapshot| snapshot.to_string()[..16].to_owned());
    format!(
        "the command's result is kept: `{}` writes it to a new folder, and `{}` prints its changes",
        session.command(&format!("export {after} DIR")),
        session.command(&format!("diff {before} {after} --patch --all"))
    )
}

fn keep(session: &Session, store: &Store, snapshots: [TreeId; 2]) -> Result<()> {
    // `store` may be a temporary one.
    let lasting = session.store()?;
    for snapshot in snapshots {
        lasting.copy_from(store, snapshot)?;
        lasting.keep(snapshot)?;
    }
    lasting.sync()
}
