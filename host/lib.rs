//! A deterministic WebAssembly sandbox over a content-addressed filesystem.
//!
//! A [`Store`] holds snapshots, each named by a [`TreeId`]. An [`Executor`] runs a command over one and returns the
//! next. A snapshot never changes, so to fork one is to use its id twice.
//!
//! ```no_run
//! use forkflush::{Executor, ExecutorOptions, Request, Store, Workspace};
//!
//! let store = Store::open(".forkflush")?;
//! let executor = Executor::new(&store, ExecutorOptions::new("cache"))?;
//! let start = store.import("project")?;
//!
//! let mut branch = Workspace::fork(&store, start)?;
//! branch.write("solve.py", "print(6 * 7)")?;
//! let ran = executor.run(&Request::new(branch.snapshot()?, ["sh", "-c", "python solve.py > answer"]))?;
//!
//! assert_eq!(Workspace::fork(&store, ran.snapshot)?.read("answer")?, b"42\n");
//! for change in store.diff(start, ran.snapshot)? {
//!     println!("{:?} {}", change.kind(), change.path);
//! }
//! store.export(ran.snapshot, "result")?;
//! # Ok::<(), forkflush::Error>(())
//! ```
//!
//! A [`LiveSandbox`] also keeps the shell's state and a Python interpreter's variables, and forks with them.
//!
//! The default feature `cli` adds the `forkflush` program, and `RunBuilder`, which searches for a task's best solution.
//! A library that needs only the sandbox should turn it off.

// To read the source, follow a run from the top down:
//
// 1. `run/runner.rs` assembles a run and starts it.
// 2. `search/engine.rs` is the loop that starts branches and waits for their results.
// 3. `agent/turn.rs` takes one turn of one branch.
// 4. `executor/` runs one command over a snapshot.
// 5. `sandbox/` is the kernel in which that command runs.
//
// `journal/` records all that happens in a run, and keeps count of the run's budget. `ledger/` is not that budget: it
// holds the sandbox's limits for one execution. `docs/internals/architecture.md` lists every part.

#[cfg(feature = "cli")]
#[doc(hidden)]
#[path = "binding/mod.rs"]
pub mod __binding;
#[cfg(feature = "cli")]
mod agent;
#[cfg(feature = "cli")]
mod analysis;
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cluster")]
mod cluster;
mod common;
mod executor;
#[cfg(any(feature = "fuzzing", all(test, feature = "cli")))]
#[doc(hidden)]
pub mod fuzzing;
#[cfg(feature = "cli")]
mod journal;
mod ledger;
mod live;
#[cfg(feature = "cli")]
mod mcp;
#[cfg(feature = "cli")]
mod model;
#[cfg(feature = "cli")]
mod outside;
#[cfg(feature = "cli")]
mod pack;
mod packages;
#[cfg(feature = "cli")]
mod run;
mod runtimes;
mod sandbox;
#[cfg(feature = "cli")]
mod search;
mod store;
#[cfg(feature = "cli")]
mod task;
mod vfs;
#[cfg(feature = "cli")]
mod web;

#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main as __main;
pub use common::{Cancel, Error, ErrorKind, Result};
pub use executor::{Execution, Executor, ExecutorOptions, Request, Workspace};
#[cfg(feature = "cli")]
pub use journal::ContextKind;
pub use live::{Call, Completed, LiveSandbox};
#[cfg(feature = "cli")]
pub use model::{Effort, ReplyForm};
pub use packages::Packages;
#[cfg(feature = "cli")]
pub use run::{Budget, RunBuilder, RunEvent, RunSummary};
pub use sandbox::{Outcome, serve_compile_request};
pub use store::{Change, ChangeKind, Store, TreeId};

/// Has `cargo test` compile the programs in the guide to this crate.
#[cfg(all(doctest, feature = "cli"))]
#[doc = include_str!("../docs/guides/library.md")]
mod guide {}
