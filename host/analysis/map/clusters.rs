//! Basins: k-means clusters of the map's points.

use std::collections::HashMap;
use std::hash::Hash;

use fastrand::Rng;

use super::embedding::{Point, squared_distance};

const MOST_BASINS: usize = 8;
const STARTS: u64 = 16;
const MAX_STEPS: usize = 50;
/// The least mean silhouette at which clusters count as basins. Points that are spread evenly, even along a line, stay
/// below this.
const CLEAR_SILHOUETTE: f64 = 0.65;

/// Each point's basin, numbered in order of appearance. All points are in one basin unless several stand out clearly.
pub(super) fn basins(points: &[Point]) -> Vec<usize> {
    let splits = (2..=MOST_BASINS.min(points.len() / 2)).map(|count| k_means(points, count));
    let scored = splits.map(|labels| (silhouette(points, &labels), labels));
    match scored.max_by(|(a, _), (b, _)| a.total_cmp(b)) {
        Some((clarity, labels)) if clarity >= CLEAR_SILHOUETTE => labels,
        _ => vec![0; points.len()],
    }
}

/// Splits the points into `count` clusters, by the best of several starts. Returns each point's cluster, numbered in
/// order of appearance.
pub(super) fn k_means(points: &[Point], count: usize) -> Vec<usize> {
    let tries = (0..STARTS).map(|seed| from_one_start(points, count, Rng::with_seed(seed)));
    let (_, labels) = tries.min_by(|(a, _), (b, _)| a.total_cmp(b)).unwrap_or_default();
    let mut numbers = HashMap::new();
    let renumber = |label| {
        let next = numbers.len();
        *numbers.entry(label).or_insert(next)
    };
    labels.into_iter().map(renumber).collect()
}

/// For each point, the squared distance to the nearest centre, and that centre's index.
fn nearest_centres(points: &[Point], centres: &[Point]) -> (Vec<f64>, Vec<usize>) {
    let nearest = |point: &Point| {
        let distances = centres.iter().map(|centre| squared_distance(*point, *centre));
        distances.zip(0..).min_by(|(a, _), (b, _)| a.total_cmp(b))
    };
    points.iter().filter_map(nearest).unzip()
}

/// One run of k-means, seeded as in k-means++. Returns the sum of squared distances, and each point's cluster.
fn from_one_start(points: &[Point], count: usize, mut random: Rng) -> (f64, Vec<usize>) {
    let mut centres = vec![points[random.usize(..points.len())]];
    while centres.len() < count {
        let (weights, _) = nearest_centres(points, &centres);
        let mut left = random.f64() * weights.iter().sum::<f64>();
        let drawn = weights.iter().position(|weight| {
            left -= weight;
            left <= 0.0
        });
        centres.push(points[drawn.unwrap_or(0)]);
    }
    let (mut squares, mut labels) = nearest_centres(points, &centres);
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
        (squares, labels) = nearest_centres(points, &centres);
        if labels == before {
            break;
        }
    }
    (squares.iter().sum(), labels)
}

/// The mean silhouette: near 1 if the clusters are tight and far apart, and near 0 if they run into each other.
fn silhouette(points: &[Point], labels: &[usize]) -> f64 {
    let silhouettes = points.iter().zip(labels).map(|(point, own)| silhouette_of_point(*point, *own, points, labels));
    silhouettes.sum::<f64>() / points.len() as f64
}

/// How much nearer a point is to its `own` cluster than to the nearest other. A point that is alone counts as 0.
fn silhouette_of_point(point: Point, own: usize, points: &[Point], labels: &[usize]) -> f64 {
    let mut distances = [0.0_f64; MOST_BASINS];
    let mut sizes = [0.0_f64; MOST_BASINS];
    for (other, label) in points.iter().zip(labels) {
        distances[*label] += squared_distance(point, *other).sqrt();
        sizes[*label] += 1.0;
    }
    let within = distances[own] / (sizes[own] - 1.0);
    let other_labels = (0..MOST_BASINS).filter(|label| *label != own && sizes[*label] > 0.0);
    let between = other_labels.map(|label| distances[label] / sizes[label]).fold(f64::INFINITY, f64::min);
    let silhouette = (between - within) / between.max(within);
    if silhouette.is_finite() { silhouette } else { 0.0 }
}

/// How alike two labellings of the same points are: 1 for the same clusters, and about 0 for unrelated clusters.
pub(super) fn adjusted_rand_index(a: &[usize], b: &[usize]) -> f64 {
    let in_both = equal_pairs(a.iter().zip(b));
    let in_a = equal_pairs(a.iter());
    let in_b = equal_pairs(b.iter());
    let expected = in_a * in_b / pairs_among(a.len() as f64);
    let index = (in_both - expected) / ((in_a + in_b) / 2.0 - expected);
    if index.is_finite() { index } else { 1.0 }
}

/// How many pairs of the labels are equal.
fn equal_pairs(labels: impl Iterator<Item = impl Hash + Eq>) -> f64 {
    let mut sizes = HashMap::<_, f64>::new();
    for label in labels {
        *sizes.entry(label).or_default() += 1.0;
    }
    sizes.into_values().map(pairs_among).sum()
}

fn pairs_among(count: f64) -> f64 {
    count * (count - 1.0) / 2.0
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
        assert_eq!(adjusted_rand_index(&[0, 0, 1, 1], &[1, 1, 0, 0]), 1.0);
        assert!((adjusted_rand_index(&[0, 0, 1, 2], &[0, 0, 1, 1]) - 4.0 / 7.0).abs() < 1e-12);
        assert!((adjusted_rand_index(&[0, 0, 1, 1], &[0, 1, 0, 1]) + 0.5).abs() < 1e-12);
    }
}
