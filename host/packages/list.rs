//! The list of packages that a user asks for.

use std::collections::{BTreeMap, BTreeSet};

use super::requirement::Requirement;
use crate::common::Result;

/// A user's list of requirements. Only those whose markers hold for the sandbox are kept.
#[derive(Default)]
pub(crate) struct Requirements {
    pub(super) wanted: Vec<Requirement>,
    /// Limits on a package's versions, which apply only if something else needs the package.
    pub(super) constraints: Vec<Requirement>,
    /// The allowed hashes of each package, as `ALGORITHM:DIGITS`.
    pub(super) hashes: BTreeMap<String, BTreeSet<String>>,
    /// The packages of files that use hashes. As with pip, these packages and all that they need must have a hash.
    pub(super) needing_hashes: BTreeSet<String>,
    /// Whether a pre-release is as good as any other release. If not, it is taken only where it is named or nothing
    /// else fits.
    pub(super) allows_prereleases: bool,
}

impl Requirements {
    /// Adds a requirement such as `attrs>=23`.
    pub fn add(&mut self, typed: &str) -> Result<()> {
        self.wanted.extend(Requirement::parse(typed, "")?);
        Ok(())
    }

    /// Each package that is wanted, as [`add`](Self::add) takes it.
    #[cfg(feature = "cli")]
    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.wanted.iter().map(ToString::to_string)
    }

    /// A text that is the same for two lists that differ only in their order, spelling or comments.
    pub(super) fn canonical(&self) -> String {
        let sorted = |list: &[Requirement]| BTreeSet::from_iter(list.iter().map(ToString::to_string));
        let wanted = sorted(&self.wanted);
        let constraints = sorted(&self.constraints);
        serde_json::json!([wanted, constraints, self.hashes, self.needing_hashes, self.allows_prereleases]).to_string()
    }
}
