//! Fork-and-Flush and its relatives: rounds of branches, the best of which leads on alone until the next round.

#[cfg(test)]
mod tests;

use super::Strategy;
use crate::agent::breaker;
use crate::common::Result;
use crate::journal::{Branch, Cause, Decision, Files, Inherit, NewBranch, Policy, Round, RunState};
use crate::search::view::{Random, View, share_of};

pub(super) struct Rounds;

/// What the schedule calls for.
pub(super) enum Step {
    /// A new round begins.
    Fork(Cause),
    /// The current round continues with these decisions. If there are none, the run is finished.
    Continue(Vec<Decision>),
}

impl Strategy for Rounds {
    fn next(&self, view: &View<'_>, _: &mut Random) -> Result<Vec<Decision>> {
        let Some(state) = view.at_rest() else { return Ok(Vec::new()) };
        Ok(match next_step(state)? {
            Step::Fork(cause) => {
                new_round(state, cause).into_iter().map(|new| start_with_inheritance(state, new)).collect()
            }
            Step::Continue(decisions) => decisions,
        })
    }

    fn interrupts(&self, state: &RunState) -> bool {
        should_fork_early(state)
    }
}

/// Starts a branch from what the policy has it inherit.
fn start_with_inheritance(state: &RunState, new: NewBranch) -> Decision {
    let policy = &state.plan.policy;
    let parent = state.best_id();
    Decision::Start(match (policy.inherit, state.leader()) {
        (Inherit::Nothing, _) => new,
        (Inherit::Workspace, Some(leader)) => {
            NewBranch { parent, files: Files::Workspace { of: leader.id, keeps_context: !policy.flush }, ..new }
        }
        (Inherit::Workspace, None) | (Inherit::Best, _) => NewBranch { parent, ..new },
    })
}

/// The branches of the next round, before they are given anything to inherit.
pub(super) fn new_round(state: &RunState, cause: Cause) -> Vec<NewBranch> {
    let policy = &state.plan.policy;
    // The one branch that opens a run gets its share when it is made the leader.
    let (count, part) = if cause == Cause::Opening { (1, 0.0) } else { (policy.branches, policy.branch_share) };
    let branch = |index| NewBranch {
        brief: policy.brief_for(index, count, cause),
        model: index as usize % state.plan.model_count(),
        share: share_of(state.stage_budget(), part, count as usize),
        round: state.rounds.len(),
        cause,
        ..NewBranch::default()
    };
    (0..count).map(branch).collect()
}

/// What follows once every branch is at rest. Fails if no branch can continue.
pub(super) fn next_step(state: &RunState) -> Result<Step> {
    let Some(round) = state.rounds.last() else {
        let forks_at_once = next_fork_point(state) == Some(0.0);
        return Ok(Step::Fork(if forks_at_once { Cause::Schedule } else { Cause::Opening }));
    };
    let mut contenders = ranking(state, round);
    contenders.retain(|branch| branch.set_aside.is_none());
    let Some(best) = contenders.first() else { return after_all_were_set_aside(state, round) };
    Ok(match state.leader() {
        None if state.plan.policy.halving && contenders.len() > 2 => halve(state, round, &contenders),
        None => make_leader(state, best),
        Some(leader) if leader.set_aside.is_some() => make_leader(state, best),
        Some(leader) => after_leader_has_worked(state, leader),
    })
}

/// What follows once the leader has spent its share, has stagnated, or has ended its episode.
fn after_leader_has_worked(state: &RunState, leader: &Branch) -> Step {
    if leader.is_done() && state.plan.policy.inherit != Inherit::Nothing {
        // Another round could only inherit an episode that is over.
        Step::Continue(Vec::new())
    } else if state.stage.leader_needs_share {
        make_leader(state, leader)
    } else if next_fork_point(state).is_some() {
        Step::Fork(Cause::Schedule)
    } else if should_fork_early(state) {
        Step::Fork(Cause::Stagnation)
    } else {
        Step::Continue(Vec::new())
    }
}

/// The part of the stage's budget after which the next scheduled round begins, if one is left.
fn next_fork_point(state: &RunState) -> Option<f64> {
    if state.stage.is_leaders_alone {
        return None;
    }
    state.plan.policy.fork_points.get(state.stage.fork_points_passed).copied()
}

/// A round's branches that were not dropped, with the best own submission first. A tie goes to the lowest number.
fn ranking<'a>(state: &'a RunState, round: &'a Round) -> Vec<&'a Branch> {
    let goal = state.plan.goal;
    let mut ranked = Vec::from_iter(state.branches_of(round).filter(|branch| !branch.is_dropped));
    ranked.sort_by(|a, b| goal.prefers(b.own_best, a.own_best).cmp(&goal.prefers(a.own_best, b.own_best)));
    ranked
}

/// Makes a branch the leader, and gives it all the budget that is left before the next fork point.
fn make_leader(state: &RunState, branch: &Branch) -> Step {
    let end = state.stage_budget().times(next_fork_point(state).unwrap_or(1.0)).plus(state.stage.spent_before);
    let share = end.less(state.spent).plus(state.spent_by(branch.id));
    Step::Continue(vec![Decision::Extend { branch: branch.id, share, leads: true }])
}

/// Stops the worse half of the contenders, and gives the rest of the round another share each.
fn halve(state: &RunState, round: &Round, contenders: &[&Branch]) -> Step {
    let (kept, cut) = contenders.split_at(contenders.len().div_ceil(2));
    let more = share_of(state.stage_budget(), state.plan.policy.branch_share, kept.len());
    let decisions = state.branches_of(round).filter(|branch| !branch.is_dropped).map(|branch| {
        if cut.iter().any(|other| other.id == branch.id) {
            Decision::Stop(branch.id)
        } else {
            Decision::Extend { branch: branch.id, share: branch.share.plus(more.amount()), leads: false }
        }
    });
    Step::Continue(decisions.collect())
}

/// What follows when all of a round's remaining branches are set aside: a new round, or else their error.
///
/// A fresh context may cure what has stopped a leader. It cannot cure branches that have just been given a fresh
/// context.
fn after_all_were_set_aside(state: &RunState, round: &Round) -> Result<Step> {
    let policy = &state.plan.policy;
    let has_usable_model = state.branches_of(round).any(|branch| !breaker::has_given_up_on_model(state, branch.id));
    if round.leader.is_some() && policy.flush && has_usable_model {
        if next_fork_point(state).is_some() {
            return Ok(Step::Fork(Cause::Schedule));
        }
        if policy.stagnation.is_some() && has_room_for_round(state) {
            return Ok(Step::Fork(Cause::Stagnation));
        }
    }
    match state.leader().into_iter().chain(ranking(state, round)).find_map(|branch| branch.set_aside.clone()) {
        Some(cause) => Err(cause),
        None => Ok(Step::Continue(Vec::new())),
    }
}

/// Whether the leader has made no progress for too long, and the budget has room for a round.
pub(super) fn should_fork_early(state: &RunState) -> bool {
    let Some(rule) = state.plan.policy.stagnation else { return false };
    let spent_since_progress = state.spent - state.last_progress.spent;
    let has_stalled = state.stage_budget().part_used(spent_since_progress) + 1e-9 >= rule.patience;
    state.leader().is_some() && has_stalled && has_room_for_round(state)
}

fn has_room_for_round(state: &RunState) -> bool {
    let policy = &state.plan.policy;
    let part_spent = state.stage_budget().part_used(state.spent - state.stage.spent_before);
    let part_for_round = f64::from(shares_in_round(policy)) * policy.branch_share;
    !state.stage.is_leaders_alone && part_spent + part_for_round <= 1.0 + 1e-9
}

/// How many shares one round spends. With halving, the branches that are left get another share after each cut.
pub(in crate::search) fn shares_in_round(policy: &Policy) -> u32 {
    let mut left = policy.branches;
    let mut shares = left;
    while policy.halving && left > 2 {
        left = left.div_ceil(2);
        shares += left;
    }
    shares
}
