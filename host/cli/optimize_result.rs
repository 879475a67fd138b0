//! What follows a finished run of `optimize`: a check of the benchmark's output, and the commit of `--apply`.

use super::session::Session;
use super::summary_extras::SummaryExtras;
use super::{apply, terminal};
use crate::analysis::Improvement;
use crate::common::Result;
use crate::journal::RunState;
use crate::store::Store;
use crate::task::{self, CaseSet, Task, TaskRunner};

/// Compares the benchmark's outputs, commits the patch if `--apply` was given, and adds both to the run's summary. Does
/// nothing unless the run is one of `optimize` that has improved its project.
pub(super) fn check_and_apply(
    session: &Session,
    store: &Store,
    state: &RunState,
    extras: &mut SummaryExtras,
) -> Result<()> {
    let Some(gain) = Improvement::of(state) else { return Ok(()) };
    match compare_outputs(session, store, state, &gain) {
        Ok(comparison) => extras.rows.extend(comparison.map(|comparison| ("output", comparison))),
        Err(error) => terminal::warn(&format!("cannot compare the benchmark's outputs: {error}")),
    }
    if gain.origin.applies {
        let again =
            format!("the result is safe; to commit it, run `{}`", session.command(&format!("apply {}", state.id)));
        let applied = apply::commit(store, state, &gain, None, None, false).map_err(|error| error.and_hint(&again))?;
        extras.rows.retain(|(label, _)| *label != "branch");
        extras.rows.push(("branch", applied.describe()));
        extras.fields.push(("applied", applied.json()));
    }
    Ok(())
}

/// Says whether the benchmark still prints what it did. A difference can reveal a wrong patch that the tests let
/// through.
fn compare_outputs(
    session: &Session,
    store: &Store,
    state: &RunState,
    gain: &Improvement<'_>,
) -> Result<Option<String>> {
    if gain.origin.metric.is_some() {
        return Ok(None);
    }
    let executor = session.executor(store)?;
    let task = Task::load(store, state.plan.task.clone(), &executor)?;
    let output = |snapshot| -> Result<String> {
        let report = TaskRunner { task: &task, store, executor: &executor }.score(snapshot, CaseSet::Scored)?;
        Ok(report.cases.into_iter().map(|case| case.feedback).collect())
    };
    let before = output(gain.origin.files)?;
    let after = output(gain.best.snapshot)?;
    Ok(match task::difference(&before, &after) {
        Some(difference) => Some(format!("the benchmark's differs, which only timings should: {difference}")),
        None if before.is_empty() => None,
        None => Some("the benchmark's is as it was".into()),
    })
}
