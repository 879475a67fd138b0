//! Runs clang and the linker. A step whose inputs are all known is sealed (run in isolation), so it can be cached.

use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::{env, fs};

use guest_sdk::process::Command;

use crate::scratch::Scratch;
use crate::{Failure, Result, link, precompiled, write_with_parents};

/// The command that runs this program again, seeing only the runtimes and an empty `/workspace` and `/tmp`.
pub const SEALED_COMMAND: &str = "cc-sealed";

/// The most bytes that are copied into or out of a sealed step. Copying takes several times the size in memory.
const MAX_SEALED_BYTES: u64 = 16 << 20;
const TOO_LARGE_EXIT: i32 = 99;
/// The separator between two commands in the sealed program's arguments.
const THEN: &str = "--then";

#[derive(Clone)]
pub struct Step {
    /// The commands, each `llvm`'s arguments or a precompiled header's mount. The last must write [`Scratch::output`].
    pub commands: Vec<Vec<String>>,
    /// Every file that the commands read, apart from the runtime's own, or `None` if the files are not known.
    pub reads: Option<Vec<PathBuf>>,
}

impl Step {
    pub fn run(&self, scratch: &Scratch) -> Result<()> {
        let sealed_args = Vec::from_iter(self.commands.join(&THEN.to_owned()).iter().map(|arg| scratch.as_sealed(arg)));
        match self.bundle(scratch).map(|bundle| run(SEALED_COMMAND, &sealed_args, &bundle)) {
            None | Some(Err(Failure { code: TOO_LARGE_EXIT, .. })) => {
                self.commands.iter().try_for_each(|args| run_command(args))
            }
            Some(product) => Ok(fs::write(scratch.output(), product?)?),
        }
    }

    /// Packs the directory, then each file's path and bytes, all length-prefixed. `None` if the step cannot be sealed.
    fn bundle(&self, scratch: &Scratch) -> Option<Vec<u8>> {
        let (here, reads) = (env::current_dir().ok()?, self.reads.as_ref()?);
        let size: Option<u64> = reads.iter().map(|path| fs::metadata(path).ok().map(|found| found.len())).sum();
        size.filter(|size| *size <= MAX_SEALED_BYTES)?;
        let mut bundle = Vec::new();
        let mut add = |bytes: &[u8]| bundle.extend([&(bytes.len() as u32).to_le_bytes(), bytes].concat());
        add(sealed_path(&here)?.as_bytes());
        for path in reads {
            add(scratch.as_sealed(sealed_path(&here.join(path))?).as_bytes());
            add(&fs::read(path).ok()?);
        }
        Some(bundle)
    }
}

/// Returns the path as text, if a sealed step can have a file at that same path.
fn sealed_path(path: &Path) -> Option<&str> {
    let is_plain = !path.components().any(|part| part == Component::ParentDir);
    if is_plain && (path.starts_with("/workspace") || path.starts_with("/tmp")) { path.to_str() } else { None }
}

/// Runs inside the sealed command: unpacks the bundle from stdin, runs the step and prints its output file.
pub fn serve(args: &[String]) -> Result<()> {
    let mut bundle = Vec::new();
    io::stdin().read_to_end(&mut bundle)?;
    let mut rest = &bundle[..];
    let mut parts = std::iter::from_fn(|| {
        let length = u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?);
        rest.split_off(..length as usize)
    });
    fn path(bytes: Option<&[u8]>) -> Option<&Path> {
        str::from_utf8(bytes?).ok().map(Path::new)
    }
    let here = path(parts.next()).ok_or_else(|| Failure::error("this command is a part of cc; run that"))?;
    let output = Scratch::create_sealed()?.output();
    fs::create_dir_all(here)?;
    env::set_current_dir(here)?;
    while let Some((path, bytes)) = path(parts.next()).zip(parts.next()) {
        write_with_parents(path, bytes)?;
    }
    if let Err(Failure { code, message }) = args.split(|arg| arg == THEN).try_for_each(run_command) {
        // The caller adds the hints.
        eprint!("{message}");
        std::process::exit(code);
    }
    if fs::metadata(&output)?.len() > MAX_SEALED_BYTES {
        std::process::exit(TOO_LARGE_EXIT);
    }
    Ok(io::stdout().write_all(&fs::read(&output)?).and_then(|()| io::stdout().flush())?)
}

fn run_command(args: &[String]) -> Result<()> {
    match args.first().map(String::as_str) {
        Some(link::LINKER) => link::run(args),
        Some(name) if name.starts_with(precompiled::MOUNT_COMMAND) => run(name, &[], &[]).map(drop),
        _ => llvm(args, &[]).map(drop),
    }
}

/// Runs `llvm`, and returns what it printed on stdout.
pub fn llvm(args: &[String], stdin: &[u8]) -> Result<Vec<u8>> {
    run("llvm", args, stdin)
}

fn run(program: &str, args: &[String], stdin: &[u8]) -> Result<Vec<u8>> {
    let command = Command::new(program).current_dir(&env::current_dir()?.to_string_lossy()).stdin(stdin);
    let output = args.iter().fold(command, |command, arg| command.arg(arg)).output()?;
    let message = String::from_utf8_lossy(&output.stderr).into_owned();
    if output.exit_code != 0 {
        return Err(Failure { code: output.exit_code, message });
    }
    eprint!("{message}");
    Ok(output.stdout)
}
