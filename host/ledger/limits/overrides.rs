//! Limits that a sandbox policy or a task states in place of the defaults.

use serde::{Deserialize, Serialize};

use super::{Limits, POLICIES};
use crate::common::units::{Bytes, Fuel};
use crate::common::{Result, settings};

/// Limits as a policy or a task states them, where any may be left out.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct LimitOverrides {
    pub time: Option<Fuel>,
    pub memory: Option<Bytes>,
    output: Option<Bytes>,
    disk: Option<Bytes>,
    files: Option<u64>,
    processes: Option<u32>,
    canonical_nans: Option<bool>,
}

impl Limits {
    /// Reads the limits from the bundled sandbox policy called `name_or_path`, or else from the file at that path.
    pub fn from_policy(name_or_path: &str) -> Result<Self> {
        let text = settings::policy_text(&POLICIES, "sandbox policy", name_or_path)?;
        let overrides = settings::parse(name_or_path, text.as_bytes())?;
        Self::default().with(overrides).map_err(|error| error.about(name_or_path))
    }

    /// These limits with the stated ones replaced. Fails if the result is not valid.
    pub fn with(self, overrides: LimitOverrides) -> Result<Self> {
        let limits = Self {
            time: overrides.time.unwrap_or(self.time),
            memory: overrides.memory.unwrap_or(self.memory),
            output: overrides.output.unwrap_or(self.output),
            disk: overrides.disk.unwrap_or(self.disk),
            files: overrides.files.unwrap_or(self.files),
            processes: overrides.processes.unwrap_or(self.processes),
            canonical_nans: overrides.canonical_nans.unwrap_or(self.canonical_nans),
        };
        limits.validate()?;
        Ok(limits)
    }
}
