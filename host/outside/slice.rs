//! A slice, which is the life of one process of an outside program: its prompt, its tool calls, the pause, and its
//! bill.

use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use super::Outside;
use super::process::{Invocation, Process};
use crate::agent::{self, CallSize, Reserve, ToolOutput};
use crate::common::{Error, Result};
use crate::journal::{Amount, Bill, Branch, BranchId, Conversation, Event, Journal, Measure, RunState};
use crate::mcp::{Answer, Call, Server};
use crate::model::{Role, usage_limit_in};

/// The turns of a slice while nothing is known yet of what a turn costs.
const FIRST_SLICE: u64 = 3;
/// Slices are this many times longer where no budget depends on their reports, since each pause costs a model call.
const UNMETERED_FACTOR: u64 = 5;
/// A program is stopped at this many calls after a pause. Earlier ones are only refused, since a reply may have
/// several.
pub(super) const MAX_CALLS_AFTER_PAUSE: u64 = 4;
const POLL_INTERVAL: Duration = Duration::from_millis(10);
const PAUSE: &str = "Pause now: call no tool, and reply with the one word `paused`. You will be asked to go on.";
const GO_ON: &str = "Go on with the task, through the tools. The work does not end when you say so.";

pub(super) struct Slice<'a> {
    outside: &'a Outside<'a>,
    journal: &'a Journal<'a>,
    id: BranchId,
    reserve: Reserve<'a>,
    conversation: Conversation,
    /// The conversation that this slice resumes or forks.
    earlier: Option<Conversation>,
    prompt: String,
    max_turns: u64,
    turns: u64,
    /// `None` until the program has been told to pause.
    calls_after_pause: Option<u64>,
    /// How many of the user's hints the program has been given.
    hints_sent: usize,
    /// Whether the environment has emptied the context, which ends the conversation.
    is_flushed: bool,
}

/// How a slice has ended.
pub(super) enum SliceOutcome {
    TookTurns,
    /// The program failed before its first turn, with this cause.
    FailedToStart(String),
}

/// How many turns a slice may take, if a budget in tokens or money allows at most `usual`.
///
/// It is half of what seems to fit the branch's share, so that the last slices are short.
fn turns_that_fit(state: &RunState, id: BranchId, conversation: &Conversation, usual: u64) -> u64 {
    let share_left = state.branch(id).share.less(state.spent_by(id));
    let fitting_in = |measure| {
        let left = share_left.get(measure)?;
        let turn_cost = conversation.turn_cost.get(measure);
        let turns = left.checked_div(2 * turn_cost).unwrap_or(FIRST_SLICE);
        Some(turns.clamp(1, usual))
    };
    let fitting = [Measure::Tokens, Measure::Nanodollars].into_iter().filter_map(fitting_in);
    fitting.min().unwrap_or(usual * UNMETERED_FACTOR)
}

/// The conversation for a branch's next slice: `earlier` if that is the branch's own, a fork of it, or a new one.
fn conversation_for(branch: &Branch, earlier: Option<&Conversation>) -> Conversation {
    let new_id = uuid::Uuid::new_v4().to_string();
    match earlier {
        Some(own) if own.owner == branch.id => own.clone(),
        Some(parent) => Conversation { id: new_id, owner: branch.id, ..parent.clone() },
        None => {
            // A conversation that is not resumed still tells what a turn costs.
            let turn_cost = branch.context.conversation.as_ref().map(|old| old.turn_cost).unwrap_or_default();
            Conversation { id: new_id, owner: branch.id, total: Bill::default(), turn_cost }
        }
    }
}

impl<'a> Slice<'a> {
    /// Prepares a slice, and reserves its first turn. Returns `None` if that turn does not fit the budget.
    pub fn begin(
        outside: &'a Outside<'a>,
        journal: &'a Journal<'a>,
        id: BranchId,
        reserve: Reserve<'a>,
        starts_afresh: bool,
    ) -> Result<Option<Self>> {
        let state = journal.state();
        let branch = state.branch(id).clone();
        let guidance = state.guidance(id);
        let hints_sent = state.hints.len();
        let can_resume = !starts_afresh && outside.profile.resume.is_some();
        let earlier = if can_resume { branch.context.conversation.clone() } else { None };
        let conversation = conversation_for(&branch, earlier.as_ref());
        let max_turns = turns_that_fit(&state, id, &conversation, outside.profile.slice);
        drop(state);

        let prompt = match earlier {
            Some(_) => format!("{GO_ON}\n\n{}", outside.agent.branch_status(&branch, &guidance)?),
            None => outside.agent.briefing(&branch, &guidance)?,
        };
        let stored_prompt = agent::store_prompt(outside.store, &[(Role::User, prompt.clone())])?;
        let slice = Self {
            outside,
            journal,
            id,
            reserve,
            conversation,
            earlier,
            prompt,
            max_turns,
            turns: 0,
            calls_after_pause: None,
            hints_sent,
            is_flushed: false,
        };
        let fits_budget = reserve(slice.turn_reservation(), Some(stored_prompt))?;
        Ok(fits_budget.then_some(slice))
    }

    fn turn_reservation(&self) -> Amount {
        CallSize::UNKNOWN.most + self.conversation.turn_cost
    }

    /// Starts the program, answers its calls until it ends or must be stopped, and journals what it has used.
    pub fn run(mut self) -> Result<SliceOutcome> {
        let Outside { agent, profile, spec, host, cancel, .. } = self.outside;
        let (arguments, parent) = match &self.earlier {
            Some(own) if own.owner == self.id => (profile.resume.as_ref(), ""),
            Some(parent) => (profile.fork.as_ref(), parent.id.as_str()),
            None => (Some(&profile.start), ""),
        };
        let arguments =
            arguments.ok_or_else(|| Error::invalid(format!("the profile of {} has no `fork`", spec.name)))?;
        let (sender, calls) = mpsc::channel();
        let server = Server::new(agent.tools(), None, cancel.clone(), move |call| drop(sender.send(call)));
        let invocation = Invocation { arguments, conversation: &self.conversation.id, parent, prompt: &self.prompt };
        let mut process = Process::start(self.outside, invocation, server)?;

        let served = self.serve(&mut process, &calls);
        process.stop();
        let final_output = process.final_output(&host.secrets);
        let is_at_limit = usage_limit_in(&final_output, &jiff::Zoned::now()).is_some_and(|limit| limit.has_end());
        let failure = match &served {
            Err(_) => None,
            Ok(_) if self.turns > 0 => None,
            Ok(Some(failure)) => Some(failure.as_str()),
            Ok(None) if is_at_limit => Some("stopped"),
            Ok(None) if !process.link.was_used() => Some("ended without connecting to our MCP server"),
            Ok(None) => None,
        };
        let failure = failure.map(|failure| format!("{} {failure}: {final_output}", spec.name));
        // An empty turn is counted, so that a program which only talks still uses up a budget in turns.
        if served.is_ok() && failure.is_none() && self.turns == 0 {
            self.take_turn(None)?;
        }
        // The usage is journalled even if serving has failed.
        let recorded = self.record_usage(&process.usage_report(profile));
        served?;
        recorded?;
        Ok(failure.map_or(SliceOutcome::TookTurns, SliceOutcome::FailedToStart))
    }

    /// Answers tool calls until the program ends, times out or will not pause. Returns how it failed, if it did.
    fn serve(&mut self, process: &mut Process, calls: &Receiver<Call>) -> Result<Option<String>> {
        let mut last_heard = Instant::now();
        loop {
            self.outside.cancel.check()?;
            if let Ok(call) = calls.recv_timeout(POLL_INTERVAL) {
                let Some(answer) = self.answer(&call)? else { return Ok(None) };
                call.answer(answer);
                last_heard = Instant::now();
            } else if let Some(status) = process.status()? {
                return Ok((!status.success()).then(|| format!("failed ({status})")));
            } else if last_heard.elapsed().as_secs_f64() > self.outside.spec.timeout_seconds {
                return Ok(Some("called no tool within --request-timeout".into()));
            }
        }
    }

    /// Takes a tool call as a turn, and tells the program to pause if that turn was the slice's last.
    ///
    /// Returns `None` if the program keeps calling tools although it has been told to pause.
    fn answer(&mut self, call: &Call) -> Result<Option<Answer>> {
        if let Some(count) = &mut self.calls_after_pause {
            *count += 1;
            let refusal = Answer { text: format!("This call was not run. {PAUSE}"), is_error: true, data: None };
            return Ok((*count < MAX_CALLS_AFTER_PAUSE).then_some(refusal));
        }
        let ToolOutput { mut text, is_failure: is_error } = self.take_turn(Some(call))?;
        self.journal.take_hints()?;
        for hint in self.journal.state().hints.iter().skip(self.hints_sent) {
            text += &format!("\n\nAdvice from the user: {hint}");
            self.hints_sent += 1;
        }
        if self.is_flushed {
            text = "Done.".into();
        }
        if self.is_flushed || self.turns >= self.max_turns || !(self.reserve)(self.turn_reservation(), None)? {
            self.calls_after_pause = Some(0);
            text += &format!("\n\n{PAUSE}");
        }
        Ok(Some(Answer { text, is_error, data: None }))
    }

    fn take_turn(&mut self, call: Option<&Call>) -> Result<ToolOutput> {
        // By now the program has saved the conversation, so a resumed run can go on with it.
        let first_report = (self.turns == 0).then(|| self.report(Bill::default(), true));
        self.turns += 1;
        let call = call.map(|call| (call.tool.as_str(), call.arguments.clone()));
        let result = self.outside.agent.take_call(self.journal, self.id, call, first_report)?;
        self.is_flushed = self.journal.state().branch(self.id).context.conversation.is_none();
        Ok(result)
    }

    /// The event for a bill. If `can_resume`, it names the conversation, so that the next slice goes on with it.
    fn report(&self, bill: Bill, can_resume: bool) -> Event {
        Event::Reported { branch: self.id, bill, conversation: can_resume.then(|| self.conversation.clone()) }
    }

    /// Journals what the process has used, by its own report or else by an estimate.
    ///
    /// Fails if a budget depends on the usage and it cannot be known.
    fn record_usage(&mut self, report: &str) -> Result<()> {
        let Outside { profile, spec, .. } = self.outside;
        let reported = profile.usage.read(report);
        let mut bill = match reported {
            Some(total) if profile.usage.cumulative => total.less(self.conversation.total),
            Some(bill) => bill,
            None => Bill::estimated(self.conversation.turn_cost, self.turns),
        };
        // A later total makes up for a wrong estimate.
        self.conversation.total = self.conversation.total.plus(bill);
        if reported.is_some()
            && let Some(prices) = &spec.prices
        {
            bill.nanodollars = prices.cost(&bill.usage).0;
        }
        if self.turns > 0 && bill.amount() != Amount::default() {
            self.conversation.turn_cost = Amount::from_fn(|measure| bill.amount().get(measure).div_ceil(self.turns));
        }

        let is_resumed = self.earlier.as_ref().is_some_and(|earlier| earlier.id == self.conversation.id);
        let can_resume = (self.turns > 0 || is_resumed) && !self.is_flushed;
        self.journal.record(self.report(bill, can_resume))?;
        if self.turns == 0 { Ok(()) } else { self.check_usage_is_known(reported) }
    }

    /// Fails if the run has a budget in a measure that the program does not report.
    fn check_usage_is_known(&self, reported: Option<Bill>) -> Result<()> {
        let Outside { profile, spec, .. } = self.outside;
        let budget = self.journal.state().plan.budget;
        let turn_cost = self.conversation.turn_cost;
        let unreported = |what: &str, hint: &str| {
            Error::failed(format!("{} reported no {what}, so the budget cannot be kept", spec.name)).with_hint(hint)
        };

        let needs_tokens = budget.tokens.is_some() || (budget.nanodollars.is_some() && spec.prices.is_some());
        if needs_tokens {
            let see_profile = "see [usage] in its profile, or start a run with a budget in turns or hours";
            if turn_cost.tokens == 0 {
                return Err(unreported("tokens", see_profile));
            }
            if let Some(kind) = reported.and_then(|bill| profile.usage.missing_token_kind(bill)) {
                return Err(unreported(&format!("`{kind}` tokens"), see_profile));
            }
        }
        let needs_cost = budget.nanodollars.is_some() && spec.prices.is_none();
        if needs_cost && turn_cost.nanodollars == 0 {
            return Err(unreported("cost", "start a run with --price, or with a budget in another measure"));
        }
        Ok(())
    }
}
