//! The imports beyond WASI, which `guest-sdk` wraps: starting a program, and the executable bit.

use std::ops::Range;

use wasmtime::{Caller, Linker, Module};

use super::process::{self, Process, Stop};
use super::wasi::{Call, CallResult, Errno, dispatch};
use super::{Finished, Launch, Outcome};
use crate::common::units::Fuel;
use crate::vfs::{At, Follow};

const MODULE: &str = "forkflush";
const FUEL_PER_SPAWN: u64 = 2_000_000;
/// What a program gets after its time has run out in a child, in which to pass that child's output on.
const OVERTIME: u64 = Fuel::PER_SECOND / 5;
const MAX_ARGUMENT_BYTES: usize = 2 << 20;

pub(super) fn is_imported_by(module: &Module) -> bool {
    module.imports().any(|import| (import.module(), import.name()) == (MODULE, "spawn"))
}

pub(super) fn define(linker: &mut Linker<Process>) -> wasmtime::Result<()> {
    linker.func_wrap_async(MODULE, "spawn", |caller, (parts, nanoseconds, result): (u32, u64, u32)| {
        Box::new(spawn(caller, parts, nanoseconds, result))
    })?;
    linker.func_wrap(MODULE, "spawn_output", |mut caller: Caller<'_, Process>, stdout: u32, stderr: u32| {
        dispatch(&mut caller, |call| call.spawn_output(stdout, stderr))
    })?;
    linker.func_wrap(MODULE, "executable", |mut caller: Caller<'_, Process>, path, length, change, result| {
        dispatch(&mut caller, |call| call.executable(path, length, change, result))
    })?;
    Ok(())
}

async fn spawn(mut caller: Caller<'_, Process>, parts: u32, nanoseconds: u64, result: u32) -> wasmtime::Result<u32> {
    let mut request = None;
    let errno = dispatch(&mut caller, |call| call.read_launch(parts, nanoseconds).map(|read| request = Some(read)))?;
    let Some((launch, time)) = request else { return Ok(errno) };
    let world = caller.data().world.clone();
    let child = match process::run(&world, launch, time.clone()).await {
        Ok(child) => child,
        Err(error) => return Err(caller.data_mut().state.stop(Stop::Host(error))),
    };
    let state = &mut caller.data_mut().state;
    let fuel_left = state.time.end - time.start - child.fuel;
    state.is_overtime = fuel_left == 0 && child.outcome == Outcome::Time;
    if state.is_overtime {
        state.time.end += OVERTIME;
        caller.set_fuel(OVERTIME)?;
    } else {
        caller.set_fuel(fuel_left)?;
    }
    dispatch(&mut caller, |call| call.report_child(child, result))
}

impl Call<'_> {
    /// `parts` points to an address and a length for each of: arguments, variables, directory and input.
    fn read_launch(&mut self, parts: u32, nanoseconds: u64) -> CallResult<(Launch, Range<u64>)> {
        if self.process.is_overtime {
            return Err(Stop::Limit(Outcome::Time).into());
        }
        let parts = self.memory.spans(parts, 4)?;
        self.charge(FUEL_PER_SPAWN)?;
        self.charge_bytes(parts.iter().map(|part| part.len() as u64).sum())?;
        if parts[..3].iter().map(Range::len).sum::<usize>() > MAX_ARGUMENT_BYTES {
            return Err(Errno::TooBig.into());
        }
        let text = |index: usize| str::from_utf8(self.memory.span(&parts[index])).map_err(|_| Errno::IllegalSequence);
        let list = |index| text(index).map(|text| text.split_terminator('\0').map(String::from).collect::<Vec<_>>());
        let args = Some(list(0)?).filter(|args| !args.is_empty()).ok_or(Errno::Invalid)?;
        let cwd = Some(text(2)?).filter(|cwd| !cwd.is_empty()).unwrap_or(&self.process.cwd);
        let launch = Launch { env: list(1)?, ..Launch::captured(args, cwd, self.memory.span(&parts[3]).into()) };
        self.process.last_child = None;
        let own_deadline = self.now().saturating_add(nanoseconds.saturating_mul(Fuel::PER_NANOSECOND));
        Ok((launch, self.now()..own_deadline.min(self.process.time.end)))
    }

    fn report_child(&mut self, mut child: Finished, result: u32) -> CallResult<()> {
        // In overtime, it is the caller's own ending that says so.
        if let Some(notice) = child.notice.take().filter(|_| !self.process.is_overtime) {
            child.stderr.extend(format!("{notice}\n").bytes());
            self.world.child_notice = Some(notice);
        }
        let out_of_time = u32::from(self.process.is_overtime);
        let fields = [child.exit_code as u32, out_of_time, child.stdout.len() as u32, child.stderr.len() as u32];
        self.process.last_child = Some(child);
        self.memory.write(result, fields.map(u32::to_le_bytes).as_flattened())
    }

    fn spawn_output(&mut self, stdout: u32, stderr: u32) -> CallResult<()> {
        let child = self.process.last_child.as_mut().ok_or(Errno::Invalid)?;
        for (address, bytes) in
            [(stdout, std::mem::take(&mut child.stdout)), (stderr, std::mem::take(&mut child.stderr))]
        {
            self.charge_bytes(bytes.len() as u64)?;
            self.memory.write(address, &bytes)?;
        }
        Ok(())
    }

    /// `change` is 0 to clear the bit, 1 to set it, and anything else to leave it.
    fn executable(&mut self, path: u32, length: u32, change: u32, result: u32) -> CallResult<()> {
        let file = self.world.vfs.lookup(At::ROOT, &self.memory.path(path, length)?, Follow::Yes)?;
        if change < 2 {
            self.world.vfs.set_executable(file, change == 1)?;
        }
        self.memory.write_u32(result, self.world.vfs.stat(file).executable.into())
    }
}
