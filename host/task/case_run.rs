//! One case: the solution, and the scorer in a sandbox of its own, after it or in dialogue with it.

use super::cache::cached;
use super::cases::{Case, Role};
use super::manifest::Format;
use super::scoring::{Built, MAX_MESSAGE_BYTES, failure_of};
use super::verdict::{self, Fault, Verdict};
use super::{CaseResult, DATA_PATH, Scoring};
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

/// A verdict, or how the scorer failed to give one.
pub(super) type Judged = Result<Verdict, Fault>;

/// What the two sides of a case did.
pub(super) struct Played {
    pub solved: Execution,
    /// There is none if no scorer was given the solution's output.
    scored: Option<Execution>,
    /// There is none if the solution failed, or both were stopped in a deadlock.
    pub judged: Option<Judged>,
    pub is_deadlocked: bool,
}

impl Scoring<'_> {
    pub(super) fn case(&self, built: Built, case: &Case) -> Result<CaseResult> {
        let (solution, scorer) = (self.solution_request(built, case), self.scorer_request(built, case));
        let rules = (self.task.manifest.scorer.format, self.task.is_interactive());
        cached(
            self.store,
            self.executor,
            // The last part sets these results apart from older ones, which lack metrics or the scorer's time.
            &(&case.name, &solution, &scorer, rules, "with the scorer's time"),
            |_| Vec::new(),
            || {
                let Played { solved, scored, judged, is_deadlocked } = if self.task.is_interactive() {
                    self.in_dialogue(&solution, &scorer)?
                } else {
                    self.in_turn(built, case, &solution)?
                };
                let (scorer_fuel, isolated) = scored.map(|scored| (scored.fuel, scored.isolated)).unwrap_or_default();
                let reached_scorer = judged.is_some() && isolated.failure.is_none();
                let stderr = [&solved.stderr[..], isolated.stderr.as_bytes()].concat();
                let failure = || if is_deadlocked { DEADLOCK.into() } else { failure_of(&solved).unwrap_or_default() };
                let judged = judged.unwrap_or_else(|| Ok(Verdict::without_metrics(None, failure())));
                let is_scorer_fault = judged.is_err();
                let is_bad_case = matches!(judged, Err(Fault::BadCase(_)));
                let Verdict { score, feedback, measured, is_seedless } =
                    judged.unwrap_or_else(|fault| Verdict::without_metrics(None, fault.to_string()));
                Ok(CaseResult {
                    name: case.name.clone(),
                    score,
                    measured,
                    outcome: isolated.failure.map_or(solved.outcome, |failure| failure.outcome),
                    reached_scorer,
                    is_deadlocked,
                    feedback: text::cut_middle(feedback.trim_end(), MAX_MESSAGE_BYTES).into(),
                    is_scorer_fault,
                    is_bad_case,
                    is_seedless: is_seedless && reached_scorer && solved.is_seedless,
                    stderr: text::excerpt(stderr.trim_ascii_end(), MAX_MESSAGE_BYTES),
                    fuel: solved.fuel + isolated.fuel,
                    scorer_fuel,
                })
            },
        )
    }

    fn in_turn(&self, built: Built, case: &Case, solution: &Request) -> Result<Played> {
        let mut solved = self.executor.execute(solution)?;
        let output = std::mem::take(&mut solved.stdout);
        let (scored, judged) = if failure_of(&solved).is_some() {
            // The solution may have failed because the case is broken.
            (None, self.fault_without_output(built, case)?.filter(|it| matches!(it, Fault::BadCase(_))).map(Err))
        } else if self.task.manifest.solution.scores_itself {
            (None, Some(self.judge(built, case, output)?))
        } else {
            let scored = self.executor.execute(&self.with_output(self.scorer_request(built, case), output))?;
            let judged = self.verdict_of(&scored)?;
            (Some(scored), Some(judged))
        };
        Ok(Played { solved, scored, judged, is_deadlocked: false })
    }

    pub(super) fn in_dialogue(&self, solution: &Request, scorer: &Request) -> Result<Played> {
        let Dialogue { sides: [scored, solved], first_to_end } = self.executor.converse([scorer, solution])?;
        let judged = self.verdict_of(&scored)?;
        // A solution that the scorer has hung up on may well crash or spin, but that is not the cause.
        let has_hung_up = first_to_end == Some(0) && !judged.as_ref().is_ok_and(|verdict| verdict.score.is_some());
        let is_bad_case = matches!(judged, Err(Fault::BadCase(_)));
        let counts = is_bad_case || first_to_end.is_some() && (has_hung_up || failure_of(&solved).is_none());
        Ok(Played {
            solved,
            scored: Some(scored),
            judged: counts.then_some(judged),
            is_deadlocked: first_to_end.is_none(),
        })
    }

    /// What the scorer makes of a solution that prints this and reads nothing.
    pub(super) fn judge(&self, built: Built, case: &Case, output: Vec<u8>) -> Result<Judged> {
        if self.task.manifest.solution.scores_itself {
            return Ok(Ok(verdict::parse_own(&output)));
        }
        self.verdict_of(&self.executor.execute(&self.with_output(self.scorer_request(built, case), output))?)
    }

    pub(super) fn with_output(&self, scorer: Request, output: Vec<u8>) -> Request {
        let output = Data::Inline(output.into());
        match self.task.is_interactive() {
            true => Request { stdin: output, ..scorer },
            false => scorer.mount(OUTPUT_PATH, Mount::File(output)),
        }
    }

    /// How the scorer fails on a case when the output is empty, if it does. Only a scorer of our own protocol that
    /// works alone is asked.
    pub(super) fn fault_without_output(&self, built: Built, case: &Case) -> Result<Option<Fault>> {
        if self.task.is_interactive() || self.task.manifest.scorer.format != Format::Json {
            return Ok(None);
        }
        let inputs = ("without output", self.scorer_request(built, case));
        cached(self.store, self.executor, &inputs, |_| Vec::new(), || Ok(self.judge(built, case, Vec::new())?.err()))
    }

    pub(super) fn verdict_of(&self, scored: &Execution) -> Result<Judged> {
        Ok(self.read_verdict(scored)?.map(|verdict| Verdict { is_seedless: scored.is_seedless, ..verdict }))
    }

    fn read_verdict(&self, scored: &Execution) -> Result<Judged> {
        if let Some(failure) = &scored.isolated.failure {
            return Ok(Ok(Verdict::without_metrics(None, failure.cause.clone())));
        }
        let scorer = &self.task.manifest.scorer;
        if let Some(verdict) =
            (scorer.format == Format::FrontierCs).then(|| verdict::of_testlib(scored, scorer.interactive)).flatten()
        {
            return Ok(Ok(verdict));
        }
        if let Some(failure) = failure_of(scored) {
            return Ok(Err(Fault::Failed(format!(
                "{failure}\n{}",
                text::excerpt(&scored.stderr, MAX_MESSAGE_BYTES / 2)
            ))));
        }
        let Some(dir) = scored.mounts.first() else { return Ok(verdict::parse_scorers(&scored.stdout)) };
        Ok(match self.store.child(*dir, VERDICT_FILE)?.and_then(|entry| entry.as_blob()) {
            Some(blob) if blob.size <= MAX_VERDICT_BYTES => verdict::parse_scorers(&self.store.read_blob(blob)?),
            _ => Err(Fault::Failed(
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

    /// All but the solution's output.
    pub(super) fn scorer_request(&self, built: Built, case: &Case) -> Request {
        let (manifest, is_interactive) = (&self.task.manifest, self.task.is_interactive());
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

    /// What the submission has when the scorer runs it: all that the solution has, but not the case.
    fn isolated_request(&self, built: Built, case: &Case) -> Request {
        let request = self.case_request(built.product, "", case, Role::Solution);
        Request { args: Vec::new(), limits: self.task.limits, ..request }
    }

    fn case_request(&self, workspace: TreeId, command: &str, case: &Case, role: Role) -> Request {
        let request = Request::new(workspace, command_line(command))
            .packages(&self.task.packages)
            .mount(DATA_PATH, self.task.data_mount())
            .seed(case.seed.applied_to(self.task.seed(role, &case.name, case.variant)));
        Request { keeps_changes: false, ..request }
    }
}
