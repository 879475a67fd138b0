//! What a branch is told by the user and by the policy.

use super::{BranchId, Measure, RunState, StrategyKind};

#[derive(Default)]
pub(crate) struct Guidance {
    /// What the user has sent with `forkflush hint`.
    pub hints: Vec<String>,
    /// What the strategy has told the branch to do, such as the text of a policy's `nudge`.
    pub brief: Option<String>,
    /// How many other branches the branch is competing with, if the policy tells branches.
    pub siblings: Option<usize>,
    /// How many more turns the branch's share will buy, if the policy tells branches and the number can be known.
    pub turns_left: Option<u64>,
}

impl RunState {
    pub fn guidance(&self, id: BranchId) -> Guidance {
        let policy = &self.plan.policy;
        let brief = self.branch(id).start.brief.clone();
        let mut guidance = Guidance { hints: self.hints.clone(), brief, ..Guidance::default() };
        if policy.tell_branches {
            guidance.turns_left = self.turns_left(id);
        }
        if policy.tell_branches && policy.strategy == StrategyKind::Rounds {
            let round = self.round_of(id);
            let siblings = self.branches_of(round).filter(|other| other.id != id && !other.is_dropped).count();
            guidance.siblings = (round.leader.is_none() && siblings > 0).then_some(siblings);
        }
        guidance
    }

    /// How many more turns a branch's share will buy. The number is exact under a budget in turns. In other measures,
    /// the branch's turns so far give the rate.
    fn turns_left(&self, id: BranchId) -> Option<u64> {
        let branch = self.branch(id);
        let spent = self.spent_by(id);
        let turns_in = |(measure, left): (Measure, u64)| {
            if measure == Measure::Turns {
                return Some(left.saturating_sub(self.plan.audits_diffs.into()));
            }
            let per_turn = spent.get(measure).checked_div(spent.turns)?;
            // The last call must have room for all that it reserves.
            Some(left.saturating_sub(branch.last_reserved.get(measure)).checked_div(per_turn)? + 1)
        };
        branch.share.less(spent).parts().filter_map(turns_in).min()
    }
}
