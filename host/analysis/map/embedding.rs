//! Places points in a plane so that triplets hold.

use fastrand::Rng;

use crate::common::{Result, in_parallel};

const STARTS: u64 = 8;
const STEPS: i32 = 250;

pub(super) type Point = [f64; 2];
/// An anchor, the point that is nearer to it, and the one that is farther.
pub(super) type Triplet = [usize; 3];

#[derive(Clone, Copy)]
pub(super) enum Method {
    /// t-STE, with one degree of freedom.
    Stochastic,
    SoftOrdinal,
}

pub(super) fn squared_distance(a: Point, b: Point) -> f64 {
    (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1])
}

impl Method {
    /// A triplet's loss, and its slope by each of the two squared distances.
    fn loss(self, near: f64, far: f64) -> (f64, [f64; 2]) {
        match self {
            Self::Stochastic => {
                let sum = 2.0 + near + far;
                ((sum / (1.0 + far)).ln(), [1.0 / sum, 1.0 / sum - 1.0 / (1.0 + far)])
            }
            Self::SoftOrdinal => {
                const MARGIN: f64 = 0.1;
                let (near, far) = (near.sqrt() + 1e-9, far.sqrt() + 1e-9);
                let excess = (near + MARGIN - far).max(0.0);
                (excess * excess, [excess / near, -excess / far])
            }
        }
    }

    /// The best of several starts.
    pub fn embed(self, count: usize, triplets: &[Triplet], jobs: usize) -> Result<Vec<Point>> {
        let tries = in_parallel(&Vec::from_iter(0..STARTS), jobs, |seed| Ok(self.descend(count, triplets, *seed)))?;
        Ok(tries.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, points)| points).unwrap_or_default())
    }

    /// Adam, on all triplets at once.
    fn descend(self, count: usize, triplets: &[Triplet], seed: u64) -> (f64, Vec<Point>) {
        // t-STE would otherwise push clusters apart without end. The other never draws scattered points back, so its
        // steps are short.
        let (rate, shrinkage) = if matches!(self, Self::Stochastic) { (0.6, 0.002) } else { (0.03, 0.0) };
        let mut random = Rng::with_seed(seed);
        let mut points = Vec::from_iter((0..count).map(|_| [random.f64() - 0.5, random.f64() - 0.5]));
        let (mut moments, mut total) = (vec![[0.0; 2]; 2 * count], 0.0);
        for step in 1..=STEPS {
            let mut slopes = Vec::from_iter(points.iter().map(|point| point.map(|value| shrinkage * value)));
            total = 0.0;
            for &[anchor, near, far] in triplets {
                let at = points[anchor];
                let (loss, by_distance) =
                    self.loss(squared_distance(at, points[near]), squared_distance(at, points[far]));
                total += loss;
                for (other, slope) in [(near, by_distance[0]), (far, by_distance[1])] {
                    let pull = [2.0 * slope * (at[0] - points[other][0]), 2.0 * slope * (at[1] - points[other][1])];
                    slopes[anchor] = [slopes[anchor][0] + pull[0], slopes[anchor][1] + pull[1]];
                    slopes[other] = [slopes[other][0] - pull[0], slopes[other][1] - pull[1]];
                }
            }
            let pace = rate * (1.02 - f64::from(step) / f64::from(STEPS));
            for ((value, slope), [mean, square]) in
                points.as_flattened_mut().iter_mut().zip(slopes.as_flattened()).zip(&mut moments)
            {
                (*mean, *square) = (0.9 * *mean + 0.1 * slope, 0.99 * *square + 0.01 * slope * slope);
                *value -= pace * (*mean / (1.0 - 0.9_f64.powi(step)))
                    / ((*square / (1.0 - 0.99_f64.powi(step))).sqrt() + 1e-8);
            }
        }
        (total, points)
    }
}

/// The part of the triplets that hold. Chance is a half.
pub(super) fn agreement(points: &[Point], triplets: &[Triplet]) -> f64 {
    let holds = |[anchor, near, far]: &&Triplet| {
        squared_distance(points[*anchor], points[*near]) < squared_distance(points[*anchor], points[*far])
    };
    triplets.iter().filter(holds).count() as f64 / triplets.len() as f64
}

/// Centres the points, and turns them so that they are widest from left to right, with the first on the left.
pub(super) fn align(points: &mut [Point]) {
    let count = points.len() as f64;
    let centre = [0, 1].map(|axis| points.iter().map(|point| point[axis]).sum::<f64>() / count);
    points.iter_mut().for_each(|point| *point = [point[0] - centre[0], point[1] - centre[1]]);
    let moment = |a: usize, b: usize| points.iter().map(|point| point[a] * point[b]).sum::<f64>();
    let (sin, cos) = (f64::atan2(2.0 * moment(0, 1), moment(0, 0) - moment(1, 1)) / 2.0).sin_cos();
    let side = if points.first().is_some_and(|[x, y]| x * cos + y * sin > 0.0) { -1.0 } else { 1.0 };
    points.iter_mut().for_each(|[x, y]| (*x, *y) = (side * (*x * cos + *y * sin), *y * cos - *x * sin));
}
