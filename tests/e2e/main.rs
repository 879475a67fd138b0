//! The product as its users meet it: through the binary, or through the public API. One binary, to link only once.

mod agent;
mod components;
mod conformance;
mod cpp;
mod determinism;
mod exec;
mod filesystem;
mod layers;
mod library;
mod limits;
mod providers;
mod runtimes;
mod scores;
mod search;
mod snapshots;
mod support;
mod tasks;
