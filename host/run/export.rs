//! Writes a finished run's best solution to its folder, with the files that its build made.

use std::path::Path;

use super::RunBuilder;
use crate::common::{Error, Result};
use crate::journal::RunState;
use crate::store::{BUILT_FOLDER, Overwrite, TreeId};
use crate::task::{Task, TaskRunner};

/// Writes the run's best solution to its output folder. Does nothing if the run has no folder or no valid solution.
pub(super) fn export(state: &RunState, builder: &RunBuilder<'_>) -> Result<()> {
    let (Some(best), Some(folder)) = (state.best(), &state.plan.out) else { return Ok(()) };
    let skipped = builder.store.export_with(best.snapshot, folder, Overwrite::Refuse)?;
    builder.warn_of_skipped(&skipped);
    // The solution is written, so the run has succeeded even if the built files cannot be.
    if let Err(error) = export_built(state, best.snapshot, folder, builder) {
        builder.warn(format!(
            "the built files were not written: {error}; `forkflush export {}:best DIR --built` gives them",
            state.id
        ));
    }
    Ok(())
}

/// Writes the files that the task's build makes. They get a subfolder, since the solution may have other files of the
/// same names, such as a model that the agent trained by hand.
fn export_built(state: &RunState, solution: TreeId, folder: &Path, builder: &RunBuilder<'_>) -> Result<()> {
    let store = &builder.store;
    if !state.plan.task.has_build(store)? {
        return Ok(());
    }
    // The run's own executor is stopped when its time is up.
    let executor = builder.executor.with_cancel(builder.cancel.clone());
    let task = Task::load(store, state.plan.task.clone(), &executor)?;
    let built = TaskRunner { task: &task, store, executor: &executor }.built_files(solution)?;
    if built.files == solution {
        return Ok(());
    }
    if store.child(solution, BUILT_FOLDER)?.is_some() {
        return Err(Error::failed(format!("the solution has a `{BUILT_FOLDER}` of its own")));
    }
    builder.warn_of_skipped(&store.export_with(built.files, &folder.join(BUILT_FOLDER), Overwrite::Refuse)?);
    Ok(())
}
