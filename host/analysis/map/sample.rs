//! The submissions that a map shows: one for each of a sample of programs.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::program::Program;
use crate::analysis::{RunHistory, evenly};
use crate::common::{Error, Result};
use crate::journal::{BranchId, Files, RunState, Submission};
use crate::store::{Store, TreeId};
use crate::task::Goal;

/// To find a long run's distinct programs, only this many submissions are read for each point.
const CANDIDATES_PER_POINT: usize = 40;

/// The submission that a point of the map stands for.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Sampled {
    pub run: String,
    /// `None` for the starting solution.
    pub branch: Option<String>,
    pub turn: usize,
    pub snapshot: TreeId,
    pub score: f64,
    pub note: String,
    /// The submission is its run's best.
    pub is_best: bool,
}

/// The indices of the points that one branch went through, beginning with the point that it inherited.
pub(super) struct Route {
    pub run: String,
    pub branch: BranchId,
    pub points: Vec<usize>,
}

#[derive(Default)]
pub(crate) struct Sample {
    pub(super) points: Vec<Sampled>,
    pub(super) routes: Vec<Route>,
    /// The points' programs, each once. Runs share at least their start, and equal programs belong in one spot.
    pub(super) distinct_programs: Vec<Program>,
    /// For each point, the index of its program in `distinct_programs`.
    pub(super) program_of_point: Vec<usize>,
    /// How many valid submissions the runs have.
    pub(super) submissions: usize,
}

impl Sample {
    /// Adds about `most` of a run's distinct programs, with its start and its best.
    pub fn add(&mut self, store: &Store, history: &RunHistory, most: usize) -> Result<()> {
        let state = &history.state;
        if state.plan.start.episode.is_some() {
            let run = &state.id;
            return Err(Error::invalid(format!("run {run} is of an environment, so it has no solutions to map")));
        }
        let valid = valid_submissions(history);
        self.submissions += valid.len();
        let best = valid.iter().find(|(.., submission)| is_best(state, submission));
        let mut candidates = Vec::from_iter(Sampled::of(state, None, 0, &state.plan.start));
        for &(branch, turn, submission) in evenly(&valid, most * CANDIDATES_PER_POINT).chain(best) {
            candidates.extend(Sampled::of(state, Some(branch), turn, submission));
        }
        let groups = group_by_program(store, candidates, state.plan.goal)?;

        // If the starting solution is valid, it is the first group.
        let first_later = usize::from(state.plan.start.score.is_some());
        let later = Vec::from_iter(first_later..groups.len());
        let chosen = HashSet::<usize>::from_iter((0..first_later).chain(evenly(&later, most).copied()));
        let mut point_of_snapshot = HashMap::new();
        for (index, group) in groups.into_iter().enumerate() {
            if chosen.contains(&index) || group.shown.is_best {
                point_of_snapshot.extend(group.snapshots.into_iter().map(|snapshot| (snapshot, self.points.len())));
                self.add_point(group.shown, group.program);
            }
        }
        self.add_routes(history, &point_of_snapshot, most);
        Ok(())
    }

    fn add_point(&mut self, submission: Sampled, program: Program) {
        match self.distinct_programs.iter().position(|other| *other == program) {
            Some(known) => self.program_of_point.push(known),
            None => {
                self.program_of_point.push(self.distinct_programs.len());
                self.distinct_programs.push(program);
            }
        }
        self.points.push(submission);
    }

    /// Adds the route of each of a run's branches that went through more than one point.
    fn add_routes(&mut self, history: &RunHistory, point_of_snapshot: &HashMap<TreeId, usize>, most: usize) {
        let state = &history.state;
        let point_of = |submission: &Submission| point_of_snapshot.get(&submission.snapshot).copied();
        // For each branch, the point of what it inherited, or else of the nearest sampled submission before that.
        let mut origins = HashMap::<BranchId, Option<usize>>::new();
        for (branch, branch_history) in history.branch_histories() {
            let new = &state.branch(branch).start;
            let inherited = match new.source() {
                None => point_of(&state.plan.start),
                Some(source) => {
                    let submissions = &state.branch(source).submissions;
                    // What the source submitted after the parent is no ancestor, unless its workspace was taken over.
                    let count = match (new.files, new.parent) {
                        (Files::Workspace { .. }, _) | (_, None) => submissions.len(),
                        (_, Some(parent)) => parent.index + 1,
                    };
                    let ancestors = submissions.iter().take(count);
                    ancestors.rev().find_map(|ancestor| point_of(ancestor)).or(origins[&source])
                }
            };
            origins.insert(branch, inherited);
            let own = branch_history.turns.iter().flat_map(|turn| turn.submissions()).filter_map(point_of);
            let mut points = Vec::from_iter(inherited.into_iter().chain(own));
            points.dedup();
            // Only the first point and the latest are kept. A search that comes back to the same few submissions would
            // otherwise have a step for each turn.
            let latest_begin = points.len().saturating_sub(2 * most);
            if latest_begin > 1 {
                points.drain(1..latest_begin);
            }
            if points.len() > 1 {
                self.routes.push(Route { run: state.id.to_string(), branch, points });
            }
        }
    }

    /// How many distinct programs the sample has.
    pub fn len(&self) -> usize {
        self.distinct_programs.len()
    }
}

impl Sampled {
    /// Returns `None` for an invalid submission.
    fn of(state: &RunState, branch: Option<BranchId>, turn: usize, submission: &Submission) -> Option<Self> {
        Some(Self {
            run: state.id.to_string(),
            branch: branch.map(|id| id.to_string()),
            turn,
            snapshot: submission.snapshot,
            score: submission.score?,
            note: submission.note.clone(),
            is_best: is_best(state, submission),
        })
    }
}

fn is_best(state: &RunState, submission: &Submission) -> bool {
    state.best().is_some_and(|best| best.snapshot == submission.snapshot)
}

/// A run's valid submissions, each with its branch and the number of its turn.
fn valid_submissions(history: &RunHistory) -> Vec<(BranchId, usize, &Submission)> {
    let mut valid = Vec::new();
    for (branch, number, turn) in history.turns() {
        for submission in turn.submissions() {
            if submission.score.is_some() {
                valid.push((branch, number, submission));
            }
        }
    }
    valid
}

/// The submissions of one program.
struct Group {
    program: Program,
    /// The best of the submissions, which stands for all.
    shown: Sampled,
    snapshots: Vec<TreeId>,
}

/// Groups submissions by their program, in the order in which the programs first appear.
fn group_by_program(store: &Store, submissions: Vec<Sampled>, goal: Goal) -> Result<Vec<Group>> {
    let mut groups = Vec::<Group>::new();
    let mut group_of_program = HashMap::new();
    let mut seen = HashSet::new();
    for submission in submissions {
        if !seen.insert(submission.snapshot) {
            continue;
        }
        let program = Program::of(store, submission.snapshot)?;
        let index = *group_of_program.entry(program.clone()).or_insert(groups.len());
        if index == groups.len() {
            groups.push(Group { program, shown: submission.clone(), snapshots: Vec::new() });
        }
        let group = &mut groups[index];
        group.snapshots.push(submission.snapshot);
        if submission.is_best || goal.gain(submission.score, group.shown.score) > 0.0 {
            group.shown = submission;
        }
    }
    Ok(groups)
}
