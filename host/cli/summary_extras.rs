//! The rows of a run's summary that take more than the journal to work out: its patch, its built files, its ancestors.

use super::session::Session;
use super::{describe, terminal};
use crate::analysis::Improvement;
use crate::common::{Result, text};
use crate::journal::{Origin, RunState};
use crate::store::{BUILT_FOLDER, Store};

/// What a command adds to a run's summary.
#[derive(Default)]
pub(super) struct SummaryExtras {
    /// Further rows of the text, each a label and its value.
    pub rows: Vec<(&'static str, String)>,
    /// Further fields of the JSON.
    pub fields: Vec<(&'static str, serde_json::Value)>,
}

impl SummaryExtras {
    /// Returns the extras that every summary of this run has.
    pub fn of(session: &Session, store: &Store, state: &RunState) -> Result<Self> {
        let mut extras = Self { rows: patch_rows(session, store, state)?, fields: Vec::new() };
        if let (Some(best), Some(out)) = (state.best(), &state.plan.out) {
            let built = out.join(BUILT_FOLDER);
            // If the solution itself has such a folder, that folder is the agent's work and not the build's.
            if state.is_finished && built.exists() && store.child(best.snapshot, BUILT_FOLDER)?.is_none() {
                extras.rows.insert(0, ("built", format!("{}, the files that were scored", describe::path(&built))));
            }
        }
        add_ancestor_rows(session, state, &mut extras);
        Ok(extras)
    }
}

/// Returns the gain of a run of `optimize`, and how to get its patch. Any other run has no such rows.
fn patch_rows(session: &Session, store: &Store, state: &RunState) -> Result<Vec<(&'static str, String)>> {
    if state.plan.origin.is_none() {
        return Ok(Vec::new());
    }
    let Some(gain) = Improvement::of(state) else {
        return Ok(vec![("gain", "none: no submission beat the project as it was, so there is no patch".into())]);
    };
    let Origin { folder, prefix, files, checkout, .. } = gain.origin;
    let changed = Vec::from_iter(store.diff(*files, gain.best.snapshot)?.into_iter().map(|change| change.path));
    let before = if state.plan.start.snapshot == *files {
        format!("{}:start", state.id)
    } else {
        format!("{:.16}", files.to_string())
    };
    let diff = session.command(&format!("diff {before} {}:best --patch", state.id));
    // In a subfolder of a repository, `git apply` silently skips paths that do not start with that subfolder.
    let directory =
        if prefix.is_empty() { String::new() } else { format!(" --directory={}", terminal::quoted(prefix)) };
    let folder = terminal::quoted(&folder.to_string_lossy());
    let mut rows = vec![
        ("gain", gain.describe()),
        ("changed", text::one_line(&text::first_few(&changed, 10), 1000)),
        ("patch", format!("`{diff}` prints it; read it before you run it")),
        ("", format!("to change your files, add `| git -C {folder} apply{directory}`")),
    ];
    if checkout.is_some() {
        let flags = if state.plan.is_received { " --dir DIR" } else { "" };
        let apply = session.command(&format!("apply {}{flags}", state.id));
        rows.push(("branch", format!("`{apply}` commits the patch on a new one")));
    }
    Ok(rows)
}

/// Adds a row for each ancestor, the parent first, and the command for the patch over all of them.
fn add_ancestor_rows(session: &Session, state: &RunState, extras: &mut SummaryExtras) {
    let ancestors = state.plan.ancestors();
    for (index, ancestor) in ancestors.iter().rev().enumerate() {
        let mut row = format!(
            "{}:{}, a run that began at {}",
            ancestor.run,
            ancestor.from,
            describe::score(ancestor.start_score)
        );
        if ancestor.task != state.plan.task_name {
            row += &format!(" on the task {}", ancestor.task);
        }
        extras.rows.push((if index == 0 { "from" } else { "  from" }, text::one_line(&row, 200)));
    }
    // The patch of `optimize` starts at the project, and has a row of its own.
    let has_files = state.best().is_some_and(|best| best.episode.is_none());
    if !ancestors.is_empty() && has_files && state.plan.origin.is_none() {
        let diff = session.command(&format!("diff {0}:first {0}:best --patch", state.id));
        extras.rows.push(("patch", format!("`{diff}` prints all changes since the first start")));
    }
}
