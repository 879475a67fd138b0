//! Gets a branch's next reply, within its budget, and journals it before anything is done with it.

use serde_json::Value;

use super::memory::{MAX_SUMMARY_BYTES, Next};
use super::view::MAX_VIEW_BYTES;
use super::{Agent, Reserve, Voice};
use crate::common::{Context, Result};
use crate::journal::{Amount, Branch, BranchId, Event, Journal};
use crate::model::{Backoff, CallError, Ending, Reply, Retry, Role, Usage};
use crate::store::{Blob, Store};

/// What a call is expected to take, and the most that it can.
pub(crate) struct CallSize {
    pub typical: Amount,
    pub most: Amount,
}

const ONE_TURN: Amount = Amount { turns: 1, tokens: 0, nanodollars: 0, milliseconds: 0 };
const SOMETHING: Amount = Amount { tokens: 1, nanodollars: 1, ..ONE_TURN };

impl CallSize {
    pub const FREE: Self = Self { typical: ONE_TURN, most: ONE_TURN };
    /// An outside program's turn costs something, but only it knows how much.
    pub const UNKNOWN: Self = Self { typical: SOMETHING, most: SOMETHING };
}

impl Voice {
    fn most_for(&self, input_tokens: u64) -> Amount {
        Amount {
            tokens: input_tokens + self.spec.max_output_tokens,
            nanodollars: self.spec.most_cost(input_tokens).0,
            ..ONE_TURN
        }
    }
}

impl Agent<'_> {
    /// A branch's first call, with each of the models.
    pub fn first_calls(&self, branch: &Branch) -> Result<Vec<CallSize>> {
        const TYPICAL_REPLY_TOKENS: u64 = 500;
        let size = |voice: &Voice| {
            let (Next::Turn(prompt) | Next::Summary(prompt, _)) =
                self.next_prompt(voice, branch, &self.state_of(branch)?, &[])?;
            let output = TYPICAL_REPLY_TOKENS.min(voice.spec.max_output_tokens);
            let usage = Usage { input: prompt.estimated_tokens(), output, ..Usage::default() };
            let typical = Amount { tokens: usage.total(), nanodollars: voice.spec.cost(&usage).0, ..ONE_TURN };
            Ok(CallSize { typical, most: voice.most_for(prompt.most_tokens(None)) })
        };
        if self.voices.is_empty() { Ok(vec![CallSize::FREE]) } else { self.voices.iter().map(size).collect() }
    }

    /// The most that any one call of the run can cost, in nanodollars.
    pub fn dearest_call(&self) -> u64 {
        let cost = |voice: &Voice| {
            let without_history = (voice.instructions.system.len() + MAX_SUMMARY_BYTES + MAX_VIEW_BYTES) as u64;
            voice
                .most_for(without_history.max(if self.context.has_history() { voice.prompt_room() } else { 0 }))
                .nanodollars
        };
        self.voices.iter().map(cost).max().unwrap_or(0)
    }

    /// Returns false, having done nothing, if the call does not fit the budget.
    pub(super) fn ask(&self, journal: &Journal<'_>, id: BranchId, reserve: Reserve<'_>) -> Result<bool> {
        let (mut backoff, mut last_error) = (Backoff::default(), None);
        loop {
            let (branch, advice) = {
                let run = journal.state();
                (run.branch(id).clone(), run.advice(id))
            };
            let state = self.state_of(&branch)?;
            let Some(voice) = self.voices.get(id.index as usize % self.voices.len().max(1)) else {
                return self.ask_tuner(journal, &branch, &state, reserve);
            };
            let next = self.next_prompt(voice, &branch, &state, &advice)?;
            let (Next::Turn(prompt) | Next::Summary(prompt, _)) = &next;
            let counted = branch.context.counted_prompt.filter(|_| prompt.is_growing && self.context.has_history());
            if !reserve(
                voice.most_for(prompt.most_tokens(counted)),
                Some(store_prompt(self.scoring.store, &prompt.messages)?),
            )? {
                // Otherwise an outage that has used up the budget would pass for a finished run.
                return last_error.filter(|_| backoff.has_been_costly()).map_or(Ok(false), Err);
            }
            let CallError { error, retry, may_be_billed } = match voice.model.call(prompt, self.turn_seed(&branch)) {
                Ok(reply) => return journal.record(self.event_for(reply, &next, &branch)?).map(|()| true),
                Err(failure) => failure,
            };
            // The window is smaller than was thought, and only earlier turns can be left out.
            let can_shrink = retry == Retry::Shorter && prompt.messages.len() > 2;
            let wait = backoff.next_wait(if can_shrink { Retry::Adjusted } else { retry }, may_be_billed);
            journal.record(Event::CallFailed {
                branch: id,
                may_be_billed,
                cause: error.to_string(),
                retry_in: wait.map(|wait| wait.as_secs_f64()),
                most_prompt_bytes: can_shrink.then(|| prompt.bytes() / 10 * 8),
            })?;
            self.cancel.sleep(wait.ok_or_else(|| error.clone())?)?;
            last_error = Some(error);
        }
    }

    fn ask_tuner(&self, journal: &Journal<'_>, branch: &Branch, state: &Value, reserve: Reserve<'_>) -> Result<bool> {
        let tuner = self.tuner.as_ref().expect("an agent that takes turns has a model or the tuner");
        if !reserve(ONE_TURN, None)? {
            return Ok(false);
        }
        let text = self
            .scoring
            .store
            .put_blob(tuner.reply(self.scoring, branch, state, self.turn_seed(branch))?.as_bytes())?;
        journal.record(Event::Replied {
            branch: branch.id,
            text,
            ending: Ending::Complete,
            usage: Usage::default(),
        })?;
        Ok(true)
    }

    fn event_for(&self, Reply { text, ending, usage }: Reply, asked: &Next, branch: &Branch) -> Result<Event> {
        let put = |text: &str| self.scoring.store.put_blob(text.as_bytes());
        Ok(match *asked {
            Next::Turn(_) => Event::Replied { branch: branch.id, text: put(&text)?, ending, usage },
            Next::Summary(_, turns) => {
                let summary = self.summary_from(if ending == Ending::Refused { "" } else { &text }, branch)?;
                Event::Summarised { branch: branch.id, summary: put(&summary)?, turns, ending, usage }
            }
        })
    }
}

/// Messages are stored one by one, so that those which prompts share are stored once.
pub(crate) fn store_prompt(store: &Store, messages: &[(Role, String)]) -> Result<Blob> {
    let messages = messages.iter().map(|(role, text)| Ok((*role, store.put_blob(text.as_bytes())?)));
    store.put_blob(&serde_json::to_vec(&messages.collect::<Result<Vec<_>>>()?).or_failed(|| "cannot encode a prompt")?)
}
