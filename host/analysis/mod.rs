//! What several runs say about the ways in which they were run.

mod comparison;
mod statistics;

pub(crate) use comparison::{Comparison, Difference, Outcome, Row};
pub(crate) use statistics::Estimate;
