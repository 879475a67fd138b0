//! Drives simulated runs, with no threads, agent or task, for the tests of the strategies.

use super::engine::decide;
use super::policy::{load_policy, parse_policy};
use super::strategies;
use crate::journal::{Answer, Asker, Branch, Event, Job, Question, RunState, Submission};

/// A run of a bundled policy, with a budget of `turns`, from a start with these case scores.
pub(super) fn bundled(name: &str, turns: u64, start: &[f64]) -> RunState {
    RunState::simulated(load_policy(name).unwrap(), turns, start)
}

/// Like [`bundled`], but with the text of a policy's file.
pub(super) fn with_policy(text: &str, turns: u64, start: &[f64]) -> RunState {
    RunState::simulated(parse_policy("", text.as_bytes()).unwrap(), turns, start)
}

/// Like [`bundled`], but with branches of one turn, one at a time.
pub(super) fn stepwise(strategy: &str, turns: u64, start: &[f64]) -> RunState {
    let islands = if strategy == "evolve" { "\nislands = 4" } else { "" };
    with_policy(&format!("strategy = '{strategy}'\nbranches = 1\nbranch_turns = 1{islands}"), turns, start)
}

/// Drives a run to its end. `work` gives the case scores of what a branch submits in one turn, and `answer` answers the
/// strategy's questions.
pub(super) fn simulate(
    mut state: RunState,
    mut work: impl FnMut(&Branch) -> Vec<f64>,
    mut answer: impl FnMut(&Question, &RunState) -> Answer,
) -> RunState {
    apply_decisions(&mut state);
    while !state.graph.under_way.is_empty() {
        finish_oldest_job(&mut state, &mut work, &mut answer);
        apply_decisions(&mut state);
    }
    state
}

/// Asks the run's strategy until it decides nothing, and applies its decisions.
pub(super) fn apply_decisions(state: &mut RunState) {
    let strategy = strategies::of(&state.plan.policy).unwrap();
    while let Some(event) = decide(state, strategy).unwrap() {
        state.simulate(event);
    }
}

/// Does the oldest job, and shows its result. `work` and `answer` are as for [`simulate`].
pub(super) fn finish_oldest_job(
    state: &mut RunState,
    mut work: impl FnMut(&Branch) -> Vec<f64>,
    mut answer: impl FnMut(&Question, &RunState) -> Answer,
) {
    let strategy = strategies::of(&state.plan.policy).unwrap();
    match state.graph.under_way[0] {
        Job::Question(index) => {
            let answer = answer(&state.graph.questions[index].question, state);
            state.simulate(Event::Answered { asker: Asker::Strategy(index), answer, usage: None, reported_cost: None });
        }
        Job::Branch(index) => {
            let share = state.branches[index].share.turns.unwrap();
            while state.branches[index].spent.turns < share && !strategy.interrupts(state) {
                let branch = &state.branches[index];
                state.simulate_turn(branch.id, vec![Submission::simulated(&work(branch))]);
            }
        }
    }
    state.simulate_showing();
}

/// Sets the oldest job's branch aside before it has taken a turn, and shows that result.
pub(super) fn fail_oldest_job(state: &mut RunState) {
    let Job::Branch(index) = state.graph.under_way[0] else { panic!("the oldest job is a question") };
    state.simulate_setting_aside(state.branches[index].id);
    state.simulate_showing();
}

/// The `answer` for a strategy that must ask nothing.
pub(super) fn unasked(_: &Question, _: &RunState) -> Answer {
    panic!("this strategy asks nothing")
}

/// The `work` of a branch that gains 1 in each turn.
pub(super) fn one_better(branch: &Branch) -> Vec<f64> {
    vec![branch.best_score().unwrap() + 1.0]
}

/// The score that each branch inherited, in the order in which the branches were started.
pub(super) fn inherited_scores(state: &RunState) -> Vec<f64> {
    state.branches.iter().map(|branch| state.submission_or_start(branch.start.parent).score.unwrap()).collect()
}

/// How many turns each branch has taken, in the order in which the branches were started.
pub(super) fn turns_taken(state: &RunState) -> Vec<u64> {
    state.branches.iter().map(|branch| branch.spent.turns).collect()
}
