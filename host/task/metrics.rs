//! The numbers that a scorer prints beside the score, and the rules that `task.toml` can set for them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::aggregate::Aggregate;
use crate::common::{Error, Result, settings, text};

pub(super) const MAX_METRICS: usize = 32;
const MAX_NAME_CHARS: usize = 64;
/// The keys of a verdict that have a meaning of their own.
const VERDICT_KEYS: [&str; 4] = ["score", "valid", "feedback", "bad_case"];

/// The values of metrics, by name.
pub(crate) type Metrics = BTreeMap<String, f64>;

/// The metrics of one verdict.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct VerdictMetrics {
    pub values: Metrics,
    /// Why some metrics were not kept, if any were not.
    pub left_out: Option<String>,
}

/// `[metrics.NAME]` in `task.toml`. A rule with a bound is a constraint: a submission that breaks it is invalid.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct MetricRule {
    #[serde(default, deserialize_with = "settings::any_case")]
    pub(super) aggregate: Aggregate,
    #[serde(alias = "at-least")]
    at_least: Option<f64>,
    #[serde(alias = "at-most")]
    at_most: Option<f64>,
    /// Whether the bounds hold for each case, and not for the aggregate.
    #[serde(default, alias = "each-case")]
    pub(super) each_case: bool,
}

/// Lists metrics in one line, such as `accuracy 0.93, bytes 1200`.
pub(crate) fn list_metrics(metrics: &Metrics) -> String {
    let listed = metrics.iter().map(|(name, value)| format!("{name} {}", text::score(*value)));
    Vec::from_iter(listed).join(", ")
}

fn is_valid_name(name: &str) -> bool {
    let is_plain = name.chars().all(|c| !c.is_control() && !text::is_terminal_control(c));
    is_plain && (1..=MAX_NAME_CHARS).contains(&name.chars().count())
}

impl VerdictMetrics {
    /// Collects the numbers in a verdict's object `metrics`, and then the numbers beside `score`. A metric that cannot
    /// be kept never spoils the verdict.
    pub(super) fn of_verdict(json: &[u8]) -> Self {
        let verdict: Map<String, Value> = match serde_json::from_slice(json) {
            Ok(verdict) => verdict,
            Err(cause) => return Self { values: Metrics::new(), left_out: Some(format!("none can be read: {cause}")) },
        };
        let nested = verdict.get("metrics").and_then(Value::as_object).into_iter().flatten();
        let beside = verdict.iter().filter(|(key, _)| !VERDICT_KEYS.contains(&key.as_str()));
        let mut measured = Self::default();
        for (name, value) in nested.chain(beside) {
            let Some(value) = value.as_f64() else { continue };
            if !is_valid_name(name) {
                measured.left_out = Some(format!("a name must have 1 to {MAX_NAME_CHARS} printable characters"));
            } else if measured.values.len() < MAX_METRICS {
                measured.values.entry(name.clone()).or_insert(value);
            } else if !measured.values.contains_key(name) {
                measured.left_out = Some(format!("only the first {MAX_METRICS} are kept"));
            }
        }
        measured
    }
}

impl MetricRule {
    pub(super) fn validate(&self, name: &str) -> Result<()> {
        let problem = if !is_valid_name(name) {
            format!("needs a name of 1 to {MAX_NAME_CHARS} printable characters")
        } else if self.at_least.into_iter().chain(self.at_most).any(|bound| !bound.is_finite()) {
            "has a bound that is not a finite number".into()
        } else if self.at_least.zip(self.at_most).is_some_and(|(least, most)| least > most) {
            "has `at_least` above `at_most`, so no submission could be valid".into()
        } else if self.each_case && !self.is_constraint() {
            "has `each_case`, but neither `at_least` nor `at_most`".into()
        } else {
            return Ok(());
        };
        Err(Error::invalid(format!("the metric `{}` {problem}", text::one_line(name, 80))))
    }

    pub(super) fn is_constraint(&self) -> bool {
        self.at_least.is_some() || self.at_most.is_some()
    }

    /// Returns how far a value lies outside the bounds. The excess is 0 or less within the bounds.
    pub(super) fn excess(&self, value: f64) -> f64 {
        let below = self.at_least.map_or(f64::NEG_INFINITY, |least| least - value);
        let above = self.at_most.map_or(f64::NEG_INFINITY, |most| value - most);
        below.max(above)
    }

    /// Puts the constraint into words, such as "the mean of `accuracy` must be at least 0.7". Returns `None` for a
    /// metric without bounds.
    pub(super) fn describe_constraint(&self, name: &str) -> Option<String> {
        let bounds = match (self.at_least, self.at_most) {
            (Some(least), Some(most)) => format!("from {least} to {most}"),
            (Some(least), None) => format!("at least {least}"),
            (None, Some(most)) => format!("at most {most}"),
            (None, None) => return None,
        };
        if self.each_case {
            Some(format!("`{name}` must be {bounds} on each case"))
        } else {
            Some(format!("the {} of `{name}` must be {bounds}", self.aggregate))
        }
    }
}

/// Aggregates a metric's values. A mean is kept between the least and the largest value, where rounding would take it
/// outside. Otherwise cases that all lie exactly on a bound could break the bound.
pub(super) fn combine(aggregate: Aggregate, values: &[f64]) -> f64 {
    let combined = aggregate.of(values);
    match aggregate {
        Aggregate::Mean | Aggregate::GeometricMean => {
            combined.clamp(Aggregate::Min.of(values), Aggregate::Max.of(values))
        }
        _ => combined,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_numbers_with_plain_names_are_metrics() {
        let json =
            br#"{"score": 1, "a": 2, "b": 9, "text": "3", "flag": true, "metrics": {"b": 4, "list": [5], "\n": 6}}"#;
        let measured = VerdictMetrics::of_verdict(json);
        assert_eq!(list_metrics(&measured.values), "a 2, b 4");
        assert!(measured.left_out.unwrap().contains("printable"));
    }

    #[test]
    fn the_mean_of_equal_values_is_that_value() {
        assert!(Aggregate::Mean.of(&[0.7; 3]) < 0.7);
        assert_eq!(combine(Aggregate::Mean, &[0.7; 3]), 0.7);
    }
}
