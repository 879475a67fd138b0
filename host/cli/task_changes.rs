//! Tells whoever resumes a run that edits to its task's folder will have no effect on it.

use std::path::Path;

use super::session::Session;
use super::terminal;
use crate::common::text;
use crate::journal::RunState;
use crate::store::Store;

const LISTED_FILES: usize = 8;

/// Warns if the task's folder has changed or is gone. This never fails, since the run can continue regardless.
pub(super) fn warn_of(session: &Session, store: &Store, state: &RunState) {
    let plan = &state.plan;
    let Some(location) = &plan.task_location else { return };
    // Someone else's journal must not choose what is read here.
    if plan.is_received {
        return;
    }
    let folder = location.folder.display();
    let pinned = "the run keeps the copy of the task that it began with";
    if !location.has_task() {
        return terminal::warn(&format!("the task is no longer at {folder}; {pinned}"));
    }
    let changed = match location.changes_since(store, &plan.task) {
        Ok(changed) => changed,
        Err(error) => return terminal::warn(&format!("cannot tell whether {folder} has changed: {error}; {pinned}")),
    };
    if changed.is_empty() {
        return;
    }
    let names = text::one_line(&text::first_few(&changed, LISTED_FILES), 1000);
    terminal::warn(&format!("the task's folder {folder} has changed since the run began, in {names}; {pinned}"));

    let mut task = folder.to_string();
    for (key, value) in &plan.task.params {
        task += &format!(":{key}={value}");
    }
    let mut words = format!("run {}", terminal::quoted(&task));
    let mut caveat = "";
    if state.best().is_some_and(|best| best.episode.is_none()) {
        words += &format!(" --from {}:best", state.id);
        if changed.iter().any(|path| Path::new(path).starts_with("start")) {
            caveat = "; to begin with your changes to start/ in place of that best, leave out --from";
        }
    }
    terminal::note(&format!(
        "hint: to use the task as it is now, start a new run: `{}`, with your model and budget{caveat}",
        session.command(&words)
    ));
}
