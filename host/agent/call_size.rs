//! How much of a budget a call to a model is expected to use, and the most that it can use.

use super::Agent;
use super::prompt::{MAX_SUMMARY_BYTES, prompt_room};
use super::view::MAX_VIEW_BYTES;
use crate::common::Result;
use crate::journal::{Amount, Branch, Guidance};
use crate::model::{ModelSpec, Prompt, Usage};

const TYPICAL_REPLY_TOKENS: u64 = 500;
/// A turn that costs no tokens, money or time.
pub(super) const ONE_TURN: Amount = Amount { turns: 1, tokens: 0, nanodollars: 0, milliseconds: 0 };
const SMALLEST_PAID_TURN: Amount = Amount { tokens: 1, nanodollars: 1, ..ONE_TURN };

/// What one call uses of a budget, typically and at most.
pub(crate) struct CallSize {
    pub typical: Amount,
    pub most: Amount,
}

impl CallSize {
    /// The size of one of the tuner's turns.
    pub const FREE: Self = Self { typical: ONE_TURN, most: ONE_TURN };
    /// The size of an outside program's turn, which costs something, although only the program knows how much.
    pub const UNKNOWN: Self = Self { typical: SMALLEST_PAID_TURN, most: SMALLEST_PAID_TURN };

    pub fn of(spec: &ModelSpec, prompt: &Prompt) -> Self {
        let output = TYPICAL_REPLY_TOKENS.min(spec.max_output_tokens);
        let usage = Usage { input: prompt.estimated_tokens(), output, ..Usage::default() };
        let typical = Amount { tokens: usage.total(), nanodollars: spec.cost(&usage).0, ..ONE_TURN };
        Self { typical, most: reservation_for(spec, prompt.max_input_tokens(None)) }
    }
}

/// What a call with this much input must reserve: enough for a reply that reaches the cap on output.
pub(super) fn reservation_for(spec: &ModelSpec, input_tokens: u64) -> Amount {
    let cap = spec.max_output_tokens;
    Amount { tokens: input_tokens + cap, nanodollars: spec.max_cost(input_tokens, cap).0, ..ONE_TURN }
}

impl Agent<'_> {
    /// The prompt with which a model would begin in this branch.
    pub fn first_prompt(&self, spec: &ModelSpec, branch: &Branch) -> Result<Prompt> {
        Ok(self.next_prompt(spec, branch, &Guidance::default())?.into_prompt())
    }

    /// The most that any one call to a model can cost, in nanodollars, however far its cap on output is raised.
    pub fn max_call_cost(&self, spec: &ModelSpec, branch: &Branch) -> Result<u64> {
        let without_history =
            self.first_prompt(spec, branch)?.max_input_tokens(None) + (MAX_SUMMARY_BYTES + MAX_VIEW_BYTES) as u64;
        let with_history = if self.context_kind.has_history() { prompt_room(spec) } else { 0 };
        let input = without_history.max(with_history);
        let highest_cap = if spec.is_cap_adjustable { super::breaker::HIGHEST_OUTPUT_CAP } else { 0 };
        Ok(spec.max_cost(input, spec.max_output_tokens.max(highest_cap)).0)
    }
}
