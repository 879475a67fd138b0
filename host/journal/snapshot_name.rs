//! What a snapshot's name means, such as `last:best` or `last:2.1`. Commands and pages all ask here.

use super::{Branch, BranchId, RunId, RunState, Submission};
use crate::common::{Error, Result, text};
use crate::store::{Store, TreeId};
use crate::task::Goal;

const WORKSPACE_SUFFIX: &str = ":workspace";

pub(crate) struct FoundSnapshot {
    /// The files. For a live snapshot, they are its workspace.
    pub snapshot: TreeId,
    /// All that the name stands for, which includes the memory of a live snapshot.
    pub whole: TreeId,
    /// The run that the name began with, or `None` if the name was a snapshot's id.
    pub run: Option<RunState>,
}

/// Finds a snapshot by its id, by a unique prefix of its id, or by `RUN:NAME`. See [`RunState::snapshot_named`] for
/// `NAME`.
pub(crate) fn find_snapshot(store: &Store, name: &str) -> Result<FoundSnapshot> {
    let Some((run, name_in_run)) = name.split_once(':') else {
        let whole = store.find_tree(name)?;
        return Ok(FoundSnapshot { snapshot: store.files_of(whole)?, whole, run: None });
    };
    let state = RunId::find(store, run)?.read(store)?;
    let snapshot = state.snapshot_named(name_in_run)?;
    Ok(FoundSnapshot { snapshot, whole: snapshot, run: Some(state) })
}

impl RunState {
    /// Finds the snapshot called `start`, `best`, `first`, a branch's name such as `2.1`, or `2.1:workspace`.
    ///
    /// A branch's name stands for its own best submission. If it has none, that is an error: any other files would be
    /// taken for the ones that earned the branch's score.
    pub fn snapshot_named(&self, name: &str) -> Result<TreeId> {
        match name {
            "start" => return Ok(self.plan.start.snapshot),
            "first" => return Ok(self.plan.first_start()),
            "best" => {
                let none = || Error::invalid(format!("run {} has no valid submission", self.id));
                return self.best().map(|best| best.snapshot).ok_or_else(none);
            }
            _ => {}
        }
        if let Some(branch_name) = name.strip_suffix(WORKSPACE_SUFFIX) {
            return Ok(self.branch_named(branch_name)?.workspace);
        }
        let branch = self.branch_named(name)?;
        match branch.own_best_submission(self.plan.goal) {
            Some(best) => Ok(best.snapshot),
            None => {
                let message = format!("branch {} of run {} has no valid submission of its own", branch.id, self.id);
                let hint = format!("its last files are {}:{}{WORKSPACE_SUFFIX}", self.id, branch.id);
                Err(Error::invalid(message).with_hint(hint))
            }
        }
    }

    fn branch_named(&self, name: &str) -> Result<&Branch> {
        let Some(id) = BranchId::parse(name) else {
            return Err(Error::invalid(format!("run {} has no snapshot `{}`", self.id, text::one_line(name, 100)))
                .with_hint("after the run, write :best, :start, :first, a branch such as :2.1, or :2.1:workspace"));
        };
        match self.branch_index(id) {
            Some(index) => Ok(&self.branches[index]),
            None => {
                let names = Vec::from_iter(self.branches.iter().map(|branch| branch.id.to_string()));
                let listed = if names.is_empty() { "none yet".into() } else { text::first_few(&names, 16) };
                Err(Error::invalid(format!("run {} has no branch {id}", self.id))
                    .with_hint(format!("it has: {listed}")))
            }
        }
    }
}

impl Branch {
    /// The submission whose score is `own_best`, even if the branch inherited a better one. A tie goes to the first.
    pub fn own_best_submission(&self, goal: Goal) -> Option<&Submission> {
        let mut best: Option<&Submission> = None;
        for submission in self.submissions.iter() {
            if submission.score.is_some() && submission.beats(best, goal) {
                best = Some(submission.as_ref());
            }
        }
        best
    }
}
