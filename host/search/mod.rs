//! The search: rounds of branches that share a budget. It takes each step from the journal, so it can resume anywhere.

mod budget;
mod policy;
mod replay;
mod schedule;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

pub(crate) use budget::{DEFAULT_BUDGET, extended_budget, parse_budget};
#[cfg(any(test, feature = "fuzzing"))]
pub(crate) use policy::parse_policy;
pub(crate) use policy::{
    DEFAULT_POLICY, bundled_policies, check_budget, check_prices, check_schedule, load_policy, policy_text,
};
pub(crate) use replay::replay;

use crate::agent::{Agent, Reserve};
use crate::common::{Cancel, ErrorKind, Result};
use crate::journal::{BranchId, Event, Journal, RunState};

/// Takes a branch's turns.
pub(crate) trait Driver: Sync {
    /// Returns false, having done nothing, if `reserve` refuses.
    fn take_turn(&self, journal: &Journal<'_>, branch: BranchId, reserve: Reserve<'_>) -> Result<bool>;
}

impl Driver for Agent<'_> {
    fn take_turn(&self, journal: &Journal<'_>, branch: BranchId, reserve: Reserve<'_>) -> Result<bool> {
        Agent::take_turn(self, journal, branch, reserve)
    }
}

/// Drives a run to its end. After an error, the run can be resumed.
///
/// `cancel` must be this run's own, and the one that its driver's work obeys: it is what ends a budget in hours.
pub(crate) fn drive(journal: &Journal<'_>, driver: &dyn Driver, cancel: &Cancel) -> Result<()> {
    let left = |state: &RunState| state.plan.budget.less(state.spent).milliseconds;
    if let Some(milliseconds) = left(&journal.state()) {
        cancel.cancel_after(Duration::from_millis(milliseconds));
    }
    let steps = || {
        while !journal.state().is_finished {
            let active = schedule::active_branches(&journal.state());
            run_branches(journal, driver, &active, cancel)?;
            let next = schedule::next_step(&journal.state());
            journal.record(next)?;
        }
        Ok(())
    };
    match steps() {
        Err::<(), crate::common::Error>(error) if error.kind() == ErrorKind::Interrupted && cancel.is_overdue() => {
            journal.record(Event::Finished)
        }
        result => result.inspect_err(|error| {
            // The error may be that the store cannot be written, and then it is still the one to report.
            let _ = journal.record(Event::Stopped { reason: error.to_string() });
        }),
    }
}

fn run_branches(journal: &Journal<'_>, driver: &dyn Driver, branches: &[BranchId], cancel: &Cancel) -> Result<()> {
    // After one branch fails, the others finish the turn that is being paid for, and start no other.
    let has_failed = AtomicBool::new(false);
    let run = |branch: BranchId| {
        let reserve = |amount, prompt| {
            cancel.check()?;
            let fits = |state: &RunState| !has_failed.load(Relaxed) && schedule::fits(state, branch, amount);
            journal.record_if(Event::Reserved { branch, amount, prompt }, fits)
        };
        let take_turn = || journal.take_hints().and_then(|()| driver.take_turn(journal, branch, &reserve));
        while take_turn().inspect_err(|_| has_failed.store(true, Relaxed))? {}
        Ok(())
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = branches.iter().map(|branch| scope.spawn(|| run(*branch))).collect();
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}
