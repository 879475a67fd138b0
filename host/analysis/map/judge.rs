//! A model as the judge of which programs are alike. Its answers are cached, and it has a budget of its own.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::embedding::Triplet;
use crate::common::{Cancel, Result, in_parallel, text};
use crate::journal::{Amount, Limit};
use crate::model::{Backoff, Client, Ending, ExpectedReply, ModelSpec, Prompt, Retry, Role};
use crate::store::Store;

const MAX_PROGRAM_BYTES: usize = 48 << 10;
const MAX_SPECIFICATION_BYTES: usize = 4 << 10;

pub(crate) struct Judge<'a> {
    pub store: &'a Store,
    pub spec: &'a ModelSpec,
    pub model: &'a Client,
    pub budget: Limit,
    /// The most calls in flight at once.
    pub requests: usize,
    pub cancel: &'a Cancel,
    /// Is called after each answer.
    pub progress: &'a (dyn Fn() + Sync),
    pub tally: Mutex<Tally>,
}

/// What the judge has spent, and how its questions have gone.
#[derive(Default, Clone, Copy)]
pub(crate) struct Tally {
    /// This includes the reservations of calls that may have been billed without a reply.
    pub spent: Amount,
    reserved: Amount,
    /// How many answers came from the cache.
    pub cached: u64,
    /// How many questions the budget had no room for.
    pub unasked: u64,
    /// How many replies could not be understood.
    pub unusable: u64,
}

impl Judge<'_> {
    /// Has the model write a specification of each program. A program gets `None` if the model gave no usable answer.
    pub(super) fn specify(&self, programs: &[String]) -> Result<Vec<Option<String>>> {
        in_parallel(programs, self.requests, |program| {
            let question = text::cut_middle(program, MAX_PROGRAM_BYTES).into();
            self.ask(include_str!("specify.md"), question, None, |reply| {
                let specification = text::cut_middle(reply, MAX_SPECIFICATION_BYTES);
                if specification.is_empty() { None } else { Some(specification.into_owned()) }
            })
        })
    }

    /// Has the model put the nearer program of each triplet first. A triplet gets `None` if it could not be judged.
    pub(super) fn order(
        &self,
        specifications: &[Option<String>],
        triplets: &[Triplet],
    ) -> Result<Vec<Option<Triplet>>> {
        let closer = json!({"closer": {"type": "string", "enum": ["B", "C"]}});
        let schema = Arc::new(
            json!({"type": "object", "properties": closer, "required": ["closer"], "additionalProperties": false}),
        );
        in_parallel(triplets, self.requests, |&[anchor, first, second]| {
            let [Some(a), Some(b), Some(c)] = [anchor, first, second].map(|at| specifications[at].as_ref()) else {
                return Ok(None);
            };
            if b == c {
                return Ok(None);
            }
            self.ask(
                include_str!("compare.md"),
                format!("# A\n\n{a}\n\n# B\n\n{b}\n\n# C\n\n{c}"),
                Some(&schema),
                |reply| {
                    let answer = reply.rsplit_once("\"closer\"").map_or(reply, |(_, after)| after);
                    match answer.split(|c: char| !c.is_alphanumeric()).find(|word| !word.is_empty())? {
                        "B" | "b" => Some([anchor, first, second]),
                        "C" | "c" => Some([anchor, second, first]),
                        _ => None,
                    }
                },
            )
        })
    }

    /// Asks the model, or takes its answer from the cache. Only an answer that `understand` accepts is cached.
    fn ask<T>(
        &self,
        rules: &str,
        question: String,
        schema: Option<&Arc<Value>>,
        understand: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        let identity = json!(["map", self.spec.name, self.spec.reasoning_effort, rules, question]);
        let key = blake3::hash(identity.to_string().as_bytes()).into();
        let understood = match self.store.cached_result(&key)? {
            Some(reply) => {
                self.tally.lock().cached += 1;
                understand(&String::from_utf8_lossy(&reply))
            }
            None => {
                let messages = vec![(Role::System, rules.into()), (Role::User, question)];
                let expected = schema.cloned().map_or(ExpectedReply::Text, ExpectedReply::Json);
                let max_output_tokens = self.spec.max_output_tokens;
                let Some(reply) = self.call(&Prompt { messages, is_growing: false, expected, max_output_tokens })?
                else {
                    self.tally.lock().unasked += 1;
                    return Ok(None);
                };
                let reply = reply.split_once("</think>").map_or(&*reply, |(_, after)| after).trim();
                let understood = understand(reply);
                if understood.is_some() {
                    self.store.keep_result(&key, reply.as_bytes())?;
                }
                self.tally.lock().unusable += u64::from(understood.is_none());
                understood
            }
        };
        (self.progress)();
        Ok(understood)
    }

    /// Calls the model, with retries. Returns `None` if the call does not fit the budget, and an empty text if the
    /// reply is not complete.
    fn call(&self, prompt: &Prompt) -> Result<Option<String>> {
        let input = prompt.max_input_tokens(None);
        let most = Amount {
            turns: 1,
            tokens: input + self.spec.max_output_tokens,
            nanodollars: self.spec.max_cost(input, self.spec.max_output_tokens).0,
            milliseconds: 0,
        };
        let mut backoff = Backoff::default();
        while self.reserve(most)? {
            let result = self.model.call(prompt, 0);
            let cost = match &result {
                Ok(reply) => {
                    let cost = reply.reported_cost.unwrap_or(self.spec.cost(&reply.usage));
                    Amount { tokens: reply.usage.total(), nanodollars: cost.0, ..most }
                }
                Err(failure) if failure.may_be_billed => Amount { turns: 0, ..most },
                Err(_) => Amount::default(),
            };
            let mut tally = self.tally.lock();
            tally.reserved = tally.reserved - most;
            tally.spent = tally.spent + cost;
            drop(tally);
            match result {
                Ok(reply) => {
                    return Ok(Some(if reply.ending == Ending::Complete { reply.text } else { String::new() }));
                }
                Err(mut failure) => {
                    if failure.retry == Retry::Unexplained {
                        failure = self.model.simplify(prompt, failure);
                    }
                    let wait = backoff.next_wait(&failure, self.model, None).ok_or(failure.error)?;
                    backoff.sleep(wait, self.model, self.cancel)?;
                }
            }
        }
        Ok(None)
    }

    /// Reserves `amount`, and returns whether the budget had room. If only the calls in flight are in the way, this
    /// waits for them, since they seldom use all that they reserved.
    fn reserve(&self, amount: Amount) -> Result<bool> {
        loop {
            let mut tally = self.tally.lock();
            if self.budget.allows(tally.spent + tally.reserved + amount) {
                tally.reserved = tally.reserved + amount;
                return Ok(true);
            }
            if !self.budget.allows(tally.spent + amount) {
                return Ok(false);
            }
            drop(tally);
            self.cancel.sleep(std::time::Duration::from_millis(20))?;
        }
    }
}
