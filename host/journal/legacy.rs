//! The events with which earlier versions recorded rounds. They are read as the decisions that they stand for, so no
//! stored byte is rewritten. What they mean must never change.

use serde::Deserialize;

use super::{BranchId, Cause, Decision, Event, Files, Inherit, Limit, MAX_BRANCHES, NewBranch, RunState};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum LegacyEvent {
    /// A round has begun with this many branches, each with `share`.
    RoundStarted { branches: u32, share: Limit, cause: Cause },
    /// Halving has dropped these branches, and each of the round's other branches gets `more`.
    Cut { dropped: Vec<BranchId>, more: Limit },
    /// A branch has become the leader, and continues until it has spent `share` in all.
    LeaderChosen { branch: BranchId, share: Limit },
}

impl LegacyEvent {
    /// The `Decided` event that this event stands for, or `None` if the event is out of place.
    pub fn translate(self, state: &RunState) -> Option<Event> {
        let decisions = match self {
            Self::RoundStarted { branches, share, cause } => {
                if !(1..=MAX_BRANCHES).contains(&branches) {
                    return None;
                }
                let new_branches = (0..branches).map(|index| branch_of_round(state, index, branches, share, cause));
                new_branches.map(Decision::Start).collect()
            }
            Self::Cut { dropped, more } => {
                let remaining = state.branches_of(state.rounds.last()?).filter(|branch| !branch.is_dropped);
                let decisions = remaining.map(|branch| {
                    if dropped.contains(&branch.id) {
                        Decision::Stop(branch.id)
                    } else {
                        Decision::Extend { branch: branch.id, share: branch.share.plus(more.amount()), leads: false }
                    }
                });
                decisions.collect()
            }
            Self::LeaderChosen { branch, share } => vec![Decision::Extend { branch, share, leads: true }],
        };
        // Each legacy event was recorded once all branches had come to rest.
        Some(Event::Decided { shown: state.graph.shown + state.graph.under_way.len() as u64, decisions })
    }
}

/// The branch at `index` in a new round of `count`. This repeats `search/strategies/rounds.rs` on purpose: that
/// strategy may change, and the meaning of a stored event may not.
fn branch_of_round(state: &RunState, index: u32, count: u32, share: Limit, cause: Cause) -> NewBranch {
    let policy = &state.plan.policy;
    let files = match state.leader() {
        Some(leader) if policy.inherit == Inherit::Workspace => {
            Files::Workspace { of: leader.id, keeps_context: !policy.flush }
        }
        _ => Files::Parent,
    };
    NewBranch {
        parent: if policy.inherit == Inherit::Nothing { None } else { state.best_id() },
        files,
        brief: policy.brief_for(index, count, cause),
        model: index as usize % state.plan.model_count(),
        share,
        round: state.rounds.len(),
        cause,
        ..NewBranch::default()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::journal::simulation::blob;
    use crate::journal::state::OutOfPlace;
    use crate::journal::{Branch, Policy, Submission};

    fn translate(state: &RunState, event: Value) -> Option<Event> {
        serde_json::from_value::<LegacyEvent>(event).unwrap().translate(state)
    }

    fn apply(state: &mut RunState, event: Value) {
        let translated = translate(state, event).unwrap();
        state.simulate(translated);
    }

    fn round_started(branches: u32) -> Value {
        json!({"round_started": {"branches": branches, "share": {"turns": 6}, "cause": "schedule"}})
    }

    fn leader_chosen(name: &str) -> Value {
        json!({"leader_chosen": {"branch": BranchId::named(name), "share": {"turns": 15}}})
    }

    /// A run from a score of 1, whose first round of four branches has begun. `policy` has a policy file's keys.
    fn in_first_round(policy: Value) -> RunState {
        let mut state = RunState::simulated(serde_json::from_value(policy).unwrap(), 100, &[1.0]);
        state.simulate_models(&["a", "b"]);
        apply(&mut state, round_started(4));
        state
    }

    /// Lets branch 1.2 submit a score of 5 and lead, and starts a second round. Returns the leader and its fork.
    fn leader_and_fork(policy: Value) -> (Branch, Branch) {
        let mut state = in_first_round(policy);
        state.simulate_turn(BranchId::named("1.2"), vec![Submission::simulated(&[5.0])]);
        apply(&mut state, leader_chosen("1.2"));
        apply(&mut state, round_started(1));
        (state.branch(BranchId::named("1.2")).clone(), state.branch(BranchId::named("2.1")).clone())
    }

    #[test]
    fn a_round_starts_its_branches_with_their_shares_models_and_nudges() {
        let state = in_first_round(json!({"nudge": {"text": "Be bold."}}));
        let starts = Vec::from_iter(state.branches.iter().map(|branch| &branch.start));
        assert!(starts.iter().all(|start| start.share == Limit::of_turns(6)));
        assert_eq!(Vec::from_iter(starts.iter().map(|start| start.model)), [0, 1, 0, 1]);
        assert_eq!(Vec::from_iter(starts.iter().map(|start| start.brief.is_some())), [false, false, true, true]);
    }

    #[test]
    fn a_cut_stops_the_dropped_branches_and_adds_to_the_shares_of_the_others() {
        let mut state = in_first_round(json!({}));
        for dropped in ["1.1", "1.3"] {
            apply(&mut state, json!({"cut": {"dropped": [BranchId::named(dropped)], "more": {"turns": 6}}}));
        }
        assert_eq!(Vec::from_iter(state.branches.iter().map(|branch| branch.is_dropped)), [true, false, true, false]);
        assert_eq!(Vec::from_iter(state.branches.iter().map(|branch| branch.share.turns.unwrap())), [6, 18, 12, 18]);
    }

    #[test]
    fn a_leader_is_chosen_once_all_results_have_been_shown() {
        let mut state = in_first_round(json!({}));
        apply(&mut state, leader_chosen("1.3"));
        let leader = state.leader().unwrap();
        assert_eq!((leader.id, leader.share), (BranchId::named("1.3"), Limit::of_turns(15)));
        assert_eq!((state.graph.shown, state.graph.under_way.len()), (4, 1));
    }

    #[test]
    fn a_later_round_inherits_what_the_policy_says() {
        let (leader, fork) = leader_and_fork(json!({}));
        assert_eq!((fork.workspace, fork.best_score(), fork.context.state_record), (leader.workspace, Some(5.0), None));

        let (_, fork) = leader_and_fork(json!({"flush": false}));
        assert_eq!(fork.context.state_record, Some(blob("state")));

        let (_, fork) = leader_and_fork(json!({"inherit": "best"}));
        assert_eq!((fork.workspace, fork.best_score()), (Submission::simulated(&[5.0]).snapshot, Some(5.0)));

        let (_, fork) = leader_and_fork(json!({"inherit": "nothing"}));
        assert_eq!((fork.workspace, fork.best_score()), (Submission::simulated(&[1.0]).snapshot, Some(1.0)));
    }

    #[test]
    fn a_round_of_no_branches_or_too_many_is_refused() {
        let state = RunState::simulated(Policy::default(), 100, &[1.0]);
        let is_read = [0, 1, 1024, 1025].map(|branches| translate(&state, round_started(branches)).is_some());
        assert_eq!(is_read, [false, true, true, false]);
    }

    #[test]
    fn a_cut_before_any_round_is_refused() {
        let state = RunState::simulated(Policy::default(), 100, &[1.0]);
        assert!(translate(&state, json!({"cut": {"dropped": [], "more": {}}})).is_none());
    }

    #[test]
    fn a_leader_that_is_no_branch_is_refused() {
        let mut state = in_first_round(json!({}));
        let event = translate(&state, leader_chosen("1.5")).unwrap();
        assert_eq!(state.apply(&event), Err(OutOfPlace));
    }
}
