//! The record of a run. A run's state is whatever its events add up to, so resuming is reading the events again.
//!
//! Start with these files:
//!
//! - `event.rs` lists what can happen in a run, and `state.rs` has the [`RunState`] that the events add up to.
//! - `fold.rs` says what each event does to that state, and `apply_decisions.rs` does so for a strategy's decisions.
//! - `write.rs` has the [`Journal`], which stores an event and then applies it. `read.rs` applies stored events again.
//! - `graph.rs` is the part of the state that a strategy sees.

mod amount;
mod apply_decisions;
mod branch;
mod child_run;
mod clock;
mod decision;
mod descent;
mod event;
mod fold;
mod graph;
mod guidance;
mod health;
mod id;
mod judgement;
mod legacy;
mod names;
mod objects;
mod origin;
mod outside;
mod plan;
mod policy;
mod portable;
mod prompt_cap;
mod read;
mod references;
#[cfg(test)]
mod simulation;
mod snapshot_name;
mod state;
mod submission;
mod turn;
mod write;

pub(crate) use amount::{Amount, Limit, Measure};
pub(crate) use branch::{Branch, Exchange, PendingReply};
pub(crate) use decision::{Answer, Asker, Cause, Decision, Files, NewBranch, Question};
pub(crate) use descent::Descent;
pub(crate) use event::Event;
pub(crate) use graph::{Graph, Job, Node, Program};
pub(crate) use guidance::Guidance;
pub(crate) use health::{Failure, Health, Rejection, Waste};
pub(crate) use id::RunId;
pub(crate) use judgement::Judgement;
pub(crate) use names::{BranchId, SubmissionId};
pub(crate) use objects::{ObjectNames, RecordedStep, StepOutcome};
pub(crate) use origin::{Checkout, Origin};
pub(crate) use outside::{Bill, Conversation, OutsideSpec};
pub use plan::ContextKind;
pub(crate) use plan::Plan;
pub(crate) use policy::{Inherit, Policy, StrategyKind};
pub(crate) use portable::PortableLine;
pub(crate) use prompt_cap::{CapTally, CappedRequest, TokenCounts};
pub(crate) use references::messages_of;
pub(crate) use snapshot_name::{FoundSnapshot, find_snapshot};
pub(crate) use state::{MAX_BRANCHES, Round, RunState, WINDOW_TURNS};
pub(crate) use submission::{Submission, ThrownOut};
pub(crate) use turn::{StoredInterpreter, Turn, TurnRules};
pub(crate) use write::{Journal, Observer};
