//! A run's summary and its warnings, as both the terminal and the dashboard give them.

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

/// The run's summary, as `--json` prints it.
pub(crate) fn to_json(state: &RunState, status: &str) -> Value {
    let plan = &state.plan;
    let rejected = Rejection::ALL.map(|kind| (kind, state.rejections.get(&kind).copied().unwrap_or(0)));
    let (agent_name, model_name) = match &plan.outside {
        Some(program) => (program.name.as_str(), program.model.clone()),
        None if plan.is_tuner() => ("tuner", None),
        None => ("model", Some(agent(plan))),
    };
    let mut summary = json!({
        "run": state.id,
        "finished": state.is_finished,
        "status": status,
        "stopped": state.stopped,
        "task": plan.task_name,
        "goal": plan.goal,
        "agent": agent_name,
        "model": model_name,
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
        "start": submission_json(&plan.start),
        "best": state.best().map(submission_json),
        "audit": super::audits::to_json(state),
        "references": plan.references,
        "rounds": Value::from_iter(state.rounds.iter().map(|round| round_json(state, round))),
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

fn submission_json(submission: &Submission) -> Value {
    json!({
        "score": submission.score,
        "held_out_score": submission.held_out_score,
        "snapshot": submission.snapshot,
        "note": submission.note,
        "metrics": submission.measured_if_any(),
    })
}

fn round_json(state: &RunState, round: &Round) -> Value {
    json!({
        "cause": round.cause,
        "leader": round.leader.map(|id| id.to_string()),
        "branches": Value::from_iter(state.branches_of(round).map(|branch| branch_json(state, branch))),
    })
}

pub(crate) fn branch_json(state: &RunState, branch: &Branch) -> Value {
    json!({
        "branch": branch.id.to_string(),
        "model": branch.model_name.as_deref().or(state.model_of(branch.id).map(|model| model.name.as_str())),
        "parents": Vec::from_iter(branch.start.parents().iter().map(ToString::to_string)),
        "labels": branch.start.labels,
        "set_aside": branch.set_aside.as_ref().map(ToString::to_string),
        "score": branch.own_best,
        "snapshot": branch.workspace,
        "spent": {"turns": branch.spent.turns, "tokens": branch.spent.tokens, "usd": dollars(state, branch.spent)},
    })
}

fn dollars(state: &RunState, amount: Amount) -> Option<f64> {
    state.is_priced().then(|| Money(amount.nanodollars).dollars())
}

pub(crate) fn budget_json(budget: Limit) -> Value {
    let usd = budget.nanodollars.map(|nanodollars| Money(nanodollars).dollars());
    let seconds = budget.milliseconds.map(|milliseconds| milliseconds as f64 / 1000.0);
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

/// A warning if the server has counted more tokens in a prompt than `--prompt-cap` allows.
pub(crate) fn prompt_cap_warning(state: &RunState) -> Option<String> {
    let cap = state.plan.prompt_cap?;
    let CapTally { requests, over_cap, largest } = state.cap_tally;
    if over_cap == 0 {
        return None;
    }
    Some(format!(
        "by the model's count, {over_cap} of {requests} prompts were over the cap of {cap}, with up to {largest} tokens"
    ))
}

/// All that the user should know before trusting the run's result.
pub(crate) fn warnings(state: &RunState) -> Vec<String> {
    let mut warnings = Vec::from_iter(held_out_warning(state));
    if state.later_versions.is_some() {
        warnings.push(MIXED_VERSIONS.into());
    }
    if state.plan.is_received {
        warnings.push(RECEIVED.into());
    }
    if state.plan.is_forgeable {
        warnings.push(FORGEABLE.into());
    }
    warnings.extend(host_tools_warning(state));
    warnings.extend(scorer_fault_warning(state));
    warnings.extend(prompt_cap_warning(state));
    warnings.extend(small_share_warning(state));
    warnings.extend(unjudged_warning(state));
    warnings.extend(no_direction_warning(state));
    warnings.extend(set_aside_warning(state));
    warnings.extend(unfinished_episode_warning(state));
    warnings
}

fn host_tools_warning(state: &RunState) -> Option<String> {
    let program = state.plan.outside.as_ref()?;
    if !program.has_host_tools {
        return None;
    }
    let name = &program.name;
    Some(format!("{name} kept its own tools, so it could act outside the sandbox and read the task's hidden files"))
}

fn scorer_fault_warning(state: &RunState) -> Option<String> {
    let first = state.scorer_faults.first()?;
    let count = text::counted(state.scorer_faults.len(), "submission");
    Some(format!("the task's scorer failed on {count}, first {}", text::one_line(first, 300)))
}

fn small_share_warning(state: &RunState) -> Option<String> {
    let decided = state.rounds.iter().filter(|round| round.leader.is_some() && round.cause != Cause::Opening);
    let idle = decided
        .flat_map(|round| state.branches_of(round))
        .filter(|branch| branch.spent.turns == 0 && !branch.is_done() && branch.set_aside.is_none())
        .count();
    if idle == 0 {
        return None;
    }
    Some(format!("not one call fitted the share of {idle} of the branches; raise the budget"))
}

fn unjudged_warning(state: &RunState) -> Option<String> {
    if state.diffs_unjudged == 0 {
        return None;
    }
    let diffs = text::counted(state.diffs_unjudged, "diff");
    Some(format!("the auditor gave no verdict on {diffs}, which passed unjudged"))
}

fn unfinished_episode_warning(state: &RunState) -> Option<String> {
    let episode = match state.leader() {
        Some(leader) => leader.episode.as_ref()?,
        None if state.plan.policy.strategy.has_leaders() => return None,
        None => state.best()?.episode.as_ref()?,
    };
    if !state.is_finished || episode.is_done {
        return None;
    }
    Some("the budget ran out before the episode's end; `resume --budget` goes on".into())
}

fn no_direction_warning(state: &RunState) -> Option<String> {
    if state.plan.policy.strategy != StrategyKind::Advisor {
        return None;
    }
    let undirected = state.branches.iter().filter(|branch| branch.start.brief.is_none()).count();
    let branches = match undirected {
        0 => return None,
        1 => "1 branch".into(),
        _ => format!("{undirected} branches"),
    };
    Some(format!("the advisor named no method for some lanes, so {branches} had no direction"))
}

fn set_aside_warning(state: &RunState) -> Option<String> {
    // A run that has stopped gives the cause itself.
    if state.stopped.is_some() {
        return None;
    }
    let set_aside =
        Vec::from_iter(state.branches.iter().filter_map(|branch| Some((branch.id, branch.set_aside.as_ref()?))));
    let (first, cause) = set_aside.first()?;
    let names = text::first_few(&Vec::from_iter(set_aside.iter().map(|(id, _)| id.to_string())), 8);
    Some(format!("these branches were set aside: {names}; in {first}, {}", text::one_line(&cause.to_string(), 300)))
}

fn held_out_warning(state: &RunState) -> Option<String> {
    if !state.plan.has_held_out {
        return None;
    }
    let Plan { start, goal, .. } = &state.plan;
    let best = state.best()?;
    let advice = "it may be fitted to the scored cases";
    let Some(held_out) = best.held_out_score else {
        return Some(format!("the best solution is invalid on the held-out cases; {advice}"));
    };
    let gain = goal.gain(best.score?, start.score?);
    let held_out_gain = goal.gain(held_out, start.held_out_score?);
    (gain > 0.0 && held_out_gain < FOLLOWING_GAIN * gain).then(|| {
        let [gain, held_out_gain] = [gain, held_out_gain].map(text::score);
        format!(
            "the held-out score did not follow: the best solution gained {gain}, but {held_out_gain} there; {advice}"
        )
    })
}

/// The run's kind of context, in words for the user.
pub(crate) fn context(plan: &Plan) -> String {
    match (&plan.outside, &plan.objects.context) {
        (Some(_), _) => "conversation".into(),
        (None, Some(object)) => format!("{} through {}", plan.context, text::one_line(object, 80)),
        (None, None) => plan.context.to_string(),
    }
}

/// What drives the run's branches, in words for the user.
pub(crate) fn agent(plan: &Plan) -> String {
    if let Some(program) = &plan.outside {
        return match &program.model {
            Some(model) => format!("the program {}, with {model}", program.name),
            None => format!("the program {}", program.name),
        };
    }
    let names = Vec::from_iter(plan.models.iter().map(|model| model.name.as_str())).join(", ");
    if names.is_empty() {
        "the tuner, a local search over the solution's knobs, with no language model".into()
    } else {
        names
    }
}
