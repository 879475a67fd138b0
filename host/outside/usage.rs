//! Reads what a program says that it has used.

use serde::Deserialize;
use serde_json::Value;

use crate::common::{Error, Result};
use crate::journal::Bill;
use crate::model::{Money, Usage};

/// Where a program's report has its figures: the `[usage]` table of a profile.
///
/// Each list holds JSON pointers, and the numbers that they point to are added up. `*` stands for every key.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(crate) struct UsageRules {
    /// Whether a report covers the whole conversation, and not only the process that made it.
    pub(super) cumulative: bool,
    /// The first version of the program whose reports are cumulative. If set, it decides `cumulative`.
    pub(super) cumulative_from: Option<semver::Version>,
    input: Vec<String>,
    cache_read: Vec<String>,
    cache_write: Vec<String>,
    output: Vec<String>,
    usd: Vec<String>,
    usd_per_unit: Option<f64>,
    /// The most tokens that one of the program's model calls can use.
    pub largest_call: Option<u64>,
}

impl UsageRules {
    pub fn has_tokens(&self) -> bool {
        !self.input.is_empty() || !self.output.is_empty()
    }

    pub fn has_usd(&self) -> bool {
        !self.usd.is_empty()
    }

    pub(super) fn check(&self) -> Result<()> {
        let mut pointers =
            [&self.input, &self.cache_read, &self.cache_write, &self.output, &self.usd].into_iter().flatten();
        if let Some(wrong) = pointers.find(|pointer| !pointer.starts_with('/')) {
            return Err(Error::invalid(format!("`{wrong}` is not a JSON pointer"))
                .with_hint("write it like /usage/input_tokens"));
        }
        match self.usd_per_unit {
            Some(rate) if !(rate > 0.0 && rate.is_finite()) => Err(Error::invalid("`usd_per_unit` must be above 0")),
            _ => Ok(()),
        }
    }

    /// `input` or `output`, if the profile has pointers for those tokens and a bill has none. Real work uses both.
    pub(super) fn missing_token_kind(&self, Bill { usage, .. }: Bill) -> Option<&'static str> {
        let kinds = [("input", &self.input, usage.input), ("output", &self.output, usage.output)];
        kinds.into_iter().find(|(_, pointers, count)| !pointers.is_empty() && *count == 0).map(|(kind, ..)| kind)
    }

    /// The bill in a report, which is one JSON value or has a value on each line. Of cumulative lines, the last counts.
    pub(super) fn read(&self, report: &str) -> Option<Bill> {
        let values: Vec<Value> = match serde_json::from_str(report) {
            Ok(whole) => vec![whole],
            Err(_) => report.lines().filter_map(|line| serde_json::from_str(line).ok()).collect(),
        };
        let bills = values.iter().filter_map(|value| self.bill_in(value));
        bills.reduce(|earlier, later| if self.cumulative { later } else { earlier.plus(later) })
    }

    /// The bill in one JSON value, or `None` if the value has no input, output or cost.
    fn bill_in(&self, report: &Value) -> Option<Bill> {
        // Far above any real count, and far below overflow.
        const MAX_TOKENS: f64 = 1e13;
        if [&self.input, &self.output, &self.usd].iter().all(|pointers| sum_at(report, pointers).is_none()) {
            return None;
        }
        let tokens = |pointers: &[String]| sum_at(report, pointers).unwrap_or(0.0).min(MAX_TOKENS) as u64;
        let cache_read = tokens(&self.cache_read);
        let cache_write = tokens(&self.cache_write);
        let input = tokens(&self.input).max(cache_read + cache_write);
        let usage = Usage { input, cache_read, cache_write, output: tokens(&self.output), ..Usage::default() };
        let usd = sum_at(report, &self.usd).unwrap_or(0.0) * self.usd_per_unit.unwrap_or(1.0);
        Some(Bill { usage, nanodollars: Money::from_dollars(usd).0 })
    }
}

/// The sum of the numbers that these pointers find, or `None` if they find no number.
fn sum_at(report: &Value, pointers: &[String]) -> Option<f64> {
    let numbers = pointers.iter().flat_map(|pointer| found_at(report, pointer)).filter_map(Value::as_f64);
    numbers.reduce(|sum, number| sum + number)
}

/// The values at a JSON pointer in which `*` stands for every key or index.
fn found_at<'a>(value: &'a Value, pointer: &str) -> Vec<&'a Value> {
    let Some((before, after)) = pointer.split_once("/*") else { return Vec::from_iter(value.pointer(pointer)) };
    let children = match value.pointer(before) {
        Some(Value::Object(fields)) => Vec::from_iter(fields.values()),
        Some(Value::Array(items)) => Vec::from_iter(items),
        _ => Vec::new(),
    };
    children.into_iter().flat_map(|child| found_at(child, after)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_added_up_unless_each_is_a_total() {
        let report =
            "noise\n{\"m\": {\"a\": {\"in\": 1}, \"b\": {\"in\": 20}}}\n{\"m\": [{\"in\": 300}], \"cents\": 2}\n{}";
        let read = |cumulative| {
            let text = format!("cumulative = {cumulative}\ninput = ['/m/*/in']\nusd = ['/cents']\nusd_per_unit = 0.01");
            let rules: UsageRules = toml::from_str(&text).unwrap();
            assert!(rules.read("{\"other\": 1}").is_none());
            rules.read(report).map(|bill| (bill.usage.input, bill.nanodollars))
        };
        assert_eq!([read(false), read(true)], [Some((321, 20_000_000)), Some((300, 20_000_000))]);
    }
}
