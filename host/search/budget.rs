//! Budgets as people type them.

use crate::common::units::{Fuel, split_quantity};
use crate::common::{Error, Result};
use crate::journal::{Limit, Measure, RunState};
use crate::model::Money;

pub(crate) const DEFAULT_BUDGET: &str = "200turns";
const MULTIPLES: [(&str, f64); 5] = [("", 1.0), ("k", 1e3), ("m", 1e6), ("b", 1e9), ("g", 1e9)];
const LARGEST: f64 = 1e17;

/// Parses the values of `--budget`. Each may hold several amounts, joined by `or`. Where a measure is named twice, the
/// smaller amount holds.
pub(crate) fn parse_budget(parts: &[String]) -> Result<Limit> {
    let mut budget = Limit::default();
    for part in parts.iter().flat_map(|part| part.split(" or ")) {
        let (measure, most) = parse_amount(part).map_err(|problem| {
            Error::invalid(format!("the budget `{part}` {problem}"))
                .with_hint("write it like 200turns, 2Mtokens, 20usd or 8h")
        })?;
        budget = budget.at_most(measure, most);
    }
    Ok(budget)
}

/// Parses one amount, such as `2Mtokens`, `$20` or `8h`. An error completes the sentence "the budget …".
fn parse_amount(text: &str) -> Result<(Measure, u64), &'static str> {
    let in_dollars = text.trim().strip_prefix('$').map(|number| format!("{number}usd"));
    let (number, unit) = split_quantity(in_dollars.as_deref().unwrap_or(text)).ok_or("does not start with a number")?;
    let singular = unit.strip_suffix('s').unwrap_or(&unit);
    let (measure, value) = if let Some(prefix) = singular.strip_suffix("turn") {
        (Measure::Turns, whole_count(number, prefix)?)
    } else if let Some(prefix) = singular.strip_suffix("token") {
        (Measure::Tokens, whole_count(number, prefix)?)
    } else if matches!(singular, "usd" | "dollar" | "$") {
        (Measure::Nanodollars, Money::from_dollars(number).0 as f64)
    } else if unit == "m" {
        return Err("could be minutes or millions");
    } else {
        let time: Fuel = text.parse().map_err(|_| "is in none of turns, tokens, usd, or a time of up to 720h")?;
        (Measure::Milliseconds, time.seconds() * 1000.0)
    };
    if (1.0..LARGEST).contains(&value) { Ok((measure, value as u64)) } else { Err("is too small or too large") }
}

/// Multiplies `number` by what a prefix such as `k` stands for. The result must be a whole number.
fn whole_count(number: f64, prefix: &str) -> Result<f64, &'static str> {
    let (_, multiple) = MULTIPLES.iter().find(|(name, _)| *name == prefix).ok_or("has an unknown unit")?;
    let count = number * multiple;
    if (count - count.round()).abs() < 1e-3 { Ok(count.round()) } else { Err("is not a whole number") }
}

/// Splits amounts into new totals and, where they start with `+`, amounts to add.
pub(crate) fn parse_extension(parts: &[String]) -> Result<(Limit, Limit)> {
    let (added, totals): (Vec<_>, Vec<_>) = parts.iter().cloned().partition(|part| part.trim().starts_with('+'));
    let added = Vec::from_iter(added.iter().map(|part| part.replace('+', "")));
    Ok((parse_budget(&totals)?, parse_budget(&added)?))
}

/// A run's budget with the measures of `totals` replaced, and the measures of `added` raised. Fails if that would leave
/// the run nothing to spend.
pub(crate) fn extended_budget(state: &RunState, totals: Limit, added: Limit) -> Result<Limit> {
    let old = state.plan.budget;
    let used = state.spent_or_reserved();
    let budget = Limit::from_fn(|measure| match (totals.get(measure), added.get(measure)) {
        (Some(total), _) => Some(total),
        // A measure that had no limit is raised from what the run has used.
        (None, Some(more)) => Some(old.get(measure).unwrap_or(used.get(measure)).saturating_add(more)),
        (None, None) => old.get(measure),
    });
    let Some((measure, most)) = budget.parts().find(|(measure, most)| used.get(*measure) >= *most) else {
        return Ok(budget);
    };
    let more = ["+100turns", "+1Mtokens", "+10usd", "+1h"][measure as usize];
    let hint = match totals.get(measure) {
        Some(_) => format!("--budget sets the run's new total; to add to it, write it like --budget {more}"),
        None => format!("its earlier limits stay in force; raise this one too, like --budget {more}"),
    };
    let most = measure.show(most);
    let used = measure.show(used.get(measure));
    Err(Error::invalid(format!("the run has used {used}, so a budget of {most} leaves it nothing")).with_hint(hint))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_smallest_of_each_measure_holds() {
        let parts = ["1.5M tokens", "300 Turns", "2k turns", "1_600_000tokens", "$50 or 8 hours", "20.5 USD", "600min"];
        let Limit { turns, tokens, nanodollars, milliseconds } = parse_budget(&parts.map(String::from)).unwrap();
        assert_eq!([turns, tokens, nanodollars, milliseconds], [300, 1_500_000, 20_500_000_000, 28_800_000].map(Some));
        for wrong in
            ["200", "0turns", "1.5turns", "turns", "2Xtokens", "1,000tokens", "2M", "$0", "$5h", "-1usd", "5eur"]
        {
            assert!(parse_budget(&[wrong.into()]).is_err(), "{wrong}");
        }
    }
}
