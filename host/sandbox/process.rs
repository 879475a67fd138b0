//! The life of one program.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use wasmtime::{Memory, Store};

use super::ending::{Ending, LIMIT_EXIT};
use super::loader::Ready;
use super::wasi::{Descriptors, preview2};
use super::world::World;
use super::{Code, Finished, Input, Launch, Outcome, Output, Program, limiter, sealed};
use crate::common::units::Fuel;
use crate::common::{Error, Result, text};
use crate::vfs::{At, Follow, FsError, Ino, Kind};

/// A trap loses the fuel used since the last yield, so results depend on this.
const FUEL_BETWEEN_YIELDS: u64 = 10_000_000;
const FUEL_PER_MODULE_BYTE: u64 = 10;
const CANNOT_RUN_EXIT: i32 = 126;

pub(super) struct Process {
    pub world: Arc<Mutex<World>>,
    /// A component's memory is reached only through wasmtime.
    pub memory: Option<Memory>,
    pub is_component: bool,
    pub state: State,
}

pub(super) struct State {
    pub args: Vec<String>,
    pub env: Vec<String>,
    pub cwd: String,
    /// Where its relative paths start, if it does not know that itself.
    pub implied_cwd: Option<Ino>,
    pub descriptors: Descriptors,
    pub preview2: preview2::Resources,
    pub stdin: Input,
    pub stdout: Output,
    pub stderr: Output,
    pub bytes_printed: u64,
    /// When it started and when its fuel runs out, on the execution's clock.
    pub time: Range<u64>,
    /// Its time ran out in a child, and it goes on only to pass that child's output on.
    pub is_overtime: bool,
    /// Fuel for what could not be charged when it happened. The next host call settles it.
    pub fuel_owed: u64,
    pub host_calls: u64,
    pub last_child: Option<Finished>,
    pub stop: Option<Stop>,
    pub memory_bytes: u64,
    /// How much of its first memory the limit leaves out.
    pub uncounted_memory: u64,
}

/// Why the host ends a program.
pub(super) enum Stop {
    Exit(i32),
    Limit(Outcome),
    Host(Error),
}

impl State {
    /// The error that unwinds the guest.
    pub fn stop(&mut self, reason: Stop) -> wasmtime::Error {
        self.stop = Some(reason);
        wasmtime::Error::msg("stopped by the host")
    }
}

/// Finds a program, and runs it within a span of the execution's clock.
pub(super) async fn run(world: &Arc<Mutex<World>>, mut launch: Launch, time: Range<u64>) -> Result<Finished> {
    if launch.program.is_none() {
        let found = world.lock().off_the_clock(|world| world.find_program(&mut launch.args, &launch.cwd))?;
        launch.program = found;
    }
    match launch.program.clone() {
        Some(program) if program.convention.is_sealed => sealed::run(world, launch, program, time).await,
        _ => run_in(world, launch, time).await,
    }
}

/// Runs a program in this world, even a sealed one.
pub(super) async fn run_in(world: &Arc<Mutex<World>>, mut launch: Launch, time: Range<u64>) -> Result<Finished> {
    let name = text::one_line(&launch.name, 80);
    let limits = world.lock().limits;
    if world.lock().live_processes >= limits.processes {
        let reason = format!("{name} was not started: the limit of {} processes is reached", limits.processes);
        return Ok(Finished::not_started(LIMIT_EXIT, reason));
    }
    let prepared = prepare(&mut world.lock(), &mut launch)?;
    let (program, ready, cwd) = match prepared {
        Ok(prepared) => prepared,
        Err(refusal) => return Ok(Finished::not_started(CANNOT_RUN_EXIT, format!("cannot run {name}: {refusal}"))),
    };
    let mut state = new_state(&mut world.lock(), launch, &program, cwd, time.clone());
    state.uncounted_memory = limiter::stack_in_memory(&ready);
    let is_component = matches!(ready, Ready::Component(_));
    let mut store = Store::new(ready.engine(), Process { world: world.clone(), memory: None, is_component, state });
    store.limiter(|process| process);
    let result = start(&mut store, &ready, &program).await;
    let fuel_left = store.get_fuel().unwrap_or(0);
    let mut state = store.into_data().state;

    let mut world = world.lock();
    world.live_processes -= 1;
    world.memory_in_use -= state.memory_bytes;
    state.descriptors.close_all(&mut world);
    world.vfs.close(cwd);

    let allowed = Fuel(time.end - time.start);
    let (outcome, exit_code, notice) = Ending::of(&mut state, result)?.describe(&name, &limits, allowed);
    // A shell that passes on the code of a stopped program has ended for the same reason.
    let passed_on = state.last_child.filter(|child| outcome == Outcome::Exited && child.exit_code == exit_code);
    Ok(Finished {
        exit_code,
        outcome: passed_on.map_or(outcome, |child| child.outcome),
        notice,
        was_told: false,
        stdout: state.stdout.into_captured(),
        stderr: state.stderr.into_captured(),
        fuel: if outcome == Outcome::Time { allowed.0 } else { allowed.0.saturating_sub(fuel_left) },
    })
}

fn prepare(world: &mut World, launch: &mut Launch) -> Result<Result<(Program, Ready, Ino), String>> {
    let cwd = match world.vfs.lookup(At::ROOT, &launch.cwd, Follow::Yes) {
        Err(FsError::Store(error)) => return Err(error),
        Ok(dir) if world.vfs.kind(dir) == Kind::Dir => dir,
        _ => return Ok(Err(format!("there is no directory {}", launch.cwd))),
    };
    let program = launch.program.take().ok_or_else(|| "there is no such command".into());
    let program = match program.and_then(|program| world.admit(&program).map(|()| program)) {
        Ok(program) => program,
        Err(refusal) => return Ok(Err(refusal)),
    };
    Ok(world.load(&program)?.map(|ready| (program, ready, cwd)))
}

fn new_state(world: &mut World, launch: Launch, program: &Program, cwd: Ino, time: Range<u64>) -> State {
    let Launch { mut args, mut env, stdin, stdout, stderr, .. } = launch;
    program.convention.add_preludes(&mut args, &env);
    if !world.layout.is_bare() {
        env.retain(|variable| !variable.starts_with("PWD="));
        env.push(format!("PWD={}", launch.cwd));
    }
    world.live_processes += 1;
    world.most_processes = world.most_processes.max(world.live_processes);
    world.vfs.hold(cwd);
    State {
        args,
        env,
        cwd: launch.cwd,
        implied_cwd: (!program.convention.reads_pwd).then_some(cwd),
        descriptors: Descriptors::new(world),
        preview2: preview2::Resources::default(),
        stdin,
        stdout,
        stderr,
        bytes_printed: 0,
        time,
        is_overtime: false,
        fuel_owed: 0,
        host_calls: 0,
        last_child: None,
        stop: None,
        memory_bytes: 0,
        uncounted_memory: 0,
    }
}

/// Returns the exit code.
async fn start(store: &mut Store<Process>, ready: &Ready, program: &Program) -> wasmtime::Result<i32> {
    let loading =
        if let Code::Untrusted(bytes) = &program.code { bytes.len() as u64 * FUEL_PER_MODULE_BYTE } else { 0 };
    // Instantiation uses fuel only on some hosts, so it is bounded but not counted.
    let fill_up = |store: &mut Store<Process>| {
        let state = &mut store.data_mut().state;
        state.fuel_owed = 0;
        let fuel = (state.time.end - state.time.start).saturating_sub(loading);
        store.set_fuel(fuel)
    };
    fill_up(store)?;
    store.fuel_async_yield_interval(Some(FUEL_BETWEEN_YIELDS))?;
    match ready {
        Ready::Module(ready) => {
            let instance = ready.instantiate_async(&mut *store).await?;
            fill_up(store)?;
            store.data_mut().memory = instance.get_memory(&mut *store, "memory");
            program.convention.call(store, instance).await
        }
        Ready::Component(ready) => {
            let command = ready.instantiate_async(&mut *store).await?;
            fill_up(store)?;
            Ok(command.wasi_cli_run().call_run(store).await?.is_err().into())
        }
    }
}
