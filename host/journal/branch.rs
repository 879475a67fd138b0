//! A branch: files, a context and a share of the budget.

use std::collections::VecDeque;
use std::sync::Arc;

use rpds::VectorSync;

use super::{
    Amount, Answer, BranchId, Conversation, Judgement, Limit, NewBranch, RecordedStep, Rules, StoredInterpreter,
    Submission, TokenCounts, Turn,
};
use crate::common::Error;
use crate::model::{Ending, Usage};
use crate::store::{Blob, TreeId};
use crate::task::{Episode, Goal};

/// How many turns back a repetition is noticed.
const REMEMBERED_DIGESTS: usize = 4;

#[derive(Clone)]
pub(crate) struct Branch {
    pub id: BranchId,
    /// How its strategy began it.
    pub start: Arc<NewBranch>,
    pub workspace: TreeId,
    /// The clock and the files' modification times. They go with the workspace, so a flush keeps them.
    pub times: Option<TreeId>,
    /// The best valid submission that it made or inherited.
    pub best: Option<Submission>,
    /// The best score among its own submissions.
    pub own_best: Option<f64>,
    /// All its own, in any of its contexts.
    pub submissions: VectorSync<Arc<Submission>>,
    /// The files of its second parent.
    pub second_parent: Option<TreeId>,
    pub episode: Option<Episode>,
    pub context: Context,
    /// Its strategy has stopped it for good.
    pub is_dropped: bool,
    /// Why it cannot go on, until the run is resumed.
    pub set_aside: Option<Error>,
    /// The model that last replied in it.
    pub model_name: Option<Arc<str>>,
    /// How many of its replies have failed since the last that was of use.
    pub failures: u32,
    /// How many of its turns since then have repeated an earlier one.
    pub repetitions: u32,
    pub share: Limit,
    /// When it was started, on the run's clock, in milliseconds.
    pub(super) began: u64,
    /// Its time runs from when it began, and is not counted here.
    pub spent: Amount,
    /// What the auditor and the environment have asked. It counts against its share, but not among its turns.
    pub spent_on_questions: Amount,
    /// What the auditor has said of the snapshots that its current turn submits, and of earlier ones that cheat.
    pub audited: Vec<(TreeId, Answer)>,
    /// What an environment that is an object has done so far in its current turn, and what the model has told that object.
    pub recorded_steps: VecDeque<RecordedStep>,
    pub environment_answers: Vec<(u64, Answer)>,
    /// The prompt of a call that has neither been answered nor failed.
    pub unanswered_prompt: Option<Blob>,
    pub reserved: Amount,
    /// What its latest call reserved.
    pub last_reserved: Amount,
    /// How often its model had been adapted when its latest call was made.
    pub(super) adaptations: u32,
    pub pending: Option<PendingReply>,
    /// On the run's clock, in milliseconds.
    pub turn_began: u64,
    pub last_turn_took: u64,
}

/// What a flush resets.
#[derive(Clone, Default)]
pub(crate) struct Context {
    pub scratch: Option<TreeId>,
    /// None if it is empty.
    pub tmp: Option<TreeId>,
    pub interpreter: Option<StoredInterpreter>,
    pub state: Option<Blob>,
    pub observation: Option<Blob>,
    pub held: Option<Blob>,
    /// Of its latest turns.
    pub digests: VecDeque<u32>,
    /// Copies share it, since each turn works on a copy of its branch.
    pub submissions: VectorSync<Arc<Submission>>,
    /// The place among them of the first with the best's files.
    best_place: Option<usize>,
    /// Of the turns before `history`.
    pub summary: Option<Blob>,
    pub history: VecDeque<Exchange>,
    /// Every turn, whatever `history` keeps. Only a context that is an object has it.
    pub transcript: VectorSync<Exchange>,
    /// The server's count of tokens in the last turn's prompt, if no summary has been made since.
    pub counted_prompt: Option<u64>,
    /// The server has shown that a prompt of more bytes may not fit.
    pub most_prompt_bytes: Option<u64>,
    /// Under `--prompt-cap`, those of the last turn whose tokens the server has counted.
    pub last_count: Option<TokenCounts>,
    pub conversation: Option<Conversation>,
}

/// An earlier turn: what the agent had last seen, and what it replied.
#[derive(Clone, Copy)]
pub(crate) struct Exchange {
    pub observation: Option<Blob>,
    pub reply: Blob,
}

/// Paid for, and not yet acted on.
#[derive(Clone, Copy)]
pub(crate) struct PendingReply {
    pub text: Blob,
    pub ending: Ending,
    pub rules: Rules,
    pub usage: Usage,
    pub cost: Amount,
    /// Under `--prompt-cap`, the most tokens that it may make of the state record.
    pub record_room: Option<u64>,
}

impl Context {
    /// With their places.
    pub fn submissions_from(&self, first: usize) -> impl Iterator<Item = (usize, &Submission)> {
        (first..self.submissions.len()).map(|place| (place, &*self.submissions[place]))
    }

    pub(super) fn fresh(episode: Option<&Episode>) -> Self {
        Self { observation: episode.map(|episode| episode.observation), ..Self::default() }
    }
}

impl Branch {
    /// It inherits nothing but these files, and has no limit.
    pub fn new(id: BranchId, workspace: TreeId) -> Self {
        Self {
            id,
            start: Arc::default(),
            workspace,
            times: None,
            best: None,
            own_best: None,
            submissions: VectorSync::default(),
            second_parent: None,
            episode: None,
            context: Context::default(),
            is_dropped: false,
            set_aside: None,
            model_name: None,
            failures: 0,
            repetitions: 0,
            share: Limit::default(),
            began: 0,
            spent: Amount::default(),
            spent_on_questions: Amount::default(),
            audited: Vec::new(),
            recorded_steps: VecDeque::new(),
            environment_answers: Vec::new(),
            unanswered_prompt: None,
            reserved: Amount::default(),
            last_reserved: Amount::default(),
            adaptations: 0,
            pending: None,
            turn_began: 0,
            last_turn_took: 0,
        }
    }

    pub fn is_done(&self) -> bool {
        self.episode.as_ref().is_some_and(|episode| episode.is_done)
    }

    pub fn best_score(&self) -> Option<f64> {
        self.best.as_ref().and_then(|best| best.score)
    }

    pub fn add_submission(&mut self, submission: &Submission, goal: Goal) {
        if goal.prefers(submission.score, self.own_best) {
            self.own_best = submission.score;
        }
        if submission.beats(self.best.as_ref(), goal) {
            self.best = Some(submission.clone());
        }
        if submission.episode.is_some() {
            self.episode.clone_from(&submission.episode);
        }
        if self.best_place().is_none() && self.best.as_ref().is_some_and(|best| best.snapshot == submission.snapshot) {
            self.context.best_place = Some(self.context.submissions.len());
        }
        let submission = Arc::new(submission.clone());
        self.context.submissions.push_back_mut(submission.clone());
        self.submissions.push_back_mut(submission);
    }

    /// Among this context's submissions, unless it was inherited.
    pub fn best_place(&self) -> Option<usize> {
        let snapshot = self.context.submissions.get(self.context.best_place?)?.snapshot;
        self.context.best_place.filter(|_| self.best.as_ref().is_some_and(|best| best.snapshot == snapshot))
    }

    /// Its history keeps at most `remembered` turns.
    pub(super) fn apply(&mut self, turn: &Turn, goal: Goal, remembered: usize) {
        let context = &mut self.context;
        let observation = context.observation.replace(turn.observation);
        context.history.extend(self.pending.take().map(|reply| Exchange { observation, reply: reply.text }));
        context.history.drain(..context.history.len().saturating_sub(remembered));
        context.digests.extend(turn.digest);
        context.digests.drain(..context.digests.len().saturating_sub(REMEMBERED_DIGESTS));
        context.held = turn.held;
        context.interpreter = turn.interpreter;
        self.recorded_steps.clear();
        self.environment_answers.clear();
        self.audited.retain(|(_, answer)| matches!(answer.judgement(), Judgement::Cheating(_)));
        (self.workspace, context.scratch, context.state) = (turn.workspace, turn.scratch, Some(turn.state));
        (self.times, context.tmp) = (turn.times, turn.tmp);
        turn.submissions.iter().for_each(|submission| self.add_submission(submission, goal));
        if let Some(episode) = &mut self.episode {
            episode.turns_left = turn.turns_left;
            // They are never listed or restored.
            self.context.submissions = VectorSync::default();
        }
        if turn.flushes {
            self.context = Context::fresh(self.episode.as_ref());
        }
    }
}
