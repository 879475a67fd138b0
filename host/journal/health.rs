//! Which turns were wasted, and how each model's latest replies have gone.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use super::Amount;
use crate::model::{Ending, Usage};
use crate::store::Blob;

/// Why a reply was not acted on.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Rejection {
    CutOff,
    Refusal,
    Syntax,
    Schema,
    /// The reply's patch would have lost entries of a list. Only `TurnRules::V1` rejects such a patch.
    Overwrite,
}

impl Rejection {
    pub const ALL: [Self; 5] = [Self::CutOff, Self::Refusal, Self::Syntax, Self::Schema, Self::Overwrite];

    /// Why a summary is rejected, if it is. A summary is plain text, so only the way in which it ended can be wrong.
    pub fn of_summary(ending: Ending) -> Option<Self> {
        match ending {
            Ending::CutOff => Some(Self::CutOff),
            Ending::Refused => Some(Self::Refusal),
            Ending::Malformed => Some(Self::Syntax),
            Ending::Complete => None,
        }
    }
}

/// Why a turn achieved nothing.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Waste {
    Rejected(Rejection),
    NoAction,
    /// An action failed before any had changed a file or run a program, or failed again as it had just done.
    ActionFailed,
    /// The turn did what a recent turn had done, to the same files.
    Repeated,
}

/// How one model's replies have gone, over all its branches. The breaker reads this.
#[derive(Clone, Default)]
pub(crate) struct Health {
    /// At least one of the model's replies has been of use.
    pub has_worked: bool,
    /// How many replies have failed since the last useful reply.
    pub failures: u32,
    /// How many further replies have only run commands that failed. They are counted only until the model has worked.
    pub failed_commands: u32,
    /// What the replies in `failures` and `failed_commands` have cost.
    pub failed_spending: Amount,
    pub last_failure: Option<Failure>,
    /// What repetitions have cost since one of the model's turns last changed a file.
    pub repeated_spending: Amount,
    /// How often the run has changed the model's cap on output or its reply form.
    pub adaptations: u32,
    /// The failures in a row, other than cut-offs, of calls that were made since the last adaptation.
    pub failures_in_this_form: u32,
    /// A call that was made since the last adaptation has been cut off.
    pub has_met_cap: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct Failure {
    /// `None` for a call that may have been billed and gave no reply.
    pub waste: Option<Waste>,
    pub reply: Option<Blob>,
    pub cost: Amount,
    pub usage: Usage,
}

impl Failure {
    pub fn is_cut_off(&self) -> bool {
        self.waste == Some(Waste::Rejected(Rejection::CutOff))
    }
}

impl Health {
    pub(super) fn note_success(&mut self) {
        self.has_worked = true;
        self.forget_failures();
    }

    /// Counts a failed call. `adaptations` is how often the model had been adapted when the call was made.
    pub(super) fn note_failure(&mut self, failure: Failure, adaptations: u32) {
        self.failures += 1;
        self.failed_spending = self.failed_spending + failure.cost;
        self.last_failure = Some(failure);
        if adaptations != self.adaptations || failure.waste.is_none() {
            return;
        }
        if failure.is_cut_off() {
            self.has_met_cap = true;
        } else {
            self.failures_in_this_form += 1;
        }
    }

    /// Counts a turn that only ran a command that failed. Such a turn is often a fair try, so it shows neither that the
    /// model works nor that it does not.
    pub(super) fn note_failed_command(&mut self, failure: Failure) {
        if !self.has_worked {
            self.failed_commands += 1;
            self.failed_spending = self.failed_spending + failure.cost;
            self.last_failure = Some(failure);
        }
    }

    pub(super) fn note_adaptation(&mut self) {
        self.adaptations += 1;
        self.failures_in_this_form = 0;
        self.has_met_cap = false;
    }

    pub(super) fn forget_failures(&mut self) {
        self.failures = 0;
        self.failed_commands = 0;
        self.failures_in_this_form = 0;
        self.failed_spending = Amount::default();
        self.last_failure = None;
    }
}

impl Display for Rejection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::CutOff => "cut off",
            Self::Refusal => "refused by the model",
            Self::Syntax => "not understood",
            Self::Schema => "with a patch that broke the schema",
            Self::Overwrite => "with a patch that would have overwritten entries",
        })
    }
}
