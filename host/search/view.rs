//! All that a strategy may know, and the shares of the budget that it may hand out.

use rand::SeedableRng;

use crate::common::{Result, derive_seed};
use crate::journal::{Amount, BranchId, Graph, Limit, Measure, NewBranch, Plan, Policy, Program, RunState};

/// A model gets no more branches once this many of its branches in a row have been set aside.
const MOST_SET_ASIDE: u32 = 2;

pub(super) type Random = rand::rngs::Xoshiro256PlusPlus;

/// The run as a strategy sees it. Nothing in the view depends on how far the work under way has got.
///
/// A *vacancy* is a branch that could be started now: a [`NewBranch`] that has a share and a model, and is otherwise
/// the default.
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

    /// The whole state of the run, if no work is under way. A strategy that waits for this state has a barrier.
    pub fn at_rest(&self) -> Option<&'a RunState> {
        self.graph.under_way.is_empty().then_some(self.state)
    }

    pub fn plan(&self) -> &'a Plan {
        &self.state.plan
    }

    /// Whether the branch at this index is at rest, and could take more turns if it were extended.
    pub fn can_extend(&self, index: usize) -> bool {
        let (node, branch) = (&self.graph.nodes[index], &self.state.branches[index]);
        !node.is_under_way && !node.is_stalled && !branch.is_dropped && !branch.is_done() && branch.set_aside.is_none()
    }

    /// The share that leaves a branch at rest with `more` to spend.
    pub fn share_with_more(&self, branch: BranchId, more: Limit) -> Limit {
        more.plus(self.state.spent_by(branch))
    }

    pub fn case_names(&self) -> &'a [String] {
        &self.state.plan.case_names
    }

    /// The part of the budget that is neither spent nor handed out.
    pub fn free_budget(&self) -> Limit {
        self.state.plan.budget.less(self.state.spent_or_allotted())
    }

    /// The indices of the models that can be given a branch.
    pub fn usable_models(&self) -> Vec<usize> {
        let failures = &self.graph.set_aside_in_a_row;
        (0..failures.len()).filter(|model| failures[*model] < MOST_SET_ASIDE).collect()
    }

    /// Fails, with the latest cause, if a strategy without leaders has no model left to give a branch.
    pub fn check_models(&self) -> Result<()> {
        if self.policy.strategy.has_leaders() || !self.usable_models().is_empty() {
            return Ok(());
        }
        match self.state.branches.iter().rev().find_map(|branch| branch.set_aside.clone()) {
            Some(cause) => Err(cause),
            None => Ok(()),
        }
    }

    /// The next vacancy, if fewer jobs are under way than the policy's `branches` and the budget has room for another.
    pub fn vacancy(&self) -> Option<NewBranch> {
        let open = self.policy.branches.saturating_sub(self.graph.under_way.len() as u32);
        self.divide_free_budget(open).next()
    }

    /// As many of `count` vacancies as the budget has room for.
    pub fn vacancies(&self, count: u32) -> Vec<NewBranch> {
        self.divide_free_budget(count).collect()
    }

    /// Divides the free budget among up to `count` vacancies. The usable models take turns.
    fn divide_free_budget(&self, count: u32) -> impl Iterator<Item = NewBranch> {
        let mut free = self.free_budget();
        let models = self.usable_models();
        let least_call = Amount::from_fn(|measure| self.graph.least_share.get(measure).max(1));
        let least = self.state.plan.room_for_turn(least_call);
        (0..count).map_while(move |index| {
            if models.is_empty() || !free.allows(least) {
                return None;
            }
            let share = self.share(free, (count - index).into(), least);
            free = free.less(share.amount().without_time());
            let model = models[(self.graph.nodes.len() + index as usize) % models.len()];
            Some(NewBranch { share, model, ..NewBranch::default() })
        })
    }

    /// The share of the first of `count` branches that divide `free` between them. One turn needs `least`.
    fn share(&self, free: Limit, count: u64, least: Amount) -> Limit {
        let largest = share_of(self.state.plan.budget, self.policy.branch_share, self.policy.branches as usize);
        let share = Limit::from_fn(|measure| {
            let largest = largest.get(measure)?;
            let free = free.get(measure)?;
            let least = least.get(measure);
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
        let Some(turns) = self.policy.branch_turns else { return share };
        // With an auditor, the last turn needs room for the auditor's call too.
        let audit_turns = least.turns - 1;
        share.at_most(Measure::Turns, turns.saturating_add(audit_turns))
    }

    /// Makes `branch` inherit the program `parent`, or the starting solution if that is `None`. The branch's round
    /// becomes its generation: one more than the parent's.
    pub fn child_of(&self, parent: Option<&Program>, branch: NewBranch) -> NewBranch {
        let round = match parent.and_then(|parent| parent.node) {
            Some(node) => self.graph.nodes[node].start.round + 1,
            None => 0,
        };
        NewBranch { parent: parent.and_then(|parent| parent.id), round, ..branch }
    }
}

/// The share of one of `branches` that each get `part` of the budget. They run side by side, so each has the time of
/// all their shares together.
pub(super) fn share_of(budget: Limit, part: f64, branches: usize) -> Limit {
    Limit { milliseconds: budget.times(part * branches as f64).milliseconds, ..budget.times(part) }
}
