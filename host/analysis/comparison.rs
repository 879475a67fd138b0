//! Compares arms, which are ways to run, by the best scores of their runs.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::statistics::{self, Estimate, SIGNIFICANCE, Strata};
use crate::common::{Context, Result, derive_seed};
use crate::journal::{RunId, RunState};
use crate::model::Money;
use crate::store::Store;
use crate::task::Goal;

const LOG_PREFIX: &str = "comparison-";
/// The same scores, summed in another order, give normalised means that differ by less than this.
const ROUNDING_ERROR: f64 = 1e-14;

/// What a finished run achieved and spent. `task` and `arm` are indices into the comparison's tasks and arms.
#[derive(Clone, Default)]
pub(crate) struct Outcome {
    pub task: usize,
    pub arm: usize,
    pub score: Option<f64>,
    pub held_out_score: Option<f64>,
    /// The task has held-out cases, and the run has no score on them.
    pub lacks_held_out: bool,
    pub turns: u64,
    pub tokens: u64,
    pub usd: Option<f64>,
    /// The metrics of the run's best submission.
    pub metrics: BTreeMap<String, f64>,
}

#[derive(Serialize)]
pub(crate) struct Comparison {
    /// A row for each task and arm, and then a row for each arm over all tasks.
    pub rows: Vec<Row>,
    /// The difference between each pair of arms over all tasks, from the best arm down.
    pub differences: Vec<Difference>,
}

#[derive(Serialize)]
pub(crate) struct Row {
    /// `None` in a row over all tasks.
    pub task: Option<String>,
    pub arm: String,
    pub runs: usize,
    /// How many runs have no valid submission. Such a run has no raw score, and a normalised score of 0.
    pub invalid: usize,
    pub raw: Option<Estimate>,
    pub held_out: Option<Estimate>,
    /// How many runs `held_out` leaves out.
    pub held_out_invalid: usize,
    pub mean_turns: f64,
    pub mean_tokens: f64,
    pub mean_usd: Option<f64>,
    /// Each metric's mean over the runs that have the metric.
    pub mean_metrics: BTreeMap<String, f64>,
    /// The score on a scale from 0 for the task's worst run of any arm to 1 for its best.
    pub normalised: Estimate,
}

#[derive(Serialize)]
pub(crate) struct Difference {
    pub better: String,
    pub worse: String,
    /// The difference between the two arms' normalised means.
    pub difference: f64,
    pub interval: Option<[f64; 2]>,
    /// The p-value of a permutation test, corrected for the number of pairs.
    pub p: f64,
    pub within_noise: bool,
}

impl Outcome {
    pub fn of(state: &RunState, task: usize, arm: usize) -> Self {
        let best = state.best();
        let held_out_score = best.and_then(|best| best.held_out_score);
        Self {
            task,
            arm,
            score: best.and_then(|best| best.score),
            held_out_score,
            lacks_held_out: state.plan.has_held_out && held_out_score.is_none(),
            turns: state.spent.turns,
            tokens: state.spent.tokens,
            usd: state.is_priced().then(|| Money(state.spent.nanodollars).dollars()),
            metrics: best.map(|best| best.measured().clone()).unwrap_or_default(),
        }
    }
}

impl Comparison {
    /// Compares the arms. Each pair of a task and an arm must have at least one outcome.
    pub fn new(tasks: &[(String, Goal)], arms: &[String], outcomes: &[Outcome]) -> Self {
        // By arm, then by task, then by run.
        let mut normalised = vec![Vec::new(); arms.len()];
        for (task, (_, goal)) in tasks.iter().enumerate() {
            for (arm, by_task) in normalised.iter_mut().enumerate() {
                by_task.push(normalised_scores(outcomes, task, arm, *goal));
            }
        }
        let mut rows = Vec::new();
        for (task, (task_name, _)) in tasks.iter().enumerate() {
            for (arm, arm_name) in arms.iter().enumerate() {
                let runs = Vec::from_iter(runs_of(outcomes, task, arm));
                rows.push(Row::of_task(task_name, arm_name, &runs, &normalised[arm][task..=task]));
            }
        }
        for (arm, arm_name) in arms.iter().enumerate() {
            let runs = Vec::from_iter((0..tasks.len()).flat_map(|task| runs_of(outcomes, task, arm)));
            rows.push(Row::of_arm(arm_name, &runs, &normalised[arm]));
        }
        Self { rows, differences: differences(arms, &normalised) }
    }
}

impl Row {
    /// The row of an arm's runs, without the raw scores and metrics, which cannot be compared between tasks.
    fn of_arm(arm: &str, runs: &[&Outcome], normalised: &Strata) -> Self {
        let count = runs.len() as f64;
        Self {
            task: None,
            arm: arm.into(),
            runs: runs.len(),
            invalid: runs.iter().filter(|run| run.score.is_none()).count(),
            raw: None,
            held_out: None,
            held_out_invalid: runs.iter().filter(|run| run.lacks_held_out).count(),
            mean_turns: runs.iter().map(|run| run.turns).sum::<u64>() as f64 / count,
            mean_tokens: runs.iter().map(|run| run.tokens).sum::<u64>() as f64 / count,
            mean_usd: runs.iter().map(|run| run.usd).sum::<Option<f64>>().map(|sum| sum / count),
            mean_metrics: BTreeMap::new(),
            normalised: statistics::estimate(normalised),
        }
    }

    /// The row of an arm's runs of one task.
    fn of_task(task: &str, arm: &str, runs: &[&Outcome], normalised: &Strata) -> Self {
        Self {
            task: Some(task.into()),
            raw: estimate_if_any(runs.iter().filter_map(|run| run.score).collect()),
            held_out: estimate_if_any(runs.iter().filter_map(|run| run.held_out_score).collect()),
            mean_metrics: mean_metrics(runs),
            ..Self::of_arm(arm, runs, normalised)
        }
    }
}

fn runs_of(outcomes: &[Outcome], task: usize, arm: usize) -> impl Iterator<Item = &Outcome> {
    outcomes.iter().filter(move |run| run.task == task && run.arm == arm)
}

/// The scores of an arm's runs of a task, from 0 for the task's worst run of any arm to 1 for its best.
fn normalised_scores(outcomes: &[Outcome], task: usize, arm: usize, goal: Goal) -> Vec<f64> {
    let merit_of = |run: &Outcome| run.score.map(|score| goal.gain(score, 0.0));
    let merits = Vec::from_iter(outcomes.iter().filter(|run| run.task == task).filter_map(merit_of));
    let low = merits.iter().copied().fold(f64::INFINITY, f64::min);
    let high = merits.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let scores = runs_of(outcomes, task, arm).map(|run| match merit_of(run) {
        None => 0.0,
        Some(merit) if high > low => (merit - low) / (high - low),
        Some(_) => 1.0,
    });
    scores.collect()
}

fn estimate_if_any(scores: Vec<f64>) -> Option<Estimate> {
    if scores.is_empty() { None } else { Some(statistics::estimate(&[scores])) }
}

/// Stores a comparison for the dashboard. It replaces a stored comparison that differs only in its seeds.
pub(crate) fn keep_comparison(store: &Store, comparison: &Value) -> Result<()> {
    let first_runs = comparison["runs"].as_array().into_iter().flatten().filter(|run| run["seed"] == 0);
    let identity = json!(Vec::from_iter(first_runs.map(|run| &run["run"]))).to_string();
    let log = format!("{LOG_PREFIX}{:08x}", derive_seed(&[identity.as_bytes()]) >> 32);
    let record = comparison.to_string();
    if store.last_record(&log)?.as_ref() == Some(&record) { Ok(()) } else { store.append(&log, &record) }
}

/// The stored comparisons, by their ids.
pub(crate) fn kept_comparisons(store: &Store) -> Result<BTreeMap<String, Value>> {
    let mut comparisons = BTreeMap::new();
    for log in store.log_names()? {
        let Some(id) = log.strip_prefix(LOG_PREFIX) else { continue };
        let record = store.last_record(&log)?.unwrap_or_default();
        let comparison = serde_json::from_str(&record).or_failed(|| "cannot read a stored comparison")?;
        comparisons.insert(id.to_owned(), comparison);
    }
    Ok(comparisons)
}

/// Removes the stored comparisons of which no run is left.
pub(crate) fn remove_orphaned_comparisons(store: &Store) -> Result<()> {
    let runs = RunId::all(store)?;
    let mut orphans = store.log_names()?;
    orphans.retain(|log| log.starts_with(LOG_PREFIX) && !compares_any_of(store, log, &runs));
    store.remove_logs(&orphans)
}

/// Whether the comparison in a log has any of these runs. A comparison that cannot be read has none.
fn compares_any_of(store: &Store, log: &str, runs: &[RunId]) -> bool {
    let Ok(Some(record)) = store.last_record(log) else { return false };
    let Ok(comparison) = serde_json::from_str::<Value>(&record) else { return false };
    let Some(compared) = comparison["runs"].as_array() else { return false };
    compared.iter().any(|run| runs.iter().any(|id| run["run"] == id.to_string()))
}

fn mean_metrics(runs: &[&Outcome]) -> BTreeMap<String, f64> {
    let mean =
        |name| statistics::mean_of_means(&[runs.iter().filter_map(|run| run.metrics.get(name).copied()).collect()]);
    runs.iter().flat_map(|run| run.metrics.keys()).map(|name| (name.clone(), mean(name))).collect()
}

/// The difference between each pair of arms. `normalised` has the scores by arm, then by task, then by run.
fn differences(arms: &[String], normalised: &[Vec<Vec<f64>>]) -> Vec<Difference> {
    let mean = |arm: usize| statistics::mean_of_means(&normalised[arm]);
    let mut ranked = Vec::from_iter(0..arms.len());
    ranked.sort_by(|a, b| mean(*b).total_cmp(&mean(*a)));
    let mut pairs = Vec::new();
    let mut p_values = Vec::new();
    for (rank, &better) in ranked.iter().enumerate() {
        for &worse in &ranked[rank + 1..] {
            pairs.push((better, worse));
            p_values.push(statistics::permutation_p(&normalised[better], &normalised[worse]));
        }
    }
    let mut differences = Vec::new();
    for ((better, worse), p) in pairs.into_iter().zip(statistics::holm_adjusted(&p_values)) {
        let interval = statistics::interval_of_difference(&normalised[better], &normalised[worse]);
        let lead = mean(better) - mean(worse);
        differences.push(Difference {
            better: arms[better].clone(),
            worse: arms[worse].clone(),
            difference: if lead < ROUNDING_ERROR { 0.0 } else { lead },
            interval,
            p,
            within_noise: p >= SIGNIFICANCE || interval.is_some_and(|[low, _]| low <= 0.0),
        });
    }
    differences
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compare(goal: Goal, scores: [&[Option<f64>]; 2]) -> Comparison {
        let outcomes = (0..).zip(scores).flat_map(|(arm, scores)| {
            scores.iter().map(move |score| Outcome { arm, score: *score, ..Outcome::default() })
        });
        Comparison::new(&[("task".into(), goal)], &["a".into(), "b".into()], &Vec::from_iter(outcomes))
    }

    #[test]
    fn scores_are_scaled_towards_the_goal_and_an_invalid_run_counts_as_the_worst() {
        let comparison = compare(Goal::Minimize, [&[Some(10.0), Some(20.0)], &[Some(50.0), None]]);
        let means: Vec<_> =
            comparison.rows.iter().map(|row| (row.raw.map(|raw| raw.mean), row.normalised.mean)).collect();
        assert_eq!(means, [(Some(15.0), 0.875), (Some(50.0), 0.0), (None, 0.875), (None, 0.0)]);
        assert_eq!((comparison.rows[1].invalid, comparison.differences[0].better.as_str()), (1, "a"));
    }

    #[test]
    fn the_same_scores_in_another_order_are_a_tie() {
        let scores = [0.0, 1.0, 2.0, 3.0, 7.0, 10.0].map(Some);
        for shift in 1..scores.len() {
            let mut reordered = scores;
            reordered.rotate_left(shift);
            assert_eq!(compare(Goal::Maximize, [&scores, &reordered]).differences[0].difference, 0.0);
        }
    }

    #[test]
    fn a_difference_is_beyond_noise_only_if_it_is_clear() {
        let runs = |first: u32| Vec::from_iter((first..first + 8).map(|score| Some(f64::from(score))));
        let within_noise = |shift| compare(Goal::Maximize, [&runs(0), &runs(shift)]).differences[0].within_noise;
        assert_eq!([0, 1, 6].map(within_noise), [true, true, false]);
    }
}
