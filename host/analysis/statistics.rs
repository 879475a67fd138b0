//! Means over strata, with resampling that keeps to each stratum. The draws are seeded, so results repeat.

use serde::Serialize;

const RESAMPLES: usize = 10_000;
pub(super) const SIGNIFICANCE: f64 = 0.05;

/// Values in groups that count equally, such as the runs of each task. No group is empty.
pub(super) type Strata = [Vec<f64>];

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub(crate) struct Estimate {
    pub mean: f64,
    /// The standard deviation between the runs of a task, pooled over tasks. It is `None` unless each task has two
    /// runs.
    pub sd: Option<f64>,
    /// The 95% percentile bootstrap interval of the mean.
    pub interval: Option<[f64; 2]>,
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

pub(super) fn mean_of_means(strata: &Strata) -> f64 {
    mean(strata.iter().map(|values| mean(values.iter().copied())))
}

fn resampled_mean(strata: &Strata, random: &mut fastrand::Rng) -> f64 {
    mean(strata.iter().map(|values| mean((0..values.len()).map(|_| values[random.usize(..values.len())]))))
}

/// The interval that holds the middle 95% of many draws.
fn middle_95(mut draw: impl FnMut(&mut fastrand::Rng) -> f64) -> [f64; 2] {
    let mut random = fastrand::Rng::with_seed(0);
    let mut draws: Vec<f64> = (0..RESAMPLES).map(|_| draw(&mut random)).collect();
    draws.sort_by(f64::total_cmp);
    let tail = (RESAMPLES as f64 * SIGNIFICANCE / 2.0) as usize;
    [draws[tail], draws[RESAMPLES - 1 - tail]]
}

fn has_spread(strata: &Strata) -> bool {
    strata.iter().all(|values| values.len() > 1)
}

pub(super) fn estimate(strata: &Strata) -> Estimate {
    let variance = |values: &Vec<f64>| {
        let centre = mean(values.iter().copied());
        values.iter().map(|value| (value - centre).powi(2)).sum::<f64>() / (values.len() - 1) as f64
    };
    Estimate {
        mean: mean_of_means(strata),
        sd: has_spread(strata).then(|| mean(strata.iter().map(variance)).sqrt()),
        interval: has_spread(strata).then(|| middle_95(|random| resampled_mean(strata, random))),
    }
}

/// The 95% bootstrap interval of the mean of `a` less the mean of `b`.
pub(super) fn interval_of_difference(a: &Strata, b: &Strata) -> Option<[f64; 2]> {
    (has_spread(a) && has_spread(b)).then(|| middle_95(|random| resampled_mean(a, random) - resampled_mean(b, random)))
}

/// The p-value of a permutation test: how often dealing each stratum's values out anew gives a difference as large as
/// the observed one. Unlike the bootstrap, the test holds for very few runs.
pub(super) fn permutation_p(a: &Strata, b: &Strata) -> f64 {
    let observed = (mean_of_means(a) - mean_of_means(b)).abs();
    let mut pools: Vec<_> = a.iter().zip(b).map(|(a, b)| ([&a[..], b].concat(), a.len())).collect();
    let mut random = fastrand::Rng::with_seed(0);
    let mut deal = || {
        mean(pools.iter_mut().map(|(pool, split)| {
            random.shuffle(pool);
            mean(pool[..*split].iter().copied()) - mean(pool[*split..].iter().copied())
        }))
    };
    let mut as_large: usize = 0;
    for _ in 0..RESAMPLES {
        if deal().abs() >= observed - 1e-12 {
            as_large += 1;
        }
    }
    (as_large + 1) as f64 / (RESAMPLES + 1) as f64
}

/// Applies Holm's correction, for testing several pairs at once.
pub(super) fn holm_adjusted(p_values: &[f64]) -> Vec<f64> {
    let scaled = |p: &f64| p * p_values.iter().filter(|other| *other >= p).count() as f64;
    // A p-value must not end up below a smaller one, so each takes the largest scaled value up to its own.
    let adjusted = |p: &f64| p_values.iter().filter(|other| *other <= p).map(scaled).fold(0.0, f64::max);
    p_values.iter().map(|p| adjusted(p).min(1.0)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_samples_interval_is_the_normal_one() {
        let Estimate { mean, sd, interval } = estimate(&[(1..=400).map(f64::from).collect()]);
        let expected_sd = (400.0_f64 * 401.0 / 12.0).sqrt();
        assert_eq!(mean, 200.5);
        assert!((sd.unwrap() - expected_sd).abs() < 1e-9);
        assert!(interval.unwrap().iter().all(|end| ((end - mean).abs() - 1.96 * expected_sd / 20.0).abs() < 0.5));
        assert_eq!(estimate(&[vec![3.0]]), Estimate { mean: 3.0, sd: None, interval: None });
    }

    #[test]
    fn three_runs_against_three_are_never_significant() {
        // 2 of the 20 ways to deal them are as extreme.
        let p = permutation_p(&[vec![1.0, 2.0, 3.0]], &[vec![101.0, 102.0, 103.0]]);
        assert!((p - 0.1).abs() < 0.01, "{p}");
    }

    #[test]
    fn holms_correction_keeps_the_order() {
        assert_eq!(holm_adjusted(&[0.25, 0.03125, 0.1875]), [0.375, 0.09375, 0.375]);
    }
}
