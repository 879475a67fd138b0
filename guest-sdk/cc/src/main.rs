//! `cc` and `c++` inside the sandbox. clang cannot start programs there, so this takes g++'s flags and runs the steps.

mod compile;
mod flags;
mod hints;
mod link;
mod setup;
mod sources;
mod step;

use std::path::Path;
use std::{env, fs, io};

use flags::{Goal, Job};

/// Where the set-up leaves headers, objects and precompiled headers.
const SUPPORT: &str = "/usr/forkflush";

/// Ends the program with this code, after this has been printed.
struct Failure {
    code: i32,
    message: String,
}

type Result<T> = std::result::Result<T, Failure>;

impl Failure {
    fn error(message: impl std::fmt::Display) -> Self {
        Self { code: 1, message: format!("cc: error: {message}\n") }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::error(error)
    }
}

fn main() {
    if let Err(Failure { code, message }) = run() {
        eprint!("{message}{}", hints::for_errors(&message));
        std::process::exit(code);
    }
}

fn run() -> Result<()> {
    let args: Vec<String> = env::args().collect();
    env::set_current_dir(env::var_os("PWD").unwrap_or_else(|| "/".into()))?;
    match args[0].rsplit('/').next().unwrap_or_default() {
        "make" | "cmake" => Err(Failure { code: 2, message: hints::NO_MAKE.into() }),
        step::SEALED_COMMAND => step::serve(&args[1..]),
        _ if args[1..] == ["--set-up-support"] => setup::run(),
        name => build(&Job::parse(name.ends_with("++"), &args[1..]).map_err(Failure::error)?),
    }
}

fn build(job: &Job) -> Result<()> {
    job.warnings.iter().for_each(|warning| eprintln!("cc: warning: {warning}"));
    if job.goal == Goal::Report {
        return compile::report(job);
    }
    let mut objects = Vec::new();
    for input in &job.inputs {
        let bytes = sources::read(&input.path)?;
        objects.push(if input.language.is_some() { compile::object(job, input, bytes)? } else { bytes });
    }
    if job.goal == Goal::Objects {
        let compiled = job.inputs.iter().zip(objects).filter(|(input, _)| input.language.is_some());
        for (input, object) in compiled {
            write(job.output.as_ref().unwrap_or(&format!("{}.o", input.stem())), &object)?;
        }
        return Ok(());
    }
    let output = job.output.as_deref().unwrap_or("a.out");
    write(output, &link::program(job, objects)?)?;
    Ok(guest_sdk::process::set_executable(&env::current_dir()?.join(output), true)?)
}

fn write(path: &str, bytes: &[u8]) -> Result<()> {
    fs::write(path, bytes).map_err(|error| Failure::error(format!("cannot write {path}: {error}")))
}

fn write_with_parents(path: &Path, bytes: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(path, bytes)
}
