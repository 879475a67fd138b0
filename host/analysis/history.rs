//! A run turn by turn. The history can be kept up to date while the run continues.

use serde::Serialize;

use super::questions::{QuestionRecord, Questions};
use crate::common::Result;
use crate::journal::{
    Amount, BranchId, Decision, Event, NewBranch, Rejection, RunId, RunState, Submission, SubmissionId, Turn,
};
use crate::model::{Money, Usage};
use crate::store::{Blob, Store, TreeId};

pub(crate) struct RunHistory {
    pub state: RunState,
    /// How many events the history covers.
    events: u64,
    records: Records,
}

#[derive(Default)]
struct Records {
    /// In the order of the run's branches.
    branches: Vec<BranchHistory>,
    /// Each submission that beat the best that its branch had, oldest first.
    gains: Vec<SubmissionId>,
    /// For each turn, oldest first: the index of its branch, and its number in that branch, counting from 1.
    turns: Vec<(usize, usize)>,
    questions: Questions,
}

#[derive(Default)]
pub(crate) struct BranchHistory {
    /// What the run had spent when the branch was started.
    pub began: Amount,
    pub turns: Vec<TurnRecord>,
    /// The indices of the branches that have this branch as either parent.
    pub children: Vec<usize>,
    /// Where each of the branch's submissions came from.
    submissions: Vec<Provenance>,
    /// The best submission that the branch has made or inherited.
    best: Option<SubmissionId>,
    /// The prompt, the usage and the cost of the latest call, which go into the record of its turn.
    prompt: Option<Blob>,
    usage: Usage,
    cost: Money,
}

#[derive(Clone, Copy)]
struct Provenance {
    /// The turn that made the submission, counting from 1.
    turn: usize,
    /// The best that the branch had before the submission.
    previous_best: Option<SubmissionId>,
}

/// One turn of a branch, or one summary of its history.
#[derive(Serialize)]
pub(crate) struct TurnRecord {
    /// What the run had spent by the end of the turn.
    #[serde(skip)]
    pub at: Amount,
    /// The prompt, which [`messages_of`](crate::journal::messages_of) reads. The tuner has none, and an agent program
    /// has one only at the start of a slice.
    pub prompt: Option<Blob>,
    pub reply: Option<Blob>,
    pub usage: Usage,
    #[serde(skip)]
    pub cost: Money,
    pub workspace_before: TreeId,
    #[serde(rename = "state_before")]
    pub state_record_before: Option<Blob>,
    /// One of the turn's submissions beat the best that the branch had.
    pub is_gain: bool,
    /// Why the reply or the summary was rejected, if it was.
    #[serde(skip)]
    pub rejection: Option<Rejection>,
    /// What the actions left, or `None` for a summary.
    pub outcome: Option<Turn>,
}

/// A submission, with when it was made.
pub(crate) struct Gain<'a> {
    pub branch: BranchId,
    /// The turn's number in that branch, counting from 1.
    pub turn: usize,
    pub at: Amount,
    pub submission: &'a Submission,
}

impl TurnRecord {
    pub fn submissions(&self) -> &[Submission] {
        self.outcome.as_ref().map_or(&[], |turn| &turn.submissions)
    }
}

impl RunHistory {
    pub fn read(store: &Store, id: &RunId) -> Result<Self> {
        Self::read_rest(store, id, None, 0, Records::default())
    }

    /// Adds the events that have been recorded since the history was read.
    pub fn caught_up(self, store: &Store) -> Result<Self> {
        Self::read_rest(store, &self.state.id.clone(), Some(self.state), self.events, self.records)
    }

    fn read_rest(
        store: &Store,
        id: &RunId,
        state: Option<RunState>,
        mut events: u64,
        mut records: Records,
    ) -> Result<Self> {
        let state = id.read_rest(store, state, events, |event, state| {
            events += 1;
            records.note(event, state);
            Ok(())
        })?;
        Ok(Self { state, events, records })
    }

    pub fn branch_history(&self, id: BranchId) -> Option<&BranchHistory> {
        self.records.branches.get(self.state.branch_index(id)?)
    }

    /// Each branch's history, in the order in which the branches were started.
    pub fn branch_histories(&self) -> impl Iterator<Item = (BranchId, &BranchHistory)> + Clone {
        self.state.branches.iter().map(|branch| branch.id).zip(&self.records.branches)
    }

    /// All turns, branch by branch. Each comes with its branch and its number in that branch.
    pub fn turns(&self) -> impl Iterator<Item = (BranchId, usize, &TurnRecord)> + Clone {
        self.branch_histories()
            .flat_map(|(id, history)| (1..).zip(&history.turns).map(move |(number, turn)| (id, number, turn)))
    }

    /// Like [`turns`](Self::turns), but oldest first.
    pub fn turns_in_order(&self) -> impl Iterator<Item = (BranchId, usize, &TurnRecord)> {
        let Records { turns, branches, .. } = &self.records;
        turns.iter().map(|&(index, number)| (self.state.branches[index].id, number, &branches[index].turns[number - 1]))
    }

    /// The run's questions, oldest first.
    pub fn questions(&self) -> &[QuestionRecord] {
        &self.records.questions.0
    }

    /// Each submission that beat the best that its branch had, oldest first.
    pub fn gains(&self) -> impl Iterator<Item = Gain<'_>> {
        self.records.gains.iter().filter_map(|id| self.gain(*id))
    }

    /// The submissions that led from the start to the run's best. Each beat its predecessor, unless a strategy chose to
    /// build on a submission that did not.
    pub fn lineage(&self) -> Vec<Gain<'_>> {
        let earlier = |id: &SubmissionId| self.branch_history(id.branch)?.submissions[id.index].previous_best;
        // An environment's best may be a later step that only equals the last gain.
        let is_step = |id: &SubmissionId| {
            let submission = self.state.submission(*id);
            let before = self.state.submission_or_start(earlier(id));
            submission.episode.is_none() || submission.score != before.score
        };
        let ids = std::iter::successors(self.state.best_id(), earlier).filter(is_step);
        let mut lineage = Vec::from_iter(ids.filter_map(|id| self.gain(id)));
        lineage.reverse();
        lineage
    }

    fn gain(&self, id: SubmissionId) -> Option<Gain<'_>> {
        let history = self.branch_history(id.branch)?;
        let turn = history.submissions[id.index].turn;
        Some(Gain { branch: id.branch, turn, at: history.turns[turn - 1].at, submission: self.state.submission(id) })
    }
}

impl Records {
    /// Takes in one event. `state` is from just before the event.
    fn note(&mut self, event: &Event, state: &RunState) {
        self.questions.note(event, state);
        if let Event::Decided { decisions, .. } = event {
            for decision in decisions {
                if let Decision::Start(new) = decision {
                    self.add_branch(new, state);
                }
            }
        }
        let Some(index) = event.branch().and_then(|id| state.branch_index(id)) else { return };
        let history = &mut self.branches[index];
        match event {
            Event::Reserved { prompt, .. } => history.prompt = *prompt,
            Event::Replied { branch, usage, reported_cost, .. } => {
                history.note_cost(*branch, state, *usage, *reported_cost);
            }
            Event::Summarised { branch, summary, ending, usage, reported_cost, .. } => {
                history.note_cost(*branch, state, *usage, *reported_cost);
                history.add_turn(*branch, state, Some(*summary), None, Rejection::of_summary(*ending));
                self.turns.push((index, history.turns.len()));
            }
            Event::Acted { branch, turn } => {
                history.add_turn(*branch, state, None, Some(Turn::clone(turn)), turn.rejection);
                self.turns.push((index, history.turns.len()));
                self.gains.extend(history.add_submissions(*branch, state, &turn.submissions));
            }
            _ => {}
        }
    }

    fn add_branch(&mut self, new: &NewBranch, state: &RunState) {
        let child = self.branches.len();
        for parent in new.parents().into_iter().filter_map(|parent| state.branch_index(parent)) {
            self.branches[parent].children.push(child);
        }
        self.branches.push(BranchHistory { began: state.spent, best: new.parent, ..BranchHistory::default() });
    }
}

impl BranchHistory {
    /// What the run had spent by the end of the branch's latest turn.
    pub fn ended(&self) -> Amount {
        self.turns.last().map_or(self.began, |turn| turn.at)
    }

    fn note_cost(&mut self, id: BranchId, state: &RunState, usage: Usage, reported: Option<Money>) {
        self.usage = usage;
        self.cost = Money(state.cost_of(id, usage, reported).nanodollars);
    }

    /// Adds the submissions of the latest turn. Returns those that beat the best that the branch had.
    fn add_submissions(&mut self, branch: BranchId, state: &RunState, submissions: &[Submission]) -> Vec<SubmissionId> {
        let mut gains = Vec::new();
        let mut best_score = state.branch(branch).best_score();
        for submission in submissions {
            let id = SubmissionId { branch, index: self.submissions.len() };
            self.submissions.push(Provenance { turn: self.turns.len(), previous_best: self.best });
            if state.plan.goal.prefers(submission.score, best_score) {
                self.best = Some(id);
                best_score = submission.score;
                gains.push(id);
            }
        }
        if let Some(record) = self.turns.last_mut() {
            record.is_gain = !gains.is_empty();
        }
        gains
    }

    fn add_turn(
        &mut self,
        id: BranchId,
        state: &RunState,
        summary: Option<Blob>,
        outcome: Option<Turn>,
        rejection: Option<Rejection>,
    ) {
        let branch = state.branch(id);
        self.turns.push(TurnRecord {
            // A summary is charged by its own event, which `state` does not include yet.
            at: state.spent + Amount { turns: summary.is_some().into(), ..Amount::default() },
            prompt: self.prompt.take(),
            reply: summary.or(branch.pending.map(|reply| reply.text)),
            usage: self.usage,
            cost: self.cost,
            workspace_before: branch.workspace,
            state_record_before: branch.context.state_record,
            is_gain: false,
            rejection,
            outcome,
        });
    }
}
