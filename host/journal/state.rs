//! A run as its events so far have left it.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::{Amount, BranchId, Event, Limit, Plan, Rejection, RunId, Submission, Turn};
use crate::model::Ending;
use crate::store::{Blob, TreeId};
use crate::task::Goal;

pub(crate) struct RunState {
    pub id: RunId,
    pub plan: Plan,
    pub started: Timestamp,
    pub last_event: Timestamp,
    pub rounds: Vec<Round>,
    pub spent: Amount,
    /// Reserved for calls whose replies never came.
    pub unconfirmed_tokens: u64,
    pub has_estimated_tokens: bool,
    pub rejections: BTreeMap<Rejection, u64>,
    pub scorer_faults: Vec<String>,
    pub is_finished: bool,
    /// Why it last stopped, until it is resumed.
    pub stopped: Option<String>,
}

pub(crate) struct Round {
    pub branches: Vec<Branch>,
    pub leader: Option<BranchId>,
}

#[derive(Clone)]
pub(crate) struct Branch {
    pub id: BranchId,
    pub workspace: TreeId,
    pub scratch: Option<TreeId>,
    /// The best valid submission that it made or inherited.
    pub best: Option<Submission>,
    /// The best score among its own submissions.
    pub own_best: Option<f64>,
    pub share: Limit,
    pub spent: Amount,
    pub reserved_tokens: u64,
    pub pending: Option<PendingReply>,
    /// These three are its context. A fork does not pass them on.
    pub state: Option<Blob>,
    pub observation: Option<Blob>,
    pub submissions: Vec<Submission>,
}

/// Paid for, and not yet acted on.
#[derive(Clone, Copy)]
pub(crate) struct PendingReply {
    pub text: Blob,
    pub ending: Ending,
}

impl Branch {
    pub fn new(id: BranchId, workspace: TreeId, best: Option<Submission>, share: Limit) -> Self {
        Self {
            id,
            workspace,
            scratch: None,
            best,
            own_best: None,
            share,
            spent: Amount::default(),
            reserved_tokens: 0,
            pending: None,
            state: None,
            observation: None,
            submissions: Vec::new(),
        }
    }

    pub fn best_score(&self) -> Option<f64> {
        self.best.as_ref().and_then(|best| best.score)
    }

    pub fn add_submission(&mut self, submission: &Submission, goal: Goal) {
        if goal.prefers(submission.score, self.own_best) {
            self.own_best = submission.score;
        }
        if goal.prefers(submission.score, self.best_score()) {
            self.best = Some(submission.clone());
        }
        self.submissions.push(submission.clone());
    }

    fn apply(&mut self, turn: &Turn, goal: Goal) {
        (self.workspace, self.scratch) = (turn.workspace, turn.scratch);
        (self.state, self.observation, self.pending) = (Some(turn.state), Some(turn.observation), None);
        turn.submissions.iter().for_each(|submission| self.add_submission(submission, goal));
    }
}

impl Round {
    /// The branch with the best submission of its own. A tie goes to the lowest index.
    pub fn front_runner(&self, goal: Goal) -> &Branch {
        let better = |best: usize, next: usize| {
            if goal.prefers(self.branches[next].own_best, self.branches[best].own_best) { next } else { best }
        };
        &self.branches[(1..self.branches.len()).fold(0, better)]
    }
}

impl RunState {
    pub(super) fn new(id: RunId, plan: Plan, time: Timestamp) -> Self {
        Self {
            id,
            plan,
            started: time,
            last_event: time,
            rounds: Vec::new(),
            spent: Amount::default(),
            unconfirmed_tokens: 0,
            has_estimated_tokens: false,
            rejections: BTreeMap::new(),
            scorer_faults: Vec::new(),
            is_finished: false,
            stopped: None,
        }
    }

    /// The best of all branches, dropped ones included: each round inherits the best of the one before.
    pub fn best(&self) -> Option<&Submission> {
        match self.rounds.last() {
            Some(round) => round.front_runner(self.plan.goal).best.as_ref(),
            None => Some(&self.plan.start).filter(|start| start.score.is_some()),
        }
    }

    pub fn branch(&self, id: BranchId) -> &Branch {
        &self.rounds[id.round as usize].branches[id.index as usize]
    }

    /// What counts against the budget: all that is spent, and all that may yet turn out to be.
    pub fn committed(&self) -> Amount {
        let reserved: u64 = self.rounds.last().iter().flat_map(|it| &it.branches).map(|it| it.reserved_tokens).sum();
        self.spent + Amount { turns: 0, tokens: self.unconfirmed_tokens + reserved }
    }

    /// Returns nothing if the event names a branch that does not exist.
    pub(super) fn apply(&mut self, event: &Event, time: Timestamp) -> Option<()> {
        self.last_event = time;
        match event {
            Event::Started { .. } => {}
            Event::Resumed => {
                self.unconfirmed_tokens = self.committed().tokens - self.spent.tokens;
                self.rounds.iter_mut().flat_map(|round| &mut round.branches).for_each(|it| it.reserved_tokens = 0);
                self.stopped = None;
            }
            Event::RoundStarted { branches: 0, .. } => return None,
            Event::RoundStarted { branches, share } => self.fork(*branches, *share),
            Event::Reserved { branch, tokens, .. } => self.branch_mut(*branch)?.reserved_tokens = *tokens,
            Event::CallFailed { branch, may_be_billed, .. } => {
                let reserved = std::mem::take(&mut self.branch_mut(*branch)?.reserved_tokens);
                self.unconfirmed_tokens += if *may_be_billed { reserved } else { 0 };
            }
            Event::Replied { branch, text, ending, usage } => {
                let (branch, cost) = (self.branch_mut(*branch)?, Amount { turns: 1, tokens: usage.total() });
                (branch.reserved_tokens, branch.spent) = (0, branch.spent + cost);
                branch.pending = Some(PendingReply { text: *text, ending: *ending });
                self.spent = self.spent + cost;
                self.has_estimated_tokens |= usage.estimated;
            }
            Event::Acted { branch, turn } => {
                let goal = self.plan.goal;
                self.branch_mut(*branch)?.apply(turn, goal);
                self.scorer_faults.extend(turn.submissions.iter().filter_map(|it| it.scorer_fault.clone()));
                if let Some(rejection) = turn.rejection {
                    *self.rejections.entry(rejection).or_default() += 1;
                }
            }
            Event::LeaderChosen { branch, share } => {
                self.branch_mut(*branch)?.share = *share;
                self.rounds.last_mut()?.leader = Some(*branch);
            }
            Event::Stopped { reason } => self.stopped = Some(reason.clone()),
            Event::Finished => self.is_finished = true,
        }
        Some(())
    }

    fn fork(&mut self, count: u32, share: Limit) {
        let leader = self.rounds.last().and_then(|round| round.leader).map(|id| self.branch(id));
        let workspace = leader.map_or(self.plan.start.snapshot, |leader| leader.workspace);
        let round = self.rounds.len() as u32;
        let branches =
            (0..count).map(|index| Branch::new(BranchId { round, index }, workspace, self.best().cloned(), share));
        self.rounds.push(Round { branches: branches.collect(), leader: None });
    }

    fn branch_mut(&mut self, id: BranchId) -> Option<&mut Branch> {
        self.rounds.get_mut(id.round as usize)?.branches.get_mut(id.index as usize)
    }
}
