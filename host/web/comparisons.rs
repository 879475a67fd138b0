//! The JSON of comparisons for the page.

use std::collections::HashMap;
use std::path::Path;

use serde_json::{Value, json};

use crate::analysis;
use crate::common::Result;
use crate::journal::RunId;
use crate::store::Store;

/// Returns the comparisons that a run is part of, each with the run's arm.
pub(super) fn of_run(store: &Store, id: &RunId) -> Result<Value> {
    let name = id.to_string();
    let mut found = Vec::new();
    for (id, comparison) in analysis::kept_comparisons(store)? {
        if let Some(run) = items(&comparison["runs"]).find(|run| run["run"] == name) {
            found.push(json!({"id": id, "arms": comparison["arms"], "arm": run["arm"]}));
        }
    }
    Ok(found.into())
}

/// Replaces the labels of a comparison's tasks with distinct plain names.
///
/// A label is what the user typed, which may be a path. A report is sent to others, who need no path of this machine.
/// `task_of` returns the name of a run's task, unless the run is gone.
pub(super) fn name_tasks(comparison: &mut Value, task_of: impl Fn(&str) -> Option<String>) {
    let labels = Vec::from_iter(items(&comparison["tasks"]).filter_map(|task| task["name"].as_str()));
    let own_name = |label: &&str| {
        let mut runs = items(&comparison["runs"]).filter(|run| run["task"] == *label);
        runs.find_map(|run| task_of(run["run"].as_str()?)).unwrap_or_else(|| last_part(label))
    };
    let mut names = Vec::from_iter(labels.iter().map(own_name));
    if has_repeats(&names) {
        names = labels.iter().map(|label| last_part(label)).collect();
    }
    if has_repeats(&names) {
        names = (1..).zip(names).map(|(number, name)| format!("{name} ({number})")).collect();
    }
    let names = HashMap::<_, _>::from_iter(labels.into_iter().map(String::from).zip(names));
    for (list, field) in [("tasks", "name"), ("rows", "task"), ("runs", "task")] {
        for item in comparison[list].as_array_mut().into_iter().flatten() {
            if let Some(name) = item[field].as_str().and_then(|label| names.get(label)) {
                item[field] = json!(name);
            }
        }
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn last_part(label: &str) -> String {
    Path::new(label).file_name().map_or_else(|| label.into(), |name| name.to_string_lossy().into_owned())
}

fn has_repeats(names: &[String]) -> bool {
    names.iter().enumerate().any(|(index, name)| names[..index].contains(name))
}
