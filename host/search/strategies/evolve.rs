//! Evolution on islands. As in AdaEvolve, an upper confidence bound on recent gains chooses the island. As in
//! ShinkaEvolve, a parent is drawn by its score and by how few children it has had, and is edited, rewritten or crossed.

use rand::RngExt;
use rand::seq::IndexedRandom;

use super::Strategy;
use crate::common::{Result, text};
use crate::journal::{Decision, Graph, NewBranch, Program};
use crate::search::view::{Random, View};

const DEFAULT_ISLANDS: usize = 2;
/// The weight of exploration in the upper confidence bound.
const EXPLORATION: f64 = 1.41;
/// What an island's gain counts for after each later child.
const DECAY: f64 = 0.9;
/// How many of an island's best programs can be parents. The weights are nearly equal above the median, so among all
/// programs, the best of a long run would hardly ever be drawn.
const POPULATION: usize = 20;
/// How steeply a parent's weight rises with its score.
const SELECTION_PRESSURE: f64 = 10.0;
/// The chance that a parent is another island's best. Its child then lives on the chosen island.
const MIGRATION: f64 = 0.05;
/// The chance that a child is told to rewrite its parent.
const REWRITE: f64 = 0.3;
/// The chance that a child is told to cross its parent with another. All other children are told to edit.
const CROSSOVER: f64 = 0.1;

pub(super) struct Evolve;

impl Strategy for Evolve {
    fn next(&self, view: &View<'_>, random: &mut Random) -> Result<Vec<Decision>> {
        let Some(branch) = view.vacancy() else { return Ok(Vec::new()) };
        let islands = Island::all(view.graph, view.policy.islands.unwrap_or(DEFAULT_ISLANDS));
        let home = choose_island(&islands);
        let population = population(view.graph, home);
        let mut branch = NewBranch { group: home, ..branch }.labelled("island", home + 1);

        let mut parent = draw_parent(&population, random);
        if islands.len() > 1 && random.random_bool(MIGRATION) {
            let other = (home + random.random_range(1..islands.len())) % islands.len();
            parent = islands[other].best;
            branch = branch.labelled("migrated from island", other + 1);
        }
        let branch = view.child_of(parent, branch);
        if parent.is_none() {
            return Ok(vec![Decision::Start(branch)]);
        }

        Ok(vec![Decision::Start(with_change(branch, population, random))])
    }
}

/// Draws whether a child is to edit its parent, rewrite it, or cross it with another program of `population`.
fn with_change(mut branch: NewBranch, mut population: Vec<&Program>, random: &mut Random) -> NewBranch {
    let roll = random.random::<f64>();
    let mut partner = None;
    if roll < CROSSOVER {
        population.retain(|other| other.id.is_some() && other.id != branch.parent);
        partner = draw_parent(&population, random);
    }
    let (change, brief) = match partner {
        Some(partner) => {
            let score = partner.submission.score.map(text::score).unwrap_or_default();
            ("crossover", include_str!("briefs/crossover.md").replace("{score}", &score))
        }
        None if roll >= 1.0 - REWRITE => ("rewrite", include_str!("briefs/rewrite.md").into()),
        None => ("edit", include_str!("briefs/edit.md").into()),
    };
    branch.second_parent = partner.and_then(|partner| partner.id);
    branch.brief = Some(brief.trim_end().into());
    branch.labelled("change", change)
}

#[derive(Clone, Copy)]
struct Island<'a> {
    best: Option<&'a Program>,
    /// How many branches the island has had, including those under way.
    children: u32,
    /// The decayed sum of the island's gains, each as a part of the whole run's gain.
    recent_gain: f64,
    /// The decayed count of the island's results.
    recent_results: f64,
}

impl<'a> Island<'a> {
    /// Works out the state of each of `count` islands from the results so far.
    fn all(graph: &'a Graph, count: usize) -> Vec<Self> {
        let first_merit = graph.programs.first().map_or(0.0, |program| program.merit);
        let whole_gain = graph.best().map_or(0.0, |best| best.merit - first_merit);
        let mut islands = vec![Self { best: graph.start(), children: 0, recent_gain: 0.0, recent_results: 0.0 }; count];
        for node in &graph.nodes {
            let island = &mut islands[node.group % count];
            island.children += 1;
            if node.is_under_way {
                continue;
            }
            let mut gain = 0.0;
            if let Some(child) = graph.program(node.own_best)
                && island.best.is_none_or(|best| child.merit > best.merit)
            {
                gain = (child.merit - island.best.map_or(first_merit, |best| best.merit))
                    / whole_gain.max(f64::MIN_POSITIVE);
                island.best = Some(child);
            }
            // Without the floor, a long run without gain would reach numbers so small that they are slow to compute with.
            island.recent_gain = (DECAY * island.recent_gain + gain.clamp(0.0, 1.0)).max(1e-12);
            island.recent_results = DECAY * island.recent_results + 1.0;
        }
        islands
    }
}

/// The index of the island with the highest upper confidence bound. An island that has had no child comes first.
fn choose_island(islands: &[Island<'_>]) -> usize {
    if let Some(unvisited) = islands.iter().position(|island| island.children == 0) {
        return unvisited;
    }
    let all_children = f64::from(islands.iter().map(|island| island.children).sum::<u32>());
    let bound = |index: &usize| {
        let island = &islands[*index];
        let exploration = EXPLORATION * (all_children.ln() / f64::from(island.children)).sqrt();
        island.recent_gain / island.recent_results.max(1.0) + exploration
    };
    (0..islands.len()).max_by(|a, b| bound(a).total_cmp(&bound(b))).unwrap_or(0)
}

/// An island's possible parents: the best `POPULATION` among the starting solution and the best program of each of the
/// island's branches. A tie goes to the older program.
fn population(graph: &Graph, island: usize) -> Vec<&Program> {
    let natives = graph.nodes.iter().filter(|node| node.group == island);
    let programs = natives.filter_map(|node| graph.program(node.own_best));
    let mut programs = Vec::from_iter(graph.start().into_iter().chain(programs));
    if programs.len() > POPULATION {
        programs.select_nth_unstable_by(POPULATION, |a, b| b.merit.total_cmp(&a.merit).then(a.node.cmp(&b.node)));
        programs.truncate(POPULATION);
        programs.sort_by_key(|program| program.node);
    }
    programs
}

/// Draws a program with the weight sigmoid(10 (score - median) / MAD) / (1 + children), where MAD is the median
/// absolute deviation of the scores.
fn draw_parent<'a>(population: &[&'a Program], random: &mut Random) -> Option<&'a Program> {
    let middle = median(population.iter().map(|program| program.merit))?;
    let spread = median(population.iter().map(|program| (program.merit - middle).abs()))?.max(f64::MIN_POSITIVE);
    let weight = |program: &&Program| {
        let advantage = (SELECTION_PRESSURE * ((program.merit - middle) / spread)).clamp(-40.0, 40.0);
        1.0 / (1.0 + (-advantage).exp()) / f64::from(1 + program.children)
    };
    population.choose_weighted(random, weight).ok().or(population.last()).copied()
}

/// The median or, of an even number of values, the lower of the middle two.
fn median(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values = Vec::from_iter(values);
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use rand::SeedableRng;

    use super::*;
    use crate::journal::{Branch, RunState, Submission};
    use crate::search::simulation::{one_better, simulate, stepwise, unasked};

    fn labelled(state: &RunState, name: &str, value: &str) -> usize {
        let has_label = |branch: &&Branch| branch.start.labels.get(name).is_some_and(|label| label == value);
        state.branches.iter().filter(has_label).count()
    }

    /// In what percentage of many draws each of three programs is drawn. They have the scores 1, 2 and 3.
    fn percent_drawn(children: [u32; 3]) -> [f64; 3] {
        let programs = [0, 1, 2].map(|index| {
            let merit = index as f64 + 1.0;
            let submission = Arc::new(Submission::simulated(&[merit]));
            Program { id: None, node: Some(index), merit, children: children[index], submission }
        });
        let mut random = Random::seed_from_u64(1);
        let mut percentages = [0.0; 3];
        for _ in 0..10_000 {
            percentages[draw_parent(&programs.each_ref(), &mut random).unwrap().node.unwrap()] += 0.01;
        }
        percentages
    }

    #[track_caller]
    fn assert_near(percentages: [f64; 3], expected: [f64; 3]) {
        assert!(
            percentages.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 2.0),
            "{percentages:?}"
        );
    }

    #[test]
    fn a_parents_weight_is_a_sigmoid_of_its_score() {
        // The median is 2 and the MAD is 1. So the weights are sigmoid(-10), sigmoid(0) and sigmoid(10): 0, 1/2 and 1.
        assert_near(percent_drawn([0, 0, 0]), [0.0, 33.3, 66.7]);
    }

    #[test]
    fn a_parents_weight_falls_with_its_children() {
        // The weights are now 0, 1/2 and 1/4.
        assert_near(percent_drawn([0, 0, 3]), [0.0, 66.7, 33.3]);
    }

    #[test]
    fn only_an_islands_best_twenty_programs_can_be_parents() {
        let mut state = stepwise("evolve", 100, &[0.0]);
        for score in 1..=25 {
            state.simulate_branch(NewBranch::default(), &[f64::from(score)]);
        }
        state.simulate_branch(NewBranch { group: 1, ..NewBranch::default() }, &[99.0]);
        let scores_on = |island| Vec::from_iter(population(&state.graph, island).iter().map(|program| program.merit));
        assert_eq!(scores_on(0), Vec::from_iter((6..=25).map(f64::from)));
        assert_eq!(scores_on(1), [0.0, 99.0]);
    }

    #[test]
    fn an_island_is_chosen_by_its_recent_gain_plus_a_bonus_for_few_children() {
        let island = |children, recent_gain| Island { best: None, children, recent_gain, recent_results: 1.0 };
        // The bonuses are 1.41 √(ln 10 / 8) = 0.756 and 1.41 √(ln 10 / 2) = 1.513, which differ by 0.757.
        assert_eq!(choose_island(&[island(8, 0.75), island(2, 0.0)]), 1);
        assert_eq!(choose_island(&[island(8, 0.76), island(2, 0.0)]), 0);
    }

    #[test]
    fn every_island_gets_a_child_before_any_gets_a_second() {
        let state = simulate(stepwise("evolve", 4, &[0.0]), one_better, unasked);
        assert_eq!(Vec::from_iter(state.branches.iter().map(|branch| branch.start.group)), [0, 1, 2, 3]);
    }

    #[test]
    fn evolve_gives_most_children_to_the_island_that_gains() {
        let work = |branch: &Branch| {
            if branch.start.group == 2 { vec![3.0_f64.powi(branch.id.seed_parts()[0] as i32)] } else { vec![0.0] }
        };
        let state = simulate(stepwise("evolve", 40, &[0.0]), work, unasked);
        let counts = ["1", "2", "3", "4"].map(|island| labelled(&state, "island", island));
        assert!([0, 1, 3].iter().all(|other| counts[2] > counts[*other]), "{counts:?}");
    }

    #[test]
    fn evolve_mixes_its_changes_and_keeps_to_its_islands_but_for_migrants() {
        let mut random = fastrand::Rng::with_seed(1);
        let work = |branch: &Branch| vec![branch.best_score().unwrap() + random.f64() - 0.5];
        let state = simulate(stepwise("evolve", 1000, &[0.0]), work, unasked);
        for (change, expected) in [("edit", 600), ("rewrite", 300), ("crossover", 100)] {
            assert!(labelled(&state, "change", change).abs_diff(expected) < 45, "{change}");
        }
        let mut migrants = 0;
        for branch in &state.branches {
            let is_foreign =
                branch.start.source().is_some_and(|source| state.branch(source).start.group != branch.start.group);
            assert!(!is_foreign || branch.start.labels.contains_key("migrated from island"));
            assert_eq!(branch.second_parent.is_some(), branch.start.labels["change"] == "crossover");
            migrants += usize::from(is_foreign);
        }
        assert!((25..75).contains(&migrants), "{migrants}");
        assert!(state.best().unwrap().score > Some(1.5));
    }

    #[test]
    fn evolve_keeps_climbing_in_a_long_run() {
        let mut random = fastrand::Rng::with_seed(1);
        let work = |branch: &Branch| vec![branch.best_score().unwrap() + random.f64() - 0.5];
        let state = simulate(stepwise("evolve", 3000, &[0.0]), work, unasked);
        assert!(state.best().unwrap().score > Some(20.0), "{:?}", state.best().unwrap().score);
    }
}
