//! A run turn by turn. It can be kept up to date while the run goes on.

use serde::Serialize;

use super::questions::{QuestionRecord, Questions};
use crate::common::Result;
use crate::journal::{Amount, BranchId, Decision, Event, Rejection, RunId, RunState, Submission, SubmissionId, Turn};
use crate::model::{Money, Usage};
use crate::store::{Blob, Store, TreeId};

pub(crate) struct RunHistory {
    pub state: RunState,
    /// How many events it covers.
    events: u64,
    records: Records,
}

#[derive(Default)]
struct Records {
    /// In the order of the run's branches.
    branches: Vec<BranchHistory>,
    /// Each submission that beat the best that its branch had, oldest first.
    gains: Vec<SubmissionId>,
    /// The place of each turn's branch, and the turn's number there, oldest first.
    turns: Vec<(usize, usize)>,
    questions: Questions,
}

#[derive(Default)]
pub(crate) struct BranchHistory {
    /// What the run had spent when the branch was started.
    pub began: Amount,
    pub turns: Vec<TurnRecord>,
    /// The places of the branches that have it as either parent.
    pub children: Vec<usize>,
    /// For each of its submissions, the turn that made it and the best that the branch had before.
    submissions: Vec<(usize, Option<SubmissionId>)>,
    best: Option<SubmissionId>,
    prompt: Option<Blob>,
    usage: Usage,
    cost: Money,
}

#[derive(Serialize)]
pub(crate) struct TurnRecord {
    /// What the run had spent by its end.
    #[serde(skip)]
    pub at: Amount,
    /// For [`messages_of`](crate::journal::messages_of). The tuner has none, and a program only at a slice's start.
    pub prompt: Option<Blob>,
    pub reply: Option<Blob>,
    pub usage: Usage,
    #[serde(skip)]
    pub cost: Money,
    pub workspace_before: TreeId,
    pub state_before: Option<Blob>,
    /// One of its submissions beat the best that the branch had.
    pub is_gain: bool,
    /// Why its reply was of no use, be that a summary or not.
    #[serde(skip)]
    pub rejection: Option<Rejection>,
    /// A summary has none.
    pub outcome: Option<Turn>,
}

pub(crate) struct Gain<'a> {
    pub branch: BranchId,
    /// Of that branch, counting from 1.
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
        Self::read_on(store, id, None, 0, Records::default())
    }

    pub fn caught_up(self, store: &Store) -> Result<Self> {
        Self::read_on(store, &self.state.id.clone(), Some(self.state), self.events, self.records)
    }

    fn read_on(
        store: &Store,
        id: &RunId,
        state: Option<RunState>,
        mut events: u64,
        mut records: Records,
    ) -> Result<Self> {
        let state = id.read_on(store, state, events, |event, state| {
            events += 1;
            records.note(event, state);
            Ok(())
        })?;
        Ok(Self { state, events, records })
    }

    pub fn branch_history(&self, id: BranchId) -> Option<&BranchHistory> {
        self.records.branches.get(self.state.place_of(id)?)
    }

    /// In the order in which the branches were started.
    pub fn branch_histories(&self) -> impl Iterator<Item = (BranchId, &BranchHistory)> + Clone {
        self.state.branches.iter().map(|branch| branch.id).zip(&self.records.branches)
    }

    /// Each with its branch and its number there.
    pub fn turns(&self) -> impl Iterator<Item = (BranchId, usize, &TurnRecord)> + Clone {
        self.branch_histories().flat_map(|(id, branch_history)| {
            (1..).zip(&branch_history.turns).map(move |(number, turn)| (id, number, turn))
        })
    }

    /// The same, oldest first.
    pub fn turns_in_order(&self) -> impl Iterator<Item = (BranchId, usize, &TurnRecord)> {
        let Records { turns, branches, .. } = &self.records;
        turns.iter().map(|&(place, number)| (self.state.branches[place].id, number, &branches[place].turns[number - 1]))
    }

    /// Oldest first.
    pub fn questions(&self) -> &[QuestionRecord] {
        &self.records.questions.0
    }

    /// Each submission that beat the best that its branch had, oldest first.
    pub fn gains(&self) -> impl Iterator<Item = Gain<'_>> {
        self.records.gains.iter().filter_map(|id| self.gain(*id))
    }

    /// The submissions that led from the start to the run's best. Each beat the one before, unless a strategy chose to
    /// build on one that did not.
    pub fn lineage(&self) -> Vec<Gain<'_>> {
        let earlier = |id: &SubmissionId| self.branch_history(id.branch)?.submissions[id.place].1;
        // An environment's best may be a later step that only equals the last gain.
        let is_step = |id: &SubmissionId| {
            let (submission, before) = (self.state.submission(*id), self.state.submission_or_start(earlier(id)));
            submission.episode.is_none() || submission.score != before.score
        };
        let ids = std::iter::successors(self.state.best_id(), earlier).filter(is_step);
        let mut lineage = Vec::from_iter(ids.filter_map(|id| self.gain(id)));
        lineage.reverse();
        lineage
    }

    fn gain(&self, id: SubmissionId) -> Option<Gain<'_>> {
        let branch_history = self.branch_history(id.branch)?;
        let (turn, _) = branch_history.submissions[id.place];
        Some(Gain {
            branch: id.branch,
            turn,
            at: branch_history.turns[turn - 1].at,
            submission: self.state.submission(id),
        })
    }
}

impl Records {
    /// `state` is from just before the event.
    fn note(&mut self, event: &Event, state: &RunState) {
        self.questions.note(event, state);
        if let Event::Decided { decisions, .. } = event {
            for decision in decisions {
                if let Decision::Start(new) = decision {
                    let child = self.branches.len();
                    for parent in new.parents().into_iter().filter_map(|parent| state.place_of(parent)) {
                        self.branches[parent].children.push(child);
                    }
                    self.branches.push(BranchHistory {
                        began: state.spent,
                        best: new.parent,
                        ..BranchHistory::default()
                    });
                }
            }
        }
        let Some(place) = event.branch().and_then(|id| state.place_of(id)) else { return };
        let branch_history = &mut self.branches[place];
        match event {
            Event::Reserved { prompt, .. } => branch_history.prompt = *prompt,
            Event::Replied { branch, usage, reported_cost, .. } => {
                branch_history.note_cost(*branch, state, *usage, *reported_cost)
            }
            Event::Summarised { branch, summary, ending, usage, reported_cost, .. } => {
                branch_history.note_cost(*branch, state, *usage, *reported_cost);
                branch_history.add_turn(*branch, state, Some(*summary), None, Rejection::of_summary(*ending));
                self.turns.push((place, branch_history.turns.len()));
            }
            Event::Acted { branch, turn } => {
                branch_history.add_turn(*branch, state, None, Some(Turn::clone(turn)), turn.rejection);
                self.turns.push((place, branch_history.turns.len()));
                let mut best_score = state.branch(*branch).best_score();
                for submission in &turn.submissions {
                    let id = SubmissionId { branch: *branch, place: branch_history.submissions.len() };
                    branch_history.submissions.push((branch_history.turns.len(), branch_history.best));
                    if state.plan.goal.prefers(submission.score, best_score) {
                        (branch_history.best, best_score) = (Some(id), submission.score);
                        self.gains.push(id);
                        if let Some(record) = branch_history.turns.last_mut() {
                            record.is_gain = true;
                        }
                    }
                }
            }
            _ => {}
        }
    }
}

impl BranchHistory {
    /// What the run had spent by the end of its latest turn.
    pub fn ended(&self) -> Amount {
        self.turns.last().map_or(self.began, |turn| turn.at)
    }

    fn note_cost(&mut self, id: BranchId, state: &RunState, usage: Usage, reported: Option<Money>) {
        (self.usage, self.cost) = (usage, Money(state.cost_of(id, usage, reported).nanodollars));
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
            at: state.spent + Amount { turns: summary.is_some().into(), ..Amount::default() },
            prompt: self.prompt.take(),
            reply: summary.or(branch.pending.map(|reply| reply.text)),
            usage: self.usage,
            cost: self.cost,
            workspace_before: branch.workspace,
            state_before: branch.context.state,
            is_gain: false,
            rejection,
            outcome,
        });
    }
}
