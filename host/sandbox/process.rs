//! The life of one program.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use wasmtime::{InstancePre, Memory, ResourceLimiter, Store, Trap, Val, WasmBacktrace};

use super::engine::MAX_TABLE_ELEMENTS;
use super::wasi::Descriptors;
use super::world::World;
use super::{Code, Finished, Input, Launch, Outcome, Output, Program};
use crate::common::units::Fuel;
use crate::common::{Error, Result, text};
use crate::vfs::{At, Follow, FsError, Ino, Kind};

/// A trap loses the fuel used since the last yield, so results depend on this.
const FUEL_BETWEEN_YIELDS: u64 = 10_000_000;
const FUEL_PER_MODULE_BYTE: u64 = 10;
const FUEL_PER_NEW_MEMORY_BYTE: u64 = 1;

const LIMIT_EXIT: i32 = 125;
const CANNOT_RUN_EXIT: i32 = 126;

pub(super) struct Process {
    pub world: Arc<Mutex<World>>,
    pub memory: Option<Memory>,
    pub state: State,
}

pub(super) struct State {
    pub args: Vec<String>,
    pub env: Vec<String>,
    pub cwd: String,
    /// Where its relative paths start, if it does not know that itself.
    pub implied_cwd: Option<Ino>,
    pub descriptors: Descriptors,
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
    memory_bytes: u64,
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

/// Runs a program within a span of the execution's clock.
pub(super) async fn run(world: &Arc<Mutex<World>>, mut launch: Launch, time: Range<u64>) -> Result<Finished> {
    let name = text::one_line(&launch.args[0], 80);
    let limits = world.lock().limits;
    if world.lock().live_processes >= limits.processes {
        let reason = format!("{name} was not started: the limit of {} processes is reached", limits.processes);
        return Ok(Finished::not_started(LIMIT_EXIT, reason));
    }
    let prepared = world.lock().off_the_clock(|world| prepare(world, &mut launch))?;
    let (program, instance, cwd) = match prepared {
        Ok(prepared) => prepared,
        Err(refusal) => return Ok(Finished::not_started(CANNOT_RUN_EXIT, format!("cannot run {name}: {refusal}"))),
    };
    let state = new_state(&mut world.lock(), launch, &program, cwd, time.clone());
    let mut store = Store::new(instance.module().engine(), Process { world: world.clone(), memory: None, state });
    store.limiter(|process| process);
    let result = call_entry(&mut store, &instance, &program).await;
    let fuel_left = store.get_fuel().unwrap_or(0);
    let mut state = store.into_data().state;

    let mut world = world.lock();
    world.live_processes -= 1;
    world.memory_in_use -= state.memory_bytes;
    state.descriptors.close_all(&mut world);
    world.vfs.close(cwd);

    let allowed = Fuel(time.end - time.start);
    let (outcome, exit_code, cause) = match ending(&mut state, result)? {
        Ending::Exit(code) => (Outcome::Exited, code, None),
        Ending::Limit(Outcome::Memory) => {
            (Outcome::Memory, 137, Some(format!("the memory limit of {}", limits.memory)))
        }
        Ending::Limit(Outcome::Output) => {
            (Outcome::Output, LIMIT_EXIT, Some(format!("the output limit of {}", limits.output)))
        }
        Ending::Limit(_) => (Outcome::Time, 124, Some(format!("the time limit of {allowed}"))),
        Ending::Trap(trap) => (Outcome::Trap, 134, Some(trap)),
    };
    let notice = cause.map(|cause| match outcome {
        Outcome::Trap => format!("{name} crashed: {cause}"),
        _ => format!("{name} was stopped at {cause}"),
    });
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

type Prepared = (Program, InstancePre<Process>, Ino);

fn prepare(world: &mut World, launch: &mut Launch) -> Result<Result<Prepared, String>> {
    let cwd = match world.vfs.lookup(At::ROOT, &launch.cwd, Follow::Yes) {
        Err(FsError::Store(error)) => return Err(error),
        Ok(dir) if world.vfs.kind(dir) == Kind::Dir => dir,
        _ => return Ok(Err(format!("there is no directory {}", launch.cwd))),
    };
    let program = match launch.program.take() {
        Some(program) => Ok(program),
        None => world.find_program(&mut launch.args, At::anywhere_from(cwd))?,
    };
    let program = match program.and_then(|program| world.admit(&program).map(|()| program)) {
        Ok(program) => program,
        Err(refusal) => return Ok(Err(refusal)),
    };
    let instance = world.sandbox.prepare(&program, world.limits.canonical_nans, &world.cancel)?;
    Ok(instance.map(|instance| (program, instance, cwd)))
}

fn new_state(world: &mut World, launch: Launch, program: &Program, cwd: Ino, time: Range<u64>) -> State {
    let Launch { args, mut env, stdin, stdout, stderr, .. } = launch;
    if !world.layout.is_bare() {
        env.retain(|variable| !variable.starts_with("PWD="));
        env.push(format!("PWD={}", launch.cwd));
    }
    world.live_processes += 1;
    world.vfs.hold(cwd);
    State {
        args,
        env,
        cwd: launch.cwd,
        implied_cwd: (!program.reads_pwd).then_some(cwd),
        descriptors: Descriptors::new(world),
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
    }
}

async fn call_entry(
    store: &mut Store<Process>,
    ready: &InstancePre<Process>,
    program: &Program,
) -> wasmtime::Result<i32> {
    let time = store.data().state.time.clone();
    let loading =
        if let Code::Untrusted(bytes) = &program.code { bytes.len() as u64 * FUEL_PER_MODULE_BYTE } else { 0 };
    store.set_fuel((time.end - time.start).saturating_sub(loading))?;
    store.fuel_async_yield_interval(Some(FUEL_BETWEEN_YIELDS))?;
    let instance = ready.instantiate_async(&mut *store).await?;
    // Instantiation itself uses fuel only on some hosts, so it is not counted.
    store.set_fuel((time.end - time.start).saturating_sub(loading))?;
    store.data_mut().state.fuel_owed = 0;
    store.data_mut().memory = instance.get_memory(&mut *store, "memory");
    let entry = instance.get_func(&mut *store, program.entry);
    let entry =
        entry.ok_or_else(|| wasmtime::format_err!("it has no `{}`, so it is not a WASI command", program.entry))?;
    let mut results = vec![Val::I32(0); entry.ty(&*store).results().len()];
    entry.call_async(&mut *store, &[], &mut results).await?;
    Ok(results.first().and_then(Val::i32).unwrap_or(0))
}

enum Ending {
    Exit(i32),
    Limit(Outcome),
    Trap(String),
}

fn ending(state: &mut State, result: wasmtime::Result<i32>) -> Result<Ending> {
    Ok(match (state.stop.take(), result) {
        (Some(Stop::Host(error)), _) => return Err(error),
        _ if state.is_overtime => Ending::Limit(Outcome::Time),
        (Some(Stop::Limit(outcome)), _) => Ending::Limit(outcome),
        (Some(Stop::Exit(code)), _) | (None, Ok(code)) => Ending::Exit(code),
        (None, Err(error)) => match error.downcast_ref::<Trap>() {
            Some(Trap::OutOfFuel) => Ending::Limit(Outcome::Time),
            Some(trap) => Ending::Trap(format!("{trap}{}", innermost_functions(&error))),
            None if is_host_out_of_memory(&error) => {
                return Err(Error::machine(format!("the machine has no memory for the command: {error:#}")));
            }
            None => Ending::Trap(text::one_line(&error.root_cause().to_string(), 300)),
        },
    })
}

fn is_host_out_of_memory(error: &wasmtime::Error) -> bool {
    let is_system_error = |cause: &(dyn std::error::Error + 'static)| cause.to_string().contains("(os error");
    error.is::<wasmtime::OutOfMemory>() || error.chain().any(is_system_error)
}

fn innermost_functions(error: &wasmtime::Error) -> String {
    let frames = error.downcast_ref::<WasmBacktrace>().map_or(&[][..], WasmBacktrace::frames);
    let names: Vec<_> = frames.iter().filter_map(|frame| frame.func_name()).take(5).collect();
    if names.is_empty() { String::new() } else { format!(", in {}", text::one_line(&names.join(" < "), 400)) }
}

impl ResourceLimiter for Process {
    fn memory_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        let mut world = self.world.lock();
        let added = (desired - current) as u64;
        if world.memory_in_use.saturating_add(added) > world.limits.memory.0 {
            return Err(self.state.stop(Stop::Limit(Outcome::Memory)));
        }
        if desired > maximum.unwrap_or(usize::MAX).min(u32::MAX as usize) {
            return Ok(false);
        }
        world.memory_in_use += added;
        self.state.memory_bytes += added;
        self.state.fuel_owed += added * FUEL_PER_NEW_MEMORY_BYTE;
        Ok(true)
    }

    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        if is_host_out_of_memory(&error) { Err(error) } else { Ok(()) }
    }

    fn table_growing(&mut self, _: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        Ok(desired <= MAX_TABLE_ELEMENTS)
    }

    fn tables(&self) -> usize {
        1
    }
}
