use super::*;
use crate::store::MAX_DEPTH;

const ROOMY: Quota = Quota { bytes: 1 << 30, files: 1 << 20 };

fn empty(quota: Quota) -> (tempfile::TempDir, Store, Vfs) {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open(dir.path()).unwrap();
    let vfs = Vfs::new(&store, Some(store.empty_tree().unwrap()), quota);
    (dir, store, vfs)
}

#[test]
fn edits_to_a_large_file_match_a_plain_vector_and_its_id() {
    let (_dir, store, mut vfs) = empty(ROOMY);
    let mut random = fastrand::Rng::with_seed(7);
    let mut model = vec![0; 1_500_000];
    random.fill(&mut model);
    vfs.write_all(At::ROOT, "f", &model).unwrap();
    for round in 0..40 {
        vfs = Vfs::new(&store, Some(vfs.snapshot(ROOT).unwrap()), ROOMY);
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
    assert_eq!((vfs.used.bytes, vfs.used.files), (0, 0));
}

#[test]
fn an_open_file_holds_its_quota_until_it_is_closed() {
    let (_dir, _store, mut vfs) = empty(Quota { bytes: 10, files: 2 });
    let file = vfs.open(At::ROOT, "a", OpenOptions::REPLACE).unwrap();
    vfs.write(file, 0, &[1; 10]).unwrap();
    vfs.remove_file(At::ROOT, "a").unwrap();
    assert!(matches!(vfs.write_all(At::ROOT, "b", b"x"), Err(FsError::Quota(QuotaKind::Disk))));
    assert!(matches!(vfs.create_dir(At::ROOT, "c"), Err(FsError::Quota(QuotaKind::Files))));
    vfs.close(file);
    vfs.write_all(At::ROOT, "d", &[1; 10]).unwrap();
}

#[test]
fn moving_directories_cannot_nest_them_too_deeply_or_in_themselves() {
    let (_dir, _store, mut vfs) = empty(ROOMY);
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
    let (_dir, store, mut source) = empty(ROOMY);
    source.write_all(At::ROOT, "sub/f", b"kept").unwrap();
    let mut vfs = Vfs::new(&store, None, ROOMY);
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
