//! The names of branches and of their submissions.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

/// A branch's name, such as `2.1`: the round that its strategy has put it in, and its position in that round.
///
/// The name says nothing of the branch's parents. Only the journal looks inside it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct BranchId {
    pub(super) round: u32,
    pub(super) index: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct SubmissionId {
    pub branch: BranchId,
    /// The index among all that the branch has submitted.
    #[serde(rename = "place")]
    pub index: usize,
}

impl BranchId {
    pub const FIRST: Self = Self { round: 0, index: 0 };

    /// Parses a name such as `2.1`.
    pub fn parse(name: &str) -> Option<Self> {
        let (round, index) = name.trim().split_once('.')?;
        let number = |digits: &str| digits.parse::<u32>().ok()?.checked_sub(1);
        Some(Self { round: number(round)?, index: number(index)? })
    }

    /// What the branch contributes to a seed. Stored runs replay only while this stays as it is.
    pub fn seed_parts(self) -> [u64; 2] {
        [self.round.into(), self.index.into()]
    }
}

impl Display for BranchId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&format!("{}.{}", u64::from(self.round) + 1, u64::from(self.index) + 1))
    }
}
