//! The product as its users meet it: through the binary, or through the public API. One binary, to link only once.

mod agent;
mod determinism;
mod exec;
mod filesystem;
mod layers;
mod providers;
mod scores;
mod search;
mod snapshots;
mod support;
mod tasks;
