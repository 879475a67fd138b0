//! A run's result, for `run`, `resume` and `show`.

use std::collections::BTreeMap;
use std::path::Path;

use super::args::Format;
use super::session::Session;
use super::{descent, optimize, terminal};
use crate::analysis::{agent, audit_rows, context, to_json, warnings};
use crate::common::{Result, text};
use crate::journal::{Amount, BranchId, Measure, RunState, Submission};
use crate::model::{Money, Usage};
use crate::run::flags_for_resuming;
use crate::store::{BUILT_FOLDER, Store};

/// What a command adds to a run's summary.
#[derive(Default)]
pub(super) struct Addendum {
    /// Each is a label and its text.
    pub rows: Vec<(&'static str, String)>,
    /// For the JSON.
    pub fields: Vec<(&'static str, serde_json::Value)>,
}

impl Addendum {
    /// What every summary of this run adds.
    pub fn of(session: &Session, store: &Store, state: &RunState) -> Result<Self> {
        let mut addendum = optimize::addendum(session, store, state)?;
        if let (Some(best), Some(out)) = (state.best(), &state.plan.out) {
            let built = out.join(BUILT_FOLDER);
            // One that came with the solution is the agent's work, and not the build's.
            if state.is_finished && built.exists() && store.child(best.snapshot, BUILT_FOLDER)?.is_none() {
                addendum.rows.insert(0, ("built", format!("{}, the files that were scored", shown_path(&built))));
            }
        }
        descent::add_rows(session, state, &mut addendum);
        Ok(addendum)
    }
}

fn shown_path(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).display().to_string()
}

fn prompt_cap(state: &RunState) -> Option<String> {
    let (cap, tally) = (state.plan.prompt_cap?, state.cap_tally);
    if tally.requests == 0 {
        return Some(format!("capped at {cap} tokens, by estimate alone"));
    }
    Some(format!("capped at {cap} tokens; by the model's count, the largest had {}", tally.largest))
}

pub(super) fn how_to_resume(session: &Session, state: &RunState) -> String {
    if let Some(call) = state.plan.call_for_resuming(&state.id) {
        return format!("to go on, call `{call}` in Python");
    }
    let flags = match &state.plan.outside {
        Some(spec) => flags_for_resuming(spec),
        None if state.plan.models.iter().any(|model| model.is_received) => " --model NAME".into(),
        None => String::new(),
    };
    format!("to go on, run `{}`", session.command(&format!("resume {}{flags}", state.id)))
}

pub(super) fn print(state: &RunState, status: &str, format: Format, addendum: Addendum) -> Result<()> {
    if format.json {
        warnings(state).iter().for_each(|warning| terminal::warn(warning));
        let mut json = to_json(state, status);
        for (name, value) in addendum.fields {
            json[name] = value;
        }
        return terminal::print_json(&json);
    }
    let plan = &state.plan;
    let reason = state.stopped.as_ref().map(|reason| format!(" ({})", text::one_line(reason, 300))).unwrap_or_default();
    let mut rows = vec![
        ("run", format!("{}, {status}{reason}", state.id)),
        ("task", format!("{} ({})", text::one_line(&plan.task_name, 80), plan.goal)),
        ("agent", agent(plan)),
        ("policy", format!("{}, context {}, seed {}", plan.policy_name, context(plan), plan.seed)),
        ("spent", format!("{}, of {}", spending(state), plan.budget)),
    ];
    let Usage { input, cache_read, output, reasoning, .. } = state.usage;
    rows.extend(
        (input > 0)
            .then(|| ("tokens", format!("{input} in ({cache_read} cached), {output} out ({reasoning} reasoning)"))),
    );
    rows.extend(prompt_cap(state).map(|cap| ("prompts", cap)));
    rows.extend(efficiency(state).map(|shares| ("shares", shares)));
    if !state.earlier_models.is_empty() {
        rows.push(("earlier", format!("models: {}", state.earlier_models.join(", "))));
    }
    if let Some(target) = plan.stop_at {
        let standing = if state.has_reached_target() { "reached" } else { "not reached" };
        rows.push(("target", format!("{}, {standing}", text::score(target))));
    }
    let packages = Vec::from_iter(plan.packages.iter().map(ToString::to_string));
    rows.extend((!packages.is_empty()).then(|| ("packages", text::first_few(&packages, 12))));
    rows.extend(places(&state.executions).map(|places| ("executions", places)));
    let failures = Vec::from_iter(state.failed_actions.iter().map(|(tool, count)| format!("{count} {tool}")));
    rows.extend((!failures.is_empty()).then(|| ("failed", format!("actions: {}", failures.join(", ")))));
    rows.extend(state.hints.iter().map(|hint| ("hint", text::one_line(hint, 200))));
    let rejections = state.rejections.iter().map(|(kind, count)| format!("{count} {kind}")).collect::<Vec<_>>();
    rows.extend((!rejections.is_empty()).then(|| ("rejected", format!("replies: {}", rejections.join(", ")))));
    rows.extend(audit_rows(state));
    let start = match plan.start.score {
        None if plan.starts_empty => "an empty workspace".into(),
        Some(_) if plan.starts_empty => format!("{}, with an empty workspace", with_held_out(state, &plan.start)),
        _ => with_held_out(state, &plan.start),
    };
    rows.push(("start", start));
    rows.push(("best", state.best().map_or("none: no submission was valid".into(), |best| with_held_out(state, best))));
    rows.extend(plan.references.iter().map(|reference| {
        let gain = state.best().and_then(|best| best.score).map(|best| plan.goal.gain(best, reference.score));
        let standing = gain.map(|gain| {
            let percent = if reference.score == 0.0 {
                String::new()
            } else {
                format!(" ({:.2}%)", (100.0 * gain / reference.score).abs())
            };
            format!(
                "; the best is {} by {}{percent}",
                if gain > 0.0 { "ahead" } else { "behind" },
                text::score(gain.abs())
            )
        });
        ("reference", format!("{}, {}{}", text::score(reference.score), reference.name, standing.unwrap_or_default()))
    }));
    if let Some(measured) = state.best().map(Submission::measured).filter(|it| !it.is_empty()) {
        rows.push(("measured", metrics(measured)));
    }
    if let Some(best) = state.best().filter(|best| best.episode.is_none()) {
        rows.extend((!best.note.is_empty()).then(|| ("note", best.note.clone())));
        rows.push(("snapshot", best.snapshot.to_string()));
        let out = plan.out.as_deref().filter(|out| state.is_finished && out.exists());
        rows.extend(out.map(|out| ("solution", shown_path(out))));
    }
    rows.extend(addendum.rows);
    rows.extend(warnings(state).into_iter().map(|warning| ("warning", warning)));
    rows.iter().try_for_each(|(label, value)| terminal::print(&format!("{label:10} {value}")))
}

/// Where executions ran, the busiest place first.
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

fn with_held_out(state: &RunState, submission: &Submission) -> String {
    let shown = |score: Option<f64>| score.map_or("invalid".into(), text::score);
    if state.plan.has_held_out && submission.score.is_some() {
        return format!("{} (held-out {})", shown(submission.score), shown(submission.held_out_score));
    }
    shown(submission.score)
}

/// The shares of turns that were wasted and of input that was cached, for a run that pays for its turns.
pub(super) fn efficiency(RunState { plan, spent, usage, wasted, .. }: &RunState) -> Option<String> {
    if plan.is_tuner() || spent.turns == 0 {
        return None;
    }
    let percent = |part: u64, whole: u64| (100.0 * part as f64 / whole.max(1) as f64).round();
    let (wasted, cached) = (percent(wasted.turns, spent.turns), percent(usage.cache_read, usage.input));
    Some(format!("{wasted}% of turns wasted, {cached}% of input cached"))
}

pub(super) fn spending(state: &RunState) -> String {
    let RunState { plan, spent, usage, unconfirmed, .. } = state;
    let has_model = !plan.models.is_empty() || spent.tokens > 0 || spent.nanodollars > 0;
    let billed = |amount: Amount| {
        let money = if state.is_priced() { format!(", {}", Money(amount.nanodollars)) } else { String::new() };
        format!("{}{money}", text::counted(amount.tokens, "token"))
    };
    let parts = [
        Some(text::counted(spent.turns, "turn")),
        has_model.then(|| format!("{}{}", billed(*spent), if usage.estimated { " (estimated)" } else { "" })),
        plan.budget.milliseconds.map(|_| Measure::Milliseconds.show(spent.milliseconds)),
        (unconfirmed.tokens > 0).then(|| format!("and up to {} more in calls that got no reply", billed(*unconfirmed))),
    ];
    Vec::from_iter(parts.into_iter().flatten()).join(", ")
}

/// The best that each branch of a round has itself submitted.
pub(super) fn branch_scores(state: &RunState, any_of_round: BranchId) -> String {
    let scores = state.branches_of(state.round_of(any_of_round)).map(|branch| score(branch.own_best));
    format!("branches reached {}", text::first_few(&Vec::from_iter(scores), 8))
}
