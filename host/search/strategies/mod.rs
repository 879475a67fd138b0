//! The strategies. Each is a pure function from what it has been shown to what is to be done next.

mod advisor;
mod basins;
mod evolve;
mod forget;
mod object;
mod pareto;
mod rounds;
mod sample;
#[cfg(test)]
mod tests;
mod tree;

pub(super) use object::ObjectStrategy;
pub(super) use rounds::shares_in_round;

use super::view::{Random, View};
use crate::common::Result;
use crate::journal::{Decision, Policy, RunState, StrategyKind};

pub(super) trait Strategy: Sync {
    /// What to do now. It is asked again until it decides nothing, and then whenever another result has been shown.
    /// If it decides nothing while no work is under way, the run is finished. An error stops the run.
    fn next(&self, view: &View<'_>, random: &mut Random) -> Result<Vec<Decision>>;

    /// Whether a branch that works alone is to come to rest before its share is spent.
    fn interrupts(&self, _state: &RunState) -> bool {
        false
    }
}

/// There is none for a policy whose strategy is an object.
pub(super) fn of(policy: &Policy) -> Option<&'static dyn Strategy> {
    Some(match policy.strategy {
        StrategyKind::Rounds => &rounds::Rounds,
        StrategyKind::Basins => &basins::Basins,
        StrategyKind::Sample => &sample::Sample,
        StrategyKind::Forget => &forget::Forget,
        StrategyKind::Advisor => &advisor::Advisor,
        StrategyKind::Tree => &tree::Tree,
        StrategyKind::Evolve => &evolve::Evolve,
        StrategyKind::Pareto => &pareto::Pareto,
        StrategyKind::Python => return None,
    })
}
