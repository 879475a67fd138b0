//! One branch's turns: a prompt, a reply, a patch to the state record, and actions.

mod action;
mod observation;
mod prompt;
mod reply;
mod state_record;
mod submit;
mod tools;
mod tuner;

use std::sync::atomic::AtomicU32;

use observation::Observation;
use serde_json::Value;
use state_record::StateSchema;
pub(crate) use submit::assess;
use tools::Toolbox;
pub(crate) use tuner::Tuner;

use crate::common::{Cancel, Context, Result, derive_seed};
use crate::journal::{Branch, BranchId, Event, Journal, PendingReply, Rejection, Turn};
use crate::model::{Backoff, CallError, Ending, Model, Prompt, Reply, Role, Usage};
use crate::sandbox::Limits;
use crate::store::Blob;
use crate::task::Scoring;

/// What makes the replies.
pub(crate) enum Mind {
    Model(Box<dyn Model>),
    Tuner(Tuner),
}

/// Journals that a call with this prompt may use this many tokens, or says that it does not fit the budget.
pub(crate) type Reserve<'a> = &'a dyn Fn(u64, Vec<(Role, Blob)>) -> Result<bool>;

pub(crate) struct Agent<'a> {
    scoring: Scoring<'a>,
    mind: Mind,
    schema: StateSchema,
    toolbox: Toolbox,
    system_prompt: String,
    seed: u64,
    cancel: Cancel,
    /// How many actions in a row, of any branch, the machine has failed to run.
    machine_faults: AtomicU32,
}

/// What a branch's first call is expected to take, and the most that it can.
pub(crate) struct CallSize {
    pub typical_tokens: u64,
    pub most_tokens: u64,
}

impl<'a> Agent<'a> {
    /// `sandbox` limits the agent's own commands.
    pub fn new(scoring: Scoring<'a>, mind: Mind, sandbox: Limits, seed: u64, cancel: Cancel) -> Result<Self> {
        let schema = match &mind {
            Mind::Model(_) => StateSchema::of_task(scoring.task)?,
            Mind::Tuner(_) => StateSchema::unchecked(),
        };
        let toolbox = Toolbox::new(scoring, sandbox)?;
        let system_prompt = prompt::system(scoring, &toolbox, &schema)?;
        Ok(Self { scoring, mind, schema, toolbox, system_prompt, seed, cancel, machine_faults: 0.into() })
    }

    /// Returns false, having done nothing, if another call does not fit the budget.
    pub fn take_turn(&self, journal: &Journal<'_>, id: BranchId, reserve: Reserve<'_>) -> Result<bool> {
        let mut branch = journal.state().branch(id).clone();
        let state = self.state_of(&branch)?;
        // A reply is journalled before it is acted on, so a resumed run never pays for it twice.
        if branch.pending.is_none() {
            let Some(Reply { text, ending, usage }) = self.ask(journal, &branch, &state, reserve)? else {
                return Ok(false);
            };
            let text = self.scoring.store.put_blob(text.as_bytes())?;
            journal.record(Event::Replied { branch: id, text, ending, usage })?;
            branch = journal.state().branch(id).clone();
        }
        if let Some(reply) = branch.pending {
            journal.record(Event::Acted { branch: id, turn: self.act(branch, state, reply)? })?;
        }
        Ok(true)
    }

    pub fn first_call(&self, branch: &Branch) -> Result<CallSize> {
        const TYPICAL_REPLY_TOKENS: u64 = 500;
        let Mind::Model(model) = &self.mind else { return Ok(CallSize { typical_tokens: 0, most_tokens: 0 }) };
        let prompt = self.prompt(branch, &self.state_of(branch)?)?;
        Ok(CallSize {
            typical_tokens: prompt.estimated_tokens() + TYPICAL_REPLY_TOKENS,
            most_tokens: model.token_bound(&prompt),
        })
    }

    fn ask(
        &self,
        journal: &Journal<'_>,
        branch: &Branch,
        state: &Value,
        reserve: Reserve<'_>,
    ) -> Result<Option<Reply>> {
        let seed = self.turn_seed(branch);
        match &self.mind {
            Mind::Model(model) => {
                self.call(&**model, &self.prompt(branch, state)?, seed, (journal, branch.id), reserve)
            }
            Mind::Tuner(_) if !reserve(0, Vec::new())? => Ok(None),
            Mind::Tuner(tuner) => {
                let text = tuner.reply(self.scoring, branch, state, seed)?;
                Ok(Some(Reply { text, ending: Ending::Complete, usage: Usage::default() }))
            }
        }
    }

    fn call(
        &self,
        model: &dyn Model,
        prompt: &Prompt,
        seed: u64,
        (journal, branch): (&Journal<'_>, BranchId),
        reserve: Reserve<'_>,
    ) -> Result<Option<Reply>> {
        let stored =
            prompt.messages.iter().map(|(role, text)| Ok((*role, self.scoring.store.put_blob(text.as_bytes())?)));
        let stored = stored.collect::<Result<Vec<_>>>()?;
        let mut backoff = Backoff::default();
        while reserve(model.token_bound(prompt), stored.clone())? {
            let CallError { error, retry, may_be_billed } = match model.call(prompt, seed) {
                Ok(reply) => return Ok(Some(reply)),
                Err(failure) => failure,
            };
            let wait = backoff.next_wait(retry);
            let retry_in = wait.map(|wait| wait.as_secs_f64());
            journal.record(Event::CallFailed { branch, may_be_billed, cause: error.to_string(), retry_in })?;
            self.cancel.sleep(wait.ok_or(error)?)?;
        }
        Ok(None)
    }

    fn act(&self, mut branch: Branch, mut state: Value, reply: PendingReply) -> Result<Turn> {
        let store = self.scoring.store;
        let earlier_submissions = branch.submissions.len();
        let understood = reply::parse(&store.read_text(reply.text)?, reply.ending)
            .and_then(|parsed| Ok((self.schema.patched(&state, &parsed.patch)?, parsed.actions)));
        let (observation, rejection) = match understood {
            Ok((patched, actions)) => {
                state = patched;
                (self.run_actions(&mut branch, actions)?.render(), None)
            }
            Err(Rejected { kind, reason }) => {
                let before = branch.observation.map(|blob| store.read_text(blob)).transpose()?;
                (Observation::of_rejection(&reason, before.as_deref()), Some(kind))
            }
        };
        Ok(Turn {
            workspace: branch.workspace,
            scratch: branch.scratch,
            state: store.put_blob(state.to_string().as_bytes())?,
            observation: store.put_blob(observation.as_bytes())?,
            submissions: branch.submissions.split_off(earlier_submissions),
            rejection,
        })
    }

    fn state_of(&self, branch: &Branch) -> Result<Value> {
        let store = self.scoring.store;
        match branch.state {
            Some(blob) => serde_json::from_slice(&store.read_blob(blob)?).or_failed(|| "cannot read a state record"),
            None => Ok(self.schema.initial(&prompt::sources(self.scoring, branch.workspace)?)),
        }
    }

    fn turn_seed(&self, branch: &Branch) -> u64 {
        let parts = [self.seed, branch.id.round.into(), branch.id.index.into(), branch.spent.turns];
        derive_seed(&[parts.map(u64::to_le_bytes).as_flattened()])
    }
}

/// A reply that changes nothing, and what the model is told about it.
#[derive(Debug)]
struct Rejected {
    kind: Rejection,
    reason: String,
}
