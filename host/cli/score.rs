//! `score`.

use serde_json::{Value, json};

use super::args::ScoreArgs;
use super::cluster;
use super::repeat::Repeats;
use super::session::{self, Session};
use super::{summary, terminal};
use crate::common::{Error, Result, text};
use crate::run::Remote;
use crate::task::{CaseSet, Report, Scoring, Seed, list_metrics, scorer_fault};

/// Returns whether the solution is valid.
pub(super) fn score(session: &Session, args: &ScoreArgs) -> Result<bool> {
    let store = session.store()?;
    let executor = session.executor(&store)?;
    let snapshot_name = args.dir.as_ref().filter(|name| !name.exists()).and_then(|name| name.to_str());
    let task = session::load_task_for(&store, &executor, &args.task, snapshot_name)?;
    if task.has_environment() {
        return Err(Error::invalid(format!(
            "{} is an environment, so it has no solution to score",
            task.manifest.name
        ))
        .with_hint("let a model act in it, with `forkflush run TASK --policy single --model NAME`"));
    }
    let set = match (args.held_out, args.sample) {
        (true, _) => CaseSet::HeldOut,
        (_, true) => CaseSet::Sample,
        _ => CaseSet::Scored,
    };
    if task.case_count(set) == 0 {
        return Err(Error::invalid(format!("{} has no {set} cases", task.manifest.name))
            .with_hint(format!("leave out --{set}")));
    }
    let is_snapshot = |name: &str| name.contains(':') || name.chars().all(|c| c.is_ascii_hexdigit());
    let solution = match &args.dir {
        None => task.start,
        Some(name) if !name.exists() && is_snapshot(&name.to_string_lossy()) => {
            session::take_snapshot(&store, &name.to_string_lossy())?
        }
        Some(dir) => session::import(&store, dir, &args.import)?,
    };
    session.catch_interrupts()?;
    let remote = cluster::open(&args.cluster, &store, &executor)?
        .map(|it| Remote::new(it, executor.clone(), session.cancel.clone()));
    remote.as_ref().map_or(Ok(()), Remote::check)?;
    let scoring = Scoring { task: &task, store: &store, executor: remote.as_ref().map_or(&executor, Remote::executor) };
    // The cases that were finished are kept, whatever became of the rest.
    let seeds = seeds(args);
    let repeats = Repeats::score(scoring, solution, set, &seeds);
    let repeats = store.flush().and(repeats)?;
    let report = repeats.most_telling();
    let places = remote.as_ref().map(Remote::take_tally).unwrap_or_default();
    summary::places(&places).inspect(|places| terminal::note(&format!("executions: {places}")));
    scoring.slips(solution, set, report)?.iter().for_each(|slip| terminal::warn(slip));
    match (args.repeat, args.format.json) {
        (None, false) => print(report)?,
        (None, true) => terminal::print_json(&to_json(report, seeds[0]))?,
        (Some(_), false) => repeats.print()?,
        (Some(_), true) => terminal::print_json(&repeats.to_json())?,
    }
    match repeats.scorer_fault() {
        Some(fault) => Err(scorer_fault(&fault)),
        None => Ok(repeats.are_all_valid()),
    }
}

/// Repeats begin after the usual seed. A search has kept what did well with that one, so its score is too good.
fn seeds(args: &ScoreArgs) -> Vec<Seed> {
    let Some(count) = args.repeat else { return vec![args.seed.map_or(Seed::USUAL, Seed)] };
    let first = args.seed.unwrap_or(1);
    (0..count).map(|offset| Seed(first.wrapping_add(offset.into()))).collect()
}

pub(crate) fn to_json(report: &Report, seed: Seed) -> Value {
    let cases = report.cases.iter().map(|case| {
        json!({
            "name": case.name,
            "valid": case.score.is_some(),
            "score": case.score,
            "metrics": case.measured.values,
            "feedback": case.feedback,
            "bad_case": case.is_bad_case,
            "outcome": case.outcome,
            "stderr": case.stderr,
            "fuel": case.fuel,
            "scorer_fuel": case.scorer_fuel,
        })
    });
    json!({
        "valid": report.score.is_some(),
        "score": report.score,
        "seed": seed.0,
        "metrics": report.metrics,
        "feedback": report.problem,
        "scorer_fault": report.scorer_fault(),
        "cases": Value::from_iter(cases),
    })
}

fn print(report: &Report) -> Result<()> {
    let rows = report.cases.iter().map(|case| {
        let without_score = if case.is_bad_case { "bad case" } else { "invalid" };
        let score = case.score.map_or(without_score.into(), text::score);
        // A traceback has its cause at the end.
        let mut remarks = text::one_line(&text::cut_middle(&case.feedback, 240), 300);
        if report.cases.len() > 1 && !case.measured.values.is_empty() {
            remarks = format!("({}) {remarks}", text::one_line(&list_metrics(&case.measured.values), 200));
        }
        [text::one_line(&case.name, 80), score, format!("{:.3}s", case.seconds()), remarks]
    });
    terminal::print_table(&Vec::from_iter(rows))?;
    if let Some(case) =
        report.cases.iter().find(|case| case.score.is_none() && !case.is_bad_case && !case.stderr.is_empty())
    {
        terminal::print(&format!("\nstderr of case {}:\n{}\n", case.name, case.stderr))?;
    }
    if report.cases.iter().any(|case| case.scorer_fuel > 0) {
        terminal::print(&format!("cost: {}", report.describe_time()))?;
    }
    if !report.metrics.is_empty() {
        terminal::print(&format!("metrics: {}", list_metrics(&report.metrics)))?;
    }
    terminal::print(&match (report.score, &report.problem) {
        (Some(score), _) => format!("score: {}", text::score(score)),
        (None, Some(problem)) => format!("invalid: {}", problem.trim_end()),
        (None, None) if report.scorer_fault().is_some() => "no score".into(),
        (None, None) => "invalid".into(),
    })
}
