//! How hard a model is asked to think.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

/// How hard a model is to think. A level that a model lacks is replaced by the nearest that it has.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the levels are the providers' own, and have only their order")]
pub enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

impl Effort {
    pub(super) const ALL: [Self; 7] =
        [Self::None, Self::Minimal, Self::Low, Self::Medium, Self::High, Self::Xhigh, Self::Max];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Minimal => "minimal",
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::Xhigh => "xhigh",
            Self::Max => "max",
        }
    }

    /// Returns the candidate that is closest to this level. Of two that are equally close, the cheaper is taken, unless
    /// it would not think at all.
    pub(super) fn nearest(self, candidates: impl IntoIterator<Item = Self>) -> Option<Self> {
        let distance = |other: Self| (self as usize).abs_diff(other as usize);
        candidates.into_iter().min_by_key(|other| (distance(*other), *other == Self::None, *other))
    }

    /// Returns the tokens of thought that stand for this level, for older models that take only a number.
    pub(super) fn token_budget(self) -> u64 {
        match self {
            Self::None => 0,
            Self::Minimal | Self::Low => 1024,
            Self::Medium => 8000,
            Self::High | Self::Xhigh | Self::Max => 24_000,
        }
    }
}

impl Display for Effort {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}
