//! What a run spends, and the most that it may.

use std::fmt::{self, Display};
use std::ops::{Add, Sub};

use serde::{Deserialize, Serialize};

use crate::common::text;
use crate::model::Money;

/// A unit in which spending is counted and a budget can be given.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Measure {
    Turns,
    Tokens,
    Nanodollars,
    Milliseconds,
}

const MEASURES: [Measure; 4] = [Measure::Turns, Measure::Tokens, Measure::Nanodollars, Measure::Milliseconds];

/// A value for each measure.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct PerMeasure<T: Default + PartialEq> {
    #[serde(skip_serializing_if = "is_default")]
    pub turns: T,
    #[serde(skip_serializing_if = "is_default")]
    pub tokens: T,
    #[serde(skip_serializing_if = "is_default")]
    pub nanodollars: T,
    /// Real time, counted while a process drives the run.
    #[serde(skip_serializing_if = "is_default")]
    pub milliseconds: T,
}

/// What something costs, or what has been spent. Adding and subtracting saturate.
pub(crate) type Amount = PerMeasure<u64>;
/// A budget, or a share of one. A measure that is `None` is not limited.
pub(crate) type Limit = PerMeasure<Option<u64>>;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Measure {
    /// Formats a value of this measure with its unit, such as `3 turns` or `1.5h`.
    pub fn show(self, value: u64) -> String {
        let seconds = value as f64 / 1000.0;
        let short = |number: f64| (number * 100.0).round() / 100.0;
        match self {
            Self::Turns => text::counted(value, "turn"),
            Self::Tokens => text::counted(value, "token"),
            Self::Nanodollars => Money(value).to_string(),
            Self::Milliseconds if seconds < 120.0 => format!("{}s", short(seconds)),
            Self::Milliseconds if seconds < 3600.0 => format!("{}min", short(seconds / 60.0)),
            Self::Milliseconds => format!("{}h", short(seconds / 3600.0)),
        }
    }
}

impl<T: Copy + Default + PartialEq> PerMeasure<T> {
    pub fn from_fn(value: impl FnMut(Measure) -> T) -> Self {
        let [turns, tokens, nanodollars, milliseconds] = MEASURES.map(value);
        Self { turns, tokens, nanodollars, milliseconds }
    }

    pub fn get(self, measure: Measure) -> T {
        [self.turns, self.tokens, self.nanodollars, self.milliseconds][measure as usize]
    }
}

impl Amount {
    /// This amount in turns, tokens and dollars, with no time.
    pub fn without_time(self) -> Self {
        Self { milliseconds: 0, ..self }
    }

    /// This amount with one millisecond as its time. Added to what is spent, it fits a limit in time for as long as any
    /// of that time is left.
    pub fn with_least_time(self) -> Self {
        Self { milliseconds: 1, ..self }
    }
}

impl Add for Amount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::from_fn(|measure| self.get(measure).saturating_add(other.get(measure)))
    }
}

impl Sub for Amount {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::from_fn(|measure| self.get(measure).saturating_sub(other.get(measure)))
    }
}

impl Limit {
    /// Each measure that is limited, with its limit.
    pub fn parts(self) -> impl Iterator<Item = (Measure, u64)> {
        MEASURES.into_iter().filter_map(move |measure| Some((measure, self.get(measure)?)))
    }

    /// Limits `measure` to `most`, unless its limit is lower already.
    pub fn at_most(self, measure: Measure, most: u64) -> Self {
        Self::from_fn(|other| match self.get(other) {
            limit if other != measure => limit,
            Some(limit) => Some(limit.min(most)),
            None => Some(most),
        })
    }

    /// The limits as an amount, with 0 for a measure that is not limited.
    pub fn amount(self) -> Amount {
        Amount::from_fn(|measure| self.get(measure).unwrap_or(0))
    }

    pub fn allows(self, amount: Amount) -> bool {
        self.parts().all(|(measure, most)| amount.get(measure) <= most)
    }

    /// Multiplies each limit by `fraction`, rounding down.
    pub fn times(self, fraction: f64) -> Self {
        // 0.06 of 50 is 3, although in binary it is a little less.
        self.map(|_, most| (most as f64 * fraction + 1e-6) as u64)
    }

    pub fn less(self, amount: Amount) -> Self {
        self.map(|measure, most| most.saturating_sub(amount.get(measure)))
    }

    pub fn plus(self, amount: Amount) -> Self {
        self.map(|measure, most| most.saturating_add(amount.get(measure)))
    }

    /// The largest fraction of any of the limits that `amount` takes up.
    pub fn part_used(self, amount: Amount) -> f64 {
        self.parts().map(|(measure, most)| amount.get(measure) as f64 / most.max(1) as f64).fold(0.0, f64::max)
    }

    fn map(self, change: impl Fn(Measure, u64) -> u64) -> Self {
        Self::from_fn(|measure| self.get(measure).map(|most| change(measure, most)))
    }
}

impl Display for Limit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&Vec::from_iter(self.parts().map(|(measure, most)| measure.show(most))).join(" or "))
    }
}
