//! What a policy does next, and whether a call fits. Both depend only on the journal.

use crate::journal::{Amount, BranchId, Cause, Event, Inherit, Limit, Policy, RunState};

/// One branch's share. Branches run side by side, so they have the time of all their shares together.
pub(super) fn share_of(budget: Limit, part: f64, branches: usize) -> Limit {
    Limit { milliseconds: budget.times(part * branches as f64).milliseconds, ..budget.times(part) }
}

/// With halving, those that are left get another share after each cut.
pub(super) fn shares_in_round(policy: &Policy) -> u32 {
    let halved = |count: &u32| (policy.halving && *count > 2).then(|| count.div_ceil(2));
    std::iter::successors(Some(policy.branches), halved).sum()
}

pub(super) fn active_branches(state: &RunState) -> Vec<BranchId> {
    let Some(round) = state.rounds.last() else { return Vec::new() };
    let undecided = round.branches.iter().filter(|branch| !branch.is_dropped).map(|branch| branch.id);
    round.leader.map_or_else(|| undecided.collect(), |leader| vec![leader])
}

/// What follows once every active branch has spent its share.
pub(super) fn next_step(state: &RunState) -> Event {
    let (policy, budget) = (&state.plan.policy, state.stage_budget());
    let next_fork_point =
        policy.fork_points.get(state.stage.fork_points_passed).filter(|_| !state.stage.is_leaders_alone);
    let fork = |cause| {
        let share = share_of(budget, policy.branch_share, policy.branches as usize);
        Event::RoundStarted { branches: policy.branches, share, cause }
    };
    let lead = |branch| {
        let until_next_round =
            budget.times(next_fork_point.copied().unwrap_or(1.0)).plus(state.stage.spent_before).less(state.spent);
        Event::LeaderChosen { branch, share: until_next_round.plus(state.spent_by(branch)) }
    };
    let Some(round) = state.rounds.last() else {
        let alone = Event::RoundStarted { branches: 1, share: budget.times(0.0), cause: Cause::Opening };
        return if next_fork_point == Some(&0.0) { fork(Cause::Schedule) } else { alone };
    };
    let mut ranking: Vec<_> = round.ranking(state.plan.goal).iter().map(|branch| branch.id).collect();
    match round.leader {
        None if policy.halving && ranking.len() > 2 => {
            let dropped = ranking.split_off(ranking.len().div_ceil(2));
            Event::Cut { dropped, more: share_of(budget, policy.branch_share, ranking.len()) }
        }
        None => lead(ranking[0]),
        Some(leader) if state.branch(leader).is_done() && policy.inherit != Inherit::Nothing => Event::Finished,
        Some(leader) if state.stage.owes_share => lead(leader),
        Some(_) if next_fork_point.is_some() => fork(Cause::Schedule),
        Some(_) if should_fork_early(state) => fork(Cause::Stagnation),
        Some(_) => Event::Finished,
    }
}

/// The leader has made no progress for too long, and the budget has room for a round.
fn should_fork_early(state: &RunState) -> bool {
    let (policy, budget, stage) = (&state.plan.policy, state.stage_budget(), &state.stage);
    let is_leading = state.leader().is_some() && !stage.is_leaders_alone;
    policy.stagnation.filter(|_| is_leading).is_some_and(|rule| {
        let round = f64::from(shares_in_round(policy)) * policy.branch_share;
        budget.part_used(state.spent - state.last_progress.0) + 1e-9 >= rule.patience
            && budget.part_used(state.spent - stage.spent_before) + round <= 1.0 + 1e-9
    })
}

pub(super) fn fits(state: &RunState, id: BranchId, call: Amount) -> bool {
    let branch = state.branch(id);
    let within_share = branch.share.allows(state.spent_by(id) + Amount { milliseconds: 1, ..call });
    // A turn that the end of the run cut short would be paid for in vain.
    let in_time = Amount { milliseconds: branch.last_turn_took.max(1), ..call };
    let within_budget = state.plan.budget.allows(state.committed() + in_time);
    within_share && within_budget && !branch.is_done() && !should_fork_early(state)
}
