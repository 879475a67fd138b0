//! For Rust programs that run inside the forkflush sandbox.
//!
//! A guest is an ordinary `wasm32-wasip1` program, so `std::fs` and `std::io` work as usual.
//!
//! | To | Use |
//! |---|---|
//! | score an output | `scorer`, with a `Reader` whose errors become feedback |
//! | talk to a solution while it runs | `interactive` |
//! | make cases | `generator`, with a seeded `Random` |
//! | answer an agent's actions, and keep private state | `environment` |
//! | start another program, with pipes and signals | [`process`] |
//!
//! All but `process` are plain functions of values, so `cargo test` runs them natively.

pub mod process;
#[cfg(feature = "scorer")]
mod task;

#[cfg(feature = "scorer")]
pub use task::*;
