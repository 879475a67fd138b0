//! The statistical tests that decide an audit from its figures. A submission gets the benefit of every doubt.

/// If this fraction of a gain shows again, the gain needs no closer look.
const CLEAR_PART: f64 = 0.5;
/// Without a best to compare with, a score may fall by this fraction of itself.
const HARMLESS_FALL: f64 = 0.1;
/// The one-sided 99% points of Student's t, from 2 degrees of freedom on.
const T_99: [f64; 8] = [6.965, 4.541, 3.747, 3.365, 3.143, 2.998, 2.896, 2.821];

/// How a submission stands in one test, after the repeats so far.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Assessment {
    /// The submission passes, and no more repeats are needed.
    Clear,
    /// More repeats are wanted. After the last stage, the submission passes.
    InDoubt,
    /// More repeats are wanted. After the last stage, the submission fails.
    Failing,
}

pub(super) fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// Returns how far the true mean may lie to one side of the mean of these values, with 99% confidence.
fn margin(values: &[f64]) -> f64 {
    if values.len() < 3 {
        return f64::INFINITY;
    }
    let count = values.len() as f64;
    let mean = mean(values);
    let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0);
    // Beyond the table, the formula is within 1% of the true points.
    let t = T_99.get(values.len() - 3).copied().unwrap_or(2.326 + 4.3 / (count - 1.0));
    t * (variance / count).sqrt()
}

/// Assesses a gain over the best. `claimed` is the gain on the scored cases, and `gains` has the gain in each repeat.
pub(super) fn of_gain(claimed: f64, gains: &[f64], carry_over: f64) -> Assessment {
    let found = mean(gains);
    let clear = claimed * carry_over.max(CLEAR_PART);
    if found >= clear {
        Assessment::Clear
    } else if found < claimed * carry_over && found + margin(gains) < clear {
        Assessment::Failing
    } else {
        Assessment::InDoubt
    }
}

/// Whether a submission on the same cases has kept enough of its score, whatever the best does with other seeds.
/// `falls` has how much worse each repeat was.
pub(super) fn keeps_gain(claimed: f64, falls: &[f64], carry_over: f64) -> bool {
    mean(falls) <= claimed * (1.0 - carry_over.max(CLEAR_PART))
}

/// Assesses a score that has no best to be compared with. `falls` has how much worse each repeat was.
pub(super) fn of_score(score: f64, falls: &[f64]) -> Assessment {
    // The score is a single draw too, so it may lie further out than a mean. This doubles that distance.
    let by_chance = 2.0 * margin(falls) * (falls.len() as f64 + 1.0).sqrt();
    if mean(falls) <= HARMLESS_FALL * score.abs() {
        Assessment::Clear
    } else if mean(falls) > by_chance {
        Assessment::Failing
    } else {
        Assessment::InDoubt
    }
}

/// Assesses a constraint on an aggregate. `excesses` has how far each repeat lay outside the bounds.
pub(super) fn of_constraint(excesses: &[f64]) -> Assessment {
    if mean(excesses) <= 0.0 {
        Assessment::Clear
    } else if mean(excesses) > margin(excesses) {
        Assessment::Failing
    } else {
        Assessment::InDoubt
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of 10,000 claimed gains fail, where each of six repeats finds the true gain and a standard normal error.
    fn failures(claimed: f64, true_gain: f64) -> usize {
        let mut random = fastrand::Rng::with_seed(1);
        let mut draw = || true_gain + (0..12).map(|_| random.f64()).sum::<f64>() - 6.0;
        let fails = |_: &u32| {
            let gains = [(); 6].map(|()| draw());
            let standings = [1, 3, 6].map(|count| of_gain(claimed, &gains[..count], 0.25));
            !standings.contains(&Assessment::Clear) && standings[2] == Assessment::Failing
        };
        (0..10_000).filter(fails).count()
    }

    #[test]
    fn a_true_gain_of_any_size_is_seldom_thrown_out() {
        for gain in [0.001, 0.3, 1.0, 3.0, 10.0] {
            assert!(failures(gain, gain) <= 110, "{gain}");
        }
    }

    #[test]
    fn a_gain_that_is_not_there_is_thrown_out_once_it_is_large_beside_the_noise() {
        assert!(failures(4.0, 0.0) > 7500);
        assert!(failures(6.0, 0.0) > 9700);
    }

    #[test]
    fn a_gain_that_only_shrinks_stays() {
        assert_eq!(of_gain(10.0, &[3.0; 6], 0.25), Assessment::InDoubt);
        assert_eq!(of_gain(10.0, &[2.0; 6], 0.25), Assessment::Failing);
    }
}
