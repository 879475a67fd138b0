//! What one execution is given: its files, limits, seed and clock.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::program::{Launch, Resolver};
use crate::common::{Cancel, Result};
use crate::ledger::Limits;
use crate::vfs::Vfs;

/// What a program finds at `/`.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Layout {
    /// The workspace, the runtimes and the caller's mounts, each in its place.
    Mounted,
    /// The workspace alone. Nothing is added to it or to the environment.
    Bare,
    /// As `Bare`, but the program is given no directory at all.
    NoFiles,
}

impl Layout {
    pub fn is_bare(self) -> bool {
        self != Self::Mounted
    }
}

/// All that one execution may touch.
pub(crate) struct ExecutionSetup {
    pub vfs: Vfs,
    pub limits: Limits,
    pub seed: u64,
    /// The wall clock when the execution begins, in nanoseconds since 1970.
    pub start_time: u64,
    pub layout: Layout,
    pub resolver: Arc<dyn Resolver>,
    pub cancel: Cancel,
    /// How to make an isolated execution. It is needed only if the filesystem has the device for those.
    pub isolated: Option<PrepareIsolated>,
}

/// Makes what an isolated execution starts from, given its arguments. The limit on time is for all of a guest's
/// isolated executions together.
pub(crate) type PrepareIsolated = Box<dyn Fn(Vec<String>) -> Result<(ExecutionSetup, Launch)> + Send>;
