//! What an agent is told about the packages that it can import.

use super::{Packages, Pin};
use crate::common::text;
use crate::executor::PACKAGES;

const MAX_NAMED_TO_AGENT: usize = 100;

impl Packages {
    /// A line that tells an agent of the packages, unless all that was asked for comes with Python.
    pub(crate) fn help(&self) -> Option<String> {
        if self.pins().is_empty() {
            return None;
        }
        let names = text::first_few(&Vec::from_iter(self.pins().iter().map(Pin::to_string)), MAX_NAMED_TO_AGENT);
        Some(format!("python also has these packages, read-only in {PACKAGES}: {names}."))
    }
}
