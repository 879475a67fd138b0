//! The basin map: submissions as points in a plane, near each other where their strategies are alike.
//!
//! `sample.rs` chooses the programs. For random triplets of them, `judge.rs` or `tokens.rs` says which two are closer.
//! `embedding.rs` places points so that the triplets hold, and `clusters.rs` finds the basins among the points.

mod clusters;
mod embedding;
mod judge;
mod program;
mod sample;
mod tokens;

use std::collections::HashSet;

use embedding::{Method, Point, Triplet, agreement, squared_distance};
pub(crate) use judge::Judge;
use program::{Program, texts_of};
pub(crate) use sample::Sample;
use sample::Sampled;
use serde::{Deserialize, Serialize};
use tokens::Fingerprint;

use crate::common::{Context, Error, Result, text};
use crate::journal::RunId;
use crate::store::{Store, TreeId};

pub(crate) const SAMPLES_PER_RUN: u16 = 50;
const LOG_PREFIX: &str = "map-";
const FEWEST_POINTS: usize = 5;
/// One in this many judged triplets is kept out of the fitting, to test the map on.
const HELD_OUT_EVERY: usize = 5;
/// How long a step must be to count as a jump, in median steps.
const SHORTEST_JUMP: f64 = 3.0;

#[derive(Serialize, Deserialize)]
pub(crate) struct Map {
    pub runs: Vec<String>,
    /// The model that judged the triplets. With `None`, a distance between token sequences was the judge.
    pub model: Option<String>,
    pub points: Vec<MapPoint>,
    pub paths: Vec<Path>,
    pub basins: usize,
    pub triplets: usize,
    pub held_out_triplets: usize,
    /// The fraction of the held-out triplets that hold in the map.
    pub agreement: f64,
    pub cross_check: CrossCheck,
    /// How different the two least alike programs are, from 0 to 1. The embedding itself has no scale.
    pub largest_token_distance: f64,
    /// How many valid submissions the points are a sample of. A map of an earlier version does not say.
    #[serde(default)]
    pub submissions: Option<usize>,
    /// The programs differ only in their constants, and so are all in one basin.
    #[serde(default)]
    pub only_constants_differ: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct MapPoint {
    #[serde(flatten)]
    pub submission: Sampled,
    pub x: f64,
    pub y: f64,
    /// The point's basin, counting from 1.
    pub basin: usize,
    pub specification: Option<String>,
}

/// The way that one branch took across the map.
#[derive(Serialize, Deserialize)]
pub(crate) struct Path {
    pub run: String,
    pub branch: String,
    pub steps: Vec<Step>,
}

/// A move between two points, which are given by their indices.
#[derive(Serialize, Deserialize)]
pub(crate) struct Step {
    pub from: usize,
    pub to: usize,
    /// The step's length, in median steps.
    pub size: f64,
    /// The step is long, and ends in another basin.
    pub is_jump: bool,
}

/// How a second method, soft ordinal embedding, does on the same triplets.
#[derive(Serialize, Deserialize)]
pub(crate) struct CrossCheck {
    pub agreement: f64,
    /// The adjusted Rand index of the second method's clusters and the basins.
    pub basin_likeness: f64,
}

/// How many triplets are worth judging. A model's judgements cost money, but with fewer, basins that lie close run
/// together.
pub(crate) fn default_triplets(points: usize, has_model: bool) -> usize {
    points * if has_model { 50 } else { 100 }
}

/// Draws up to `count` distinct triplets. The draws are always the same, so asking for more keeps the cached answers.
fn draw_triplets(points: usize, count: usize) -> Vec<Triplet> {
    let possible = points * (points - 1) * (points - 2) / 2;
    let mut random = fastrand::Rng::with_seed(0);
    let mut seen = HashSet::new();
    let mut triplets = Vec::new();
    while triplets.len() < count.min(possible) {
        let [a, b, c] = [random.usize(..points), random.usize(..points), random.usize(..points)];
        if a != b && a != c && b != c && seen.insert([a, b.min(c), b.max(c)]) {
            triplets.push([a, b, c]);
        }
    }
    triplets
}

/// How many points occur in these triplets. Only such points can be placed.
fn points_in(triplets: &[Triplet]) -> usize {
    HashSet::<&usize>::from_iter(triplets.as_flattened()).len()
}

/// The basin of each of these distinct programs, judged by their tokens. If the programs are too few or too alike to
/// map, they are all in one basin.
pub(crate) fn basins_of(store: &Store, programs: &[TreeId], jobs: usize) -> Result<Vec<usize>> {
    let count = programs.len();
    if count < FEWEST_POINTS {
        return Ok(vec![0; count]);
    }
    let programs = programs.iter().map(|snapshot| Program::of(store, *snapshot)).collect::<Result<Vec<_>>>()?;
    let sources = texts_of(store, &programs)?;
    if only_constants_differ(&sources) {
        return Ok(vec![0; count]);
    }
    let distances = Distances::between(&sources);
    let asked = draw_triplets(count, default_triplets(count, false));
    let judged = Vec::from_iter(asked.into_iter().filter_map(|triplet| distances.order(triplet)));
    if points_in(&judged) < count {
        return Ok(vec![0; count]);
    }
    Ok(clusters::basins(&Method::Stochastic.embed(count, &judged, jobs)?))
}

/// Whether the programs differ only in their constants. A map has no scale, so it would spread such programs out and
/// find clusters among them.
fn only_constants_differ(sources: &[Vec<(String, String)>]) -> bool {
    let shapes =
        Vec::from_iter(sources.iter().map(|files| tokens::shape(files.iter().map(|(path, text)| (&**path, &**text)))));
    shapes.iter().all(|shape| *shape == shapes[0])
}

/// The distance between the tokens of each program and the tokens of each program before it.
struct Distances(Vec<Vec<f64>>);

impl Distances {
    fn between(sources: &[Vec<(String, String)>]) -> Self {
        let prints = Vec::from_iter(
            sources.iter().map(|files| Fingerprint::of(files.iter().map(|(path, text)| (&**path, &**text)))),
        );
        Self((0..prints.len()).map(|a| (0..a).map(|b| prints[a].distance(&prints[b])).collect()).collect())
    }

    /// Puts the nearer of the last two programs first. Returns `None` if they are equally near.
    fn order(&self, [a, b, c]: Triplet) -> Option<Triplet> {
        let [to_b, to_c] = [b, c].map(|other| self.0[a.max(other)][a.min(other)]);
        (to_b != to_c).then_some(if to_b < to_c { [a, b, c] } else { [a, c, b] })
    }
}

impl Map {
    /// Maps a sample by up to `triplets` judgements. Without a `judge`, the programs' tokens are compared.
    pub fn draw(
        store: &Store,
        sample: Sample,
        judge: Option<&Judge<'_>>,
        triplets: usize,
        jobs: usize,
    ) -> Result<Self> {
        check_size(&sample)?;
        let count = sample.len();
        let sources = texts_of(store, &sample.distinct_programs)?;
        let distances = Distances::between(&sources);
        let asked = draw_triplets(count, triplets);
        let (specifications, judged) = match judge {
            Some(judge) => {
                let listings = Vec::from_iter(sources.iter().map(|files| listing(files)));
                let specifications = judge.specify(&listings)?;
                let judged = judge.order(&specifications, &asked)?;
                (specifications, judged)
            }
            None => (vec![None; count], asked.iter().map(|triplet| distances.order(*triplet)).collect()),
        };
        let judged = Vec::from_iter(judged.into_iter().flatten());
        let placed = points_in(&judged);
        if placed < count || judged.len() < HELD_OUT_EVERY {
            return Err(match judge {
                Some(_) => Error::failed(format!("the judgements cover only {placed} of {count} submissions")),
                None => {
                    Error::invalid("the submissions' tokens are too alike to place them, or there are too few triplets")
                }
            });
        }
        let mut layout = Layout::of(count, &judged, jobs)?;
        let only_constants_differ = only_constants_differ(&sources);
        if only_constants_differ {
            layout.labels = vec![0; count];
            layout.basins = 1;
        }
        let paths = layout.paths(&sample);
        let mut runs = Vec::from_iter(sample.points.iter().map(|point| point.run.clone()));
        runs.dedup();
        let map_point = |(submission, program): (Sampled, usize)| {
            let [x, y] = layout.points[program];
            let basin = layout.labels[program] + 1;
            MapPoint { submission, x, y, basin, specification: specifications[program].clone() }
        };
        Ok(Self {
            runs,
            model: judge.map(|judge| judge.spec.name.clone()),
            points: sample.points.into_iter().zip(sample.program_of_point).map(map_point).collect(),
            paths,
            basins: layout.basins,
            triplets: judged.len(),
            held_out_triplets: judged.len() / HELD_OUT_EVERY,
            agreement: layout.agreement,
            cross_check: layout.cross_check,
            submissions: Some(sample.submissions),
            only_constants_differ,
            largest_token_distance: distances.0.iter().flatten().copied().fold(0.0, f64::max),
        })
    }

    /// Stores the map, in place of the last map of the same runs. Only a map that a model has judged is worth storing.
    pub fn keep(&self, store: &Store, runs: &[RunId]) -> Result<()> {
        store.append(&log_of(runs), &serde_json::to_string(self).or_failed(|| "cannot encode the map")?)
    }

    /// The logs of the stored maps that a run is in.
    pub fn logs_with(store: &Store, run: &RunId) -> Result<Vec<String>> {
        let has_run = |log: &String| {
            log.strip_prefix(LOG_PREFIX).is_some_and(|runs| runs.split('+').any(|id| id == run.to_string()))
        };
        Ok(store.log_names()?.into_iter().filter(has_run).collect())
    }

    /// The stored map of exactly these runs, if there is one.
    pub fn kept(store: &Store, runs: &[RunId]) -> Result<Option<Self>> {
        let Some(record) = store.last_record(&log_of(runs))? else { return Ok(None) };
        serde_json::from_str(&record).map(Some).or_failed(|| "cannot read a stored map")
    }
}

/// Refuses a sample with too few distinct programs to map.
fn check_size(sample: &Sample) -> Result<()> {
    let count = sample.len();
    if count == 1 && sample.submissions > 1 {
        let submissions = sample.submissions;
        return Err(Error::invalid(format!(
            "there is nothing to map: the program is the same in all {submissions} valid submissions"
        ))
        .with_hint("data, trained models and notes are not mapped; `forkflush diff` shows how those differ"));
    }
    if count < FEWEST_POINTS {
        let found = text::counted(count, "different valid program");
        return Err(Error::invalid(format!("a map needs {FEWEST_POINTS} points, and this gives only {found}")));
    }
    Ok(())
}

/// A program as the judge is shown it, given each file's path and text.
fn listing(files: &[(String, String)]) -> String {
    let files = String::from_iter(files.iter().map(|(path, text)| format!("# {path}\n\n{text}\n")));
    format!("The program's files:\n\n{files}")
}

fn log_of(runs: &[RunId]) -> String {
    let mut names = Vec::from_iter(runs.iter().map(RunId::to_string));
    names.sort();
    format!("{LOG_PREFIX}{}", names.join("+"))
}

/// Where each distinct program lies, and in which basin.
struct Layout {
    points: Vec<Point>,
    labels: Vec<usize>,
    basins: usize,
    agreement: f64,
    cross_check: CrossCheck,
}

impl Layout {
    fn of(count: usize, judged: &[Triplet], jobs: usize) -> Result<Self> {
        // The triplets are in random order, so the first are a fair sample.
        let (held_out, fitted) = judged.split_at(judged.len() / HELD_OUT_EVERY);
        let mut points = Method::Stochastic.embed(count, fitted, jobs)?;
        let other = Method::SoftOrdinal.embed(count, fitted, jobs)?;
        embedding::align(&mut points);
        let labels = clusters::basins(&points);
        let basins = labels.iter().max().map_or(1, |last| last + 1);
        let other_labels = if basins > 1 { clusters::k_means(&other, basins) } else { clusters::basins(&other) };
        let cross_check = CrossCheck {
            agreement: agreement(&other, held_out),
            basin_likeness: clusters::adjusted_rand_index(&labels, &other_labels),
        };
        Ok(Self { agreement: agreement(&points, held_out), points, labels, basins, cross_check })
    }

    fn paths(&self, sample: &Sample) -> Vec<Path> {
        let position = |point: usize| self.points[sample.program_of_point[point]];
        let basin = |point: usize| self.labels[sample.program_of_point[point]];
        let length = |pair: &[usize]| squared_distance(position(pair[0]), position(pair[1])).sqrt();
        let mut lengths = Vec::from_iter(sample.routes.iter().flat_map(|route| route.points.windows(2)).map(length));
        lengths.sort_by(f64::total_cmp);
        let median = lengths.get(lengths.len() / 2).map_or(1.0, |median| median.max(1e-9));
        let step = |pair: &[usize]| {
            let (from, to) = (pair[0], pair[1]);
            let size = length(pair) / median;
            Step { from, to, size, is_jump: size >= SHORTEST_JUMP && basin(from) != basin(to) }
        };
        let path = |route: &sample::Route| Path {
            run: route.run.clone(),
            branch: route.branch.to_string(),
            steps: route.points.windows(2).map(step).collect(),
        };
        sample.routes.iter().map(path).collect()
    }
}
