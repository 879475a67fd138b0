//! `cc` and `c++` in the sandbox. clang cannot start programs there, so this takes g++'s flags and runs each step.

mod compile;
mod features;
mod flags;
mod hints;
mod link;
mod precompiled;
mod scratch;
mod setup;
mod sources;
mod step;

use std::io::Write;
use std::path::Path;
use std::{env, fs, io};

use features::Features;
use flags::{Goal, Input, Job};
use scratch::Scratch;

/// The folder into which `setup` writes headers.
const INCLUDE_DIR: &str = "/usr/forkflush/include";

/// An error that ends the program: `message` is printed, and `code` is the exit code.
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
        "cmake" => Err(Failure { code: 2, message: hints::NO_CMAKE.into() }),
        name @ ("ar" | "ranlib") => {
            let printed = step::llvm(&[&[name.to_owned()], &args[1..]].concat(), &[])?;
            Ok(io::stdout().write_all(&printed).and_then(|()| io::stdout().flush())?)
        }
        step::SEALED_COMMAND => step::serve(&args[1..]),
        name if name.starts_with(precompiled::MOUNT_COMMAND) => Ok(()),
        _ if args[1..] == ["--set-up-headers"] => setup::run(),
        _ if args.len() == 3 && args[1] == "--precompile-library" => precompiled::make(&args[2]),
        name => {
            let job = Job::parse(name.ends_with("++"), &args[1..]).map_err(Failure::error)?;
            let scratch = Scratch::create()?;
            let built = build(&job, &scratch);
            built.and(scratch.remove().map_err(Failure::from))
        }
    }
}

fn build(job: &Job, scratch: &Scratch) -> Result<()> {
    job.warnings.iter().for_each(|warning| eprintln!("cc: warning: {warning}"));
    let sources = || job.inputs.iter().filter(|input| input.language.is_some());
    match job.goal {
        Goal::Report => compile::report(job),
        Goal::Objects => sources().try_for_each(|input| {
            compile::run(job, Features::All, scratch, input, &scratch.output(), None)?;
            compile::write_dependencies(job, input)?;
            deliver(scratch, job.output.as_ref().unwrap_or(&format!("{}.o", input.stem())))
        }),
        Goal::Program => {
            match build_program(job, Features::needed_by(job), scratch) {
                // The search of the sources misses a name such as `thread` if a macro puts it together.
                Err(failure) if link::misses_threads(&failure) => build_program(job, Features::All, scratch)?,
                built => built?,
            }
            sources().try_for_each(|input| compile::write_dependencies(job, input))?;
            let output = job.output.as_deref().unwrap_or("a.out");
            deliver(scratch, output)?;
            Ok(guest_sdk::process::set_executable(&env::current_dir()?.join(output), true)?)
        }
    }
}

fn build_program(job: &Job, features: Features, scratch: &Scratch) -> Result<()> {
    let object_of = |(number, input): (usize, &Input)| match input.language {
        Some(_) => scratch.file(&format!("{number}-{}.o", input.stem())),
        None => input.path.clone(),
    };
    let objects: Vec<_> = (1..).zip(&job.inputs).map(object_of).collect();
    let mut link = link::step(job, features, scratch, &objects);
    // An object spells out its arrays' zeros and may be huge, so a lone source is compiled and linked in one step.
    if let [input @ Input { language: Some(_), .. }] = &job.inputs[..] {
        return compile::run(job, features, scratch, input, &objects[0], Some(&link));
    }
    for (input, object) in job.inputs.iter().zip(&objects).filter(|(input, _)| input.language.is_some()) {
        compile::run(job, features, scratch, input, &scratch.output(), None)?;
        deliver(scratch, object)?;
    }
    link.reads = link.reads.map(|_| objects.into_iter().map(Into::into).collect());
    link.run(scratch)
}

/// Moves the output of the last step to `path`.
fn deliver(scratch: &Scratch, path: &str) -> Result<()> {
    let product = scratch.output();
    let is_plain_file = fs::symlink_metadata(path).map_or(true, |found| found.is_file());
    let copy = || fs::read(&product).and_then(|bytes| fs::write(path, bytes));
    let moved = if is_plain_file { fs::rename(&product, path) } else { copy() };
    moved.map_err(|error| Failure::error(format!("cannot write {path}: {error}")))
}

fn write_with_parents(path: &Path, bytes: &[u8]) -> io::Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(path, bytes)
}
