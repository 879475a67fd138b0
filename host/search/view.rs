//! All that a strategy may know, and the shares of the budget that it may hand out.

use rand::SeedableRng;

use crate::common::{Result, derive_seed};
use crate::journal::{Amount, BranchId, Graph, Limit, Measure, NewBranch, Plan, Policy, Program, RunState};

/// A model gets no more branches once so many of them in a row have been set aside.
const MOST_SET_ASIDE: u32 = 2;

pub(super) type Random = rand::rngs::Xoshiro256PlusPlus;

/// Nothing in it depends on how far the work under way has got.
pub(super) struct View<'a> {
    pub graph: &'a Graph,
    pub policy: &'a Policy,
    state: &'a RunState,
}

impl<'a> View<'a> {
    pub fn of(state: &'a RunState) -> Self {
        Self { graph: &state.graph, policy: &state.plan.policy, state }
    }

    /// A generator that is the same whenever the run stands at this point.
    pub fn random(&self) -> Random {
        let point = [self.state.plan.seed, self.graph.shown, self.graph.under_way.len() as u64];
        Random::seed_from_u64(derive_seed(&[b"strategy", point.map(u64::to_le_bytes).as_flattened()]))
    }

    /// The whole state of the run, if no work is under way. A strategy that waits for this has a barrier.
    pub fn at_rest(&self) -> Option<&'a RunState> {
        self.graph.under_way.is_empty().then_some(self.state)
    }

    pub fn plan(&self) -> &'a Plan {
        &self.state.plan
    }

    /// Whether the branch at this place has come to rest, and could take more turns if it were extended.
    pub fn can_go_on(&self, place: usize) -> bool {
        let (node, branch) = (&self.graph.nodes[place], &self.state.branches[place]);
        !node.is_under_way && !node.is_stalled && !branch.is_dropped && !branch.is_done() && branch.set_aside.is_none()
    }

    /// The share with which a branch at rest has `more` to spend.
    pub fn share_with_more(&self, branch: BranchId, more: Limit) -> Limit {
        more.plus(self.state.spent_by(branch))
    }

    pub fn case_names(&self) -> &'a [String] {
        &self.state.plan.case_names
    }

    /// The part of the budget that is neither spent nor handed out.
    pub fn free_budget(&self) -> Limit {
        self.state.plan.budget.less(self.state.promised())
    }

    /// The places of the models that can be given a branch.
    pub fn usable_models(&self) -> Vec<usize> {
        let failures = &self.graph.set_aside_in_a_row;
        (0..failures.len()).filter(|model| failures[*model] < MOST_SET_ASIDE).collect()
    }

    /// Fails, with the latest cause, if a strategy without leaders has no model left to give a branch.
    pub fn check_models(&self) -> Result<()> {
        if self.policy.strategy.has_leaders() || !self.usable_models().is_empty() {
            return Ok(());
        }
        self.state.branches.iter().rev().find_map(|branch| branch.set_aside.clone()).map_or(Ok(()), Err)
    }

    /// A branch to start, if fewer than the policy's number are under way and the budget has room for one.
    pub fn vacancy(&self) -> Option<NewBranch> {
        let open = self.policy.branches.saturating_sub(self.graph.under_way.len() as u32);
        self.shares_among(open).next()
    }

    /// As many of `count` branches as the budget has room for. Each has a share and a model, and is otherwise the default.
    pub fn vacancies(&self, count: u32) -> Vec<NewBranch> {
        self.shares_among(count).collect()
    }

    fn shares_among(&self, count: u32) -> impl Iterator<Item = NewBranch> {
        let (mut free, models) = (self.free_budget(), self.usable_models());
        let least_call = Amount::from_fn(|measure| self.graph.least_share.get(measure).max(1));
        let least = self.state.plan.room_for_turn(least_call);
        (0..count).map_while(move |place| {
            if models.is_empty() || !free.allows(least) {
                return None;
            }
            let share = self.share(free, (count - place).into(), least);
            free = free.less(Amount { milliseconds: 0, ..share.amount() });
            let model = models[(self.graph.nodes.len() + place as usize) % models.len()];
            Some(NewBranch { share, model, ..NewBranch::default() })
        })
    }

    /// The share of the first of `count` branches that divide `free` between them.
    fn share(&self, free: Limit, count: u64, least: Amount) -> Limit {
        let largest = share_of(self.state.plan.budget, self.policy.branch_share, self.policy.branches as usize);
        let share = Limit::from_fn(|measure| {
            let (largest, free, least) = (largest.get(measure)?, free.get(measure)?, least.get(measure));
            Some(match measure {
                Measure::Turns => largest.min(free.div_ceil(count)).max(least),
                // The next prompt may well be longer than the last.
                Measure::Tokens | Measure::Nanodollars => {
                    largest.min(free.div_ceil(count)).max(least.saturating_mul(2)).min(free)
                }
                // Branches side by side use the same time.
                Measure::Milliseconds => largest.max(least),
            })
        });
        // With an auditor, the last turn needs room for its call too.
        self.policy
            .branch_turns
            .map_or(share, |turns| share.at_most(Measure::Turns, turns.saturating_add(least.turns - 1)))
    }

    /// Has a branch inherit a program, or with none the starting solution. Its round is then its generation.
    pub fn child_of(&self, parent: Option<&Program>, branch: NewBranch) -> NewBranch {
        let round = parent.and_then(|parent| parent.node).map_or(0, |node| self.graph.nodes[node].start.round + 1);
        NewBranch { parent: parent.and_then(|parent| parent.id), round, ..branch }
    }
}

/// One branch's share. Branches run side by side, so they have the time of all their shares together.
pub(super) fn share_of(budget: Limit, part: f64, branches: usize) -> Limit {
    Limit { milliseconds: budget.times(part * branches as f64).milliseconds, ..budget.times(part) }
}
