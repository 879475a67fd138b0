//! A run's result, as the terminal and the pages both give it.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::common::{Result, text};
use crate::journal::{
    Amount, Branch, CapTally, Cause, Limit, Plan, Rejection, Round, RunState, StrategyKind, Submission,
};
use crate::model::Money;
use crate::store::Store;
use crate::task::FORGEABLE;

/// A held-out gain of less than this part of the scored gain suggests that the scored cases were memorised.
const FOLLOWING_GAIN: f64 = 0.1;
const RECEIVED: &str = "it was unpacked from a file, so its scores are the sender's word unless `replay` confirms them";
const MIXED_VERSIONS: &str = "it went on under other versions than it began with, so its scores may not repeat";

pub(crate) fn status(state: &RunState, store: &Store) -> Result<&'static str> {
    if state.is_finished {
        return Ok("finished");
    }
    Ok(if state.id.is_live(store)? { "running" } else { "stopped" })
}

pub(crate) fn to_json(state: &RunState, status: &str) -> Value {
    let plan = &state.plan;
    let submission = |it: &Submission| {
        json!({
            "score": it.score,
            "held_out_score": it.held_out_score,
            "snapshot": it.snapshot,
            "note": it.note,
            "metrics": it.measured_if_any(),
        })
    };
    let branch = |it: &Branch| branch_json(state, it);
    let rejected = Rejection::ALL.map(|kind| (kind, state.rejections.get(&kind).copied().unwrap_or(0)));
    let round = |it: &Round| json!({"cause": it.cause, "leader": it.leader.map(|id| id.to_string()), "branches": Value::from_iter(state.branches_of(it).map(branch))});
    let mut summary = json!({
        "run": state.id,
        "finished": state.is_finished,
        "status": status,
        "stopped": state.stopped,
        "task": plan.task_name,
        "goal": plan.goal,
        "agent": if plan.is_tuner() { "tuner" } else { plan.outside.as_ref().map_or("model", |it| &it.name) },
        "model": plan.outside.as_ref().map_or_else(|| (!plan.is_tuner()).then(|| agent(plan)), |it| it.model.clone()),
        "earlier_models": state.earlier_models,
        "stop_at": plan.stop_at,
        "forgeable": plan.is_forgeable,
        "from_empty": plan.starts_empty,
        "ancestors": plan.ancestors(),
        "first_start": plan.first_start(),
        "received": plan.is_received,
        "prices": BTreeMap::from_iter(plan.all_models().map(|model| (&model.name, &model.prices))),
        "policy": plan.policy_name,
        "strategy": plan.policy.strategy,
        "context": context(plan),
        "seed": plan.seed,
        "budget": budget_json(plan.budget),
        "spent": spent_json(state),
        "rejected": BTreeMap::from(rejected),
        "failed_actions": state.failed_actions,
        "hints": state.hints,
        "start": submission(&plan.start),
        "best": state.best().map(submission),
        "audit": super::audits::to_json(state),
        "references": plan.references,
        "rounds": Value::from_iter(state.rounds.iter().map(round)),
        "versions": plan.versions,
        "packages": plan.packages,
        "executions": state.executions,
        "out": plan.out.as_ref().map(|out| out.to_string_lossy()),
        "project": super::improvement::to_json(state),
        "warnings": warnings(state),
    });
    if let Some(cap) = plan.prompt_cap {
        let tally = state.cap_tally;
        summary["prompt_cap"] = json!(cap);
        summary["largest_prompt"] = json!((tally.requests > 0).then_some(tally.largest));
        summary["prompts_over_cap"] = json!(tally.over_cap);
    }
    summary
}

pub(crate) fn branch_json(state: &RunState, it: &Branch) -> Value {
    json!({
        "branch": it.id.to_string(),
        "model": it.model_name.as_deref().or(state.model_of(it.id).map(|model| model.name.as_str())),
        "parents": Vec::from_iter(it.start.parents().iter().map(ToString::to_string)),
        "labels": it.start.labels,
        "set_aside": it.set_aside.as_ref().map(ToString::to_string),
        "score": it.own_best,
        "snapshot": it.workspace,
        "spent": {"turns": it.spent.turns, "tokens": it.spent.tokens, "usd": dollars(state, it.spent)},
    })
}

fn dollars(state: &RunState, amount: Amount) -> Option<f64> {
    state.is_priced().then(|| Money(amount.nanodollars).dollars())
}

pub(crate) fn budget_json(budget: Limit) -> Value {
    let (usd, seconds) =
        (budget.nanodollars.map(|it| Money(it).dollars()), budget.milliseconds.map(|it| it as f64 / 1000.0));
    json!({"turns": budget.turns, "tokens": budget.tokens, "usd": usd, "seconds": seconds})
}

pub(crate) fn spent_json(state: &RunState) -> Value {
    let RunState { spent, usage, unconfirmed, wasted, .. } = state;
    json!({
        "turns": spent.turns,
        "tokens": spent.tokens,
        "usd": dollars(state, *spent),
        "seconds": spent.milliseconds as f64 / 1000.0,
        "input_tokens": usage.input,
        "cache_read_tokens": usage.cache_read,
        "cache_write_tokens": usage.cache_write,
        "output_tokens": usage.output,
        "reasoning_tokens": usage.reasoning,
        "tokens_estimated": usage.estimated,
        "unconfirmed_tokens": unconfirmed.tokens,
        "unconfirmed_usd": dollars(state, *unconfirmed),
        "wasted_turns": wasted.turns,
        "wasted_usd": dollars(state, *wasted),
    })
}

/// Says so if the server has counted more tokens in a prompt than `--prompt-cap` allows.
pub(crate) fn broken_cap(state: &RunState) -> Option<String> {
    let (cap, CapTally { requests, over_cap, largest }) = (state.plan.prompt_cap?, state.cap_tally);
    if over_cap == 0 {
        return None;
    }
    Some(format!(
        "by the model's count, {over_cap} of {requests} prompts were over the cap of {cap}, with up to {largest} tokens"
    ))
}

pub(crate) fn warnings(state: &RunState) -> Vec<String> {
    let faults = state.scorer_faults.first().map(|first| {
        let count = text::counted(state.scorer_faults.len(), "submission");
        format!("the task's scorer failed on {count}, first {}", text::one_line(first, 300))
    });
    let decided = state.rounds.iter().filter(|round| round.leader.is_some() && round.cause != Cause::Opening);
    let idle = decided
        .flat_map(|round| state.branches_of(round))
        .filter(|it| it.spent.turns == 0 && !it.is_done() && it.set_aside.is_none())
        .count();
    let starved =
        (idle > 0).then(|| format!("not one call fitted the share of {idle} of the branches; raise the budget"));
    let episode = match state.leader() {
        Some(leader) => leader.episode.as_ref(),
        None if state.plan.policy.strategy.has_leaders() => None,
        None => state.best().and_then(|best| best.episode.as_ref()),
    };
    let is_cut_short = state.is_finished && episode.is_some_and(|episode| !episode.is_done);
    let cut_short =
        is_cut_short.then(|| "the budget ran out before the episode's end; `resume --budget` goes on".into());
    let unjudged = (state.diffs_unjudged > 0).then(|| {
        format!("the auditor gave no verdict on {}, which passed unjudged", text::counted(state.diffs_unjudged, "diff"))
    });
    let forgeable = state.plan.is_forgeable.then(|| FORGEABLE.into());
    let unconfined = state.plan.outside.as_ref().filter(|it| it.has_host_tools).map(|it| {
        format!("{} kept its own tools, so it could act outside the sandbox and read the task's hidden files", it.name)
    });
    held_out_warning(state)
        .into_iter()
        .chain(state.later_versions.as_ref().map(|_| MIXED_VERSIONS.into()))
        .chain(state.plan.is_received.then(|| RECEIVED.into()))
        .chain(forgeable)
        .chain(unconfined)
        .chain(faults)
        .chain(broken_cap(state))
        .chain(starved)
        .chain(unjudged)
        .chain(unanswered_warning(state))
        .chain(set_aside_warning(state))
        .chain(cut_short)
        .collect()
}

fn unanswered_warning(state: &RunState) -> Option<String> {
    if state.plan.policy.strategy != StrategyKind::Advisor {
        return None;
    }
    let undirected = state.branches.iter().filter(|branch| branch.start.brief.is_none()).count();
    (undirected > 0).then(|| {
        let branches = if undirected == 1 { "1 branch".into() } else { format!("{undirected} branches") };
        format!("the advisor named no method for some lanes, so {branches} had no direction")
    })
}

/// A run that has stopped gives the cause itself.
fn set_aside_warning(state: &RunState) -> Option<String> {
    let set_aside =
        Vec::from_iter(state.branches.iter().filter_map(|branch| Some((branch.id, branch.set_aside.as_ref()?))));
    let (first, cause) = set_aside.first().filter(|_| state.stopped.is_none())?;
    let names = text::first_few(&Vec::from_iter(set_aside.iter().map(|(id, _)| id.to_string())), 8);
    Some(format!("these branches were set aside: {names}; in {first}, {}", text::one_line(&cause.to_string(), 300)))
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

pub(crate) fn context(plan: &Plan) -> String {
    match (&plan.outside, &plan.objects.context) {
        (Some(_), _) => "conversation".into(),
        (None, Some(object)) => format!("{} through {}", plan.context, text::one_line(object, 80)),
        (None, None) => plan.context.to_string(),
    }
}

pub(crate) fn agent(plan: &Plan) -> String {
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
