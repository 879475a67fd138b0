//! Lists that the page sorts and filters by itself, so that a report can too.
//!
//! They are in the journal's order and read in chunks. A chunk that is full never changes, so the page reads it once.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::analysis::{RunHistory, TurnRecord};
use crate::journal::{Submission, Waste};

pub(super) const CHUNK_LENGTH: usize = 5000;

/// Returns one chunk of the submissions: the start, and then each submission, as `forkflush table` numbers them.
///
/// A row is an array, to keep a report small. `submissionOf` in the page names its values.
pub(super) fn submissions(history: &RunHistory, skipped: usize) -> Value {
    let made = history.turns_in_order().flat_map(|(branch, number, turn)| {
        turn.submissions().iter().map(move |submission| (Some(branch), number, submission))
    });
    let all = [(None, 0, &history.state.plan.start)].into_iter().chain(made);
    let rows = all.skip(skipped).take(CHUNK_LENGTH).map(|(branch, turn, submission)| {
        let Submission { score, held_out_score, thrown_out, note, snapshot, .. } = submission;
        let branch = branch.map(|id| id.to_string());
        let snapshot = format!("{:.16}", snapshot.to_string());
        let thrown_out_score = thrown_out.as_ref().map(|audit| audit.score);
        json!([branch, turn, score, held_out_score, thrown_out_score, note, snapshot, submission.measured()])
    });
    rows.collect()
}

/// Returns one chunk of the turns that went wrong. A row has the branch, the turn's number in the branch, its number in
/// the run, and the kinds of fault.
pub(super) fn faults(history: &RunHistory, skipped: usize) -> Value {
    let all = history.turns_in_order().map(|(branch, number, turn)| (branch, number, turn, faults_of(turn)));
    let chunk = all.filter(|(.., kinds)| !kinds.is_empty()).skip(skipped).take(CHUNK_LENGTH);
    chunk.map(|(branch, number, turn, kinds)| json!([branch.to_string(), number, turn.at.turns, kinds])).collect()
}

pub(super) struct FaultCounts {
    /// How many turns have a fault. A turn with several faults counts once.
    pub turns: usize,
    pub by_kind: BTreeMap<String, usize>,
}

pub(super) fn count_faults(history: &RunHistory) -> FaultCounts {
    let mut counts = FaultCounts { turns: 0, by_kind: BTreeMap::new() };
    for (.., turn) in history.turns() {
        let kinds = faults_of(turn);
        counts.turns += usize::from(!kinds.is_empty());
        for kind in kinds {
            *counts.by_kind.entry(kind).or_default() += 1;
        }
    }
    counts
}

/// Returns the kinds of fault that a turn has, such as `syntax`, `repeated` or `failed:shell`.
///
/// A turn that achieved nothing is also `wasted`. Not every failed turn is, since an action may fail after others have
/// done their work.
pub(super) fn faults_of(turn: &TurnRecord) -> Vec<String> {
    let mut kinds = Vec::new();
    if let Value::String(rejection) = json!(turn.rejection) {
        kinds.push(rejection);
    }
    if turn.rejection.is_some() || turn.outcome.as_ref().is_some_and(|outcome| outcome.wasted().is_some()) {
        kinds.push("wasted".into());
    }
    let Some(outcome) = &turn.outcome else { return kinds };
    if let Some(tool) = &outcome.failed_tool {
        kinds.push(format!("failed:{tool}"));
    }
    match outcome.wasted() {
        Some(Waste::NoAction) => kinds.push("no_action".into()),
        Some(Waste::Repeated) => kinds.push("repeated".into()),
        Some(Waste::Rejected(_) | Waste::ActionFailed) | None => {}
    }
    kinds
}
