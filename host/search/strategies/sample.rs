//! Independent tries from the start. This is the baseline that an elaborate search has to beat.

use super::Strategy;
use crate::common::Result;
use crate::journal::Decision;
use crate::search::view::{Random, View};

pub(super) struct Sample;

impl Strategy for Sample {
    fn next(&self, view: &View<'_>, _: &mut Random) -> Result<Vec<Decision>> {
        Ok(Vec::from_iter(view.vacancy().map(Decision::Start)))
    }
}

#[cfg(test)]
mod tests {
    use crate::journal::RunState;
    use crate::search::simulation::{
        apply_decisions, bundled, fail_oldest_job, finish_oldest_job, one_better, simulate, stepwise, turns_taken,
        unasked, with_policy,
    };
    use crate::search::view::View;

    fn models_of_branches(state: &RunState) -> Vec<usize> {
        state.branches.iter().map(|branch| branch.start.model).collect()
    }

    #[test]
    fn sample_starts_every_try_from_the_start_and_spends_the_budget_to_the_turn() {
        let state = simulate(bundled("sample", 43, &[0.0]), one_better, unasked);
        assert!(state.branches.iter().all(|branch| branch.start.parent.is_none()));
        assert_eq!(turns_taken(&state), [8, 8, 8, 8, 8, 3]);
    }

    #[test]
    fn all_of_a_policys_branches_get_under_way_even_if_their_largest_shares_would_not_fit() {
        let mut state = with_policy("strategy = 'sample'\nbranches = 16\nbranch_share = 0.25", 64, &[0.0]);
        apply_decisions(&mut state);
        assert_eq!(Vec::from_iter(state.branches.iter().map(|branch| branch.share.turns)), [Some(4); 16]);
    }

    #[test]
    fn a_new_try_starts_as_soon_as_the_oldest_has_ended() {
        let mut state = bundled("sample", 100, &[0.0]);
        apply_decisions(&mut state);
        finish_oldest_job(&mut state, one_better, unasked);
        apply_decisions(&mut state);
        assert_eq!((state.branches.len(), state.graph.under_way.len()), (5, 4));
    }

    #[test]
    fn the_share_caps_the_turns_of_a_branch() {
        let policy = "strategy = 'sample'\nbranches = 1\nbranch_turns = 8\nbranch_share = 0.25";
        assert_eq!(turns_taken(&simulate(with_policy(policy, 20, &[0.0]), one_better, unasked)), [5; 4]);
    }

    #[test]
    fn what_a_branch_leaves_goes_to_later_branches() {
        let mut state = stepwise("sample", 3, &[0.0]);
        apply_decisions(&mut state);
        fail_oldest_job(&mut state);
        assert_eq!(turns_taken(&simulate(state, one_better, unasked)), [0, 1, 1, 1]);
    }

    #[test]
    fn a_model_whose_last_two_branches_were_set_aside_gets_no_more() {
        let mut state = stepwise("sample", 4, &[0.0]);
        state.simulate_models(&["failing", "working"]);
        apply_decisions(&mut state);
        while !state.graph.under_way.is_empty() {
            if models_of_branches(&state).last() == Some(&0) {
                fail_oldest_job(&mut state);
            } else {
                finish_oldest_job(&mut state, one_better, unasked);
            }
            apply_decisions(&mut state);
        }
        assert_eq!(models_of_branches(&state), [0, 1, 0, 1, 1, 1]);
        assert!(View::of(&state).check_models().is_ok());
    }

    #[test]
    fn the_run_stops_with_the_cause_when_no_model_is_left() {
        let mut state = stepwise("sample", 100, &[0.0]);
        apply_decisions(&mut state);
        for _ in 0..2 {
            fail_oldest_job(&mut state);
            apply_decisions(&mut state);
        }
        assert!(state.graph.under_way.is_empty());
        assert_eq!(View::of(&state).check_models().unwrap_err().to_string(), "no credit");
    }
}
