//! Runs WebAssembly modules over a [`Vfs`](crate::vfs::Vfs), on a clock that counts their instructions.
//!
//! The modules are declared in layers, and none imports from a later layer. To follow one execution, start at
//! [`Sandbox::run`].

// Plain data.
mod backstop;
mod convention;
mod ending;
mod finished;
mod options;
mod program;
mod setup;
mod signal;
mod stack;
mod streams;

// Processes and their scheduling. Nothing up to the end of this layer uses wasmtime.
mod cache;
mod isolated;
mod kernel;
mod scheduler;
mod sealed;

// From a module's bytes to native code.
mod atomics;
mod compile;
mod compile_cost;
mod crash;
mod engine;
mod meter;
mod native;

// A running instance.
pub(crate) mod call_record;
mod exports;
mod fork;
mod fuel;
mod guest;
mod instance;
mod limiter;
mod memory;
mod parts;
mod process;
mod shared_fault;

// The imports of a guest, and how a program is found, linked to them and started.
mod find;
mod live;
mod loader;
mod start;
mod wasi;

// The entry points.
#[cfg(feature = "cli")]
mod dialogue;
mod execution;

pub use compile::serve_compile_request;
pub(crate) use convention::{Convention, ExportCall, Prelude, Stubs};
pub use ending::Outcome;
pub(crate) use execution::Sandbox;
pub(crate) use finished::{Finished, IsolatedReport};
pub(crate) use live::{Interpreter, InterpreterCall};
pub(crate) use options::SandboxOptions;
#[cfg(feature = "cli")]
pub(crate) use program::MAX_MODULE;
pub(crate) use program::{Code, Launch, Program, ReadFile, Resolver, RuntimeFile};
pub(crate) use setup::{ExecutionSetup, Layout, PrepareIsolated};
pub(crate) use streams::Streams;
#[cfg(feature = "cli")]
pub(crate) use streams::{Input, Output};

pub(crate) use crate::ledger::Limits;

/// Rises whenever the same request could give another result, as it does when a fuel count changes.
pub(crate) const VERSION: u32 = 6;
