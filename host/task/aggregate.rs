//! The ways in which the values of several cases are combined into one.

use std::fmt::{self, Display};

use serde::Deserialize;

#[derive(Default, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Aggregate {
    #[default]
    Mean,
    GeometricMean,
    Sum,
    Min,
    Max,
}

impl Aggregate {
    pub(super) fn of(self, scores: &[f64]) -> f64 {
        let all = scores.iter().copied();
        let count = scores.len() as f64;
        match self {
            Self::Mean => all.sum::<f64>() / count,
            Self::GeometricMean => (all.map(f64::ln).sum::<f64>() / count).exp(),
            Self::Sum => all.sum(),
            Self::Min => all.fold(f64::INFINITY, f64::min),
            Self::Max => all.fold(f64::NEG_INFINITY, f64::max),
        }
    }
}

impl Display for Aggregate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Mean => "mean",
            Self::GeometricMean => "geometric mean",
            Self::Sum => "sum",
            Self::Min => "minimum",
            Self::Max => "maximum",
        })
    }
}
