//! The record of a run. Its state is whatever its events add up to, so resuming is reading them again.

mod amount;
mod event;
mod state;

use std::fmt::{self, Display};

pub(crate) use amount::{Amount, Limit};
pub(crate) use event::{BranchId, Event, Plan, Policy, Rejection, Submission, Turn};
use parking_lot::{Mutex, MutexGuard};
use serde::{Deserialize, Serialize};
pub(crate) use state::{Branch, PendingReply, Round, RunState};

use crate::common::{Context, Error, Result, text};
use crate::store::{LogLock, Store};

const LOG_PREFIX: &str = "run-";

#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct RunId(String);

/// One line of the log.
#[derive(Serialize, Deserialize)]
struct Record<E> {
    time: jiff::Timestamp,
    #[serde(flatten)]
    event: E,
}

/// Is told of each event once it is durable, with the state that it led to.
pub(crate) type Observer<'a> = &'a (dyn Fn(&Event, &RunState) + Sync);

/// The right to add to a run. Only one process has it at a time.
pub(crate) struct Journal<'a> {
    store: Store,
    log: String,
    state: Mutex<RunState>,
    observer: Observer<'a>,
    _lock: LogLock,
}

impl RunId {
    /// Oldest first.
    pub fn all(store: &Store) -> Result<Vec<Self>> {
        Ok(store
            .log_names()?
            .iter()
            .filter_map(|name| name.strip_prefix(LOG_PREFIX))
            .map(|id| Self(id.into()))
            .collect())
    }

    pub fn unused(store: &Store) -> Result<Self> {
        let taken = Self::all(store)?;
        loop {
            let id = Self(format!("{:08x}", fastrand::u32(..)));
            if !taken.contains(&id) {
                return Ok(id);
            }
        }
    }

    /// Takes an id, a unique prefix or `last`.
    pub fn find(store: &Store, name: &str) -> Result<Self> {
        let mut runs = Self::all(store)?;
        match name {
            "last" => drop(runs.drain(..runs.len().saturating_sub(1))),
            _ => runs.retain(|id| !name.is_empty() && id.0.starts_with(name)),
        }
        match &runs[..] {
            [id] => Ok(id.clone()),
            [] => Err(Error::invalid(format!("there is no run `{name}`")).with_hint("`forkflush runs` lists them")),
            several => {
                let ids: Vec<_> = several.iter().map(|id| &id.0).collect();
                Err(Error::invalid(format!("`{name}` could be any of {}", text::first_few(&ids, 5)))
                    .with_hint("give more digits"))
            }
        }
    }

    fn log(&self) -> String {
        format!("{LOG_PREFIX}{}", self.0)
    }

    /// Whether a process is driving the run.
    pub fn is_live(&self, store: &Store) -> Result<bool> {
        store.is_log_locked(&self.log())
    }

    pub fn read(&self, store: &Store) -> Result<RunState> {
        let unreadable = |cause: &dyn Display| {
            Error::failed(format!("the journal of run {self} cannot be read: {cause}"))
                .with_hint("if a newer forkflush wrote it, use that one")
        };
        let mut state: Option<RunState> = None;
        store.read_log(&self.log(), |line| {
            let Record { time, event } = serde_json::from_str(line).map_err(|error| unreadable(&error))?;
            match (&mut state, event) {
                (None, Event::Started { plan }) => state = Some(RunState::new(self.clone(), *plan, time)),
                (Some(state), event) => {
                    state.apply(&event, time).ok_or_else(|| unreadable(&"an event is out of place"))?
                }
                (None, _) => return Err(unreadable(&"it has no start")),
            }
            Ok(())
        })?;
        state.ok_or_else(|| unreadable(&"it is empty"))
    }
}

impl Display for RunId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}

impl<'a> Journal<'a> {
    pub fn start(store: &Store, id: RunId, plan: Plan, observer: Observer<'a>) -> Result<Self> {
        let lock = Self::lock(store, &id)?;
        let state = RunState::new(id, plan.clone(), jiff::Timestamp::now());
        Self::open(store, state, lock, observer, Event::Started { plan: Box::new(plan) })
    }

    pub fn resume(store: &Store, id: &RunId, observer: Observer<'a>) -> Result<Self> {
        let lock = Self::lock(store, id)?;
        Self::open(store, id.read(store)?, lock, observer, Event::Resumed)
    }

    fn lock(store: &Store, id: &RunId) -> Result<LogLock> {
        let hint = format!("`forkflush show {id}` says how far it is");
        store
            .lock_log(&id.log())?
            .ok_or_else(|| Error::failed(format!("another process is driving run {id}")).with_hint(hint))
    }

    fn open(store: &Store, state: RunState, lock: LogLock, observer: Observer<'a>, first: Event) -> Result<Self> {
        let journal = Self { store: store.clone(), log: state.id.log(), state: state.into(), observer, _lock: lock };
        journal.record(first).map(|()| journal)
    }

    pub fn state(&self) -> MutexGuard<'_, RunState> {
        self.state.lock()
    }

    pub fn record(&self, event: Event) -> Result<()> {
        self.record_if(event, |_| true).map(drop)
    }

    /// No other event can come between the test and the record.
    pub fn record_if(&self, event: Event, test: impl FnOnce(&RunState) -> bool) -> Result<bool> {
        let mut state = self.state.lock();
        if !test(&state) {
            return Ok(false);
        }
        let time = jiff::Timestamp::now();
        let line = serde_json::to_string(&Record { time, event: &event }).or_failed(|| "cannot encode an event")?;
        self.store.append(&self.log, &line)?;
        state.apply(&event, time).ok_or_else(|| Error::failed(format!("an event is out of place: {line}")))?;
        (self.observer)(&event, &state);
        Ok(true)
    }
}
