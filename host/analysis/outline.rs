//! The part of a run's graph that fits in a picture or on a screen.

use std::collections::BTreeSet;

use super::evenly;
use crate::journal::RunState;

/// A choice of a run's rounds and branches. Branches are given by their indices in the run.
pub(crate) struct Outline {
    /// The line of descent, oldest first: the branches whose files led to the best, and the branch that found the best.
    pub descent: Vec<usize>,
    /// The chosen rounds, in order.
    pub rounds: Vec<OutlinedRound>,
}

pub(crate) struct OutlinedRound {
    /// The round's index in the run.
    pub index: usize,
    /// The chosen branches, in the order in which they were started.
    pub branches: Vec<usize>,
}

impl Outline {
    /// Chooses up to `most_rounds` rounds, and up to `most_in_round` branches in each.
    ///
    /// In a round, the line of descent is chosen first, then the leader, the line's second parents, and the best
    /// others.
    pub fn of(state: &RunState, most_rounds: usize, most_in_round: usize) -> Self {
        let finder = state.best_id().and_then(|best| state.branch_index(best.branch));
        let mut descent = Vec::from_iter(std::iter::successors(finder, |index| state.graph.nodes[*index].source));
        descent.reverse();
        let second_parents = descent.iter().filter_map(|index| state.branches[*index].start.second_parent);
        let second_parents = BTreeSet::from_iter(second_parents.filter_map(|parent| state.branch_index(parent.branch)));

        let outlined = |index: usize| {
            let round = &state.rounds[index];
            let priority = |member: &usize| {
                let has_led = round.leader == Some(state.branches[*member].id);
                (descent.binary_search(member).is_ok(), has_led, second_parents.contains(member))
            };
            let is_better = |a: &usize, b: &usize| {
                state.plan.goal.prefers(state.branches[*a].own_best, state.branches[*b].own_best)
            };
            let mut branches = round.members.clone();
            branches.sort_by(|a, b| priority(b).cmp(&priority(a)).then(is_better(b, a).cmp(&is_better(a, b))));
            branches.truncate(most_in_round);
            branches.sort_unstable();
            OutlinedRound { index, branches }
        };
        let rounds = chosen_rounds(state, &descent, most_rounds).into_iter().map(outlined).collect();
        Self { descent, rounds }
    }

    pub fn is_in_descent(&self, index: usize) -> bool {
        self.descent.binary_search(&index).is_ok()
    }
}

/// The rounds of the line of descent, thinned if need be, and as many of the latest as there is room for.
fn chosen_rounds(state: &RunState, descent: &[usize], most: usize) -> BTreeSet<usize> {
    let of_descent = evenly(descent, most - most / 8).map(|index| state.branches[*index].start.round);
    let mut chosen = BTreeSet::from_iter(of_descent);
    for round in (0..state.rounds.len()).rev() {
        if chosen.len() >= most {
            break;
        }
        chosen.insert(round);
    }
    chosen
}
