//! Carries out a strategy's decisions, each job on a thread of its own, and shows it the results in a fixed order.

use std::collections::VecDeque;
use std::thread::{self, ScopedJoinHandle};
use std::time::Instant;

use super::policy::check_policy;
use super::strategies::{self, ObjectStrategy, Strategy};
use super::view::View;
use super::worker::{Driver, Workers};
use crate::common::{Cancel, Error, ErrorKind, Object, Result};
use crate::journal::{BranchId, Decision, Event, Files, Journal, RunState, StrategyKind};

/// Drives a run to its end. After an error, the run can be resumed.
///
/// `cancel` must be this run's own, and the one that its driver's work obeys: it is what ends a budget in hours.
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
        Err(error) if error.kind() == ErrorKind::Interrupted && cancel.is_overdue() => journal.record(Event::Finished),
        Err(error) => {
            // The error may be that the store cannot be written, and then it is still the one to report.
            let _ = journal.record(Event::Stopped { reason: error.to_string() });
            Err(error)
        }
    }
}

fn search(journal: &Journal<'_>, strategy: &dyn Strategy, workers: &Workers<'_>) -> Result<()> {
    // The journal may have come from someone else.
    check_policy(&journal.state().plan.policy).map_err(|error| error.about("the run's policy"))?;
    thread::scope(|scope| {
        // One for each job that is under way, oldest first.
        let mut threads = VecDeque::new();
        let mut steps = || {
            while !journal.state().has_reached_target() {
                while let Some(event) = next_decisions(journal, strategy)? {
                    journal.record(event)?;
                }
                let new_jobs = Vec::from_iter(journal.state().graph.under_way.iter().skip(threads.len()).copied());
                threads.extend(new_jobs.into_iter().map(|job| scope.spawn(move || workers.run(job))));
                let Some(oldest) = threads.pop_front() else { return View::of(&journal.state()).check_models() };
                join(oldest)?;
                // A job that was cut short is not shown, so that it goes on if the run is resumed.
                if workers.are_stopping() || journal.state().has_reached_target() {
                    break;
                }
                journal.show_next_result();
                if threads.is_empty() {
                    workers.forget_failed_models();
                }
            }
            Ok(())
        };
        let result = steps();
        workers.stop();
        threads.into_iter().map(join).fold(result, Result::and)
    })
}

fn join(thread: ScopedJoinHandle<'_, Result<()>>) -> Result<()> {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn next_decisions(journal: &Journal<'_>, strategy: &dyn Strategy) -> Result<Option<Event>> {
    let (state, began) = (journal.state(), Instant::now());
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

/// The event for what the strategy decides now, unless it only waits.
pub(super) fn decide(state: &RunState, strategy: &dyn Strategy) -> Result<Option<Event>> {
    let view = View::of(state);
    let mut decisions = strategy.next(&view, &mut view.random())?;
    state.check_decisions(&decisions).map_err(|problem| match &state.plan.objects.strategy {
        Some(name) => Error::invalid(format!("the strategy `{name}` has made a wrong decision: {problem}")),
        None => {
            Error::failed(format!("the strategy `{}` has made a wrong decision: {problem}", state.plan.policy.strategy))
        }
    })?;
    if state.plan.start.episode.is_some() && !state.plan.policy.strategy.has_leaders() {
        avoid_finished_episodes(state, &mut decisions);
    }
    Ok((!decisions.is_empty()).then_some(Event::Decided { shown: state.graph.shown, decisions }))
}

/// Nothing can follow an episode that is over. If it is the best, the search ends with it. Otherwise, a branch that
/// would inherit it begins a new episode.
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
            (new.parent, new.files) = (None, Files::Parent);
        }
    }
}
