//! What each event does to a run's state.

use std::time::Duration;

use jiff::Timestamp;

use super::graph::displaces;
use super::state::Stage;
use super::{
    Amount, Answer, Asker, Branch, BranchId, ContextKind, Event, Exchange, Failure, Health, Judgement, OutsideSpec,
    PendingReply, Rejection, RunState, SubmissionId, TokenCounts, Turn, WINDOW_TURNS, Waste,
};
use crate::common::Error;
use crate::model::{ModelSpec, Money, Usage};

impl RunState {
    /// Moves the run's clock on, for an event that may be applied next.
    ///
    /// The clock stands still while no process drives the run, and while the machine sleeps.
    pub(super) fn advance(&mut self, time: Timestamp, asleep_ms: u64, event: &Event) {
        let (last_time, mut elapsed) = self.last_event;
        if !matches!(event, Event::Started { .. } | Event::Resumed) {
            let passed = Duration::try_from(time.duration_since(last_time)).unwrap_or_default();
            elapsed += passed.saturating_sub(Duration::from_millis(asleep_ms));
        }
        self.next_event = (time, elapsed);
        self.spent.milliseconds = elapsed.as_millis() as u64;
    }

    /// Returns nothing if the event is out of place. Its own branch must exist.
    pub(super) fn apply(&mut self, event: &Event) -> Option<()> {
        self.last_event = self.next_event;
        let now = self.spent.milliseconds;
        match event {
            Event::Started { .. } => {}
            Event::Resumed => self.resume()?,
            Event::Extended { budget, is_leaders_alone, out } => {
                (self.plan.budget, self.plan.out, self.is_finished) = (*budget, out.clone(), false);
                if self.has_reached_target() {
                    self.plan.stop_at = None;
                }
                self.graph.least_share = Amount::default();
                let spent_before = self.promised();
                self.stage = Stage {
                    spent_before,
                    fork_points_passed: 0,
                    is_leaders_alone: *is_leaders_alone,
                    owes_share: true,
                };
            }
            Event::TargetChanged { stop_at, out } => {
                (self.plan.stop_at, self.plan.out, self.is_finished) = (Some(*stop_at), out.clone(), false);
            }
            Event::ModelsChanged { models, outside } => self.change_models(models, outside.as_ref()),
            Event::Adapted { model, max_output_tokens, reply_form, .. } => {
                let spec = self.plan.models.get_mut(*model)?;
                (spec.max_output_tokens, spec.reply_form) = (*max_output_tokens, *reply_form);
                self.health[*model].note_adaptation();
                // The system prompt has changed.
                for branch in &mut self.branches {
                    (branch.context.counted_prompt, branch.unanswered_prompt) = (None, None);
                }
            }
            Event::VersionsChanged { versions } => self.later_versions = Some(versions.clone()),
            Event::Executed { places } => {
                for (place, more) in places {
                    let count = self.executions.entry(place.clone()).or_default();
                    *count = count.saturating_add(*more);
                }
            }
            Event::Hinted { text } => self.hints.push(text.clone()),
            Event::Decided { shown, decisions } => self.apply_decisions(*shown, decisions)?,
            Event::Asking { asker, amount, .. } => self.asking.push((*asker, *amount)),
            Event::AskFailed { asker, may_be_billed, .. } => self.release_question(*asker, *may_be_billed),
            Event::Answered { asker, answer, usage, reported_cost } => {
                self.take_answer(*asker, answer, *usage, *reported_cost)?
            }
            Event::Reserved { branch, amount, prompt } => {
                let adaptations = self.health_of(*branch).adaptations;
                let branch = self.branch_mut(*branch)?;
                (branch.reserved, branch.last_reserved) = (*amount, *amount);
                (branch.turn_began, branch.adaptations) = (now, adaptations);
                branch.unanswered_prompt = *prompt;
            }
            Event::CallFailed { branch, may_be_billed, most_prompt_bytes, .. } => {
                let unconfirmed = self.release(*branch, *may_be_billed)?;
                let model = self.model_place(*branch);
                let health = &mut self.health[model];
                // Once a model has worked, a lost reply is an outage, which has its own limits.
                if *may_be_billed && !health.has_worked {
                    let failure = Failure { waste: None, reply: None, cost: unconfirmed, usage: Usage::default() };
                    health.note_failure(failure, health.adaptations);
                }
                let branch = self.branch_mut(*branch)?;
                branch.context.most_prompt_bytes = most_prompt_bytes.or(branch.context.most_prompt_bytes);
                branch.unanswered_prompt = None;
            }
            Event::Replied { branch, text, ending, usage, reported_cost, rules, capped } => {
                // Another model would count differently.
                let is_counted = !usage.estimated && self.plan.models.len() == 1;
                let cost = self.settle(*branch, *usage, *reported_cost)?;
                let branch = self.branch_mut(*branch)?;
                let record_room = capped.map(|request| request.record_room);
                branch.pending = Some(PendingReply {
                    text: *text,
                    ending: *ending,
                    rules: *rules,
                    usage: *usage,
                    cost,
                    record_room,
                });
                if let Some(request) = capped
                    && !usage.estimated
                {
                    branch.context.last_count = Some(TokenCounts { own: request.tokens, servers: usage.input });
                }
                branch.context.counted_prompt = is_counted.then_some(usage.input);
            }
            Event::Summarised { branch, summary, turns, ending, usage, reported_cost } => {
                let cost = self.settle(*branch, *usage, *reported_cost)?;
                let context = &mut self.branch_mut(*branch)?.context;
                context.history.drain(..context.history.len().min(*turns));
                (context.summary, context.counted_prompt) = (Some(*summary), None);
                let Some(rejection) = Rejection::of_summary(*ending) else { return Some(()) };
                self.count(rejection);
                self.wasted = self.wasted + cost;
            }
            Event::Reported { branch, bill, conversation } => {
                let branch = self.charge(*branch, bill.amount(), bill.usage)?;
                branch.context.conversation = conversation.clone().or(branch.context.conversation.take());
            }
            Event::Stepped { branch, step } => self.branch_mut(*branch)?.recorded_steps.push_back(step.clone()),
            Event::Acted { branch, turn } => self.apply_turn(*branch, turn)?,
            Event::SetAside { branch, kind, cause, hint } => {
                let error = hint.iter().fold(Error::new(*kind, cause), Error::with_hint);
                self.branch_mut(*branch)?.set_aside = Some(error);
            }
            Event::Stopped { reason } => self.stopped = Some(reason.clone()),
            Event::Finished => self.is_finished = true,
        }
        Some(())
    }

    /// Every branch that may yet go on gets a fresh start, since the user may have mended what stopped it.
    fn resume(&mut self) -> Option<()> {
        let is_contender =
            |branch: &Branch| self.plan.policy.strategy.has_leaders() && branch.start.round + 1 == self.rounds.len();
        let open = self
            .branches
            .iter()
            .zip(&self.graph.nodes)
            .filter(|(branch, node)| node.is_under_way || is_contender(branch));
        for id in Vec::from_iter(open.map(|(branch, _)| branch.id)) {
            self.release(id, true)?;
            let branch = self.branch_mut(id)?;
            (branch.set_aside, branch.failures, branch.repetitions) = (None, 0, 0);
        }
        while let Some(&(asker, _)) = self.asking.first() {
            self.release_question(asker, true);
        }
        self.graph.set_aside_in_a_row.fill(0);
        for health in &mut self.health {
            health.forget_failures();
            health.repeated_spending = Amount::default();
        }
        self.stopped = None;
        Some(())
    }

    fn change_models(&mut self, models: &[ModelSpec], outside: Option<&OutsideSpec>) {
        let earlier = std::mem::replace(&mut self.plan.models, models.to_vec());
        self.plan.outside = outside.cloned();
        let mut health = vec![Health::default(); self.plan.model_places()];
        for (ModelSpec { name, .. }, record) in earlier.into_iter().zip(&self.health) {
            match models.iter().position(|model| model.name == name) {
                Some(place) => health[place].has_worked = record.has_worked,
                None if self.earlier_models.contains(&name) => {}
                None => self.earlier_models.push(name),
            }
        }
        self.health = health;
        self.graph.set_aside_in_a_row = vec![0; self.plan.model_places()];
        self.graph.least_share = Amount::default();
        for branch in &mut self.branches {
            (branch.context.counted_prompt, branch.context.most_prompt_bytes) = (None, None);
            branch.unanswered_prompt = None;
        }
    }

    /// Ends a call whose reply never came, which uses no turn. Returns what it may have cost.
    fn release(&mut self, branch: BranchId, may_be_billed: bool) -> Option<Amount> {
        let reserved = std::mem::take(&mut self.branch_mut(branch)?.reserved);
        let cost = if may_be_billed { Amount { turns: 0, ..reserved } } else { Amount::default() };
        self.unconfirmed = self.unconfirmed + cost;
        Some(cost)
    }

    fn release_question(&mut self, asker: Asker, may_be_billed: bool) {
        let Some(place) = self.asking.iter().position(|(other, _)| *other == asker) else { return };
        let (_, reserved) = self.asking.swap_remove(place);
        if may_be_billed {
            self.unconfirmed = self.unconfirmed + Amount { turns: 0, ..reserved };
        }
    }

    fn take_answer(
        &mut self,
        asker: Asker,
        answer: &Answer,
        usage: Option<Usage>,
        reported: Option<Money>,
    ) -> Option<()> {
        self.release_question(asker, false);
        let mut cost = Amount::default();
        if let Some(usage) = usage {
            let model = self.plan.model_for(asker)?;
            cost = self.cost_of_answer(asker, usage, reported);
            self.has_unpriced_reply |= model.prices.is_none() && reported.is_none() && usage.total() > 0;
            self.spent = self.spent + cost;
            self.usage.add(usage);
        }
        match asker {
            Asker::Strategy(place) => {
                let inquiry = self.graph.inquiries.get_mut(place)?;
                (inquiry.answer, inquiry.spent) = (Some(answer.clone()), cost);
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
        Some(())
    }

    /// Charges a branch for a reply, and returns the cost.
    fn settle(&mut self, id: BranchId, usage: Usage, reported: Option<Money>) -> Option<Amount> {
        let (cost, model) = (self.cost_of(id, usage, reported), self.model_of(id));
        let is_unpriced = model.is_some_and(|model| model.prices.is_none()) && reported.is_none();
        let name = model.map(|model| model.name.as_str().into());
        self.has_unpriced_reply |= is_unpriced && usage.total() > 0;
        self.cap_tally.note(self.plan.prompt_cap, usage);
        self.charge(id, cost, usage)?.model_name = name;
        Some(cost)
    }

    fn charge(&mut self, id: BranchId, cost: Amount, usage: Usage) -> Option<&mut Branch> {
        self.spent = self.spent + cost;
        self.usage.add(usage);
        let branch = self.branch_mut(id)?;
        (branch.reserved, branch.spent) = (Amount::default(), branch.spent + cost);
        branch.unanswered_prompt = None;
        Some(branch)
    }

    fn count(&mut self, rejection: Rejection) {
        *self.rejections.entry(rejection).or_default() += 1;
    }

    fn apply_turn(&mut self, id: BranchId, turn: &Turn) -> Option<()> {
        let (goal, now) = (self.plan.goal, self.spent.milliseconds);
        let remembered = match (self.plan.context, self.plan.prompt_cap) {
            (ContextKind::State, _) => 0,
            (ContextKind::Window, None) => WINDOW_TURNS,
            // It shows as many as fit, and a turn has at least ten tokens.
            (ContextKind::Window, Some(cap)) => (cap / 10) as usize,
            _ => usize::MAX,
        };
        let keeps_transcript = self.plan.objects.context.is_some();
        let branch = self.branch_mut(id)?;
        let reply = branch.pending;
        if keeps_transcript && let Some(reply) = reply {
            let exchange = Exchange { observation: branch.context.observation, reply: reply.text };
            branch.context.transcript.push_back_mut(exchange);
        }
        let has_new_files = turn.workspace != branch.workspace
            || turn.scratch != branch.context.scratch.or(turn.scratch)
            || turn.tmp != branch.context.tmp;
        let earlier_submissions = branch.submissions.len();
        branch.apply(turn, goal, remembered);
        branch.last_turn_took = now.saturating_sub(branch.turn_began);
        let (best, (_, before)) = (branch.best_score(), self.last_progress);
        let min_gain = self.plan.policy.stagnation.map_or(0.0, |rule| rule.min_gain);
        let is_enough =
            best.zip(before).is_none_or(|(best, before)| goal.gain(best, before) >= min_gain * before.abs());
        if goal.prefers(best, before) && is_enough {
            self.last_progress = (self.spent, best);
        }
        for place in earlier_submissions..earlier_submissions + turn.submissions.len() {
            self.consider_for_best(SubmissionId { branch: id, place });
        }
        self.thrown_out.extend(turn.submissions.iter().filter(|it| it.thrown_out.is_some()).map(|it| (id, it.clone())));
        self.scorer_faults.extend(turn.submissions.iter().filter_map(|it| it.scorer_fault.clone()));
        if let Some(rejection) = turn.rejection {
            self.count(rejection);
        }
        if let Some(tool) = &turn.failed_tool {
            *self.failed_actions.entry(tool.clone()).or_default() += 1;
        }
        reply.map_or(Some(()), |reply| self.note_outcome(id, reply, turn, has_new_files))
    }

    fn consider_for_best(&mut self, id: SubmissionId) {
        let with_node =
            |id: Option<SubmissionId>| (self.submission_or_start(id), id.and_then(|id| self.place_of(id.branch)));
        if self.submission(id).score.is_some() && displaces(with_node(Some(id)), with_node(self.best), self.plan.goal) {
            self.best = Some(id);
        }
    }

    /// Keeps the counts of wasted turns that the breaker reads.
    fn note_outcome(&mut self, id: BranchId, reply: PendingReply, turn: &Turn, has_new_files: bool) -> Option<()> {
        let (place, model) = (self.place_of(id)?, self.model_place(id));
        let (branch, health) = (&mut self.branches[place], &mut self.health[model]);
        let cost = Amount { milliseconds: branch.last_turn_took, ..reply.cost };
        let failure = |waste| Failure { waste: Some(waste), reply: Some(reply.text), cost, usage: reply.usage };
        match turn.wasted() {
            None if turn.failed_tool.is_some() && !has_new_files && turn.submissions.is_empty() => {
                health.note_failed_command(failure(Waste::ActionFailed));
                return Some(());
            }
            None => {
                (branch.failures, branch.repetitions) = (0, 0);
                health.note_success();
                if has_new_files {
                    health.repeated_spending = Amount::default();
                }
                return Some(());
            }
            Some(Waste::Repeated) => {
                branch.repetitions += 1;
                health.repeated_spending = health.repeated_spending + cost;
            }
            Some(waste) => {
                branch.failures += 1;
                health.note_failure(failure(waste), branch.adaptations);
            }
        }
        self.wasted = self.wasted + cost;
        Some(())
    }
}
