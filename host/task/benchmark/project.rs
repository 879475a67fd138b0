//! Makes a task of a project's files and commands, and refuses one on which a run would be wasted.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::frozen::{self, NOTES, is_source, outline, path_and_parents, stem};
use super::named_files::named_by;
use super::support_code::ProjectSources;
use super::trial::Trial;
use super::{commands, output};
use crate::common::units::Fuel;
use crate::common::{Context, Error, Result, text};
use crate::executor::Execute;
use crate::packages::Packages;
use crate::sandbox::Limits;
use crate::store::{Entry, Store, TreeId};
use crate::task::globs::exact_globs;
use crate::task::runner::text_at;
use crate::task::{Benchmark, CaseSet, Goal, MANIFEST, MetricPattern, STATEMENT, Task, TaskRunner, TaskSource, params};

/// The time limit of each command in the trial on the unchanged project, where the user has set no limit.
const TRIAL_TIME: Fuel = Fuel(600 * Fuel::PER_SECOND);
/// After the trial, a command may take this many times as long as it took in the trial.
const TIME_FACTOR: u64 = 5;
const MIN_TIME: Fuel = Fuel(10 * Fuel::PER_SECOND);
const MIN_BUILD_TIME: Fuel = Fuel(120 * Fuel::PER_SECOND);
/// A benchmark that is shorter than this mostly measures the start of its process.
const SHORT_BENCHMARK: Fuel = Fuel(Fuel::PER_SECOND / 200);
const MAX_SHOWN_FILES: usize = 6;
const MAX_SHOWN_BYTES: usize = 32 << 10;
const MAX_LISTED_NAMES: usize = 40;

/// What the user has said of a project.
pub(crate) struct Project {
    pub name: String,
    /// The project's folder, as the user typed it.
    pub folder: String,
    pub files: TreeId,
    pub build: Option<String>,
    pub test: String,
    pub bench: String,
    pub metric: Option<MetricPattern>,
    pub goal: Goal,
    pub freeze: Vec<String>,
    pub unfreeze: Vec<String>,
    /// Folders that belong to another repository.
    pub submodules: Vec<String>,
    pub test_time: Option<Fuel>,
    pub bench_time: Option<Fuel>,
    /// The limits of each command, apart from its time.
    pub limits: Limits,
    pub packages: Option<Packages>,
}

/// A project's task, and what the user should know of it.
pub(crate) struct PreparedProject {
    pub task: Task,
    pub benchmark: Benchmark,
    /// The score of the unchanged project.
    pub score: f64,
    /// What the build, the tests, the benchmark's own build and the benchmark took.
    pub times: [Fuel; 4],
    pub files: ProjectFiles,
    pub warnings: Vec<String>,
}

/// A project's files, by what an agent may do to them.
#[derive(Serialize)]
pub(crate) struct ProjectFiles {
    #[serde(skip)]
    pub all: Vec<String>,
    pub editable: Vec<String>,
    /// Only source code is listed. Other files are frozen too, unless they are editable.
    pub frozen: Vec<String>,
}

#[derive(Serialize)]
struct WrittenManifest<'a> {
    name: &'a str,
    goal: Goal,
    benchmark: &'a Benchmark,
    limits: Limits,
    agent: BTreeMap<&'static str, Fuel>,
}

impl Project {
    /// Makes the project's task. The commands are first tried on the unchanged project, which decides the time limits
    /// and shows what the commands write and print.
    pub fn prepare(&self, store: &Store, executor: &dyn Execute) -> Result<PreparedProject> {
        let all = Vec::from_iter(store.files(self.files, usize::MAX)?.into_iter().map(|(path, _)| path));
        let mut warnings = self.check_patterns(&all)?;
        let mut benchmark = self.benchmark_before_trial(store, &all)?;
        let trial_time = self.bench_time.unwrap_or(TRIAL_TIME);

        // Support code is found with the frozen patterns so far, and is then frozen too.
        let draft_task = self.task(store, executor, &benchmark, trial_time, "")?;
        let support_code = self.sources(store, &draft_task, &all).support_code()?;
        benchmark.frozen.extend(support_code.iter().map(|path| pattern_for(path)));

        let trial_task = self.task(store, executor, &benchmark, trial_time, "")?;
        let task_runner = TaskRunner { task: &trial_task, store, executor };
        let trial = task_runner.try_start(&mut benchmark, &params::quote(&self.folder))?;

        benchmark.outputs = task_runner.outputs(&trial)?;
        benchmark.test_endings = output::endings(&trial.tested);
        benchmark.prints = !output::is_silent(&trial.timed);
        benchmark.build_time = limit_after(trial.built.fuel.max(trial.ready.fuel)).max(MIN_BUILD_TIME);
        benchmark.test_time = self.test_time.unwrap_or(limit_after(trial.tested.fuel));
        let files = ProjectFiles::classify(&trial_task, &benchmark, all);
        benchmark.shown = self.files_to_show(store, &trial_task, &files)?;
        warnings.extend(self.check_timing(task_runner, &trial)?);
        warnings.extend(check_dependence(task_runner, &benchmark, &trial, &files)?);

        let times = [trial.built.fuel, trial.tested.fuel, trial.ready.fuel, trial.timed.fuel].map(Fuel);
        let bench_time = self.bench_time.unwrap_or(limit_after(trial.timed.fuel));
        let task = self.task(store, executor, &benchmark, bench_time, &statement(&files, times))?;
        let report = TaskRunner { task: &task, store, executor }.score(self.files, CaseSet::Scored)?;
        let score = report.score.ok_or_else(|| Error::invalid(report.problem.unwrap_or_default()))?;
        Ok(PreparedProject { task, benchmark, score, times, files, warnings })
    }

    fn sources<'a>(&'a self, store: &'a Store, task: &'a Task, files: &'a [String]) -> ProjectSources<'a> {
        ProjectSources { store, task, files, test_command: &self.test, bench_command: &self.bench }
    }

    /// Checks that each of the user's patterns fits a file, and returns a warning for each `--unfreeze` that does not.
    /// Such a `--freeze` is an error, since a misspelt pattern must not leave open what it was to protect.
    fn check_patterns(&self, files: &[String]) -> Result<Vec<String>> {
        if files.is_empty() {
            return Err(Error::invalid(format!("{} has no files", self.folder)).with_hint("name the project's folder"));
        }
        let fits = |pattern: &String| -> Result<bool> {
            let pattern = exact_globs(std::slice::from_ref(pattern))?;
            Ok(files.iter().flat_map(|path| path_and_parents(path)).any(|path| pattern.is_match(path)))
        };
        for pattern in &self.freeze {
            if !fits(pattern)? {
                return Err(Error::invalid(format!("--freeze {pattern} fits no file"))
                    .with_hint(format!("a pattern starts in {}, and '**/NAME' fits at any depth", self.folder)));
            }
        }
        let mut warnings = Vec::new();
        for pattern in &self.unfreeze {
            if !fits(pattern)? {
                warnings.push(format!("--unfreeze {pattern} fits no file in {} yet", self.folder));
            }
        }
        Ok(warnings)
    }

    /// Returns the benchmark with all that is known before anything has run.
    fn benchmark_before_trial(&self, store: &Store, files: &[String]) -> Result<Benchmark> {
        let mut named = BTreeSet::from_iter(self.submodules.iter().cloned());
        for command in [&self.test, &self.bench].into_iter().chain(&self.build) {
            named.extend(named_by(store, self.files, files, command)?);
        }
        let named = named.iter().map(|path| pattern_for(path));
        let split = if self.build.is_some() { None } else { commands::split_off_build(&self.bench) };
        let (setup, run) = match split {
            Some((setup, run)) => (Some(setup), run),
            None => (None, self.bench.clone()),
        };
        Ok(Benchmark {
            build: self.build.clone(),
            test: self.test.clone(),
            setup,
            run,
            metric: self.metric.clone(),
            python_path: None,
            build_time: TRIAL_TIME.max(self.test_time.unwrap_or_default()),
            test_time: self.test_time.unwrap_or(TRIAL_TIME),
            frozen: frozen::usual_patterns().chain(named).chain(self.freeze.iter().cloned()).collect(),
            unfrozen: self.unfreeze.clone(),
            outputs: BTreeSet::new(),
            test_endings: Vec::new(),
            prints: false,
            shown: Vec::new(),
        })
    }

    /// Writes a task's folder for the project, and loads it. `time` is the benchmark's limit. The folder exists only in
    /// the store, where the run pins it.
    fn task(
        &self,
        store: &Store,
        executor: &dyn Execute,
        benchmark: &Benchmark,
        time: Fuel,
        statement: &str,
    ) -> Result<Task> {
        // One of the agent's commands must be able to do all that a submission does.
        let all_steps = Fuel(benchmark.build_time.0 + benchmark.test_time.0 + time.0);
        let manifest = WrittenManifest {
            name: &self.name,
            goal: self.goal,
            benchmark,
            limits: Limits { time, ..self.limits },
            agent: BTreeMap::from([("command_time", all_steps.clamp(TRIAL_TIME, Fuel::MAX))]),
        };
        let manifest = toml::to_string(&manifest).or_failed(|| "cannot write the task")?;
        let folder = store.put_tree(BTreeMap::from([
            (MANIFEST.into(), Entry::file(store.put_blob(manifest.as_bytes())?)),
            (STATEMENT.into(), Entry::file(store.put_blob(statement.as_bytes())?)),
            ("start".into(), Entry::Dir(self.files)),
        ]))?;
        let mut source = TaskSource { label: self.name.clone(), folder, params: BTreeMap::new(), secret: None };
        if let Some(packages) = &self.packages {
            source = source.with_fetched_packages(store, packages)?;
        }
        Task::load(store, source, executor)
    }

    /// Picks the files that the agent is shown first: the benchmark's own sources, and the editable files that those
    /// sources mention. If there are few editable files, all are shown.
    fn files_to_show(&self, store: &Store, task: &Task, files: &ProjectFiles) -> Result<Vec<String>> {
        let sources = self.sources(store, task, &files.all);
        let mut drivers = sources.benchmark_sources()?;
        drivers.truncate(MAX_SHOWN_FILES / 3);
        let words = sources.names_used_by(&drivers)?.mentioned;
        let are_few = drivers.len() + files.editable.len() <= MAX_SHOWN_FILES;
        let likely = files.editable.iter().filter(|path| are_few || words.contains(stem(path)));
        let mut shown = Vec::new();
        for path in likely.take(MAX_SHOWN_FILES - drivers.len()).chain(&drivers) {
            let text = text_at(store, self.files, path)?;
            if !text.is_empty() && text.len() <= MAX_SHOWN_BYTES && !text.contains('\0') && !shown.contains(path) {
                shown.push(path.clone());
            }
        }
        Ok(shown)
    }

    /// Returns a warning if the benchmark's time says little about the project's code.
    fn check_timing(&self, task_runner: TaskRunner<'_>, trial: &Trial) -> Result<Option<String>> {
        if self.metric.is_some() {
            return Ok(None);
        }
        if let Some(product) = task_runner.compiled_in_benchmark(trial)? {
            let problem = format!("the benchmark compiles {product}, so the compiler's time counts in its score");
            if self.build.is_some() {
                return Ok(Some(problem));
            }
            return Err(Error::invalid(problem).with_hint(
                "give the command that compiles to --build, which is not timed, and only the program to --bench, \
                 as in --build 'make PROGRAM' --bench ./PROGRAM; \
                 to time the compiler too, add --build true",
            ));
        }
        if commands::fills_its_time(&self.bench) {
            let advice = "fix its number of repeats, or take the time that it prints with --metric";
            return Ok(Some(format!("the benchmark repeats its work until some time has passed; {advice}")));
        }
        if Fuel(trial.timed.fuel) < SHORT_BENCHMARK {
            let warning = "the benchmark is so short that its start may outweigh its work; give it more to do";
            return Ok(Some(warning.into()));
        }
        Ok(None)
    }
}

impl ProjectFiles {
    fn classify(task: &Task, benchmark: &Benchmark, all: Vec<String>) -> Self {
        let is_fixed = |path: &String| task.is_frozen(path) || path == NOTES || benchmark.outputs.contains(path);
        let (mut frozen, editable): (Vec<_>, Vec<_>) = all.iter().cloned().partition(is_fixed);
        frozen.retain(|path| is_source(path));
        Self { all, editable, frozen }
    }

    /// Returns a line that lists the editable files and a line that lists the frozen files, with at most `max_names`
    /// names in each.
    pub fn outlines(&self, max_names: usize) -> [String; 2] {
        let sources = Vec::from_iter(self.editable.iter().chain(&self.frozen).cloned());
        let others = "all files that are not source code";
        let frozen = match outline(&self.frozen, &sources, max_names) {
            names if names.is_empty() => others.into(),
            names => format!("{names}; and {others}"),
        };
        [outline(&self.editable, &sources, max_names), frozen]
    }
}

/// Refuses a benchmark that no edit can affect. Returns a warning if no edit can fail the tests.
fn check_dependence(
    task_runner: TaskRunner<'_>,
    benchmark: &Benchmark,
    trial: &Trial,
    files: &ProjectFiles,
) -> Result<Option<String>> {
    let [editable, frozen] = files.outlines(MAX_LISTED_NAMES);
    let refusal = |problem: String| {
        Error::invalid(format!("{problem}\nfrozen: {frozen}"))
            .with_hint("free the code that is to be improved with --unfreeze PATH")
    };
    if files.editable.is_empty() {
        return Err(refusal("every file is frozen, so the agent could change nothing".into()));
    }
    let without_editable = task_runner.try_without(benchmark, trial, &files.editable)?;
    if without_editable.scores_the_same {
        return Err(refusal(format!("the benchmark uses none of the files that the agent may change: {editable}")));
    }
    if without_editable.passes_tests {
        let warning = "the tests pass without any of the editable files, so they would not notice a wrong patch";
        return Ok(Some(warning.into()));
    }
    Ok(None)
}

/// Returns a pattern that fits just this path.
fn pattern_for(path: &str) -> String {
    globset::escape(path).replace('\\', r"\\")
}

/// Returns the time limit, in whole seconds, of a command that used this much fuel in the trial.
fn limit_after(used: u64) -> Fuel {
    Fuel((TIME_FACTOR * used).next_multiple_of(Fuel::PER_SECOND)).clamp(MIN_TIME, Fuel::MAX)
}

/// Writes the task's `TASK.md`.
fn statement(files: &ProjectFiles, [build, test, setup, bench]: [Fuel; 4]) -> String {
    let [editable, frozen] = files.outlines(MAX_LISTED_NAMES);
    let seconds = |time: Fuel| format!("{:.2}s", time.seconds());
    text::fill(include_str!("statement.md"), |key| match key {
        "editable" => Some(editable.clone()),
        "frozen" => Some(frozen.clone()),
        "test_time" => Some(seconds(Fuel(build.0 + test.0))),
        "bench_time" => Some(seconds(Fuel(build.0 + setup.0 + bench.0))),
        _ => None,
    })
}
