//! Makes a module count its own fuel, by rewriting it before it is compiled.
//!
//! The module gets a *counter*, which holds the fuel that is left of the current slice. A *charge* subtracts from the
//! counter. A *check* calls the host if the counter is negative, and the host then gives other processes their turn.
//!
//! wasmtime can count fuel too, but it does so in every basic block, saves and loads its count around every call, and
//! has only whole prices. Here most functions and most passes through a loop have one charge.

mod bulk;
mod module;
mod plan;
mod prices;
mod read;
mod spill;
#[cfg(test)]
mod tests;
mod write;

pub(super) use module::add_meter;
use serde::{Deserialize, Serialize};

/// The module and the name of the function that a check calls. The module also exports it by that name, for its parts.
pub(super) const SLICE_ENDED: (&str, &str) = ("forkflush", "slice ended");
/// The counter's name among the exports. It is a mutable `i64`.
pub(super) const COUNTER: &str = "forkflush fuel";
/// The export that stands for the module's start function, which must not run before the host has found the counter.
pub(super) const START: &str = "forkflush start";

/// What a module is, which decides where its counter is and what its branches cost.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Role {
    /// An agent's program, or a scorer.
    Program,
    Runtime,
    /// A further part of a runtime. It imports the counter of that runtime's core.
    Part,
}
