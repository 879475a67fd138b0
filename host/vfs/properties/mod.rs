//! Random operations, forks and snapshots give the same results here, in a trivial model and on the host's filesystem.
//!
//! The seed is fixed. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` ask for more, or for others.

#[cfg(target_os = "linux")]
mod host;
mod model;
mod times;

use std::collections::BTreeMap;
use std::io::ErrorKind;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::{At, Follow, FsError, FsResult, Ino, Kind, OpenOptions, ROOT, Vfs};
use crate::ledger::Limits;
use crate::store::{Entry, Store, TreeId};

const HANDLES: usize = 2;

#[derive(Debug, Clone)]
enum Operation {
    Open {
        handle: usize,
        path: String,
        create: bool,
        exclusive: bool,
        truncate: bool,
    },
    Write {
        handle: usize,
        offset: u64,
        length: usize,
        byte: u8,
    },
    Resize {
        handle: usize,
        length: u64,
    },
    ReadAll {
        handle: usize,
    },
    MakeDir(String),
    RemoveDir(String),
    RemoveFile(String),
    Rename(String, String),
    List(String),
    /// The trivial model supports neither this nor `HardLink`.
    Symlink {
        target: String,
        path: String,
    },
    HardLink(String, String),
}

#[derive(Debug, Clone)]
enum Step {
    Do(Operation),
    Snapshot,
    /// Continues from one of the snapshots so far.
    Fork(prop::sample::Index),
}

/// What an operation read, or how it failed.
type Outcome = Result<Vec<u8>, ErrorKind>;

#[derive(Debug, Clone, PartialEq)]
enum Seen {
    Dir,
    File(blake3::Hash),
    Symlink(String),
}

/// All that a filesystem holds, by path.
type Listing = BTreeMap<String, Seen>;

/// Another filesystem, which `Vfs` must agree with.
trait Peer: Sized {
    fn empty() -> Self;
    fn apply(&mut self, operation: &Operation) -> Outcome;
    /// A copy of the files, with no open handles.
    fn copy(&self) -> Self;
    fn listing(&self) -> Listing;
    /// The id that the store gives these files when no `Vfs` is involved.
    fn store(&self, store: &Store) -> TreeId;
}

/// Bytes that depend on their offset, so that a byte at the wrong offset is noticed.
fn pattern(length: usize, byte: u8) -> Vec<u8> {
    let mut bytes = vec![0; length];
    blake3::Hasher::new().update(&[byte]).finalize_xof().fill(&mut bytes);
    bytes
}

/// The filesystem under test.
struct Subject {
    vfs: Vfs,
    handles: [Option<Ino>; HANDLES],
}

impl Subject {
    fn new(store: &Store, tree: TreeId) -> Self {
        Self { vfs: Vfs::new(store, Some(tree), Limits::default()), handles: [None; HANDLES] }
    }

    fn apply(&mut self, operation: &Operation) -> FsResult<Vec<u8>> {
        let (vfs, at) = (&mut self.vfs, At::ROOT);
        let file = |handle: usize| self.handles[handle].ok_or(FsError::Invalid);
        match *operation {
            Operation::Open { handle, ref path, create, exclusive, truncate } => {
                let file = vfs.open(at, path, OpenOptions { create, exclusive, truncate, ..OpenOptions::REPLACE })?;
                self.handles[handle].replace(file).into_iter().for_each(|old| vfs.close(old));
            }
            Operation::Write { handle, offset, length, byte } => {
                vfs.write(file(handle)?, offset, &pattern(length, byte))?
            }
            Operation::Resize { handle, length } => vfs.set_len(file(handle)?, length)?,
            Operation::ReadAll { handle } => return vfs.read_all(file(handle)?),
            Operation::MakeDir(ref path) => vfs.create_dir(at, path)?,
            Operation::RemoveDir(ref path) => vfs.remove_dir(at, path)?,
            Operation::RemoveFile(ref path) => vfs.remove_file(at, path)?,
            Operation::Rename(ref from, ref to) => vfs.rename(at, from, at, to)?,
            Operation::List(ref path) => {
                let dir = vfs.lookup(at, path, Follow::Yes)?;
                return Ok(vfs.list(dir)?.iter().flat_map(|entry| entry.name.bytes()).collect());
            }
            Operation::Symlink { ref target, ref path } => vfs.symlink(target, at, path)?,
            Operation::HardLink(ref from, ref to) => {
                let file = vfs.lookup(at, from, Follow::No)?;
                vfs.link(file, at, to)?;
            }
        }
        Ok(Vec::new())
    }

    fn add_listing(&mut self, dir: Ino, above: &str, listing: &mut Listing) {
        for entry in self.vfs.list(dir).unwrap() {
            let path = format!("{above}{}", entry.name);
            let seen = match entry.kind {
                Kind::File => Seen::File(blake3::hash(&self.vfs.read_all(entry.ino).unwrap())),
                Kind::Symlink => Seen::Symlink(self.vfs.read_link(At::ROOT, &path).unwrap().into()),
                _ => {
                    self.add_listing(entry.ino, &format!("{path}/"), listing);
                    Seen::Dir
                }
            };
            listing.insert(path, seen);
        }
    }

    fn listing(mut self) -> Listing {
        let mut listing = Listing::new();
        self.add_listing(ROOT, "", &mut listing);
        listing
    }
}

fn kind_of(error: FsError) -> ErrorKind {
    match error {
        FsError::NotFound => ErrorKind::NotFound,
        FsError::Exists => ErrorKind::AlreadyExists,
        FsError::NotDir => ErrorKind::NotADirectory,
        FsError::IsDir => ErrorKind::IsADirectory,
        FsError::NotEmpty => ErrorKind::DirectoryNotEmpty,
        FsError::NotPermitted => ErrorKind::PermissionDenied,
        FsError::Invalid => ErrorKind::InvalidInput,
        // These two have no kind of their own.
        FsError::Loop => ErrorKind::Other,
        FsError::Escapes => ErrorKind::CrossesDevices,
        error => panic!("{error}"),
    }
}

fn agree<P: Peer>(steps: &[Step]) {
    let dir = tempfile::tempdir().unwrap();
    let store = Store::open_for(dir.path(), crate::store::Lifetime::Temporary).unwrap();
    let mut snapshots = vec![(store.empty_tree().unwrap(), P::empty())];
    let (mut subject, mut peer) = (Subject::new(&store, snapshots[0].0), P::empty());
    for step in steps.iter().chain([&Step::Snapshot]) {
        match step {
            Step::Do(operation) => {
                let (own, theirs) = (subject.apply(operation).map_err(kind_of), peer.apply(operation));
                // Where two things are wrong at once, POSIX leaves open which one is reported.
                let both_refuse = match (operation, &own, &theirs) {
                    (Operation::Rename(..) | Operation::HardLink(..), Err(_), Err(_)) => true,
                    (Operation::Open { create: true, .. }, Err(own), Err(ErrorKind::IsADirectory)) => {
                        [ErrorKind::NotFound, ErrorKind::NotADirectory, ErrorKind::AlreadyExists, ErrorKind::Other]
                            .contains(own)
                    }
                    _ => false,
                };
                assert!(
                    own == theirs || both_refuse,
                    "{operation:?}: {:?}, not {:?}",
                    own.map(|bytes| bytes.len()),
                    theirs.map(|bytes| bytes.len())
                );
            }
            Step::Snapshot => {
                let snapshot = subject.vfs.snapshot(ROOT).unwrap();
                assert_eq!(snapshot, peer.store(&store));
                snapshots.push((snapshot, peer.copy()));
            }
            Step::Fork(which) => {
                let (snapshot, files) = which.get(&snapshots);
                (subject, peer) = (Subject::new(&store, *snapshot), files.copy());
            }
        }
    }
    assert_eq!(subject.listing(), peer.listing());
    for (snapshot, files) in snapshots {
        assert_eq!(Subject::new(&store, snapshot).listing(), files.listing());
    }
}

/// Paths of few names, so that operations meet each other's files.
fn path(has_links: bool) -> impl Strategy<Value = String> {
    let names = prop_oneof![6 => Just(1), 3 => Just(2), 1 => Just(3)]
        .prop_flat_map(|count| prop::collection::vec(select(["a", "b", "é c"].as_slice()), count));
    let shapes: &[_] = if has_links { &["{}", "{}", "{}", "{}", "{}/", "./{}", "{}//a", "{}/../b"] } else { &["{}"] };
    (names, select(shapes)).prop_map(|(names, shape)| shape.replace("{}", &names.join("/")))
}

/// Sizes and offsets, many of them at the edges of pages and chunks.
fn size() -> impl Strategy<Value = u64> {
    prop_oneof![4 => 0..20_u64, 3 => 16_380..16_390_u64, 2 => 0..50_000_u64, 1 => 262_140..262_150_u64, 1 => 0..700_000_u64]
}

fn steps(has_links: bool) -> impl Strategy<Value = Vec<Step>> {
    let (handle, path) = (|| 0..HANDLES, || path(has_links));
    let open = (handle(), path(), prop::bool::weighted(0.8), prop::bool::weighted(0.1), prop::bool::weighted(0.2));
    let operation = prop_oneof![
        6 => open.prop_map(|(handle, path, create, exclusive, truncate)| Operation::Open { handle, path, create, exclusive: create && exclusive, truncate }),
        6 => (handle(), size(), size(), any::<u8>()).prop_map(|(handle, offset, length, byte)| Operation::Write { handle, offset, length: length as usize, byte }),
        2 => (handle(), size()).prop_map(|(handle, length)| Operation::Resize { handle, length }),
        2 => handle().prop_map(|handle| Operation::ReadAll { handle }),
        4 => path().prop_map(Operation::MakeDir),
        2 => path().prop_map(Operation::RemoveDir),
        2 => path().prop_map(Operation::RemoveFile),
        4 => (path(), path()).prop_map(|(from, to)| Operation::Rename(from, to)),
        1 => path().prop_map(Operation::List),
    ];
    let link = prop_oneof![
        (select(["a", "b", "b/a", ".", "é c/"].as_slice()), path())
            .prop_map(|(target, path)| Operation::Symlink { target: target.into(), path }),
        (path(), path()).prop_map(|(from, to)| Operation::HardLink(from, to)),
    ];
    let operation = if has_links { prop_oneof![5 => operation, 1 => link].boxed() } else { operation.boxed() };
    let step = prop_oneof![14 => operation.prop_map(Step::Do), 2 => Just(Step::Snapshot), 1 => any::<prop::sample::Index>().prop_map(Step::Fork)];
    prop::collection::vec(step, 0..80)
}

fn config() -> ProptestConfig {
    let mut config = ProptestConfig { failure_persistence: None, ..ProptestConfig::default() };
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    config
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn it_agrees_with_a_trivial_model(steps in steps(false)) {
        agree::<model::Model>(&steps);
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn it_agrees_with_the_hosts_filesystem(steps in steps(true)) {
        agree::<host::Host>(&steps);
    }
}
