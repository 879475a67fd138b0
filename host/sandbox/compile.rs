//! Turns a module into native code: in a child process where there is one, so that it can be bounded and stopped.

use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use wasmtime::{Engine, Module};

use super::engine::{self, Class, Dialect, Stack};
use super::meter::{self, Role};
use super::program::{LoadError, is_component};
use super::{Code, SandboxOptions, atomics};
use crate::common::units::Bytes;
use crate::common::{Cancel, Context, Error, Result, text};

/// The helper's exit code for a module that is not valid. Its output then says why.
const REFUSED: u8 = 3;
const CANNOT_WRITE: u8 = 4;

/// The first line of the helper's input. The module follows it.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Job {
    dialect: Dialect,
    role: Role,
    threads: usize,
    /// A runtime has none.
    bounds: Option<Bounds>,
}

/// Several times what a module of this size takes to compile, if a compiler made it.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Bounds {
    cpu_seconds: u64,
    memory: u64,
}

impl Bounds {
    fn for_size(bytes: u64) -> Self {
        Self { cpu_seconds: (15 + ((8 * bytes) >> 20)).min(400), memory: (2 << 30) + 32 * bytes }
    }

    /// For a busy machine, or one that cannot limit a process.
    fn wall_time(self) -> Duration {
        Duration::from_secs(60 + 4 * self.cpu_seconds)
    }

    fn exceeded(self) -> Error {
        let (seconds, memory) = (self.cpu_seconds, Bytes(self.memory).rounded());
        Error::machine(format!("a module was refused at the compile limit of {seconds}s of CPU time and {memory}"))
            .with_hint("split its largest functions")
    }
}

pub(super) fn compile(
    code: &Code,
    dialect: Dialect,
    role: Role,
    options: &SandboxOptions,
    cancel: &Cancel,
) -> Result<Vec<u8>, LoadError> {
    let module = match code {
        Code::Runtime { store, blob, .. } => store.read_blob(*blob)?.into(),
        Code::Untrusted(bytes) => bytes.clone(),
    };
    let bounds = matches!(code, Code::Untrusted(_)).then(|| Bounds::for_size(module.len() as u64));
    let job = Job { dialect, role, threads: options.jobs, bounds };
    match &options.compile_helper {
        Some((program, args)) => in_child(program, args, job, &module, cancel),
        None => cancel.abandonable(move || in_this_process(job, &module))?,
    }
}

fn in_this_process(job: Job, module: &[u8]) -> Result<Vec<u8>, LoadError> {
    let cannot_start = || "cannot start the compiler";
    let class = Class { is_component: is_component(module), stack: Stack::Deep };
    let engine = Engine::new(&engine::config(class, job.dialect)).or_failed(cannot_start)?;
    let refuse =
        |reason: String| LoadError::Refused(format!("it is not a valid module: {}", text::one_line(&reason, 300)));
    let changed = job.dialect.extended.then(|| atomics::without_waits(module)).transpose().map_err(refuse)?;
    let module = changed.as_deref().unwrap_or(module);
    let threads = rayon::ThreadPoolBuilder::new().num_threads(job.threads).build().or_failed(cannot_start)?;
    let compiled = threads.install(|| {
        if class.is_component {
            return engine.precompile_component(module);
        }
        Module::validate(&engine, module)?;
        engine.precompile_module(&meter::add_meter(module, job.role)?)
    });
    compiled.map_err(|error| refuse(format!("{error:#}")))
}

fn in_child(program: &Path, args: &[String], job: Job, module: &[u8], cancel: &Cancel) -> Result<Vec<u8>, LoadError> {
    let failed = |error: io::Error| Error::machine(format!("cannot run the compiler {}: {error}", program.display()));
    // Files in place of pipes, so that neither side can block the other.
    let files = || -> io::Result<_> {
        let mut input = tempfile::tempfile()?;
        input.write_all(&[&serde_json::to_vec(&job)?[..], b"\n"].concat())?;
        input.write_all(module).and_then(|()| input.rewind())?;
        Ok((input, tempfile::tempfile()?))
    };
    let (input, mut output) = files().map_err(no_room)?;
    let mut command = Command::new(program);
    command.args(args).stdin(input).stdout(output.try_clone().map_err(failed)?).stderr(Stdio::null());
    let mut child = command.spawn().map_err(failed)?;
    let start = Instant::now();
    let status = loop {
        if let Some(status) = child.try_wait().map_err(failed)? {
            break status;
        }
        let mut waited = cancel.sleep(Duration::from_millis(1));
        if let Some(bounds) = job.bounds.filter(|bounds| start.elapsed() > bounds.wall_time()) {
            waited = Err(bounds.exceeded());
        }
        if let Err(error) = waited {
            child.kill().and_then(|()| child.wait()).map_err(failed)?;
            return Err(error.into());
        }
    };
    let mut answer = Vec::new();
    output.rewind().and_then(|()| output.read_to_end(&mut answer)).map_err(failed)?;
    match status.code() {
        Some(0) => Ok(answer),
        Some(code) if code == i32::from(REFUSED) => {
            Err(LoadError::Refused(String::from_utf8_lossy(&answer).into_owned()))
        }
        Some(code) if code == i32::from(CANNOT_WRITE) => {
            Err(no_room(io::Error::other("the compiler failed to")).into())
        }
        _ => {
            // Ctrl-C reaches the child as well, and may get there first.
            cancel.sleep(Duration::from_millis(100))?;
            let stopped = || Error::machine(format!("the compiler stopped ({status}); it may have run out of memory"));
            Err(job.bounds.filter(|_| status.code().is_none()).map_or_else(stopped, Bounds::exceeded).into())
        }
    }
}

/// Not a fault that the agent is told of and works around, since that would change the run's result.
fn no_room(cause: io::Error) -> Error {
    Error::failed(format!("cannot write a file in {}: {cause}", std::env::temp_dir().display()))
        .with_hint("free some disk space there, or name another folder in TMPDIR")
}

/// The whole work of a compile helper: see [`ExecutorOptions::compile_helper`](crate::ExecutorOptions::compile_helper).
///
/// Pass it the process's standard input and output, and exit with what it returns. It may limit the process's memory
/// and CPU time.
pub fn serve_compile_request(mut input: impl Read, mut output: impl Write) -> ExitCode {
    let mut serve = || {
        let mut request = Vec::new();
        input.read_to_end(&mut request).ok()?;
        let (header, module) = request.split_at(request.iter().position(|byte| *byte == b'\n')? + 1);
        let job: Job = serde_json::from_slice(header).ok()?;
        #[cfg(unix)]
        if let Some(Bounds { cpu_seconds, memory }) = job.bounds {
            use rustix::process::{Resource, Rlimit, setrlimit};
            for (resource, most) in [(Resource::Cpu, cpu_seconds), (Resource::Data, memory), (Resource::Core, 0)] {
                // This fails only if a lower limit is in force already.
                let _ = setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) });
            }
        }
        let (answer, code) = match in_this_process(job, module) {
            Ok(native) => (native, ExitCode::SUCCESS),
            Err(LoadError::Refused(reason)) => (reason.into_bytes(), ExitCode::from(REFUSED)),
            Err(LoadError::Host(_)) => return None,
        };
        Some(output.write_all(&answer).and_then(|()| output.flush()).map_or(CANNOT_WRITE.into(), |()| code))
    };
    serve().unwrap_or(ExitCode::FAILURE)
}
