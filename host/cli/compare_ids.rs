//! The ids of a comparison's runs. An id is a hash of the run's settings, so the same command finds its runs again.

use serde_json::{Value, json};

use super::args::CompareArgs;
use crate::journal::{Plan, RunId};
use crate::model::{Effort, ModelSpec};

/// Returns the id of the run that has this plan.
///
/// The id covers all that can change a result, except listed prices, which may change from one day to the next.
pub(super) fn id_of(plan: &Plan, args: &CompareArgs) -> RunId {
    let models = plan.models.iter().map(|model| describe_model(model, args));
    let mut parts = vec![
        json!([json!(plan.task.folder), json!(plan.task.params)]),
        json!([json!(plan.policy), json!(plan.context), json!(plan.sandbox), json!(plan.budget), json!(plan.seed)]),
        json!([Vec::from_iter(models), json!(args.search.model.context_window), json!(args.search.model.price)]),
        json!(plan.outside.as_ref().map(|program| json!([program.name, program.model, program.effort]))),
    ];
    // Each of these counts only if it is given, so that stored comparisons keep their ids. A task's own time for
    // commands is part of its folder.
    if let Some(time) = args.search.command_time {
        parts.push(json!(time));
    }
    if let Some(repeats) = args.search.audit {
        parts.push(json!({"audit": repeats}));
    }
    if plan.audits_diffs {
        parts.push(json!("audit-diffs"));
    }
    if let Some(secret) = &plan.task.secret {
        parts.push(json!({"secret": secret}));
    }
    if plan.starts_empty {
        parts.push("from empty".into());
    }
    if let Some(cap) = plan.prompt_cap {
        parts.push(json!({"prompt_cap": cap}));
    }
    RunId::describing(Value::Array(parts).to_string().as_bytes())
}

/// Returns a model's part of a run's id. Its defaults are fixed here, so that stored comparisons keep their ids.
fn describe_model(model: &ModelSpec, args: &CompareArgs) -> Value {
    let fixed_default_cap = if model.reasoning_effort >= Some(Effort::Medium) { 32_000 } else { 8192 };
    let cap = args.search.model.max_output_tokens.unwrap_or(fixed_default_cap);
    let mut parts = vec![json!(model.name), json!(model.base_url), json!(cap), json!(model.reasoning_effort)];
    parts.extend(args.search.model.reply_form.map(|form| json!(form)));
    parts.into()
}
