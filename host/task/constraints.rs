//! Combines the metrics of a submission's cases, and holds them to the task's constraints.

use std::collections::BTreeSet;

use super::aggregate::Aggregate;
use super::metrics::{MAX_METRICS, MetricRule, Metrics, combine};
use super::{CaseResult, CaseSet, Task};
use crate::common::settings;

/// Returns a metric's value on each valid case that has the metric.
fn values_of(name: &str, cases: &[CaseResult]) -> Vec<f64> {
    let valid = cases.iter().filter(|case| case.score.is_some());
    valid.filter_map(|case| case.measured.values.get(name).copied()).collect()
}

impl Task {
    /// Returns each constraint, in words.
    pub fn constraints(&self) -> Vec<String> {
        self.manifest.metrics.iter().filter_map(|(name, rule)| rule.describe_constraint(name)).collect()
    }

    /// Returns those of a submission's metrics that the agent may know.
    ///
    /// A solution can often choose a metric's value, or even its name, and so could spell out a hidden case. If the
    /// scored cases are hidden, the agent is therefore told only the metrics that the task's author has named.
    pub fn metrics_for_agent(&self, metrics: &Metrics) -> Metrics {
        let mut shown = metrics.clone();
        if self.open_set() != CaseSet::Scored {
            shown.retain(|name, _| self.manifest.metrics.contains_key(name));
        }
        shown
    }

    /// Aggregates each metric over the valid cases that have it. If there are too many metrics, those that the task
    /// names come first.
    pub(super) fn aggregate_metrics(&self, cases: &[CaseResult]) -> Metrics {
        let rules = &self.manifest.metrics;
        let printed = BTreeSet::from_iter(cases.iter().flat_map(|case| case.measured.values.keys()));
        let others = printed.into_iter().filter(|name| !rules.contains_key(*name));
        let mut metrics = Metrics::new();
        for name in rules.keys().chain(others) {
            let values = values_of(name, cases);
            if values.is_empty() || metrics.len() == MAX_METRICS {
                continue;
            }
            let value = combine(rules.get(name).map_or(Aggregate::Mean, |rule| rule.aggregate), &values);
            if value.is_finite() {
                metrics.insert(name.clone(), value);
            }
        }
        metrics
    }

    /// Makes a case invalid if its verdict lacks a metric that a constraint needs.
    pub(super) fn require_metrics(&self, case: &mut CaseResult) {
        let printed = &case.measured.values;
        let is_lacking = |(name, rule): &(&String, &MetricRule)| rule.is_constraint() && !printed.contains_key(*name);
        let Some((name, _)) = self.manifest.metrics.iter().find(is_lacking) else { return };
        if case.score.is_none() {
            return;
        }
        case.score = None;
        let remark = match (settings::nearest(name, printed.keys().map(String::as_str)), &case.measured.left_out) {
            (Some(nearest), _) => format!(" (it has `{nearest}`)"),
            (None, Some(why)) => format!(" ({why})"),
            (None, None) => String::new(),
        };
        case.feedback = format!("the verdict has no metric `{name}`{remark}, on which task.toml sets a constraint");
        // A solution that scores itself can spoil its own verdict.
        case.is_scorer_fault = !self.manifest.solution.scores_itself;
    }

    /// Describes the first constraint that these cases break, with the value that breaks it.
    pub(super) fn broken_constraint(&self, cases: &[CaseResult], metrics: &Metrics) -> Option<String> {
        for (name, rule) in &self.manifest.metrics {
            let Some(constraint) = rule.describe_constraint(name) else { continue };
            // A bound on a sum is meant for as many cases as are scored.
            let is_incomparable_sum =
                rule.aggregate == Aggregate::Sum && cases.len() != self.case_count(CaseSet::Scored);
            let (value, verb) = if rule.each_case {
                let worst =
                    values_of(name, cases).into_iter().max_by(|a, b| rule.excess(*a).total_cmp(&rule.excess(*b)));
                (worst, "its worst is")
            } else if is_incomparable_sum || cases.is_empty() {
                continue;
            } else {
                (metrics.get(name).copied(), "it is")
            };
            match value {
                Some(value) if rule.excess(value) <= 0.0 => {}
                // The value is given in full, since a rounded value could look as if it kept to the bound.
                Some(value) => return Some(format!("{constraint}, but {verb} {value}")),
                None if rule.each_case => {}
                None => return Some(format!("{constraint}, but it has no value")),
            }
        }
        None
    }
}
