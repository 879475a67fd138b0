//! What an execution may use.

use include_dir::{Dir, include_dir};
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

    /// Checks what the types of the fields do not.
    pub fn validate(&self) -> Result<()> {
        let processes = self.processes;
        if !(1..=MAX_PROCESSES).contains(&processes) {
            return Err(Error::invalid(format!("`processes` must be from 1 to {MAX_PROCESSES}, not {processes}")));
        }
        Ok(())
    }
}
