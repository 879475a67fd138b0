//! What a scorer is given to run the submission in a sandbox of its own.

use super::Task;
use crate::common::Result;
use crate::store::{Entry, Store, TreeId};

/// The command that stands for a `solution.run` that is left out.
pub(super) const NO_COMMAND: &str = "true";

/// The libraries through which a scorer in Python or C++ runs the submission.
const HELPERS: [(&str, &str); 3] = [
    ("submission.py", include_str!("helpers/submission.py")),
    ("submission_calls.py", include_str!("helpers/submission_calls.py")),
    ("submission.h", include_str!("helpers/submission.h")),
];

impl Task {
    /// Whether the scorer may run the solution.
    pub fn is_run_by_scorer(&self) -> bool {
        self.manifest.scorer.runs_submission
    }

    /// Whether the solution has no command of its own, and runs only when the scorer runs it.
    pub fn is_run_by_scorer_alone(&self) -> bool {
        self.is_run_by_scorer() && self.manifest.solution.run == NO_COMMAND
    }
}

/// Returns the scorer's folder with the helpers in it. A scorer's own file of the same name is kept.
pub(super) fn with_helpers(store: &Store, mut scorer: TreeId) -> Result<TreeId> {
    for (name, text) in HELPERS {
        if store.child(scorer, name)?.is_none() {
            scorer = store.with_entry(scorer, name, Some(Entry::file(store.put_blob(text.as_bytes())?)))?;
        }
    }
    Ok(scorer)
}
