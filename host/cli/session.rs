//! What every command is built from: the store, the executor, and the names of things in them.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use etcetera::BaseStrategy;
use tempfile::TempDir;

use super::args::{Global, ImportArgs, PackageArgs};
use super::{INTERRUPTED, launchers, terminal};
use crate::common::{Cancel, Context, Error, Result, settings};
use crate::executor::{Executor, ExecutorOptions};
use crate::journal::{self, Plan, RunId, RunState};
use crate::packages::{Packages, Requirements};
use crate::store::{ImportOptions, Lifetime, Skipped, Store, TreeId};
use crate::task::{Task, TaskSource};

/// One invocation of the program: its global options, and the `Cancel` that Ctrl-C triggers.
pub(super) struct Session {
    global: Global,
    pub cancel: Cancel,
}

impl Session {
    pub fn new(global: Global) -> Self {
        Self { global, cancel: Cancel::default() }
    }

    pub fn jobs(&self) -> usize {
        self.global.jobs.or_else(|| std::thread::available_parallelism().ok()).map_or(1, Into::into)
    }

    pub fn store_dir(&self) -> &Path {
        &self.global.store
    }

    pub fn has_store(&self) -> bool {
        Store::exists(&self.global.store)
    }

    /// Opens the store, and creates it if there is none.
    pub fn store(&self) -> Result<Store> {
        Store::open(&self.global.store)
    }

    pub fn existing_store(&self) -> Result<Store> {
        if self.has_store() {
            return self.store();
        }
        Err(Error::invalid(format!("there is no store at {}", self.global.store.display()))
            .with_hint("go to the folder where the work was done, or name its store with --store"))
    }

    /// Opens the store if it exists, and otherwise a temporary store that lasts as long as the `TempDir`.
    ///
    /// This is for work that hands out no id, and so should leave nothing in the user's folder.
    pub fn existing_or_temporary_store(&self) -> Result<(Store, Option<TempDir>)> {
        if self.has_store() {
            Ok((self.store()?, None))
        } else {
            temporary_store().map(|(store, dir)| (store, Some(dir)))
        }
    }

    /// Returns a command line that the user can type to act on the same store.
    pub fn command(&self, words: &str) -> String {
        match self.global.store.to_str() {
            Some(".forkflush") | None => format!("forkflush {words}"),
            Some(store) => format!("forkflush {words} --store {}", terminal::quoted(store)),
        }
    }

    pub fn executor(&self, store: &Store) -> Result<Executor> {
        Executor::new(store, self.executor_options()?)
    }

    pub fn executor_options(&self) -> Result<ExecutorOptions> {
        // A Python program may change its directory later.
        let cache = std::path::absolute(cache_dir()?).or_failed(|| "cannot find the cache folder")?;
        let mut options =
            ExecutorOptions::new(cache).cancel(self.cancel.clone()).announce(Arc::new(terminal::announce));
        if let Some(jobs) = self.global.jobs {
            options = options.jobs(jobs);
        }
        if let Some((program, args)) = launchers::compile_helper() {
            options = options.compile_helper(program, &args);
        }
        Ok(options)
    }

    /// Warns if a run's scores may not repeat with this program and its runtimes.
    pub fn warn_of_versions(&self, store: &Store, state: &RunState) {
        // A broken cache folder must not keep anyone from their results.
        let Ok(executor) = self.executor(store) else { return };
        let differences = state.versions().differences_from(&executor.versions());
        if !differences.is_empty() {
            terminal::warn(&format!(
                "run {} was recorded with {}, so its scores may not repeat here",
                state.id,
                differences.join(", ")
            ));
        }
    }

    /// From now on, the first Ctrl-C or SIGTERM stops the work cleanly, and a second ends the process.
    pub fn catch_interrupts(&self) -> Result<()> {
        let cancel = self.cancel.clone();
        let handler = move || {
            if cancel.check().is_err() {
                std::process::exit(INTERRUPTED.into());
            }
            cancel.cancel();
        };
        ctrlc::set_handler(handler).or_failed(|| "cannot catch Ctrl-C")
    }
}

pub(super) fn temporary_store() -> Result<(Store, TempDir)> {
    let dir = TempDir::with_prefix("forkflush-").or_failed(|| "cannot make a temporary folder")?;
    Ok((Store::open_for(dir.path(), Lifetime::Temporary)?, dir))
}

pub(super) fn cache_dir() -> Result<PathBuf> {
    match env::var_os("FORKFLUSH_CACHE").filter(|dir| !dir.is_empty()) {
        Some(dir) => Ok(dir.into()),
        None => etcetera::choose_base_strategy().map(|places| places.cache_dir().join("forkflush")).map_err(|_| {
            Error::invalid("there is no home folder to keep runtimes in").with_hint("name a folder in FORKFLUSH_CACHE")
        }),
    }
}

/// Returns the secret that the user has set in place of the store's, if any.
pub(crate) fn given_secret() -> Option<String> {
    let given = env::var_os("FORKFLUSH_SECRET")?.to_string_lossy().into_owned();
    if given.trim().is_empty() { None } else { Some(given) }
}

pub(super) fn warn_of(skipped: &[Skipped]) {
    skipped.iter().for_each(|skipped| terminal::warn(&skipped.to_string()));
}

pub(super) fn import(store: &Store, folder: &Path, args: &ImportArgs) -> Result<TreeId> {
    let &ImportArgs { max_file_size, max_files } = args;
    let imported = store.import_with(folder, ImportOptions { max_file_size, max_files, ..ImportOptions::WORKSPACE })?;
    warn_of(&imported.skipped);
    Ok(imported.tree)
}

pub(super) fn load_task(store: &Store, executor: &Executor, argument: &str) -> Result<Task> {
    load_source(store, executor, find_task(store, argument)?)
}

/// Loads the task with which to score a snapshot. `argument` may also name a run, and then means the task as that run
/// had it.
///
/// A run's snapshot is scored on that run's cases, even if the run is from another store or had another secret.
pub(super) fn load_task_for(
    store: &Store,
    executor: &Executor,
    argument: &str,
    snapshot: Option<&str>,
) -> Result<Task> {
    let mut source = match find_task(store, argument) {
        Ok(source) => source,
        // A broken task's folder must not be taken for a run whose id begins with its name.
        Err(error) if Path::new(argument).exists() => return Err(error),
        Err(error) => {
            let Ok(run) = RunId::find(store, argument) else { return Err(error) };
            return Task::load(store, run.read(store)?.plan.task, executor);
        }
    };
    if given_secret().is_none()
        && let Some((_, plan)) = run_of_snapshot(store, snapshot)?
        && plan.task_name == source.manifest(store)?.name
    {
        source.secret = plan.task.secret;
    }
    load_source(store, executor, source)
}

/// Returns the run in a snapshot's name such as `last:best`. An unknown run gives `None` here, since the error comes
/// when the snapshot is looked up.
pub(super) fn run_of_snapshot(store: &Store, name: Option<&str>) -> Result<Option<(RunId, Plan)>> {
    let Some((run, _)) = name.and_then(|name| name.split_once(':')) else { return Ok(None) };
    let Ok(id) = RunId::find(store, run) else { return Ok(None) };
    let plan = id.read(store)?.plan;
    Ok(Some((id, plan)))
}

pub(super) fn find_task(store: &Store, argument: &str) -> Result<TaskSource> {
    let (source, skipped) = TaskSource::find(store, argument)?;
    warn_of(&skipped);
    source.with_secret(store, given_secret().as_deref())
}

pub(super) fn load_source(store: &Store, executor: &Executor, source: TaskSource) -> Result<Task> {
    let task = Task::load(store, source.with_packages(store, executor)?, executor)?;
    task.notices().iter().for_each(|notice| terminal::warn(notice));
    Ok(task)
}

/// Fetches the Python packages that the flags name, or returns `None` if they name none.
pub(super) fn fetch_packages(executor: &Executor, args: &PackageArgs) -> Result<Option<Packages>> {
    if args.with.is_empty() && args.requirements.is_empty() {
        return Ok(None);
    }
    let mut list = Requirements::default();
    for typed in &args.with {
        list.add(typed)?;
    }
    for file in &args.requirements {
        list.add_file(file, &mut settings::read)?;
    }
    let packages = Packages::from_requirements(executor, &list)?;
    packages.notices().iter().for_each(|notice| terminal::warn(notice));
    Ok(Some(packages))
}

/// Returns the runs that have these names, each once and oldest first.
pub(super) fn find_runs(store: &Store, names: &[String]) -> Result<Vec<RunId>> {
    let named = names.iter().map(|name| RunId::find(store, name)).collect::<Result<Vec<_>>>()?;
    Ok(RunId::all(store)?.into_iter().filter(|id| named.contains(id)).collect())
}

/// Finds a snapshot by its name, and protects it from `gc` even if its run is removed meanwhile.
pub(super) fn take_snapshot(store: &Store, name: &str) -> Result<TreeId> {
    let snapshot = journal::find_snapshot(store, name)?.snapshot;
    store.hold(snapshot).map(|()| snapshot)
}
