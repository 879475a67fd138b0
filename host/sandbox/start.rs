//! From a process that has just been made to one that is ready for its first turn.

use std::sync::Arc;

use parking_lot::Mutex;

use super::ending::{CANNOT_RUN_EXIT, Ending, LIMIT_EXIT, Status};
use super::engine::{Dialect, Stack};
use super::guest::{self, Entry, Loaded};
use super::kernel::{CallResult, Failure, Kernel, OpenFile};
use super::limiter::Growth;
use super::live::{self, LiveStart};
use super::loader::Ready;
use super::program::LoadError;
use super::scheduler::Running;
use super::{Code, Launch, Layout, Program, Start, sealed};
use crate::common::text;
use crate::ledger::price;
use crate::vfs::{At, Follow, FsError, Ino, Kind, ROOT};

/// Where libc starts its search for the root directory's descriptor.
pub(super) const FIRST_PREOPEN: u32 = 3;
/// Keeps the root out of the way of a program that puts descriptors at numbers of its own choice.
const HIGH_PREOPEN: u32 = 64;

/// Finds and loads the program of the current process. `shared` is the same kernel, for the process to keep.
pub(super) fn load(kernel: &mut Kernel, start: Start, shared: Arc<Mutex<Kernel>>) -> CallResult<Running> {
    match start {
        Start::Program(launch) => load_program(kernel, launch, None, shared),
        Start::Live(launch, live) => load_program(kernel, launch, Some(live), shared),
        Start::Fork(image) => {
            // Like a native stack, the part of its own that it has not reached is outside the limit on memory.
            let growth = Growth { uncounted_bytes: image.stack.first_used.into(), costs_time: false };
            let (ready, module_bytes) = (image.ready.clone(), image.memory.len() as u64);
            Ok(Box::pin(guest::run(shared, Loaded { ready, entry: Entry::Fork(image), growth, module_bytes })))
        }
    }
}

fn load_program(
    kernel: &mut Kernel,
    mut launch: Launch,
    live: Option<LiveStart>,
    shared: Arc<Mutex<Kernel>>,
) -> CallResult<Running> {
    if kernel.is_first_process() && launch.args.iter().chain(&launch.env).any(|text| text.contains(&0)) {
        return Err(refuse(kernel, "an argument or a variable holds a NUL, which would cut it short"));
    }
    let is_given = launch.program.is_some();
    if !is_given && kernel.is_first_process() {
        kernel.search_path(&mut launch)?;
    }
    let program = match launch.program.take() {
        Some(program) => program,
        None => kernel.find_program(&mut launch)?.ok_or_else(|| refuse(kernel, "there is no such command"))?,
    };
    if program.convention.is_sealed {
        kernel.process_mut().is_sealed = true;
        return Ok(Box::pin(sealed::run(shared, launch, program)));
    }
    // A utility copes with a directory that is gone, as when a script has removed its own temporary one.
    // A live interpreter remembers its own.
    let finds_own_directory = (program.convention.is_utility || live.is_some()) && program.convention.reads_pwd;
    let cwd = if finds_own_directory { ROOT } else { find_directory(kernel, &launch.cwd)? };
    kernel.admit(&program).map_err(|reason| refuse(kernel, &reason))?;

    let is_first_module = !kernel.has_accepted_a_module;
    let (ready, module_bytes) = match &program.code {
        Code::Runtime { blob, .. } => {
            (load_code(kernel, &program, blob.hash(), program.convention.has_exceptions)?, blob.size)
        }
        Code::Untrusted(bytes) => (pay_and_load(kernel, &program, bytes, is_given)?, bytes.len() as u64),
    };
    let growth = Growth {
        uncounted_bytes: if ready.has_stack_in_memory { Stack::Deep.bytes() as u64 } else { 0 },
        // As with its compilation, a solution is not timed for what a native one is given for nothing.
        costs_time: matches!(program.code, Code::Untrusted(_)) && !is_first_module,
    };
    if growth.costs_time {
        kernel.charge((ready.stack.bytes() as u64 + growth.uncounted_bytes) / price::STACK_BYTES_PER_FUEL)?;
    }
    furnish(kernel, launch, &program, &ready, cwd)?;
    if let Some(start) = live {
        return live::load(kernel, shared, ready, program.convention, start);
    }
    Ok(Box::pin(guest::run(shared, Loaded { ready, entry: Entry::Start(program.convention), growth, module_bytes })))
}

fn refuse(kernel: &Kernel, reason: &str) -> Failure {
    let notice = format!("cannot run {}: {reason}", kernel.process().name);
    Ending::Decided(Status::not_started(CANNOT_RUN_EXIT, notice)).into()
}

fn find_directory(kernel: &mut Kernel, path: &str) -> CallResult<Ino> {
    match kernel.vfs.lookup(At::ROOT, path, Follow::Yes) {
        Ok(dir) if kernel.vfs.kind(dir) == Kind::Dir => Ok(dir),
        Err(error @ (FsError::Store(_) | FsError::Limit(_))) => Err(error.into()),
        _ => Err(refuse(kernel, &format!("there is no directory {}", text::one_line(path, 200)))),
    }
}

/// Loads a module that is no runtime. `is_given` says that it came with the request, and so from no guest.
fn pay_and_load(kernel: &mut Kernel, program: &Program, bytes: &[u8], is_given: bool) -> CallResult<Ready> {
    kernel.charge_each(bytes.len(), price::MODULE_BYTE)?;
    let hash = program.code.hash();
    let shape = kernel.sandbox.shape_of(hash, bytes);
    if kernel.paid_modules.contains(&hash) {
        return load_code(kernel, program, hash, shape.is_extended);
    }
    if shape.is_too_complex {
        kernel.charge(if kernel.is_first_process() { 0 } else { shape.price_of_reading })?;
        let name = &kernel.process().name;
        let notice = format!(
            "{name} was refused at the compile limit: split its function that has the most variables and branches"
        );
        return Err(Ending::Decided(Status::not_started(LIMIT_EXIT, notice)).into());
    }
    let waived = match (is_given, kernel.has_accepted_a_module) {
        (true, _) => shape.price,
        (false, false) => shape.price.min(price::FIRST_COMPILE_WAIVER),
        (false, true) => 0,
    };
    kernel.charge(shape.price - waived)?;
    let loaded = load_code(kernel, program, hash, shape.is_extended);
    if loaded.is_ok() {
        kernel.paid_modules.insert(hash);
        kernel.has_accepted_a_module = true;
    } else if !kernel.is_first_process() {
        kernel.ledger().spend(waived);
    }
    loaded
}

fn load_code(kernel: &mut Kernel, program: &Program, hash: blake3::Hash, extended: bool) -> CallResult<Ready> {
    let stack = if kernel.deep_stacks_left > 0 { Stack::Deep } else { Stack::Shallow };
    let dialect = Dialect { canonical_nans: kernel.limits().canonical_nans, extended };
    let cancel = kernel.backstop.cancel.clone();
    let load = || kernel.sandbox.load(program, hash, dialect, stack, &cancel);
    let loaded = match program.code {
        Code::Runtime { .. } => kernel.backstop.excusing(load),
        Code::Untrusted(_) => kernel.backstop.excusing_compile(load),
    };
    loaded.map_err(|error| match error {
        LoadError::Refused(reason) => refuse(kernel, &reason),
        LoadError::Host(error) => error.into(),
    })
}

/// Gives the current process its arguments, variables, directory and stack.
fn furnish(kernel: &mut Kernel, launch: Launch, program: &Program, ready: &Ready, cwd: Ino) -> CallResult<()> {
    let Launch { mut args, mut env, .. } = launch;
    if !kernel.is_first_process() {
        kernel.take_memory(args.iter().chain(&env).map(|text| (size_of::<Vec<u8>>() + text.len()) as u64).sum())?;
    }
    program.convention.add_preludes(&mut args, &env, kernel.file(0).is_ok_and(OpenFile::is_regular));
    if !kernel.layout.is_bare() {
        env.retain(|variable| !variable.starts_with(b"PWD="));
        env.push(format!("PWD={}", launch.cwd).into_bytes());
    }
    if kernel.layout != Layout::NoFiles {
        if program.convention.is_initialized && kernel.file(FIRST_PREOPEN).is_ok() {
            kernel.close(FIRST_PREOPEN)?;
        }
        let lowest = if ready.moves_descriptors { HIGH_PREOPEN } else { FIRST_PREOPEN };
        let root = kernel.add_descriptor(OpenFile::root(), lowest).map_err(|failure| match failure {
            Failure::Errno(_) => refuse(kernel, "it was handed too many descriptors"),
            other => other,
        })?;
        kernel.process_mut().root_descriptor = root;
    }
    let implied_cwd = (!program.convention.reads_pwd).then(|| kernel.vfs.hold(cwd));
    let has_deep_stack = ready.stack == Stack::Deep;
    kernel.deep_stacks_left -= u32::from(has_deep_stack);
    let process = kernel.process_mut();
    process.args = args;
    process.env = env;
    process.cwd = launch.cwd;
    process.implied_cwd = implied_cwd;
    process.has_deep_stack = has_deep_stack;
    process.is_utility = program.convention.is_utility;
    Ok(())
}
