//! What the agent of a run that starts from an empty workspace is told, until there is a solution.

use super::active_files::{NOTES, sources};
use crate::common::{Result, text};
use crate::journal::Branch;
use crate::store::TreeId;
use crate::task::TaskRunner;

const MAX_LISTED_FILES: usize = 8;

/// The start of a run from which the task's starting solution has been removed.
pub(super) struct EmptyStart {
    snapshot: TreeId,
    /// The files that the task's commands need, and that the workspace does not have at first.
    pub missing: Vec<String>,
    instruction: String,
}

impl EmptyStart {
    pub fn new(task_runner: TaskRunner<'_>, snapshot: TreeId) -> Result<Self> {
        let TaskRunner { task, store, .. } = task_runner;
        let removed = store.diff(snapshot, task.start)?.into_iter().filter(|change| change.before.is_none());
        let removed = Vec::from_iter(removed.map(|change| change.path).filter(|path| path != NOTES));
        let mut missing = sources(task_runner, task.start)?;
        missing.retain(|path| removed.contains(path));
        let blocks = &task.manifest.solution.evolve_blocks;
        if missing.is_empty() && blocks.is_empty() {
            // The task's commands name no file, as with a bare `make`.
            missing.extend(removed.into_iter().take(MAX_LISTED_FILES));
        }

        let mut steps = Vec::new();
        if !missing.is_empty() {
            steps.push(format!("Create {}", text::first_few(&missing, MAX_LISTED_FILES)));
        }
        if !blocks.is_empty() {
            steps.push(format!("Fill in the empty blocks of {}", text::first_few(blocks, MAX_LISTED_FILES)));
        }
        if steps.is_empty() {
            steps.push("Create the files that the commands under Scoring need".into());
        }
        let instruction = format!("There is no solution yet. {}. Then submit.", steps.join(". "));
        Ok(Self { snapshot, missing, instruction })
    }

    /// Says what to create. Returns `None` once the branch has inherited a solution, or has submitted one of its own.
    pub fn instruction_for(&self, branch: &Branch) -> Option<&str> {
        // The start itself has a score if the task gives one to an invalid case.
        let has_solution = branch.best.as_ref().is_some_and(|best| best.snapshot != self.snapshot);
        let has_tried = branch.workspace != self.snapshot && !branch.context.submissions.is_empty();
        if has_solution || has_tried { None } else { Some(&self.instruction) }
    }
}
