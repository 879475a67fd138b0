//! The JSON of one run for the page. Long series are thinned, so that its size is bounded.

use serde_json::{Value, json};

use super::conventions::{PAGE_LENGTH, spent};
use super::{comparisons, graph, lists};
use crate::analysis::{self, Gain, RunHistory, evenly};
use crate::common::{Result, text};
use crate::journal::{Amount, BranchId, NewBranch};
use crate::model::Money;
use crate::store::{Store, TreeId};

const MAX_DOTS: usize = 1500;
/// This is lower than `MAX_DOTS`, since each of these dots has up to 32 metrics.
const MAX_METRIC_DOTS: usize = 400;
const MAX_BESTS: usize = 600;
const LARGEST_GAINS: usize = 5;
/// How much of an answer the list of questions shows.
const MAX_ANSWER_CHARS: usize = 200;

fn summary(history: &RunHistory, status: &str) -> Value {
    let mut summary = analysis::to_json(&history.state, status);
    summary["started"] = json!(history.state.started);
    summary["agent_name"] = analysis::agent(&history.state.plan).into();
    summary["is_environment"] = history.state.plan.start.episode.is_some().into();
    // A report is sent to others, who need no path of this machine.
    summary["out"].take();
    summary
}

/// Returns a run's row in the list of runs.
pub(super) fn row(history: &RunHistory) -> Value {
    let mut row = summary(history, if history.state.is_finished { "finished" } else { "stopped" });
    row["rounds"] = history.state.rounds.len().into();
    row
}

fn gain_json(gain: &Gain<'_>) -> Value {
    let submission = &gain.submission;
    json!({
        "branch": gain.branch.to_string(),
        "turn": gain.turn,
        "at": spent(gain.at),
        "score": submission.score,
        "held_out_score": submission.held_out_score,
        "metrics": submission.measured_if_any(),
        "snapshot": submission.snapshot,
        "note": submission.note,
    })
}

/// A submission on the way to the best, and the one that it was built on.
struct Step<'a> {
    number: usize,
    gain: Gain<'a>,
    from: TreeId,
    /// The gain over the earlier submission, or `None` after an invalid start. It is negative if a strategy chose to
    /// build on a loss.
    size: Option<f64>,
    /// How the submission's branch began.
    start: &'a NewBranch,
}

impl Step<'_> {
    fn to_json(&self) -> Value {
        let mut value = gain_json(&self.gain);
        value["number"] = json!(self.number);
        value["gain"] = json!(self.size);
        value["from"] = json!(self.from);
        value["labels"] = json!(self.start.labels);
        value["second_parent"] = json!(self.start.second_parent.map(|parent| parent.branch.to_string()));
        value
    }
}

fn lineage(history: &RunHistory) -> Vec<Step<'_>> {
    let plan = &history.state.plan;
    let lineage = history.lineage();
    let earlier = Vec::from_iter([&plan.start].into_iter().chain(lineage.iter().map(|gain| gain.submission)));
    let steps = (1..).zip(lineage).zip(earlier).map(|((number, gain), earlier)| {
        let size = gain.submission.score.zip(earlier.score).map(|(score, earlier)| plan.goal.gain(score, earlier));
        let start = &*history.state.branch(gain.branch).start;
        Step { number, gain, from: earlier.snapshot, size, start }
    });
    steps.collect()
}

/// Returns one page of the steps that led to the best, newest first.
pub(super) fn gains(history: &RunHistory, skipped: usize) -> Value {
    lineage(history).iter().rev().skip(skipped).take(PAGE_LENGTH).map(Step::to_json).collect()
}

/// Returns one page of a branch's turns, or `None` if the run has no such branch.
pub(super) fn turns(history: &RunHistory, id: BranchId, skipped: usize) -> Option<Value> {
    let branch_history = history.branch_history(id)?;
    let state = &history.state;
    let is_priced = state.is_priced() && !state.plan.models.is_empty();
    let page = branch_history.turns.iter().skip(skipped).take(PAGE_LENGTH).map(|turn| {
        let mut value = json!(turn);
        value["at"] = spent(turn.at);
        value["faults"] = json!(lists::faults_of(turn));
        value["usd"] = json!(is_priced.then(|| turn.cost.dollars()));
        value
    });
    Some(page.collect())
}

/// Returns one page of the questions, oldest first, with only the start of each answer.
pub(super) fn questions(history: &RunHistory, skipped: usize) -> Value {
    let page = (1..).zip(history.questions()).skip(skipped).take(PAGE_LENGTH).map(|(number, question)| {
        let mut row = question.to_json(number, &history.state);
        row["answer"] = json!(row["answer"].as_str().map(|answer| text::one_line(answer, MAX_ANSWER_CHARS)));
        row["started"].take();
        row
    });
    page.collect()
}

/// Returns one question in full. `number` counts from 1.
pub(super) fn question(history: &RunHistory, number: usize) -> Option<Value> {
    let question = history.questions().get(number.checked_sub(1)?)?;
    let mut value = question.to_json(number, &history.state);
    value["prompt"] = json!(question.prompt);
    Some(value)
}

/// Returns all that the page shows when it opens a run: the summary, the outline of branches and the charts' series.
pub(super) fn overview(history: &RunHistory, store: &Store) -> Result<Value> {
    let state = &history.state;
    let mut overview = summary(history, analysis::status(state, store)?);
    graph::add_outline(history, &mut overview);
    overview["comparisons"] = comparisons::of_run(store, &state.id)?;
    let faults = lists::count_faults(history);
    overview["faults"] = json!({"turns": faults.turns, "by_kind": faults.by_kind});
    overview["has_held_out"] = state.plan.has_held_out.into();
    add_scores(history, &mut overview);
    overview["prompts"] = prompt_sizes(history);
    overview["metric_dots"] = metric_dots(history);
    overview["questions"] = history.questions().len().into();
    let asked = history.questions().iter().fold(Amount::default(), |sum, question| sum + question.spent());
    overview["spent_on_questions"] = json!({"tokens": asked.tokens, "usd": Money(asked.nanodollars).dollars()});
    add_lineage(history, &mut overview);
    Ok(overview)
}

/// Adds the counts of submissions, each new best of the run, and a dot for each valid submission.
fn add_scores(history: &RunHistory, overview: &mut Value) {
    let plan = &history.state.plan;
    let mut best = plan.start.score;
    let mut bests = Vec::new();
    for gain in history.gains() {
        if plan.goal.prefers(gain.submission.score, best) {
            best = gain.submission.score;
            bests.push(gain);
        }
    }
    let scores = Vec::from_iter(
        history.turns().flat_map(|(.., turn)| turn.submissions().iter().map(|submission| (turn.at, submission.score))),
    );
    let valid = Vec::from_iter(scores.iter().filter(|(_, score)| score.is_some()));
    overview["submissions"] = scores.len().into();
    overview["invalid_submissions"] = (scores.len() - valid.len()).into();
    overview["bests"] = evenly(&bests, MAX_BESTS).map(gain_json).collect();
    overview["dots"] = evenly(&valid, MAX_DOTS).map(|(at, score)| json!([spent(*at), score])).collect();
}

/// Adds the steps that led to the best: their curve, their count, the last step and the largest gains.
fn add_lineage(history: &RunHistory, overview: &mut Value) {
    let mut lineage = lineage(history);
    overview["descent"] =
        evenly(&lineage, MAX_BESTS).map(|step| json!([spent(step.gain.at), step.gain.submission.score])).collect();
    overview["gains"] = lineage.len().into();
    overview["last_gain"] = lineage.last().map(Step::to_json).into();
    lineage.retain(|step| step.size.is_none_or(|size| size > 0.0));
    lineage.sort_by(|a, b| b.size.unwrap_or(f64::MAX).total_cmp(&a.size.unwrap_or(f64::MAX)));
    overview["largest_gains"] = lineage.iter().take(LARGEST_GAINS).map(Step::to_json).collect();
}

/// Returns a dot for each prompt: its turn in the run, its tokens, its branch, and its turn in that branch.
fn prompt_sizes(history: &RunHistory) -> Value {
    let prompts = Vec::from_iter(history.turns().filter(|(.., turn)| turn.usage.input > 0));
    evenly(&prompts, MAX_DOTS)
        .map(|(id, number, turn)| json!([turn.at.turns, turn.usage.input, id.to_string(), number]))
        .collect()
}

/// Returns a dot for each submission that has metrics: when it was made, its score and its metrics.
fn metric_dots(history: &RunHistory) -> Value {
    let submissions =
        history.turns().flat_map(|(.., turn)| turn.submissions().iter().map(|submission| (turn.at, submission)));
    let measured = Vec::from_iter(submissions.filter(|(_, submission)| !submission.measured().is_empty()));
    evenly(&measured, MAX_METRIC_DOTS)
        .map(|(at, submission)| json!([spent(*at), submission.score, submission.measured()]))
        .collect()
}
