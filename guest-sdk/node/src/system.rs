//! System calls on processes, signals and time.

use std::collections::BTreeMap;
use std::os::fd::IntoRawFd;
use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, io};

use guest_sdk::process::{self, Action, Child, Command, Signal};
use rquickjs::{Function, Object, Result};
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::io::Errno;

use crate::SystemResult;
use crate::files::{borrow, text};

/// Those whose ending has not been reported, by their ids.
static CHILDREN: Mutex<BTreeMap<i32, Child>> = Mutex::new(BTreeMap::new());

pub fn define(native: &Object<'_>) -> Result<()> {
    let ctx = native.ctx();
    let started = Instant::now();
    let variables = env::vars_os().map(|(name, value)| vec![text(name.into()), text(value.into())]);
    native.set("variables", variables.collect::<Vec<_>>())?;
    native.set("args", env::args_os().map(|arg| text(arg.into())).collect::<Vec<_>>())?;
    native.set("nanoseconds", Function::new(ctx.clone(), move || started.elapsed().as_nanos() as f64)?)?;
    native.set("exit", Function::new(ctx.clone(), exit)?)?;
    native.set("cwd", Function::new(ctx.clone(), || SystemResult(env::current_dir().map(text)))?)?;
    native.set("chdir", Function::new(ctx.clone(), chdir)?)?;
    native.set("ids", Function::new(ctx.clone(), ids)?)?;
    native.set("cpuMicroseconds", Function::new(ctx.clone(), cpu_microseconds)?)?;
    native.set("memoryBytes", Function::new(ctx.clone(), memory_bytes)?)?;
    native.set("poll", Function::new(ctx.clone(), poll)?)?;
    native.set("pipe", Function::new(ctx.clone(), pipe)?)?;
    native.set("spawn", Function::new(ctx.clone(), spawn)?)?;
    native.set("endingOf", Function::new(ctx.clone(), ending_of)?)?;
    native.set("kill", Function::new(ctx.clone(), |id, signal| SystemResult(process::kill(id, Signal(signal))))?)?;
    native.set("catchSignal", Function::new(ctx.clone(), catch_signal)?)?;
    native.set("takeSignals", Function::new(ctx.clone(), take_signals)?)
}

fn exit(code: i32) {
    std::process::exit(code & 0xff)
}

fn chdir(absolute_path: String) -> SystemResult<()> {
    SystemResult(start::change_directory(Path::new(&absolute_path)))
}

fn ids() -> SystemResult<Vec<i32>> {
    SystemResult(process::ids().map(|ids| vec![ids.process, ids.parent]))
}

fn cpu_microseconds() -> SystemResult<f64> {
    SystemResult(process::usage().map(|usage| usage.time.as_micros() as f64))
}

fn memory_bytes() -> f64 {
    #[cfg(target_arch = "wasm32")]
    let pages = std::arch::wasm32::memory_size(0);
    #[cfg(not(target_arch = "wasm32"))]
    let pages = 0;
    pages as f64 * 65536.0
}

/// Says for each reader, then each writer, whether it is ready. A caught signal ends the wait, and none is then ready.
fn poll(readers: Vec<i32>, writers: Vec<i32>, milliseconds: f64) -> SystemResult<Vec<bool>> {
    let files: Vec<_> = readers.iter().chain(&writers).map(|&fd| borrow(fd)).collect();
    let mut entries = Vec::new();
    for (number, file) in files.iter().enumerate() {
        entries.push(PollFd::new(&**file, if number < readers.len() { PollFlags::IN } else { PollFlags::OUT }));
    }
    // WASI refuses to wait for nothing without a time limit. Every timer of node's is within this one.
    let longest = Duration::from_millis(i32::MAX as u64);
    let limit = match Duration::try_from_secs_f64(milliseconds.max(0.0) / 1e3) {
        Ok(limit) => Some(limit.min(longest)),
        Err(_) if entries.is_empty() => Some(longest),
        Err(_) => None,
    };
    let limit = limit.and_then(|limit| Timespec::try_from(limit).ok());
    SystemResult::of(match rustix::event::poll(&mut entries, limit.as_ref()) {
        Ok(_) | Err(Errno::INTR) => Ok(entries.iter().map(|entry| !entry.revents().is_empty()).collect()),
        Err(error) => Err(error),
    })
}

fn pipe() -> SystemResult<Vec<i32>> {
    SystemResult(process::pipe().map(|(reader, writer)| vec![reader.into_raw_fd(), writer.into_raw_fd()]))
}

/// `descriptors` has ours for the child's 0, 1 and so on. A variable is `NAME=VALUE`.
fn spawn(
    path: String,
    args: Vec<String>,
    variables: Vec<String>,
    cwd: String,
    descriptors: Vec<i32>,
) -> SystemResult<i32> {
    let files: Vec<_> = descriptors.into_iter().map(borrow).collect();
    let variables = variables.iter().filter_map(|variable| variable.split_once('='));
    let mut command = Command::default().args(args).path(&path).envs(variables).current_dir(&cwd);
    for (number, file) in (0..).zip(&files) {
        command = command.descriptor(number, file);
    }
    SystemResult(command.spawn().map(|child| {
        let id = child.id();
        CHILDREN.lock().expect("nothing unwinds").insert(id, child);
        id
    }))
}

/// The exit code, and the signal or 0. It is nothing while the child runs, or if a caught signal ends the wait.
fn ending_of(id: i32, waits: bool) -> SystemResult<Option<Vec<i32>>> {
    let mut children = CHILDREN.lock().expect("nothing unwinds");
    let Some(child) = children.get_mut(&id) else { return SystemResult::of(Err(Errno::CHILD)) };
    let status = match if waits { child.wait().map(Some) } else { child.try_wait() } {
        Ok(Some(status)) => status,
        Err(error) if error.kind() != io::ErrorKind::Interrupted => return SystemResult(Err(error)),
        _ => return SystemResult(Ok(None)),
    };
    children.remove(&id);
    SystemResult(Ok(Some(vec![status.code, status.signal.map_or(0, |signal| signal.0 as i32)])))
}

fn catch_signal(signal: u32, is_caught: bool) -> SystemResult<()> {
    let action = if is_caught { Action::Catch } else { Action::Default };
    SystemResult(process::set_action(Signal(signal), action).map(drop))
}

fn take_signals() -> SystemResult<Vec<u32>> {
    SystemResult(process::take_signals().map(|signals| signals.iter().map(|signal| signal.0).collect()))
}
