//! For Rust programs that run inside the forkflush sandbox.
//!
//! A guest is an ordinary `wasm32-wasip1` program, so `std::fs` and `std::io` work as usual. This crate adds what WASI
//! lacks: [`process`] starts other programs, and `scorer` turns one function into a task's scorer.

pub mod process;
#[cfg(feature = "scorer")]
pub mod scorer;
