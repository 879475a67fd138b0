//! The record of a run. Its state is whatever its events add up to, so resuming is reading them again.

mod amount;
mod branch;
mod clock;
mod deciding;
mod decision;
mod descent;
mod event;
mod fold;
mod graph;
mod guidance;
mod health;
mod id;
mod judgement;
mod legacy;
mod named;
mod names;
mod objects;
mod origin;
mod outside;
mod plan;
mod policy;
mod portable;
mod prompt_cap;
#[cfg(test)]
mod simulation;
mod snapshot_name;
mod state;

pub(crate) use amount::{Amount, Limit, Measure};
pub(crate) use branch::{Branch, Exchange, PendingReply};
use clock::Moment;
pub(crate) use decision::{Answer, Cause, Decision, Files, NewBranch, Question};
pub(crate) use descent::Descent;
pub(crate) use event::{Asker, Event, Rules, StoredInterpreter, Submission, ThrownOut, Turn};
pub(crate) use graph::{Graph, Job, Node, Program};
pub(crate) use guidance::Guidance;
pub(crate) use health::{Failure, Health, Rejection, Waste};
pub(crate) use id::RunId;
pub(crate) use judgement::Judgement;
pub(crate) use named::messages_of;
pub(crate) use names::{BranchId, SubmissionId};
pub(crate) use objects::{ObjectNames, RecordedStep, StepOutcome};
pub(crate) use origin::{Checkout, Origin};
pub(crate) use outside::{Bill, Conversation, OutsideSpec};
use parking_lot::{Mutex, MutexGuard};
pub use plan::ContextKind;
pub(crate) use plan::Plan;
pub(crate) use policy::{Inherit, Policy, StrategyKind};
pub(crate) use portable::PortableRecord;
pub(crate) use prompt_cap::{CapTally, CappedRequest, TokenCounts};
use serde::{Deserialize, Serialize};
pub(crate) use snapshot_name::{FoundSnapshot, find_snapshot};
pub(crate) use state::{MAX_BRANCHES, Round, RunState, WINDOW_TURNS};

use crate::common::{Context, Error, Result};
use crate::store::{Lock, Store};

/// One line of the log. Its event is nested, since serde reads a flattened one several times more slowly.
#[derive(Serialize, Deserialize)]
struct Record<E> {
    time: jiff::Timestamp,
    /// For how much of the time since the event before the machine was asleep.
    #[serde(default, skip_serializing_if = "is_zero")]
    asleep_ms: u64,
    event: E,
}

fn is_zero(number: &u64) -> bool {
    *number == 0
}

/// Is told of each event once it is stored, with the state that it led to.
pub(crate) type Observer<'a> = &'a (dyn Fn(&Event, &RunState) + Sync);

/// The right to add to a run. Only one process has it at a time.
pub(crate) struct Journal<'a> {
    store: Store,
    log: String,
    state: Mutex<RunState>,
    last_record: Mutex<Moment>,
    observer: Observer<'a>,
    _lock: Lock,
}

impl<'a> Journal<'a> {
    pub fn start(store: &Store, id: RunId, plan: Plan, observer: Observer<'a>) -> Result<Self> {
        let lock = id.lock(store)?;
        if RunId::all(store)?.contains(&id) {
            return Err(Error::failed(format!("another process has started run {id} meanwhile")));
        }
        let state = RunState::new(id, plan.clone(), jiff::Timestamp::now());
        Self::open(store, state, lock, observer, Event::Started { plan: Box::new(plan) })
    }

    /// `change` may give events to record at once. If it fails, nothing is recorded.
    pub fn resume(
        store: &Store,
        id: &RunId,
        change: impl FnOnce(&RunState) -> Result<Vec<Event>>,
        observer: Observer<'a>,
    ) -> Result<Self> {
        let lock = id.lock(store)?;
        let state = id.read(store)?;
        let changes = change(&state)?;
        let journal = Self::open(store, state, lock, observer, Event::Resumed)?;
        for event in changes {
            journal.record(event)?;
        }
        Ok(journal)
    }

    fn open(store: &Store, state: RunState, lock: Lock, observer: Observer<'a>, first: Event) -> Result<Self> {
        let last_record = Moment::now().into();
        let journal =
            Self { store: store.clone(), log: state.id.log(), state: state.into(), last_record, observer, _lock: lock };
        journal.record(first).map(|()| journal)
    }

    pub fn state(&self) -> MutexGuard<'_, RunState> {
        self.state.lock()
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn into_state(self) -> RunState {
        self.state.into_inner()
    }

    /// Records the hints that have been sent since the last call.
    pub fn take_hints(&self) -> Result<()> {
        let (id, inherited, known) = {
            let state = self.state();
            (state.id.clone(), state.plan.inherited_hints().len(), state.hints.len())
        };
        let mut new = (inherited..).zip(id.hints(&self.store)?).skip(known - inherited);
        // Another branch may be doing the same.
        new.try_for_each(|(place, text)| {
            self.record_if(Event::Hinted { text }, |state| state.hints.len() == place).map(drop)
        })
    }

    /// Shows the strategy the result of the oldest job, which must have ended.
    ///
    /// That is recorded only with the next decisions. So if the run ends first, the job is still under way when it is resumed.
    pub fn show_next_result(&self) {
        self.state().show_next_result();
    }

    pub fn record(&self, event: Event) -> Result<()> {
        self.record_if(event, |_| true).map(drop)
    }

    /// No other event can come between the test and the record.
    pub fn record_if(&self, event: Event, test: impl FnOnce(&RunState) -> bool) -> Result<bool> {
        let mut state = self.state.lock();
        let (now, mut last_record) = (Moment::now(), self.last_record.lock());
        let record = Record { time: now.time, asleep_ms: now.asleep_since(*last_record), event: &event };
        state.advance(record.time, record.asleep_ms, &event);
        if !test(&state) {
            return Ok(false);
        }
        let line = serde_json::to_string(&record).or_failed(|| "cannot encode an event")?;
        self.store.append(&self.log, &line)?;
        *last_record = now;
        state.apply(&event).ok_or_else(|| Error::failed(format!("an event is out of place: {line}")))?;
        if must_be_synced(&event, &state.plan) {
            self.store.sync()?;
        }
        (self.observer)(&event, &state);
        Ok(true)
    }
}

/// Whether it must survive a power cut: it stands for money, or the user is told of it. The rest can be worked out again.
fn must_be_synced(event: &Event, plan: &Plan) -> bool {
    match event {
        Event::Reserved { .. }
        | Event::Replied { .. }
        | Event::Summarised { .. }
        | Event::Reported { .. }
        | Event::Asking { .. }
        | Event::Answered { .. } => !plan.is_tuner(),
        Event::Started { .. } | Event::Extended { .. } | Event::Stopped { .. } | Event::Finished => true,
        _ => false,
    }
}
