//! The search. A strategy decides what to do, and the engine does it. Both take each step from the journal, so a run
//! can be resumed anywhere.
//!
//! Start with `engine.rs`, whose loop asks a strategy for decisions and hands out jobs. `worker.rs` does one job, and
//! `view.rs` is what the files of `strategies/` decide from.

mod budget;
mod engine;
mod needed_files;
mod policy;
mod replay;
#[cfg(test)]
mod simulation;
mod strategies;
mod view;
mod worker;

pub(crate) use budget::{DEFAULT_BUDGET, extended_budget, parse_budget, parse_extension};
pub(crate) use engine::drive;
#[cfg(any(test, feature = "fuzzing"))]
pub(crate) use policy::parse_policy;
pub(crate) use policy::{
    DEFAULT_POLICY, bundled_policies, check_budget, check_policy, check_prices, check_schedule, load_policy,
    policy_text,
};
pub(crate) use replay::{replay, unchecked_by_replay};
pub(crate) use worker::Driver;
