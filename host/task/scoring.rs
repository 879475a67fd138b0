//! Builds a solution, runs it on each case, and has the scorer judge it in a sandbox of its own.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::cases::Case;
use super::verdict::{self, Verdict};
use super::{CaseResult, CaseSet, DATA_PATH, Report, Task};
use crate::common::{Context, Result, derive_seed, in_parallel, text};
use crate::executor::{Data, Execute, Execution, Mount, Request};
use crate::runtimes::command_line;
use crate::sandbox::Outcome;
use crate::store::{Change, Store, TreeId};

const INPUT_PATH: &str = "/task/input";
const OUTPUT_PATH: &str = "/task/output";
const ANSWER_PATH: &str = "/task/answer";
const SUBMISSION_PATH: &str = "/task/submission";

const MAX_MESSAGE_BYTES: usize = 4000;

#[derive(Clone, Copy)]
pub(crate) struct Scoring<'a> {
    pub task: &'a Task,
    pub store: &'a Store,
    pub executor: &'a dyn Execute,
}

impl Scoring<'_> {
    pub fn score(&self, submission: TreeId, set: CaseSet) -> Result<Report> {
        let built = match self.build(submission)? {
            Ok(built) => built,
            Err(problem) => return Ok(Report::invalid(problem)),
        };
        let cases =
            in_parallel(self.task.cases.of(set), self.executor.jobs(), |case| self.case(submission, built, case))?;
        let rules = &self.task.manifest.score;
        let counted = |case: &CaseResult| case.score.or(rules.invalid_case).filter(|_| !case.is_scorer_fault);
        let score = cases.iter().map(counted).collect::<Option<Vec<_>>>().map(|scores| rules.aggregate.of(&scores));
        let problem =
            score.filter(|score| !score.is_finite()).map(|_| format!("the scores have no {}", rules.aggregate));
        Ok(Report { score: score.filter(|score| score.is_finite()), problem, cases })
    }

    /// The snapshot that the cases run from, or why there is none.
    fn build(&self, submission: TreeId) -> Result<Result<TreeId, String>> {
        if let Some(names) = self.frozen_changes(submission, |_| true)? {
            return Ok(Err(format!("it changes frozen files: {names}")));
        }
        let Some(command) = &self.task.manifest.solution.build else { return Ok(Ok(submission)) };
        let mut request = Request::new(submission, command_line(command)).mount(DATA_PATH, self.task.data_mount());
        request.limits = self.task.build_limits;
        let built = cached(self.store, self.executor, &request, || {
            let built = self.executor.execute(&request)?;
            let output = text::excerpt(&[&built.stdout[..], &built.stderr].concat(), 2 * MAX_MESSAGE_BYTES);
            Ok(failure_of(&built)
                .map_or(Ok(built.snapshot), |failure| Err(format!("the build failed: {failure}\n{output}"))))
        })?;
        let Ok(tree) = built else { return Ok(built) };
        // A build may put its products beside frozen files, but not alter them.
        let altered = self.frozen_changes(tree, |change| change.before.is_some())?;
        Ok(altered.map_or(built, |names| Err(format!("its build changes frozen files: {names}"))))
    }

    fn frozen_changes(&self, tree: TreeId, counts: impl Fn(&Change) -> bool) -> Result<Option<String>> {
        if self.task.frozen.is_empty() {
            return Ok(None);
        }
        let changes = self.store.diff(self.task.start, tree)?.into_iter().filter(counts);
        let paths: Vec<_> = changes.map(|change| change.path).filter(|path| self.task.is_frozen(path)).collect();
        Ok((!paths.is_empty()).then(|| text::first_few(&paths, 10)))
    }

    fn case(&self, submission: TreeId, built: TreeId, case: &Case) -> Result<CaseResult> {
        let (solution, scorer) = (self.solution_request(built, case), self.scorer_request(submission, case));
        cached(self.store, self.executor, &(&case.name, &solution, &scorer), || {
            let solved = self.executor.execute(&solution)?;
            let failure = failure_of(&solved);
            let exited_cleanly = failure.is_none();
            let verdict = match failure {
                Some(feedback) => Ok(Verdict { score: None, feedback }),
                None => {
                    self.judge(scorer.clone().mount(OUTPUT_PATH, Mount::File(Data::Inline(solved.stdout.into()))))?
                }
            };
            let is_scorer_fault = verdict.is_err();
            let Verdict { score, feedback } = verdict
                .unwrap_or_else(|fault| Verdict { score: None, feedback: format!("the scorer failed: {fault}") });
            Ok(CaseResult {
                name: case.name.clone(),
                score,
                outcome: solved.outcome,
                exited_cleanly,
                feedback: text::cut_middle(feedback.trim_end(), MAX_MESSAGE_BYTES).into(),
                is_scorer_fault,
                stderr: text::excerpt(solved.stderr.trim_ascii_end(), MAX_MESSAGE_BYTES),
                fuel: solved.fuel,
            })
        })
    }

    fn judge(&self, request: Request) -> Result<Result<Verdict, String>> {
        let judged = self.executor.execute(&request)?;
        Ok(match failure_of(&judged) {
            Some(failure) => Err(format!("{failure}\n{}", text::excerpt(&judged.stderr, MAX_MESSAGE_BYTES / 2))),
            None => verdict::parse(&judged.stdout),
        })
    }

    fn solution_request(&self, built: TreeId, case: &Case) -> Request {
        let command = self.task.manifest.solution.run.replace("{input}", INPUT_PATH);
        let request = self.case_request(built, &command, case, b"solution");
        Request { stdin: Data::Stored(case.input), limits: self.task.limits, ..request }
    }

    /// All but the solution's output.
    fn scorer_request(&self, submission: TreeId, case: &Case) -> Request {
        let scorer = &self.task.manifest.scorer;
        let answer = if case.answer.is_some() { ANSWER_PATH } else { "" };
        let command = format!("{} {INPUT_PATH} {OUTPUT_PATH} {answer}", scorer.run);
        let request = self
            .case_request(self.task.scorer, &command, case, b"scorer")
            .mount(ANSWER_PATH, case.answer.map(|answer| Mount::File(Data::Stored(answer))))
            .mount(SUBMISSION_PATH, scorer.reads_submission.then_some(Mount::ReadOnly(submission)));
        Request { limits: self.task.scorer_limits, ..request }
    }

    fn case_request(&self, workspace: TreeId, command: &str, case: &Case, role: &[u8]) -> Request {
        let request = Request::new(workspace, command_line(command))
            .mount(INPUT_PATH, Mount::File(Data::Stored(case.input)))
            .mount(DATA_PATH, self.task.data_mount())
            .seed(derive_seed(&[role, self.task.manifest.name.as_bytes(), case.name.as_bytes()]));
        Request { keeps_changes: false, ..request }
    }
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

/// Remembers the result of work that depends only on `inputs` and on what runs it. An error is not remembered.
pub(super) fn cached<T: Serialize + DeserializeOwned>(
    store: &Store,
    executor: &dyn Execute,
    inputs: &impl Serialize,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    if !executor.reuses_results() {
        return work();
    }
    let cannot_encode = || "cannot encode a result";
    let mut hasher = blake3::Hasher::new();
    serde_json::to_writer(&mut hasher, &(env!("CARGO_PKG_VERSION"), executor.identity(), inputs))
        .or_failed(cannot_encode)?;
    let key = hasher.finalize().into();
    if let Some(value) = store.cached_result(&key)?.and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
        return Ok(value);
    }
    let value = work()?;
    store.cache_result(key, serde_json::to_vec(&value).or_failed(cannot_encode)?);
    Ok(value)
}
