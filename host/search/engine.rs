//! The engine: the loop that drives a run.
//!
//! 1. It asks the strategy for decisions until the strategy has none, and journals them as a `Decided` event. Applying
//!    that event creates the branches (`RunState::start_branch` in `journal/apply_decisions.rs`) and the *jobs*. A job
//!    is a branch's turns, or a question.
//! 2. It gives each new job a thread, which runs [`Workers::run`].
//! 3. It waits for the *oldest* job, and shows the strategy that job's result. So the order of results never depends on
//!    load.
//!
//! The run is finished when the strategy decides nothing and no job is under way.

use std::collections::VecDeque;
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::Instant;

use super::policy::check_policy;
use super::strategies::{self, ObjectStrategy, Strategy};
use super::view::View;
use super::worker::{Driver, Workers};
use crate::common::{Cancel, Error, ErrorKind, Object, Result};
use crate::journal::{BranchId, Decision, Event, Files, Journal, RunState, StrategyKind};

/// The thread of one job.
type JobThread<'scope> = ScopedJoinHandle<'scope, Result<()>>;

/// Drives a run to its end, and journals how it ended. After an error, the run can be resumed.
///
/// `object` is the run's strategy, if that is a Python object. `cancel` must be this run's own, and the driver's work
/// must obey it, because it is what ends a budget in time.
pub(crate) fn drive(
    journal: &Journal<'_>,
    driver: &dyn Driver,
    object: Option<&Object>,
    cancel: &Cancel,
) -> Result<()> {
    if journal.state().is_finished {
        return Ok(());
    }
    if let Some(time) = journal.state().time_left() {
        cancel.cancel_after(time);
    }
    let object = object.map(|object| ObjectStrategy::new(object, cancel));
    let strategy: &dyn Strategy = match &object {
        Some(object) => object,
        None => strategies::of(&journal.state().plan.policy)
            .ok_or_else(|| Error::invalid("the run's strategy is a Python object, which has not been given"))?,
    };
    let workers = Workers::new(journal, driver, strategy, cancel);
    match search(journal, strategy, &workers) {
        Ok(()) => journal.record(Event::Finished),
        // The budget in time has run out, which is a normal end.
        Err(error) if error.kind() == ErrorKind::Interrupted && cancel.is_overdue() => journal.record(Event::Finished),
        Err(error) => {
            // If the store cannot be written, this fails too. The first error is still the one to report.
            let _ = journal.record(Event::Stopped { reason: error.to_string() });
            Err(error)
        }
    }
}

/// Runs the search, and returns once every thread has ended. Of several errors, the first that was seen is returned.
fn search(journal: &Journal<'_>, strategy: &dyn Strategy, workers: &Workers<'_>) -> Result<()> {
    // The journal may have come from someone else.
    check_policy(&journal.state().plan.policy).map_err(|error| error.about("the run's policy"))?;
    thread::scope(|scope| {
        let mut threads = VecDeque::new();
        let mut result = run_jobs(journal, strategy, workers, scope, &mut threads);
        workers.stop();
        for thread in threads {
            let job_result = join(thread);
            result = result.and(job_result);
        }
        result
    })
}

/// The engine's loop. `threads` has one thread for each job under way, oldest first, and may have some left at the end.
fn run_jobs<'scope>(
    journal: &Journal<'_>,
    strategy: &dyn Strategy,
    workers: &'scope Workers<'_>,
    scope: &'scope Scope<'scope, '_>,
    threads: &mut VecDeque<JobThread<'scope>>,
) -> Result<()> {
    while !journal.state().has_reached_target() {
        while let Some(event) = next_decisions(journal, strategy)? {
            // Recording the event also applies it, which creates the new branches and their jobs.
            journal.record(event)?;
        }

        // In a resumed run, the new jobs include those that were under way when the run stopped.
        let new_jobs = Vec::from_iter(journal.state().graph.under_way.iter().skip(threads.len()).copied());
        for job in new_jobs {
            threads.push_back(scope.spawn(move || workers.run(job)));
        }

        let Some(oldest) = threads.pop_front() else {
            // The strategy has nothing left to do. That is an error only if all its models have failed.
            return View::of(&journal.state()).check_models();
        };
        join(oldest)?;
        // A job that was cut short is not shown, so that the job continues if the run is resumed.
        if workers.are_stopping() || journal.state().has_reached_target() {
            break;
        }
        journal.show_next_result();
        if threads.is_empty() {
            workers.forget_failed_models();
        }
    }
    Ok(())
}

/// Waits for a job, and passes on its panic if it had one.
fn join(thread: JobThread<'_>) -> Result<()> {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Calls [`decide`] on the journal's state, and logs how long the strategy took.
fn next_decisions(journal: &Journal<'_>, strategy: &dyn Strategy) -> Result<Option<Event>> {
    let state = journal.state();
    let began = Instant::now();
    let event = decide(&state, strategy)?;
    if event.is_some() {
        tracing::debug!(
            branches = state.branches.len(),
            microseconds = began.elapsed().as_micros(),
            "chose the next step"
        );
    }
    Ok(event)
}

/// Asks the strategy what to do now, and checks its answer. Returns the `Decided` event, or `None` if it only waits.
pub(super) fn decide(state: &RunState, strategy: &dyn Strategy) -> Result<Option<Event>> {
    let view = View::of(state);
    let mut decisions = strategy.next(&view, &mut view.random())?;
    state.check_decisions(&decisions).map_err(|problem| wrong_decision(state, &problem))?;
    if state.plan.start.episode.is_some() && !state.plan.policy.strategy.has_leaders() {
        avoid_finished_episodes(state, &mut decisions);
    }
    if decisions.is_empty() {
        return Ok(None);
    }
    Ok(Some(Event::Decided { shown: state.graph.shown, decisions }))
}

/// The error for a decision that cannot be carried out. It is the user's mistake only if the strategy is their object.
fn wrong_decision(state: &RunState, problem: &str) -> Error {
    match &state.plan.objects.strategy {
        Some(name) => Error::invalid(format!("the strategy `{name}` has made a wrong decision: {problem}")),
        None => {
            Error::failed(format!("the strategy `{}` has made a wrong decision: {problem}", state.plan.policy.strategy))
        }
    }
}

/// Keeps new branches from continuing an episode that is over. If that episode is the best, the search ends with it.
/// Otherwise, a branch that would inherit the episode begins a new one.
fn avoid_finished_episodes(state: &RunState, decisions: &mut Vec<Decision>) {
    let best_episode = state.graph.best().and_then(|best| best.submission.episode.as_ref());
    // The tries of `sample` do not build on the best, unless that is the start. An object decides for itself.
    let builds_on_best = !matches!(state.plan.policy.strategy, StrategyKind::Sample | StrategyKind::Python)
        || state.graph.best().is_some_and(|best| best.id.is_none());
    if builds_on_best && best_episode.is_some_and(|episode| episode.is_done) {
        decisions.clear();
    }
    for decision in decisions {
        if let Decision::Start(new) = decision
            && state.new_branch(BranchId::FIRST, new).is_done()
        {
            new.parent = None;
            new.files = Files::Parent;
        }
    }
}
