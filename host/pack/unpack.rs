//! Reads a packed run into a store of its own, checks all of it there, and only then adds it to the user's store.

use std::collections::HashSet;
use std::io::Read;

use super::file::{Reader, Tag, damaged};
use crate::common::units::Bytes;
use crate::common::{Cancel, Error, ErrorKind, Result};
use crate::journal::{PortableLine, RunId};
use crate::store::{Intake, MIN_ITEM_BYTES, Store};

/// What one branch counts as towards the size limit. A branch takes less memory than this.
const BRANCH_BYTES: u64 = 4 << 10;

/// A run whose file was intact, and whose journal can be read and names nothing that is missing.
pub(crate) struct CheckedPack<'a> {
    /// The run's id in the sender's store.
    pub id: RunId,
    /// The store that the run has been read into.
    scratch: &'a Store,
}

/// Where an unpacked run is in the user's store.
pub(crate) struct UnpackedRun {
    /// The run's id. It differs from the sender's id if that id cannot be used here.
    pub id: RunId,
    /// Whether the store had the run already. The store's copy may have been continued since.
    pub was_known: bool,
}

impl<'a> CheckedPack<'a> {
    /// Reads a file into `scratch`, which must be empty, and checks it. `max_size` bounds the content of the file, and
    /// each snapshot as it would be exported.
    pub fn read(file: impl Read, scratch: &'a Store, max_size: Bytes, cancel: &Cancel) -> Result<Self> {
        let mut reader = Reader::new(file)?;
        let id = match reader.next_item()? {
            Some((Tag::RunId, name)) => RunId::parse(text_of(&name)?),
            _ => None,
        };
        let run = Self { id: id.ok_or_else(|| damaged("it does not begin with a run's id"))?, scratch };
        let mut intake = Intake::new(scratch);
        let mut size = 0;
        while let Some((tag, body)) = reader.next_item()? {
            cancel.check()?;
            size += MIN_ITEM_BYTES.max(body.len() as u64);
            check_size("its content", Bytes(size), max_size)?;
            match tag {
                Tag::Object => intake.add(&body).map_err(damaged_if_invalid)?,
                Tag::Record => run.add_record(text_of(&body)?, &intake, max_size)?,
                Tag::Hint => run.id.send_hint(scratch, text_of(&body)?)?,
                Tag::RunId => return Err(damaged("it has a second id")),
            }
        }
        run.check_journal(max_size)?;
        Ok(run)
    }

    /// Checks that the journal can be read, and that its branches stay within `max_size`.
    fn check_journal(&self, max_size: Bytes) -> Result<()> {
        // This result is kept apart, so that a run which is too large is not reported as damaged.
        let mut within_bounds = Ok(());
        let read = self.id.read_with(self.scratch, |_, state| {
            // One short record can start a thousand branches.
            within_bounds = check_size("its branches", Bytes(state.branches.len() as u64 * BRANCH_BYTES), max_size);
            within_bounds.clone()
        });
        within_bounds?;
        read.map(drop).map_err(damaged)
    }

    /// Appends a record to the journal, if all objects that it names have arrived and are within `max_size`.
    fn add_record(&self, line: &str, intake: &Intake<'_>, max_size: Bytes) -> Result<()> {
        // `pack` has made the record portable too, but the file need not come from `pack`.
        let portable = PortableLine::new(line)?;
        for (what, entry) in
            portable.referenced_objects(self.scratch).map_err(|_| damaged("a prompt is missing or has changed"))?
        {
            let size = intake.size_of(&entry).map_err(|error| damaged(error.about(what)))?;
            check_size(what, size, max_size)?;
        }
        let [journal, _] = self.id.logs();
        self.scratch.append(&journal, &portable.line)
    }

    /// Adds the run to the user's store, where it appears whole or not at all. Its objects are stored even if the run
    /// is known, which repairs damaged objects.
    pub fn add_to(&self, store: &Store) -> Result<UnpackedRun> {
        let arrival = self.choose_id_in(store)?;
        let mut copied = HashSet::new();
        self.id.read_with(self.scratch, |event, _| {
            for object in event.referenced_objects(self.scratch)?.iter().filter_map(|(_, entry)| entry.id()) {
                self.scratch.for_each_object(object, &mut copied, &mut |bytes| store.put_object(bytes).map(drop))?;
            }
            Ok(())
        })?;
        if arrival.was_known {
            store.flush()?;
        } else {
            let _lock = arrival.id.lock(store)?;
            store.copy_logs_from(self.scratch, self.id.logs().into_iter().zip(arrival.id.logs()))?;
        }
        store.sync()?;
        Ok(arrival)
    }

    /// Chooses the run's id in the user's store. It tries the sender's id, and then ids that are derived from the
    /// journal, so that a second unpacking finds the first.
    fn choose_id_in(&self, store: &Store) -> Result<UnpackedRun> {
        let length = self.id.event_count(self.scratch)?;
        let hints = self.id.hints(self.scratch)?;
        let digest = digest_of(self.scratch, &self.id, length)?;
        let existing = RunId::all(store)?;
        let mut id = self.id.clone();
        loop {
            if existing.contains(&id) {
                // A journal that cannot be read is taken for another run's, and so is left alone.
                let has_journal = digest_of(store, &id, length).is_ok_and(|own| own == digest);
                if has_journal && id.hints(store)?.starts_with(&hints) {
                    return Ok(UnpackedRun { id, was_known: true });
                }
            } else if id.is_free_for_a_received_run(&existing) {
                return Ok(UnpackedRun { id, was_known: false });
            }
            id = id.successor(digest.as_bytes());
        }
    }
}

/// Returns a hash of a journal's first records, as they would be packed.
fn digest_of(store: &Store, id: &RunId, records: u64) -> Result<blake3::Hash> {
    let mut hasher = blake3::Hasher::new();
    let mut count = 0;
    id.read_portable(store, |portable| {
        count += 1;
        if count <= records {
            hasher.update(portable.line.as_bytes());
        }
        Ok(())
    })?;
    Ok(hasher.finalize())
}

fn text_of(bytes: &[u8]) -> Result<&str> {
    str::from_utf8(bytes).map_err(|_| damaged("a text is not UTF-8"))
}

/// Blames the file for an error of the kind `Invalid`. Any other error is the machine's, such as a full disk.
fn damaged_if_invalid(error: Error) -> Error {
    if error.kind() == ErrorKind::Invalid { damaged(error) } else { error }
}

fn check_size(what: &str, size: Bytes, max_size: Bytes) -> Result<()> {
    if size.0 <= max_size.0 {
        return Ok(());
    }
    Err(Error::invalid(format!("{what} would take more than {max_size}"))
        .with_hint("if you expect a run of that size, raise --max-size"))
}
