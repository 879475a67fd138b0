//! Fuzzes the host calls, with a guest that makes whatever calls its input lists, with whatever arguments.

use std::sync::{Arc, LazyLock};

use crate::common::units::{Bytes, Fuel};
use crate::common::{Cancel, Result};
use crate::sandbox::{
    Code, ExecutionSetup, Launch, Layout, Limits, Program, Resolver, Sandbox, SandboxOptions, Streams,
};
use crate::store::Entry;
use crate::vfs::{Device, START_TIME, Source, Vfs};

/// Each call's name and parameters: `i` has 32 bits and `L` has 64. From `spawn` on, the calls are forkflush's own.
const CALLS: &str = "args_get ii, args_sizes_get ii, environ_get ii, environ_sizes_get ii, random_get ii, \
    clock_res_get ii, clock_time_get iLi, poll_oneoff iiii, fd_advise iLLi, fd_allocate iLL, fd_close i, fd_datasync i, \
    fd_fdstat_get ii, fd_fdstat_set_flags ii, fd_fdstat_set_rights iLL, fd_filestat_get ii, fd_filestat_set_size iL, \
    fd_filestat_set_times iLLi, fd_pread iiiLi, fd_prestat_get ii, fd_prestat_dir_name iii, fd_pwrite iiiLi, \
    fd_read iiii, fd_readdir iiiLi, fd_renumber ii, fd_seek iLii, fd_sync i, fd_tell ii, fd_write iiii, \
    path_create_directory iii, path_filestat_get iiiii, path_filestat_set_times iiiiLLi, path_link iiiiiii, \
    path_open iiiiiLLii, path_readlink iiiiii, path_remove_directory iii, path_rename iiiiii, path_symlink iiiii, \
    path_unlink_file iii, proc_raise i, sock_accept iii, sock_recv iiiiii, sock_send iiiii, sock_shutdown ii, \
    spawn iLi, spawn_output ii, executable iiii, path_executable iiiii, fd_executable iii, fd_pipe i, fd_dup iiii, \
    process_spawn ii, process_wait iii, process_kill ii, process_id i, signal_action iii, signal_take i, alarm LLi, \
    process_exec i, process_fork iii, process_usage i";
/// The contents of the first slots in the guest's memory. An argument byte from 64 to 127 stands for a slot's address.
const PATHS: [&str; 12] = [
    "a/b/../b/.",
    "b/a/a/",
    "../../..",
    "./a/.//",
    "data/file",
    "/data/file",
    "/workspace/a",
    "workspace/../tmp/t",
    "dev/stdin",
    "dev/stdout",
    "file",
    "é\0",
];
const SLOT_BYTES: usize = 64;
const FIRST_CALL: usize = 128 * SLOT_BYTES;
const WORDS_PER_CALL: usize = 10;
const MEMORY_BYTES: usize = 1 << 16;

fn calls() -> impl Iterator<Item = (&'static str, &'static str)> {
    CALLS.split(", ").filter_map(|call| call.split_once(' '))
}

/// Builds the guest's module. The guest reads its memory from its input, and then makes the calls that are listed
/// there, until it meets the call number 0.
fn guest() -> Vec<u8> {
    let mut imports = String::new();
    let mut body = String::new();
    let mut module = "wasi_snapshot_preview1";
    for (number, (name, parameters)) in (1..).zip(calls()) {
        if name == "spawn" {
            module = "forkflush";
        }
        let types = Vec::from_iter(parameters.chars().map(|letter| if letter == 'L' { "i64" } else { "i32" }));
        imports += &format!(r#"(import "{module}" "{name}" (func ${name} (param {}) (result i32)))"#, types.join(" "));
        let load = |(index, kind)| format!("({kind}.load offset={} (local.get $at))", 8 * index);
        let arguments = String::from_iter((1..).zip(types).map(load));
        body +=
            &format!("(if (i32.eq (local.get $number) (i32.const {number})) (then (drop (call ${name} {arguments}))))");
    }
    let text = format!(
        r#"(module {imports} (memory (export "memory") 1)
           (func (export "_start") (local $at i32) (local $number i32)
             (i32.store (i32.const 4) (i32.const {MEMORY_BYTES}))
             (drop (call $fd_read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 0)))
             (local.set $at (i32.const {FIRST_CALL}))
             (loop $next
               (local.set $number (i32.load (local.get $at)))
               {body}
               (local.set $at (i32.add (local.get $at) (i32.const {})))
               (br_if $next (local.get $number)))))"#,
        8 * WORDS_PER_CALL
    );
    wat::parse_str(text).expect("the guest is valid")
}

/// Returns the argument that a byte stands for. Random numbers would nearly all be refused at once, so each byte maps
/// to a number that is likely to matter.
fn argument(byte: u8) -> u64 {
    match byte {
        0..64 => byte.into(),
        64..128 => u64::from(byte) * SLOT_BYTES as u64,
        128..192 => 1 << (byte - 128),
        _ => u64::MAX >> (byte - 192),
    }
}

/// Returns the guest's memory for an input: the slots, and then the list of calls.
fn memory_for(bytes: &[u8]) -> Vec<u8> {
    let mut memory = vec![0; 64 * SLOT_BYTES];
    for path in PATHS {
        memory.extend(path.bytes().cycle().take(SLOT_BYTES));
    }
    // The other slots are for lists of buffers and for subscriptions. The input's end fills them.
    let words = bytes.iter().rev().chain(std::iter::repeat(&0)).flat_map(|byte| (argument(*byte) as u32).to_le_bytes());
    memory.extend(words.take(FIRST_CALL - memory.len()));
    let calls = Vec::from_iter(calls());
    let mut bytes = bytes.iter().copied();
    while memory.len() < MEMORY_BYTES / 2
        && let Some(choice) = bytes.next()
    {
        let index = usize::from(choice) % calls.len();
        let mut words = [0; WORDS_PER_CALL];
        words[0] = index as u64 + 1;
        words[1..=calls[index].1.len()].fill_with(|| bytes.next().map_or(0, argument));
        memory.extend(words.map(u64::to_le_bytes).as_flattened());
    }
    memory
}

struct OnlyTheGuest(Program);

impl Resolver for OnlyTheGuest {
    fn resolve(&self, _: &str, _: &Cancel) -> Result<Option<Program>> {
        Ok(Some(self.0.clone()))
    }

    fn is_utility(&self, _: &str) -> Option<bool> {
        Some(false)
    }

    fn fallback(&self) -> &[&str] {
        &[]
    }

    fn identity(&self) -> &str {
        "the guest"
    }
}

/// Runs the guest on the calls that the bytes list. Each call is one byte for its name and one for each argument.
pub fn wasi(bytes: &[u8]) {
    static GUEST: LazyLock<Arc<OnlyTheGuest>> =
        LazyLock::new(|| OnlyTheGuest(Program::command(Code::Untrusted(guest().into()))).into());
    thread_local!(static SANDBOX: (Arc<Sandbox>, tempfile::TempDir) = {
        let cache = tempfile::tempdir().expect("there is a temporary folder");
        let announce = Arc::new(|_: &str| Box::new(()) as _);
        let cache_dir = cache.path().into();
        let options = SandboxOptions { cache_dir, jobs: 1, is_single_use: false, compile_helper: None, announce };
        (Sandbox::new(options).into(), cache)
    });
    let run = || -> Result<()> {
        let store = super::scratch_store();
        let files = store.with_entry(store.empty_tree()?, "file", Some(Entry::file(store.put_blob(b"stored")?)))?;
        let (disk, output) = (Bytes(300 << 10), Bytes(10 << 10));
        let limits = Limits { time: Fuel(Fuel::PER_SECOND / 100), disk, output, files: 20, ..Limits::default() };
        let mut vfs = Vfs::new(&store, None, limits);
        let mut mount = |path, source| vfs.mount(path, source).map_err(|error| error.at(path));
        let workspace = mount("/workspace", Source::Writable(Some(files)))?;
        let data = mount("/data", Source::Stored(&store, Entry::Dir(files)))?;
        mount("/tmp", Source::Writable(None))?;
        mount("/dev/stdin", Source::Device(Device::Descriptor(0)))?;
        mount("/dev/stdout", Source::Device(Device::Descriptor(1)))?;
        let resolver = GUEST.clone();
        let cancel = Cancel::default();
        let setup = ExecutionSetup {
            vfs,
            limits,
            seed: 0,
            start_time: START_TIME,
            layout: Layout::Mounted,
            resolver,
            cancel,
            isolated: None,
        };
        let launch = Launch::new(vec!["guest".into()], "/workspace");
        let streams = Streams::captured(memory_for(bytes).into());
        let (finished, vfs) = SANDBOX.with(|(sandbox, _)| sandbox.run(setup, launch, streams))?;
        assert!(finished.fuel > 0, "the guest did not start: {:?}", finished.notice);
        assert!((finished.stdout.len() + finished.stderr.len()) as u64 <= output.0);
        assert_eq!(vfs.snapshot(data)?, files, "a read-only mount has changed");
        store.diff(files, vfs.snapshot(workspace)?).map(drop)
    };
    run().expect("a guest cannot make the host fail");
}
