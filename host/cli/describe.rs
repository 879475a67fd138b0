//! Short phrases for scores, metrics and spending, which several commands print.

use std::collections::BTreeMap;
use std::path::Path;

use crate::common::text;
use crate::journal::{Amount, BranchId, Measure, RunState};
use crate::model::Money;

/// Shows a path relative to the current folder, if it is below that folder.
pub(super) fn path(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).display().to_string()
}

/// Says on which machines executions ran, the busiest first. Returns `None` if there are no counts.
pub(super) fn places(counts: &BTreeMap<String, u64>) -> Option<String> {
    let mut counts = Vec::from_iter(counts);
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
    let places =
        Vec::from_iter(counts.iter().map(|(place, count)| format!("{count} on {}", text::one_line(place, 80))));
    (!places.is_empty()).then(|| text::first_few(&places, 8))
}

pub(super) fn score(score: Option<f64>) -> String {
    score.map_or("none".into(), text::score)
}

pub(super) fn metrics(metrics: &BTreeMap<String, f64>) -> String {
    // A small value, such as an error, would be rounded to nothing.
    let rounded = |value: f64| match value.abs() {
        0.1..1e9 => text::score((value * 1000.0).round() / 1000.0),
        _ => text::score(value),
    };
    Vec::from_iter(metrics.iter().map(|(name, value)| format!("{} {}", text::one_line(name, 64), rounded(*value))))
        .join(", ")
}

/// Says what shares of the turns were wasted and of the input was cached. Returns `None` for the tuner, and before the
/// first turn.
pub(super) fn efficiency(RunState { plan, spent, usage, wasted, .. }: &RunState) -> Option<String> {
    if plan.is_tuner() || spent.turns == 0 {
        return None;
    }
    let percent = |part: u64, whole: u64| (100.0 * part as f64 / whole.max(1) as f64).round();
    let wasted = percent(wasted.turns, spent.turns);
    let cached = percent(usage.cache_read, usage.input);
    Some(format!("{wasted}% of turns wasted, {cached}% of input cached"))
}

/// Says what a run has spent, in each measure that applies to the run.
pub(super) fn spending(state: &RunState) -> String {
    let RunState { plan, spent, usage, unconfirmed, .. } = state;
    let has_model = !plan.models.is_empty() || spent.tokens > 0 || spent.nanodollars > 0;
    let billed = |amount: Amount| {
        let money = if state.is_priced() { format!(", {}", Money(amount.nanodollars)) } else { String::new() };
        format!("{}{money}", text::counted(amount.tokens, "token"))
    };
    let mut parts = vec![text::counted(spent.turns, "turn")];
    if has_model {
        parts.push(format!("{}{}", billed(*spent), if usage.estimated { " (estimated)" } else { "" }));
    }
    if plan.budget.milliseconds.is_some() {
        parts.push(Measure::Milliseconds.show(spent.milliseconds));
    }
    if unconfirmed.tokens > 0 {
        parts.push(format!("and up to {} more in calls that got no reply", billed(*unconfirmed)));
    }
    parts.join(", ")
}

/// Lists the best score that each branch of a round has itself submitted.
pub(super) fn branch_scores(state: &RunState, any_of_round: BranchId) -> String {
    let scores = state.branches_of(state.round_of(any_of_round)).map(|branch| score(branch.own_best));
    format!("branches reached {}", text::first_few(&Vec::from_iter(scores), 8))
}
