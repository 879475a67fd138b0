//! A run's id: how one is chosen and found, and the lock and the logs that are named after it.

use std::fmt::{self, Display};

use serde::Serialize;

use crate::common::{Error, Result, text};
use crate::store::{Lock, Store};

const LOG_PREFIX: &str = "run-";
/// The length of an id that is drawn at random.
const DIGITS: usize = 8;
/// The length of an id that is a hash of its run's description.
const DIGITS_OF_A_DESCRIPTION: usize = 12;

#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct RunId(String);

impl RunId {
    /// The ids of the store's runs, oldest first.
    pub fn all(store: &Store) -> Result<Vec<Self>> {
        let journals = store.log_names()?.into_iter().filter(|log| Self::is_journal(log));
        Ok(journals.map(|log| Self(log[LOG_PREFIX.len()..].into())).collect())
    }

    /// Draws a random id that no run in the store has.
    pub fn unused(store: &Store) -> Result<Self> {
        let taken = Self::all(store)?;
        loop {
            let id = Self(format!("{:08x}", fastrand::u32(..)));
            if !taken.contains(&id) {
                return Ok(id);
            }
        }
    }

    /// Finds the run that `name` stands for: an id, a unique prefix of an id, or `last`.
    pub fn find(store: &Store, name: &str) -> Result<Self> {
        let mut runs = Self::all(store)?;
        if name == "last" {
            runs = Vec::from_iter(runs.pop());
        } else {
            runs.retain(|id| !name.is_empty() && id.0.starts_with(name));
        }
        match &runs[..] {
            [id] => Ok(id.clone()),
            [] => Err(Error::invalid(format!("there is no run `{name}`")).with_hint(
                "`forkflush runs` lists the runs here; by default, each folder keeps its own in .forkflush",
            )),
            several => {
                let ids: Vec<_> = several.iter().map(|id| &id.0).collect();
                Err(Error::invalid(format!("`{name}` could be any of {}", text::first_few(&ids, 5)))
                    .with_hint("give more digits"))
            }
        }
    }

    /// The name of the log that holds the run's events.
    pub(super) fn log(&self) -> String {
        format!("{LOG_PREFIX}{}", self.0)
    }

    /// Whether a process is driving the run.
    pub fn is_live(&self, store: &Store) -> Result<bool> {
        store.is_locked(&self.log())
    }

    /// Takes the lock that is needed to add to the run or to remove it.
    pub fn lock(&self, store: &Store) -> Result<Lock> {
        let hint = format!("`forkflush show {self}` says how far it is");
        store
            .lock(&self.log())?
            .ok_or_else(|| Error::failed(format!("another process is driving run {self}")).with_hint(hint))
    }

    /// The names of all the run's logs.
    pub fn logs(&self) -> [String; 2] {
        [self.log(), self.hint_log()]
    }

    /// Whether a log's name is that of a run's journal. An id becomes the name of a lock's file, so it must be
    /// alphanumeric.
    pub fn is_journal(log: &str) -> bool {
        log.strip_prefix(LOG_PREFIX).is_some_and(|id| id.chars().all(|c| c.is_ascii_alphanumeric()))
    }

    /// The id that is a hash of `description`, so that a run can be found again by what it is.
    pub fn describing(description: &[u8]) -> Self {
        Self(blake3::hash(description).to_hex()[..DIGITS_OF_A_DESCRIPTION].into())
    }

    /// Parses a whole id. A prefix is not accepted.
    pub fn parse(text: &str) -> Option<Self> {
        let is_hex = text.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f'));
        (is_hex && [DIGITS, DIGITS_OF_A_DESCRIPTION].contains(&text.len())).then(|| Self(text.into()))
    }

    /// Whether a run that is being unpacked may have this id.
    ///
    /// A received run never has an id that describes a run, or `compare` would take the run for one of its own. Nor may
    /// the id be a prefix of another id, which would leave no way to name the run.
    pub fn is_free_for_a_received_run(&self, existing: &[Self]) -> bool {
        self.0.len() == DIGITS && !existing.iter().any(|other| other.0.starts_with(&self.0))
    }

    /// The id to try for a received run with this content, if this id is not free.
    pub fn successor(&self, content: &[u8]) -> Self {
        Self(blake3::hash(&[self.0.as_bytes(), content].concat()).to_hex()[..DIGITS].into())
    }

    /// Queues a hint for the run. Only the process that drives the run may write to the journal, so hints wait in a log
    /// of their own.
    pub fn send_hint(&self, store: &Store, text: &str) -> Result<()> {
        store.append(&self.hint_log(), text)?;
        store.sync()
    }

    /// All the hints that were ever sent to the run, oldest first.
    pub fn hints(&self, store: &Store) -> Result<Vec<String>> {
        let mut hints = Vec::new();
        store.read_log(&self.hint_log(), 0, |text| {
            hints.push(text.to_owned());
            Ok(())
        })?;
        Ok(hints)
    }

    fn hint_log(&self) -> String {
        format!("hints-{}", self.0)
    }

    /// How many events the run has.
    pub fn event_count(&self, store: &Store) -> Result<u64> {
        store.log_length(&self.log())
    }
}

impl Display for RunId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}
