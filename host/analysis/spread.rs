//! How much one solution's score varies from seed to seed.

use serde::Serialize;

/// The two-sided 95% points of Student's t, from 1 degree of freedom on.
const T_95: [f64; 6] = [12.706, 4.303, 3.182, 2.776, 2.571, 2.447];

#[derive(Debug, Clone, Copy, Serialize)]
pub(crate) struct Spread {
    pub mean: f64,
    /// The standard deviation, or `None` if there is only one score.
    pub sd: Option<f64>,
    pub min: f64,
    pub max: f64,
    /// The 95% interval of the mean, by Student's t. With a few scores, a bootstrap interval would be far too narrow.
    pub interval: Option<[f64; 2]>,
}

impl Spread {
    /// The spread of these scores, or `None` if there is no score.
    pub fn of(scores: &[f64]) -> Option<Self> {
        let min = scores.iter().copied().reduce(f64::min)?;
        let max = scores.iter().copied().reduce(f64::max)?;
        let count = scores.len() as f64;
        // Summed as distances from the least, equal scores have exactly their own mean and no spread.
        let mean = min + scores.iter().map(|score| score - min).sum::<f64>() / count;
        if scores.len() < 2 {
            return Some(Self { mean, sd: None, min, max, interval: None });
        }
        let sd = (scores.iter().map(|score| (score - mean).powi(2)).sum::<f64>() / (count - 1.0)).sqrt();
        let margin = t_95(scores.len() - 1) * sd / count.sqrt();
        Some(Self { mean, sd: Some(sd), min, max, interval: Some([mean - margin, mean + margin]) })
    }
}

fn t_95(degrees: usize) -> f64 {
    if let Some(point) = T_95.get(degrees - 1) {
        return *point;
    }
    // The Cornish-Fisher series, which is within 0.001 beyond the table.
    let degrees = degrees as f64;
    1.96 + 2.372 / degrees + 2.823 / degrees.powi(2) + 2.556 / degrees.powi(3)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_series_goes_on_where_the_table_ends() {
        for (degrees, point) in [(7, 2.365), (10, 2.228), (30, 2.042), (120, 1.980)] {
            assert!((t_95(degrees) - point).abs() < 0.002, "{degrees}");
        }
    }

    #[test]
    fn equal_scores_have_no_spread_despite_rounding() {
        let spread = Spread::of(&[0.1; 3]).unwrap();
        assert_eq!((spread.mean, spread.sd), (0.1, Some(0.0)));
    }
}
