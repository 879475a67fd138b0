//! `--from RUN:…`: what a new run takes over from its parent run.

use super::terminal;
use crate::common::{Result, text};
use crate::journal::{self, Descent, FoundSnapshot};
use crate::store::{Store, TreeId};

/// Returns the snapshot that `--from` names. If the name is a run's, such as `last:best`, also returns the new run's
/// descent from that run.
pub(super) fn take_start(store: &Store, name: &str) -> Result<(TreeId, Option<Descent>)> {
    let FoundSnapshot { snapshot, run, .. } = journal::find_snapshot(store, name)?;
    store.hold(snapshot)?;
    let (Some(parent), Some((_, name_in_run))) = (run, name.split_once(':')) else { return Ok((snapshot, None)) };
    let descent = Descent::of_child(store, &parent, name_in_run)?;
    if !descent.hints.is_empty() {
        terminal::note(&format!(
            "keeping {} of run {}; to start without, use --from {:.16}",
            text::counted(descent.hints.len(), "hint"),
            parent.id,
            snapshot.to_string()
        ));
    }
    Ok((snapshot, Some(descent)))
}
