//! `import`.

use std::path::Path;

use super::args::{ImportCommand, ImportPlaces};
use super::session::{self, Session};
use super::{summary, terminal};
use crate::common::{Error, Result, text};
use crate::store::{Overwrite, Store};
use crate::task::{self, CaseSet, OpenEvolveFiles, Scoring, Task, TaskSource};

pub(super) fn import(session: &Session, command: &ImportCommand) -> Result<()> {
    let (ImportCommand::FrontierCs { places, .. } | ImportCommand::Openevolve { places, .. }) = command;
    let ImportPlaces { source: folder, dir, no_trial } = places;
    if dir.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Error::invalid(format!("{} is not empty", dir.display())).with_hint("name a new folder"));
    }
    let (store, _temporary) = session.passing_store()?;
    let (source, caveat) = match command {
        ImportCommand::FrontierCs { start, testlib, .. } => (
            task::frontier_cs(&store, folder, start.as_deref(), testlib.as_deref())?,
            "time is virtual here, so the scores of solutions that use all their time differ from the leaderboard's",
        ),
        ImportCommand::Openevolve { program, evaluator, config, .. } => {
            let files = OpenEvolveFiles { program: program.as_deref(), evaluator, config: config.as_deref() };
            let (source, origins) = task::openevolve(&store, folder, files)?;
            terminal::note(&origins);
            (source, task::FORGEABLE)
        }
    };
    if !no_trial {
        session.catch_interrupts()?;
        try_out(session, &store, &source, folder)?;
    }
    session::warn_of(&store.export_with(source.folder, dir, Overwrite::Refuse)?);
    terminal::warn(caveat);
    let dir = dir.to_string_lossy();
    terminal::print(&format!("wrote a task to {dir}; next, `forkflush run {} --model NAME`", terminal::quoted(&dir)))
}

/// Fails unless its judge builds and runs.
fn try_out(session: &Session, store: &Store, source: &TaskSource, folder: &Path) -> Result<()> {
    let executor = session.executor(store)?;
    let _activity = terminal::announce("trying the task in the sandbox");
    let anyway = "--no-trial writes the task anyway, for you to mend";
    let source = source.clone().with_packages(store, &executor);
    let task =
        source.and_then(|source| Task::load(store, source, &executor)).map_err(|error| error.and_hint(anyway))?;
    let report = Scoring { task: &task, store, executor: &executor }.score(task.start, CaseSet::Scored)?;
    store.flush()?;
    if report.score.is_some() {
        if let Some(case) =
            report.cases.first().filter(|case| task.manifest.solution.scores_itself && case.score == Some(0.0))
        {
            let said = text::one_line(&format!("{} {}", case.feedback, case.stderr), 400);
            terminal::warn(&format!("a score of 0 may mean that the evaluator failed; it said: {said}"));
        }
        let cases = text::counted(report.cases.len(), "case");
        return terminal::print(&format!("the starting solution scores {} on {cases}", summary::score(report.score)));
    }
    let failure =
        report.cases.iter().find(|case| case.score.is_none()).map(|case| format!("{}\n{}", case.feedback, case.stderr));
    let cause = report.scorer_fault().or(report.problem).or(failure).unwrap_or_default();
    Err(Error::invalid(format!("{} does not run in the sandbox: {}", folder.display(), cause.trim_end()))
        .with_hint(anyway))
}
