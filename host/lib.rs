//! A deterministic WebAssembly sandbox over a content-addressed filesystem.
//!
//! A [`Store`] holds snapshots, each named by a [`TreeId`]. An [`Executor`] runs a command over one and returns the
//! next. A snapshot never changes, so to fork one is to use its id twice.
//!
//! ```no_run
//! use forkflush::{Executor, ExecutorOptions, Request, Store, Workspace};
//!
//! let store = Store::open(".forkflush")?;
//! let executor = Executor::new(&store, ExecutorOptions::new("cache"));
//! let start = store.import("project")?;
//!
//! let ran = executor.run(&Request::new(start, ["sh", "-c", "python solve.py > answer"]))?;
//! let answer = Workspace::fork(&store, ran.snapshot)?.read("answer")?;
//! # Ok::<(), forkflush::Error>(())
//! ```

mod agent;
mod cli;
mod common;
mod executor;
mod journal;
mod model;
mod runtimes;
mod sandbox;
mod search;
mod store;
mod task;
mod vfs;

#[doc(hidden)]
pub use cli::main as __main;
pub use common::{Cancel, Error, ErrorKind, Result};
pub use executor::{Execution, Executor, ExecutorOptions, Request, Workspace};
pub use sandbox::{Outcome, serve_compile_request};
pub use store::{Store, TreeId};
