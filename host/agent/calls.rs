//! Gets a branch's next reply, within its budget, and journals it before anything is done with it.

use std::time::Duration;

use parking_lot::FairMutexGuard;

use super::memory::Next;
use super::{Agent, ModelSetup, Reserve, breaker, reply};
use crate::common::{Context, Error, ErrorKind, Result};
use crate::journal::{Amount, Branch, BranchId, CappedRequest, Event, Journal, Rules, RunState};
use crate::model::{Backoff, CallError, Ending, ModelSpec, Reply, ReplyForm, Retry, Role};
use crate::store::{Blob, Store};

/// While this lasts, no other branch calls the same model.
pub(super) type Lead<'a> = Option<FairMutexGuard<'a, ()>>;

/// What has been tried so far to get one reply.
#[derive(Default)]
struct Attempts {
    backoff: Backoff,
    last_error: Option<Error>,
    /// The size to keep to for this reply alone, on the guess that an unexplained refusal was about the prompt's.
    trial_size: Option<u64>,
}

/// One request that was made, and what it was made from.
struct Attempt<'a> {
    setup: &'a ModelSetup,
    spec: ModelSpec,
    branch: Branch,
    next: Next,
    capped: Option<CappedRequest>,
    reserved: Amount,
}

impl Agent<'_> {
    /// Returns nothing, having paid for no reply, if the call does not fit the budget or the branch is set aside.
    pub(super) fn ask<'a>(
        &self,
        setup: &'a ModelSetup,
        journal: &Journal<'_>,
        id: BranchId,
        reserve: Reserve<'_>,
    ) -> Result<Option<Lead<'a>>> {
        // An object's prompt may be dear to make, so none is asked for that is sure to go unused.
        if self.context_object.is_some() && !may_take_turn(&journal.state(), id) {
            return Ok(None);
        }
        let mut attempts = Attempts::default();
        loop {
            let lead = wait_for_lead(setup, journal, id);
            adapt(setup, journal, id)?;
            let attempt = self.prepare(setup, journal, id, attempts.trial_size)?;
            let prompt = attempt.next.prompt();
            if !reserve(attempt.reserved, Some(store_prompt(self.scoring.store, &prompt.messages)?))? {
                return attempts.outage(&journal.state(), attempt.reserved).map_or(Ok(None), Err);
            }
            match setup.client.call(prompt, self.turn_seed(&attempt.branch)) {
                Ok(reply) => {
                    journal.record(self.event_for(reply, &attempt)?)?;
                    return Ok(Some(lead));
                }
                Err(failure) => {
                    let Some(wait) = self.after_failure(journal, &attempt, failure, &mut attempts)? else {
                        return Ok(None);
                    };
                    drop(lead);
                    attempts.backoff.sleep(wait, &setup.client, &self.cancel)?;
                }
            }
        }
    }

    fn prepare<'a>(
        &self,
        setup: &'a ModelSetup,
        journal: &Journal<'_>,
        id: BranchId,
        most_bytes: Option<u64>,
    ) -> Result<Attempt<'a>> {
        let run = journal.state();
        let (mut branch, guidance) = (run.branch(id).clone(), run.guidance(id));
        let mut spec = run.plan.models[run.model_place(id)].clone();
        drop(run);
        spec.max_output_tokens = setup.client.output_cap(spec.max_output_tokens);
        if most_bytes.is_some() {
            branch.unanswered_prompt = None;
        }
        branch.context.most_prompt_bytes = most_bytes.into_iter().chain(branch.context.most_prompt_bytes).min();
        let next = match (self.next_prompt(&spec, &branch, &guidance)?, &self.context_object) {
            (Next::Turn(base), Some(object)) => Next::Turn(self.prompt_of_object(object, &spec, &branch, base)?),
            (next, _) => next,
        };
        let capped = match &next {
            Next::Turn(prompt) => self.capped_request(&spec, &branch, prompt)?,
            Next::Summary(..) => None,
        };
        // Under a cap, the start of the last prompt may have been cut otherwise than this one's.
        let keeps_start = self.context_object.is_none() && self.prompt_cap.is_none();
        let has_counted_start = next.prompt().is_growing && self.context.has_history() && keeps_start;
        let counted = if has_counted_start { branch.context.counted_prompt } else { None };
        let reserved = super::call_size::most_for(&spec, next.prompt().most_tokens(counted));
        Ok(Attempt { setup, spec, branch, next, capped, reserved })
    }

    /// Journals a failed call. Returns how long to wait before the next, or nothing if the branch is to make none.
    fn after_failure(
        &self,
        journal: &Journal<'_>,
        attempt: &Attempt<'_>,
        failure: CallError,
        attempts: &mut Attempts,
    ) -> Result<Option<Duration>> {
        let (id, client, prompt) = (attempt.branch.id, &attempt.setup.client, attempt.next.prompt());
        let is_about_prompt = matches!(failure.retry, Retry::Shorter | Retry::Unexplained);
        let (mut failure, mut most_prompt_bytes) = (failure, None);
        if failure.retry == Retry::Unexplained && attempts.trial_size.is_none() {
            let fixed = prompt.messages[0].1.len() as u64;
            attempts.trial_size = Some(fixed + (prompt.bytes() - fixed) / 4);
            failure = match self.can_shrink(journal, attempt, attempts.trial_size)? {
                true => failure.adjusted("trying a shorter prompt"),
                // It may pass by itself.
                false => CallError { retry: Retry::Briefly, ..failure },
            };
        }
        if failure.retry == Retry::Unexplained {
            failure = client.simplify(prompt, failure);
        }
        let shorter = prompt.bytes() / 10 * 8;
        if failure.retry == Retry::Shorter && self.can_shrink(journal, attempt, Some(shorter))? {
            most_prompt_bytes = Some(shorter);
            failure = failure.adjusted("going on with shorter prompts");
        }
        let lacks_tools = failure.retry == Retry::WithoutTools;
        if lacks_tools {
            failure.retry = Retry::Adjusted;
        }
        let time_left = journal.state().time_left();
        let wait = attempts.backoff.next_wait(&failure, client, time_left);
        let CallError { error, may_be_billed, .. } = failure;
        let retry_in = wait.map(|wait| wait.as_secs_f64());
        let cause = error.to_string();
        journal.record(Event::CallFailed { branch: id, may_be_billed, cause, retry_in, most_prompt_bytes })?;
        if lacks_tools {
            ask_for_json(journal, id, &attempt.spec)?;
        }
        attempts.last_error = Some(error.clone());

        let run = journal.state();
        if may_be_billed && !run.plan.budget.allows(run.committed() + attempt.reserved) {
            self.cancel.check()?;
            return attempts.outage(&run, attempt.reserved).map_or(Ok(None), Err);
        }
        drop(run);
        let is_only_this_call = attempts.backoff.others_succeed(client) || (is_about_prompt && client.has_answered());
        if wait.is_some() {
            Ok(wait)
        } else if is_only_this_call && error.kind() != ErrorKind::Interrupted {
            journal.record(Event::set_aside(id, &error)).map(|()| None)
        } else {
            Err(error)
        }
    }

    /// Whether keeping to this size would make the prompt shorter than it was.
    fn can_shrink(&self, journal: &Journal<'_>, attempt: &Attempt<'_>, most_bytes: Option<u64>) -> Result<bool> {
        let shorter = self.prepare(attempt.setup, journal, attempt.branch.id, most_bytes)?;
        let [before, after] = [attempt, &shorter].map(|it| it.next.prompt());
        Ok(after.bytes() < before.bytes() || (is_turn(&attempt.next) && !is_turn(&shorter.next)))
    }

    fn event_for(&self, reply: Reply, attempt: &Attempt<'_>) -> Result<Event> {
        let (branch, capped) = (&attempt.branch, attempt.capped);
        let Reply { text, calls, ending, usage, reported_cost } = reply;
        let put = |text: &str| self.scoring.store.put_blob(text.as_bytes());
        Ok(match attempt.next {
            Next::Turn(_) => {
                let text = put(&reply::journalled_text(text, calls))?;
                Event::Replied { branch: branch.id, text, ending, usage, reported_cost, rules: Rules::CURRENT, capped }
            }
            Next::Summary(_, turns) => {
                let summary = self.summary_from(if ending == Ending::Refused { "" } else { &text }, branch)?;
                Event::Summarised { branch: branch.id, summary: put(&summary)?, turns, ending, usage, reported_cost }
            }
        })
    }
}

/// Whether a branch has an episode that is not over, and a share with room for a turn of the least size.
fn may_take_turn(run: &RunState, id: BranchId) -> bool {
    let (branch, least) = (run.branch(id), run.plan.room_for_turn(super::call_size::ONE_TURN));
    !branch.is_done() && branch.share.allows(run.spent_by(id) + least)
}

fn is_turn(next: &Next) -> bool {
    matches!(next, Next::Turn(_))
}

impl Attempts {
    /// The error to stop with when no further call fits, if it is lost replies and not work that used the budget up.
    fn outage(&mut self, run: &RunState, call: Amount) -> Option<Error> {
        let has_done_most_work = run.plan.budget.part_used(run.spent) >= 0.5;
        let is_due_to_lost_replies = match self.backoff.costly_failures() {
            0 => false,
            // After a single one, the branch may merely have come to the end of its share.
            1 => !run.plan.budget.allows(run.spent + run.unconfirmed + call),
            _ => true,
        };
        if is_due_to_lost_replies && !has_done_most_work { self.last_error.take() } else { None }
    }
}

/// Until a model has given a useful reply, its branches take turns to call it.
///
/// So the first request fills the provider's cache for the others, and the breaker sees each failure before the next.
fn wait_for_lead<'a>(setup: &'a ModelSetup, journal: &Journal<'_>, id: BranchId) -> Lead<'a> {
    let is_proven = || setup.client.has_answered() && journal.state().health_of(id).has_worked;
    if is_proven() {
        return None;
    }
    let lead = setup.lead.lock();
    if is_proven() { None } else { Some(lead) }
}

/// Journals the change that the breaker calls for, if any.
fn adapt(setup: &ModelSetup, journal: &Journal<'_>, id: BranchId) -> Result<()> {
    let run = journal.state();
    let seen = run.health_of(id).adaptations;
    let Some(event) = breaker::adaptation(&run, id, |cap| setup.client.output_cap(cap)) else { return Ok(()) };
    drop(run);
    // Another branch may be doing the same.
    journal.record_if(event, |run| run.health_of(id).adaptations == seen).map(drop)
}

fn ask_for_json(journal: &Journal<'_>, id: BranchId, spec: &ModelSpec) -> Result<()> {
    let (model, reply_form) = (journal.state().model_place(id), ReplyForm::Json);
    let notice = format!("{} has refused a request with tools, so it is now asked for {reply_form}", spec.name);
    let event = Event::Adapted { model, max_output_tokens: spec.max_output_tokens, reply_form, notice };
    journal.record_if(event, |run| run.plan.models[model].reply_form != reply_form).map(drop)
}

/// Messages are stored one by one, so that those which prompts share are stored once.
pub(crate) fn store_prompt(store: &Store, messages: &[(Role, String)]) -> Result<Blob> {
    let messages = messages.iter().map(|(role, text)| Ok((*role, store.put_blob(text.as_bytes())?)));
    store.put_blob(&serde_json::to_vec(&messages.collect::<Result<Vec<_>>>()?).or_failed(|| "cannot encode a prompt")?)
}
