//! Fuzzes the store: puts objects with any bytes under their right hashes, and reads them in every way.

use std::str::FromStr;

use crate::common::units::Bytes;
use crate::journal::Event;
use crate::ledger::Limits;
use crate::store::{Entry, ObjectId, Store, TreeId, links_of};
use crate::vfs::{At, Follow, ROOT, Vfs};

const BETWEEN_OBJECTS: u8 = 0xfe;
/// With the byte after it, this stands for the id of an earlier object, which a fuzzer could never guess.
const EARLIER_ID: u8 = 0xfd;
const MAX_OBJECTS: usize = 6;

/// Splits the bytes into objects, stores them, and reads the last one as a snapshot.
pub fn objects(bytes: &[u8]) {
    let store = super::scratch_store();
    if let Ok(event) = serde_json::from_slice::<Event>(bytes) {
        drop(event.referenced_objects(&store));
    }
    let mut ids: Vec<ObjectId> = Vec::new();
    for part in bytes.split(|byte| *byte == BETWEEN_OBJECTS).take(MAX_OBJECTS) {
        let object = with_earlier_ids(part, &ids);
        std::hint::black_box(links_of(&object));
        ids.push(store.put_object(object.into()).expect("any bytes can be put"));
    }
    let [.., root] = ids[..] else { return };
    read_all_of(&store, TreeId::from_str(&root.to_string()).expect("an id parses"));
}

/// Replaces each `EARLIER_ID` that is followed by an index into `ids` with that id.
fn with_earlier_ids(mut rest: &[u8], ids: &[ObjectId]) -> Vec<u8> {
    let mut object = Vec::new();
    loop {
        match rest {
            [EARLIER_ID, index, after @ ..] if usize::from(*index) < ids.len() => {
                object.extend(ids[usize::from(*index)].bytes());
                rest = after;
            }
            [byte, after @ ..] => {
                object.push(*byte);
                rest = after;
            }
            [] => return object,
        }
    }
}

fn read_all_of(store: &Store, tree: TreeId) {
    let empty = store.empty_tree().expect("the store works");
    for change in store.diff(empty, tree).unwrap_or_default().iter().take(20) {
        drop(store.patch(change));
        drop(store.with_entry(tree, &change.path, None));
    }
    drop(store.with_entry(tree, "m", Some(Entry::Dir(empty))));
    let mut vfs = Vfs::new(store, Some(tree), Limits { disk: Bytes(1 << 20), files: 100, ..Limits::default() });
    for (path, _) in store.files(tree, 20).unwrap_or_default() {
        if let Ok(file) = vfs.lookup(At::ROOT, &path, Follow::Yes) {
            let middle = vfs.stat(file).size / 2;
            drop(vfs.read(file, middle, &mut [0; 100]));
            drop(vfs.write(file, middle, b"x"));
        }
        drop(vfs.rename(At::ROOT, &path, At::ROOT, "moved"));
    }
    drop(vfs.list(ROOT));
    drop(vfs.snapshot(ROOT));
}
