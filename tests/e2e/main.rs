//! The product as its users meet it: through the binary, or through the public API. One binary, to link only once.

mod agent;
mod budgets;
mod compare;
mod components;
mod conformance;
mod contexts;
mod cpp;
mod determinism;
mod exec;
mod filesystem;
mod layers;
mod library;
mod limits;
mod policies;
mod providers;
mod runs;
mod runtimes;
mod scores;
mod search;
mod snapshots;
mod support;
mod tasks;
mod wire_formats;
