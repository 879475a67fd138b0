//! `score --repeat`: scores one solution with several seeds, and gives the spread.

use serde_json::{Value, json};

use super::{score_output, terminal};
use crate::analysis::Spread;
use crate::common::{Result, in_parallel, text};
use crate::store::TreeId;
use crate::task::{CaseSet, Report, Seed, TaskRunner, list_metrics};

/// One solution's reports, each with another seed.
pub(super) struct Repeats(Vec<(Seed, Report)>);

impl Repeats {
    pub fn score(task_runner: TaskRunner<'_>, solution: TreeId, set: CaseSet, seeds: &[Seed]) -> Result<Self> {
        let score = |seed: &Seed| Ok((*seed, task_runner.score_with_seed(solution, set, *seed)?));
        in_parallel(seeds, task_runner.executor.jobs(), score).map(Self)
    }

    pub fn are_all_valid(&self) -> bool {
        self.invalid_count() == 0
    }

    /// Returns the report to show the user: the first invalid one, or else the first.
    pub fn first_invalid_or_first(&self) -> &Report {
        let invalid = self.0.iter().find(|(_, report)| report.score.is_none());
        &invalid.unwrap_or(&self.0[0]).1
    }

    pub fn scorer_fault(&self) -> Option<String> {
        self.0.iter().find_map(|(_, report)| report.scorer_fault())
    }

    fn invalid_count(&self) -> usize {
        self.0.iter().filter(|(_, report)| report.score.is_none()).count()
    }

    fn spread(&self) -> Option<Spread> {
        Spread::of(&Vec::from_iter(self.0.iter().filter_map(|(_, report)| report.score)))
    }

    fn varies(&self) -> bool {
        self.0.windows(2).any(|pair| pair[0].1.score != pair[1].1.score)
    }

    pub fn to_json(&self) -> Value {
        let spread = self.spread();
        let repeats = self.0.iter().map(|(seed, report)| score_output::to_json(report, *seed));
        json!({
            "valid": self.are_all_valid(),
            // A mean that leaves out the failures must not pass for the solution's score.
            "score": if self.are_all_valid() { spread.map(|spread| spread.mean) } else { None },
            "scorer_fault": self.scorer_fault(),
            "count": self.0.len(),
            "invalid": self.invalid_count(),
            "varies": self.varies(),
            "spread": spread,
            "repeats": Value::from_iter(repeats),
        })
    }

    pub fn print(&self) -> Result<()> {
        let rows = self.0.iter().map(|(seed, report)| match report.score {
            Some(score) => [format!("seed {seed}"), text::score(score), list_metrics(&report.metrics)],
            None => [format!("seed {seed}"), "invalid".into(), text::one_line(&why_invalid(report), 200)],
        });
        terminal::print_table(&Vec::from_iter(rows))?;
        let count = self.0.len();
        let invalid = self.invalid_count();
        terminal::print(&format!("\ninvalid: {invalid} of {count}"))?;
        let Some(Spread { mean, sd, min, max, interval }) = self.spread() else { return Ok(()) };
        let [mean, min, max] = [mean, min, max].map(text::score);
        let remark = if invalid > 0 { ", of the valid ones alone" } else { "" };
        terminal::print(&format!("mean: {mean}{remark}"))?;
        let Some((sd, [low, high])) = sd.zip(interval) else {
            return terminal::print("one score has no spread; raise --repeat");
        };
        if !self.varies() {
            return terminal::print(&format!(
                "sd: 0\nnothing varies: all {count} seeds give the same score. \
                 The cases stay the same, and so does a seed that is written in the solution"
            ));
        }
        let [sd, low, high] = [sd, low, high].map(text::score);
        terminal::print(&format!("sd: {sd}\nrange: {min} to {max}\n95% interval of the mean: {low} to {high}"))
    }
}

fn why_invalid(report: &Report) -> String {
    if let Some(problem) = &report.problem {
        return problem.clone();
    }
    match report.cases.iter().find(|case| case.score.is_none()) {
        Some(case) => format!("on case {}: {}", case.name, case.feedback),
        None => String::new(),
    }
}
