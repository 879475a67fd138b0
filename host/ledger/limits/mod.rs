//! What an execution may use.

#[cfg(feature = "cli")]
mod overrides;

use include_dir::{Dir, include_dir};
#[cfg(feature = "cli")]
pub(crate) use overrides::LimitOverrides;
use serde::{Deserialize, Serialize};

use crate::common::units::{Bytes, Fuel};
use crate::common::{Error, Result, settings};

static POLICIES: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/policies/sandbox");

/// The highest limit on processes. Each live process has a native stack that no other limit counts, and a slot that is
/// reserved for it.
pub(crate) const MAX_PROCESSES: u32 = 16;
/// How many processes of the shell and its tools may be alive, in addition to the limit on processes.
pub(crate) const MAX_UTILITIES: u32 = 48;
/// How many threads may be alive in an execution, apart from each process's main thread. Each has a native stack too.
pub(crate) const MAX_THREADS: usize = 128;

/// The limits of one execution. `policies/sandbox/default.toml` explains each, and gives its default.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Limits {
    pub time: Fuel,
    pub memory: Bytes,
    pub output: Bytes,
    pub disk: Bytes,
    pub files: u64,
    pub processes: u32,
    pub canonical_nans: bool,
}

impl Default for Limits {
    fn default() -> Self {
        static DEFAULT: std::sync::LazyLock<Limits> = std::sync::LazyLock::new(|| {
            let policy = POLICIES.get_file("default.toml").expect("the default policy is bundled");
            settings::parse("default.toml", policy.contents()).expect("the default policy states every limit")
        });
        *DEFAULT
    }
}

impl Limits {
    /// Checks what the types of the fields do not.
    pub fn validate(&self) -> Result<()> {
        let processes = self.processes;
        if !(1..=MAX_PROCESSES).contains(&processes) {
            return Err(Error::invalid(format!("`processes` must be from 1 to {MAX_PROCESSES}, not {processes}")));
        }
        Ok(())
    }
}
