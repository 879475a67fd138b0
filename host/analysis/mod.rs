//! What runs show: a run's history, summary and tables, the basin map, and the comparison of ways to run.

mod audits;
mod comparison;
mod history;
mod improvement;
mod map;
mod outline;
mod questions;
mod spread;
mod statistics;
mod summary;
mod table;

pub(crate) use audits::{audit_rows, describe_thrown_out};
pub(crate) use comparison::{
    Comparison, Difference, Outcome, Row, keep_comparison, kept_comparisons, remove_orphaned_comparisons,
};
pub(crate) use history::{BranchHistory, Gain, RunHistory, TurnRecord};
pub(crate) use improvement::Improvement;
pub(crate) use map::{Judge, Map, SAMPLES_PER_RUN, Sample, basins_of, default_triplets};
pub(crate) use outline::Outline;
pub(crate) use spread::Spread;
pub(crate) use statistics::Estimate;
pub(crate) use summary::{
    agent, branch_json, budget_json, context, prompt_cap_warning, spent_json, status, to_json, warnings,
};
pub(crate) use table::{Rows, Table, TableOptions};

/// At most `most` of the items, evenly spaced. The first and the last are always among them.
pub(crate) fn evenly<T>(items: &[T], most: usize) -> impl Iterator<Item = &T> {
    let count = most.max(2).min(items.len());
    (0..count).map(move |index| &items[index * (items.len() - 1) / (count - 1).max(1)])
}
