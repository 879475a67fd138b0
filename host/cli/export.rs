//! `export`: writes a snapshot's files, or the files that its build makes, to a folder.

use super::args::ExportArgs;
use super::session::{self, Session};
use super::terminal;
use crate::common::{Error, Result, text};
use crate::journal::{self, FoundSnapshot, RunId, RunState};
use crate::store::{Overwrite, Store, TreeId};
use crate::task::{Task, TaskRunner};

pub(super) fn export(session: &Session, args: &ExportArgs) -> Result<()> {
    let store = session.existing_store()?;
    let found = journal::find_snapshot(&store, &args.snapshot)?;
    let files = if args.built { build(session, &store, found, args)? } else { found.snapshot };
    let overwrite = if args.overwrite { Overwrite::Allow } else { Overwrite::Refuse };
    session::warn_of(&store.export_with(files, &args.dir, overwrite)?);
    Ok(())
}

fn build(session: &Session, store: &Store, found: FoundSnapshot, args: &ExportArgs) -> Result<TreeId> {
    store.hold(found.snapshot)?;
    let executor = session.executor(store)?;
    let task = match &args.task {
        Some(name) => session::load_task_for(store, &executor, name, Some(&args.snapshot))?,
        None => {
            let run = match found.run {
                Some(run) => run,
                None => run_that_scored(store, found.snapshot)?,
            };
            session.warn_of_versions(store, &run);
            Task::load(store, run.plan.task, &executor)?
        }
    };
    let built = TaskRunner { task: &task, store, executor: &executor }.built_files(found.snapshot);
    let built = built.map_err(|error| error.and_hint("without --built, `export` gives the snapshot's own files"))?;
    store.flush()?;
    if !task.source.has_build(store)? {
        terminal::note(&format!("{} has no build, so a solution is scored as it is", task.manifest.name));
    } else if let Some(product) = &task.manifest.solution.product {
        terminal::note(&format!("these are the files of `{product}`, which is all that the cases see"));
    }
    if built.has_more_in_tmp {
        terminal::warn("the build also left files in /tmp, which are not exported");
    }
    Ok(built.files)
}

/// Returns the newest run that has scored this snapshot, as its start or as a submission. Fails if runs of different
/// tasks have.
fn run_that_scored(store: &Store, snapshot: TreeId) -> Result<RunState> {
    let mut runs: Vec<RunState> = Vec::new();
    for id in RunId::all(store)?.iter().rev() {
        // A journal that cannot be read must not keep anyone from the results of the others.
        let Ok(run) = id.read(store) else { continue };
        let has_same_task = |other: &RunState| {
            other.plan.task.folder == run.plan.task.folder && other.plan.task.params == run.plan.task.params
        };
        if has_scored(&run, snapshot) && !runs.iter().any(has_same_task) {
            runs.push(run);
        }
    }
    let hint = "name the task with --task TASK, or the snapshot by its run, as in RUN:best";
    if runs.len() > 1 {
        let names = Vec::from_iter(runs.iter().map(|run| format!("{} ({})", run.id, run.plan.task_name)));
        let message = format!("runs whose tasks differ have scored that snapshot: {}", text::first_few(&names, 5));
        return Err(Error::invalid(message).with_hint(hint));
    }
    runs.pop().ok_or_else(|| Error::invalid("no run has scored that snapshot, so its build is unknown").with_hint(hint))
}

fn has_scored(run: &RunState, snapshot: TreeId) -> bool {
    let mut submissions = run.branches.iter().flat_map(|branch| branch.submissions.iter());
    run.plan.start.snapshot == snapshot || submissions.any(|submission| submission.snapshot == snapshot)
}
