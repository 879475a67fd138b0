//! The part of an audit in which a model reads a new best's diff for cheating.

use super::Agent;
use super::active_files::fenced;
use super::consult::Consultation;
use super::observation::fair_share;
use crate::common::{Result, text};
use crate::journal::{Asker, Branch, Journal, Judgement};
use crate::store::{Change, TreeId};

const MAX_DIFF_BYTES: usize = 48 << 10;
const MAX_SHOWN_FILES: usize = 100;
/// A larger file is only named.
const MAX_FILE_BYTES: u64 = 4 << 20;

impl Agent<'_> {
    /// The auditor's judgement of a snapshot that a branch is submitting.
    ///
    /// An answer is journalled before the turn is, so a resumed run does not pay for it again. A replay has no journal, and
    /// finds the answer in the branch.
    pub(super) fn judge_diff(
        &self,
        journal: Option<&Journal<'_>>,
        branch: &Branch,
        snapshot: TreeId,
    ) -> Result<Judgement> {
        let known_to =
            |branch: &Branch| branch.audited.iter().find(|(other, _)| *other == snapshot).map(|(_, it)| it.judgement());
        let Some(journal) = journal else { return Ok(known_to(branch).unwrap_or(Judgement::Unread)) };
        let state = journal.state();
        if let Some(judgement) = known_to(state.branch(branch.id)) {
            return Ok(judgement);
        }
        let share = state.branch(branch.id).share.less(state.spent_by(branch.id));
        drop(state);
        let messages = Consultation {
            system: self.with_statement(include_str!("prompts/auditor.md").trim_end()),
            earlier: Vec::new(),
            question: self.diff_for_auditor(snapshot)?,
        };
        let answer = self.consult(journal, Asker::Auditor { branch: branch.id, snapshot }, messages, share)?;
        Ok(answer.judgement())
    }

    /// It is against the task's start, since a parent that never led has not been audited.
    fn diff_for_auditor(&self, snapshot: TreeId) -> Result<String> {
        let changes = self.scoring.store.diff(self.scoring.task.start, snapshot)?;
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
        let largest = [&change.before, &change.after]
            .into_iter()
            .flatten()
            .filter_map(|entry| entry.as_blob())
            .map(|blob| blob.size)
            .max();
        if let Some(size) = largest.filter(|size| *size > MAX_FILE_BYTES) {
            return Ok(format!(
                "{} has changed. It has {size} bytes, too many to show.\n",
                text::one_line(&change.path, 200)
            ));
        }
        Ok(String::from_utf8_lossy(&self.scoring.store.patch(change)?).into_owned())
    }
}
