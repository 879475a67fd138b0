//! Builds a solution, and scores it on a set of cases.

use super::cache::cached;
use super::cases::Case;
use super::{CASES_PATH, CaseResult, CaseSet, DATA_PATH, Report, Seed, Task, blocks};
use crate::common::{Result, in_parallel, text};
use crate::executor::{Execute, Execution, Mount, Request};
use crate::runtimes::command_line;
use crate::sandbox::Outcome;
use crate::store::{Change, Entry, Store, TreeId};

pub(super) const MAX_MESSAGE_BYTES: usize = 4000;

#[derive(Clone, Copy)]
pub(crate) struct Scoring<'a> {
    pub task: &'a Task,
    pub store: &'a Store,
    pub executor: &'a dyn Execute,
}

#[derive(Clone, Copy)]
pub(super) struct Built {
    pub submission: TreeId,
    /// What the cases run from.
    pub product: TreeId,
    pub fuel: u64,
}

impl Scoring<'_> {
    pub fn score(&self, submission: TreeId, set: CaseSet) -> Result<Report> {
        self.score_with_seed(submission, set, Seed::USUAL)
    }

    pub fn score_with_seed(&self, submission: TreeId, set: CaseSet, seed: Seed) -> Result<Report> {
        if let Some(benchmark) = &self.task.manifest.benchmark {
            return self.score_benchmark(benchmark, submission, seed.applied_to(0));
        }
        let cases = Vec::from_iter(self.task.cases.of(set).iter().map(|case| case.with_seed(seed)));
        match self.build_with_seed(submission, seed)? {
            Ok(built) => self.score_cases(built, &cases),
            Err(problem) => Ok(Report::invalid(problem)),
        }
    }

    pub(super) fn score_built(&self, built: Built, set: CaseSet) -> Result<Report> {
        self.score_cases(built, self.task.cases.of(set))
    }

    pub(super) fn score_cases(&self, built: Built, cases: &[Case]) -> Result<Report> {
        let results = in_parallel(cases, self.executor.jobs(), |case| self.case(built, case))?;
        Ok(self.report_on(results))
    }

    pub(super) fn report_on(&self, mut cases: Vec<CaseResult>) -> Report {
        cases.iter_mut().for_each(|case| self.task.require_metrics(case));
        let (score, metrics) = (self.aggregate_score(&cases), self.task.aggregate_metrics(&cases));
        let problem = match score {
            None => None,
            Some(score) if score.is_finite() => self.task.broken_constraint(&cases, &metrics),
            Some(_) => Some(format!("the scores have no {}", self.task.manifest.score.aggregate)),
        };
        Report { score: if problem.is_some() { None } else { score }, problem, metrics, cases }
    }

    /// The score of these cases together, whatever the constraints say. It may not be finite.
    pub(super) fn aggregate_score(&self, cases: &[CaseResult]) -> Option<f64> {
        let rules = &self.task.manifest.score;
        let counted = |case: &CaseResult| case.score.or(rules.invalid_case).filter(|_| !case.is_scorer_fault);
        cases.iter().map(counted).collect::<Option<Vec<_>>>().map(|scores| rules.aggregate.of(&scores))
    }

    /// The inner error says why the submission is invalid.
    pub(super) fn build(&self, submission: TreeId) -> Result<Result<Built, String>> {
        self.build_with_seed(submission, Seed::USUAL)
    }

    pub(super) fn build_with_seed(&self, submission: TreeId, seed: Seed) -> Result<Result<Built, String>> {
        let (task, solution) = (self.task, &self.task.manifest.solution);
        if let Some(names) = self.frozen_changes(submission, |_| true)? {
            return Ok(Err(format!("it changes frozen files: {names}")));
        }
        for path in &solution.evolve_blocks {
            let [before, after] = [task.start, submission].map(|tree| text_at(self.store, tree, path));
            if let Err(problem) = blocks::check_unchanged(&before?, &after?) {
                return Ok(Err(format!("it changes frozen text of {path}: {}", text::cut_middle(&problem, 400))));
            }
        }
        let (mut product, mut fuel) = (submission, 0);
        if let Some(command) = &solution.build {
            let request = self.build_request(submission, command, seed)?;
            (product, fuel) = match run_build(self.store, self.executor, &request)? {
                Ok(built) => built,
                Err(failure) => return Ok(Err(failure)),
            };
            // A build may put its products beside frozen files, but not alter them.
            if let Some(names) = self.frozen_changes(product, |change| change.before.is_some())? {
                return Ok(Err(format!("its build changes frozen files: {names}")));
            }
        }
        let Some(folder) = &solution.product else { return Ok(Ok(Built { submission, product, fuel })) };
        let product = self.store.entry_at(product, folder)?.and_then(|entry| entry.as_dir());
        Ok(product
            .map(|product| Built { submission, product, fuel })
            .ok_or(format!("its build leaves no folder `{folder}`")))
    }

    pub(super) fn build_request(&self, submission: TreeId, command: &str, seed: Seed) -> Result<Request> {
        let task = self.task;
        let samples =
            task.manifest.solution.build_reads_samples.then(|| task.cases.inputs(self.store, CaseSet::Sample));
        let request = Request::new(submission, command_line(command))
            .packages(&task.packages)
            .mount(DATA_PATH, task.data_mount())
            .mount(CASES_PATH, samples.transpose()?.map(Mount::ReadOnly))
            .seed(seed.applied_to(0));
        Ok(Request { limits: task.build_limits, ..request })
    }

    fn frozen_changes(&self, tree: TreeId, counts: impl Fn(&Change) -> bool) -> Result<Option<String>> {
        if self.task.frozen.is_empty() {
            return Ok(None);
        }
        let changes = self.store.diff(self.task.start, tree)?.into_iter().filter(counts);
        let frozen = changes.filter(|change| self.task.is_frozen(&change.path));
        let paths = frozen.map(|change| self.name_of(&change)).collect::<Result<Vec<_>>>()?;
        Ok((!paths.is_empty()).then(|| text::first_few(&paths, 10)))
    }
}

/// Empty unless it is a source file.
pub(super) fn text_at(store: &Store, tree: TreeId, path: &str) -> Result<String> {
    const MAX_SOURCE_BYTES: u64 = 16 << 20;
    let blob =
        store.entry_at(tree, path)?.and_then(|entry| entry.as_blob()).filter(|blob| blob.size <= MAX_SOURCE_BYTES);
    blob.map_or(Ok(String::new()), |blob| store.read_text(blob))
}

/// The built snapshot and the fuel that it took, or why there is none.
pub(super) fn run_build(
    store: &Store,
    executor: &dyn Execute,
    request: &Request,
) -> Result<Result<(TreeId, u64), String>> {
    let named = |built: &Result<(TreeId, u64), String>| Vec::from_iter(built.iter().map(|(tree, _)| Entry::Dir(*tree)));
    cached(store, executor, request, named, || {
        let built = executor.execute(request)?;
        let output = text::excerpt(&[&built.stdout[..], &built.stderr].concat(), 2 * MAX_MESSAGE_BYTES);
        let failed = |failure| Err(format!("the build failed: {failure}\n{output}"));
        Ok(failure_of(&built).map_or(Ok((built.snapshot, built.fuel)), failed))
    })
}

/// Why a command counts as failed, if it does.
pub(super) fn failure_of(execution: &Execution) -> Option<String> {
    match (execution.outcome, execution.exit_code, &execution.notice) {
        (Outcome::Exited, 0, _) => None,
        (Outcome::Exited, code, Some(notice)) => Some(format!("it exited with code {code}; {notice}")),
        (_, _, Some(notice)) => Some(notice.clone()),
        (_, code, None) => Some(format!("it exited with code {code}")),
    }
}
