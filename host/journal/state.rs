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

/// All that is known of a run. `fold.rs` says how each event changes it.
pub(crate) struct RunState {
    pub id: RunId,
    /// The plan, with the budget, the output folder and the models as they were last changed.
    pub plan: Plan,
    /// The output folder that the run was started with.
    pub first_out: Option<PathBuf>,
    pub started: Timestamp,
    /// When the last event was recorded.
    pub(super) last_event: EventTime,
    /// The time of the event that is about to be applied.
    pub(super) next_event: EventTime,
    /// The branches as they are now, in the order in which they were started.
    pub branches: Vec<Branch>,
    /// The branches as far as the strategy has been shown them. Its nodes have the same indices as `branches`.
    pub graph: Graph,
    pub rounds: Vec<Round>,
    /// The run's best submission. It is `None` while nothing has beaten the starting solution.
    pub(super) best: Option<SubmissionId>,
    pub stage: Stage,
    pub last_progress: Progress,
    pub spent: Amount,
    pub usage: Usage,
    /// What the calls in flight that are not turns have reserved.
    pub(super) question_reservations: Vec<(Asker, Amount)>,
    /// What was reserved for calls whose replies never came, and which may have been billed.
    pub unconfirmed: Amount,
    /// What was spent on turns that achieved nothing.
    pub wasted: Amount,
    /// Each model's record, by the model's index in the plan.
    pub health: Vec<Health>,
    /// The names of models that the user has replaced.
    pub earlier_models: Vec<String>,
    /// A reply has come with neither a price nor a cost.
    pub(super) has_unpriced_reply: bool,
    pub cap_tally: CapTally,
    /// How many replies were rejected, by the reason.
    pub rejections: BTreeMap<Rejection, u64>,
    /// How many actions have failed, by their tool.
    pub failed_actions: BTreeMap<String, u64>,
    /// The user's hints. The hints that the run inherited come first.
    pub hints: Vec<String>,
    pub scorer_faults: Vec<String>,
    /// The submissions that failed their audits, oldest first.
    pub thrown_out: Vec<(BranchId, Submission)>,
    /// How many of the auditor's replies gave a verdict, and how many did not.
    pub diffs_judged: u64,
    pub diffs_unjudged: u64,
    /// The versions that the run last continued with, if they have ever differed from the plan's.
    pub later_versions: Option<Versions>,
    /// How many executions ran while the run had a cluster, by where they ran.
    pub executions: BTreeMap<String, u64>,
    pub is_finished: bool,
    /// Why the run last stopped. It is cleared when the run is resumed.
    pub stopped: Option<String>,
}

/// The error for an event that cannot follow the events before it, such as one that names an unknown branch.
#[derive(Debug, PartialEq)]
pub(super) struct OutOfPlace;

#[derive(Clone, Copy)]
pub(super) struct EventTime {
    pub timestamp: Timestamp,
    /// How long the run had been driven by then.
    pub elapsed: Duration,
}

/// The point at which the leader was chosen, or last gained enough to count as progress. Stagnation runs from here.
#[derive(Clone, Copy, Default)]
pub(crate) struct Progress {
    /// What the run had spent by then.
    pub spent: Amount,
    /// The leader's best score then.
    pub score: Option<f64>,
}

/// The stretch of the run that the policy's schedule is laid over: the first budget, and then each extension.
#[derive(Default)]
pub(crate) struct Stage {
    /// What was spent or handed out before the stage began.
    pub spent_before: Amount,
    pub fork_points_passed: usize,
    /// The stage is too small for the schedule, so the leader gets all of it.
    pub is_leaders_alone: bool,
    /// The leader's share still dates from the stage before.
    pub leader_needs_share: bool,
}

/// The branches whose names begin with the same number. In a strategy without leaders, a round is a generation.
pub(crate) struct Round {
    /// Indices into the run's branches.
    pub members: Vec<usize>,
    pub leader: Option<BranchId>,
    pub cause: Cause,
}

impl RunState {
    pub(super) fn new(id: RunId, plan: Plan, time: Timestamp) -> Self {
        Self {
            id,
            first_out: plan.out.clone(),
            health: vec![Health::default(); plan.model_count()],
            graph: Graph::new(plan.goal, &plan.start, plan.model_count()),
            hints: plan.inherited_hints().to_vec(),
            plan,
            started: time,
            last_event: EventTime { timestamp: time, elapsed: Duration::ZERO },
            next_event: EventTime { timestamp: time, elapsed: Duration::ZERO },
            branches: Vec::new(),
            rounds: Vec::new(),
            best: None,
            question_reservations: Vec::new(),
            stage: Stage::default(),
            last_progress: Progress::default(),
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

    /// The best valid submission of all branches, dropped branches included. A tie goes to the branch that was started
    /// first.
    pub fn best(&self) -> Option<&Submission> {
        Some(self.submission_or_start(self.best)).filter(|best| best.score.is_some())
    }

    /// Where the best was submitted, unless it is the starting solution.
    pub fn best_id(&self) -> Option<SubmissionId> {
        self.best
    }

    pub fn submission(&self, id: SubmissionId) -> &Submission {
        &self.branch(id.branch).submissions[id.index]
    }

    pub fn submission_or_start(&self, id: Option<SubmissionId>) -> &Submission {
        id.map_or(&self.plan.start, |id| self.submission(id))
    }

    /// A branch's index in `branches`, or `None` if there is no such branch.
    pub fn branch_index(&self, id: BranchId) -> Option<usize> {
        self.rounds.get(id.round as usize)?.members.get(id.index as usize).copied()
    }

    /// The branch with this id, which must exist.
    pub fn branch(&self, id: BranchId) -> &Branch {
        &self.branches[self.round_of(id).members[id.index as usize]]
    }

    pub(super) fn branch_mut(&mut self, id: BranchId) -> Result<&mut Branch, OutOfPlace> {
        let index = self.branch_index(id).ok_or(OutOfPlace)?;
        Ok(&mut self.branches[index])
    }

    pub fn round_of(&self, id: BranchId) -> &Round {
        &self.rounds[id.round as usize]
    }

    pub fn branches_of<'a>(&'a self, round: &'a Round) -> impl Iterator<Item = &'a Branch> + Clone {
        round.members.iter().map(|index| &self.branches[*index])
    }

    /// The branches whose results the strategy has yet to be shown.
    fn branches_under_way(&self) -> impl Iterator<Item = &Branch> {
        self.graph.under_way.iter().filter_map(|job| match job {
            Job::Branch(index) => Some(&self.branches[*index]),
            Job::Question(_) => None,
        })
    }

    /// The index of a branch's model in the plan. It is 0 for the tuner and for an outside program.
    pub fn model_index(&self, id: BranchId) -> usize {
        // The user may since have replaced several models with one.
        self.branch(id).start.model % self.plan.model_count()
    }

    pub fn model_of(&self, id: BranchId) -> Option<&ModelSpec> {
        self.plan.models.get(self.model_index(id))
    }

    /// The leader of the latest round, once one has been chosen.
    pub fn leader(&self) -> Option<&Branch> {
        self.rounds.last()?.leader.map(|id| self.branch(id))
    }

    pub fn versions(&self) -> &Versions {
        self.later_versions.as_ref().unwrap_or(&self.plan.versions)
    }

    pub fn health_of(&self, id: BranchId) -> &Health {
        &self.health[self.model_index(id)]
    }

    /// Whether what the run has spent can be stated in dollars, by its prices or by the costs that its servers report.
    pub fn is_priced(&self) -> bool {
        let has_reported_costs = self.plan.outside.is_none() && self.spent.nanodollars > 0;
        !self.has_unpriced_reply && (self.plan.is_priced() || has_reported_costs)
    }

    pub fn has_reached_target(&self) -> bool {
        let reaches = |target| self.best().is_some_and(|best| !self.plan.goal.prefers(Some(target), best.score));
        self.plan.stop_at.is_some_and(reaches)
    }

    /// What remains of the budget in time, if the run has such a budget.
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

    /// What counts against the budget: all that is spent or unconfirmed, and what the calls in flight have reserved.
    pub fn spent_or_reserved(&self) -> Amount {
        let for_turns = self.branches_under_way().map(|branch| branch.reserved);
        let for_questions = self.question_reservations.iter().map(|(_, amount)| *amount);
        for_turns.chain(for_questions).fold(self.spent + self.unconfirmed, Add::add)
    }

    /// What is spent or unconfirmed, plus what the jobs under way have left of their shares.
    ///
    /// While branches keep to their shares, this changes only with a decision or when a result is shown.
    pub fn spent_or_allotted(&self) -> Amount {
        let mut total = self.spent + self.unconfirmed;
        for job in &self.graph.under_way {
            // Jobs run side by side, so one job's time takes nothing from another's.
            total = total + self.unspent_share(*job).without_time();
        }
        total
    }

    /// What a job has left of its share. A leader counts for nothing here, since it gets whatever remains.
    fn unspent_share(&self, job: Job) -> Amount {
        match job {
            Job::Branch(index) => {
                let branch = &self.branches[index];
                if self.round_of(branch.id).leader.is_some() {
                    return Amount::default();
                }
                branch.share.less(branch.spent + branch.spent_on_questions).amount()
            }
            Job::Question(index) => {
                let asked = &self.graph.questions[index];
                asked.share.less(asked.spent).amount()
            }
        }
    }

    /// The part of the budget that the schedule is now laid over.
    pub fn stage_budget(&self) -> Limit {
        self.plan.budget.less(self.stage.spent_before)
    }

    /// What a reply in this branch costs, at the prices of the branch's current model.
    pub fn cost_of(&self, id: BranchId, usage: Usage, reported: Option<Money>) -> Amount {
        cost_of_reply(self.model_of(id), usage, reported)
    }

    /// What the answer to a question costs, at the prices of the model that now answers this asker.
    pub fn cost_of_answer(&self, asker: Asker, usage: Usage, reported: Option<Money>) -> Amount {
        Amount { turns: asker.turns(), ..cost_of_reply(self.plan.model_for(asker), usage, reported) }
    }
}

fn cost_of_reply(model: Option<&ModelSpec>, usage: Usage, reported: Option<Money>) -> Amount {
    let nanodollars = reported.or(model.map(|model| model.cost(&usage))).unwrap_or_default().0;
    Amount { turns: 1, tokens: usage.total(), nanodollars, milliseconds: 0 }
}
