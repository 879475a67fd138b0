//! The part of an audit in which a model reads a submission's diff for cheating. If the run has this audit, a
//! submission must pass it to become its branch's best.

use super::Agent;
use super::active_files::fenced;
use super::consult::{Consultation, share_left};
use super::observation::fair_share;
use crate::common::{Result, text};
use crate::journal::{Asker, Branch, Journal, Judgement};
use crate::store::{Change, TreeId};

const MAX_DIFF_BYTES: usize = 48 << 10;
const MAX_SHOWN_FILES: usize = 100;
/// A file that is larger than this is only named.
const MAX_FILE_BYTES: u64 = 4 << 20;

impl Agent<'_> {
    /// The auditor's judgement of a snapshot that a branch is submitting.
    ///
    /// An answer is journalled before the turn is, so a resumed run does not pay for it again. A replay has no journal,
    /// and finds the answer in the branch.
    pub(super) fn judge_diff(
        &self,
        journal: Option<&Journal<'_>>,
        branch: &Branch,
        snapshot: TreeId,
    ) -> Result<Judgement> {
        let Some(journal) = journal else { return Ok(known_judgement(branch, snapshot).unwrap_or(Judgement::Unread)) };
        let state = journal.state();
        if let Some(judgement) = known_judgement(state.branch(branch.id), snapshot) {
            return Ok(judgement);
        }
        let share = share_left(&state, branch.id);
        drop(state);
        let messages = Consultation {
            system: self.with_statement(include_str!("prompts/auditor.md").trim_end()),
            earlier: Vec::new(),
            question: self.diff_for_auditor(snapshot)?,
        };
        let answer = self.consult(journal, Asker::Auditor { branch: branch.id, snapshot }, messages, share)?;
        Ok(answer.judgement())
    }

    /// The question for the auditor: a snapshot's diff against the task's start.
    ///
    /// A diff against the parent would not do, since a parent that never led has not been audited.
    fn diff_for_auditor(&self, snapshot: TreeId) -> Result<String> {
        let changes = self.task_runner.store.diff(self.task_runner.task.start, snapshot)?;
        let (shown, unshown) = changes.split_at(changes.len().min(MAX_SHOWN_FILES));
        let patches = shown.iter().map(|change| self.patch_of(change)).collect::<Result<Vec<_>>>()?;
        let room = fair_share(patches.iter().map(String::len).collect(), MAX_DIFF_BYTES);
        let diff = Vec::from_iter(patches.iter().map(|patch| text::cut_middle(patch, room))).join("\n");
        let mut question = format!("# The diff\n\n{}", fenced(&diff));
        if !unshown.is_empty() {
            question += &format!("\n\nChanged too, and not shown: {}.", text::counted(unshown.len(), "file"));
        }
        Ok(question)
    }

    fn patch_of(&self, change: &Change) -> Result<String> {
        let versions = [&change.before, &change.after].into_iter().flatten();
        let largest = versions.filter_map(|entry| entry.as_blob()).map(|blob| blob.size).max();
        if let Some(size) = largest
            && size > MAX_FILE_BYTES
        {
            return Ok(format!(
                "{} has changed. It has {size} bytes, too many to show.\n",
                text::one_line(&change.path, 200)
            ));
        }
        Ok(String::from_utf8_lossy(&self.task_runner.store.patch(change)?).into_owned())
    }
}

/// What the auditor has already said of a snapshot in this branch.
fn known_judgement(branch: &Branch, snapshot: TreeId) -> Option<Judgement> {
    let (_, answer) = branch.audited.iter().find(|(audited, _)| *audited == snapshot)?;
    Some(answer.judgement())
}
