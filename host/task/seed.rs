//! The seed with which a user asks for other random bytes on the same cases.

use std::fmt::{self, Display};

use crate::common::derive_seed;

/// A seed that changes the random bytes of the build, the solution and the scorer. It never reaches a generator, so the
/// cases stay the same.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Seed(pub u64);

impl Seed {
    /// The seed with which runs score.
    pub const USUAL: Self = Self(0);

    /// Returns the seed of an execution whose seed is otherwise `usual`. The two are hashed together, so no choice
    /// leads to the seeds of an audit.
    pub(super) fn applied_to(self, usual: u64) -> u64 {
        if self == Self::USUAL {
            return usual;
        }
        derive_seed(&[b"chosen seed", &self.0.to_le_bytes(), &usual.to_le_bytes()])
    }
}

impl Display for Seed {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
