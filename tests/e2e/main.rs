//! The product as its users meet it: through the binary, or through the public API. One binary, to link only once.

mod agent;
mod authoring;
mod budgets;
mod bundled;
#[cfg(all(feature = "cluster", target_os = "linux"))]
mod cluster;
mod compare;
mod components;
mod conformance;
mod contexts;
mod cpp;
#[cfg(target_os = "linux")]
mod crashes;
mod determinism;
mod environments;
mod exec;
mod filesystem;
mod formats;
mod imports;
mod interactive;
mod layers;
mod library;
mod limits;
mod map;
mod mcp;
mod outside;
mod pages;
mod policies;
mod providers;
mod runs;
mod runtimes;
mod saved_files;
mod scores;
mod search;
mod snapshots;
mod stated_limits;
mod support;
mod tasks;
mod upkeep;
mod wire_formats;
