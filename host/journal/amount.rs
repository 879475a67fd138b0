//! What a run spends, and the most that it may.

use std::fmt::{self, Display};
use std::ops::Add;

use serde::{Deserialize, Serialize};

use crate::common::text;

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Amount {
    pub turns: u64,
    pub tokens: u64,
}

/// A budget, or a share of one. What it does not name is not limited.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Limit {
    pub turns: Option<u64>,
    pub tokens: Option<u64>,
}

impl Add for Amount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { turns: self.turns + other.turns, tokens: self.tokens.saturating_add(other.tokens) }
    }
}

impl Limit {
    pub fn allows(self, amount: Amount) -> bool {
        self.turns.is_none_or(|most| amount.turns <= most) && self.tokens.is_none_or(|most| amount.tokens <= most)
    }

    /// Rounds down.
    pub fn times(self, fraction: f64) -> Self {
        // 0.06 of 50 is 3, although in binary it is a little less.
        self.combine(Amount::default(), |most, _| (most as f64 * fraction + 1e-6) as u64)
    }

    pub fn less(self, amount: Amount) -> Self {
        self.combine(amount, u64::saturating_sub)
    }

    pub fn plus(self, amount: Amount) -> Self {
        self.combine(amount, u64::saturating_add)
    }

    /// The largest part of any of its measures that `amount` takes up.
    pub fn part_used(self, amount: Amount) -> f64 {
        let part = |used: u64, most: Option<u64>| most.map_or(0.0, |most| used as f64 / most.max(1) as f64);
        part(amount.turns, self.turns).max(part(amount.tokens, self.tokens))
    }

    fn combine(self, amount: Amount, with: impl Fn(u64, u64) -> u64) -> Self {
        Self {
            turns: self.turns.map(|most| with(most, amount.turns)),
            tokens: self.tokens.map(|most| with(most, amount.tokens)),
        }
    }
}

impl Display for Limit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [(self.turns, "turn"), (self.tokens, "token")];
        let parts: Vec<_> = parts.into_iter().filter_map(|(most, noun)| Some(text::counted(most?, noun))).collect();
        formatter.write_str(&parts.join(" or "))
    }
}
