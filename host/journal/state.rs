//! A run as its events so far have left it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;

use super::branch::Context;
use super::{
    Amount, Branch, BranchId, Cause, ContextKind, Event, Inherit, Limit, PendingReply, Plan, Rejection, RunId,
    Submission, Turn,
};
use crate::executor::Versions;
use crate::model::{Ending, Usage};
use crate::task::Goal;

/// How many turns the context `window` shows.
pub(crate) const WINDOW_TURNS: usize = 8;
pub(crate) const MAX_BRANCHES: u32 = 1024;

pub(crate) struct RunState {
    pub id: RunId,
    /// With its budget and its folder as the latest extension set them.
    pub plan: Plan,
    pub first_out: Option<PathBuf>,
    pub started: Timestamp,
    last_event: Timestamp,
    elapsed: Duration,
    pub rounds: Vec<Round>,
    pub stage: Stage,
    /// When the leader last gained enough to count as progress, and its best score then.
    pub last_progress: (Amount, Option<f64>),
    pub spent: Amount,
    pub usage: Usage,
    /// Reserved for calls whose replies never came.
    pub unconfirmed: Amount,
    pub rejections: BTreeMap<Rejection, u64>,
    /// By tool.
    pub failed_actions: BTreeMap<String, u64>,
    pub hints: Vec<String>,
    pub scorer_faults: Vec<String>,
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

pub(crate) struct Round {
    pub branches: Vec<Branch>,
    pub leader: Option<BranchId>,
    pub cause: Cause,
    /// On the run's clock, in milliseconds.
    began: u64,
}

impl Round {
    /// Those that were not dropped, by their own best submissions. A tie goes to the lowest index.
    pub fn ranking(&self, goal: Goal) -> Vec<&Branch> {
        let mut ranked: Vec<_> = self.branches.iter().filter(|branch| !branch.is_dropped).collect();
        ranked.sort_by(|a, b| goal.prefers(b.own_best, a.own_best).cmp(&goal.prefers(a.own_best, b.own_best)));
        ranked
    }
}

impl RunState {
    pub(super) fn new(id: RunId, plan: Plan, time: Timestamp) -> Self {
        Self {
            id,
            first_out: plan.out.clone(),
            plan,
            started: time,
            last_event: time,
            elapsed: Duration::ZERO,
            rounds: Vec::new(),
            stage: Stage::default(),
            last_progress: (Amount::default(), None),
            spent: Amount::default(),
            usage: Usage::default(),
            unconfirmed: Amount::default(),
            rejections: BTreeMap::new(),
            failed_actions: BTreeMap::new(),
            hints: Vec::new(),
            scorer_faults: Vec::new(),
            later_versions: None,
            executions: BTreeMap::new(),
            is_finished: false,
            stopped: None,
        }
    }

    /// The best of all branches, dropped ones included. A tie goes to the earliest round and the lowest index.
    pub fn best(&self) -> Option<&Submission> {
        let of_branches =
            self.rounds.iter().flat_map(|round| &round.branches).filter_map(|branch| branch.best.as_ref());
        let better = |best, next| if Submission::beats(next, Some(best), self.plan.goal) { next } else { best };
        let best = of_branches.fold(&self.plan.start, better);
        Some(best).filter(|best| best.score.is_some())
    }

    pub fn branch(&self, id: BranchId) -> &Branch {
        &self.rounds[id.round as usize].branches[id.index as usize]
    }

    pub fn leader(&self) -> Option<&Branch> {
        self.rounds.last()?.leader.map(|id| self.branch(id))
    }

    pub fn versions(&self) -> &Versions {
        self.later_versions.as_ref().unwrap_or(&self.plan.versions)
    }

    /// The user's hints, and then the policy's nudge if the branch gets it.
    pub fn advice(&self, id: BranchId) -> Vec<String> {
        let nudge = self.plan.policy.nudge.iter().filter(|_| self.branch(id).is_nudged).map(|nudge| &nudge.text);
        self.hints.iter().chain(nudge).cloned().collect()
    }

    /// What counts against a branch's share.
    pub fn spent_by(&self, id: BranchId) -> Amount {
        Amount { milliseconds: self.spent.milliseconds - self.rounds[id.round as usize].began, ..self.branch(id).spent }
    }

    /// What counts against the budget: all that is spent, and all that may yet turn out to be.
    pub fn committed(&self) -> Amount {
        let branches = self.rounds.last().into_iter().flat_map(|round| &round.branches);
        branches.fold(self.spent + self.unconfirmed, |sum, branch| sum + branch.reserved)
    }

    /// What is committed, and what the branches of an open round have still to spend.
    pub fn promised(&self) -> Amount {
        let open =
            self.rounds.last().filter(|round| round.leader.is_none()).into_iter().flat_map(|round| &round.branches);
        let unspent = open.filter(|branch| !branch.is_dropped).map(|branch| branch.share.less(branch.spent).amount());
        unspent.fold(self.spent + self.unconfirmed, |sum, unspent| sum + Amount { milliseconds: 0, ..unspent })
    }

    /// The part of the budget that the schedule is now laid over.
    pub fn stage_budget(&self) -> Limit {
        self.plan.budget.less(self.stage.spent_before)
    }

    /// Moves the run's clock on. It stands still while no process drives the run.
    pub(super) fn advance(&mut self, time: Timestamp, event: &Event) {
        if !matches!(event, Event::Started { .. } | Event::Resumed) {
            self.elapsed += time.duration_since(self.last_event).try_into().unwrap_or_default();
            self.spent.milliseconds = self.elapsed.as_millis() as u64;
        }
        self.last_event = time;
    }

    /// Returns nothing if the event names a branch that does not exist.
    pub(super) fn apply(&mut self, event: &Event) -> Option<()> {
        let now = self.spent.milliseconds;
        match event {
            Event::Started { .. } => {}
            Event::Resumed => {
                let open = self.rounds.last().into_iter().flat_map(|round| &round.branches).map(|branch| branch.id);
                Vec::from_iter(open).into_iter().try_for_each(|branch| self.release(branch, true))?;
                self.stopped = None;
            }
            Event::Extended { budget, is_leaders_alone, out } => {
                (self.plan.budget, self.plan.out, self.is_finished) = (*budget, out.clone(), false);
                let spent_before = self.promised();
                self.stage = Stage {
                    spent_before,
                    fork_points_passed: 0,
                    is_leaders_alone: *is_leaders_alone,
                    owes_share: true,
                };
            }
            Event::VersionsChanged { versions } => self.later_versions = Some(versions.clone()),
            Event::Executed { places } => {
                for (place, more) in places {
                    let count = self.executions.entry(place.clone()).or_default();
                    *count = count.saturating_add(*more);
                }
            }
            Event::Hinted { text } => self.hints.push(text.clone()),
            Event::RoundStarted { branches, .. } if !(1..=MAX_BRANCHES).contains(branches) => return None,
            Event::RoundStarted { branches, share, cause } => self.fork(*branches, *share, *cause),
            Event::Reserved { branch, amount, .. } => {
                let branch = self.branch_mut(*branch)?;
                (branch.reserved, branch.turn_began) = (*amount, now);
            }
            Event::CallFailed { branch, may_be_billed, most_prompt_bytes, .. } => {
                self.release(*branch, *may_be_billed)?;
                let known = &mut self.branch_mut(*branch)?.context.most_prompt_bytes;
                *known = most_prompt_bytes.or(*known);
            }
            Event::Replied { branch, text, ending, usage } => {
                // Another model would count differently.
                let is_counted = !usage.estimated && self.plan.models.len() == 1;
                let branch = self.settle(*branch, *usage)?;
                branch.pending = Some(PendingReply { text: *text, ending: *ending });
                branch.context.counted_prompt = is_counted.then_some(usage.input);
            }
            Event::Summarised { branch, summary, turns, ending, usage } => {
                let context = &mut self.settle(*branch, *usage)?.context;
                context.history.drain(..context.history.len().min(*turns));
                (context.summary, context.counted_prompt) = (Some(*summary), None);
                match ending {
                    Ending::CutOff => self.count(Rejection::CutOff),
                    Ending::Refused => self.count(Rejection::Refusal),
                    Ending::Complete => {}
                }
            }
            Event::Reported { branch, bill, conversation } => {
                let branch = self.charge(*branch, bill.amount(), bill.usage)?;
                branch.context.conversation = conversation.clone().or(branch.context.conversation.take());
            }
            Event::Acted { branch, turn } => self.apply_turn(*branch, turn)?,
            Event::Cut { dropped, more } => {
                dropped.iter().try_for_each(|id| self.branch_mut(*id).map(|branch| branch.is_dropped = true))?;
                let branches = self.rounds.last_mut()?.branches.iter_mut().filter(|branch| !branch.is_dropped);
                branches.for_each(|branch| branch.share = branch.share.plus(more.amount()));
            }
            Event::LeaderChosen { branch, share } => {
                self.branch_mut(*branch)?.share = *share;
                self.rounds.last_mut()?.leader = Some(*branch);
                self.stage.owes_share = false;
                self.last_progress = (self.spent, self.branch(*branch).best_score());
            }
            Event::Stopped { reason } => self.stopped = Some(reason.clone()),
            Event::Finished => self.is_finished = true,
        }
        Some(())
    }

    /// A call whose reply never came uses no turn.
    fn release(&mut self, branch: BranchId, may_be_billed: bool) -> Option<()> {
        let reserved = std::mem::take(&mut self.branch_mut(branch)?.reserved);
        if may_be_billed {
            self.unconfirmed = self.unconfirmed + Amount { turns: 0, ..reserved };
        }
        Some(())
    }

    fn settle(&mut self, id: BranchId, usage: Usage) -> Option<&mut Branch> {
        let nanodollars = self.plan.model_of(id).map_or(0, |model| model.cost(&usage).0);
        self.charge(id, Amount { turns: 1, tokens: usage.total(), nanodollars, milliseconds: 0 }, usage)
    }

    fn charge(&mut self, id: BranchId, cost: Amount, usage: Usage) -> Option<&mut Branch> {
        self.spent = self.spent + cost;
        self.usage.add(usage);
        let branch = self.branch_mut(id)?;
        (branch.reserved, branch.spent) = (Amount::default(), branch.spent + cost);
        Some(branch)
    }

    fn count(&mut self, rejection: Rejection) {
        *self.rejections.entry(rejection).or_default() += 1;
    }

    fn apply_turn(&mut self, id: BranchId, turn: &Turn) -> Option<()> {
        let (goal, now) = (self.plan.goal, self.spent.milliseconds);
        let remembered = match self.plan.context {
            ContextKind::State => 0,
            ContextKind::Window => WINDOW_TURNS,
            _ => usize::MAX,
        };
        let branch = self.branch_mut(id)?;
        branch.apply(turn, goal, remembered);
        branch.last_turn_took = now - branch.turn_began;
        let (best, (_, before)) = (branch.best_score(), self.last_progress);
        let min_gain = self.plan.policy.stagnation.map_or(0.0, |rule| rule.min_gain);
        let is_enough =
            best.zip(before).is_none_or(|(best, before)| goal.gain(best, before) >= min_gain * before.abs());
        if goal.prefers(best, before) && is_enough {
            self.last_progress = (self.spent, best);
        }
        self.scorer_faults.extend(turn.submissions.iter().filter_map(|it| it.scorer_fault.clone()));
        if let Some(rejection) = turn.rejection {
            self.count(rejection);
        }
        if let Some(tool) = &turn.failed_tool {
            *self.failed_actions.entry(tool.clone()).or_default() += 1;
        }
        Some(())
    }

    fn fork(&mut self, count: u32, share: Limit, cause: Cause) {
        let Plan { policy, start, .. } = &self.plan;
        let (workspace, best) = match policy.inherit {
            Inherit::Workspace => (self.leader().map(|leader| leader.workspace), self.best()),
            Inherit::Best => (self.best().map(|best| best.snapshot), self.best()),
            Inherit::Nothing => (None, Some(start).filter(|start| start.score.is_some())),
        };
        let episode = match self.leader() {
            Some(leader) if policy.inherit == Inherit::Workspace => leader.episode.as_ref(),
            _ => best.and_then(|best| best.episode.as_ref()),
        };
        let kept = self.leader().filter(|_| !policy.flush).map(|leader| leader.context.clone());
        let context = kept.unwrap_or_else(|| Context::fresh(episode));
        let nudged = policy.nudge.as_ref().filter(|_| cause != Cause::Opening).map_or(0.0, |nudge| nudge.part);
        let round = self.rounds.len() as u32;
        let branches = (0..count).map(|index| Branch {
            episode: episode.cloned(),
            context: context.clone(),
            is_nudged: f64::from(count - index - 1) < nudged * f64::from(count),
            ..Branch::new(BranchId { round, index }, workspace.unwrap_or(start.snapshot), best.cloned(), share)
        });
        self.rounds.push(Round { branches: branches.collect(), leader: None, cause, began: self.spent.milliseconds });
        self.stage.fork_points_passed += usize::from(cause == Cause::Schedule);
    }

    fn branch_mut(&mut self, id: BranchId) -> Option<&mut Branch> {
        self.rounds.get_mut(id.round as usize)?.branches.get_mut(id.index as usize)
    }
}
