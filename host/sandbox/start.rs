//! From a process that has just been made to one that is ready for its first turn.

use std::collections::HashSet;
use std::sync::Arc;

use super::convention::Convention;
use super::ending::{CANNOT_RUN_EXIT, Ending, LIMIT_EXIT, Status};
use super::engine::Dialect;
use super::find;
use super::guest::{GrowthRules, ReadyProgram};
use super::kernel::{CallResult, Failure, Kernel, OpenFile};
use super::loader::Loader;
use super::program::{Code, Launch, LoadError, Program};
use super::setup::Layout;
use super::stack::Stack;
use super::wasi::FIRST_PREOPEN;
use crate::common::text;
use crate::ledger::price;
use crate::vfs::{At, Follow, FsError, Ino, Kind, ROOT};

/// The lowest descriptor for the root directory in a program that puts descriptors at numbers of its own choice, so
/// that the root is out of its way.
const HIGH_PREOPEN: u32 = 64;

/// Prepares the processes of one execution, and remembers which modules the execution has paid to compile.
pub(super) struct Starter {
    loader: Arc<Loader>,
    paid_modules: HashSet<blake3::Hash>,
    /// Whether a module that is no runtime has been loaded. The first such module costs less.
    has_accepted_a_module: bool,
}

/// The program of a process that is ready for its first turn.
pub(super) enum Prepared {
    /// A sealed program is not loaded yet, since its result may be cached.
    Sealed(Box<Launch>, Program),
    Guest {
        ready: ReadyProgram,
        convention: Arc<Convention>,
        growth: GrowthRules,
        module_bytes: u64,
    },
}

impl Starter {
    pub fn new(loader: Arc<Loader>) -> Self {
        Self { loader, paid_modules: HashSet::new(), has_accepted_a_module: false }
    }

    /// Finds and loads the program of the current process, charges for that, and sets the process up for the program.
    /// `is_live` says that the process is to become a live interpreter.
    pub fn prepare(&mut self, kernel: &mut Kernel, mut launch: Launch, is_live: bool) -> CallResult<Prepared> {
        let is_given = launch.program.is_some();
        let program = program_of(kernel, &mut launch)?;
        if program.convention.is_sealed {
            kernel.process_mut().is_sealed = true;
            return Ok(Prepared::Sealed(Box::new(launch), program));
        }
        // A utility copes with a directory that is gone, as when a script has removed its own temporary one.
        // A live interpreter remembers its own.
        let finds_own_directory = (program.convention.is_utility || is_live) && program.convention.reads_pwd;
        let cwd = if finds_own_directory { ROOT } else { find_directory(kernel, &launch.cwd)? };
        find::admit(kernel, &program).map_err(|reason| refuse(kernel, &reason))?;

        let is_first_module = !self.has_accepted_a_module;
        let ready = match &program.code {
            Code::Runtime { blob, .. } => {
                self.load_code(kernel, &program, blob.hash(), program.convention.has_exceptions)?
            }
            Code::Untrusted(bytes) => self.pay_and_load(kernel, &program, bytes, is_given)?,
        };
        let growth = GrowthRules {
            uncounted_bytes: if ready.has_stack_in_memory { Stack::Deep.bytes() as u64 } else { 0 },
            // As with its compilation, a solution is not timed for memory that a native program is given for nothing.
            costs_time: !program.code.is_runtime() && !is_first_module,
        };
        if growth.costs_time {
            kernel.charge((ready.stack.bytes() as u64 + growth.uncounted_bytes) / price::STACK_BYTES_PER_FUEL)?;
        }
        set_up_process(kernel, launch, &program, &ready, cwd)?;
        Ok(Prepared::Guest { ready, module_bytes: program.code.size(), convention: program.convention, growth })
    }

    /// Charges for a module that is no runtime, and loads it. `is_given` says that the module came with the request,
    /// and so from no guest.
    fn pay_and_load(
        &mut self,
        kernel: &mut Kernel,
        program: &Program,
        bytes: &[u8],
        is_given: bool,
    ) -> CallResult<ReadyProgram> {
        kernel.charge_each(bytes.len(), price::MODULE_BYTE)?;
        let hash = program.code.hash();
        let cost = self.loader.compile_cost_of(hash, bytes);
        if self.paid_modules.contains(&hash) {
            return self.load_code(kernel, program, hash, cost.is_extended);
        }
        if cost.is_too_complex {
            kernel.charge(if kernel.is_first_process() { 0 } else { cost.price_of_reading })?;
            let name = &kernel.process().name;
            let notice = format!(
                "{name} was refused at the compile limit: split its function that has the most variables and branches"
            );
            return Err(Ending::Decided(Status::not_started(LIMIT_EXIT, notice)).into());
        }
        let waived = match (is_given, self.has_accepted_a_module) {
            (true, _) => cost.price,
            (false, false) => cost.price.min(price::FIRST_COMPILE_WAIVER),
            (false, true) => 0,
        };
        kernel.charge(cost.price - waived)?;
        let loaded = self.load_code(kernel, program, hash, cost.is_extended);
        if loaded.is_ok() {
            self.paid_modules.insert(hash);
            self.has_accepted_a_module = true;
        } else if !kernel.is_first_process() {
            kernel.ledger().spend(waived);
        }
        loaded
    }

    fn load_code(
        &self,
        kernel: &mut Kernel,
        program: &Program,
        hash: blake3::Hash,
        extended: bool,
    ) -> CallResult<ReadyProgram> {
        let stack = if kernel.deep_stacks_left > 0 { Stack::Deep } else { Stack::Shallow };
        let dialect = Dialect { canonical_nans: kernel.limits().canonical_nans, extended };
        let cancel = kernel.backstop.cancel.clone();
        let load = || self.loader.load(program, hash, dialect, stack, &cancel);
        let loaded = match program.code {
            Code::Runtime { .. } => kernel.backstop.excluding(load),
            Code::Untrusted(_) => kernel.backstop.excluding_compile(load),
        };
        loaded.map_err(|error| match error {
            LoadError::Refused(reason) => refuse(kernel, &reason),
            LoadError::Host(error) => error.into(),
        })
    }
}

/// Returns the program that came with the launch, or else the one that its command names.
fn program_of(kernel: &mut Kernel, launch: &mut Launch) -> CallResult<Program> {
    if kernel.is_first_process() && launch.args.iter().chain(&launch.env).any(|text| text.contains(&0)) {
        return Err(refuse(kernel, "an argument or a variable holds a NUL, which would cut it short"));
    }
    if let Some(program) = launch.program.take() {
        return Ok(program);
    }
    // For any other process, `PATH` was searched in its parent's call.
    if kernel.is_first_process() {
        kernel.search_path(launch)?;
    }
    find::find_program(kernel, launch)?.ok_or_else(|| refuse(kernel, "there is no such command"))
}

/// Returns the failure that ends the current process because its program cannot run.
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

/// Gives the current process its arguments, variables, directory and stack.
fn set_up_process(
    kernel: &mut Kernel,
    launch: Launch,
    program: &Program,
    ready: &ReadyProgram,
    cwd: Ino,
) -> CallResult<()> {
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
