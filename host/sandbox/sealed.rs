//! A sealed program sees only its arguments, its input and the runtimes. Its result is therefore cached, and a hit is
//! charged the fuel that the miss was, so no guest can tell them apart.

use std::io::{BufRead, BufReader, Read};
use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::cache::CacheEntry;
use super::world::World;
use super::{Finished, Launch, Layout, Limits, Outcome, Program, Setting, VERSION, process};
use crate::common::units::{Bytes, Fuel};
use crate::common::{Context, Error, Result};
use crate::vfs::Source;

/// Fuel is checked only now and then, so a run that ends this close to its limit might also have been stopped.
const MARGIN: u64 = 1_000_000;

/// The first line of a cache entry. The two outputs follow it.
#[derive(Serialize, Deserialize)]
struct Record {
    exit_code: i32,
    fuel: u64,
    most_memory: u64,
    most_processes: u32,
    stdout_bytes: u64,
}

pub(super) async fn run(
    outer: &Mutex<World>,
    mut launch: Launch,
    program: Program,
    time: Range<u64>,
) -> Result<Finished> {
    let allowed = time.end - time.start;
    let stdin = launch.stdin.read_all().or_failed(|| "cannot read the standard input")?;
    let inner = outer.lock().sealed_copy()?;
    let (memory_before, processes_before, limits) = (inner.memory_in_use, inner.live_processes, inner.limits);
    let entry = cache_entry(&inner, &launch.args, &stdin)?;
    let fits = |record: &Record| {
        record.fuel + MARGIN <= allowed
            && memory_before + record.most_memory <= limits.memory.0
            && processes_before + record.most_processes <= limits.processes
    };
    let finished = match read(&entry).filter(|(record, _)| fits(record)) {
        Some((_, finished)) => finished,
        None => {
            let inner = Arc::new(Mutex::new(inner));
            let inner_launch = Launch { program: Some(program), ..Launch::captured(launch.args, "/tmp", stdin) };
            let finished = Box::pin(process::run_in(&inner, inner_launch, 0..allowed)).await?;
            let inner = inner.lock();
            outer.lock().backstop = inner.backstop;
            let record = Record {
                exit_code: finished.exit_code,
                fuel: finished.fuel,
                most_memory: inner.most_memory - memory_before,
                most_processes: inner.most_processes - processes_before,
                stdout_bytes: finished.stdout.len() as u64,
            };
            let met_a_limit =
                [&finished.notice, &inner.quota_notice, &inner.child_notice].iter().any(|it| it.is_some());
            if fits(&record) && !met_a_limit {
                let header = serde_json::to_vec(&record).or_failed(|| "cannot encode a result")?;
                entry.save(&[&header[..], b"\n", &finished.stdout, &finished.stderr].concat())?;
            }
            finished
        }
    };
    let printed = launch.stdout.write(&finished.stdout).and_then(|()| launch.stderr.write(&finished.stderr));
    printed.or_failed(|| "cannot print")?;
    Ok(Finished { stdout: launch.stdout.into_captured(), stderr: launch.stderr.into_captured(), ..finished })
}

fn cache_entry(world: &World, args: &[String], stdin: &[u8]) -> Result<CacheEntry> {
    // These are checked against what the cached run took.
    let limits = Limits { time: Fuel(0), memory: Bytes(0), processes: 0, ..world.limits };
    let mut hasher = blake3::Hasher::new();
    let setting = (VERSION, std::env::consts::ARCH, world.resolver.identity(), limits, args);
    serde_json::to_writer(&mut hasher, &setting).or_failed(|| "cannot encode a request")?;
    CacheEntry::new(&world.sandbox.options.cache_dir, &format!("{}-result", hasher.update(stdin).finalize()))
}

fn read(entry: &CacheEntry) -> Option<(Record, Finished)> {
    let (mut file, mut header) = (BufReader::new(entry.open()?), String::new());
    file.read_line(&mut header).ok()?;
    let record: Record = serde_json::from_str(&header).ok()?;
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    file.by_ref()
        .take(record.stdout_bytes)
        .read_to_end(&mut stdout)
        .and_then(|_| file.read_to_end(&mut stderr))
        .ok()?;
    let Record { exit_code, fuel, .. } = record;
    Some((
        record,
        Finished { exit_code, outcome: Outcome::Exited, notice: None, was_told: false, stdout, stderr, fuel },
    ))
}

impl World {
    /// It has what is left of this world's memory and processes.
    fn sealed_copy(&self) -> Result<Self, Error> {
        let mut vfs = self.vfs.blank();
        for path in ["/workspace", "/tmp"] {
            vfs.mount(path, Source::Writable(None)).map_err(|error| error.at(path))?;
        }
        // What it prints is a file in the making.
        let limits = Limits { output: self.limits.output.max(self.limits.disk), ..self.limits };
        let (resolver, cancel) = (self.resolver.clone(), self.cancel.clone());
        let setting = Setting { vfs, limits, seed: 0, layout: Layout::Mounted, resolver, cancel };
        Ok(Self {
            memory_in_use: self.memory_in_use,
            most_memory: self.memory_in_use,
            live_processes: self.live_processes,
            most_processes: self.live_processes,
            backstop: self.backstop,
            ..Self::new(self.sandbox.clone(), setting)
        })
    }
}
