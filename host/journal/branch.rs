//! A branch: files, a context and a share of the budget.

use std::collections::VecDeque;
use std::sync::Arc;

use rpds::VectorSync;

use super::{
    Amount, Answer, BranchId, Conversation, Judgement, Limit, NewBranch, RecordedStep, StoredInterpreter, Submission,
    TokenCounts, Turn, TurnRules,
};
use crate::common::Error;
use crate::model::{Ending, Usage};
use crate::store::{Blob, TreeId};
use crate::task::{Episode, Goal};

/// How many turns back a repetition is noticed.
const REMEMBERED_DIGESTS: usize = 4;

/// One line of work in a run, as the events so far have left it.
#[derive(Clone)]
pub(crate) struct Branch {
    pub id: BranchId,
    /// The decision that started the branch.
    pub start: Arc<NewBranch>,
    pub workspace: TreeId,
    /// The clock and the files' modification times. They go with the workspace, so a flush keeps them.
    pub times: Option<TreeId>,
    /// The best valid submission that the branch made or inherited.
    pub best: Option<Submission>,
    /// The best score among the branch's own submissions.
    pub own_best: Option<f64>,
    /// All the branch's own submissions, in any of its contexts.
    pub submissions: VectorSync<Arc<Submission>>,
    /// The files of the branch's second parent.
    pub second_parent: Option<TreeId>,
    pub episode: Option<Episode>,
    pub context: Context,
    /// The strategy has stopped the branch for good.
    pub is_dropped: bool,
    /// The error that keeps the branch from continuing until the run is resumed.
    pub set_aside: Option<Error>,
    /// The model that last replied in this branch.
    pub model_name: Option<Arc<str>>,
    /// How many of the branch's replies have failed since its last useful reply.
    pub failures: u32,
    /// How many turns since the last useful reply have repeated an earlier turn.
    pub repetitions: u32,
    /// The most that the branch may spend in all.
    pub share: Limit,
    /// When the branch was started, on the run's clock, in milliseconds.
    pub(super) began: u64,
    /// What the branch's turns have cost. Time is not counted here, since it runs from `began`.
    pub spent: Amount,
    /// What the auditor's and the environment's questions have cost. It counts against the share, but not among the
    /// branch's turns.
    pub spent_on_questions: Amount,
    /// What the auditor has said of the snapshots that the current turn submits, and of earlier snapshots that cheat.
    pub audited: Vec<(TreeId, Answer)>,
    /// What an environment that is an object has done so far in the current turn.
    pub recorded_steps: VecDeque<RecordedStep>,
    /// What the model has told the environment in the current turn, by each question's hash.
    pub environment_answers: Vec<(u64, Answer)>,
    /// The prompt of a call that has neither been answered nor failed.
    pub unanswered_prompt: Option<Blob>,
    /// What the call in flight has reserved.
    pub reserved: Amount,
    /// What the latest call reserved, even if that call has ended.
    pub last_reserved: Amount,
    /// How often the branch's model had been adapted when the latest call was made.
    pub(super) adaptations: u32,
    pub pending: Option<PendingReply>,
    /// When the latest call was reserved, on the run's clock, in milliseconds.
    pub turn_began: u64,
    /// In milliseconds, from the reservation to the end of the actions.
    pub last_turn_took: u64,
}

/// What the agent remembers of a branch.
///
/// A *flush* keeps a branch's workspace and drops its context. It happens in two ways: a strategy starts a new branch
/// with those files and a [fresh](Self::fresh) context, or an environment asks for it, and the same branch continues
/// with a fresh context. `/scratch`, `/tmp` and the interpreter belong to the context, so a flush drops them too.
#[derive(Clone, Default)]
pub(crate) struct Context {
    pub scratch: Option<TreeId>,
    /// The files of `/tmp`, or `None` if it is empty.
    pub tmp: Option<TreeId>,
    pub interpreter: Option<StoredInterpreter>,
    pub state_record: Option<Blob>,
    pub observation: Option<Blob>,
    /// The actions that failed or did not run, as JSON.
    pub unfinished_actions: Option<Blob>,
    /// The digests of the latest turns.
    pub digests: VecDeque<u32>,
    /// The submissions made in this context. Copies share the list, since each turn works on a copy of its branch.
    pub submissions: VectorSync<Arc<Submission>>,
    /// The index in `submissions` of the first with the files of the branch's best.
    best_index: Option<usize>,
    /// A summary of the turns before `history`.
    pub summary: Option<Blob>,
    pub history: VecDeque<Exchange>,
    /// Every turn, whatever `history` keeps. It is filled only for a context that is an object.
    pub transcript: VectorSync<Exchange>,
    /// The server's count of tokens in the last turn's prompt, if no summary has been made since.
    pub counted_prompt: Option<u64>,
    /// The server has shown that a prompt of more bytes may not fit.
    pub most_prompt_bytes: Option<u64>,
    /// Under `--prompt-cap`, the token counts of the last turn whose tokens the server has counted.
    pub last_count: Option<TokenCounts>,
    pub conversation: Option<Conversation>,
}

/// An earlier turn: what the agent had last seen, and what it replied.
#[derive(Clone, Copy)]
pub(crate) struct Exchange {
    pub observation: Option<Blob>,
    pub reply: Blob,
}

/// A reply that has been paid for, and not yet acted on.
#[derive(Clone, Copy)]
pub(crate) struct PendingReply {
    pub text: Blob,
    pub ending: Ending,
    pub rules: TurnRules,
    pub usage: Usage,
    pub cost: Amount,
    /// Under `--prompt-cap`, the most tokens that the state record may have after this reply.
    pub record_room: Option<u64>,
}

impl Context {
    /// The submissions from index `first` on, each with its index.
    pub fn submissions_from(&self, first: usize) -> impl Iterator<Item = (usize, &Submission)> {
        (first..self.submissions.len()).map(|index| (index, &*self.submissions[index]))
    }

    /// An empty context. In an environment, it starts with the episode's latest observation.
    pub(super) fn fresh(episode: Option<&Episode>) -> Self {
        Self { observation: episode.map(|episode| episode.observation), ..Self::default() }
    }

    fn end_turn(&mut self, turn: &Turn, reply: Option<PendingReply>, remembered_turns: usize) {
        if let Some(reply) = reply {
            self.history.push_back(Exchange { observation: self.observation, reply: reply.text });
        }
        self.history.drain(..self.history.len().saturating_sub(remembered_turns));
        self.digests.extend(turn.digest);
        self.digests.drain(..self.digests.len().saturating_sub(REMEMBERED_DIGESTS));

        self.observation = Some(turn.observation);
        self.state_record = Some(turn.state_record);
        self.scratch = turn.scratch;
        self.tmp = turn.tmp;
        self.unfinished_actions = turn.unfinished_actions;
        self.interpreter = turn.interpreter;
    }
}

impl Branch {
    /// A branch that inherits nothing but these files, and has no limit.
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

    /// Whether the branch is in an environment whose episode is over.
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
        if self.best_index().is_none() && self.best.as_ref().is_some_and(|best| best.snapshot == submission.snapshot) {
            self.context.best_index = Some(self.context.submissions.len());
        }
        let submission = Arc::new(submission.clone());
        self.context.submissions.push_back_mut(submission.clone());
        self.submissions.push_back_mut(submission);
    }

    /// The index of the branch's best among this context's submissions, or `None` if the context did not submit it.
    pub fn best_index(&self) -> Option<usize> {
        let index = self.context.best_index?;
        let is_still_best = self.context.submissions.get(index)?.snapshot == self.best.as_ref()?.snapshot;
        is_still_best.then_some(index)
    }

    /// Ends a turn: the branch takes over the files, the context and the submissions that the turn has left.
    ///
    /// The history keeps at most `remembered_turns`.
    pub(super) fn end_turn(&mut self, turn: &Turn, goal: Goal, remembered_turns: usize) {
        self.workspace = turn.workspace;
        self.times = turn.times;
        self.context.end_turn(turn, self.pending.take(), remembered_turns);

        self.recorded_steps.clear();
        self.environment_answers.clear();
        self.audited.retain(|(_, answer)| matches!(answer.judgement(), Judgement::Cheating(_)));

        for submission in &turn.submissions {
            self.add_submission(submission, goal);
        }
        if let Some(episode) = &mut self.episode {
            episode.turns_left = turn.turns_left;
            // An environment's steps are never listed or restored.
            self.context.submissions = VectorSync::default();
        }
        if turn.flushes {
            self.context = Context::fresh(self.episode.as_ref());
        }
    }
}
