//! The JSON of a run's branches for the page: an outline of bounded size, and the whole list page by page.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::conventions::{PAGE_LENGTH, spent};
use crate::analysis::{self, BranchHistory, Outline, RunHistory, evenly};
use crate::journal::{Branch, BranchId, Cause, RunState};

const MAX_DRAWN_ROUNDS: usize = 64;
const MAX_DRAWN_IN_ROUND: usize = 12;
const MAX_FORKS: usize = 200;
const MAX_DROPPED: usize = 300;
/// The most points on all dropped branches' curves together. Each curve keeps its first and its last point.
const MAX_DROPPED_GAINS: usize = 3000;

/// Whether a branch was cut, or another branch became the leader of its round.
fn is_dropped(state: &RunState, branch: &Branch) -> bool {
    branch.is_dropped || state.round_of(branch.id).leader.is_some_and(|leader| leader != branch.id)
}

fn row(state: &RunState, branch: &Branch) -> Value {
    let mut row = analysis::branch_json(state, branch);
    row["inherited_score"] = json!(state.submission_or_start(branch.start.parent).score);
    row["best_snapshot"] = json!(branch.own_best_submission(state.plan.goal).map(|best| best.snapshot));
    // The source and the second parent may each be missing or be the same branch, so `parents` does not tell them
    // apart.
    row["source"] = json!(branch.start.source().map(|source| source.to_string()));
    row["second_parent"] = json!(branch.start.second_parent.map(|parent| parent.branch.to_string()));
    row["has_led"] = (state.round_of(branch.id).leader == Some(branch.id)).into();
    row["is_cut"] = branch.is_dropped.into();
    row["is_dropped"] = is_dropped(state, branch).into();
    row
}

/// Returns one page of the run's branches, in the order of their rounds.
pub(super) fn branches(state: &RunState, skipped: usize) -> Value {
    let all = state.rounds.iter().flat_map(|round| state.branches_of(round));
    all.skip(skipped).take(PAGE_LENGTH).map(|branch| row(state, branch)).collect()
}

pub(super) fn branch(history: &RunHistory, id: BranchId) -> Option<Value> {
    let branch_history = history.branch_history(id)?;
    let state = &history.state;
    let branch = state.branch(id);
    let mut value = row(state, branch);
    value["brief"] = json!(branch.start.brief);
    value["turns"] = branch_history.turns.len().into();
    value["began"] = spent(branch_history.began);
    value["children"] =
        branch_history.children.iter().take(PAGE_LENGTH).map(|child| state.branches[*child].id.to_string()).collect();
    value["child_count"] = branch_history.children.len().into();
    Some(value)
}

/// Adds the outline of the branches to a run's overview. It replaces the summary's rounds, which list every branch.
pub(super) fn add_outline(history: &RunHistory, overview: &mut Value) {
    let state = &history.state;
    let outline = Outline::of(state, MAX_DRAWN_ROUNDS, MAX_DRAWN_IN_ROUND);
    overview["rounds"] = drawn_rounds(state, &outline);
    overview["round_count"] = state.rounds.len().into();
    overview["branch_count"] = state.branches.len().into();
    overview["descent_length"] = outline.descent.len().into();
    overview["forks"] = forks(history);
    overview["dropped"] = dropped(history);
}

fn drawn_rounds(state: &RunState, outline: &Outline) -> Value {
    let drawn = HashSet::<usize>::from_iter(outline.rounds.iter().flat_map(|round| round.branches.iter().copied()));
    // For each branch, its nearest ancestor that is drawn, and how many lie between them.
    let mut ancestors = Vec::<(Option<usize>, usize)>::new();
    for node in &state.graph.nodes {
        ancestors.push(match node.source {
            Some(source) if !drawn.contains(&source) => (ancestors[source].0, ancestors[source].1 + 1),
            source => (source, 0),
        });
    }
    let node = |index: &usize| {
        let mut node = row(state, &state.branches[*index]);
        let (ancestor, between) = ancestors[*index];
        node["ancestor"] = json!(ancestor.map(|ancestor| state.branches[ancestor].id.to_string()));
        node["between"] = between.into();
        node["is_in_descent"] = outline.is_in_descent(*index).into();
        node
    };
    let rounds = outline.rounds.iter().map(|outlined| {
        let round = &state.rounds[outlined.index];
        let listed_before: usize = state.rounds[..outlined.index].iter().map(|round| round.members.len()).sum();
        json!({
            "number": outlined.index + 1,
            "cause": round.cause,
            "size": round.members.len(),
            "page": listed_before / PAGE_LENGTH + 1,
            "branches": Value::from_iter(outlined.branches.iter().map(node)),
        })
    });
    rounds.collect()
}

fn history_of_branch(history: &RunHistory, index: usize) -> Option<&BranchHistory> {
    history.branch_history(history.state.branches[index].id)
}

/// Returns when each round after the first began.
///
/// The list is empty unless the rounds are stages of the run: all branches of a round begin together, after the
/// previous round has ended.
fn forks(history: &RunHistory) -> Value {
    let mut forks = Vec::new();
    let mut earlier_end = 0;
    for (number, round) in (1..).zip(&history.state.rounds) {
        let branch_histories =
            Vec::from_iter(round.members.iter().filter_map(|index| history_of_branch(history, *index)));
        let Some(began) = branch_histories.first().map(|branch_history| branch_history.began) else { continue };
        let is_stage = began.turns >= earlier_end
            && branch_histories.iter().all(|branch_history| branch_history.began.turns == began.turns);
        if !is_stage || forks.len() == MAX_FORKS {
            return json!([]);
        }
        earlier_end =
            branch_histories.iter().map(|branch_history| branch_history.ended().turns).fold(earlier_end, u64::max);
        if round.cause != Cause::Opening {
            forks.push(json!({"number": number, "at": spent(began)}));
        }
    }
    forks.into()
}

/// Returns the curve of each dropped branch's score, which starts at the score that the branch inherited.
fn dropped(history: &RunHistory) -> Value {
    let state = &history.state;
    let mut gains = HashMap::<_, Vec<_>>::new();
    for gain in history.gains() {
        gains.entry(gain.branch).or_default().push((gain.at, gain.submission.score));
    }
    let dropped = Vec::from_iter(history.branch_histories().filter(|(id, _)| is_dropped(state, state.branch(*id))));
    let points_per_curve = MAX_DROPPED_GAINS / dropped.len().clamp(1, MAX_DROPPED);
    let curve = |(id, branch_history): &(BranchId, &BranchHistory)| {
        let branch = state.branch(*id);
        let mut points = vec![(branch_history.began, state.submission_or_start(branch.start.parent).score)];
        points.extend(gains.get(id).into_iter().flatten().copied());
        let points = Value::from_iter(evenly(&points, points_per_curve).map(|(at, score)| json!([spent(*at), score])));
        json!({"branch": id.to_string(), "score": branch.own_best, "points": points, "ended": spent(branch_history.ended())})
    };
    evenly(&dropped, MAX_DROPPED).map(curve).collect()
}
