//! Turns a module into native code. A helper process does that where there is one, since a process can be limited and
//! stopped.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use wasmtime::{Engine, Module};

use super::atomics;
use super::engine::{self, Dialect, EngineClass};
use super::meter::{self, Role};
use super::options::SandboxOptions;
use super::program::{Code, LoadError, is_component};
use super::stack::Stack;
use crate::common::units::Bytes;
use crate::common::{Cancel, Context, Error, Result, text};

/// The helper's exit code for a module that is not valid. The helper's output then says why.
const REFUSED: u8 = 3;
/// The helper's exit code when it cannot write its output.
const CANNOT_WRITE: u8 = 4;

/// The first line of the helper's input. The module follows it.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Job {
    dialect: Dialect,
    role: Role,
    threads: usize,
    /// A runtime is compiled without bounds.
    bounds: Option<Bounds>,
}

/// The limits on one compilation. They are several times what a module of its size takes, if a compiler made the
/// module.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Bounds {
    cpu_seconds: u64,
    memory: u64,
}

impl Bounds {
    fn for_size(bytes: u64) -> Self {
        Self { cpu_seconds: (15 + ((8 * bytes) >> 20)).min(400), memory: (2 << 30) + 32 * bytes }
    }

    /// Returns the limit on real time, which is for a busy machine or for one that cannot limit a process.
    fn wall_time(self) -> Duration {
        Duration::from_secs(60 + 4 * self.cpu_seconds)
    }

    #[cfg(unix)]
    fn limit_this_process(self) {
        use rustix::process::{Resource, Rlimit, setrlimit};

        for (resource, most) in [(Resource::Cpu, self.cpu_seconds), (Resource::Data, self.memory), (Resource::Core, 0)]
        {
            // This fails only if a lower limit is in force already.
            let _ = setrlimit(resource, Rlimit { current: Some(most), maximum: Some(most) });
        }
    }

    fn exceeded(self) -> Error {
        let seconds = self.cpu_seconds;
        let memory = Bytes(self.memory).rounded();
        Error::machine(format!("a module was refused at the compile limit of {seconds}s of CPU time and {memory}"))
            .with_hint("split its largest functions")
    }
}

/// Returns the native code of a module or a component, as wasmtime serialises it.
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
    let class = EngineClass { is_component: is_component(module), stack: Stack::Deep };
    let engine = Engine::new(&engine::config(class, job.dialect)).or_failed(cannot_start)?;
    let refuse =
        |reason: String| LoadError::Refused(format!("it is not a valid module: {}", text::one_line(&reason, 300)));
    let changed = if job.dialect.extended { Some(atomics::without_waits(module).map_err(refuse)?) } else { None };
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
    // Files are used in place of pipes, so that neither side can block the other.
    let input = request_file(job, module).map_err(no_room)?;
    let mut output = tempfile::tempfile().map_err(no_room)?;
    let mut command = Command::new(program);
    command.args(args).stdin(input).stdout(output.try_clone().map_err(failed)?).stderr(Stdio::null());
    let mut child = command.spawn().map_err(failed)?;
    let start = Instant::now();
    let status = loop {
        if let Some(status) = child.try_wait().map_err(failed)? {
            break status;
        }
        let mut waited = cancel.sleep(Duration::from_millis(1));
        if let Some(bounds) = job.bounds
            && start.elapsed() > bounds.wall_time()
        {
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
            let error = match (job.bounds, status.code()) {
                // A child that reaches one of its bounds is killed by a signal, and so has no exit code.
                (Some(bounds), None) => bounds.exceeded(),
                _ => Error::machine(format!("the compiler stopped ({status}); it may have run out of memory")),
            };
            Err(error.into())
        }
    }
}

/// Returns a temporary file that holds the helper's whole input.
fn request_file(job: Job, module: &[u8]) -> io::Result<File> {
    let mut file = tempfile::tempfile()?;
    file.write_all(&[&serde_json::to_vec(&job)?[..], b"\n"].concat())?;
    file.write_all(module)?;
    file.rewind()?;
    Ok(file)
}

/// Returns the error for a temporary file that cannot be written. The error is no fault of the machine, which the agent
/// would be told of and work around, since that would change the run's result.
fn no_room(cause: io::Error) -> Error {
    Error::failed(format!("cannot write a file in {}: {cause}", std::env::temp_dir().display()))
        .with_hint("free some disk space there, or name another folder in TMPDIR")
}

/// The whole work of a compile helper: see [`ExecutorOptions::compile_helper`](crate::ExecutorOptions::compile_helper).
///
/// Pass it the process's standard input and output, and exit with what it returns. It may limit the process's memory
/// and CPU time.
pub fn serve_compile_request(mut input: impl Read, mut output: impl Write) -> ExitCode {
    let mut request = Vec::new();
    if input.read_to_end(&mut request).is_err() {
        return ExitCode::FAILURE;
    }
    let Some((job, module)) = parse_request(&request) else { return ExitCode::FAILURE };
    #[cfg(unix)]
    if let Some(bounds) = job.bounds {
        bounds.limit_this_process();
    }
    let (answer, code) = match in_this_process(job, module) {
        Ok(native) => (native, ExitCode::SUCCESS),
        Err(LoadError::Refused(reason)) => (reason.into_bytes(), ExitCode::from(REFUSED)),
        Err(LoadError::Host(_)) => return ExitCode::FAILURE,
    };
    match output.write_all(&answer).and_then(|()| output.flush()) {
        Ok(()) => code,
        Err(_) => ExitCode::from(CANNOT_WRITE),
    }
}

/// Splits the helper's input into the job and the module.
fn parse_request(request: &[u8]) -> Option<(Job, &[u8])> {
    let line_end = request.iter().position(|byte| *byte == b'\n')?;
    let (header, module) = request.split_at(line_end + 1);
    Some((serde_json::from_slice(header).ok()?, module))
}
