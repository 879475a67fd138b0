//! Adaptive branching Monte Carlo tree search (AB-MCTS-A). From the root down, Thompson sampling chooses at each node
//! between a new child (wider) and going on to one of its children (deeper). It chooses the model too.

use rand::RngExt;
use rand_distr::StudentT;

use super::Strategy;
use crate::common::Result;
use crate::journal::{Decision, Files, Graph, NewBranch};
use crate::search::view::{Random, View};

/// The variance of the prior on rewards. The prior is normal and inverse chi-squared, with a mean of 0 and the weight
/// of one reward.
const PRIOR_VARIANCE: f64 = 0.1;

pub(super) struct Tree;

impl Strategy for Tree {
    fn next(&self, view: &View<'_>, random: &mut Random) -> Result<Vec<Decision>> {
        let Some(branch) = view.vacancy() else { return Ok(Vec::new()) };
        let graph = view.graph;
        let evidence = Evidence::of(graph);
        let models = view.usable_models().into_iter().map(|model| (model, evidence.by_model[model]));
        let branch = NewBranch { model: most_promising(models, random).unwrap_or(branch.model), ..branch };
        let Some(node) = evidence.descend(random).map(|index| &graph.nodes[index]) else {
            return Ok(vec![Decision::Start(branch)]);
        };
        Ok(vec![Decision::Start(match graph.program(node.own_best) {
            Some(program) => view.child_of(Some(program), branch),
            // If a try found nothing valid, its child continues from the try's files, to fix them.
            None => NewBranch {
                parent: node.start.parent,
                files: Files::Workspace { of: node.id, keeps_context: false },
                round: node.start.round + 1,
                ..branch
            },
        })])
    }
}

/// The rewards that the search has seen. A reward runs from 0 for the worst try, or for the start if that is better, to 1
/// for the best. A try with nothing valid gets 0.
struct Evidence {
    /// One for each node, and a last one for the root.
    by_node: Vec<NodeRewards>,
    by_model: Vec<Rewards>,
}

#[derive(Clone, Copy, Default)]
struct NodeRewards {
    /// The node's own reward, and the rewards of all nodes below it.
    all: Rewards,
    /// The rewards of the node's children, which a new child would be like.
    wider: Rewards,
    /// The rewards of all nodes below the node's children.
    deeper: Rewards,
    /// With `next_sibling`, this links the node's children into a list. Both are indices of nodes.
    first_child: Option<u32>,
    next_sibling: Option<u32>,
}

impl Evidence {
    fn of(graph: &Graph) -> Self {
        let root = graph.nodes.len();
        let best = graph.best().map_or(0.0, |best| best.merit);
        // The scale begins at the worst try, since beside a start that is only a stub, every first draft would look
        // good and none would be refined.
        let own_bests = graph.nodes.iter().filter_map(|node| graph.program(node.own_best));
        let worst_try = own_bests.map(|program| program.merit).fold(best, f64::min);
        let worst = match graph.start() {
            Some(start) if start.merit < best => worst_try.max(start.merit),
            _ => worst_try,
        };
        let reward_for = |merit: f64| if best > worst { ((merit - worst) / (best - worst)).max(0.0) } else { 1.0 };
        let mut by_node = vec![NodeRewards::default(); root + 1];
        let mut by_model = vec![Rewards::default(); graph.set_aside_in_a_row.len()];
        // Children come after their parents, so each node is complete by the time that it is reached.
        for (index, node) in graph.nodes.iter().enumerate().rev().filter(|(_, node)| !node.is_under_way) {
            let own = Rewards::one(graph.program(node.own_best).map_or(0.0, |program| reward_for(program.merit)));
            let below = by_node[index].all;
            let parent = node.source.unwrap_or(root);
            by_node[index].all.add(own);
            by_node[index].next_sibling = by_node[parent].first_child.replace(index as u32);
            let parent = &mut by_node[parent];
            parent.wider.add(own);
            parent.deeper.add(below);
            parent.all.add(own);
            parent.all.add(below);
            let model = node.model % by_model.len();
            by_model[model].add(own);
        }
        Self { by_node, by_model }
    }

    /// Walks down from the root to the node that is to get a child. Returns the node's index, or `None` for the root.
    fn descend(&self, random: &mut Random) -> Option<usize> {
        let mut chosen = None;
        loop {
            let node = &self.by_node[chosen.unwrap_or(self.by_node.len() - 1)];
            if node.first_child.is_none() || node.wider.draw(random) >= node.deeper.draw(random) {
                return chosen;
            }
            let children = std::iter::successors(node.first_child, |child| self.by_node[*child as usize].next_sibling);
            chosen = most_promising(children.map(|child| (child as usize, self.by_node[child as usize].all)), random);
        }
    }
}

/// Thompson sampling: the choice whose mean reward is the highest in one draw from each posterior.
fn most_promising(choices: impl Iterator<Item = (usize, Rewards)>, random: &mut Random) -> Option<usize> {
    let draws = choices.map(|(choice, rewards)| (choice, rewards.draw(random)));
    draws.max_by(|(_, a), (_, b)| a.total_cmp(b)).map(|(choice, _)| choice)
}

/// All that the posterior needs to know of a set of rewards.
#[derive(Clone, Copy, Default)]
struct Rewards {
    count: f64,
    sum: f64,
    sum_of_squares: f64,
}

impl Rewards {
    fn one(reward: f64) -> Self {
        Self { count: 1.0, sum: reward, sum_of_squares: reward * reward }
    }

    fn add(&mut self, other: Self) {
        self.count += other.count;
        self.sum += other.sum;
        self.sum_of_squares += other.sum_of_squares;
    }

    /// A draw from the posterior of the mean reward, which is Student's t.
    fn draw(self, random: &mut Random) -> f64 {
        let weight = self.count + 1.0;
        let mean = self.sum / weight;
        let variance = (PRIOR_VARIANCE + self.sum_of_squares - self.sum * mean) / weight;
        let deviation: f64 = random.sample(StudentT::new(weight).expect("the weight is at least 1"));
        mean + deviation * (variance / weight).sqrt()
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;
    use crate::journal::{Branch, RunState, SubmissionId};
    use crate::search::simulation::{one_better, simulate, stepwise, unasked};

    /// The reward of each of these tries from the start. A try with no case scores is invalid.
    fn rewards(start: f64, tries: &[&[f64]]) -> Vec<f64> {
        let mut state = stepwise("tree", 100, &[start]);
        for case_scores in tries {
            state.simulate_branch(NewBranch::default(), case_scores);
        }
        Evidence::of(&state.graph).by_node[..tries.len()].iter().map(|node| node.all.sum).collect()
    }

    fn children(state: &RunState) -> impl Iterator<Item = (&Branch, &Branch)> {
        state.branches.iter().filter_map(|child| Some((child, state.branch(child.start.source()?))))
    }

    #[test]
    fn the_tree_grows_deep_where_refining_pays_and_wide_where_it_does_not() {
        let at_root = |work: &dyn Fn(&Branch) -> Vec<f64>| {
            let state = simulate(stepwise("tree", 200, &[0.0]), work, unasked);
            state.branches.iter().filter(|branch| branch.start.source().is_none()).count()
        };
        assert!(at_root(&one_better) < 40);
        // A first draft is far above this start, and each refinement adds a little.
        assert!(at_root(&|branch| vec![branch.best_score().unwrap().max(100.0) + 1.0]) < 40);
        assert!(at_root(&|branch| vec![if branch.start.source().is_none() { 1.0 } else { 0.0 }]) > 160);
    }

    #[test]
    fn rewards_run_from_the_worst_try_to_the_best() {
        assert_eq!(rewards(0.0, &[&[2.0], &[6.0], &[10.0], &[]]), [0.0, 0.5, 1.0, 0.0]);
    }

    #[test]
    fn rewards_run_from_the_start_if_that_is_better_than_the_worst_try() {
        assert_eq!(rewards(6.0, &[&[2.0], &[8.0], &[10.0]]), [0.0, 0.5, 1.0]);
    }

    #[test]
    fn children_speak_for_going_wider_and_their_descendants_for_going_deeper() {
        let mut state = stepwise("tree", 100, &[0.0]);
        state.simulate_branch(NewBranch::default(), &[0.0]);
        let branch = state.simulate_branch(NewBranch::default(), &[1.0]);
        state.simulate_branch(
            NewBranch { parent: Some(SubmissionId { branch, index: 0 }), ..NewBranch::default() },
            &[4.0],
        );
        let root = *Evidence::of(&state.graph).by_node.last().unwrap();
        assert_eq!((root.wider.count, root.wider.sum), (2.0, 0.25));
        assert_eq!((root.deeper.count, root.deeper.sum), (1.0, 1.0));
    }

    #[test]
    fn the_prior_counts_as_one_reward_of_0() {
        let three_ones = Rewards { count: 3.0, sum: 3.0, sum_of_squares: 3.0 };
        let mut random = Random::seed_from_u64(1);
        let mean = (0..10_000).map(|_| three_ones.draw(&mut random)).sum::<f64>() / 10_000.0;
        assert!((mean - 3.0 / 4.0).abs() < 0.02, "{mean}");
    }

    #[test]
    fn the_model_that_does_better_gets_most_branches() {
        for better in [0, 1] {
            let mut state = stepwise("tree", 100, &[0.0]);
            state.simulate_models(&["a", "b"]);
            let state = simulate(state, |branch| vec![if branch.start.model == better { 1.0 } else { -1.0 }], unasked);
            let count = state.branches.iter().filter(|branch| branch.start.model == better).count();
            assert!(count > 75, "{count}");
        }
    }

    #[test]
    fn a_child_is_one_generation_later_and_inherits_its_parents_best() {
        let state = simulate(stepwise("tree", 30, &[0.0]), one_better, unasked);
        assert!(children(&state).count() > 0);
        for (child, parent) in children(&state) {
            assert_eq!(child.start.round, parent.start.round + 1);
            assert_eq!(state.submission_or_start(child.start.parent).score, parent.own_best);
        }
    }

    #[test]
    fn the_child_of_a_try_with_nothing_valid_gets_that_trys_files() {
        let state = simulate(stepwise("tree", 30, &[0.0]), |_| Vec::new(), unasked);
        assert!(children(&state).count() > 0);
        for (child, parent) in children(&state) {
            assert!(child.start.files == Files::Workspace { of: parent.id, keeps_context: false });
        }
    }
}
