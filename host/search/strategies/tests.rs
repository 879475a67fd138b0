//! Each strategy's mechanism, on simulated runs.

use super::advisor::new_direction;
use crate::journal::{Answer, Asker, Branch, Event, Files, Job, Question, RunState, Submission};
use crate::search::engine::decide;
use crate::search::{load_policy, parse_policy};

/// Drives a run to its end. `work` gives the case scores of what a branch submits in one turn.
fn simulate(
    mut state: RunState,
    mut work: impl FnMut(&Branch) -> Vec<f64>,
    mut answer: impl FnMut(&Question, &RunState) -> Answer,
) -> RunState {
    let strategy = super::of(&state.plan.policy).unwrap();
    loop {
        while let Some(event) = decide(&state, strategy).unwrap() {
            state.simulate(event);
        }
        match state.graph.under_way.front().copied() {
            None => return state,
            Some(Job::Question(place)) => {
                let answer = answer(&state.graph.inquiries[place].question, &state);
                state.simulate(Event::Answered {
                    asker: Asker::Strategy(place),
                    answer,
                    usage: None,
                    reported_cost: None,
                });
            }
            Some(Job::Branch(place)) => {
                while Some(state.branches[place].spent.turns) < state.branches[place].share.turns {
                    let branch = &state.branches[place];
                    state.simulate_turn(branch.id, vec![Submission::simulated(&work(branch))]);
                }
            }
        }
        state.simulate_showing();
    }
}

fn bundled(name: &str, turns: u64, start: &[f64]) -> RunState {
    RunState::simulated(load_policy(name).unwrap(), turns, start)
}

/// With branches of one turn, one at a time.
fn stepwise(strategy: &str, turns: u64, start: &[f64]) -> RunState {
    let islands = if strategy == "evolve" { "\nislands = 4" } else { "" };
    let policy = format!("strategy = '{strategy}'\nbranches = 1\nbranch_turns = 1{islands}");
    RunState::simulated(parse_policy("", policy.as_bytes()).unwrap(), turns, start)
}

fn unasked(_: &Question, _: &RunState) -> Answer {
    panic!("this strategy asks nothing")
}

fn inherited(state: &RunState, branch: &Branch) -> f64 {
    state.submission_or_start(branch.start.parent).score.unwrap()
}

fn one_better(branch: &Branch) -> Vec<f64> {
    vec![branch.best_score().unwrap() + 1.0]
}

fn labelled(state: &RunState, name: &str, value: &str) -> usize {
    state.branches.iter().filter(|branch| branch.start.labels.get(name).is_some_and(|it| it == value)).count()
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
fn sample_starts_every_try_from_the_start_and_spends_the_budget_to_the_turn() {
    let state = simulate(bundled("sample", 43, &[0.0]), one_better, unasked);
    assert!(state.branches.iter().all(|branch| branch.start.parent.is_none()));
    assert_eq!(Vec::from_iter(state.branches.iter().map(|branch| branch.spent.turns)), [8, 8, 8, 8, 8, 3]);
}

#[test]
fn all_of_a_policys_branches_get_under_way_even_if_their_largest_shares_would_not_fit() {
    let policy = parse_policy("", b"strategy = 'sample'\nbranches = 16\nbranch_share = 0.25").unwrap();
    let mut state = RunState::simulated(policy, 64, &[0.0]);
    while let Some(event) = decide(&state, super::of(&state.plan.policy).unwrap()).unwrap() {
        state.simulate(event);
    }
    assert_eq!(Vec::from_iter(state.branches.iter().map(|branch| branch.share.turns)), [Some(4); 16]);
}

#[test]
fn the_last_turn_is_not_spent_on_advice() {
    let state = simulate(bundled("advisor", 37, &[0.0]), one_better, |_, _| Answer::Text(String::new()));
    assert_eq!((state.graph.inquiries.len(), state.spent.turns), (1, 37));
}

#[test]
fn forget_gives_each_generation_only_the_needed_files_of_the_best() {
    let needed = Submission::simulated(&[-1.0]).snapshot;
    let state = simulate(bundled("forget", 72, &[0.0]), one_better, |_, _| Answer::Files(needed));
    assert_eq!(
        Vec::from_iter(state.branches.iter().map(|it| inherited(&state, it))),
        [[0.0; 4], [6.0; 4], [12.0; 4]].concat()
    );
    assert!(state.branches[4..].iter().all(|branch| branch.start.files == Files::Only(needed)));
}

#[test]
fn a_lane_builds_on_its_own_best_until_the_advisor_turns_it() {
    let mut ledgers = Vec::new();
    // The first lane gains much, the second little, and the third crashes.
    let work = |branch: &Branch| match branch.start.group {
        2 => Vec::new(),
        lane => vec![branch.best_score().unwrap() + [10.0, 1.0][lane]],
    };
    let state = simulate(bundled("advisor", 48, &[0.0]), work, |question, _| {
        let Question::Model { text, .. } = question else { panic!() };
        ledgers.push(text.clone());
        Answer::Text(
            ["Lane 1: x\nLane 2: y\nLane 3: z", "Lane 1: keep\nLane 2: keep\nLane 3: w"][ledgers.len() - 1].into(),
        )
    });
    let starts = Vec::from_iter(state.branches.iter().map(|branch| inherited(&state, branch)));
    assert_eq!(starts, [0.0, 0.0, 0.0, 40.0, 4.0, 0.0, 80.0, 8.0, 0.0, 120.0, 12.0, 120.0]);
    assert!(ledgers[1].contains("- Now in lane 2: y\n  From 0 to 12 in 3 trials:\n  - gained: 4."), "{}", ledgers[1]);
    assert_eq!(ledgers[1].matches("crashed: none of its 4 submissions was valid").count(), 3);
}

#[test]
fn advice_is_understood_as_models_write_it() {
    let replies = [
        ("Lane 1: a\nLane 2: Try beam search.\n", Some("Try beam search.")),
        ("**Lane 2:** Try beam search.\r\n", Some("Try beam search.")),
        ("2. **LANE 2** – **Try beam search.**", Some("Try beam search.")),
        ("### Lane 2\n\nTry beam search.", Some("Try beam search.")),
        ("Lane 2 has stalled.\n\n- Lane 2: Try beam search.", Some("Try beam search.")),
        ("Lane 2: Keep a table of moves.", Some("Keep a table of moves.")),
        ("Lane 2: `keep` (it is gaining)", None),
        ("Lane 2 has stalled.", None),
        ("Lane 12: a\nLane 21: b", None),
    ];
    for (reply, direction) in replies {
        assert_eq!(new_direction(reply, 1).as_deref(), direction, "{reply}");
    }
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
fn pareto_draws_parents_by_how_many_cases_they_lead_on() {
    let mut programs = vec![vec![1.0, 1.0, 1.0, 9.0], vec![4.0, 4.0, 4.0, 0.0], vec![3.5, 3.5, 3.5, 8.0]];
    let state = simulate(stepwise("pareto", 400, &[0.0; 4]), |_| programs.pop().unwrap_or(vec![0.0; 4]), unasked);
    let children_of = |first_case: f64| {
        let is_child =
            |branch: &&Branch| state.submission_or_start(branch.start.parent).case_scores[0] == Some(first_case);
        Vec::from_iter(state.branches[3..].iter().filter(is_child))
    };
    // The best in all leads on no case.
    assert_eq!(children_of(3.5).len(), 0);
    assert!(children_of(1.0).len().abs_diff(100) < 25 && children_of(4.0).len().abs_diff(300) < 25);
    assert!(children_of(4.0)[0].start.brief.as_ref().unwrap().contains("these: d (9 against its 0)."));
}

#[test]
fn basins_forks_from_the_best_of_each_basin_and_once_from_the_start() {
    // Each branch of the first round climbs in a hundred of its own, and the first two hundreds are one basin.
    let work = |branch: &Branch| vec![branch.best_score().unwrap().max(100.0 * branch.id.seed_parts()[1] as f64) + 1.0];
    let state = simulate(bundled("basins", 100, &[0.0]), work, |question, state| {
        let Question::Basins(programs) = question else { panic!() };
        let score_of = |files| state.graph.programs.iter().find(|it| it.submission.snapshot == files).unwrap().merit;
        Answer::Basins(programs.iter().map(|files| (score_of(*files) as usize / 100).max(1)).collect())
    });
    assert_eq!(Vec::from_iter(state.branches[4..8].iter().map(|it| inherited(&state, it))), [315.0, 206.0, 106.0, 0.0]);
}
