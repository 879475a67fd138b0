//! `--from RUN:…`: what a new run takes over from its parent, and how a summary shows that.

use super::session::Session;
use super::summary::{self, Addendum};
use super::terminal;
use crate::common::{Result, text};
use crate::journal::{self, Descent, FoundSnapshot, RunState};
use crate::store::{Store, TreeId};

/// The snapshot that `--from` names and, if it is named by a run, the new run's descent.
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

/// Adds a row for each ancestor, the parent first, and the command for the patch over all of them.
pub(super) fn add_rows(session: &Session, state: &RunState, addendum: &mut Addendum) {
    let ancestors = state.plan.ancestors();
    for (place, ancestor) in ancestors.iter().rev().enumerate() {
        let mut row =
            format!("{}:{}, a run that began at {}", ancestor.run, ancestor.from, summary::score(ancestor.start_score));
        if ancestor.task != state.plan.task_name {
            row += &format!(" on the task {}", ancestor.task);
        }
        addendum.rows.push((if place == 0 { "from" } else { "  from" }, text::one_line(&row, 200)));
    }
    // The patch of `optimize` starts at the project, and has a row of its own.
    let has_files = state.best().is_some_and(|best| best.episode.is_none());
    if !ancestors.is_empty() && has_files && state.plan.origin.is_none() {
        let diff = session.command(&format!("diff {0}:first {0}:best --patch", state.id));
        addendum.rows.push(("patch", format!("`{diff}` prints all changes since the first start")));
    }
}
