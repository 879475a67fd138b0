//! Does one job, on that job's thread: a branch's turns until its share is spent, or the answering of a question.
//!
//! One turn goes like this, and `journal/fold.rs` says what each of its events does to the run's state:
//!
//! 1. [`Workers::take_turns`] calls [`Driver::take_turn`], and the driver builds the prompt.
//! 2. The driver calls back [`Workers::reserve`], which journals `Reserved` if the call fits the budget.
//! 3. The driver calls the model, and journals `Replied`.
//! 4. The driver carries out the reply's actions, and journals `Acted`.
//!
//! The job ends when a reservation is refused. A job returns nothing, since all that it has done is in the journal.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::needed_files::needed_files;
use super::strategies::Strategy;
use crate::agent::{Agent, Reserve, breaker};
use crate::analysis;
use crate::common::{Cancel, Error, ErrorKind, Result};
use crate::journal::{Amount, Answer, Asker, BranchId, Event, Job, Journal, Question, RunState};
use crate::store::Blob;

/// Takes a branch's turns. It is our own [`Agent`], or an outside agent program.
pub(crate) trait Driver: Sync {
    /// Takes the branch's next turn, calling `reserve` before each call to a model.
    ///
    /// Returns false if the branch is to take no more turns, because `reserve` refused or the branch has been set
    /// aside.
    fn take_turn(&self, journal: &Journal<'_>, branch: BranchId, reserve: Reserve<'_>) -> Result<bool>;

    /// The agent that carries out the actions, and that answers the strategy's questions.
    fn agent(&self) -> &Agent<'_>;
}

impl Driver for Agent<'_> {
    fn take_turn(&self, journal: &Journal<'_>, branch: BranchId, reserve: Reserve<'_>) -> Result<bool> {
        Agent::take_turn(self, journal, branch, reserve)
    }

    fn agent(&self) -> &Agent<'_> {
        self
    }
}

/// What the threads of one run share.
pub(super) struct Workers<'a> {
    journal: &'a Journal<'a>,
    driver: &'a dyn Driver,
    strategy: &'a dyn Strategy,
    cancel: &'a Cancel,
    /// The run is ending. Branches finish the turn that is being paid for, and start no other.
    must_stop: AtomicBool,
    /// The indices of the models whose servers have failed since the run last had no job under way.
    failed_models: Mutex<BTreeSet<usize>>,
}

impl<'a> Workers<'a> {
    pub fn new(
        journal: &'a Journal<'a>,
        driver: &'a dyn Driver,
        strategy: &'a dyn Strategy,
        cancel: &'a Cancel,
    ) -> Self {
        Self { journal, driver, strategy, cancel, must_stop: false.into(), failed_models: Mutex::default() }
    }

    /// Tells all jobs to end after the turn that they are in.
    pub fn stop(&self) {
        self.must_stop.store(true, Relaxed);
    }

    pub fn are_stopping(&self) -> bool {
        self.must_stop.load(Relaxed)
    }

    /// Gives every model another chance, since an outage may be over.
    pub fn forget_failed_models(&self) {
        self.failed_models.lock().clear();
    }

    /// Does a job to its end. An error stops the other jobs too.
    pub fn run(&self, job: Job) -> Result<()> {
        let result = match job {
            Job::Branch(index) => self.run_branch(index),
            Job::Question(index) => self.answer_question(index),
        };
        if result.is_err() {
            self.stop();
        }
        result
    }

    /// Takes a branch's turns. If only the branch's model fails, the branch is set aside and the run continues.
    fn run_branch(&self, index: usize) -> Result<()> {
        let branch = self.journal.state().branches[index].id;
        if self.journal.state().branch(branch).set_aside.is_some() {
            return Ok(());
        }
        match self.take_turns(branch) {
            Err(error) if self.can_continue_without_model(branch, &error) => {
                self.journal.record(Event::set_aside(branch, &error))
            }
            result => result,
        }
    }

    /// Takes turns until the driver says that the branch is to take no more.
    fn take_turns(&self, branch: BranchId) -> Result<()> {
        let reserve = |amount, prompt| self.reserve(branch, amount, prompt);
        loop {
            self.journal.take_hints()?;
            if !self.driver.take_turn(self.journal, branch, &reserve)? {
                return Ok(());
            }
        }
    }

    /// Journals a reservation for a branch's next call, and returns true, if the call may be made.
    ///
    /// If it is the breaker that forbids the call, the branch is also set aside.
    fn reserve(&self, branch: BranchId, amount: Amount, prompt: Option<Blob>) -> Result<bool> {
        self.cancel.check()?;
        let mut breaker_explanation = None;
        // The test runs under the journal's lock, so two branches cannot both take the last of the budget.
        let is_reserved = self.journal.record_if(Event::Reserved { branch, amount, prompt }, |state| {
            if self.are_stopping() || !has_room_for_call(state, branch, amount) || self.strategy.interrupts(state) {
                return false;
            }
            if let Some(trip) = breaker::trip(state, branch) {
                breaker_explanation = Some(breaker::explain(state, branch, trip, self.journal.store()));
                return false;
            }
            true
        })?;
        if let Some(explanation) = breaker_explanation {
            let event = Event::set_aside(branch, &explanation?);
            self.journal.record_if(event, |state| state.branch(branch).set_aside.is_none())?;
        }
        Ok(is_reserved)
    }

    /// Whether an error is about this branch's model alone, and the run has another model that has not failed. In a
    /// strategy with leaders, this also notes the model as failed.
    fn can_continue_without_model(&self, branch: BranchId, error: &Error) -> bool {
        use ErrorKind::{Access, Refused, Unavailable, UsageLimit};
        if !matches!(error.kind(), Access | UsageLimit | Unavailable | Refused) {
            return false;
        }
        let state = self.journal.state();
        let mut failed = self.failed_models.lock();
        // Once the branch has its reply, only the auditor calls a model, and every branch needs the auditor.
        if state.branch(branch).pending.is_some() {
            return false;
        }
        // Without leaders, some job is nearly always under way, so `failed_models` would never be cleared. The graph
        // counts each model's failures instead.
        if !state.plan.policy.strategy.has_leaders() {
            return state.plan.model_count() > 1;
        }
        failed.insert(state.model_index(branch));
        failed.len() < state.plan.model_count()
    }

    /// Finds the answer to one of the strategy's questions, and journals it.
    fn answer_question(&self, index: usize) -> Result<()> {
        let agent = self.driver.agent();
        let asker = Asker::Strategy(index);
        let state = self.journal.state();
        let asked = &state.graph.questions[index];
        // A resumed run may have the answer already.
        if asked.answer.is_some() {
            return Ok(());
        }
        let question = asked.question.clone();
        let share = asked.share;
        drop(state);

        self.cancel.check()?;
        let answer = match question {
            Question::Model { instructions, text, shown_files } => {
                self.journal.take_hints()?;
                let hints = self.journal.state().hints.clone();
                let messages = agent.consultation(&instructions, &text, shown_files, &hints)?;
                // `consult` journals the call and its answer itself.
                agent.consult(self.journal, asker, messages, share)?;
                return Ok(());
            }
            Question::Basins(programs) => {
                let task_runner = agent.task_runner();
                Answer::Basins(analysis::basins_of(task_runner.store, &programs, task_runner.executor.jobs())?)
            }
            Question::NeededFiles(id) => {
                let submission = self.journal.state().submission(id).clone();
                let start = self.journal.state().plan.start.snapshot;
                Answer::Files(needed_files(agent.task_runner(), &submission, start)?)
            }
        };
        self.journal.record(Event::Answered { asker, answer, usage: None, reported_cost: None })
    }
}

/// Whether a branch still has work to do, and both its share and the run's budget have room for this call.
fn has_room_for_call(state: &RunState, id: BranchId, call: Amount) -> bool {
    let branch = state.branch(id);
    let needed = state.plan.room_for_turn(call);
    // A turn may begin as long as any of the share's time is left.
    let fits_share = branch.share.allows(state.spent_by(id) + needed.with_least_time());
    // The run's time must last for a turn like the last, since a turn that is cut short would be paid for in vain.
    let whole_turn = Amount { milliseconds: branch.last_turn_took.max(1), ..needed };
    let fits_budget = state.plan.budget.allows(state.spent_or_reserved() + whole_turn);
    fits_share && fits_budget && !branch.is_done() && !state.has_reached_target()
}
