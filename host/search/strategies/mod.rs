//! The strategies. Each is a pure function from what it has been shown to what is to be done next.
//!
//! Each strategy has its own `tests` module, which runs it on the simulated runs of `search/simulation.rs`.

mod advisor;
mod basins;
mod evolve;
mod forget;
mod object;
mod pareto;
mod rounds;
mod sample;
mod tree;

pub(super) use object::ObjectStrategy;
pub(super) use rounds::shares_in_round;

use super::view::{Random, View};
use crate::common::Result;
use crate::journal::{Decision, Policy, RunState, StrategyKind};

pub(super) trait Strategy: Sync {
    /// Decides what to do now. The engine calls this until it decides nothing, and again whenever another result has
    /// been shown. If it decides nothing while no work is under way, the run is finished. An error stops the run.
    fn next(&self, view: &View<'_>, random: &mut Random) -> Result<Vec<Decision>>;

    /// Whether a branch that works alone is to stop before its share is spent. This is asked before each call to a
    /// model.
    fn interrupts(&self, _state: &RunState) -> bool {
        false
    }
}

/// The strategy that a policy names, or `None` if its strategy is a Python object.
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
