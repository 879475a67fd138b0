//! Why a submission cannot be built or scored.

use crate::common::Error;

#[derive(Debug, thiserror::Error)]
pub(super) enum SubmissionError {
    /// The submission is at fault: it breaks one of the task's rules, or one of its commands fails.
    #[error("{0}")]
    Invalid(String),
    /// The work could not be done, which says nothing about the submission.
    #[error(transparent)]
    Host(#[from] Error),
}
