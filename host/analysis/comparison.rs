//! Compares arms, which are ways to run, by the best scores of their runs.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::statistics::{self, Estimate, SIGNIFICANCE};
use crate::common::{Context, Result, derive_seed};
use crate::journal::{RunId, RunState};
use crate::model::Money;
use crate::store::Store;
use crate::task::Goal;

const LOG_PREFIX: &str = "comparison-";
/// The same scores, summed in another order, give normalised means that differ by less than this.
const ROUNDING_ERROR: f64 = 1e-14;

/// A finished run.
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
    /// Those of its best submission.
    pub metrics: BTreeMap<String, f64>,
}

#[derive(Serialize)]
pub(crate) struct Comparison {
    /// For each task and arm, and then for each arm over all tasks.
    pub rows: Vec<Row>,
    /// Of each pair of arms, over all tasks, from the best arm down.
    pub differences: Vec<Difference>,
}

#[derive(Serialize)]
pub(crate) struct Row {
    pub task: Option<String>,
    pub arm: String,
    pub runs: usize,
    /// Runs without a valid submission. They have no raw score, and a normalised one of 0.
    pub invalid: usize,
    pub raw: Option<Estimate>,
    pub held_out: Option<Estimate>,
    /// Runs that `held_out` leaves out.
    pub held_out_invalid: usize,
    pub mean_turns: f64,
    pub mean_tokens: f64,
    pub mean_usd: Option<f64>,
    /// Each over the runs that have it.
    pub mean_metrics: BTreeMap<String, f64>,
    /// From 0 for the task's worst run of any arm to 1 for its best.
    pub normalised: Estimate,
}

#[derive(Serialize)]
pub(crate) struct Difference {
    pub better: String,
    pub worse: String,
    /// Between normalised means.
    pub difference: f64,
    pub interval: Option<[f64; 2]>,
    /// Of a permutation test, corrected for the number of pairs.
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
    /// Each task and arm must have at least one outcome.
    pub fn new(tasks: &[(String, Goal)], arms: &[String], outcomes: &[Outcome]) -> Self {
        let of = |task: usize, arm: usize| outcomes.iter().filter(move |it| it.task == task && it.arm == arm);
        let normalised_runs = |arm: usize| -> Vec<Vec<f64>> {
            let scaled = |(task, (_, goal)): (usize, &(String, Goal))| {
                let gain = |outcome: &Outcome| outcome.score.map(|score| goal.gain(score, 0.0));
                let all = || outcomes.iter().filter(|it| it.task == task).filter_map(gain);
                let (low, high) = (all().fold(f64::INFINITY, f64::min), all().fold(f64::NEG_INFINITY, f64::max));
                let scale = |gain: f64| if high > low { (gain - low) / (high - low) } else { 1.0 };
                of(task, arm).map(|it| gain(it).map_or(0.0, scale)).collect()
            };
            tasks.iter().enumerate().map(scaled).collect()
        };
        let normalised: Vec<_> = (0..arms.len()).map(normalised_runs).collect();
        let row = |task: Option<usize>, arm: usize| {
            let span = task.map_or(0..tasks.len(), |task| task..task + 1);
            let runs: Vec<_> = span.clone().flat_map(|task| of(task, arm)).collect();
            let estimate = |score: fn(&&Outcome) -> Option<f64>| {
                let scores: Vec<_> = runs.iter().filter_map(score).collect();
                (task.is_some() && !scores.is_empty()).then(|| statistics::estimate(&[scores]))
            };
            Row {
                task: task.map(|task| tasks[task].0.clone()),
                arm: arms[arm].clone(),
                runs: runs.len(),
                invalid: runs.iter().filter(|it| it.score.is_none()).count(),
                raw: estimate(|it| it.score),
                held_out: estimate(|it| it.held_out_score),
                held_out_invalid: runs.iter().filter(|it| it.lacks_held_out).count(),
                mean_turns: runs.iter().map(|it| it.turns).sum::<u64>() as f64 / runs.len() as f64,
                mean_tokens: runs.iter().map(|it| it.tokens).sum::<u64>() as f64 / runs.len() as f64,
                mean_usd: runs.iter().map(|it| it.usd).sum::<Option<f64>>().map(|sum| sum / runs.len() as f64),
                mean_metrics: if task.is_some() { mean_metrics(&runs) } else { BTreeMap::new() },
                normalised: statistics::estimate(&normalised[arm][span]),
            }
        };
        let places =
            (0..tasks.len()).map(Some).chain([None]).flat_map(|task| (0..arms.len()).map(move |arm| (task, arm)));
        Self { rows: places.map(|(task, arm)| row(task, arm)).collect(), differences: differences(arms, &normalised) }
    }
}

/// For the pages. It replaces one that differs only in its seeds.
pub(crate) fn keep_comparison(store: &Store, comparison: &Value) -> Result<()> {
    let first_runs = comparison["runs"].as_array().into_iter().flatten().filter(|run| run["seed"] == 0);
    let identity = json!(Vec::from_iter(first_runs.map(|run| &run["run"]))).to_string();
    let (log, record) =
        (format!("{LOG_PREFIX}{:08x}", derive_seed(&[identity.as_bytes()]) >> 32), comparison.to_string());
    if store.last_record(&log)?.as_ref() == Some(&record) { Ok(()) } else { store.append(&log, &record) }
}

/// By their ids.
pub(crate) fn kept_comparisons(store: &Store) -> Result<BTreeMap<String, Value>> {
    let read = |log: String| {
        let comparison = serde_json::from_str(&store.last_record(&log)?.unwrap_or_default());
        Ok((log[LOG_PREFIX.len()..].to_owned(), comparison.or_failed(|| "cannot read a stored comparison")?))
    };
    store.log_names()?.into_iter().filter(|log| log.starts_with(LOG_PREFIX)).map(read).collect()
}

/// Removes those of which no run is left.
pub(crate) fn remove_orphaned_comparisons(store: &Store) -> Result<()> {
    let runs = RunId::all(store)?;
    let is_left = |run: &Value| runs.iter().any(|id| run["run"] == id.to_string());
    let has_run = |log: &String| {
        let comparison = store.last_record(log).ok().flatten().and_then(|it| serde_json::from_str::<Value>(&it).ok());
        comparison.is_some_and(|it| it["runs"].as_array().is_some_and(|runs| runs.iter().any(is_left)))
    };
    let orphans = store.log_names()?.into_iter().filter(|log| log.starts_with(LOG_PREFIX) && !has_run(log));
    store.remove_logs(&Vec::from_iter(orphans))
}

fn mean_metrics(runs: &[&Outcome]) -> BTreeMap<String, f64> {
    let mean =
        |name| statistics::mean_of_means(&[runs.iter().filter_map(|it| it.metrics.get(name).copied()).collect()]);
    runs.iter().flat_map(|it| it.metrics.keys()).map(|name| (name.clone(), mean(name))).collect()
}

fn differences(arms: &[String], normalised: &[Vec<Vec<f64>>]) -> Vec<Difference> {
    let mean = |arm: usize| statistics::mean_of_means(&normalised[arm]);
    let mut ranked: Vec<_> = (0..arms.len()).collect();
    ranked.sort_by(|a, b| mean(*b).total_cmp(&mean(*a)));
    let pairs: Vec<_> = (0..ranked.len())
        .flat_map(|place| ranked[place + 1..].iter().map(|worse| (ranked[place], *worse)).collect::<Vec<_>>())
        .collect();
    let ps: Vec<_> = pairs.iter().map(|(a, b)| statistics::permutation_p(&normalised[*a], &normalised[*b])).collect();
    let difference = |((a, b), p): ((usize, usize), f64)| {
        let interval = statistics::interval_of_difference(&normalised[a], &normalised[b]);
        let within_noise = p >= SIGNIFICANCE || interval.is_some_and(|[low, _]| low <= 0.0);
        let lead = mean(a) - mean(b);
        Difference {
            better: arms[a].clone(),
            worse: arms[b].clone(),
            difference: if lead < ROUNDING_ERROR { 0.0 } else { lead },
            interval,
            p,
            within_noise,
        }
    };
    pairs.into_iter().zip(statistics::adjusted(&ps)).map(difference).collect()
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
