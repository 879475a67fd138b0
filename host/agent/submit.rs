//! The `submit` tool: scores a branch's workspace, audits a submission that would become the branch's best, and tells
//! the agent no more than it may know.

use super::Agent;
use super::tools::ToolOutput;
use crate::common::{Result, text};
use crate::journal::{Branch, Journal, Judgement, Submission, ThrownOut, TurnRules};
use crate::store::TreeId;
use crate::task::{Audit, AuditResult, CaseResult, CaseSet, Report, ScoredSubmission, Seed, TaskRunner, list_metrics};

pub(super) const MAX_NOTE_CHARS: usize = 160;
const MAX_LISTED_CASES: usize = 40;

/// What a submission must pass to become its branch's best.
#[derive(Clone, Copy)]
struct Audits<'a> {
    /// How to score the snapshot again, if the run does that.
    by_scoring: Option<Audit>,
    /// Has a model judge the snapshot's diff.
    by_model: &'a dyn Fn(TreeId) -> Result<Judgement>,
}

/// What the audits of a submission have found.
#[derive(Default)]
struct AuditFindings {
    thrown_out: Option<ThrownOut>,
    /// A fault of the task that left the audit without cases.
    fault: Option<String>,
}

impl Agent<'_> {
    /// Scores the branch's workspace, and adds the submission to the branch.
    ///
    /// A submission that gets no score is added too. The output then has `is_failure`, and the result is still `Ok`.
    pub(super) fn submit(
        &self,
        branch: &mut Branch,
        note: &str,
        rules: TurnRules,
        journal: Option<&Journal<'_>>,
    ) -> Result<ToolOutput> {
        let task_runner = self.task_runner;
        let mut workspace = branch.workspace;
        if rules.ignores_git_folders() {
            workspace = task_runner.store.without_repositories(workspace, task_runner.task.start)?;
        }
        let submitted = task_runner.files_to_submit(workspace)?;

        let judge_diff = |snapshot| {
            if self.audits_diffs { self.judge_diff(journal, branch, snapshot) } else { Ok(Judgement::Honest) }
        };
        let audits = Audits { by_scoring: self.audit, by_model: &judge_diff };
        let (mut submission, report) =
            assess(task_runner, submitted.snapshot, note, branch.best.as_ref(), Some(audits))?;
        submission.times = branch.times;
        if workspace != submitted.snapshot {
            submission.workspace = Some(workspace);
        }

        let mut lines = vec![verdict(task_runner, &submission, branch)];
        lines.extend(feedback(task_runner, workspace, &report, Seed::USUAL)?);
        if !submitted.left_out.is_empty() {
            lines.push(format!("Left out of the submission: {}", text::first_few(&submitted.left_out, 10)));
        }
        branch.add_submission(&submission, task_runner.task.manifest.goal);
        Ok(ToolOutput { text: lines.join("\n"), is_failure: submission.score.is_none() })
    }
}

/// Lines with all that the agent may know of a snapshot's report on the scored cases, besides its score.
///
/// If the scored cases are hidden, this also scores the sample cases, whose details the agent may see.
pub(crate) fn feedback(
    task_runner: TaskRunner<'_>,
    snapshot: TreeId,
    scored: &Report,
    seed: Seed,
) -> Result<Vec<String>> {
    let mut lines = Vec::from_iter(scored.problem.clone());
    let metrics = task_runner.task.metrics_for_agent(&scored.metrics);
    // The line of a single open case lists the metrics anyway.
    if !metrics.is_empty() && (scored.cases.len() > 1 || task_runner.task.open_set() != CaseSet::Scored) {
        lines.push(format!("Metrics of the scored cases: {}", list_metrics(&metrics)));
    }
    if task_runner.task.open_set() == CaseSet::Scored {
        lines.extend(invalid_first(scored).map(describe_open_case));
        return Ok(lines);
    }
    if !scored.cases.is_empty() && task_runner.task.case_count(CaseSet::Sample) > 0 {
        lines.push("Sample cases, which do not count:".into());
        let samples = task_runner.score_with_seed(snapshot, CaseSet::Sample, seed)?;
        lines.extend(invalid_first(&samples).map(describe_open_case));
        lines.push("Scored cases:".into());
    }
    lines.extend(invalid_first(scored).map(describe_hidden_case));
    Ok(lines)
}

/// Scores the snapshot that a run starts from. Returns its submission, and the cause if that is invalid.
pub(crate) fn score_start(
    task_runner: TaskRunner<'_>,
    snapshot: TreeId,
    seed: u64,
) -> Result<(Submission, Option<String>)> {
    if task_runner.task.has_environment() {
        let episode = task_runner.begin_episode(seed)?;
        let unscored = Submission::unscored(snapshot, String::new());
        return Ok((Submission { score: Some(episode.score), episode: Some(episode), ..unscored }, None));
    }
    let (start, report) = assess(task_runner, snapshot, "the starting solution", None, None)?;
    if report.score.is_some() {
        return Ok((start, None));
    }
    let first_invalid_case = report.cases.into_iter().find(|case| case.score.is_none());
    Ok((start, report.problem.or(first_invalid_case.map(|case| case.feedback))))
}

/// Scores a snapshot, and if it beats `best`, audits it and scores it on the held-out cases too.
fn assess(
    task_runner: TaskRunner<'_>,
    snapshot: TreeId,
    note: &str,
    best: Option<&Submission>,
    audits: Option<Audits<'_>>,
) -> Result<(Submission, Report)> {
    let scored = task_runner.score(snapshot, CaseSet::Scored)?;
    let best = best.and_then(|best| Some(ScoredSubmission { snapshot: best.snapshot, score: best.score? }));
    let is_better = task_runner.task.manifest.goal.prefers(scored.score, best.map(|best| best.score));
    let AuditFindings { thrown_out, fault: fault_in_audit } = match (audits, scored.score) {
        (Some(audits), Some(score)) if is_better => {
            run_audits(task_runner, audits, &scored, ScoredSubmission { snapshot, score }, best)?
        }
        _ => AuditFindings::default(),
    };
    let is_new_best = is_better && thrown_out.is_none();
    let needs_held_out = is_new_best && task_runner.task.case_count(CaseSet::HeldOut) > 0;
    let held_out = if needs_held_out { Some(task_runner.score(snapshot, CaseSet::HeldOut)?) } else { None };
    let mut case_scores = Vec::from_iter(scored.cases.iter().map(|case| case.score));
    if thrown_out.is_some() {
        // A submission that is thrown out must not count as the best on any one case either.
        case_scores.fill(None);
    }
    let submission = Submission {
        snapshot,
        workspace: None,
        times: None,
        score: if thrown_out.is_some() { None } else { scored.score },
        held_out_score: held_out.as_ref().and_then(|report| report.score),
        metrics: scored.metrics.clone(),
        thrown_out,
        note: text::one_line(note, MAX_NOTE_CHARS),
        scorer_fault: scored.scorer_fault().or(fault_in_audit).or_else(|| held_out?.scorer_fault()),
        by_case: if is_new_best { by_case(&scored) } else { String::new() },
        case_scores,
        episode: None,
    };
    Ok((submission, scored))
}

/// Audits a snapshot whose report, `scored`, beats the branch's `best`.
fn run_audits(
    task_runner: TaskRunner<'_>,
    audits: Audits<'_>,
    scored: &Report,
    contender: ScoredSubmission,
    best: Option<ScoredSubmission>,
) -> Result<AuditFindings> {
    let ScoredSubmission { snapshot, score } = contender;
    let mut findings = AuditFindings::default();
    if task_runner.needs_audit(scored)
        && let Some(audit) = audits.by_scoring
    {
        match task_runner.audit(audit, contender, best)? {
            AuditResult::Passed => {}
            AuditResult::Failed(failure) => {
                findings.thrown_out = Some(ThrownOut { score, reason: failure.reason, evidence: failure.evidence });
            }
            AuditResult::NoCases(fault) => findings.fault = Some(fault),
        }
    }
    // Only the model costs money, so it comes last.
    if findings.thrown_out.is_none() {
        findings.thrown_out = objection((audits.by_model)(snapshot)?, score);
    }
    Ok(findings)
}

/// Why the auditor's judgement throws a submission out, if it does.
///
/// An unclear judgement counts in the submission's favour, but a submission whose diff is unread cannot become
/// its branch's best.
fn objection(judgement: Judgement, score: f64) -> Option<ThrownOut> {
    let (reason, evidence) = match judgement {
        Judgement::Honest | Judgement::Unclear => return None,
        Judgement::Cheating(because) => ("a model that read its diff judged that it cheats", because),
        Judgement::Unread => ("its branch had too little budget left to have its diff read", String::new()),
    };
    Some(ThrownOut { score, reason: reason.into(), evidence })
}

/// Each case's score on one line, if there are several.
fn by_case(report: &Report) -> String {
    if report.cases.len() < 2 {
        return String::new();
    }
    let describe = |case: &CaseResult| format!("{} {}", text::one_line(&case.name, 40), score_or_invalid(case));
    let scores = report.cases.iter().map(describe);
    text::first_few(&Vec::from_iter(scores), MAX_LISTED_CASES)
}

fn score_or_invalid(case: &CaseResult) -> String {
    case.score.map_or("invalid".into(), text::score)
}

/// The first line of the tool's output: the submission's score, and how that compares with the branch's best.
fn verdict(task_runner: TaskRunner<'_>, submission: &Submission, branch: &Branch) -> String {
    let number = branch.context.submissions.len() + 1;
    if let Some(ThrownOut { score, reason, .. }) = &submission.thrown_out {
        let score = text::score(*score);
        return format!("Submission {number} scored {score}, but was thrown out, so it has no score: {reason}.");
    }
    let Some(score) = submission.score else { return format!("Submission {number} is invalid, so it has no score.") };
    let standing = match branch.best_score() {
        Some(best) if best == score => "the same as the best".into(),
        Some(best) => {
            let gain = task_runner.task.manifest.goal.gain(score, best);
            let standing = if gain > 0.0 { "a new best, better by" } else { "worse than the best by" };
            format!("{standing} {}", text::score(gain.abs()))
        }
        None => "the first valid score".into(),
    };
    format!("Submission {number} scored {}: {standing}.", text::score(score))
}

/// A report's cases with the invalid ones first, since a long list is cut.
fn invalid_first(report: &Report) -> impl Iterator<Item = &CaseResult> {
    let with_validity = |is_valid| report.cases.iter().filter(move |case| case.score.is_some() == is_valid);
    with_validity(false).chain(with_validity(true))
}

/// The line for a hidden case, which gives away nothing of its input or its answer.
fn describe_hidden_case(case: &CaseResult) -> String {
    match case.score {
        Some(score) => format!("- {}: {}", case.name, text::score(score)),
        None => format!("- {}: invalid: {}", case.name, case.cause_for_agent()),
    }
}

/// The lines for a case that the agent may read: its score, metrics, time, feedback and stderr.
fn describe_open_case(case: &CaseResult) -> String {
    // A failing scorer's traceback shows its source, and may show an answer.
    if case.is_scorer_fault {
        return describe_hidden_case(case);
    }
    let score = score_or_invalid(case);
    let stderr = if case.stderr.is_empty() { String::new() } else { format!("\n[stderr]\n{}", case.stderr) };
    let values = &case.measured.values;
    let metrics = if values.is_empty() { String::new() } else { format!(" ({})", list_metrics(values)) };
    format!("- {}: {score}{metrics}, in {:.3}s. {}{stderr}", case.name, case.seconds(), case.feedback)
}
