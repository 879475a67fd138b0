use std::io::Read;
use std::ops::RangeInclusive;

use super::Result;

/// Seeded random numbers, which are the same natively and in the sandbox. They are not for cryptography.
#[derive(Debug, Clone)]
pub struct Random(fastrand::Rng);

impl Random {
    /// The same seed gives the same numbers.
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    /// The sandbox's random bytes depend only on the task and the case, and the solution gets other ones.
    pub(crate) fn from_sandbox() -> Result<Self> {
        let mut seed = [0; 8];
        std::fs::File::open("/dev/urandom")?.read_exact(&mut seed)?;
        Ok(Self::new(u64::from_le_bytes(seed)))
    }

    /// 64 random bits.
    pub fn bits(&mut self) -> u64 {
        self.0.u64(..)
    }

    /// From 0 to `count - 1`. Panics if `count` is 0.
    pub fn below(&mut self, count: usize) -> usize {
        // Not `usize`, whose width would change the numbers.
        self.0.u64(..count as u64) as usize
    }

    /// A whole number of the range. Panics if that is empty.
    pub fn within(&mut self, range: RangeInclusive<i64>) -> i64 {
        self.0.i64(range)
    }

    /// From `low` to below `high`.
    pub fn uniform(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * ((self.bits() >> 11) as f64 / (1_u64 << 53) as f64)
    }

    /// Normally distributed, with a mean of 0 and a standard deviation of 1.
    pub fn normal(&mut self) -> f64 {
        (-2.0 * (1.0 - self.uniform(0.0, 1.0)).ln()).sqrt() * self.uniform(0.0, std::f64::consts::TAU).cos()
    }

    /// True with this probability.
    pub fn chance(&mut self, probability: f64) -> bool {
        self.uniform(0.0, 1.0) < probability
    }

    /// One of the items. Panics if there is none.
    pub fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.below(items.len())]
    }

    /// Puts the items in a random order.
    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Generated cases depend on these, so an update of fastrand must not change them.
    #[test]
    fn the_numbers_of_a_seed_are_pinned() {
        let mut random = Random::new(1);
        assert_eq!(
            (random.bits(), random.below(1000), random.within(-50..=50)),
            (12_120_239_713_417_281_201, 534, -26)
        );
    }

    #[test]
    fn normal_numbers_have_the_stated_mean_and_spread() {
        let mut random = Random::new(2);
        let draws: Vec<f64> = (0..40_000).map(|_| random.normal()).collect();
        let moment = |power| draws.iter().map(|draw| draw.powi(power)).sum::<f64>() / draws.len() as f64;
        assert!(moment(1).abs() < 0.02 && (moment(2) - 1.0).abs() < 0.03 && (moment(4) - 3.0).abs() < 0.2);
    }
}
