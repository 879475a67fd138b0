//! Arguments, variables, exit, the standard streams and random bytes.

use wasmtime::component::{Linker, Resource};
use wasmtime_wasi::cli::{WasiCli, WasiCliView};
use wasmtime_wasi::p2::bindings::cli::terminal_input::{self, TerminalInput};
use wasmtime_wasi::p2::bindings::cli::terminal_output::{self, TerminalOutput};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream};

use super::{Call, CallResult, Errno, Interface};
use crate::sandbox::process::{Process, Stop};
use crate::vfs::Device;

/// The bytes are made on the host before they are copied in.
const MAX_RANDOM_BYTES: u64 = 64 << 20;

pub(super) fn define(linker: &mut Linker<Process>) -> wasmtime::Result<()> {
    let mut environment = Interface::new(linker, "cli/environment")?;
    environment.function("get-arguments", |call, ()| call.charged(call.process.args.clone()))?;
    environment.function("get-environment", |call, ()| {
        let split =
            |variable: String| variable.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned()));
        Ok(Vec::from_iter(call.charged(call.process.env.clone())?.into_iter().filter_map(split)))
    })?;
    environment
        .function("initial-cwd", |call, ()| Ok((!call.world.layout.is_bare()).then(|| call.process.cwd.clone())))?;

    let mut exit = Interface::new(linker, "cli/exit")?;
    exit.procedure("exit", |_, (status,): (Result<(), ()>,)| Err(Stop::Exit(status.is_err().into()).into()))?;
    exit.procedure("exit-with-code", |_, (code,): (u8,)| Err(Stop::Exit(code.into()).into()))?;

    Interface::new(linker, "cli/stdin")?
        .function("get-stdin", |call, ()| call.standard::<DynInputStream>(Device::Stdin))?;
    Interface::new(linker, "cli/stdout")?
        .function("get-stdout", |call, ()| call.standard::<DynOutputStream>(Device::Stdout))?;
    Interface::new(linker, "cli/stderr")?
        .function("get-stderr", |call, ()| call.standard::<DynOutputStream>(Device::Stderr))?;

    terminal_input::add_to_linker::<_, WasiCli>(linker, Process::cli)?;
    terminal_output::add_to_linker::<_, WasiCli>(linker, Process::cli)?;
    Interface::new(linker, "cli/terminal-stdin")?
        .function("get-terminal-stdin", |_, ()| Ok(None::<Resource<TerminalInput>>))?;
    for stream in ["stdout", "stderr"] {
        Interface::new(linker, &format!("cli/terminal-{stream}"))?
            .function(&format!("get-terminal-{stream}"), |_, ()| Ok(None::<Resource<TerminalOutput>>))?;
    }

    for (interface, prefix) in [("random/random", "get"), ("random/insecure", "get-insecure")] {
        let mut random = Interface::new(linker, interface)?;
        random.function(&format!("{prefix}-random-u64"), |call, ()| Ok(call.random_number()))?;
        random.function(&format!("{prefix}-random-bytes"), |call, (count,): (u64,)| {
            call.charge_bytes(count)?;
            let mut bytes =
                vec![0; Some(count).filter(|count| *count <= MAX_RANDOM_BYTES).ok_or(Errno::TooBig)? as usize];
            call.world.random.fill(&mut bytes);
            Ok(bytes)
        })?;
    }
    Interface::new(linker, "random/insecure-seed")?
        .function("insecure-seed", |call, ()| Ok((call.random_number(), call.random_number())))
}

impl Call<'_> {
    fn charged(&mut self, texts: Vec<String>) -> CallResult<Vec<String>> {
        const ITEM_OVERHEAD: u64 = 256;
        self.charge_bytes(texts.iter().map(|text| text.len() as u64 + ITEM_OVERHEAD).sum()).map(|()| texts)
    }

    fn standard<T: 'static>(&mut self, stream: Device) -> CallResult<Resource<T>> {
        self.add_descriptor(super::super::Descriptor::standard(stream)).map(Resource::new_own)
    }

    fn random_number(&mut self) -> u64 {
        let mut bytes = [0; 8];
        self.world.random.fill(&mut bytes);
        u64::from_le_bytes(bytes)
    }
}
