//! `optimize`: makes a task of a project's folder and its commands, and runs that task.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::args::OptimizeArgs;
use super::git::Repository;
use super::session::{self, Session};
use super::{apply, descent, run, run_settings, terminal};
use crate::common::units::Fuel;
use crate::common::{Context, Error, Result, text};
use crate::executor::Executor;
use crate::journal::{Checkout, Observer, Origin};
use crate::run::{Output, RunBuilder, Start};
use crate::sandbox::Limits;
use crate::store::TreeId;
use crate::task::{CaseSet, Goal, PreparedProject, Project, TaskRunner};

const LISTED_PATHS: usize = 25;

/// What git knows of the project. The checkout is `None` if git has no commit of the project.
struct GitState {
    /// The project's folder within its repository.
    prefix: String,
    checkout: Option<Checkout>,
    submodules: Vec<String>,
}

/// Returns whether the run has a valid result.
pub(super) fn optimize(session: &Session, args: &OptimizeArgs) -> Result<bool> {
    check_flags(args)?;
    let settings = run::new_settings(&args.run, Output::Nowhere)?;
    let folder = project_folder(&args.dir)?;
    let GitState { prefix, mut checkout, submodules } = read_git_state(&folder, args)?;

    let (store, _temporary) = if args.dry_run && args.run.from.is_none() {
        session.existing_or_temporary_store()?
    } else {
        (session.store()?, None)
    };
    let files = session::import(&store, &args.dir, &args.import)?;
    if let Some(checkout) = &mut checkout {
        // A file that the import has left out would otherwise be committed as removed.
        let is_imported = |path: &str| store.entry_at(files, path).is_ok_and(|entry| entry.is_some());
        checkout.uncommitted.retain(|path| is_imported(path) || folder.join(path).symlink_metadata().is_err());
    }
    let mut builder = run_settings::builder(session, &store, settings, Some(&args.run.search.cluster))?;
    session.catch_interrupts()?;
    let project = project(args, &builder.executor, &folder, files, submodules)?;
    let activity = terminal::announce("running the tests and the benchmark on the project as it is");
    let prepared = project.prepare(&store, &builder.executor)?;
    drop(activity);
    prepared.warnings.iter().for_each(|warning| terminal::warn(warning));
    if args.apply {
        let editable = Vec::from_iter(prepared.files.editable.iter().map(String::as_str));
        apply::check_unfiltered(&Repository::open(&folder)?, &editable).map_err(|error| {
            error.with_hint("--freeze that file, or leave out --apply and take the result as a patch")
        })?;
    }
    if args.dry_run {
        return print_dry_run(&prepared, args).map(|()| true);
    }
    describe(&prepared).iter().for_each(|line| terminal::note(line));

    if let Some(name) = &args.run.from {
        let task_runner = TaskRunner { task: &prepared.task, store: &store, executor: &builder.executor };
        let (snapshot, descent) = descent::take_start(&store, name)?;
        builder.settings.start = Start::Snapshot(valid_start(task_runner, snapshot, name)?);
        builder.settings.descent = descent;
    }
    let Project { build, test, bench, metric, .. } = project;
    builder.settings.origin = Some(Origin {
        folder,
        prefix,
        files,
        score: prepared.score,
        build,
        test,
        bench,
        metric: metric.map(String::from),
        checkout,
        applies: args.apply,
        branch: args.branch.clone(),
    });
    let start = |builder: &RunBuilder<'_>, observer: Observer<'_>| builder.start_task(&prepared.task, observer);
    run::conclude(session, &store, run::watch(builder, &args.run.watch, start)?, args.run.format)
}

fn check_flags(args: &OptimizeArgs) -> Result<()> {
    if args.metric.is_none() && args.goal == Some(Goal::Maximize) {
        return Err(Error::invalid("without --metric the score is the benchmark's time, which cannot be maximised")
            .with_hint(r"say which printed number to maximise, as in --metric 'score: (\S+)'"));
    }
    if args.run.from.as_deref().is_some_and(run::means_empty) {
        return Err(Error::invalid(
            "`optimize` improves a project as it is, so it cannot start from an empty workspace",
        )
        .with_hint("leave out `--from empty`, or the key `from` in forkflush.toml"));
    }
    Ok(())
}

/// Asks git about the project. A project without a repository is an error only with `--apply`.
fn read_git_state(folder: &Path, args: &OptimizeArgs) -> Result<GitState> {
    let repository = Repository::open(folder);
    let prefix = repository.as_ref().map_or("", Repository::prefix).to_owned();
    match repository.and_then(|repository| repository.status()) {
        Ok(status) => {
            if args.apply {
                apply::check_beforehand(folder, &status, args.branch.as_deref())?;
            }
            Ok(GitState { prefix, checkout: Some(status.checkout), submodules: status.submodules })
        }
        Err(error) if args.apply => Err(error.and_hint("or leave out --apply, and take the result as a patch")),
        Err(_) => Ok(GitState { prefix, checkout: None, submodules: Vec::new() }),
    }
}

fn project_folder(dir: &Path) -> Result<PathBuf> {
    let folder = dir.canonicalize().or_invalid(|| format!("cannot open the folder {}", dir.display()))?;
    if !folder.is_dir() {
        return Err(Error::invalid(format!("{} is a file", dir.display())).with_hint("name the project's folder"));
    }
    if folder.to_str().is_none() {
        return Err(Error::invalid(format!("the path {} is not UTF-8", folder.display())).with_hint("rename it"));
    }
    Ok(folder)
}

fn project(
    args: &OptimizeArgs,
    executor: &Executor,
    folder: &Path,
    files: TreeId,
    submodules: Vec<String>,
) -> Result<Project> {
    let name = folder.file_name().map(|name| name.to_string_lossy()).filter(|name| !name.trim().is_empty());
    Ok(Project {
        name: name.map_or("project".into(), String::from),
        folder: args.dir.display().to_string(),
        files,
        build: args.build.clone(),
        test: args.test.clone(),
        bench: args.bench.clone(),
        metric: args.metric.clone(),
        goal: args.goal.unwrap_or(Goal::Minimize),
        freeze: args.freeze.clone(),
        unfreeze: args.unfreeze.clone(),
        submodules,
        test_time: args.test_time,
        bench_time: args.bench_time,
        limits: Limits { memory: args.memory, ..Limits::from_policy(&args.run.search.sandbox)? },
        packages: session::fetch_packages(executor, &args.packages)?,
    })
}

/// Returns the files to start from for `--from`, and fails if they are no valid version of the project.
fn valid_start(task_runner: TaskRunner<'_>, snapshot: TreeId, name: &str) -> Result<TreeId> {
    let start = task_runner.files_to_submit(snapshot)?.snapshot;
    match task_runner.score(start, CaseSet::Scored)?.problem {
        Some(problem) => {
            Err(Error::invalid(format!("the snapshot {name} is no valid version of the project: {problem}"))
                .with_hint("leave out --from, and apply that snapshot's patch to the folder first"))
        }
        None => Ok(start),
    }
}

/// Returns what the trial of the project's commands found, as labelled lines.
fn describe(PreparedProject { task, benchmark, score, times, files, .. }: &PreparedProject) -> Vec<String> {
    let [build_time, test_time, setup_time, bench_time] = *times;
    let step = |command: &str, used: Fuel, limit: Fuel| {
        format!("`{}` takes {:.3}s, and may take {limit}", text::one_line(command, 200), used.seconds())
    };
    let untimed = |command: &str, used| format!("{}; it is not timed", step(command, used, benchmark.build_time));
    let measure = match &benchmark.metric {
        Some(metric) => format!("what `{}` finds in the benchmark's output; it is forgeable", metric.as_str()),
        None => "the benchmark's virtual seconds, as the host measures them".into(),
    };
    let [editable, frozen] = files.outlines(LISTED_PATHS);
    let mut rows = Vec::new();
    if let Some(path) = &benchmark.python_path {
        rows.push(("imports", format!("PYTHONPATH is {path}, as the project is not installed")));
    }
    if let Some(build) = &benchmark.build {
        rows.push(("build", untimed(build, build_time)));
    }
    rows.push(("tests", step(&benchmark.test, test_time, benchmark.test_time)));
    if let Some(setup) = &benchmark.setup {
        rows.push(("build", untimed(setup, setup_time)));
    }
    rows.push(("benchmark", step(&benchmark.run, bench_time, task.limits.time)));
    rows.push(("score", format!("{}, {measure}", text::score(*score))));
    rows.push(("editable", editable));
    rows.push(("frozen", frozen));
    rows.push(("", "--freeze PATTERN and --unfreeze PATTERN change that".into()));
    rows.into_iter().map(|(label, value)| format!("{label:10} {value}")).collect()
}

fn print_dry_run(prepared: &PreparedProject, args: &OptimizeArgs) -> Result<()> {
    if !args.run.format.json {
        return describe(prepared).iter().try_for_each(|line| terminal::print(line));
    }
    let PreparedProject { score, files, warnings, .. } = prepared;
    let editable = BTreeSet::from_iter(&files.editable);
    let frozen = Vec::from_iter(files.all.iter().filter(|path| !editable.contains(path)));
    let forgeable = args.metric.is_some();
    terminal::print_json(
        &json!({"score": score, "forgeable": forgeable, "editable": files.editable, "frozen": frozen, "warnings": warnings}),
    )
}
