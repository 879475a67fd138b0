//! Adds events to a run: each is appended to the run's log, and then applied to the run's state.

use parking_lot::{Mutex, MutexGuard};

use super::clock::Moment;
use super::event::LogLine;
use super::state::OutOfPlace;
use super::{Event, Plan, RunId, RunState};
use crate::common::{Context, Error, Result};
use crate::store::{Lock, Store};

/// A function that is called with each event once it is stored, and with the state that the event led to.
pub(crate) type Observer<'a> = &'a (dyn Fn(&Event, &RunState) + Sync);

/// A run that is open for writing. Only one process has it at a time, and all the run's threads share it.
pub(crate) struct Journal<'a> {
    store: Store,
    /// The name of the run's log in the store.
    log: String,
    state: Mutex<RunState>,
    last_append: Mutex<Moment>,
    observer: Observer<'a>,
    _lock: Lock,
}

impl<'a> Journal<'a> {
    /// Begins a new run.
    pub fn start(store: &Store, id: RunId, plan: Plan, observer: Observer<'a>) -> Result<Self> {
        let lock = id.lock(store)?;
        if RunId::all(store)?.contains(&id) {
            return Err(Error::failed(format!("another process has started run {id} meanwhile")));
        }
        let state = RunState::new(id, plan.clone(), jiff::Timestamp::now());
        Self::open(store, state, lock, observer, Event::Started { plan: Box::new(plan) })
    }

    /// Opens a stored run again. `change` returns events to record at once. If `change` fails, nothing is recorded.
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
        let journal = Self {
            store: store.clone(),
            log: state.id.log(),
            state: Mutex::new(state),
            last_append: Mutex::new(Moment::now()),
            observer,
            _lock: lock,
        };
        journal.record(first)?;
        Ok(journal)
    }

    /// Locks the run's state. No thread can record an event until the guard is dropped.
    pub fn state(&self) -> MutexGuard<'_, RunState> {
        self.state.lock()
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn into_state(self) -> RunState {
        self.state.into_inner()
    }

    /// Records the hints that the user has sent since the last call.
    pub fn take_hints(&self) -> Result<()> {
        let state = self.state();
        let id = state.id.clone();
        // The state lists the inherited hints first. The run's own log of hints does not have them.
        let inherited = state.plan.inherited_hints().len();
        let already_recorded = state.hints.len() - inherited;
        drop(state);
        for (index, text) in id.hints(&self.store)?.into_iter().enumerate().skip(already_recorded) {
            // Another branch's thread may be recording the same hint.
            self.record_if(Event::Hinted { text }, |state| state.hints.len() == inherited + index)?;
        }
        Ok(())
    }

    /// Shows the strategy the result of the oldest job, which must have ended.
    ///
    /// The showing is recorded only with the next decisions. So if the run ends first, the job is still under way when
    /// the run is resumed.
    pub fn show_next_result(&self) {
        self.state().show_next_result();
    }

    /// Stores an event, applies it to the state, and tells the observer.
    pub fn record(&self, event: Event) -> Result<()> {
        self.record_if(event, |_| true).map(drop)
    }

    /// Records an event if the state passes `test`, and returns whether it did. No other event can come in between.
    pub fn record_if(&self, event: Event, test: impl FnOnce(&RunState) -> bool) -> Result<bool> {
        let mut state = self.state.lock();
        let now = Moment::now();
        let mut last_append = self.last_append.lock();
        let log_line = LogLine { time: now.time, asleep_ms: now.asleep_since(*last_append), event: &event };
        state.advance_clock(log_line.time, log_line.asleep_ms, &event);
        if !test(&state) {
            return Ok(false);
        }
        let line = serde_json::to_string(&log_line).or_failed(|| "cannot encode an event")?;
        self.store.append(&self.log, &line)?;
        *last_append = now;
        state.apply(&event).map_err(|OutOfPlace| Error::failed(format!("an event is out of place: {line}")))?;
        if must_be_synced(&event, &state.plan) {
            self.store.sync()?;
        }
        (self.observer)(&event, &state);
        Ok(true)
    }
}

/// Whether the store is synced after this event, so that the event survives a power cut.
///
/// The synced events are the run's start, extension, stop and end, and those that reserve budget for a model's call or
/// record its reply or bill. The tuner's turns cost nothing, so they are not synced. Every other event reaches the disk
/// with the next sync at the latest. An `Acted` that is lost before then is redone from its `Replied`.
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
