//! What follows a finished run of `optimize`: a check of the benchmark's output, and the commit of `--apply`.

use super::apply::{self, CommitOptions};
use super::benchmark_output::OutputCheck;
use super::session::Session;
use super::summary_extras::SummaryExtras;
use crate::analysis::Improvement;
use crate::common::Result;
use crate::journal::RunState;
use crate::store::Store;

/// Compares the benchmark's outputs, commits the patch if `--apply` was given, and adds both to the run's summary. Does
/// nothing unless the run is one of `optimize` that has improved its project.
pub(super) fn check_and_apply(
    session: &Session,
    store: &Store,
    state: &RunState,
    extras: &mut SummaryExtras,
) -> Result<()> {
    let Some(gain) = Improvement::of(state) else { return Ok(()) };
    let output = OutputCheck::run(session, store, state, &gain);
    extras.rows.extend(output.summary().map(|summary| ("output", summary)));
    if gain.origin.applies {
        let again =
            format!("the result is safe; to commit it, run `{}`", session.command(&format!("apply {}", state.id)));
        let applied = apply::commit(store, state, &gain, &output, CommitOptions::default())
            .map_err(|error| error.and_hint(&again))?;
        extras.rows.retain(|(label, _)| *label != "branch");
        extras.rows.push(("branch", applied.describe()));
        extras.fields.push(("applied", applied.json()));
    }
    Ok(())
}
