//! Tests of large files, the limits on space, moves of directories, and read-only mounts.

use super::*;
use crate::common::units::Bytes;
use crate::ledger::{Limits, Space};
use crate::store::MAX_DEPTH;

fn empty(limits: Limits) -> (tempfile::TempDir, Store, Vfs) {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(dir.path()).unwrap();
    let vfs = Vfs::new(&store, Some(store.empty_tree().unwrap()), limits);
    (dir, store, vfs)
}

#[test]
fn edits_to_a_large_file_match_a_plain_vector_and_its_id() {
    let (_dir, store, mut vfs) = empty(Limits::default());
    let mut random = fastrand::Rng::with_seed(7);
    let mut model = vec![0; 1_500_000];
    random.fill(&mut model);
    vfs.write_all(At::ROOT, "f", &model).unwrap();
    for round in 0..40 {
        vfs = Vfs::new(&store, Some(vfs.snapshot(ROOT).unwrap()), Limits::default());
        let file = vfs.lookup(At::ROOT, "f", Follow::No).unwrap();
        for _ in 0..random.usize(1..6) {
            let offset = (model.len() + 60_000).saturating_sub(random.usize(..[130_000, 2_000_000][round % 2]));
            if random.u8(..4) == 0 && offset > 600_000 {
                model.resize(offset, 0);
                vfs.set_len(file, offset as u64).unwrap();
            } else {
                let mut bytes = vec![0; random.usize(1..50_000)];
                random.fill(&mut bytes);
                model.resize(model.len().max(offset + bytes.len()), 0);
                model[offset..][..bytes.len()].copy_from_slice(&bytes);
                vfs.write(file, offset as u64, &bytes).unwrap();
            }
        }
        assert!(vfs.read_all(file).unwrap() == model, "round {round}");
        let stored = store.child(vfs.snapshot(ROOT).unwrap(), "f").unwrap();
        assert_eq!(stored, Some(Entry::file(store.put_blob(&model).unwrap())), "round {round}");
    }
    vfs.remove_file(At::ROOT, "f").unwrap();
    assert_eq!(vfs.ledger.space(), Space::default());
}

#[test]
fn an_open_file_holds_its_space_until_it_is_closed() {
    let (_dir, _store, mut vfs) = empty(Limits { disk: Bytes(10), files: 2, ..Limits::default() });
    let file = vfs.open(At::ROOT, "a", OpenOptions::REPLACE).unwrap();
    vfs.write(file, 0, &[1; 10]).unwrap();
    vfs.remove_file(At::ROOT, "a").unwrap();
    assert!(matches!(vfs.write_all(At::ROOT, "b", b"x"), Err(FsError::Limit(Limit::Disk))));
    assert!(matches!(vfs.create_dir(At::ROOT, "c"), Err(FsError::Limit(Limit::Files))));
    vfs.close(file);
    vfs.write_all(At::ROOT, "d", &[1; 10]).unwrap();
}

#[test]
fn every_name_of_a_file_counts_whenever_it_grows() {
    let (_dir, _store, mut vfs) = empty(Limits { disk: Bytes(100), ..Limits::default() });
    let file = vfs.open(At::ROOT, "a", OpenOptions::REPLACE).unwrap();
    for name in ["b", "c", "d"] {
        vfs.link(file, At::ROOT, name).unwrap();
    }
    for refused in [vfs.write(file, 0, &[1; 26]), vfs.write(file, 25, b"x"), vfs.set_len(file, 26)] {
        assert!(matches!(refused, Err(FsError::Limit(Limit::Disk))), "{refused:?}");
    }
    vfs.write(file, 0, &[1; 25]).unwrap();
    assert_eq!(vfs.ledger.space(), Space { bytes: 100, files: 4 });
    vfs.remove_file(At::ROOT, "a").unwrap();
    vfs.set_len(file, 10).unwrap();
    assert_eq!(vfs.ledger.space(), Space { bytes: 30, files: 3 });
}

#[test]
fn moving_directories_cannot_nest_them_too_deeply_or_in_themselves() {
    let (_dir, _store, mut vfs) = empty(Limits::default());
    let deep = |name: &str| format!("{name}/").repeat(MAX_DEPTH / 2 + 1);
    for name in ["a", "b"] {
        vfs.write_all(At::ROOT, &format!("{}file", deep(name)), b"").unwrap();
    }
    assert!(matches!(vfs.rename(At::ROOT, "a", At::ROOT, &format!("{}a", deep("b"))), Err(FsError::NameTooLong)));
    assert!(matches!(vfs.rename(At::ROOT, "a", At::ROOT, "a/a/x"), Err(FsError::Invalid)));
    vfs.rename(At::ROOT, "a", At::ROOT, "b/a").unwrap();
}

#[test]
fn nothing_of_a_read_only_mount_can_be_changed_or_linked_to() {
    let (_dir, store, mut source) = empty(Limits::default());
    source.write_all(At::ROOT, "sub/f", b"kept").unwrap();
    let mut vfs = Vfs::new(&store, None, Limits::default());
    vfs.mount("/data", Source::Stored(&store, Entry::Dir(source.snapshot(ROOT).unwrap()))).unwrap();
    vfs.mount("/tmp", Source::Writable(None)).unwrap();
    let file = vfs.lookup(At::ROOT, "/data/sub/f", Follow::No).unwrap();
    for attempt in [
        vfs.write_all(At::ROOT, "/data/sub/f", b""),
        vfs.write_all(At::ROOT, "/data/new", b""),
        vfs.remove_file(At::ROOT, "/data/sub/f"),
        vfs.rename(At::ROOT, "/data/sub", At::ROOT, "/tmp/sub"),
        vfs.link(file, At::ROOT, "/tmp/f"),
        vfs.remove_dir(At::ROOT, "/tmp"),
    ] {
        assert!(matches!(attempt, Err(FsError::ReadOnly)), "{attempt:?}");
    }
}
