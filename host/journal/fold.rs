//! The fold: what each event does to a run's state.
//!
//! The same code runs when an event is recorded and when it is read back, so a resumed run has the state that it had
//! when it stopped, with two differences:
//!
//! - Showing the strategy a result is not an event, so the results shown since the last `Decided` are shown again.
//! - `Resumed` releases the reservations of calls that were in flight, and forgets failures: see [`RunState::resume`].
//!
//! One turn of a branch is three events:
//!
//! 1. `Reserved` reserves budget for a call to the model: see [`RunState::reserve_call`].
//! 2. `Replied` charges what the call really cost, and keeps the reply as pending: see [`RunState::take_reply`].
//! 3. `Acted` takes over what the reply's actions have left: see [`RunState::end_turn`].

#[cfg(test)]
mod tests;

use std::time::Duration;

use jiff::Timestamp;

use super::graph::displaces;
use super::state::{EventTime, OutOfPlace, Progress, Stage};
use super::{
    Amount, Answer, Asker, BranchId, CappedRequest, ContextKind, Event, Exchange, Failure, Health, Judgement, Limit,
    OutsideSpec, PendingReply, Rejection, RunState, SubmissionId, TokenCounts, Turn, WINDOW_TURNS, Waste,
};
use crate::common::Error;
use crate::model::{Ending, ModelSpec, Money, ReplyForm, Usage};
use crate::store::Blob;

/// What becomes of a call's reservation when the reservation is released.
#[derive(Clone, Copy, PartialEq)]
enum Billing {
    /// The call's reply is lost, but the provider may have billed it. The reservation counts as `unconfirmed`.
    MayBeBilled,
    /// The call is known to have cost nothing, or its real cost is charged. The whole reservation is free again.
    Known,
}

impl Billing {
    fn of(may_be_billed: bool) -> Self {
        if may_be_billed { Self::MayBeBilled } else { Self::Known }
    }

    /// The part of a reservation that keeps counting against the budget. A lost call is not a turn.
    fn unconfirmed_part(self, reserved: Amount) -> Amount {
        match self {
            Self::MayBeBilled => Amount { turns: 0, ..reserved },
            Self::Known => Amount::default(),
        }
    }
}

impl RunState {
    /// Moves the run's clock on to the time of an event that may be applied next.
    ///
    /// The clock stands still while no process drives the run, and while the machine sleeps.
    pub(super) fn advance_clock(&mut self, time: Timestamp, asleep_ms: u64, event: &Event) {
        let mut elapsed = self.last_event.elapsed;
        if !matches!(event, Event::Started { .. } | Event::Resumed) {
            let passed = Duration::try_from(time.duration_since(self.last_event.timestamp)).unwrap_or_default();
            elapsed += passed.saturating_sub(Duration::from_millis(asleep_ms));
        }
        self.next_event = EventTime { timestamp: time, elapsed };
        self.spent.milliseconds = elapsed.as_millis() as u64;
    }

    /// Changes the state as the event says. The caller must know that the event's own branch exists.
    pub(super) fn apply(&mut self, event: &Event) -> Result<(), OutOfPlace> {
        self.last_event = self.next_event;
        match event {
            // A branch's turn.
            Event::Reserved { branch, amount, prompt } => self.reserve_call(*branch, *amount, *prompt)?,
            Event::CallFailed { branch, may_be_billed, most_prompt_bytes, .. } => {
                self.fail_call(*branch, Billing::of(*may_be_billed), *most_prompt_bytes)?;
            }
            &Event::Replied { branch, text, ending, usage, reported_cost, rules, capped } => {
                let cost = self.charge_for_reply(branch, usage, reported_cost)?;
                let record_room = capped.map(|request| request.record_room);
                self.take_reply(branch, PendingReply { text, ending, rules, usage, cost, record_room }, capped)?;
            }
            &Event::Summarised { branch, summary, turns, ending, usage, reported_cost } => {
                let cost = self.charge_for_reply(branch, usage, reported_cost)?;
                self.take_summary(branch, summary, turns, ending, cost)?;
            }
            Event::Reported { branch, bill, conversation } => {
                self.charge(*branch, bill.amount(), bill.usage)?;
                if let Some(conversation) = conversation {
                    self.branch_mut(*branch)?.context.conversation = Some(conversation.clone());
                }
            }
            Event::Stepped { branch, step } => self.branch_mut(*branch)?.recorded_steps.push_back(step.clone()),
            Event::Acted { branch, turn } => self.end_turn(*branch, turn)?,
            Event::SetAside { branch, kind, cause, hint } => {
                let mut error = Error::new(*kind, cause);
                if let Some(hint) = hint {
                    error = error.with_hint(hint);
                }
                self.branch_mut(*branch)?.set_aside = Some(error);
            }

            // Decisions and questions.
            Event::Decided { shown, decisions } => self.apply_decisions(*shown, decisions)?,
            Event::Asking { asker, amount, .. } => self.question_reservations.push((*asker, *amount)),
            Event::AskFailed { asker, may_be_billed, .. } => self.release_question(*asker, Billing::of(*may_be_billed)),
            Event::Answered { asker, answer, usage, reported_cost } => {
                self.take_answer(*asker, answer, *usage, *reported_cost)?;
            }

            // The run as a whole. `RunState::new` has already taken the plan from `Started`.
            Event::Started { .. } => {}
            Event::Resumed => self.resume()?,
            Event::Extended { budget, is_leaders_alone, out } => {
                self.plan.out = out.clone();
                self.begin_stage(*budget, *is_leaders_alone);
            }
            Event::TargetChanged { stop_at, out } => {
                self.plan.out = out.clone();
                self.plan.stop_at = Some(*stop_at);
                self.is_finished = false;
            }
            Event::ModelsChanged { models, outside } => self.change_models(models, outside.as_ref()),
            Event::Adapted { model, max_output_tokens, reply_form, .. } => {
                self.adapt_model(*model, *max_output_tokens, *reply_form)?;
            }
            Event::VersionsChanged { versions } => self.later_versions = Some(versions.clone()),
            Event::Executed { places } => {
                for (place, more) in places {
                    let count = self.executions.entry(place.clone()).or_default();
                    *count = count.saturating_add(*more);
                }
            }
            Event::Hinted { text } => self.hints.push(text.clone()),
            Event::Stopped { reason } => self.stopped = Some(reason.clone()),
            Event::Finished => self.is_finished = true,
        }
        Ok(())
    }
}

/// A turn's call to the model.
impl RunState {
    /// Reserves `amount` for the call that a branch is about to make.
    fn reserve_call(&mut self, id: BranchId, amount: Amount, prompt: Option<Blob>) -> Result<(), OutOfPlace> {
        let now = self.spent.milliseconds;
        let adaptations = self.health_of(id).adaptations;
        let branch = self.branch_mut(id)?;
        branch.reserved = amount;
        branch.last_reserved = amount;
        branch.turn_began = now;
        branch.adaptations = adaptations;
        branch.unanswered_prompt = prompt;
        Ok(())
    }

    /// Ends a call that has failed. If its prompt was too long, `most_prompt_bytes` is the length to keep to.
    fn fail_call(&mut self, id: BranchId, billing: Billing, most_prompt_bytes: Option<u64>) -> Result<(), OutOfPlace> {
        let unconfirmed = self.release_call(id, billing)?;
        let model = self.model_index(id);
        let health = &mut self.health[model];
        // Once a model has worked, a lost reply is an outage, which has its own limits.
        if billing == Billing::MayBeBilled && !health.has_worked {
            let failure = Failure { waste: None, reply: None, cost: unconfirmed, usage: Usage::default() };
            health.note_failure(failure, health.adaptations);
        }
        let branch = self.branch_mut(id)?;
        if most_prompt_bytes.is_some() {
            branch.context.most_prompt_bytes = most_prompt_bytes;
        }
        branch.unanswered_prompt = None;
        Ok(())
    }

    /// Frees the reservation of a call whose reply never came. Returns what the call may have cost.
    fn release_call(&mut self, id: BranchId, billing: Billing) -> Result<Amount, OutOfPlace> {
        let reserved = std::mem::take(&mut self.branch_mut(id)?.reserved);
        let cost = billing.unconfirmed_part(reserved);
        self.unconfirmed = self.unconfirmed + cost;
        Ok(cost)
    }

    /// Works out what a reply costs, and charges it to the run and the branch. Returns the cost.
    fn charge_for_reply(&mut self, id: BranchId, usage: Usage, reported: Option<Money>) -> Result<Amount, OutOfPlace> {
        let cost = self.cost_of(id, usage, reported);
        let model = self.model_of(id);
        let is_unpriced = model.is_some_and(|model| model.prices.is_none()) && reported.is_none();
        let model_name = model.map(|model| model.name.as_str().into());
        self.has_unpriced_reply |= is_unpriced && usage.total() > 0;
        self.cap_tally.note(self.plan.prompt_cap, usage);
        self.charge(id, cost, usage)?;
        self.branch_mut(id)?.model_name = model_name;
        Ok(cost)
    }

    /// Replaces a branch's reservation with what its call really cost.
    fn charge(&mut self, id: BranchId, cost: Amount, usage: Usage) -> Result<(), OutOfPlace> {
        self.spent = self.spent + cost;
        self.usage.add(usage);
        let branch = self.branch_mut(id)?;
        branch.spent = branch.spent + cost;
        branch.reserved = Amount::default();
        branch.unanswered_prompt = None;
        Ok(())
    }

    /// Keeps a reply until it is acted on, and notes how many tokens the server counted in its prompt.
    fn take_reply(
        &mut self,
        id: BranchId,
        reply: PendingReply,
        capped: Option<CappedRequest>,
    ) -> Result<(), OutOfPlace> {
        let usage = reply.usage;
        // Another model would count differently.
        let is_count_reusable = !usage.estimated && self.plan.models.len() == 1;
        let branch = self.branch_mut(id)?;
        branch.pending = Some(reply);
        branch.context.counted_prompt = is_count_reusable.then_some(usage.input);
        if let Some(request) = capped
            && !usage.estimated
        {
            branch.context.last_count = Some(TokenCounts { own: request.tokens, by_server: usage.input });
        }
        Ok(())
    }

    /// Replaces the oldest `turns` of a branch's history with a summary.
    fn take_summary(
        &mut self,
        id: BranchId,
        summary: Blob,
        turns: usize,
        ending: Ending,
        cost: Amount,
    ) -> Result<(), OutOfPlace> {
        let context = &mut self.branch_mut(id)?.context;
        context.history.drain(..context.history.len().min(turns));
        context.summary = Some(summary);
        context.counted_prompt = None;
        if let Some(rejection) = Rejection::of_summary(ending) {
            self.count_rejection(rejection);
            self.wasted = self.wasted + cost;
        }
        Ok(())
    }

    fn count_rejection(&mut self, rejection: Rejection) {
        *self.rejections.entry(rejection).or_default() += 1;
    }
}

/// The end of a turn.
impl RunState {
    /// Takes over what a reply's actions have left: first into the branch, and then into the run's best and its counts.
    fn end_turn(&mut self, id: BranchId, turn: &Turn) -> Result<(), OutOfPlace> {
        let goal = self.plan.goal;
        let now = self.spent.milliseconds;
        let remembered_turns = self.remembered_turns();
        let keeps_transcript = self.plan.objects.context.is_some();

        let branch = self.branch_mut(id)?;
        let reply = branch.pending;
        if keeps_transcript && let Some(reply) = reply {
            let exchange = Exchange { observation: branch.context.observation, reply: reply.text };
            branch.context.transcript.push_back_mut(exchange);
        }
        // A context has no `/scratch` until its first command has run, so getting one is no change.
        let has_changed_files = turn.workspace != branch.workspace
            || (branch.context.scratch.is_some() && turn.scratch != branch.context.scratch)
            || turn.tmp != branch.context.tmp;
        let earlier_submissions = branch.submissions.len();
        branch.end_turn(turn, goal, remembered_turns);
        branch.last_turn_took = now.saturating_sub(branch.turn_began);
        let best_score = branch.best_score();

        self.note_progress(best_score);
        for (index, submission) in (earlier_submissions..).zip(&turn.submissions) {
            self.consider_for_best(SubmissionId { branch: id, index });
            if submission.thrown_out.is_some() {
                self.thrown_out.push((id, submission.clone()));
            }
            self.scorer_faults.extend(submission.scorer_fault.clone());
        }
        if let Some(rejection) = turn.rejection {
            self.count_rejection(rejection);
        }
        if let Some(tool) = &turn.failed_tool {
            *self.failed_actions.entry(tool.clone()).or_default() += 1;
        }
        if let Some(reply) = reply {
            self.update_health(id, reply, turn, has_changed_files)?;
        }
        Ok(())
    }

    /// How many earlier turns a context's history keeps.
    fn remembered_turns(&self) -> usize {
        match (self.plan.context, self.plan.prompt_cap) {
            (ContextKind::State, _) => 0,
            (ContextKind::Window, None) => WINDOW_TURNS,
            // Under a cap, the window shows as many turns as fit, and a turn has at least ten tokens.
            (ContextKind::Window, Some(cap)) => (cap / 10) as usize,
            _ => usize::MAX,
        }
    }

    /// Restarts the wait for stagnation if `score` has gained enough over the score at the last progress.
    fn note_progress(&mut self, score: Option<f64>) {
        let goal = self.plan.goal;
        let min_gain = self.plan.policy.stagnation.map_or(0.0, |rule| rule.min_gain);
        let is_progress = match (score, self.last_progress.score) {
            (None, _) => false,
            (Some(_), None) => true,
            (Some(score), Some(before)) => {
                let gain = goal.gain(score, before);
                gain > 0.0 && gain >= min_gain * before.abs()
            }
        };
        if is_progress {
            self.last_progress = Progress { spent: self.spent, score };
        }
    }

    /// Makes a submission the run's best if it is valid and displaces the best so far.
    fn consider_for_best(&mut self, id: SubmissionId) {
        let new = self.submission(id);
        let new_node = self.branch_index(id.branch);
        let best = self.submission_or_start(self.best);
        let best_node = self.best.and_then(|best| self.branch_index(best.branch));
        if new.score.is_some() && displaces((new, new_node), (best, best_node), self.plan.goal) {
            self.best = Some(id);
        }
    }

    /// Updates the counts of wasted turns that the breaker reads, for the branch and for its model.
    fn update_health(
        &mut self,
        id: BranchId,
        reply: PendingReply,
        turn: &Turn,
        has_changed_files: bool,
    ) -> Result<(), OutOfPlace> {
        let index = self.branch_index(id).ok_or(OutOfPlace)?;
        let model = self.model_index(id);
        let branch = &mut self.branches[index];
        let health = &mut self.health[model];
        let cost = Amount { milliseconds: branch.last_turn_took, ..reply.cost };
        let failure = |waste| Failure { waste: Some(waste), reply: Some(reply.text), cost, usage: reply.usage };
        let has_only_failed = turn.failed_tool.is_some() && !has_changed_files && turn.submissions.is_empty();
        match turn.wasted() {
            Some(Waste::Repeated) => {
                branch.repetitions += 1;
                health.repeated_spending = health.repeated_spending + cost;
                self.wasted = self.wasted + cost;
            }
            Some(waste) => {
                branch.failures += 1;
                health.note_failure(failure(waste), branch.adaptations);
                self.wasted = self.wasted + cost;
            }
            None if has_only_failed => health.note_failed_command(failure(Waste::ActionFailed)),
            None => {
                branch.failures = 0;
                branch.repetitions = 0;
                health.note_success();
                if has_changed_files {
                    health.repeated_spending = Amount::default();
                }
            }
        }
        Ok(())
    }
}

/// Questions, which the strategy, the auditor or an environment asks.
impl RunState {
    /// Frees what an asker has reserved, if it has reserved anything.
    fn release_question(&mut self, asker: Asker, billing: Billing) {
        let Some(index) = self.question_reservations.iter().position(|(other, _)| *other == asker) else { return };
        let (_, reserved) = self.question_reservations.swap_remove(index);
        self.unconfirmed = self.unconfirmed + billing.unconfirmed_part(reserved);
    }

    /// Charges for an answer, and keeps the answer where its asker will look for it.
    fn take_answer(
        &mut self,
        asker: Asker,
        answer: &Answer,
        usage: Option<Usage>,
        reported: Option<Money>,
    ) -> Result<(), OutOfPlace> {
        // The answer's real cost is charged below, in place of the reservation.
        self.release_question(asker, Billing::Known);
        let cost = match usage {
            Some(usage) => self.charge_for_answer(asker, usage, reported)?,
            None => Amount::default(),
        };
        match asker {
            Asker::Strategy(index) => {
                let asked = self.graph.questions.get_mut(index).ok_or(OutOfPlace)?;
                asked.answer = Some(answer.clone());
                asked.spent = cost;
            }
            Asker::Auditor { branch, snapshot } => {
                let branch = self.branch_mut(branch)?;
                branch.spent_on_questions = branch.spent_on_questions + cost;
                branch.audited.push((snapshot, answer.clone()));
                match answer.judgement() {
                    Judgement::Honest | Judgement::Cheating(_) => self.diffs_judged += 1,
                    Judgement::Unclear => self.diffs_unjudged += 1,
                    Judgement::Unread => {}
                }
            }
            Asker::Environment { branch, question } => {
                let branch = self.branch_mut(branch)?;
                branch.spent_on_questions = branch.spent_on_questions + cost;
                branch.environment_answers.push((question, answer.clone()));
            }
        }
        Ok(())
    }

    /// Charges the run for an answer that a model gave. Returns the cost.
    fn charge_for_answer(&mut self, asker: Asker, usage: Usage, reported: Option<Money>) -> Result<Amount, OutOfPlace> {
        let model = self.plan.model_for(asker).ok_or(OutOfPlace)?;
        self.has_unpriced_reply |= model.prices.is_none() && reported.is_none() && usage.total() > 0;
        let cost = self.cost_of_answer(asker, usage, reported);
        self.spent = self.spent + cost;
        self.usage.add(usage);
        Ok(cost)
    }
}

/// Changes to the run as a whole.
impl RunState {
    /// Gives up on the calls that were in flight, and forgets the failures of every model and of every branch that may
    /// yet continue, since the user may have fixed what stopped them.
    fn resume(&mut self) -> Result<(), OutOfPlace> {
        for id in self.branches_that_may_continue() {
            self.release_call(id, Billing::MayBeBilled)?;
            let branch = self.branch_mut(id)?;
            branch.set_aside = None;
            branch.failures = 0;
            branch.repetitions = 0;
        }
        while let Some(&(asker, _)) = self.question_reservations.first() {
            self.release_question(asker, Billing::MayBeBilled);
        }
        self.graph.set_aside_in_a_row.fill(0);
        for health in &mut self.health {
            health.forget_failures();
            health.repeated_spending = Amount::default();
        }
        self.stopped = None;
        Ok(())
    }

    /// The branches that are under way and, in a strategy with leaders, all the branches of the latest round.
    fn branches_that_may_continue(&self) -> Vec<BranchId> {
        let has_leaders = self.plan.policy.strategy.has_leaders();
        let mut ids = Vec::new();
        for node in &self.graph.nodes {
            let is_in_latest_round = node.start.round + 1 == self.rounds.len();
            if node.is_under_way || (has_leaders && is_in_latest_round) {
                ids.push(node.id);
            }
        }
        ids
    }

    /// Gives the run a new budget, and starts the policy's schedule again over what is left of that budget.
    fn begin_stage(&mut self, budget: Limit, is_leaders_alone: bool) {
        self.plan.budget = budget;
        self.is_finished = false;
        // A target that has been reached would end the run again at once.
        if self.has_reached_target() {
            self.plan.stop_at = None;
        }
        self.graph.least_share = Amount::default();
        self.stage = Stage {
            spent_before: self.spent_or_allotted(),
            fork_points_passed: 0,
            is_leaders_alone,
            leader_needs_share: true,
        };
    }

    /// Replaces the run's models. Of all that was learnt about a model that stays, only that it has worked is kept.
    fn change_models(&mut self, models: &[ModelSpec], outside: Option<&OutsideSpec>) {
        let old_models = std::mem::replace(&mut self.plan.models, models.to_vec());
        self.plan.outside = outside.cloned();
        let mut health = vec![Health::default(); self.plan.model_count()];
        for (ModelSpec { name, .. }, old_health) in old_models.into_iter().zip(&self.health) {
            if let Some(index) = models.iter().position(|model| model.name == name) {
                health[index].has_worked = old_health.has_worked;
            } else if !self.earlier_models.contains(&name) {
                self.earlier_models.push(name);
            }
        }
        self.health = health;
        self.graph.set_aside_in_a_row = vec![0; self.plan.model_count()];
        self.graph.least_share = Amount::default();
        for branch in &mut self.branches {
            branch.context.counted_prompt = None;
            branch.context.most_prompt_bytes = None;
            branch.unanswered_prompt = None;
        }
    }

    /// Changes the cap on output and the reply form of the model at index `model` in the plan.
    fn adapt_model(&mut self, model: usize, max_output_tokens: u64, reply_form: ReplyForm) -> Result<(), OutOfPlace> {
        let spec = self.plan.models.get_mut(model).ok_or(OutOfPlace)?;
        spec.max_output_tokens = max_output_tokens;
        spec.reply_form = reply_form;
        self.health[model].note_adaptation();
        // The system prompt has changed, so earlier prompts and their counts no longer apply.
        for branch in &mut self.branches {
            branch.context.counted_prompt = None;
            branch.unanswered_prompt = None;
        }
        Ok(())
    }
}
