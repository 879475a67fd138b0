//! Works out what a run inherits when it begins with a snapshot of another run.

use super::descent::Ancestor;
use super::{Descent, RunState};
use crate::common::Result;
use crate::store::Store;

impl Descent {
    /// The descent of a run which begins with the snapshot that `parent` has under the name `from`.
    pub fn of_child(store: &Store, parent: &RunState, from: &str) -> Result<Self> {
        let plan = &parent.plan;
        let mut ancestors = plan.ancestors().to_vec();
        ancestors.push(Ancestor {
            run: parent.id.to_string(),
            task: plan.task_name.clone(),
            start_score: plan.start.score,
            from: from.into(),
        });
        // The parent's state lacks the hints that were sent after its last turn.
        let mut hints = plan.inherited_hints().to_vec();
        hints.extend(parent.id.hints(store)?);
        // The parent may be removed before the child's journal names these files.
        store.hold(plan.first_start())?;
        Ok(Self { ancestors, first_start: plan.first_start(), hints })
    }
}
