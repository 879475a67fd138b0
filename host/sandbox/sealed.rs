//! A sealed program sees only its arguments, its input and the runtimes, so its result is cached.
//!
//! The program runs in an execution of its own. In the caller's execution, a stand-in process burns the same fuel in
//! the same slices whether the result was cached or not. So no guest can tell a hit from a miss.

use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::VERSION;
use super::cache::CacheEntry;
use super::convention::Convention;
use super::ending::{Ending, Status};
use super::kernel::{Attempt, CallResult, Failure, Kernel, OpenFile, SharedKernel};
use super::program::{Launch, Program};
use super::scheduler::{Scheduler, pause};
use super::setup::{ExecutionSetup, Layout};
use super::streams::Input;
use crate::common::units::{Bytes, Fuel};
use crate::common::{Context, Result};
use crate::ledger::Limits;
use crate::vfs::{START_TIME, Source};

const READ_CHUNK: usize = 64 << 10;
/// How many deep stacks a sealed execution has: the program's own, and that of a tool which it starts.
const DEEP_STACKS: u32 = 2;

/// The first line of a cache entry. The two outputs follow it.
#[derive(Serialize, Deserialize)]
struct Record {
    exit_code: i32,
    fuel: u64,
    #[serde(rename = "most_memory")]
    peak_memory: u64,
    most_processes: u32,
    stdout_bytes: u64,
}

/// The result of a sealed program, from the cache or from running it.
struct SealedResult {
    status: Status,
    fuel: u64,
    /// The program's stdout and stderr.
    outputs: [Vec<u8>; 2],
}

/// A sealed program whose result was not cached.
struct CacheMiss {
    scheduler: Scheduler,
    entry: CacheEntry,
    /// The memory that the callers held when the program began, which counts against its limit.
    outer_memory: u64,
}

/// A sealed program that a process has been asked to run.
pub(super) struct SealedCall {
    pub launch: Launch,
    pub program: Program,
    pub cache_dir: PathBuf,
    /// Starts the scheduler of the program's own execution, given a kernel that has its first process.
    pub schedule: Box<dyn FnOnce(Kernel) -> Result<Scheduler> + Send>,
}

/// Stands for a sealed program as the current process of `outer`, and returns why that process ends.
pub(super) async fn run(outer: SharedKernel, call: SealedCall) -> Failure {
    match run_or_replay(&outer, call).await {
        Ok(status) => Ending::Decided(status).into(),
        Err(failure) => failure,
    }
}

async fn run_or_replay(outer: &Mutex<Kernel>, call: SealedCall) -> CallResult<Status> {
    let stdin = read_input(outer).await?;
    ignore_errno(call_until_done(outer, Kernel::enter_sealed_work).await)?;
    let entry = cache_entry(&outer.lock(), &call, &stdin)?;
    let cached = read_cached(&entry, &mut outer.lock());
    let mut burnt = 0;
    let result = match cached {
        Some(result) => result,
        None => {
            let mut miss = CacheMiss::start(&mut outer.lock(), call, stdin, entry)?;
            while miss.outlasts_slice(&mut outer.lock(), burnt)? {
                burnt += burn_slice(outer).await;
            }
            miss.finish()?
        }
    };
    while result.fuel > burnt + outer.lock().left_of_slice() {
        burnt += burn_slice(outer).await;
    }
    outer.lock().charge(result.fuel - burnt)?;
    outer.lock().leave_sealed_work();
    for (fd, bytes) in (1..).zip(&result.outputs) {
        // As for any program, an output that is closed or full does not change the exit code.
        ignore_errno(call_until_done(outer, |kernel| kernel.write(fd, &[bytes], None)).await)?;
    }
    Ok(result.status)
}

/// Makes a call of the current process, and waits if it must. Any failure but [`Failure::Errno`] ends the process.
async fn call_until_done<T>(
    kernel: &Mutex<Kernel>,
    mut call: impl FnMut(&mut Kernel) -> CallResult<T>,
) -> CallResult<T> {
    loop {
        let attempt = kernel.lock().attempt(&mut call);
        match attempt {
            Attempt::Done(value) => return Ok(value),
            Attempt::Errno(errno) => return Err(errno.into()),
            Attempt::Blocked => pause().await,
            // Only the first ending counts, so this one is ignored.
            Attempt::Ended => return Err(Ending::Exit(0).into()),
        }
    }
}

/// Keeps only a failure that ends the process.
fn ignore_errno<T>(result: CallResult<T>) -> CallResult<()> {
    match result {
        Ok(_) | Err(Failure::Errno(_)) => Ok(()),
        Err(failure) => Err(failure),
    }
}

/// Reads the current process's stdin up to its end or its first error.
async fn read_input(kernel: &Mutex<Kernel>) -> CallResult<Arc<[u8]>> {
    let mut input = Vec::new();
    let mut chunk = vec![0; READ_CHUNK];
    loop {
        let count = match call_until_done(kernel, |kernel| kernel.read(0, &mut chunk, None)).await {
            Ok(0) | Err(Failure::Errno(_)) => return Ok(input.into()),
            Ok(count) => count,
            Err(failure) => return Err(failure),
        };
        kernel.lock().take_memory(count as u64)?;
        input.extend(&chunk[..count]);
    }
}

/// Burns the rest of the current slice, waits for the next, and returns how much fuel was burnt.
async fn burn_slice(kernel: &Mutex<Kernel>) -> u64 {
    let left = kernel.lock().left_of_slice();
    kernel.lock().ledger().spend(left);
    pause().await;
    left
}

impl CacheMiss {
    /// Starts the program's own execution, with what is left of its callers' memory and processes. The stand-in watches
    /// its time.
    fn start(outer: &mut Kernel, call: SealedCall, stdin: Arc<[u8]>, entry: CacheEntry) -> Result<Self> {
        let SealedCall { launch, program, schedule, .. } = call;
        let mut vfs = outer.vfs.blank();
        for path in ["/workspace", "/tmp"] {
            vfs.mount(path, Source::Writable(None)).map_err(|error| error.at(path))?;
        }
        // What the program prints will become a file, so the limit on the disk applies if it is higher.
        let limits = Limits { output: outer.limits().output.max(outer.limits().disk), ..*outer.limits() };
        let resolver = outer.resolver.clone();
        let cancel = outer.backstop.cancel.clone();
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
        let mut inner = Kernel::capturing(setup);
        let outer_memory = outer.ledger().memory();
        inner.ledger().take_memory(outer_memory).expect("both have the same limit");
        inner.outer_processes = outer.counted_processes() - 1;
        inner.deep_stacks_left = DEEP_STACKS;

        let convention = Arc::new(Convention { is_sealed: false, ..Convention::clone(&program.convention) });
        let launch =
            Launch { program: Some(Program { convention, ..program }), env: Vec::new(), cwd: "/tmp".into(), ..launch };
        inner.add_first_process(launch, OpenFile::standard_streams(OpenFile::of_input(Input::Bytes(stdin))));
        let scheduler = outer.backstop.excluding(|| schedule(inner))?;
        Ok(Self { scheduler, entry, outer_memory })
    }

    /// Runs the program just far enough to tell whether it needs more than the stand-in's current slice.
    fn outlasts_slice(&mut self, outer: &mut Kernel, burnt: u64) -> Result<bool> {
        let slice_end = burnt + outer.left_of_slice();
        self.scheduler.kernel().backstop.resume();
        outer.backstop.excluding(|| self.scheduler.run_until(slice_end))?;
        Ok(self.scheduler.kernel().now() > slice_end)
    }

    /// Caches the result, unless a limit had a part in it.
    fn finish(self) -> Result<SealedResult> {
        let mut kernel = self.scheduler.kernel();
        let peak_memory = kernel.ledger().peak_memory() - self.outer_memory;
        let most_processes = kernel.most_processes - kernel.outer_processes;
        let fuel = kernel.now();
        let status = kernel.result.clone().expect("the execution is over");
        drop(kernel);
        let (finished, _) = self.scheduler.finish();
        if finished.notice.is_none() {
            let stdout_bytes = finished.stdout.len() as u64;
            let record = Record { exit_code: status.exit_code, fuel, peak_memory, most_processes, stdout_bytes };
            let header = serde_json::to_vec(&record).or_failed(|| "cannot encode a result")?;
            self.entry.save(&[&header[..], b"\n", &finished.stdout, &finished.stderr].concat())?;
        }
        Ok(SealedResult { status, fuel, outputs: [finished.stdout, finished.stderr] })
    }
}

fn cache_entry(kernel: &Kernel, call: &SealedCall, stdin: &[u8]) -> Result<CacheEntry> {
    // These limits are left out of the key, since they are checked against what the cached run took.
    let limits = Limits { time: Fuel(0), memory: Bytes(0), processes: 0, ..*kernel.limits() };
    let mut hasher = blake3::Hasher::new();
    let code = call.program.code.hash().to_string();
    let setup = (VERSION, std::env::consts::ARCH, kernel.resolver.identity(), code, limits, &call.launch.args);
    serde_json::to_writer(&mut hasher, &setup).or_failed(|| "cannot encode a request")?;
    CacheEntry::new(&call.cache_dir, &format!("{}-result", hasher.update(stdin).finalize()))
}

/// Returns the cached result, if there is one and the program would have had room to reach it now.
fn read_cached(entry: &CacheEntry, outer: &mut Kernel) -> Option<SealedResult> {
    let mut file = BufReader::new(entry.open()?);
    let mut header = String::new();
    file.read_line(&mut header).ok()?;
    let record: Record = serde_json::from_str(&header).ok()?;
    outer.ledger().check_memory(record.peak_memory).ok()?;
    if outer.counted_processes() - 1 + record.most_processes > outer.limits().processes {
        return None;
    }
    let mut stdout = Vec::new();
    let mut stderr = Vec::new();
    file.by_ref().take(record.stdout_bytes).read_to_end(&mut stdout).ok()?;
    file.read_to_end(&mut stderr).ok()?;
    Some(SealedResult { status: Status::exited(record.exit_code), fuel: record.fuel, outputs: [stdout, stderr] })
}
