//! The schedule of Fork-and-Flush, but a round's branches start from the best program of each basin of the map, and
//! not all from the leader. So an idea that is behind for now is worked on further.

use std::collections::HashSet;

use super::Strategy;
use super::rounds::{self, Step};
use crate::analysis::{SAMPLES_PER_RUN, evenly};
use crate::common::Result;
use crate::journal::{Answer, Decision, Graph, Limit, NewBranch, Program, Question, RunState};
use crate::search::view::{Random, View};

const DEFAULT_FRESH_BRANCHES: u32 = 1;

pub(super) struct Basins;

impl Strategy for Basins {
    fn next(&self, view: &View<'_>, _: &mut Random) -> Result<Vec<Decision>> {
        let Some(state) = view.at_rest() else { return Ok(Vec::new()) };
        let branches = match rounds::next_step(state)? {
            Step::Fork(cause) => rounds::new_round(state, cause),
            Step::Continue(decisions) => return Ok(decisions),
        };
        if view.graph.nodes.is_empty() {
            return Ok(branches.into_iter().map(Decision::Start).collect());
        }
        // A fork takes two calls: the first asks for the programs' basins, and the second finds the answer.
        let programs = programs_to_map(view.graph);
        let Some(Answer::Basins(basins)) = view.graph.fresh_answer() else {
            let question = Question::Basins(programs.iter().map(|program| program.submission.snapshot).collect());
            return Ok(vec![Decision::Ask { question, share: Limit::default() }]);
        };
        let parents = best_of_each_basin(&programs, basins);
        let fresh_count = view.policy.fresh_branches.unwrap_or(DEFAULT_FRESH_BRANCHES) as usize;
        let inheriting_count = if parents.is_empty() { 0 } else { branches.len().saturating_sub(fresh_count).max(1) };
        let branches = branches.into_iter().enumerate().map(|(index, branch)| {
            if index < inheriting_count {
                let basin = index % parents.len();
                NewBranch { parent: parents[basin].id, ..branch }.labelled("basin", basin + 1)
            } else {
                NewBranch { brief: Some(include_str!("briefs/fresh.md").trim_end().into()), ..branch }
                    .labelled("basin", "new")
            }
        });
        Ok(branches.map(Decision::Start).collect())
    }

    fn interrupts(&self, state: &RunState) -> bool {
        rounds::should_fork_early(state)
    }
}

/// The different programs to map: the best, the bests of branches, and others from the whole run.
fn programs_to_map(graph: &Graph) -> Vec<&Program> {
    let most = usize::from(SAMPLES_PER_RUN);
    let of_branches = evenly(&graph.nodes, most / 2).filter_map(|node| graph.program(node.own_best));
    let all = graph.best().into_iter().chain(of_branches).chain(evenly(&graph.programs, most / 2));
    let mut seen = HashSet::new();
    all.filter(|program| seen.insert(program.submission.snapshot)).collect()
}

/// The best program of each basin, with the best basin first. `basins` has each program's basin.
fn best_of_each_basin<'a>(programs: &[&'a Program], basins: &[usize]) -> Vec<&'a Program> {
    let mut ranked = Vec::from_iter(programs.iter().zip(basins));
    ranked.sort_by(|(a, _), (b, _)| b.merit.total_cmp(&a.merit));
    let mut seen = HashSet::new();
    ranked.into_iter().filter(|(_, basin)| seen.insert(**basin)).map(|(program, _)| *program).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::journal::Branch;
    use crate::search::simulation::{bundled, inherited_scores, one_better, simulate, unasked, with_policy};

    /// The `work` by which each branch of the first round climbs in a hundred of its own, by 1 in each turn.
    fn climb(branch: &Branch) -> Vec<f64> {
        let [_, index] = branch.id.seed_parts();
        vec![branch.best_score().unwrap().max(100.0 * index as f64) + 1.0]
    }

    /// Answers a question about basins, with a function from a program's score to its basin.
    fn basins_by_score(question: &Question, state: &RunState, basin_of: fn(usize) -> usize) -> Answer {
        let Question::Basins(programs) = question else { panic!("it asks only for basins") };
        let program_with = |files| state.graph.programs.iter().find(|program| program.submission.snapshot == files);
        Answer::Basins(programs.iter().map(|files| basin_of(program_with(*files).unwrap().merit as usize)).collect())
    }

    /// Two rounds of four branches. The first round's bests are 6, 106, 206 and, after the leader's 26 more turns, 332.
    fn two_rounds(fresh_branches: u32, basin_of: fn(usize) -> usize) -> RunState {
        let policy = format!("strategy = 'basins'\nfork_points = [0.0, 0.5]\nfresh_branches = {fresh_branches}");
        simulate(with_policy(&policy, 100, &[0.0]), climb, |question, state| basins_by_score(question, state, basin_of))
    }

    #[test]
    fn basins_forks_from_the_best_of_each_basin_and_once_from_the_start() {
        // The first two hundreds are one basin.
        let answer =
            |question: &Question, state: &RunState| basins_by_score(question, state, |score| (score / 100).max(1));
        let state = simulate(bundled("basins", 100, &[0.0]), climb, answer);
        assert_eq!(inherited_scores(&state)[4..8], [315.0, 206.0, 106.0, 0.0]);
    }

    #[test]
    fn more_branches_than_basins_are_dealt_out_again_from_the_best_basin() {
        let state = two_rounds(1, |score| score / 200);
        assert_eq!(inherited_scores(&state)[4..], [332.0, 106.0, 332.0, 0.0]);
        let labels = Vec::from_iter(state.branches[4..].iter().map(|branch| branch.start.labels["basin"].as_str()));
        assert_eq!(labels, ["1", "2", "1", "new"]);
    }

    #[test]
    fn the_last_branches_go_back_to_the_start_and_only_they_are_told_to_start_anew() {
        let state = two_rounds(2, |score| score / 100);
        assert_eq!(inherited_scores(&state)[4..], [332.0, 206.0, 0.0, 0.0]);
        let is_briefed = Vec::from_iter(state.branches[4..].iter().map(|branch| branch.start.brief.is_some()));
        assert_eq!(is_briefed, [false, false, true, true]);
        assert_eq!(inherited_scores(&two_rounds(0, |score| score / 100))[4..], [332.0, 206.0, 106.0, 6.0]);
    }

    #[test]
    fn the_first_round_has_nothing_to_map() {
        let state = simulate(with_policy("strategy = 'basins'\nfork_points = [0.0]", 100, &[0.0]), climb, unasked);
        assert_eq!(inherited_scores(&state), [0.0; 4]);
    }

    #[test]
    fn it_forks_on_stagnation_as_rounds_do() {
        let policy = "strategy = 'basins'\n[stagnation]\npatience = 0.5\nmin_gain = 0.1";
        let answer = |question: &Question, state: &RunState| basins_by_score(question, state, |_| 0);
        let state = simulate(with_policy(policy, 100, &[1.0]), |_| vec![1.0], answer);
        assert_eq!((state.branches[0].spent.turns, state.branches.len()), (50, 1 + 4));
    }

    #[test]
    fn a_long_run_maps_the_best_and_at_most_fifty_other_programs() {
        let state = simulate(bundled("sample", 800, &[0.0]), climb, unasked);
        let programs = programs_to_map(&state.graph);
        assert!((40..=51).contains(&programs.len()), "{}", programs.len());
        assert_eq!(programs[0].id, state.best_id());
    }

    #[test]
    fn a_program_that_was_submitted_twice_is_mapped_once() {
        // Each of four branches submits the scores 1 and 2.
        let state = simulate(bundled("best-of-4", 8, &[0.0]), one_better, unasked);
        assert_eq!(Vec::from_iter(programs_to_map(&state.graph).iter().map(|program| program.merit)), [2.0, 0.0, 1.0]);
    }
}
