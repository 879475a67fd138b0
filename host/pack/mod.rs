//! A run as one file, for handing it to someone else.

mod file;
mod unpack;

use std::collections::HashSet;
use std::io::{Read, Write};

use file::{Reader, Tag, Writer};
pub(crate) use unpack::{CheckedPack, UnpackedRun};

use crate::common::{Cancel, Context, Result};
use crate::journal::RunId;
use crate::store::Store;

/// Writes a run's journal, its hints and all objects that the journal names. A run that is still going is written as
/// far as it has come.
pub(crate) fn write(store: &Store, id: &RunId, file: impl Write, cancel: &Cancel) -> Result<()> {
    let cannot_write = || "cannot write the file";
    let mut writer = Writer::new(file).or_failed(cannot_write)?;
    writer.add(Tag::RunId, id.to_string().as_bytes()).or_failed(cannot_write)?;
    let mut written = HashSet::new();
    id.read_portable(store, |portable| {
        for object in portable.referenced_objects(store)?.iter().filter_map(|(_, entry)| entry.id()) {
            store.for_each_object(object, &mut written, &mut |bytes| {
                cancel.check()?;
                writer.add(Tag::Object, &bytes).or_failed(cannot_write)
            })?;
        }
        writer.add(Tag::Record, portable.line.as_bytes()).or_failed(cannot_write)
    })?;
    for hint in id.hints(store)? {
        writer.add(Tag::Hint, hint.as_bytes()).or_failed(cannot_write)?;
    }
    writer.finish().or_failed(cannot_write)
}

/// Whether a file begins as a pack of this run does.
pub(crate) fn is_of_run(file: impl Read, id: &RunId) -> bool {
    let first = Reader::new(file).and_then(|mut reader| reader.next_item());
    matches!(first, Ok(Some((Tag::RunId, name))) if name == id.to_string().as_bytes())
}
