//! `score`: scores one solution.

use super::args::ScoreArgs;
use super::cluster;
use super::repeat::Repeats;
use super::session::{self, Session};
use super::{describe, score_output, terminal};
use crate::common::{Error, Result};
use crate::run::Remote;
use crate::task::{CaseSet, Seed, TaskRunner, scorer_fault};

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
        .map(|cluster| Remote::new(cluster, executor.clone(), session.cancel.clone()));
    if let Some(remote) = &remote {
        remote.check()?;
    }
    let task_runner =
        TaskRunner { task: &task, store: &store, executor: remote.as_ref().map_or(&executor, Remote::executor) };
    let seeds = seeds(args);
    let repeats = Repeats::score(task_runner, solution, set, &seeds);
    // The cases that were finished are kept, whatever became of the rest.
    let repeats = store.flush().and(repeats)?;
    let report = repeats.first_invalid_or_first();
    let places = remote.as_ref().map(Remote::take_tally).unwrap_or_default();
    if let Some(places) = describe::places(&places) {
        terminal::note(&format!("executions: {places}"));
    }
    task_runner.likely_causes(solution, set, report)?.iter().for_each(|slip| terminal::warn(slip));
    match (args.repeat, args.format.json) {
        (None, false) => score_output::print(report)?,
        (None, true) => terminal::print_json(&score_output::to_json(report, seeds[0]))?,
        (Some(_), false) => repeats.print()?,
        (Some(_), true) => terminal::print_json(&repeats.to_json())?,
    }
    match repeats.scorer_fault() {
        Some(fault) => Err(scorer_fault(&fault)),
        None => Ok(repeats.are_all_valid()),
    }
}

/// Returns the seeds to score with. By default, repeats leave out the usual seed: a search has kept what did well with
/// that seed, so its score is too good.
fn seeds(args: &ScoreArgs) -> Vec<Seed> {
    let Some(count) = args.repeat else { return vec![args.seed.map_or(Seed::USUAL, Seed)] };
    let first = args.seed.unwrap_or(1);
    (0..count).map(|offset| Seed(first.wrapping_add(offset.into()))).collect()
}
