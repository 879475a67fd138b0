//! The statistics of `forkflush compare`, over runs that the caller has made.

use serde_json::{Value, json};

use crate::analysis::{Comparison, Outcome};
use crate::common::{Error, Result};
use crate::journal::{Plan, RunId};
use crate::store::Store;

/// Compares finished runs, and returns the statistics as JSON. Each arm is a name, with the names of its runs.
pub(super) fn compare(store: &Store, arms: &[(String, Vec<String>)]) -> Result<Value> {
    // One plan for each distinct task.
    let mut plans = Vec::<Plan>::new();
    let mut outcomes = Vec::new();
    let mut seen = Vec::new();
    for (arm, (_, runs)) in arms.iter().enumerate() {
        for run in runs {
            let state = RunId::find(store, run)?.read(store)?;
            if !state.is_finished {
                return Err(Error::invalid(format!("run {} has not finished", state.id)).with_hint("resume it first"));
            }
            if seen.contains(&state.id) {
                return Err(Error::invalid(format!("run {} is listed twice", state.id)));
            }
            let known = plans.iter().position(|plan| has_same_task(plan, &state.plan));
            outcomes.push(Outcome::of(&state, known.unwrap_or(plans.len()), arm));
            seen.push(state.id);
            if known.is_none() {
                plans.push(state.plan);
            }
        }
    }
    if plans.is_empty() {
        return Err(Error::invalid("there are no runs to compare"));
    }
    let tasks = Vec::from_iter(plans.iter().map(|plan| (task_name(plan), plan.goal)));
    for (arm, (name, _)) in arms.iter().enumerate() {
        let has_run = |task: &usize| outcomes.iter().any(|outcome| (outcome.task, outcome.arm) == (*task, arm));
        if let Some(task) = (0..tasks.len()).find(|task| !has_run(task)) {
            return Err(Error::invalid(format!("the arm `{name}` has no run of {}", tasks[task].0))
                .with_hint("each arm needs a run of each task, with the same files, parameters and secret"));
        }
    }
    let names = Vec::from_iter(arms.iter().map(|(name, _)| name.clone()));
    Ok(json!(Comparison::new(&tasks, &names, &outcomes)))
}

fn has_same_task(plan: &Plan, other: &Plan) -> bool {
    let (task, other) = (&plan.task, &other.task);
    task.folder == other.folder && task.params == other.params && task.secret == other.secret
}

fn task_name(plan: &Plan) -> String {
    let params = String::from_iter(plan.task.params.iter().map(|(key, value)| format!(":{key}={value}")));
    format!("{}{params}", plan.task_name)
}
