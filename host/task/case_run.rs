//! Scores one case. The scorer has a sandbox of its own, and runs after the solution or in dialogue with it.

use super::build::Built;
use super::cache::{cached, no_objects};
use super::cases::{Case, Role};
use super::manifest::Format;
use super::runner::{MAX_MESSAGE_BYTES, failure_of};
use super::verdict::{self, Judgement, ScorerFault, Verdict};
use super::{CaseResult, DATA_PATH, TaskRunner};
use crate::common::{Result, text};
use crate::executor::{Data, Dialogue, Execution, Mount, Request};
use crate::runtimes::command_line;
use crate::store::TreeId;

pub(super) const INPUT_PATH: &str = "/task/input";
const OUTPUT_PATH: &str = "/task/output";
const ANSWER_PATH: &str = "/task/answer";
/// An interactive scorer's stdout goes to the solution, so it writes its verdict here.
const VERDICT_DIR: &str = "/task/result";
const VERDICT_FILE: &str = "verdict";
const MAX_VERDICT_BYTES: u64 = 32 << 20;
const DEADLOCK: &str = "deadlock: the solution and the scorer each wait for the other. \
                        End each message with a line break and flush it, and read only what the scorer sends";

/// What the solution and the scorer did on one case.
pub(super) struct CaseRun {
    pub solution_run: Execution,
    /// This is `None` if no scorer was given the solution's output.
    scorer_run: Option<Execution>,
    /// This is `None` if the solution failed, or if both programs were stopped in a deadlock.
    pub judgement: Option<Judgement>,
    pub is_deadlocked: bool,
}

impl CaseRun {
    fn into_result(self, name: &str) -> CaseResult {
        let Self { solution_run, scorer_run, judgement, is_deadlocked } = self;
        // `isolated` tells of the submission's programs that the scorer ran, which count as the solution's work.
        let (scorer_fuel, isolated) = scorer_run.map(|run| (run.fuel, run.isolated)).unwrap_or_default();
        let reached_scorer = judgement.is_some() && isolated.failure.is_none();
        let is_scorer_fault = matches!(judgement, Some(Judgement::Fault(_)));
        let is_bad_case = judgement.as_ref().is_some_and(Judgement::is_bad_case);
        let verdict = match judgement {
            Some(Judgement::Verdict(verdict)) => verdict,
            Some(Judgement::Fault(fault)) => Verdict::without_metrics(None, fault.to_string()),
            None if is_deadlocked => Verdict::without_metrics(None, DEADLOCK.into()),
            None => Verdict::without_metrics(None, failure_of(&solution_run).unwrap_or_default()),
        };
        let stderr = [&solution_run.stderr[..], isolated.stderr.as_bytes()].concat();
        CaseResult {
            name: name.into(),
            score: verdict.score,
            measured: verdict.measured,
            outcome: isolated.failure.map_or(solution_run.outcome, |failure| failure.outcome),
            reached_scorer,
            is_deadlocked,
            feedback: text::cut_middle(verdict.feedback.trim_end(), MAX_MESSAGE_BYTES).into(),
            is_scorer_fault,
            is_bad_case,
            is_seedless: verdict.is_seedless && reached_scorer && solution_run.is_seedless,
            stderr: text::excerpt(stderr.trim_ascii_end(), MAX_MESSAGE_BYTES),
            fuel: solution_run.fuel + isolated.fuel,
            scorer_fuel,
        }
    }
}

impl TaskRunner<'_> {
    /// Runs the solution and the scorer on one case, or finds the result in the cache.
    pub(super) fn score_case(&self, built: Built, case: &Case) -> Result<CaseResult> {
        let solution = self.solution_request(built, case);
        let scorer = self.scorer_request(built, case);
        let rules = (self.task.manifest.scorer.format, self.task.is_interactive());
        // The last part sets these results apart from older ones, which lack metrics or the scorer's time.
        let inputs = (&case.name, &solution, &scorer, rules, "with the scorer's time");
        cached(self.store, self.executor, &inputs, no_objects, || {
            let run = if self.task.is_interactive() {
                self.run_in_dialogue(&solution, &scorer)?
            } else {
                self.run_in_sequence(built, case, &solution)?
            };
            Ok(run.into_result(&case.name))
        })
    }

    /// Runs the solution to its end, and then gives its output to the scorer.
    fn run_in_sequence(&self, built: Built, case: &Case, solution: &Request) -> Result<CaseRun> {
        let mut solution_run = self.executor.execute(solution)?;
        let output = std::mem::take(&mut solution_run.stdout);
        let mut scorer_run = None;
        let judgement = if failure_of(&solution_run).is_some() {
            // The solution may have failed because the case is broken.
            match self.fault_without_output(built, case)? {
                Some(fault @ ScorerFault::BadCase(_)) => Some(Judgement::Fault(fault)),
                Some(ScorerFault::Failed(_)) | None => None,
            }
        } else if self.task.manifest.solution.scores_itself {
            Some(self.judge(built, case, output)?)
        } else {
            let run = self.executor.execute(&self.with_output(self.scorer_request(built, case), output))?;
            let judgement = self.judgement_of(&run)?;
            scorer_run = Some(run);
            Some(judgement)
        };
        Ok(CaseRun { solution_run, scorer_run, judgement, is_deadlocked: false })
    }

    /// Runs the solution and an interactive scorer together. Each reads what the other prints.
    pub(super) fn run_in_dialogue(&self, solution: &Request, scorer: &Request) -> Result<CaseRun> {
        const SCORER_SIDE: usize = 0;
        let Dialogue { sides: [scorer_run, solution_run], first_to_end } =
            self.executor.converse([scorer, solution])?;
        let judgement = self.judgement_of(&scorer_run)?;
        let is_deadlocked = first_to_end.is_none();
        // A solution that the scorer has hung up on may well crash or spin, but the scorer's verdict has the cause.
        let has_hung_up = first_to_end == Some(SCORER_SIDE) && judgement.score().is_none();
        let has_ended_well = !is_deadlocked && failure_of(&solution_run).is_none();
        let judgement = if judgement.is_bad_case() || has_hung_up || has_ended_well { Some(judgement) } else { None };
        Ok(CaseRun { solution_run, scorer_run: Some(scorer_run), judgement, is_deadlocked })
    }

    /// Returns what the scorer makes of a solution that prints `output` and reads nothing.
    pub(super) fn judge(&self, built: Built, case: &Case, output: Vec<u8>) -> Result<Judgement> {
        if self.task.manifest.solution.scores_itself {
            return Ok(Judgement::Verdict(verdict::parse_from_solution(&output)));
        }
        let request = self.with_output(self.scorer_request(built, case), output);
        self.judgement_of(&self.executor.execute(&request)?)
    }

    /// Adds the solution's output to a scorer's request.
    pub(super) fn with_output(&self, scorer: Request, output: Vec<u8>) -> Request {
        let output = Data::Inline(output.into());
        if self.task.is_interactive() {
            Request { stdin: output, ..scorer }
        } else {
            scorer.mount(OUTPUT_PATH, Mount::File(output))
        }
    }

    /// Returns how the scorer fails on a case when the output is empty, if the scorer fails. Interactive scorers and
    /// testlib checkers are not asked.
    pub(super) fn fault_without_output(&self, built: Built, case: &Case) -> Result<Option<ScorerFault>> {
        if self.task.is_interactive() || self.task.manifest.scorer.format != Format::Json {
            return Ok(None);
        }
        let inputs = ("without output", self.scorer_request(built, case));
        cached(self.store, self.executor, &inputs, no_objects, || match self.judge(built, case, Vec::new())? {
            Judgement::Verdict(_) => Ok(None),
            Judgement::Fault(fault) => Ok(Some(fault)),
        })
    }

    /// Returns the judgement of a scorer that has run, and notes in its verdict whether it drew random bytes.
    pub(super) fn judgement_of(&self, scorer_run: &Execution) -> Result<Judgement> {
        let mut judgement = self.read_judgement(scorer_run)?;
        if let Judgement::Verdict(verdict) = &mut judgement {
            verdict.is_seedless = scorer_run.is_seedless;
        }
        Ok(judgement)
    }

    fn read_judgement(&self, scorer_run: &Execution) -> Result<Judgement> {
        // If a program of the submission failed while the scorer ran it, the answer is invalid.
        if let Some(failure) = &scorer_run.isolated.failure {
            return Ok(Judgement::Verdict(Verdict::without_metrics(None, failure.cause.clone())));
        }
        let scorer = &self.task.manifest.scorer;
        if scorer.format == Format::FrontierCs
            && let Some(verdict) = verdict::of_testlib(scorer_run, scorer.interactive)
        {
            return Ok(Judgement::Verdict(verdict));
        }
        if let Some(failure) = failure_of(scorer_run) {
            let stderr = text::excerpt(&scorer_run.stderr, MAX_MESSAGE_BYTES / 2);
            return Ok(Judgement::Fault(ScorerFault::Failed(format!("{failure}\n{stderr}"))));
        }
        // Only an interactive scorer has a writable mount, `VERDICT_DIR`.
        let Some(verdict_dir) = scorer_run.mounts.first() else {
            return Ok(verdict::parse_from_scorer(&scorer_run.stdout));
        };
        Ok(match self.store.child(*verdict_dir, VERDICT_FILE)?.and_then(|entry| entry.as_blob()) {
            Some(blob) if blob.size <= MAX_VERDICT_BYTES => verdict::parse_from_scorer(&self.store.read_blob(blob)?),
            _ => Judgement::Fault(ScorerFault::Failed(
                "an interactive scorer must write its verdict to the file that its second argument names".into(),
            )),
        })
    }

    pub(super) fn solution_request(&self, built: Built, case: &Case) -> Request {
        let command = self.task.manifest.solution.run.replace("{input}", INPUT_PATH);
        let request =
            Request { limits: self.task.limits, ..self.case_request(built.product, &command, case, Role::Solution) };
        if self.task.is_interactive() {
            return request;
        }
        let input = Data::Stored(case.input);
        Request { stdin: input.clone(), ..request.mount(INPUT_PATH, Mount::File(input)) }
    }

    /// Returns the scorer's request for a case. It lacks the solution's output, which [`Self::with_output`] adds.
    pub(super) fn scorer_request(&self, built: Built, case: &Case) -> Request {
        let manifest = &self.task.manifest;
        let is_interactive = self.task.is_interactive();
        let output = if is_interactive { format!("{VERDICT_DIR}/{VERDICT_FILE}") } else { OUTPUT_PATH.into() };
        let answer = if case.answer.is_some() { ANSWER_PATH } else { "" };
        let command = format!("{} {INPUT_PATH} {output} {answer}", manifest.scorer.run);
        let request = self
            .case_request(self.task.scorer, &command, case, Role::Scorer)
            .mount(INPUT_PATH, Mount::File(Data::Stored(case.input)))
            .mount(ANSWER_PATH, case.answer.map(|answer| Mount::File(Data::Stored(answer))))
            .mount("/task/submission", manifest.scorer.reads_submission.then_some(Mount::ReadOnly(built.submission)))
            .mount("/task/product", manifest.solution.product.as_ref().map(|_| Mount::ReadOnly(built.product)))
            .mount(VERDICT_DIR, is_interactive.then_some(Mount::Writable(self.task.empty)));
        let isolated = manifest.scorer.runs_submission.then(|| Box::new(self.isolated_request(built, case)));
        Request { limits: self.task.scorer_limits, keeps_changes: is_interactive, isolated, ..request }
    }

    /// Returns the sandbox in which the scorer runs the submission. It has all that the solution has, but not the case.
    fn isolated_request(&self, built: Built, case: &Case) -> Request {
        let request = self.case_request(built.product, "", case, Role::Solution);
        Request { args: Vec::new(), limits: self.task.limits, ..request }
    }

    /// Returns the part of a request that the solution and the scorer share: packages, data, and a seed for their role.
    fn case_request(&self, workspace: TreeId, command: &str, case: &Case, role: Role) -> Request {
        let request = Request::new(workspace, command_line(command))
            .packages(&self.task.packages)
            .mount(DATA_PATH, self.task.data_mount())
            .seed(case.seed.applied_to(self.task.seed(role, &case.name, case.seed_kind)));
        Request { keeps_changes: false, ..request }
    }
}
