//! `import`: makes a task of a problem that was written for another tool, and tries the task out.

use std::path::Path;

use super::args::{ImportCommand, ImportPaths};
use super::session::{self, Session};
use super::{describe, terminal};
use crate::common::{Error, Result, text};
use crate::executor::Executor;
use crate::store::Overwrite;
use crate::task::{self, CaseResult, CaseSet, OpenEvolveOptions, Task, TaskRunner, TaskSource};

const VIRTUAL_TIME_CAVEAT: &str =
    "time is virtual here, so the scores of solutions that use all their time differ from the leaderboard's";
const NO_TRIAL_HINT: &str = "--no-trial writes the task anyway, for you to mend";
const SUPPLY_HINT: &str = "give the evaluator a package with --with, files with --include, or a variable with --env";
const TRACEBACK: &str = "Traceback (most recent call last)";

pub(super) fn import(session: &Session, command: &ImportCommand) -> Result<()> {
    let (ImportCommand::FrontierCs { paths, .. } | ImportCommand::Openevolve { paths, .. }) = command;
    let ImportPaths { source: folder, dir, no_trial } = paths;
    if dir.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Error::invalid(format!("{} is not empty", dir.display())).with_hint("name a new folder"));
    }
    let (store, _temporary) = session.existing_or_temporary_store()?;
    session.catch_interrupts()?;
    let (source, missing, caveat) = match command {
        ImportCommand::FrontierCs { start, testlib, .. } => {
            (task::frontier_cs(&store, folder, start.as_deref(), testlib.as_deref())?, Vec::new(), VIRTUAL_TIME_CAVEAT)
        }
        ImportCommand::Openevolve { program, evaluator, config, include, packages, env, .. } => {
            let (program, config) = (program.as_deref(), config.as_deref());
            let options = OpenEvolveOptions { program, evaluator, config, included: include, packages, variables: env };
            let example = task::openevolve(&session.executor(&store)?, folder, options)?;
            terminal::note(&example.notes.join("\n"));
            (example.task, example.missing, task::FORGEABLE)
        }
    };
    if !no_trial {
        try_out(&session.executor(&store)?, &source, folder, &missing)?;
    }
    missing.iter().for_each(|line| terminal::warn(line));
    session::warn_of(&store.export_with(source.folder, dir, Overwrite::Refuse)?);
    terminal::warn(caveat);
    let dir = dir.to_string_lossy();
    terminal::print(&format!("wrote a task to {dir}; next, `forkflush run {} --model NAME`", terminal::quoted(&dir)))
}

/// Scores the starting solution, and fails unless the task's judge builds and runs. `missing` has lines that may
/// explain a failure.
fn try_out(executor: &Executor, source: &TaskSource, folder: &Path, missing: &[String]) -> Result<()> {
    let store = executor.store();
    let _activity = terminal::announce("trying the task in the sandbox");
    let source = source.clone().with_packages(store, executor);
    let task =
        source.and_then(|source| Task::load(store, source, executor)).map_err(|error| error.and_hint(NO_TRIAL_HINT))?;
    let report = TaskRunner { task: &task, store, executor }.score(task.start, CaseSet::Scored)?;
    store.flush()?;

    let has_evaluator = task.manifest.solution.scores_itself;
    let has_failed = |case: &&CaseResult| case.score.is_none() || (has_evaluator && hides_failure(case));
    let failure = report.cases.iter().find(has_failed).map(|case| format!("{}\n{}", case.feedback, case.stderr));
    if report.score.is_none() || (has_evaluator && failure.is_some()) {
        let cause = report.scorer_fault().or(report.problem).or(failure).unwrap_or_default();
        let lines = [&[cause.trim_end().to_owned()], missing].concat();
        let error = Error::invalid(format!("{} does not run in the sandbox: {}", folder.display(), lines.join("\n")));
        return Err(if has_evaluator {
            error.with_hint(SUPPLY_HINT).and_hint(NO_TRIAL_HINT)
        } else {
            error.with_hint(NO_TRIAL_HINT)
        });
    }
    if has_evaluator && let Some(case) = report.cases.first() {
        warn_of_possible_failure(case);
    }
    let cases = text::counted(report.cases.len(), "case");
    terminal::print(&format!("the starting solution scores {} on {cases}", describe::score(report.score)))
}

/// Whether a case looks like a hidden failure. Many evaluators catch any exception, print it, and return 0.
fn hides_failure(case: &CaseResult) -> bool {
    case.score == Some(0.0) && (case.stderr.contains(TRACEBACK) || case.feedback.contains(TRACEBACK))
}

fn warn_of_possible_failure(case: &CaseResult) {
    if case.score == Some(0.0) {
        let said = text::one_line(&format!("{} {}", case.feedback, case.stderr), 400);
        terminal::warn(&format!("a score of 0 may mean that the evaluator failed; it said: {said}"));
    } else if let Some(start) = case.stderr.find(TRACEBACK) {
        terminal::warn(&format!("the evaluator went on after an exception:\n{}", &case.stderr[start..]));
    }
}
