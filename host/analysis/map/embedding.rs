//! Places points in a plane so that as many triplets as possible hold. A triplet says which of two points is nearer to
//! a third.

use fastrand::Rng;

use crate::common::{Result, in_parallel};

const STARTS: u64 = 8;
const STEPS: i32 = 250;

pub(super) type Point = [f64; 2];
/// The indices of an anchor, of the point that is nearer to the anchor, and of the point that is farther.
pub(super) type Triplet = [usize; 3];

#[derive(Clone, Copy)]
pub(super) enum Method {
    /// t-distributed stochastic triplet embedding (t-STE), with one degree of freedom.
    Stochastic,
    /// Soft ordinal embedding, which the map uses as a cross-check.
    SoftOrdinal,
}

pub(super) fn squared_distance(a: Point, b: Point) -> f64 {
    (a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1])
}

impl Method {
    /// A triplet's loss, and the loss's derivative by each of the two squared distances.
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

    /// Places `count` points, by the best of several random starts.
    pub fn embed(self, count: usize, triplets: &[Triplet], jobs: usize) -> Result<Vec<Point>> {
        let tries = in_parallel(&Vec::from_iter(0..STARTS), jobs, |seed| Ok(self.descend(count, triplets, *seed)))?;
        Ok(tries.into_iter().min_by(|(a, _), (b, _)| a.total_cmp(b)).map(|(_, points)| points).unwrap_or_default())
    }

    /// Minimises the loss from one random start, with Adam on all triplets at once. Returns the loss and the points.
    fn descend(self, count: usize, triplets: &[Triplet], seed: u64) -> (f64, Vec<Point>) {
        let (rate, shrinkage) = match self {
            // Without shrinkage, t-STE would push clusters apart without end.
            Self::Stochastic => (0.6, 0.002),
            // This method never draws scattered points back, so its steps are short.
            Self::SoftOrdinal => (0.03, 0.0),
        };
        let mut random = Rng::with_seed(seed);
        let mut points = Vec::from_iter((0..count).map(|_| [random.f64() - 0.5, random.f64() - 0.5]));
        // For each coordinate, the moving averages of its gradient and of the gradient's square.
        let mut moments = vec![[0.0; 2]; 2 * count];
        let mut loss = 0.0;
        for step in 1..=STEPS {
            let mut gradients = Vec::from_iter(points.iter().map(|point| point.map(|value| shrinkage * value)));
            loss = self.add_gradients(&points, triplets, &mut gradients);
            let step_size = rate * (1.02 - f64::from(step) / f64::from(STEPS));
            let coordinates = points.as_flattened_mut().iter_mut().zip(gradients.as_flattened());
            for ((value, gradient), [mean, square]) in coordinates.zip(&mut moments) {
                *mean = 0.9 * *mean + 0.1 * gradient;
                *square = 0.99 * *square + 0.01 * gradient * gradient;
                let unbiased_mean = *mean / (1.0 - 0.9_f64.powi(step));
                let unbiased_square = *square / (1.0 - 0.99_f64.powi(step));
                *value -= step_size * unbiased_mean / (unbiased_square.sqrt() + 1e-8);
            }
        }
        (loss, points)
    }

    /// Adds the gradient of each triplet's loss to `gradients`. Returns the total loss.
    fn add_gradients(self, points: &[Point], triplets: &[Triplet], gradients: &mut [Point]) -> f64 {
        let mut total = 0.0;
        for &[anchor, near, far] in triplets {
            let at = points[anchor];
            let (loss, slopes) = self.loss(squared_distance(at, points[near]), squared_distance(at, points[far]));
            total += loss;
            for (other, slope) in [(near, slopes[0]), (far, slopes[1])] {
                let pull = [2.0 * slope * (at[0] - points[other][0]), 2.0 * slope * (at[1] - points[other][1])];
                gradients[anchor] = [gradients[anchor][0] + pull[0], gradients[anchor][1] + pull[1]];
                gradients[other] = [gradients[other][0] - pull[0], gradients[other][1] - pull[1]];
            }
        }
        total
    }
}

/// The fraction of the triplets that hold. Chance would give a half.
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
    for point in points.iter_mut() {
        *point = [point[0] - centre[0], point[1] - centre[1]];
    }
    let moment = |a: usize, b: usize| points.iter().map(|point| point[a] * point[b]).sum::<f64>();
    let (sin, cos) = (f64::atan2(2.0 * moment(0, 1), moment(0, 0) - moment(1, 1)) / 2.0).sin_cos();
    let side = if points.first().is_some_and(|[x, y]| x * cos + y * sin > 0.0) { -1.0 } else { 1.0 };
    for point in points {
        let [x, y] = *point;
        *point = [side * (x * cos + y * sin), y * cos - x * sin];
    }
}
