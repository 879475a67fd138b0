//! Reads a stored run: applies its events again, one by one, to arrive at its state.

use std::fmt::Display;

use super::event::LogLine;
use super::legacy::LegacyEvent;
use super::state::OutOfPlace;
use super::{Event, RunId, RunState};
use crate::common::{Error, Result};
use crate::store::Store;

impl RunId {
    /// The state that all the run's events add up to.
    pub fn read(&self, store: &Store) -> Result<RunState> {
        self.read_with(store, |_, _| Ok(()))
    }

    /// Like [`read`](Self::read), but calls `visit` with each event and the state just before that event.
    pub fn read_with(&self, store: &Store, visit: impl FnMut(&Event, &RunState) -> Result<()>) -> Result<RunState> {
        self.read_rest(store, None, 0, visit)
    }

    /// Like [`read_with`](Self::read_with), but skips the first `known` events, which have led to `state`.
    pub fn read_rest(
        &self,
        store: &Store,
        mut state: Option<RunState>,
        known: u64,
        mut visit: impl FnMut(&Event, &RunState) -> Result<()>,
    ) -> Result<RunState> {
        store.read_log(&self.log(), known, |line| {
            let LogLine { time, asleep_ms, event } =
                parse(line, state.as_ref()).map_err(|error| self.unreadable(error))?;
            if let (None, Event::Started { plan }) = (&state, &event) {
                state = Some(RunState::new(self.clone(), *plan.clone(), time));
            }
            let state = state.as_mut().ok_or_else(|| self.unreadable("it has no start"))?;
            // Both `visit` and the fold rely on this check.
            if event.branch().is_some_and(|branch| state.branch_index(branch).is_none()) {
                return Err(self.unreadable("an event is out of place"));
            }
            visit(&event, state)?;
            state.advance_clock(time, asleep_ms, &event);
            state.apply(&event).map_err(|OutOfPlace| self.unreadable("an event is out of place"))
        })?;
        state.ok_or_else(|| self.unreadable("it is empty"))
    }

    fn unreadable(&self, cause: impl Display) -> Error {
        Error::failed(format!("the journal of run {self} cannot be read: {cause}"))
            .with_hint("if a newer forkflush wrote it, use that one")
    }
}

/// Parses a line of the journal. `state` is what the lines before it have led to.
fn parse(line: &str, state: Option<&RunState>) -> serde_json::Result<LogLine<Event>> {
    serde_json::from_str(line).or_else(|error| parse_legacy(line, state).ok_or(error))
}

/// Parses a line in the format of an earlier version, and translates its event.
fn parse_legacy(line: &str, state: Option<&RunState>) -> Option<LogLine<Event>> {
    let LogLine::<LegacyEvent> { time, asleep_ms, event } = serde_json::from_str(line).ok()?;
    Some(LogLine { time, asleep_ms, event: event.translate(state?)? })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::journal::Policy;

    fn started() -> Value {
        json!({"started": {"plan": RunState::simulated(Policy::default(), 100, &[1.0]).plan}})
    }

    /// Stores these events as a run, and reads the run.
    fn read(events: &[Value]) -> Result<RunState> {
        let folder = tempfile::tempdir().unwrap();
        let store = Store::open(folder.path()).unwrap();
        let id = RunId::describing(b"");
        for event in events {
            store.append(&id.log(), &json!({"time": "2026-01-01T00:00:00Z", "event": event}).to_string()).unwrap();
        }
        id.read(&store)
    }

    #[test]
    fn the_events_of_earlier_versions_are_read_among_current_ones() {
        let round = json!({"round_started": {"branches": 3, "share": {"turns": 6}, "cause": "schedule"}});
        let state = read(&[started(), round, json!("finished")]).unwrap();
        assert_eq!(state.branches.len(), 3);
        assert!(state.is_finished);
    }

    #[test]
    fn a_journal_that_makes_no_sense_is_refused() {
        let branch = json!({"round": 0, "index": 0});
        let reservation = json!({"reserved": {"branch": branch, "amount": {"turns": 1}}});
        let stop = json!({"decided": {"shown": 0, "decisions": [{"stop": branch}]}});
        let journals = [
            (vec![], "it is empty"),
            (vec![json!("finished")], "it has no start"),
            (vec![started(), json!("exploded")], "unknown variant `exploded`"),
            (vec![started(), reservation], "an event is out of place"),
            (vec![started(), stop], "an event is out of place"),
        ];
        for (events, cause) in journals {
            let error = read(&events).err().expect(cause).to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
