//! Basins: k-means clusters of the map's points.

use std::collections::HashMap;

use fastrand::Rng;

use super::embedding::{Point, squared_distance};

const MOST_BASINS: usize = 8;
const STARTS: u64 = 16;
const MAX_STEPS: usize = 50;
/// Points that are spread evenly, even along a line, stay below this.
const CLEAR_SILHOUETTE: f64 = 0.65;

/// Each point's basin, numbered in order of appearance. There is only one unless several stand out clearly.
pub(super) fn basins(points: &[Point]) -> Vec<usize> {
    let splits = (2..=MOST_BASINS.min(points.len() / 2)).map(|count| k_means(points, count));
    let best = splits.map(|labels| (silhouette(points, &labels), labels)).max_by(|a, b| a.0.total_cmp(&b.0));
    best.filter(|(clarity, _)| *clarity >= CLEAR_SILHOUETTE).map_or_else(|| vec![0; points.len()], |(_, labels)| labels)
}

pub(super) fn k_means(points: &[Point], count: usize) -> Vec<usize> {
    let tries = (0..STARTS).map(|seed| from_one_start(points, count, Rng::with_seed(seed)));
    let (labels, mut numbers) = (tries.min_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default().1, HashMap::new());
    let renumber = |label| {
        let next = numbers.len();
        *numbers.entry(label).or_insert(next)
    };
    labels.into_iter().map(renumber).collect()
}

/// With the seeding of k-means++. Also returns the sum of squares.
fn from_one_start(points: &[Point], count: usize, mut random: Rng) -> (f64, Vec<usize>) {
    let nearest = |centres: &[Point]| -> (Vec<f64>, Vec<usize>) {
        let to = |point: &Point| {
            centres.iter().map(|centre| squared_distance(*point, *centre)).zip(0..).min_by(|a, b| a.0.total_cmp(&b.0))
        };
        points.iter().filter_map(to).unzip()
    };
    let mut centres = vec![points[random.usize(..points.len())]];
    while centres.len() < count {
        let (weights, _) = nearest(&centres);
        let mut left = random.f64() * weights.iter().sum::<f64>();
        let drawn = weights.iter().position(|weight| {
            left -= weight;
            left <= 0.0
        });
        centres.push(points[drawn.unwrap_or(0)]);
    }
    let (mut squares, mut labels) = nearest(&centres);
    for _ in 0..MAX_STEPS {
        for (label, centre) in centres.iter_mut().enumerate() {
            let members =
                Vec::from_iter(points.iter().zip(&labels).filter(|(_, own)| **own == label).map(|(point, _)| point));
            if !members.is_empty() {
                *centre =
                    [0, 1].map(|axis| members.iter().map(|point| point[axis]).sum::<f64>() / members.len() as f64);
            }
        }
        let before = labels;
        (squares, labels) = nearest(&centres);
        if labels == before {
            break;
        }
    }
    (squares.iter().sum(), labels)
}

fn silhouette(points: &[Point], labels: &[usize]) -> f64 {
    let of_point = |(point, own): (&Point, &usize)| {
        let mut sums = [(0.0, 0.0); MOST_BASINS];
        for (other, label) in points.iter().zip(labels) {
            sums[*label] = (sums[*label].0 + squared_distance(*point, *other).sqrt(), sums[*label].1 + 1.0);
        }
        let within: f64 = sums[*own].0 / (sums[*own].1 - 1.0);
        let others = sums.iter().enumerate().filter(|(label, (_, count))| label != own && *count > 0.0);
        let between = others.map(|(_, (sum, count))| sum / count).fold(f64::INFINITY, f64::min);
        // A point that is alone counts as 0.
        Some((between - within) / between.max(within)).filter(|value| value.is_finite()).unwrap_or(0.0)
    };
    points.iter().zip(labels).map(of_point).sum::<f64>() / points.len() as f64
}

/// The adjusted Rand index: 1 for the same clusters, and about 0 for unrelated ones.
pub(super) fn likeness(a: &[usize], b: &[usize]) -> f64 {
    let pairs = |key: &dyn Fn(usize) -> (usize, usize)| {
        let mut sizes = HashMap::<_, f64>::new();
        (0..a.len()).for_each(|at| *sizes.entry(key(at)).or_default() += 1.0);
        sizes.values().map(|size| size * (size - 1.0) / 2.0).sum::<f64>()
    };
    let (both, in_a, in_b) = (pairs(&|at| (a[at], b[at])), pairs(&|at| (a[at], 0)), pairs(&|at| (0, b[at])));
    let expected = in_a * in_b / pairs(&|_| (0, 0));
    Some((both - expected) / ((in_a + in_b) / 2.0 - expected)).filter(|index| index.is_finite()).unwrap_or(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn heaps_are_told_apart_and_an_even_spread_is_one_basin() {
        let mut random = Rng::with_seed(1);
        let heaps = Vec::from_iter((0..30).map(|at| [f64::from(at % 3) * 9.0 + random.f64(), random.f64()]));
        assert_eq!(basins(&heaps), Vec::from_iter((0..30).map(|at| at % 3)));
        assert_eq!(basins(&Vec::from_iter((0..50).map(|_| [random.f64(), random.f64()]))), [0; 50]);
        assert_eq!(basins(&Vec::from_iter((0..50).map(|at| [f64::from(at), 0.0]))), [0; 50]);
    }

    #[test]
    fn the_adjusted_rand_index_ignores_the_numbering() {
        assert_eq!(likeness(&[0, 0, 1, 1], &[1, 1, 0, 0]), 1.0);
        assert!((likeness(&[0, 0, 1, 2], &[0, 0, 1, 1]) - 4.0 / 7.0).abs() < 1e-12);
        assert!((likeness(&[0, 0, 1, 1], &[0, 1, 0, 1]) + 0.5).abs() < 1e-12);
    }
}
