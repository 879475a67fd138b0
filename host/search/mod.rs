//! The search: rounds of branches that share a budget. It takes each step from the journal, so it can resume anywhere.

mod budget;
mod policy;

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

pub(crate) use budget::{DEFAULT_BUDGET, parse_budget};
pub(crate) use policy::{DEFAULT_POLICY, check_schedule, load_policy};

use crate::agent::{Agent, Reserve};
use crate::common::{Cancel, Error, Result};
use crate::journal::{Amount, BranchId, Event, Journal, RunState};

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
pub(crate) fn drive(journal: &Journal<'_>, driver: &dyn Driver, cancel: &Cancel) -> Result<()> {
    let steps = || {
        while !journal.state().is_finished {
            let active = active_branches(&journal.state());
            run_branches(journal, driver, &active, cancel)?;
            let next = next_step(&journal.state());
            journal.record(next)?;
        }
        Ok(())
    };
    steps().inspect_err(|error: &Error| {
        // The error may be that the store cannot be written, and then it is still the one to report.
        let _ = journal.record(Event::Stopped { reason: error.to_string() });
    })
}

fn active_branches(state: &RunState) -> Vec<BranchId> {
    let Some(round) = state.rounds.last() else { return Vec::new() };
    round.leader.map_or_else(|| round.branches.iter().map(|branch| branch.id).collect(), |leader| vec![leader])
}

/// What follows once every active branch has spent its share.
fn next_step(state: &RunState) -> Event {
    let (policy, budget) = (&state.plan.policy, state.plan.budget);
    let next_fork_point = policy.fork_points.get(state.rounds.len());
    match (state.rounds.last(), next_fork_point) {
        (Some(round), _) if round.leader.is_none() => {
            let leader = round.front_runner(state.plan.goal);
            let until_next_round = budget.times(next_fork_point.copied().unwrap_or(1.0)).less(state.spent);
            Event::LeaderChosen { branch: leader.id, share: until_next_round.plus(leader.spent) }
        }
        (_, Some(_)) => Event::RoundStarted { branches: policy.branches, share: budget.times(policy.branch_share) },
        (_, None) => Event::Finished,
    }
}

fn run_branches(journal: &Journal<'_>, driver: &dyn Driver, branches: &[BranchId], cancel: &Cancel) -> Result<()> {
    // After one branch fails, the others finish the turn that is being paid for, and start no other.
    let has_failed = AtomicBool::new(false);
    let run = |branch: BranchId| {
        let reserve = |tokens, prompt| {
            cancel.check()?;
            let fits = |state: &RunState| !has_failed.load(Relaxed) && fits(state, branch, Amount { turns: 1, tokens });
            journal.record_if(Event::Reserved { branch, tokens, prompt }, fits)
        };
        while driver.take_turn(journal, branch, &reserve).inspect_err(|_| has_failed.store(true, Relaxed))? {}
        Ok(())
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = branches.iter().map(|branch| scope.spawn(|| run(*branch))).collect();
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

fn fits(state: &RunState, branch: BranchId, call: Amount) -> bool {
    let branch = state.branch(branch);
    branch.share.allows(branch.spent + call) && state.plan.budget.allows(state.committed() + call)
}
