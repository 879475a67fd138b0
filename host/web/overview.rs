//! A run as the page needs it. Long series are thinned, so its size is bounded.

use serde_json::{Value, json};

use super::library::PAGE_LENGTH;
use super::{comparisons, graph, lists};
use crate::analysis::{self, Gain, RunHistory, evenly};
use crate::common::{Result, text};
use crate::journal::{Amount, BranchId, NewBranch};
use crate::model::Money;
use crate::store::{Store, TreeId};

const MAX_DOTS: usize = 1500;
/// Fewer, since each has up to 32 metrics.
const MAX_METRIC_DOTS: usize = 400;
const MAX_BESTS: usize = 600;
const LARGEST_GAINS: usize = 5;
/// Of an answer, in the list of questions.
const MAX_ANSWER_CHARS: usize = 200;

/// In the order of the page's `MEASURES`.
pub(super) fn spent(at: Amount) -> Value {
    json!([at.turns, at.tokens, Money(at.nanodollars).dollars(), at.milliseconds as f64 / 1000.0])
}

fn summary(history: &RunHistory, status: &str) -> Value {
    let mut summary = analysis::to_json(&history.state, status);
    summary["started"] = json!(history.state.started);
    summary["agent_name"] = analysis::agent(&history.state.plan).into();
    summary["is_environment"] = history.state.plan.start.episode.is_some().into();
    // A report is sent to others, who need no path of this machine.
    summary["out"].take();
    summary
}

/// For the list of runs.
pub(super) fn row(history: &RunHistory) -> Value {
    let mut row = summary(history, if history.state.is_finished { "finished" } else { "stopped" });
    row["rounds"] = history.state.rounds.len().into();
    row
}

fn gain_json(gain: &Gain<'_>) -> Value {
    let it = &gain.submission;
    json!({
        "branch": gain.branch.to_string(),
        "turn": gain.turn,
        "at": spent(gain.at),
        "score": it.score,
        "held_out_score": it.held_out_score,
        "metrics": it.measured_if_any(),
        "snapshot": it.snapshot,
        "note": it.note,
    })
}

/// A submission on the way to the best, and the one that it was built on.
struct Step<'a> {
    number: usize,
    gain: Gain<'a>,
    from: TreeId,
    /// There is none over an invalid start. It is negative if a strategy chose to build on a loss.
    size: Option<f64>,
    /// How its branch began.
    start: &'a NewBranch,
}

impl Step<'_> {
    fn to_json(&self) -> Value {
        let mut value = gain_json(&self.gain);
        (value["number"], value["gain"], value["from"]) = (json!(self.number), json!(self.size), json!(self.from));
        value["labels"] = json!(self.start.labels);
        value["second_parent"] = json!(self.start.second_parent.map(|parent| parent.branch.to_string()));
        value
    }
}

fn lineage(history: &RunHistory) -> Vec<Step<'_>> {
    let (plan, lineage) = (&history.state.plan, history.lineage());
    let earlier = Vec::from_iter([&plan.start].into_iter().chain(lineage.iter().map(|gain| gain.submission)));
    let steps = (1..).zip(lineage).zip(earlier).map(|((number, gain), earlier)| {
        let size = gain.submission.score.zip(earlier.score).map(|(score, earlier)| plan.goal.gain(score, earlier));
        let start = &*history.state.branch(gain.branch).start;
        Step { number, gain, from: earlier.snapshot, size, start }
    });
    steps.collect()
}

/// Newest first.
pub(super) fn gains(history: &RunHistory, skipped: usize) -> Value {
    lineage(history).iter().rev().skip(skipped).take(PAGE_LENGTH).map(Step::to_json).collect()
}

pub(super) fn turns(history: &RunHistory, id: BranchId, skipped: usize) -> Option<Value> {
    let (branch_history, state) = (history.branch_history(id)?, &history.state);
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

/// Oldest first, with only the start of each answer.
pub(super) fn questions(history: &RunHistory, skipped: usize) -> Value {
    let page = (1..).zip(history.questions()).skip(skipped).take(PAGE_LENGTH).map(|(number, question)| {
        let mut row = question.to_json(number, &history.state);
        row["answer"] = json!(row["answer"].as_str().map(|answer| text::one_line(answer, MAX_ANSWER_CHARS)));
        row["started"].take();
        row
    });
    page.collect()
}

/// `number` counts from 1.
pub(super) fn question(history: &RunHistory, number: usize) -> Option<Value> {
    let question = history.questions().get(number.checked_sub(1)?)?;
    let mut value = question.to_json(number, &history.state);
    value["prompt"] = json!(question.prompt);
    Some(value)
}

pub(super) fn overview(history: &RunHistory, store: &Store) -> Result<Value> {
    let state = &history.state;
    let mut overview = summary(history, analysis::status(state, store)?);
    graph::add_outline(history, &mut overview);
    let mut best = state.plan.start.score;
    let bests = Vec::from_iter(history.gains().filter(|gain| {
        let is_best = state.plan.goal.prefers(gain.submission.score, best);
        best = if is_best { gain.submission.score } else { best };
        is_best
    }));
    let scores =
        Vec::from_iter(history.turns().flat_map(|(.., turn)| turn.submissions().iter().map(|it| (turn.at, it.score))));
    let valid = Vec::from_iter(scores.iter().filter(|(_, score)| score.is_some()));
    let prompts = Vec::from_iter(history.turns().filter(|(.., turn)| turn.usage.input > 0));
    let mut lineage = lineage(history);
    let (last, count) = (lineage.last().map(Step::to_json), lineage.len());
    let descent = evenly(&lineage, MAX_BESTS).map(|step| json!([spent(step.gain.at), step.gain.submission.score]));
    let descent = Value::from_iter(descent);
    let asked = history.questions().iter().fold(Amount::default(), |sum, question| sum + question.spent());
    lineage.retain(|step| step.size.is_none_or(|size| size > 0.0));
    lineage.sort_by(|a, b| b.size.unwrap_or(f64::MAX).total_cmp(&a.size.unwrap_or(f64::MAX)));
    let faults = lists::count_faults(history);
    let more = [
        ("comparisons", comparisons::of_run(store, &state.id)?),
        ("faults", json!({"turns": faults.turns, "by_kind": faults.by_kind})),
        ("has_held_out", state.plan.has_held_out.into()),
        ("submissions", scores.len().into()),
        ("invalid_submissions", (scores.len() - valid.len()).into()),
        ("bests", evenly(&bests, MAX_BESTS).map(gain_json).collect()),
        ("dots", evenly(&valid, MAX_DOTS).map(|(at, score)| json!([spent(*at), score])).collect()),
        (
            "prompts",
            evenly(&prompts, MAX_DOTS)
                .map(|(id, number, turn)| json!([turn.at.turns, turn.usage.input, id.to_string(), number]))
                .collect(),
        ),
        ("metric_dots", metric_dots(history)),
        ("questions", history.questions().len().into()),
        ("spent_on_questions", json!({"tokens": asked.tokens, "usd": Money(asked.nanodollars).dollars()})),
        ("descent", descent),
        ("gains", count.into()),
        ("last_gain", last.into()),
        ("largest_gains", lineage.iter().take(LARGEST_GAINS).map(Step::to_json).collect()),
    ];
    more.into_iter().for_each(|(key, value): (_, Value)| overview[key] = value);
    Ok(overview)
}

/// When each submission with metrics was made, its score, and those metrics.
fn metric_dots(history: &RunHistory) -> Value {
    let submissions = history.turns().flat_map(|(.., turn)| turn.submissions().iter().map(|it| (turn.at, it)));
    let measured = Vec::from_iter(submissions.filter(|(_, it)| !it.measured().is_empty()));
    evenly(&measured, MAX_METRIC_DOTS).map(|(at, it)| json!([spent(*at), it.score, it.measured()])).collect()
}
