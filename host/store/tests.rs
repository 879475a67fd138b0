//! Tests of the store's encoding, its sharing of content, and its behaviour with damage and with other processes.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::*;

fn new_store() -> (tempfile::TempDir, Store) {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(dir.path()).unwrap();
    (dir, store)
}

fn noise(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    blake3::Hasher::new().finalize_xof().fill(&mut bytes);
    bytes
}

fn numbered_files(store: &Store, count: usize) -> TreeId {
    let file = Entry::file(store.put_blob(b"x").unwrap());
    store.put_tree((0..count).map(|number| (format!("f{number}").into(), file.clone())).collect()).unwrap()
}

fn staged_bytes(store: &Store) -> usize {
    store.0.staged.lock().bytes
}

#[test]
fn the_encoding_is_the_documented_one() {
    let (_dir, store) = new_store();
    let empty = blake3::hash(&[2, 0]);
    let hello = blake3::hash(b"\0hello");
    let node = [
        &[2, 0][..],
        b"\x01a\x00\x05\0\0\0\0\0\0\0",
        hello.as_bytes(),
        b"\x01b\x01\x05\0\0\0\0\0\0\0",
        hello.as_bytes(),
        b"\x01c\x02\x01\0a",
        b"\x01d\x03",
        empty.as_bytes(),
    ];
    let blob = store.put_blob(b"hello").unwrap();
    let tree = store.put_tree(BTreeMap::from([
        ("a".into(), Entry::file(blob)),
        ("b".into(), Entry::File { blob, executable: true }),
        ("c".into(), Entry::Symlink("a".into())),
        ("d".into(), Entry::Dir(store.empty_tree().unwrap())),
    ]));
    assert_eq!(tree.unwrap().to_string(), blake3::hash(&node.concat()).to_string());
}

#[test]
fn large_files_and_directories_are_split_as_format_1_splits_them() {
    let (_dir, store) = new_store();
    insta::assert_snapshot!(store.put_blob(&noise(3_000_001)).unwrap().id, @"1a0c5d99ac7eab7e6b63817e7034d56d9d90d01cb7f5f62a81fdca85f67878da");
    insta::assert_snapshot!(numbered_files(&store, 5000), @"e7fe9d8a63183bf6a3e8cf682c081c107b314cf15749a3d3a63d71c47f93ee29");
}

#[test]
fn a_directory_has_the_same_id_whatever_edits_led_to_it() {
    let (_dir, store) = new_store();
    let mut random = fastrand::Rng::with_seed(1);
    let mut model: BTreeMap<Arc<str>, Entry> = BTreeMap::new();
    let mut tree = store.empty_tree().unwrap();
    for step in 0..300 {
        // The directory grows to three levels and shrinks to nothing, twice.
        let removals_in_ten = if step % 150 < 60 { 1 } else { 10 };
        let mut edits = BTreeMap::new();
        for _ in 0..[1, 5, 900][random.usize(..3)] {
            let entry = (random.u8(..10) >= removals_in_ten).then(|| Entry::Symlink(step.to_string()));
            edits.insert(Arc::from(random.u32(..2500).to_string()), entry);
        }
        for (name, entry) in edits.clone() {
            match entry {
                Some(entry) => model.insert(name, entry),
                None => model.remove(&name),
            };
        }
        tree = store.edit_tree(Some(tree), &Vec::from_iter(edits.clone())).unwrap();
        assert_eq!(tree, store.put_tree(model.clone()).unwrap(), "step {step}");
        assert_eq!(store.entries(tree).unwrap(), Vec::from_iter(model.clone()));
        assert!(edits.into_iter().all(|(name, entry)| store.child(tree, &name).unwrap() == entry));
    }
    assert_eq!(tree, store.empty_tree().unwrap());
}

#[test]
fn a_small_edit_stores_little() {
    let (_dir, store) = new_store();
    let tree = numbered_files(&store, 20_000);
    let mut bytes = noise(8 << 20);
    store.put_blob(&bytes).unwrap();
    store.flush().unwrap();

    store.with_entry(tree, "f777", None).unwrap();
    assert!(staged_bytes(&store) < 16 << 10, "{}", staged_bytes(&store));

    let objects = || store.0.database.read(|db| db.query_row("SELECT count(*) FROM objects", [], |row| row.get(0)));
    store.flush().unwrap();
    let before: i64 = objects().unwrap();
    bytes.insert(4 << 20, 7);
    store.put_blob(&bytes).unwrap();
    store.flush().unwrap();
    assert!(objects().unwrap() - before <= 3);
}

#[test]
fn objects_reach_other_processes_with_the_record_that_names_them() {
    let (dir, store) = new_store();
    let other = Store::open(dir.path()).unwrap();
    let blob = store.put_blob(&noise(1 << 20)).unwrap();
    assert!(other.read_blob(blob).is_err());
    store.append("log", "names the blob").unwrap();
    assert!(other.read_blob(blob).unwrap() == noise(1 << 20));
}

#[test]
fn a_damaged_object_is_never_returned() {
    let (dir, store) = new_store();
    let blob = store.put_blob(b"true").unwrap();
    store.flush().unwrap();
    store.commit(|transaction, _| transaction.execute("UPDATE objects SET data = ?", [b"\0fake"])).unwrap();
    let error = Store::open(dir.path()).unwrap().read_blob(blob).unwrap_err();
    assert!(error.to_string().contains("is damaged"), "{error}");
}

#[test]
fn a_newer_format_is_refused() {
    let (dir, store) = new_store();
    store.commit(|transaction, _| transaction.pragma_update(None, "user_version", 2)).unwrap();
    let error = Store::open(dir.path()).err().unwrap();
    assert!(error.to_string().contains("has format 2"), "{error}");
}

#[test]
fn garbage_that_a_live_process_stores_again_or_holds_is_spared() {
    let (dir, earlier) = new_store();
    let make = |store: &Store, length| {
        let file = Entry::file(store.put_blob(&noise(length)).unwrap());
        store.put_tree(BTreeMap::from([("file".into(), file)])).unwrap()
    };
    let [again, held, unused] = [300_000, 10, 20].map(|length| make(&earlier, length));
    earlier.flush().unwrap();
    drop(earlier);

    let (live, collector) = (Store::open(dir.path()).unwrap(), Store::open(dir.path()).unwrap());
    let new = make(&live, 30);
    live.flush().unwrap();
    let collection = collector.begin_collection().unwrap();
    make(&live, 300_000);
    live.hold(held).unwrap();
    assert_eq!(collection.sweep().unwrap().objects, 2);
    let is_whole = |tree| collector.inspect().unwrap().first_flaw(&Entry::Dir(tree)).is_none();
    assert_eq!([again, held, new, unused].map(is_whole), [true, true, true, false]);
    assert!(live.hold(unused).is_err());

    drop((live, collector));
    let alone = Store::open(dir.path()).unwrap();
    alone.begin_collection().unwrap().sweep().unwrap();
    assert_eq!(alone.inspect().unwrap().objects, 0);
}

#[test]
fn a_passing_store_makes_its_file_only_when_it_writes() {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open_for(dir.path(), Lifetime::Temporary).unwrap();
    let tree = numbered_files(&store, 3);
    assert_eq!(store.entries(tree).unwrap().len(), 3);
    assert!(!Store::exists(dir.path()));
    store.flush().unwrap();
    assert_eq!(Store::open(dir.path()).unwrap().entries(tree).unwrap().len(), 3);
}

#[test]
fn an_import_has_every_file_however_files_and_folders_alternate() {
    let ((_dir, store), folder) = (new_store(), tempfile::tempdir().unwrap());
    let mut expected = store.empty_tree().unwrap();
    for number in 0..250 {
        let path = if number % 50 == 0 { format!("{number}/inner") } else { number.to_string() };
        std::fs::create_dir_all(folder.path().join(&path).parent().unwrap()).unwrap();
        std::fs::write(folder.path().join(&path), &path).unwrap();
        let file = Entry::file(store.put_blob(path.as_bytes()).unwrap());
        expected = store.with_entry(expected, &path, Some(file)).unwrap();
    }
    assert_eq!(store.import(folder.path()).unwrap(), expected);
}
