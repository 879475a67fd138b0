//! Starting processes and waiting for them.

use std::ops::Range;

use crate::common::units::Fuel;
use crate::ledger::price;
use crate::sandbox::fork::{ForkImage, StackInUse};
use crate::sandbox::guest::ReadyProgram;
use crate::sandbox::kernel::{CallResult, Errno, Group, SpawnRequest};
use crate::sandbox::process::start_fork;
use crate::sandbox::program::Launch;
use crate::sandbox::signal::Signal;
use crate::sandbox::wasi::call::Call;
use crate::sandbox::wasi::time::to_fuel;
use crate::vfs::Follow;

/// The most bytes that a command may have with its arguments, variables and directory.
const MAX_ARGUMENT_BYTES: usize = 2 << 20;
const SAME_GROUP: u32 = u32::MAX;
const DO_NOT_WAIT: u32 = 1;

impl Call<'_> {
    pub(super) fn process_spawn(&mut self, request: u32, result: u32) -> CallResult<()> {
        self.memory.range(result, 4)?;
        let request = self.read_request(request)?;
        let pid = self.kernel.spawn(request)?;
        self.memory.write_u32(result, pid)
    }

    pub(super) fn process_exec(&mut self, request: u32) -> CallResult<()> {
        let request = self.read_request(request)?;
        self.kernel.exec(request)
    }

    /// Starts a copy of the caller. Only a runtime may fork, since the price of any other module's start depends on
    /// more than its memory.
    pub(super) fn process_fork(
        &mut self,
        ready: &ReadyProgram,
        stack: Option<StackInUse>,
        argument: u32,
        is_job: bool,
        result: u32,
    ) -> CallResult<()> {
        self.memory.range(result, 4)?;
        let stack = match stack {
            Some(stack) if ready.may_fork => stack,
            _ => return Err(Errno::NotSupported.into()),
        };
        let used = self.memory.0.get(stack.first_used as usize..).ok_or(Errno::Fault)?;
        let copy = || start_fork(ForkImage { ready: ready.clone(), stack, memory: used.to_vec(), argument });
        let pid = self.kernel.fork(is_job, used.len(), copy)?;
        self.memory.write_u32(result, pid)
    }

    /// Reads a request to start a program. `request` points to an address and a length for each of the command,
    /// arguments, variables and directory, then the address and count of the pairs of descriptors, the group, and the
    /// signals that are set to their defaults.
    fn read_request(&mut self, request: u32) -> CallResult<SpawnRequest> {
        let [.., pairs, pair_count, group, default_signals] = self.memory.read_u32s::<12>(request)?;
        let parts = self.spans(request, 4)?;
        let mut launch = self.read_launch(&parts[1..])?;
        launch.command = self.path(parts[0].start as u32, parts[0].len() as u32)?;
        if launch.command.contains('/') && self.kernel.resolver.is_utility(&launch.command).is_none() {
            // As in POSIX, a missing file is the caller's error and not the child's.
            self.kernel.lookup_from(&launch.cwd, &launch.command, Follow::Yes)?;
        }
        let pairs = self.memory.range(pairs, u64::from(pair_count) * 8)?;
        self.kernel.charge_each(pair_count as usize, price::BUFFER)?;
        let read_pair = |address: usize| self.memory.read_u32s(address as u32).map(|[child, caller]| (child, caller));
        let descriptors = pairs.step_by(8).map(read_pair).collect::<CallResult<Vec<_>>>()?;
        let group = match group {
            SAME_GROUP => Group::Parents,
            0 => Group::Own,
            leader => Group::Existing(leader),
        };
        Ok(SpawnRequest { launch, descriptors, group, default_signals })
    }

    /// Waits for a child, or for any child if `child` is -1. If none has ended and the caller does not wait, the number
    /// in the result is 0.
    pub(super) fn process_wait(&mut self, child: i32, flags: u32, result: u32) -> CallResult<()> {
        self.memory.range(result, 12)?;
        let child = match child {
            -1 => None,
            1.. => Some(child as u32),
            _ => return Err(Errno::NotSupported.into()),
        };
        let fields = match self.kernel.wait_for_child(child, flags & DO_NOT_WAIT == 0)? {
            Some((pid, status)) => [pid, status.exit_code as u32, status.signal.map_or(0, Signal::number)],
            None => [0; 3],
        };
        self.memory.write_u32s(result, fields)
    }

    pub(super) fn process_id(&mut self, result: u32) -> CallResult<()> {
        let process = self.kernel.process();
        self.memory.write_u32s(result, [self.kernel.pid(), process.parent, process.group])
    }

    pub(super) fn process_usage(&mut self, result: u32) -> CallResult<()> {
        let process = self.kernel.process();
        let [own, children] =
            [self.kernel.own_fuel(), process.fuel_of_children].map(|fuel| fuel / Fuel::PER_NANOSECOND);
        self.memory.write_words(result, [own, children, process.memory_of_children])
    }

    /// Runs a child to its end. `parts` points to an address and a length for each of: arguments, variables, directory
    /// and input.
    pub(super) fn spawn(&mut self, parts: u32, nanoseconds: u64, result: u32) -> CallResult<()> {
        if !self.kernel.thread().progress.is_retry {
            let parts = self.spans(parts, 4)?;
            let launch = self.read_launch(&parts[..3])?;
            self.kernel.spawn_buffered(launch, self.memory.span(&parts[3]), Fuel(to_fuel(nanoseconds)))?;
        }
        let (exit_code, [stdout, stderr]) = self.kernel.wait_for_buffered()?;
        // The second field is for a caller whose own time has run out, and such a caller never gets here.
        self.memory.write_u32s(result, [exit_code as u32, 0, stdout as u32, stderr as u32])
    }

    pub(super) fn spawn_output(&mut self, stdout: u32, stderr: u32) -> CallResult<()> {
        for (address, bytes) in [stdout, stderr].into_iter().zip(self.kernel.take_buffered_output()?) {
            self.charge_bytes(bytes.len())?;
            self.memory.write(address, &bytes)?;
        }
        Ok(())
    }

    /// Reads a launch. `parts` are the arguments, the variables and the directory.
    fn read_launch(&mut self, parts: &[Range<usize>]) -> CallResult<Launch> {
        let bytes = parts.iter().map(Range::len).sum();
        if bytes > MAX_ARGUMENT_BYTES {
            return Err(Errno::TooBig.into());
        }
        self.charge_bytes(bytes)?;
        let [args, env, cwd] = [0, 1, 2].map(|part| self.memory.span(&parts[part]));
        let cwd = str::from_utf8(cwd).map_err(|_| Errno::IllegalSequence)?;
        let items = args.iter().chain(env).filter(|byte| **byte == 0).count();
        self.kernel.charge_each(items, price::ARGUMENT)?;
        if args.is_empty() {
            return Err(Errno::Invalid.into());
        }
        let args = split_at_nuls(args);
        let env = split_at_nuls(env);
        let command = String::from_utf8_lossy(&args[0]).into_owned();
        let cwd = if cwd.is_empty() { self.kernel.process().cwd.clone() } else { cwd.to_owned() };
        Ok(Launch { program: None, command, args, env, cwd })
    }
}

fn split_at_nuls(list: &[u8]) -> Vec<Vec<u8>> {
    list.split_inclusive(|byte| *byte == 0).map(|item| item.strip_suffix(b"\0").unwrap_or(item).to_vec()).collect()
}
