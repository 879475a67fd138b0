//! A run as its events so far have left it.

use std::collections::BTreeMap;
use std::ops::Add;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;

use super::{
    Amount, Asker, Branch, BranchId, CapTally, Cause, Graph, Health, Job, Limit, Plan, Rejection, RunId, Submission,
    SubmissionId,
};
use crate::executor::Versions;
use crate::model::{ModelSpec, Money, Usage};

/// How many turns the context `window` shows.
pub(crate) const WINDOW_TURNS: usize = 8;
pub(crate) const MAX_BRANCHES: u32 = 1024;

pub(crate) struct RunState {
    pub id: RunId,
    /// With its budget, its folder and its models as they were last changed.
    pub plan: Plan,
    pub first_out: Option<PathBuf>,
    pub started: Timestamp,
    /// When the last event was recorded, and how long the run had been driven by then.
    pub(super) last_event: (Timestamp, Duration),
    /// The same for the event that is about to be applied.
    pub(super) next_event: (Timestamp, Duration),
    /// In the order in which they were started, as they are now.
    pub branches: Vec<Branch>,
    /// The same, as far as the strategy has been shown them.
    pub graph: Graph,
    pub rounds: Vec<Round>,
    /// It is none while nothing has beaten the starting solution.
    pub(super) best: Option<SubmissionId>,
    pub stage: Stage,
    /// When the leader last gained enough to count as progress, and its best score then.
    pub last_progress: (Amount, Option<f64>),
    pub spent: Amount,
    pub usage: Usage,
    /// What the calls in flight that are not turns have reserved.
    pub(super) asking: Vec<(Asker, Amount)>,
    /// Reserved for calls whose replies never came.
    pub unconfirmed: Amount,
    /// Spent on turns that achieved nothing.
    pub wasted: Amount,
    /// By the place of each model in the plan.
    pub health: Vec<Health>,
    /// The names of models that the user has replaced.
    pub earlier_models: Vec<String>,
    /// A reply has come with neither a price nor a cost.
    pub(super) has_unpriced_reply: bool,
    pub cap_tally: CapTally,
    pub rejections: BTreeMap<Rejection, u64>,
    /// By tool.
    pub failed_actions: BTreeMap<String, u64>,
    /// Those that it inherited come first.
    pub hints: Vec<String>,
    pub scorer_faults: Vec<String>,
    /// The submissions that failed their audits, oldest first.
    pub thrown_out: Vec<(BranchId, Submission)>,
    /// How many of the auditor's replies gave a verdict, and how many did not.
    pub diffs_judged: u64,
    pub diffs_unjudged: u64,
    /// Those that it last went on with, if they have ever differed from its plan's.
    pub later_versions: Option<Versions>,
    /// By where they ran, while it had a cluster.
    pub executions: BTreeMap<String, u64>,
    pub is_finished: bool,
    /// Why it last stopped, until it is resumed.
    pub stopped: Option<String>,
}

/// The policy's schedule is laid over the first budget, and then again over each extension.
#[derive(Default)]
pub(crate) struct Stage {
    pub spent_before: Amount,
    pub fork_points_passed: usize,
    /// It is too small for the schedule.
    pub is_leaders_alone: bool,
    /// The leader's share still dates from the stage before.
    pub owes_share: bool,
}

/// The branches whose names begin with one number. In a strategy without leaders, that is their generation.
pub(crate) struct Round {
    /// Their places among the run's branches.
    pub members: Vec<usize>,
    pub leader: Option<BranchId>,
    pub cause: Cause,
}

impl RunState {
    pub(super) fn new(id: RunId, plan: Plan, time: Timestamp) -> Self {
        Self {
            id,
            first_out: plan.out.clone(),
            health: vec![Health::default(); plan.model_places()],
            graph: Graph::new(plan.goal, &plan.start, plan.model_places()),
            hints: plan.inherited_hints().to_vec(),
            plan,
            started: time,
            last_event: (time, Duration::ZERO),
            next_event: (time, Duration::ZERO),
            branches: Vec::new(),
            rounds: Vec::new(),
            best: None,
            asking: Vec::new(),
            stage: Stage::default(),
            last_progress: (Amount::default(), None),
            spent: Amount::default(),
            usage: Usage::default(),
            unconfirmed: Amount::default(),
            wasted: Amount::default(),
            earlier_models: Vec::new(),
            has_unpriced_reply: false,
            cap_tally: CapTally::default(),
            rejections: BTreeMap::new(),
            failed_actions: BTreeMap::new(),
            scorer_faults: Vec::new(),
            thrown_out: Vec::new(),
            diffs_judged: 0,
            diffs_unjudged: 0,
            later_versions: None,
            executions: BTreeMap::new(),
            is_finished: false,
            stopped: None,
        }
    }

    /// The best of all branches, dropped ones included. A tie goes to the branch that was started first.
    pub fn best(&self) -> Option<&Submission> {
        Some(self.submission_or_start(self.best)).filter(|best| best.score.is_some())
    }

    /// Where the best was submitted, unless it is the starting solution.
    pub fn best_id(&self) -> Option<SubmissionId> {
        self.best
    }

    pub fn submission(&self, id: SubmissionId) -> &Submission {
        &self.branch(id.branch).submissions[id.place]
    }

    pub fn submission_or_start(&self, id: Option<SubmissionId>) -> &Submission {
        id.map_or(&self.plan.start, |id| self.submission(id))
    }

    /// A branch's place in the order in which they were started, if there is such a branch.
    pub fn place_of(&self, id: BranchId) -> Option<usize> {
        self.rounds.get(id.round as usize)?.members.get(id.index as usize).copied()
    }

    pub fn branch(&self, id: BranchId) -> &Branch {
        &self.branches[self.round_of(id).members[id.index as usize]]
    }

    pub(super) fn branch_mut(&mut self, id: BranchId) -> Option<&mut Branch> {
        self.place_of(id).map(|place| &mut self.branches[place])
    }

    pub fn round_of(&self, id: BranchId) -> &Round {
        &self.rounds[id.round as usize]
    }

    pub fn branches_of<'a>(&'a self, round: &'a Round) -> impl Iterator<Item = &'a Branch> + Clone {
        round.members.iter().map(|place| &self.branches[*place])
    }

    /// Those whose results the strategy has yet to be shown.
    fn branches_under_way(&self) -> impl Iterator<Item = &Branch> {
        self.graph.under_way.iter().filter_map(|job| match job {
            Job::Branch(place) => Some(&self.branches[*place]),
            Job::Question(_) => None,
        })
    }

    /// The place of a branch's model among the plan's. The tuner and an outside program have the place 0.
    pub fn model_place(&self, id: BranchId) -> usize {
        // One model may since have taken the place of several.
        self.branch(id).start.model % self.plan.model_places()
    }

    pub fn model_of(&self, id: BranchId) -> Option<&ModelSpec> {
        self.plan.models.get(self.model_place(id))
    }

    pub fn leader(&self) -> Option<&Branch> {
        self.rounds.last()?.leader.map(|id| self.branch(id))
    }

    pub fn versions(&self) -> &Versions {
        self.later_versions.as_ref().unwrap_or(&self.plan.versions)
    }

    pub fn health_of(&self, id: BranchId) -> &Health {
        &self.health[self.model_place(id)]
    }

    /// Whether what it has spent can be stated in dollars, by its prices or by its servers' own word.
    pub fn is_priced(&self) -> bool {
        let has_reported_costs = self.plan.outside.is_none() && self.spent.nanodollars > 0;
        !self.has_unpriced_reply && (self.plan.is_priced() || has_reported_costs)
    }

    pub fn has_reached_target(&self) -> bool {
        let reaches = |target| self.best().is_some_and(|best| !self.plan.goal.prefers(Some(target), best.score));
        self.plan.stop_at.is_some_and(reaches)
    }

    /// What remains of its budget in time, if it has one.
    pub fn time_left(&self) -> Option<Duration> {
        self.plan.budget.less(self.spent).milliseconds.map(Duration::from_millis)
    }

    /// What counts against a branch's share.
    pub fn spent_by(&self, id: BranchId) -> Amount {
        let branch = self.branch(id);
        Amount {
            milliseconds: self.spent.milliseconds.saturating_sub(branch.began),
            ..branch.spent + branch.spent_on_questions
        }
    }

    /// What counts against the budget: all that is spent, and all that may yet turn out to be.
    pub fn committed(&self) -> Amount {
        let of_turns = self.branches_under_way().map(|branch| branch.reserved);
        of_turns.chain(self.asking.iter().map(|(_, amount)| *amount)).fold(self.spent + self.unconfirmed, Add::add)
    }

    /// What is spent, and what the work under way has still to spend. A leader is left out: it gets whatever remains.
    ///
    /// While branches keep to their shares, this changes only with a decision or when a result is shown.
    pub fn promised(&self) -> Amount {
        let unspent = self.graph.under_way.iter().map(|job| match *job {
            Job::Branch(place) => {
                let branch = &self.branches[place];
                if self.round_of(branch.id).leader.is_some() {
                    Limit::default()
                } else {
                    branch.share.less(branch.spent + branch.spent_on_questions)
                }
            }
            Job::Question(place) => self.graph.inquiries[place].share.less(self.graph.inquiries[place].spent),
        });
        unspent.fold(self.spent + self.unconfirmed, |sum, unspent| sum + Amount { milliseconds: 0, ..unspent.amount() })
    }

    /// The part of the budget that the schedule is now laid over.
    pub fn stage_budget(&self) -> Limit {
        self.plan.budget.less(self.stage.spent_before)
    }

    /// What a reply in this branch costs now.
    pub fn cost_of(&self, id: BranchId, usage: Usage, reported: Option<Money>) -> Amount {
        cost_of_reply(self.model_of(id), usage, reported)
    }

    /// What the answer to a question costs now.
    pub fn cost_of_answer(&self, asker: Asker, usage: Usage, reported: Option<Money>) -> Amount {
        Amount { turns: asker.turns(), ..cost_of_reply(self.plan.model_for(asker), usage, reported) }
    }
}

fn cost_of_reply(model: Option<&ModelSpec>, usage: Usage, reported: Option<Money>) -> Amount {
    let nanodollars = reported.or(model.map(|model| model.cost(&usage))).unwrap_or_default().0;
    Amount { turns: 1, tokens: usage.total(), nanodollars, milliseconds: 0 }
}
