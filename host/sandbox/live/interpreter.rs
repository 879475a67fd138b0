//! An interpreter between two calls, as plain data.

use std::sync::Arc;

use super::instance::InstanceState;
use super::pool::Family;
use crate::common::Error;
use crate::sandbox::kernel::SavedProcess;

/// An interpreter between two calls.
pub(crate) struct Interpreter {
    /// The hash of the module that the interpreter's memory belongs to.
    pub(super) module: blake3::Hash,
    pub(super) instance: InstanceState,
    pub(super) process: SavedProcess,
    pub(super) family: Arc<Family>,
}

pub(super) fn no_memory(error: impl std::fmt::Display) -> Error {
    Error::machine(format!("the machine has no memory for the interpreter: {error:#}"))
}
