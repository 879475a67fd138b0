//! Prints a run's summary, for `run`, `resume` and `show`.

use super::args::Format;
use super::session::Session;
use super::summary_extras::SummaryExtras;
use super::{describe, terminal};
use crate::analysis::{agent, audit_rows, context, to_json, warnings};
use crate::common::{Result, text};
use crate::journal::{RunState, Submission};
use crate::model::Usage;
use crate::run::flags_for_resuming;

/// A label and its value.
type Row = (&'static str, String);

fn prompt_cap(state: &RunState) -> Option<String> {
    let cap = state.plan.prompt_cap?;
    let tally = state.cap_tally;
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

pub(super) fn print(state: &RunState, status: &str, format: Format, extras: SummaryExtras) -> Result<()> {
    if format.json {
        warnings(state).iter().for_each(|warning| terminal::warn(warning));
        let mut json = to_json(state, status);
        for (name, value) in extras.fields {
            json[name] = value;
        }
        return terminal::print_json(&json);
    }
    let mut rows = setup_rows(state, status);
    rows.extend(activity_rows(state));
    rows.extend(audit_rows(state));
    rows.extend(result_rows(state));
    rows.extend(extras.rows);
    rows.extend(warnings(state).into_iter().map(|warning| ("warning", warning)));
    terminal::print_labelled(&rows)
}

/// Returns the rows that say which run this is, and how it was set up.
fn setup_rows(state: &RunState, status: &str) -> Vec<Row> {
    let plan = &state.plan;
    let reason = state.stopped.as_ref().map(|reason| format!(" ({})", text::one_line(reason, 300))).unwrap_or_default();
    vec![
        ("run", format!("{}, {status}{reason}", state.id)),
        ("task", format!("{} ({})", text::one_line(&plan.task_name, 80), plan.goal)),
        ("agent", agent(plan)),
        ("policy", format!("{}, context {}, seed {}", plan.policy_name, context(plan), plan.seed)),
    ]
}

/// Returns the rows that say what the run has spent, and what happened on the way.
fn activity_rows(state: &RunState) -> Vec<Row> {
    let plan = &state.plan;
    let mut rows = vec![("spent", format!("{}, of {}", describe::spending(state), plan.budget))];
    let Usage { input, cache_read, output, reasoning, .. } = state.usage;
    if input > 0 {
        rows.push(("tokens", format!("{input} in ({cache_read} cached), {output} out ({reasoning} reasoning)")));
    }
    if let Some(cap) = prompt_cap(state) {
        rows.push(("prompts", cap));
    }
    if let Some(shares) = describe::efficiency(state) {
        rows.push(("shares", shares));
    }
    if !state.earlier_models.is_empty() {
        rows.push(("earlier", format!("models: {}", state.earlier_models.join(", "))));
    }
    if let Some(target) = plan.stop_at {
        let standing = if state.has_reached_target() { "reached" } else { "not reached" };
        rows.push(("target", format!("{}, {standing}", text::score(target))));
    }
    let packages = Vec::from_iter(plan.packages.iter().map(ToString::to_string));
    if !packages.is_empty() {
        rows.push(("packages", text::first_few(&packages, 12)));
    }
    if let Some(places) = describe::places(&state.executions) {
        rows.push(("executions", places));
    }
    let failures = Vec::from_iter(state.failed_actions.iter().map(|(tool, count)| format!("{count} {tool}")));
    if !failures.is_empty() {
        rows.push(("failed", format!("actions: {}", failures.join(", "))));
    }
    rows.extend(state.hints.iter().map(|hint| ("hint", text::one_line(hint, 200))));
    let rejections = Vec::from_iter(state.rejections.iter().map(|(kind, count)| format!("{count} {kind}")));
    if !rejections.is_empty() {
        rows.push(("rejected", format!("replies: {}", rejections.join(", "))));
    }
    rows
}

/// Returns the rows that give the starting score, the best score and where the best solution is.
fn result_rows(state: &RunState) -> Vec<Row> {
    let plan = &state.plan;
    let start = match plan.start.score {
        None if plan.starts_empty => "an empty workspace".into(),
        Some(_) if plan.starts_empty => format!("{}, with an empty workspace", with_held_out(state, &plan.start)),
        _ => with_held_out(state, &plan.start),
    };
    let mut rows = vec![
        ("start", start),
        ("best", state.best().map_or("none: no submission was valid".into(), |best| with_held_out(state, best))),
    ];
    for reference in &plan.references {
        let standing = standing_against(state, reference.score);
        rows.push(("reference", format!("{}, {}{standing}", text::score(reference.score), reference.name)));
    }
    let Some(best) = state.best() else { return rows };
    if !best.measured().is_empty() {
        rows.push(("measured", describe::metrics(best.measured())));
    }
    // An environment's episode has no files.
    if best.episode.is_some() {
        return rows;
    }
    if !best.note.is_empty() {
        rows.push(("note", best.note.clone()));
    }
    rows.push(("snapshot", best.snapshot.to_string()));
    if let Some(out) = &plan.out
        && state.is_finished
        && out.exists()
    {
        rows.push(("solution", describe::path(out)));
    }
    rows
}

/// Says how far the best score is ahead of a reference or behind it. The text is empty if there is no best score.
fn standing_against(state: &RunState, reference: f64) -> String {
    let Some(best) = state.best().and_then(|best| best.score) else { return String::new() };
    let gain = state.plan.goal.gain(best, reference);
    let side = if gain > 0.0 { "ahead" } else { "behind" };
    let percent = if reference == 0.0 { String::new() } else { format!(" ({:.2}%)", (100.0 * gain / reference).abs()) };
    format!("; the best is {side} by {}{percent}", text::score(gain.abs()))
}

fn with_held_out(state: &RunState, submission: &Submission) -> String {
    let shown = |score: Option<f64>| score.map_or("invalid".into(), text::score);
    if state.plan.has_held_out && submission.score.is_some() {
        return format!("{} (held-out {})", shown(submission.score), shown(submission.held_out_score));
    }
    shown(submission.score)
}
