//! The `[audit]` table of `task.toml`.

use serde::Deserialize;

use crate::common::{Error, Result};

/// The most repeats that a task or a user can ask of an audit.
pub(crate) const MAX_REPEATS: u32 = 100;

/// What a task says about its audits. [`Audit`](crate::task::Audit) explains the two keys.
#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(in crate::task) struct AuditRules {
    pub repeats: Option<u32>,
    #[serde(alias = "carry-over")]
    pub carry_over: Option<f64>,
    /// Whether the task names a published score. This stays true when given parameters clear the references.
    #[serde(skip)]
    pub has_reference: bool,
}

impl AuditRules {
    pub fn validate(&self) -> Result<()> {
        if self.repeats.is_some_and(|repeats| repeats > MAX_REPEATS) {
            return Err(Error::invalid(format!("`audit.repeats` must be from 0 to {MAX_REPEATS}")));
        }
        if self.carry_over.is_some_and(|part| !(0.0..=1.0).contains(&part)) {
            return Err(Error::invalid("`audit.carry_over` is a part of a gain, from 0 to 1"));
        }
        Ok(())
    }
}
