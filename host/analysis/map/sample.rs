//! The submissions that a map shows: one for each of a sample of programs.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::program::Program;
use crate::analysis::{RunHistory, evenly};
use crate::common::{Error, Result};
use crate::journal::{BranchId, Files, Submission};
use crate::store::{Store, TreeId};
use crate::task::Goal;

/// Of a long run, only so many submissions for each point are read to find the different programs.
const CANDIDATES_PER_POINT: usize = 40;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Sampled {
    pub run: String,
    /// The starting solution has none.
    pub branch: Option<String>,
    pub turn: usize,
    pub snapshot: TreeId,
    pub score: f64,
    pub note: String,
    /// It is its run's best.
    pub is_best: bool,
}

/// The points that one branch went through, from the one that it inherited.
pub(super) struct Way {
    pub run: String,
    pub branch: BranchId,
    pub points: Vec<usize>,
}

#[derive(Default)]
pub(crate) struct Sample {
    pub(super) points: Vec<Sampled>,
    pub(super) ways: Vec<Way>,
    /// The different ones. Runs share at least their start, and equal programs belong in one place.
    pub(super) different: Vec<Program>,
    /// For each point, its place among those.
    pub(super) programs: Vec<usize>,
    /// How many valid submissions the runs have.
    pub(super) submissions: usize,
}

impl Sample {
    /// Adds about `most` of a run's different programs, with its start and its best.
    pub fn add(&mut self, store: &Store, history: &RunHistory, most: usize) -> Result<()> {
        let (state, run) = (&history.state, history.state.id.to_string());
        if state.plan.start.episode.is_some() {
            return Err(Error::invalid(format!("run {run} is of an environment, so it has no solutions to map")));
        }
        let sampled = |branch: Option<BranchId>, turn, submission: &Submission| {
            Some(Sampled {
                run: run.clone(),
                branch: branch.map(|id| id.to_string()),
                turn,
                snapshot: submission.snapshot,
                score: submission.score?,
                note: submission.note.clone(),
                is_best: state.best().is_some_and(|best| best.snapshot == submission.snapshot),
            })
        };
        let submitted = history
            .turns()
            .flat_map(|(id, number, turn)| turn.submissions().iter().map(move |it| (Some(id), number, it)));
        let valid = Vec::from_iter(submitted.filter(|(.., it)| it.score.is_some()));
        self.submissions += valid.len();
        let best = valid.iter().find(|(.., it)| state.best().is_some_and(|best| best.snapshot == it.snapshot));
        let candidates = evenly(&valid, most * CANDIDATES_PER_POINT).chain(best).copied();
        let candidates = [(None, 0, &state.plan.start)].into_iter().chain(candidates);
        let candidates = candidates.filter_map(|(branch, turn, submission)| sampled(branch, turn, submission));
        let groups = by_program(store, candidates, state.plan.goal)?;

        let has_start = usize::from(state.plan.start.score.is_some());
        let later = Vec::from_iter(has_start..groups.len());
        let chosen = HashSet::<usize>::from_iter((0..has_start).chain(evenly(&later, most).copied()));
        let mut places = HashMap::new();
        for (place, group) in groups.into_iter().enumerate() {
            if !chosen.contains(&place) && !group.shown.is_best {
                continue;
            }
            places.extend(group.snapshots.into_iter().map(|snapshot| (snapshot, self.points.len())));
            let known = self.different.iter().position(|other| *other == group.program);
            self.programs.push(known.unwrap_or(self.different.len()));
            if known.is_none() {
                self.different.push(group.program);
            }
            self.points.push(group.shown);
        }
        self.add_ways(history, &places, most);
        Ok(())
    }

    /// `places` has the point of each of the run's sampled snapshots.
    fn add_ways(&mut self, history: &RunHistory, places: &HashMap<TreeId, usize>, most: usize) {
        let (state, run) = (&history.state, history.state.id.to_string());
        // For each branch, the point of what it inherited, or else of the nearest sampled submission before that.
        let mut origins = HashMap::<BranchId, Option<usize>>::new();
        for (branch, branch_history) in history.branch_histories() {
            let new = &state.branch(branch).start;
            let inherited = match new.source() {
                None => places.get(&state.plan.start.snapshot).copied(),
                Some(source) => {
                    let submissions = &state.branch(source).submissions;
                    // What the source submitted after the parent is no ancestor, unless its workspace was taken over.
                    let count = match (new.files, new.parent) {
                        (Files::Workspace { .. }, _) | (_, None) => submissions.len(),
                        (_, Some(parent)) => parent.place + 1,
                    };
                    let ancestors = submissions.iter().take(count);
                    ancestors.rev().find_map(|it| places.get(&it.snapshot).copied()).or(origins[&source])
                }
            };
            origins.insert(branch, inherited);
            let own = branch_history
                .turns
                .iter()
                .flat_map(|turn| turn.submissions())
                .filter_map(|it| places.get(&it.snapshot));
            let mut points = Vec::from_iter(inherited.into_iter().chain(own.copied()));
            points.dedup();
            // A search that comes back to the same few submissions would otherwise have a step for each turn.
            points.drain(1.min(points.len())..points.len().saturating_sub(2 * most).max(1).min(points.len()));
            self.ways.extend((points.len() > 1).then(|| Way { run: run.clone(), branch, points }));
        }
    }

    /// How many different programs it has.
    pub fn len(&self) -> usize {
        self.different.len()
    }
}

/// The submissions of one program.
struct Group {
    program: Program,
    /// The best of them, which stands for all.
    shown: Sampled,
    snapshots: Vec<TreeId>,
}

/// In the order in which the programs first appear.
fn by_program(store: &Store, submissions: impl Iterator<Item = Sampled>, goal: Goal) -> Result<Vec<Group>> {
    let (mut groups, mut places, mut seen) = (Vec::<Group>::new(), HashMap::new(), HashSet::new());
    for submission in submissions.filter(|submission| seen.insert(submission.snapshot)) {
        let program = Program::of(store, submission.snapshot)?;
        let place = *places.entry(program.clone()).or_insert(groups.len());
        if place == groups.len() {
            groups.push(Group { program, shown: submission.clone(), snapshots: Vec::new() });
        }
        let group = &mut groups[place];
        group.snapshots.push(submission.snapshot);
        if submission.is_best || goal.gain(submission.score, group.shown.score) > 0.0 {
            group.shown = submission;
        }
    }
    Ok(groups)
}
