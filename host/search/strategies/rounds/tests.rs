//! The rules of "Rounds" in `docs/reference/policies.md`. Every run here has a budget of 100 turns.

use super::shares_in_round;
use crate::journal::{Branch, BranchId, Cause, Event, Limit, Policy, RunState, Submission};
use crate::search::engine::decide;
use crate::search::simulation::{
    apply_decisions, bundled, fail_oldest_job, finish_oldest_job, one_better, simulate, turns_taken, unasked,
    with_policy,
};

/// The `work` of a round in which branch N always scores N, so the last branch is the best.
fn by_number(branch: &Branch) -> Vec<f64> {
    let [_, index] = branch.id.seed_parts();
    vec![index as f64 + 1.0]
}

fn leaders(state: &RunState) -> Vec<String> {
    state.rounds.iter().map(|round| round.leader.unwrap().to_string()).collect()
}

#[test]
fn rounds_go_on_from_the_leaders_workspace() {
    let state =
        simulate(bundled("fork-and-flush", 100, &[0.0]), |branch| vec![branch.id.seed_parts()[1] as f64], unasked);
    let sources = Vec::from_iter(state.branches.iter().map(|branch| branch.start.source().map(|id| id.to_string())));
    assert_eq!(sources, [None, Some("1.4".to_owned()), Some("2.4".to_owned())].map(|source| vec![source; 4]).concat());
    assert_eq!(state.spent.turns, 100);
}

#[test]
fn each_branch_gets_its_share_and_the_leader_all_that_is_left_before_the_next_round() {
    let state = simulate(bundled("fork-and-flush", 100, &[0.0]), by_number, unasked);
    // The rounds begin after 0, 33 and 66 turns, and each spends 4 × 6. That leaves 9, 9 and 10 for the leaders.
    assert_eq!(turns_taken(&state), [6, 6, 6, 6 + 9, 6, 6, 6, 6 + 9, 6, 6, 6, 6 + 10]);
}

#[test]
fn without_a_fork_point_at_0_the_run_opens_with_one_branch() {
    let policy = "branches = 2\nbranch_share = 0.1\nfork_points = [0.5]";
    let state = simulate(with_policy(policy, 100, &[0.0]), by_number, unasked);
    assert_eq!(leaders(&state), ["1.1", "2.2"]);
    assert_eq!(turns_taken(&state), [50, 10, 10 + 30]);
}

#[test]
fn a_tie_goes_to_the_lowest_number() {
    let work = |branch: &Branch| vec![by_number(branch)[0].min(2.0)];
    let state = simulate(bundled("best-of-4", 100, &[0.0]), work, unasked);
    assert_eq!(leaders(&state), ["1.2"]);
}

#[test]
fn the_leader_is_chosen_by_its_own_submissions_even_if_all_inherited_a_better_one() {
    let state = simulate(bundled("best-of-4", 100, &[50.0]), by_number, unasked);
    assert_eq!(leaders(&state), ["1.4"]);
}

#[test]
fn branches_take_the_models_in_turn() {
    let mut state = bundled("best-of-4", 100, &[0.0]);
    state.simulate_models(&["a", "b", "c"]);
    apply_decisions(&mut state);
    assert_eq!(Vec::from_iter(state.branches.iter().map(|branch| branch.start.model)), [0, 1, 2, 0]);
}

#[test]
fn an_extension_lays_the_schedule_over_the_new_part_of_the_budget() {
    let policy = "branches = 2\nbranch_share = 0.1\nfork_points = [0.0]";
    let mut state = simulate(with_policy(policy, 100, &[0.0]), by_number, unasked);
    state.simulate(Event::Extended { budget: Limit::of_turns(150), is_leaders_alone: false, out: None });
    assert_eq!(turns_taken(&simulate(state, by_number, unasked)), [10, 90, 5, 45]);
}

mod halving {
    use super::*;

    fn halved(branches: u32) -> RunState {
        let policy = format!("branches = {branches}\nbranch_share = 0.05\nfork_points = [0.0]\nhalving = true");
        simulate(with_policy(&policy, 100, &[0.0]), by_number, unasked)
    }

    #[test]
    fn the_worse_half_is_dropped_until_two_are_left() {
        let state = halved(8);
        // 8, 4 and 2 branches get a share of 5 turns, which leaves 30 for the leader.
        assert_eq!(turns_taken(&state), [5, 5, 5, 5, 10, 10, 15, 15 + 30]);
        let left = state.branches.iter().filter(|branch| !branch.is_dropped);
        assert_eq!(Vec::from_iter(left.map(|branch| branch.id.to_string())), ["1.7", "1.8"]);
    }

    #[test]
    fn of_an_odd_number_the_middle_branch_stays() {
        // 5, 3 and 2 branches get a share, which leaves 50 for the leader.
        assert_eq!(turns_taken(&halved(5)), [5, 5, 10, 15, 15 + 50]);
    }

    #[test]
    fn a_round_spends_a_share_for_each_branch_that_is_left_after_each_cut() {
        let shares = |branches, halving| shares_in_round(&Policy { branches, halving, ..Policy::default() });
        assert_eq!(shares(16, false), 16);
        assert_eq!(shares(16, true), 16 + 8 + 4 + 2);
        assert_eq!(shares(5, true), 5 + 3 + 2);
        assert_eq!(shares(2, true), 2);
    }
}

mod stagnation {
    use super::*;

    /// From a score of 100, with rounds of 2 × 5 turns. It forks after 10 turns without a gain of 5%.
    fn run(work: impl FnMut(&Branch) -> Vec<f64>) -> RunState {
        let policy = "branches = 2\nbranch_share = 0.05\n[stagnation]\npatience = 0.1\nmin_gain = 0.05";
        simulate(with_policy(policy, 100, &[100.0]), work, unasked)
    }

    #[test]
    fn a_leader_that_gains_nothing_is_forked_each_time_that_the_patience_runs_out() {
        let state = run(|_| vec![100.0]);
        // Rounds begin after 10, 30, 50, 70 and 90 turns. Each tie goes to the first branch.
        assert_eq!(turns_taken(&state), [10, 15, 5, 15, 5, 15, 5, 15, 5, 5, 5]);
        assert!(state.rounds[1..].iter().all(|round| round.cause == Cause::Stagnation));
    }

    #[test]
    fn a_gain_restarts_the_wait() {
        let state = run(|branch| vec![if branch.spent.turns < 6 { 100.0 } else { 200.0 }]);
        assert_eq!(turns_taken(&state)[0], 7 + 10);
    }

    #[test]
    fn small_gains_add_up() {
        // No turn gains 5%, but any ten turns do, since the score stays below 200.
        assert_eq!(turns_taken(&run(one_better)), [100]);
    }

    #[test]
    fn gains_that_do_not_add_up_in_time_hold_no_fork_off() {
        let state = run(|branch| vec![branch.best_score().unwrap() + 0.25]);
        assert_eq!(turns_taken(&state)[0], 10);
    }

    #[test]
    fn there_is_no_fork_once_the_budget_has_no_room_for_a_round() {
        // The patience runs out after 95 turns, and a round needs 10.
        let state = run(|branch| vec![branch.best_score().unwrap() * if branch.spent.turns < 85 { 2.0 } else { 1.0 }]);
        assert_eq!(turns_taken(&state), [100]);
    }
}

mod nudges {
    use super::*;

    fn nudged_branches(fork_points: &str, nudge_keys: &str) -> Vec<String> {
        let policy = format!("branches = 4\nfork_points = {fork_points}\n[nudge]\ntext = 'Be bold.'\n{nudge_keys}");
        let state = simulate(with_policy(&policy, 100, &[0.0]), by_number, unasked);
        let nudged = state.branches.iter().filter(|branch| branch.start.brief.as_deref() == Some("Be bold."));
        nudged.map(|branch| branch.id.to_string()).collect()
    }

    #[test]
    fn the_last_half_of_each_round_is_nudged() {
        assert_eq!(nudged_branches("[0.0, 0.5]", ""), ["1.3", "1.4", "2.3", "2.4"]);
    }

    #[test]
    fn the_part_that_is_nudged_can_be_chosen() {
        assert_eq!(nudged_branches("[0.0]", "part = 0.25"), ["1.4"]);
    }

    #[test]
    fn the_branch_that_opens_a_run_is_not_nudged() {
        assert_eq!(nudged_branches("[0.5]", "part = 1.0"), ["2.1", "2.2", "2.3", "2.4"]);
    }
}

mod inheritance {
    use super::*;

    /// The first round's leader, which has scored 4 from a start of 0, and a branch of the second round as it begins.
    fn leader_and_fork(keys: &str) -> (Branch, Branch) {
        let mut state = with_policy(&format!("fork_points = [0.0, 0.5]\n{keys}"), 100, &[0.0]);
        apply_decisions(&mut state);
        while state.rounds.len() < 2 {
            finish_oldest_job(&mut state, by_number, unasked);
            apply_decisions(&mut state);
        }
        (state.branch(BranchId::named("1.4")).clone(), state.branch(BranchId::named("2.1")).clone())
    }

    #[test]
    fn by_default_a_branch_gets_the_leaders_last_files_and_the_best_but_no_context() {
        let (leader, fork) = leader_and_fork("");
        assert_eq!((fork.workspace, fork.best_score()), (leader.workspace, Some(4.0)));
        assert_eq!(fork.context.state_record, None);
    }

    #[test]
    fn without_a_flush_it_keeps_the_leaders_context() {
        let (leader, fork) = leader_and_fork("flush = false");
        assert_eq!(fork.workspace, leader.workspace);
        assert_eq!(fork.context.state_record.unwrap(), leader.context.state_record.unwrap());
    }

    #[test]
    fn best_gives_the_files_of_the_best_submission() {
        let (_, fork) = leader_and_fork("inherit = 'best'");
        assert_eq!((fork.workspace, fork.best_score()), (Submission::simulated(&[4.0]).snapshot, Some(4.0)));
    }

    #[test]
    fn nothing_gives_the_starting_solution() {
        let (_, fork) = leader_and_fork("inherit = 'nothing'");
        assert_eq!((fork.workspace, fork.best_score()), (Submission::simulated(&[0.0]).snapshot, Some(0.0)));
    }
}

mod set_aside {
    use super::*;
    use crate::search::strategies::rounds::Rounds;

    #[test]
    fn the_next_best_branch_takes_over_from_a_leader_that_is_set_aside() {
        let mut state = bundled("fork-and-flush", 100, &[0.0]);
        apply_decisions(&mut state);
        for _ in 0..4 {
            finish_oldest_job(&mut state, by_number, unasked);
        }
        apply_decisions(&mut state);
        assert_eq!(leaders(&state), ["1.4"]);
        fail_oldest_job(&mut state);
        apply_decisions(&mut state);
        assert_eq!(leaders(&state), ["1.3"]);
    }

    #[test]
    fn the_run_stops_with_the_cause_if_a_whole_round_is_set_aside() {
        let mut state = bundled("fork-and-flush", 100, &[0.0]);
        apply_decisions(&mut state);
        for _ in 0..4 {
            fail_oldest_job(&mut state);
        }
        assert_eq!(decide(&state, &Rounds).err().unwrap().to_string(), "no credit");
    }

    #[test]
    fn a_lone_leader_that_is_set_aside_brings_the_next_flush_forward() {
        let mut state = bundled("flush-only", 100, &[0.0]);
        apply_decisions(&mut state);
        finish_oldest_job(&mut state, by_number, unasked);
        apply_decisions(&mut state);
        fail_oldest_job(&mut state);
        apply_decisions(&mut state);
        assert_eq!(turns_taken(&state), [6, 0]);
    }
}
