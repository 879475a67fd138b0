//! What is journalled about an outside agent program.

use serde::{Deserialize, Serialize};

use super::{Amount, BranchId};
use crate::model::{Prices, Usage};

/// The agent program that a run uses. Its profile is not pinned: a store must never be able to name a command for the
/// host to run.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct OutsideSpec {
    /// The name of a bundled profile, or the path of a profile.
    pub name: String,
    pub model: Option<String>,
    pub effort: Option<String>,
    /// Prices to use in place of the dollars that the program reports.
    pub prices: Option<Prices>,
    pub reports_tokens: bool,
    pub reports_usd: bool,
    /// The size of the program's largest call, in tokens.
    pub largest_call: Option<u64>,
    pub timeout_seconds: f64,
    /// The program's own tools were on, so what it wrote may have run outside the sandbox.
    pub has_host_tools: bool,
    /// The spec came with someone else's run, so nothing is started until the user names a program.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_received: bool,
}

/// A conversation that the program keeps.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Conversation {
    pub id: String,
    /// The branch that began the conversation. Any other branch that inherits the conversation must fork it.
    pub owner: BranchId,
    /// What the conversation has cost, as the program counts it.
    pub total: Bill,
    /// What a turn cost on average in the last slice.
    pub turn_cost: Amount,
}

/// The tokens and the money that an agent program has used.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Bill {
    pub usage: Usage,
    pub nanodollars: u64,
}

impl Bill {
    /// A guess at the bill for this many turns, for when the program has reported none.
    pub fn estimated(turn_cost: Amount, turns: u64) -> Self {
        let usage = Usage { input: turn_cost.tokens * turns, estimated: turns > 0, ..Usage::default() };
        Self { usage, nanodollars: turn_cost.nanodollars.saturating_mul(turns) }
    }

    pub fn amount(self) -> Amount {
        Amount { tokens: self.usage.total(), nanodollars: self.nanodollars, ..Amount::default() }
    }

    pub fn plus(mut self, other: Self) -> Self {
        self.usage.add(other.usage);
        Self { nanodollars: self.nanodollars.saturating_add(other.nanodollars), ..self }
    }

    /// What has been used since the running total was `earlier`.
    pub fn less(self, earlier: Self) -> Self {
        let input = self.usage.input.saturating_sub(earlier.usage.input);
        let output = self.usage.output.saturating_sub(earlier.usage.output);
        let cache_read = self.usage.cache_read.saturating_sub(earlier.usage.cache_read).min(input);
        let cache_write = self.usage.cache_write.saturating_sub(earlier.usage.cache_write).min(input - cache_read);
        let usage = Usage { input, cache_read, cache_write, output, ..Usage::default() };
        Self { usage, nanodollars: self.nanodollars.saturating_sub(earlier.nanodollars) }
    }
}
