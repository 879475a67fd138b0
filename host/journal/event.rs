//! What can happen in a run. Stored runs hold these as JSON, so a new field needs a default.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{
    Amount, Answer, Asker, Bill, BranchId, CappedRequest, Conversation, Decision, Limit, OutsideSpec, Plan,
    RecordedStep, Turn, TurnRules,
};
use crate::common::{Error, ErrorKind};
use crate::executor::Versions;
use crate::model::{Ending, ModelSpec, Money, ReplyForm, Usage};
use crate::store::Blob;

/// One line of a run's log. The event is nested, since serde reads a flattened one several times more slowly.
#[derive(Serialize, Deserialize)]
pub(super) struct LogLine<E> {
    pub time: jiff::Timestamp,
    /// For how many of the milliseconds since the previous event the machine was asleep.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub asleep_ms: u64,
    pub event: E,
}

fn is_zero(number: &u64) -> bool {
    *number == 0
}

/// Something that has happened in a run. `fold.rs` says what each event does to the run's state.
///
/// A turn is `Reserved`, then `Replied` (or `CallFailed`), then `Acted`. A call that the strategy, the auditor or an
/// environment makes is `Asking`, then `Answered` (or `AskFailed`).
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Event {
    /// The first event of every run.
    Started { plan: Box<Plan> },
    /// A process has opened the run again.
    Resumed,
    /// The run has a new budget. The policy's schedule starts again over what is left of it.
    Extended {
        budget: Limit,
        /// What is left is too little for the schedule, so the leader gets all of it.
        is_leaders_alone: bool,
        out: Option<PathBuf>,
    },
    /// The run is to end at another score.
    TargetChanged { stop_at: f64, out: Option<PathBuf> },
    /// The user has changed the run's models, or their options.
    ModelsChanged { models: Vec<ModelSpec>, outside: Option<OutsideSpec> },
    /// The run has changed what it asks of a model whose replies were failing.
    Adapted {
        /// The model's index in the plan.
        model: usize,
        max_output_tokens: u64,
        reply_form: ReplyForm,
        /// Says what has changed and why.
        notice: String,
    },
    /// The turns from here on were taken with other versions of forkflush or its runtimes than the earlier turns.
    VersionsChanged { versions: Versions },
    /// More executions have run on a cluster. They are counted by where they ran.
    Executed { places: BTreeMap<String, u64> },
    /// The user has sent a hint.
    Hinted { text: String },
    /// The strategy has made these decisions together.
    Decided {
        /// How many results the strategy had been shown since the run began.
        shown: u64,
        decisions: Vec<Decision>,
    },
    /// A call with no tools is about to be made, and may use up to `amount`.
    Asking { asker: Asker, amount: Amount, prompt: Blob },
    /// The call that `Asking` announced has given no reply.
    AskFailed {
        asker: Asker,
        may_be_billed: bool,
        cause: String,
        /// Seconds until the next try, if there is to be one.
        retry_in: Option<f64>,
    },
    /// A question has been answered, by a model or by the engine itself.
    Answered {
        asker: Asker,
        answer: Answer,
        /// `None` unless a model gave the answer.
        usage: Option<Usage>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reported_cost: Option<Money>,
    },
    /// A branch is about to make a call, which may use up to `amount`.
    Reserved {
        branch: BranchId,
        amount: Amount,
        /// A JSON list of each message's role and blob.
        prompt: Option<Blob>,
    },
    /// The call that `Reserved` announced has given no reply.
    CallFailed {
        branch: BranchId,
        may_be_billed: bool,
        cause: String,
        /// Seconds until the next try, if there is to be one.
        retry_in: Option<f64>,
        /// If the prompt was too long, the length to keep to.
        most_prompt_bytes: Option<u64>,
    },
    /// A branch's call has been answered. The reply is journalled before it is acted on, so a resumed run does not ask
    /// for it again.
    ///
    /// If the process is killed before this event is stored, the call is made again and may be paid for twice. The
    /// first call's reservation then counts as `unconfirmed`.
    Replied {
        branch: BranchId,
        text: Blob,
        ending: Ending,
        usage: Usage,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reported_cost: Option<Money>,
        #[serde(default)]
        rules: TurnRules,
        /// Present only under `--prompt-cap`.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        capped: Option<CappedRequest>,
    },
    /// A branch's request for a summary has been answered. The summary replaces the oldest `turns` of its history.
    Summarised {
        branch: BranchId,
        summary: Blob,
        turns: usize,
        ending: Ending,
        usage: Usage,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reported_cost: Option<Money>,
    },
    /// An outside program has reported what it has used since its last report, and its conversation if that can
    /// continue.
    Reported { branch: BranchId, bill: Bill, conversation: Option<Conversation> },
    /// An environment that is an object has answered a command of the branch's pending reply.
    Stepped { branch: BranchId, step: RecordedStep },
    /// The branch's pending reply has been acted on, which ends the turn.
    Acted { branch: BranchId, turn: Box<Turn> },
    /// The branch is *set aside*: an error has suspended it, and it takes no more turns unless the run is resumed.
    SetAside { branch: BranchId, kind: ErrorKind, cause: String, hint: Option<String> },
    /// An error or an interruption has stopped the run, which can be resumed.
    Stopped { reason: String },
    /// The run has ended: the strategy has nothing left to do, the time is up, or the target is reached.
    Finished,
}

impl Event {
    /// The branch that the event is about, if it is about one.
    pub fn branch(&self) -> Option<BranchId> {
        match self {
            Self::Reserved { branch, .. }
            | Self::CallFailed { branch, .. }
            | Self::Replied { branch, .. }
            | Self::Summarised { branch, .. }
            | Self::Reported { branch, .. }
            | Self::Stepped { branch, .. }
            | Self::Acted { branch, .. }
            | Self::SetAside { branch, .. } => Some(*branch),
            _ => None,
        }
    }

    pub fn set_aside(branch: BranchId, error: &Error) -> Self {
        Self::SetAside { branch, kind: error.kind(), cause: error.to_string(), hint: error.hint().map(String::from) }
    }
}
