//! What a run shows on stderr while it works.

use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use parking_lot::Mutex;

use super::{describe, terminal};
use crate::analysis;
use crate::common::text;
use crate::journal::{BranchId, Cause, Decision, Event, Measure, RunState, Turn};

const BAR_STEPS: u64 = 1000;
/// Where there is no live line, as in a log file, a run says this often where it stands.
const STANDING_PERIOD: Duration = Duration::from_secs(30);

pub(super) struct Progress {
    bar: ProgressBar,
    shown: Mutex<Shown>,
    /// The run's name among the many runs of `compare`. A run with a label prints only failed calls and where it
    /// stands.
    label: Option<String>,
}

/// What the user has been shown so far.
struct Shown {
    best: Option<f64>,
    /// When the last line on where the run stands was printed.
    standing_at: Instant,
}

impl Progress {
    pub fn new() -> Self {
        let bar = terminal::live_line("{bar:12} {elapsed} {wide_msg}", BAR_STEPS);
        Self { bar, shown: Mutex::new(Shown { best: None, standing_at: Instant::now() }), label: None }
    }

    /// Returns the progress of one run among many, whose lines start with `label`.
    pub fn brief(label: &str) -> Self {
        Self { label: Some(text::printable(label)), ..Self::new() }
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }

    /// Prints what is news about an event, and updates the live line.
    pub fn observe(&self, event: &Event, state: &RunState) {
        let mut shown = self.shown.lock();
        let prefix = self.label.as_ref().map(|label| format!("{label}: ")).unwrap_or_default();
        let standing = format!("{prefix}{}", standing(state));
        let mut lines = match event {
            Event::CallFailed { branch, cause, retry_in: Some(seconds), .. } => {
                vec![format!("  {prefix}branch {branch}: {cause}{}", next_try(*seconds))]
            }
            Event::AskFailed { cause, retry_in: Some(seconds), .. } => {
                vec![format!("  {prefix}{cause}{}", next_try(*seconds))]
            }
            _ if self.label.is_some() => Vec::new(),
            _ => event_lines(event, state, shown.best),
        };
        if self.bar.is_hidden() && shown.standing_at.elapsed() > STANDING_PERIOD {
            lines.push(format!("  {standing}"));
            shown.standing_at = Instant::now();
        }
        lines.iter().for_each(|line| terminal::note(line));
        shown.best = best_score(state);
        self.bar.set_position((state.plan.budget.part_used(state.spent) * BAR_STEPS as f64) as u64);
        self.bar.set_message(standing);
    }
}

fn best_score(state: &RunState) -> Option<f64> {
    state.best().and_then(|best| best.score)
}

/// Says in one line where a run stands.
fn standing(state: &RunState) -> String {
    let stage = if state.plan.policy.strategy.has_leaders() {
        format!("round {}", state.rounds.len())
    } else {
        format!("{} branches", state.branches.len())
    };
    let shares = describe::efficiency(state).map(|shares| format!("; {shares}")).unwrap_or_default();
    format!("{stage}, best {}, {}{shares}", describe::score(best_score(state)), describe::spending(state))
}

/// Returns the lines for an event. `shown_best` is the best score before the event.
fn event_lines(event: &Event, state: &RunState, shown_best: Option<f64>) -> Vec<String> {
    match event {
        Event::Started { .. } | Event::Resumed => vec![opening(state, best_score(state))],
        Event::Extended { budget, is_leaders_alone, .. } => {
            let alone = if *is_leaders_alone {
                "; what is left is too little to fork, so the leader goes on alone"
            } else {
                ""
            };
            vec![format!("the budget is now {budget}{alone}")]
        }
        Event::ModelsChanged { .. } => vec![format!("agent, from here on: {}", analysis::agent(&state.plan))],
        Event::Hinted { text } => vec![format!("hint received: {}", text::one_line(text, 100))],
        Event::Decided { decisions, .. } if state.plan.policy.strategy.has_leaders() => {
            Vec::from_iter(step_of_round(state, decisions).map(|step| format!("round {}: {step}", state.rounds.len())))
        }
        Event::Decided { decisions, .. } => new_directions(state, decisions),
        Event::Acted { branch, turn } => submission_lines(state, *branch, turn, shown_best),
        _ => Vec::new(),
    }
}

/// Says what a strategy with leaders has just decided, if that is worth a line.
fn step_of_round(state: &RunState, decisions: &[Decision]) -> Option<String> {
    match decisions.first()? {
        Decision::Start(new) if new.cause == Cause::Opening => None,
        Decision::Start(new) => {
            let reason = if new.cause == Cause::Stagnation { "progress has stalled; " } else { "" };
            Some(format!("{reason}forked into {}, with {} each", decisions.len(), new.share))
        }
        Decision::Extend { branch, leads: true, .. } => {
            let has_had_rivals = state.branches_of(state.round_of(*branch)).count() > 1;
            has_had_rivals.then(|| format!("{}; branch {branch} leads on", describe::branch_scores(state, *branch)))
        }
        Decision::Extend { .. } | Decision::Stop(_) => {
            let dropped = decisions.iter().filter(|decision| matches!(decision, Decision::Stop(_))).count();
            Some(format!("dropped {dropped}; the others get another share"))
        }
        Decision::Ask { .. } => None,
    }
}

/// Returns a line for each lane to which the advisor has just given a new direction.
fn new_directions(state: &RunState, decisions: &[Decision]) -> Vec<String> {
    let earlier = &state.branches[..state.branches.len().saturating_sub(decisions.len())];
    let line = |decision: &Decision| {
        let Decision::Start(new) = decision else { return None };
        let direction = new.labels.get("direction")?;
        let last_trial = earlier.iter().rev().find(|branch| branch.start.group == new.group);
        let is_new = last_trial.is_none_or(|branch| branch.start.brief != new.brief);
        is_new.then(|| format!("lane {}: {}", new.group + 1, text::one_line(direction, 120)))
    };
    decisions.iter().filter_map(line).collect()
}

fn next_try(seconds: f64) -> String {
    if seconds == 0.0 {
        String::new()
    } else if seconds < 120.0 {
        format!("; trying again in {seconds:.1}s")
    } else {
        format!("; trying again in {}", Measure::Milliseconds.show((seconds * 1000.0) as u64))
    }
}

fn opening(state: &RunState, best: Option<f64>) -> String {
    let plan = &state.plan;
    let agent = analysis::agent(plan);
    let from = describe::score(best);
    let is_unbounded = plan.budget.nanodollars.is_none()
        && (plan.outside.is_some() || plan.models.iter().any(|model| model.prices.is_some()));
    let cost = if is_unbounded { "; no budget in usd bounds its cost" } else { "" };
    format!(
        "run {}: {} {} from {from}, within {}\nagent: {agent}{cost}",
        state.id, plan.goal, plan.task_name, plan.budget
    )
}

/// Returns a line for each of a turn's submissions that beats `best`, was thrown out, or met a fault of the scorer.
fn submission_lines(state: &RunState, branch: BranchId, turn: &Turn, mut best: Option<f64>) -> Vec<String> {
    let mut lines = Vec::new();
    for submission in &turn.submissions {
        // An episode gains with nearly every step, which is no news.
        if state.plan.goal.prefers(submission.score, best) && submission.episode.is_none() {
            best = submission.score;
            let note = text::one_line(&submission.note, 70);
            lines.push(format!(
                "  turn {}, branch {branch}: new best {}  {note}",
                state.spent.turns,
                describe::score(best)
            ));
        }
        if let Some(thrown_out) = &submission.thrown_out {
            let what = analysis::describe_thrown_out(thrown_out);
            lines.push(format!("  turn {}, branch {branch}: threw out {what}", state.spent.turns));
        }
        if let Some(fault) = &submission.scorer_fault {
            lines.push(format!("warning: the task is at fault: {}", text::one_line(fault, 200)));
        }
    }
    lines
}
