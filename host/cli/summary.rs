//! A run's result, for `run`, `resume` and `show`.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::args::{Format, RunName};
use super::session::Session;
use super::{outside, terminal};
use crate::common::{Result, text};
use crate::journal::{
    Amount, Branch, BranchId, Cause, Limit, Measure, Plan, Rejection, Round, RunId, RunState, Submission,
};
use crate::model::{Money, Usage};
use crate::store::Store;
use crate::task::FORGEABLE;

/// A held-out gain of less than this part of the scored gain suggests that the scored cases were memorised.
const FOLLOWING_GAIN: f64 = 0.1;

pub(super) fn show(session: &Session, args: &RunName) -> Result<()> {
    let store = session.existing_store()?;
    let state = RunId::find(&store, &args.run)?.read(&store)?;
    let status = status(&state, &store)?;
    print(&state, status, args.format)?;
    if status == "stopped" && !args.format.json {
        terminal::note(&format!("hint: {}", how_to_resume(session, &state)));
    }
    Ok(())
}

pub(super) fn how_to_resume(session: &Session, state: &RunState) -> String {
    let flags = state.plan.outside.as_ref().map(outside::flags_for_resuming).unwrap_or_default();
    format!("to go on, run `{}`", session.command(&format!("resume {}{flags}", state.id)))
}

pub(super) fn status(state: &RunState, store: &Store) -> Result<&'static str> {
    if state.is_finished {
        return Ok("finished");
    }
    Ok(if state.id.is_live(store)? { "running" } else { "stopped" })
}

pub(super) fn print(state: &RunState, status: &str, format: Format) -> Result<()> {
    if format.json {
        warnings(state).iter().for_each(|warning| terminal::warn(warning));
        return terminal::print_json(&to_json(state, status));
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
    let failures = Vec::from_iter(state.failed_actions.iter().map(|(tool, count)| format!("{count} {tool}")));
    rows.extend((!failures.is_empty()).then(|| ("failed", format!("actions: {}", failures.join(", ")))));
    rows.extend(state.hints.iter().map(|hint| ("hint", text::one_line(hint, 200))));
    let rejections = state.rejections.iter().map(|(kind, count)| format!("{count} {kind}")).collect::<Vec<_>>();
    rows.extend((!rejections.is_empty()).then(|| ("rejected", format!("replies: {}", rejections.join(", ")))));
    rows.extend(state.rounds.iter().map(|round| {
        let leader = round.leader.map(|leader| format!("; branch {leader} led on")).unwrap_or_default();
        ("round", format!("{}: {}{leader}", round.branches[0].id.round + 1, branch_scores(state, round.branches[0].id)))
    }));
    rows.push(("start", with_held_out(state, &plan.start)));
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
    if let Some(episode) = state.best().and_then(|best| best.episode.as_ref()) {
        rows.extend((!episode.metrics.is_empty()).then(|| ("measured", metrics(&episode.metrics))));
    } else if let Some(best) = state.best() {
        rows.extend((!best.note.is_empty()).then(|| ("note", best.note.clone())));
        rows.push(("snapshot", best.snapshot.to_string()));
        let here = std::env::current_dir().unwrap_or_default();
        let out = plan.out.as_deref().filter(|out| state.is_finished && out.exists());
        rows.extend(out.map(|out| ("solution", out.strip_prefix(here).unwrap_or(out).display().to_string())));
    }
    rows.extend(warnings(state).into_iter().map(|warning| ("warning", warning)));
    rows.iter().try_for_each(|(label, value)| terminal::print(&format!("{label:10} {value}")))
}

pub(super) fn to_json(state: &RunState, status: &str) -> Value {
    let plan = &state.plan;
    let submission = |it: &Submission| {
        json!({
            "score": it.score,
            "held_out_score": it.held_out_score,
            "snapshot": it.snapshot,
            "note": it.note,
            "metrics": it.episode.as_ref().map(|episode| &episode.metrics),
        })
    };
    let branch = |it: &Branch| {
        json!({
            "branch": it.id.to_string(),
            "model": plan.model_of(it.id).map(|model| &model.name),
            "score": it.own_best,
            "snapshot": it.workspace,
            "spent": {"turns": it.spent.turns, "tokens": it.spent.tokens, "usd": dollars(plan, it.spent)},
        })
    };
    let rejected = Rejection::ALL.map(|kind| (kind, state.rejections.get(&kind).copied().unwrap_or(0)));
    let round = |it: &Round| json!({"cause": it.cause, "leader": it.leader.map(|id| id.to_string()), "branches": Value::from_iter(it.branches.iter().map(branch))});
    json!({
        "run": state.id,
        "finished": state.is_finished,
        "status": status,
        "stopped": state.stopped,
        "task": plan.task_name,
        "goal": plan.goal,
        "agent": if plan.is_tuner() { "tuner" } else { plan.outside.as_ref().map_or("model", |it| &it.name) },
        "model": plan.outside.as_ref().map_or_else(|| (!plan.is_tuner()).then(|| agent(plan)), |it| it.model.clone()),
        "forgeable": plan.is_forgeable,
        "prices": BTreeMap::from_iter(plan.models.iter().map(|model| (&model.name, &model.prices))),
        "policy": plan.policy_name,
        "context": context(plan),
        "seed": plan.seed,
        "budget": budget_json(plan.budget),
        "spent": spent_json(state),
        "rejected": BTreeMap::from(rejected),
        "failed_actions": state.failed_actions,
        "hints": state.hints,
        "start": submission(&plan.start),
        "best": state.best().map(submission),
        "references": plan.references,
        "rounds": Value::from_iter(state.rounds.iter().map(round)),
        "out": plan.out.as_ref().map(|out| out.to_string_lossy()),
        "warnings": warnings(state),
    })
}

fn dollars(plan: &Plan, amount: Amount) -> Option<f64> {
    plan.is_priced().then(|| Money(amount.nanodollars).dollars())
}

pub(super) fn budget_json(budget: Limit) -> Value {
    let (usd, seconds) =
        (budget.nanodollars.map(|it| Money(it).dollars()), budget.milliseconds.map(|it| it as f64 / 1000.0));
    json!({"turns": budget.turns, "tokens": budget.tokens, "usd": usd, "seconds": seconds})
}

pub(super) fn spent_json(RunState { plan, spent, usage, unconfirmed, .. }: &RunState) -> Value {
    json!({
        "turns": spent.turns,
        "tokens": spent.tokens,
        "usd": dollars(plan, *spent),
        "seconds": spent.milliseconds as f64 / 1000.0,
        "input_tokens": usage.input,
        "cache_read_tokens": usage.cache_read,
        "cache_write_tokens": usage.cache_write,
        "output_tokens": usage.output,
        "reasoning_tokens": usage.reasoning,
        "tokens_estimated": usage.estimated,
        "unconfirmed_tokens": unconfirmed.tokens,
        "unconfirmed_usd": dollars(plan, *unconfirmed),
    })
}

fn warnings(state: &RunState) -> Vec<String> {
    let faults = state.scorer_faults.first().map(|first| {
        let count = text::counted(state.scorer_faults.len(), "submission");
        format!("the task's scorer failed on {count}, first {}", text::one_line(first, 300))
    });
    let decided = state.rounds.iter().filter(|round| round.leader.is_some() && round.cause != Cause::Opening);
    let idle = decided.flat_map(|round| &round.branches).filter(|it| it.spent.turns == 0 && !it.is_done()).count();
    let starved =
        (idle > 0).then(|| format!("not one call fitted the share of {idle} of the branches; raise the budget"));
    let is_cut_short = state.is_finished && state.leader().is_some_and(|it| it.episode.is_some() && !it.is_done());
    let cut_short =
        is_cut_short.then(|| "the budget ran out before the episode's end; `resume --budget` goes on".into());
    let forgeable = state.plan.is_forgeable.then(|| FORGEABLE.into());
    let unconfined = state.plan.outside.as_ref().filter(|it| it.has_host_tools).map(|it| {
        format!("{} kept its own tools, so it could act outside the sandbox and read the task's hidden files", it.name)
    });
    held_out_warning(state)
        .into_iter()
        .chain(forgeable)
        .chain(unconfined)
        .chain(faults)
        .chain(starved)
        .chain(cut_short)
        .collect()
}

fn held_out_warning(state: &RunState) -> Option<String> {
    let (start, goal) = (&state.plan.start, state.plan.goal);
    let best = state.best().filter(|_| state.plan.has_held_out)?;
    let advice = "it may be fitted to the scored cases";
    let Some(held_out) = best.held_out_score else {
        return Some(format!("the best solution is invalid on the held-out cases; {advice}"));
    };
    let (gain, held_out_gain) = (goal.gain(best.score?, start.score?), goal.gain(held_out, start.held_out_score?));
    (gain > 0.0 && held_out_gain < FOLLOWING_GAIN * gain).then(|| {
        let [gain, held_out_gain] = [gain, held_out_gain].map(text::score);
        format!(
            "the held-out score did not follow: the best solution gained {gain}, but {held_out_gain} there; {advice}"
        )
    })
}

pub(super) fn score(score: Option<f64>) -> String {
    score.map_or("none".into(), text::score)
}

pub(super) fn metrics(metrics: &BTreeMap<String, f64>) -> String {
    let rounded = |value: f64| text::score((value * 1000.0).round() / 1000.0);
    Vec::from_iter(metrics.iter().map(|(name, value)| format!("{} {}", text::one_line(name, 40), rounded(*value))))
        .join(", ")
}

fn with_held_out(state: &RunState, submission: &Submission) -> String {
    let shown = |score: Option<f64>| score.map_or("invalid".into(), text::score);
    if state.plan.has_held_out && submission.score.is_some() {
        return format!("{} (held-out {})", shown(submission.score), shown(submission.held_out_score));
    }
    shown(submission.score)
}

fn context(plan: &Plan) -> String {
    plan.outside.as_ref().map_or_else(|| plan.context.to_string(), |_| "conversation".into())
}

pub(super) fn agent(plan: &Plan) -> String {
    if let Some(spec) = &plan.outside {
        return format!(
            "the program {}{}",
            spec.name,
            spec.model.as_ref().map(|it| format!(", with {it}")).unwrap_or_default()
        );
    }
    let names = Vec::from_iter(plan.models.iter().map(|model| model.name.as_str())).join(", ");
    if names.is_empty() {
        "the tuner, a local search over the solution's knobs, with no language model".into()
    } else {
        names
    }
}

pub(super) fn spending(RunState { plan, spent, usage, unconfirmed, .. }: &RunState) -> String {
    let has_model = !plan.models.is_empty() || spent.tokens > 0 || spent.nanodollars > 0;
    let billed = |amount: Amount| {
        let money = if plan.is_priced() { format!(", {}", Money(amount.nanodollars)) } else { String::new() };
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
    let scores = state.rounds[any_of_round.round as usize].branches.iter().map(|branch| score(branch.own_best));
    format!("branches reached {}", text::first_few(&Vec::from_iter(scores), 8))
}
