//! Budgets as people type them.

use crate::common::units::split_quantity;
use crate::common::{Error, Result};
use crate::journal::Limit;

pub(crate) const DEFAULT_BUDGET: &str = "200turns";
const MULTIPLES: [(&str, f64); 5] = [("", 1.0), ("k", 1e3), ("m", 1e6), ("b", 1e9), ("g", 1e9)];

/// Where a measure is named twice, the first to run out is the smaller.
pub(crate) fn parse_budget(parts: &[String]) -> Result<Limit> {
    let mut budget = Limit::default();
    for part in parts {
        let invalid = |problem: &str| {
            Error::invalid(format!("the budget `{part}` {problem}")).with_hint("write it like 200turns or 2Mtokens")
        };
        let (number, unit) = split_quantity(part).ok_or_else(|| invalid("does not start with a number"))?;
        let unit = unit.trim_end_matches('s');
        let (prefix, measure) = match (unit.strip_suffix("turn"), unit.strip_suffix("token")) {
            (Some(prefix), _) => (prefix, &mut budget.turns),
            (_, Some(prefix)) => (prefix, &mut budget.tokens),
            _ => return Err(invalid("is in neither turns nor tokens")),
        };
        let multiple =
            MULTIPLES.iter().find(|(name, _)| *name == prefix).ok_or_else(|| invalid("has an unknown unit"))?;
        let count = number * multiple.1;
        if !(1.0..1e15).contains(&count) || (count - count.round()).abs() > 1e-3 {
            return Err(invalid("is not a whole number from 1 to 10^15"));
        }
        *measure = Some(measure.unwrap_or(u64::MAX).min(count.round() as u64));
    }
    Ok(budget)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_smallest_of_each_measure_holds() {
        let parts = ["1.5M tokens", "300 Turns", "2k turns", "1_600_000tokens"].map(String::from);
        assert_eq!(parse_budget(&parts).unwrap(), Limit { turns: Some(300), tokens: Some(1_500_000) });
        for wrong in ["200", "0turns", "1.5turns", "turns", "2Xtokens", "1,000tokens"] {
            assert!(parse_budget(&[wrong.into()]).is_err(), "{wrong}");
        }
    }
}
