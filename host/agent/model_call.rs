//! Gets a branch's next reply from its model, within its budget, and journals the reply before anything acts on it.
//!
//! `call_model` is the whole loop. The functions from `after_failure` on matter only when a call fails.

use std::time::Duration;

use parking_lot::{FairMutex, FairMutexGuard};

use super::call_size::{ONE_TURN, reservation_for};
use super::prompt::{NextPrompt, store_prompt};
use super::{Agent, Reserve, breaker, reply};
use crate::common::{Error, ErrorKind, Result};
use crate::journal::{Amount, Branch, BranchId, CappedRequest, Event, Journal, RunState, TurnRules};
use crate::model::{Backoff, CallError, Client, Ending, ModelSpec, Prompt, Reply, ReplyForm, Retry};

/// One of a run's models, as all of its branches share it.
pub(super) struct ModelSetup {
    pub client: Client,
    /// Until the model has given a useful reply, only the branch that holds this lock may call it.
    ///
    /// So the first request fills the provider's cache for the others, and the breaker sees each failure before the
    /// next call is made.
    warm_up: FairMutex<()>,
}

/// What has come of asking for a branch's next reply.
pub(super) enum CallOutcome<'a> {
    /// A reply has been journalled. While the guard lasts, if there is one, no other branch calls the same model.
    Replied(Option<FairMutexGuard<'a, ()>>),
    /// The call does not fit the budget, or the branch has been set aside.
    NoReply,
}

/// One request to a model, and what it was made from.
struct Attempt<'a> {
    model: &'a ModelSetup,
    spec: ModelSpec,
    branch: Branch,
    next: NextPrompt,
    capped: Option<CappedRequest>,
    /// The most that the call can use of the budget.
    reservation: Amount,
}

/// What the failed attempts at one reply have left behind.
#[derive(Default)]
struct RetryState {
    backoff: Backoff,
    last_error: Option<Error>,
    /// A limit on the prompt for this reply alone, on the guess that an unexplained refusal was about its size.
    trial_prompt_bytes: Option<u64>,
}

impl ModelSetup {
    pub fn new(client: Client) -> Self {
        Self { client, warm_up: FairMutex::default() }
    }

    /// Waits until the branch may call this model. Returns the warm-up lock's guard, unless the model has proved to
    /// work.
    fn wait_for_warm_up(&self, journal: &Journal<'_>, id: BranchId) -> Option<FairMutexGuard<'_, ()>> {
        let has_worked = || self.client.has_answered() && journal.state().health_of(id).has_worked;
        if has_worked() {
            return None;
        }
        let guard = self.warm_up.lock();
        // The branch that held the lock may have got a useful reply meanwhile.
        if has_worked() { None } else { Some(guard) }
    }
}

impl Agent<'_> {
    /// Builds the branch's next prompt, reserves budget for it, calls the model, and journals the reply.
    ///
    /// After a failure it begins again, since the next attempt may need another prompt.
    pub(super) fn call_model(
        &self,
        journal: &Journal<'_>,
        id: BranchId,
        reserve: Reserve<'_>,
    ) -> Result<CallOutcome<'_>> {
        let model_index = journal.state().model_index(id);
        let model = &self.models[model_index];
        // An object's prompt may be costly to make, so the object is not asked for one that is sure to go unused.
        if self.context_object.is_some() && !may_take_turn(&journal.state(), id) {
            return Ok(CallOutcome::NoReply);
        }
        let mut retries = RetryState::default();
        loop {
            let warm_up_guard = model.wait_for_warm_up(journal, id);
            adapt_to_failures(&model.client, journal, id)?;
            let attempt = self.prepare_attempt(model, journal, id, retries.trial_prompt_bytes)?;
            let prompt = attempt.next.prompt();

            let stored_prompt = store_prompt(self.task_runner.store, &prompt.messages)?;
            if !reserve(attempt.reservation, Some(stored_prompt))? {
                retries.check_for_outage(&journal.state(), attempt.reservation)?;
                return Ok(CallOutcome::NoReply);
            }

            match model.client.call(prompt, self.turn_seed(&attempt.branch)) {
                Ok(reply) => {
                    journal.record(self.event_for(reply, &attempt)?)?;
                    return Ok(CallOutcome::Replied(warm_up_guard));
                }
                Err(failure) => {
                    let Some(wait) = self.after_failure(journal, &attempt, failure, &mut retries)? else {
                        return Ok(CallOutcome::NoReply);
                    };
                    drop(warm_up_guard);
                    retries.backoff.sleep(wait, &model.client, &self.cancel)?;
                }
            }
        }
    }

    /// Builds a request from the branch as the journal has it now. `max_prompt_bytes` is a further limit on its size.
    fn prepare_attempt<'a>(
        &self,
        model: &'a ModelSetup,
        journal: &Journal<'_>,
        id: BranchId,
        max_prompt_bytes: Option<u64>,
    ) -> Result<Attempt<'a>> {
        let run = journal.state();
        let mut branch = run.branch(id).clone();
        let guidance = run.guidance(id);
        let mut spec = run.plan.models[run.model_index(id)].clone();
        drop(run);

        spec.max_output_tokens = model.client.output_cap(spec.max_output_tokens);
        if let Some(limit) = max_prompt_bytes {
            // A journalled prompt was made without this limit, so it cannot be sent again.
            branch.unanswered_prompt = None;
            let known_limit = branch.context.most_prompt_bytes.unwrap_or(u64::MAX);
            branch.context.most_prompt_bytes = Some(limit.min(known_limit));
        }

        let next = match (self.next_prompt(&spec, &branch, &guidance)?, &self.context_object) {
            (NextPrompt::Turn(base), Some(object)) => {
                NextPrompt::Turn(self.prompt_of_object(object, &spec, &branch, base)?)
            }
            (next, _) => next,
        };
        let capped = match &next {
            NextPrompt::Turn(prompt) => self.capped_request(&spec, &branch, prompt)?,
            NextPrompt::Summary { .. } => None,
        };
        let prompt = next.prompt();
        let reservation = reservation_for(&spec, prompt.max_input_tokens(self.counted_prefix(prompt, &branch)));
        Ok(Attempt { model, spec, branch, next, capped, reservation })
    }

    /// The server's count of tokens in the branch's last prompt, if `prompt` only adds to that one.
    fn counted_prefix(&self, prompt: &Prompt, branch: &Branch) -> Option<u64> {
        // An object may change any message, and a cap may cut the earlier messages differently each turn.
        let keeps_prefix = self.context_object.is_none() && self.prompt_cap.is_none();
        if prompt.is_growing && self.context_kind.has_history() && keeps_prefix {
            branch.context.counted_prompt
        } else {
            None
        }
    }

    /// Stores a reply's text, and returns the event that journals it.
    fn event_for(&self, reply: Reply, attempt: &Attempt<'_>) -> Result<Event> {
        let store = self.task_runner.store;
        let branch = attempt.branch.id;
        let Reply { text, calls, ending, usage, reported_cost } = reply;
        match attempt.next {
            NextPrompt::Turn(_) => {
                let text = store.put_blob(reply::journalled_text(text, calls).as_bytes())?;
                let capped = attempt.capped;
                Ok(Event::Replied { branch, text, ending, usage, reported_cost, rules: TurnRules::CURRENT, capped })
            }
            NextPrompt::Summary { replaced_turns, .. } => {
                let answer = if ending == Ending::Refused { "" } else { &text };
                let summary = store.put_blob(self.summary_from(answer, &attempt.branch)?.as_bytes())?;
                Ok(Event::Summarised { branch, summary, turns: replaced_turns, ending, usage, reported_cost })
            }
        }
    }

    /// Journals a failed call. Returns how long to wait before the next attempt, or `None` if the branch is to make
    /// none.
    ///
    /// Fails if the calls of other branches would do no better.
    fn after_failure(
        &self,
        journal: &Journal<'_>,
        attempt: &Attempt<'_>,
        failure: CallError,
        retries: &mut RetryState,
    ) -> Result<Option<Duration>> {
        let id = attempt.branch.id;
        let client = &attempt.model.client;
        let is_about_prompt = matches!(failure.retry, Retry::Shorter | Retry::Unexplained);

        // Look for a change to the request that may help.
        let mut failure = self.guess_at_refusal(journal, attempt, failure, retries)?;
        let mut most_prompt_bytes = None;
        let shorter = attempt.next.prompt().bytes() / 10 * 8;
        if failure.retry == Retry::Shorter && self.can_shrink(journal, attempt, shorter)? {
            most_prompt_bytes = Some(shorter);
            failure = failure.adjusted("going on with shorter prompts");
        }
        let refuses_tools = failure.retry == Retry::WithoutTools;
        if refuses_tools {
            failure.retry = Retry::Adjusted;
        }

        let time_left = journal.state().time_left();
        let wait = retries.backoff.next_wait(&failure, client, time_left);
        let CallError { error, may_be_billed, .. } = failure;
        let retry_in = wait.map(|wait| wait.as_secs_f64());
        let cause = error.to_string();
        journal.record(Event::CallFailed { branch: id, may_be_billed, cause, retry_in, most_prompt_bytes })?;
        if refuses_tools {
            switch_to_json_replies(journal, id, &attempt.spec)?;
        }
        retries.last_error = Some(error.clone());

        // A lost reply counts against the budget, which may now have no room for another attempt.
        let run = journal.state();
        if may_be_billed && !run.plan.budget.allows(run.spent_or_reserved() + attempt.reservation) {
            self.cancel.check()?;
            retries.check_for_outage(&run, attempt.reservation)?;
            return Ok(None);
        }
        drop(run);

        if wait.is_some() {
            return Ok(wait);
        }
        let is_only_this_call = retries.backoff.others_succeed(client) || (is_about_prompt && client.has_answered());
        if is_only_this_call && error.kind() != ErrorKind::Interrupted {
            journal.record(Event::set_aside(id, &error))?;
            return Ok(None);
        }
        Err(error)
    }

    /// Decides what to try after a refusal that names no cause: first a much shorter prompt, and then fewer features.
    ///
    /// Any other failure is returned as it is.
    fn guess_at_refusal(
        &self,
        journal: &Journal<'_>,
        attempt: &Attempt<'_>,
        failure: CallError,
        retries: &mut RetryState,
    ) -> Result<CallError> {
        if failure.retry != Retry::Unexplained {
            return Ok(failure);
        }
        let prompt = attempt.next.prompt();
        if retries.trial_prompt_bytes.is_some() {
            return Ok(attempt.model.client.simplify(prompt, failure));
        }
        let system_bytes = prompt.messages[0].1.len() as u64;
        let trial_bytes = system_bytes + (prompt.bytes() - system_bytes) / 4;
        retries.trial_prompt_bytes = Some(trial_bytes);
        if self.can_shrink(journal, attempt, trial_bytes)? {
            Ok(failure.adjusted("trying a shorter prompt"))
        } else {
            // The refusal may pass by itself.
            Ok(CallError { retry: Retry::Briefly, ..failure })
        }
    }

    /// Whether a limit of `max_bytes` would shorten the attempt's prompt, or turn it into a request for a summary.
    fn can_shrink(&self, journal: &Journal<'_>, attempt: &Attempt<'_>, max_bytes: u64) -> Result<bool> {
        let before = &attempt.next;
        let after = self.prepare_attempt(attempt.model, journal, attempt.branch.id, Some(max_bytes))?.next;
        Ok(after.prompt().bytes() < before.prompt().bytes() || (before.is_turn() && !after.is_turn()))
    }
}

impl RetryState {
    /// For when no further `call` fits the budget: fails with the last error if lost replies, and not work, used it up.
    fn check_for_outage(&mut self, run: &RunState, call: Amount) -> Result<()> {
        let has_done_most_work = run.plan.budget.part_used(run.spent) >= 0.5;
        let is_due_to_lost_replies = match self.backoff.costly_failures() {
            0 => false,
            // After a single lost reply, the branch may merely have come to the end of its share.
            1 => !run.plan.budget.allows(run.spent + run.unconfirmed + call),
            _ => true,
        };
        if is_due_to_lost_replies
            && !has_done_most_work
            && let Some(error) = self.last_error.take()
        {
            return Err(error);
        }
        Ok(())
    }
}

/// Whether a branch's share has room for the smallest of turns, and its episode, if it has one, is not over.
fn may_take_turn(run: &RunState, id: BranchId) -> bool {
    let branch = run.branch(id);
    let smallest_turn = run.plan.room_for_turn(ONE_TURN);
    !branch.is_done() && branch.share.allows(run.spent_by(id) + smallest_turn)
}

/// Journals a higher cap on output or another form of reply, if the breaker calls for that after the model's failures.
fn adapt_to_failures(client: &Client, journal: &Journal<'_>, id: BranchId) -> Result<()> {
    let run = journal.state();
    let adaptations_so_far = run.health_of(id).adaptations;
    let Some(event) = breaker::adaptation(&run, id, |cap| client.output_cap(cap)) else { return Ok(()) };
    drop(run);
    // Another branch may be doing the same.
    journal.record_if(event, |run| run.health_of(id).adaptations == adaptations_so_far)?;
    Ok(())
}

/// Journals that the branch's model is to reply in JSON from now on, since its server refuses tools.
fn switch_to_json_replies(journal: &Journal<'_>, id: BranchId, spec: &ModelSpec) -> Result<()> {
    let model = journal.state().model_index(id);
    let reply_form = ReplyForm::Json;
    let notice = format!("{} has refused a request with tools, so it is now asked for {reply_form}", spec.name);
    let event = Event::Adapted { model, max_output_tokens: spec.max_output_tokens, reply_form, notice };
    journal.record_if(event, |run| run.plan.models[model].reply_form != reply_form)?;
    Ok(())
}
