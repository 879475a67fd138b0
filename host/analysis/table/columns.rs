//! The columns of each table. Users' scripts name them, so they may be added to but not renamed.

use std::collections::{BTreeMap, BTreeSet};

use super::{Rows, TableOptions};
use crate::journal::{NewBranch, Submission};

/// Where in the run a row belongs, and what the run had spent by then.
const POSITION: [&str; 9] = ["run", "branch", "parents", "branch_turn", "model", "turn", "tokens", "usd", "seconds"];
const OF_SUBMISSION: [&str; 9] = [
    "submission",
    "score",
    "held_out_score",
    "valid",
    "new_best",
    "thrown_out",
    "thrown_out_score",
    "snapshot",
    "note",
];
const OF_CASE: [&str; 3] = ["case", "case_score", "case_valid"];
const OF_TURN: [&str; 16] = [
    "kind",
    "input_tokens",
    "cache_read_tokens",
    "cache_write_tokens",
    "output_tokens",
    "reasoning_tokens",
    "tokens_estimated",
    "turn_usd",
    "wasted",
    "failed_tool",
    "submissions",
    "score",
    "held_out_score",
    "new_best",
    "snapshot",
    "note",
];
const TEXTS: [&str; 3] = ["prompt", "reply", "observation"];

/// The names of a table's columns, in order.
pub(super) fn names(options: TableOptions, labels: &BTreeSet<String>, metrics: &BTreeSet<String>) -> Vec<String> {
    let fixed = match options.rows {
        Rows::Submissions => [&POSITION[..], &OF_SUBMISSION].concat(),
        Rows::Cases => [&POSITION[..], &OF_SUBMISSION, &OF_CASE].concat(),
        Rows::Turns if options.has_texts => [&POSITION[..], &OF_TURN, &TEXTS].concat(),
        Rows::Turns => [&POSITION[..], &OF_TURN].concat(),
    };
    let mut names = Vec::from_iter(fixed.into_iter().map(String::from));
    names.extend(labels.iter().cloned());
    if options.rows == Rows::Submissions {
        names.extend(metrics.iter().cloned());
    }
    names
}

/// A submission's metrics, by the names of their columns. The prefix keeps a scorer from naming a fixed column.
pub(super) fn metrics_of(submission: &Submission) -> BTreeMap<String, f64> {
    submission.measured().iter().map(|(name, value)| (format!("metric_{name}"), *value)).collect()
}

/// A branch's labels, by the names of their columns.
pub(super) fn labels_of(branch: &NewBranch) -> BTreeMap<String, &str> {
    branch.labels.iter().map(|(name, value)| (format!("label_{}", name.replace(' ', "_")), value.as_str())).collect()
}
