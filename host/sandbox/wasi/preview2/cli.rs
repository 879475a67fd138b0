//! Arguments, variables, exit, the standard streams and random bytes.

use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::cli::{WasiCli, WasiCliView};
use wasmtime_wasi::p2::bindings::cli::terminal_input::{self, TerminalInput};
use wasmtime_wasi::p2::bindings::cli::terminal_output::{self, TerminalOutput};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream};

use super::interface::Interface;
use crate::ledger::price;
use crate::sandbox::ending::Ending;
use crate::sandbox::guest::Guest;
use crate::sandbox::kernel::{CallResult, Direction, Errno, OpenFile, Target};
use crate::sandbox::wasi::call::Call;
use crate::sandbox::wasi::descriptors::FIRST_PREOPEN;
use crate::sandbox::wasi::environment::{ARGS, ENV, ListSelector, charge_for_list};

/// The most random bytes of one call. They are made on the host before they are copied in.
const MAX_RANDOM_BYTES: u64 = 64 << 20;

pub(super) fn define(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    let mut environment = Interface::new(linker, "cli/environment")?;
    environment.function("get-arguments", |call, ()| call.texts(ARGS))?;
    environment.function("get-environment", |call, ()| {
        let split =
            |variable: String| variable.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()));
        Ok(Vec::from_iter(call.texts(ENV)?.into_iter().filter_map(split)))
    })?;
    environment.function("initial-cwd", |call, ()| {
        call.charge_bytes(call.kernel.process().cwd.len())?;
        Ok((!call.kernel.layout.is_bare()).then(|| call.kernel.process().cwd.clone()))
    })?;

    let mut exit = Interface::new(linker, "cli/exit")?;
    exit.procedure("exit", |_, (status,): (Result<(), ()>,)| Err(Ending::Exit(status.is_err().into()).into()))?;
    exit.procedure("exit-with-code", |_, (code,): (u8,)| Err(Ending::Exit(code.into()).into()))?;

    Interface::new(linker, "cli/stdin")?.function("get-stdin", |call, ()| call.standard_stream::<DynInputStream>(0))?;
    Interface::new(linker, "cli/stdout")?
        .function("get-stdout", |call, ()| call.standard_stream::<DynOutputStream>(1))?;
    Interface::new(linker, "cli/stderr")?
        .function("get-stderr", |call, ()| call.standard_stream::<DynOutputStream>(2))?;

    terminal_input::add_to_linker::<_, WasiCli>(linker, Guest::cli)?;
    terminal_output::add_to_linker::<_, WasiCli>(linker, Guest::cli)?;
    Interface::new(linker, "cli/terminal-stdin")?
        .function("get-terminal-stdin", |_, ()| Ok(None::<Resource<TerminalInput>>))?;
    for stream in ["stdout", "stderr"] {
        Interface::new(linker, &format!("cli/terminal-{stream}"))?
            .function(&format!("get-terminal-{stream}"), |_, ()| Ok(None::<Resource<TerminalOutput>>))?;
    }

    for (interface, prefix) in [("random/random", "get"), ("random/insecure", "get-insecure")] {
        let mut random = Interface::new(linker, interface)?;
        random.function(&format!("{prefix}-random-u64"), |call, ()| call.random_number())?;
        random.function(&format!("{prefix}-random-bytes"), |call, (count,): (u64,)| {
            if count > MAX_RANDOM_BYTES {
                return Err(Errno::TooBig.into());
            }
            let mut bytes = vec![0; count as usize];
            call.kernel.fill_with_random(&mut bytes)?;
            Ok(bytes)
        })?;
    }
    Interface::new(linker, "random/insecure-seed")?
        .function("insecure-seed", |call, ()| Ok((call.random_number()?, call.random_number()?)))
}

impl Call<'_> {
    fn texts(&mut self, list: ListSelector) -> CallResult<Vec<String>> {
        // The guest is called back to make room for each text.
        self.kernel.charge_each(list(self.kernel.process()).len(), price::CALL)?;
        let decode = |text: &Vec<u8>| String::from_utf8(text.clone()).map_err(|_| Errno::IllegalSequence.into());
        charge_for_list(self.kernel, list)?.iter().map(decode).collect()
    }

    /// Returns a copy of a standard descriptor. If the process was not given that descriptor, reads find its end and
    /// writes fail.
    fn standard_stream<T: 'static>(&mut self, fd: u32) -> CallResult<Resource<T>> {
        let copy = if self.kernel.file(fd).is_ok() {
            self.kernel.duplicate(fd, FIRST_PREOPEN)
        } else {
            self.kernel.add_descriptor(OpenFile::one_way(Target::Null, Direction::Read), FIRST_PREOPEN)
        };
        copy.map(Resource::new_own)
    }

    fn random_number(&mut self) -> CallResult<u64> {
        let mut bytes = [0; 8];
        self.kernel.fill_with_random(&mut bytes).map(|()| u64::from_le_bytes(bytes))
    }
}
