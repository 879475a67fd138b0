//! How thoroughly a run audits its new bests.

use serde::{Deserialize, Serialize};

use crate::task::{CaseSet, Task};

/// By default, an audit has enough repeats to run a solution this often.
const MIN_RUNS: usize = 6;
/// The default for a project, whose tests and benchmark take long and seldom depend on a seed.
const REPEATS_OF_A_BENCHMARK: u32 = 2;
const DEFAULT_CARRY_OVER: f64 = 0.25;

/// A run's audit, as its plan pins it.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Audit {
    /// How often a new best is scored again, at least.
    pub repeats: u32,
    /// The fraction of a gain that must show again.
    pub carry_over: f64,
}

impl Audit {
    /// Returns how many repeats have been made by the end of each stage. An audit continues only while it is in doubt.
    pub(super) fn stages(self) -> [u32; 3] {
        [self.repeats, (2 * self.repeats).max(3), self.max_repeats()]
    }

    fn max_repeats(self) -> u32 {
        (3 * self.repeats).max(6)
    }
}

impl Task {
    /// Returns the audit of a run that asks for this many repeats, or that leaves the number to the task. With 0
    /// repeats there is no audit.
    pub fn audit(&self, repeats: Option<u32>) -> Option<Audit> {
        let rules = &self.manifest.audit;
        let repeats = repeats.or(rules.repeats).unwrap_or_else(|| self.default_repeats());
        if repeats == 0 || self.has_environment() {
            return None;
        }
        Some(Audit { repeats, carry_over: rules.carry_over.unwrap_or(DEFAULT_CARRY_OVER) })
    }

    fn default_repeats(&self) -> u32 {
        if self.manifest.benchmark.is_some() {
            REPEATS_OF_A_BENCHMARK
        } else if self.seeks_a_record() {
            0
        } else {
            MIN_RUNS.div_ceil(self.case_count(CaseSet::Scored).max(1)) as u32
        }
    }

    /// Whether the task is one known problem with a published score to beat. The result is then what the solution
    /// prints, such as a packing, and a packing is no worse for having been found by luck.
    pub(in crate::task) fn seeks_a_record(&self) -> bool {
        let has_one_known_case = self.case_count(CaseSet::Scored) == 1 && self.open_set() == CaseSet::Scored;
        let has_other_cases = self.manifest.cases.generator.is_some() || self.case_count(CaseSet::HeldOut) > 0;
        self.manifest.audit.has_reference && has_one_known_case && !has_other_cases
    }

    /// Says what an audit changes, in words that complete "scored again …".
    pub fn audit_conditions(&self) -> &'static str {
        if self.has_fresh_cases() { "on fresh cases and with other random seeds" } else { "with other random seeds" }
    }

    /// Whether an audit gets new cases from the generator.
    pub(super) fn has_fresh_cases(&self) -> bool {
        self.cases.of(CaseSet::Scored).iter().any(|case| case.is_generated)
    }
}
