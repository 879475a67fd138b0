//! One run of clang or the linker. Where all its inputs are known, it runs sealed, so that the sandbox can cache it.

use std::io::{self, Read, Write};
use std::path::{Component, Path, PathBuf};
use std::{env, fs};

use guest_sdk::process::Command;

use crate::{Failure, Result, write_with_parents};

/// This program again, but seeing only the runtimes, and an empty `/workspace` and `/tmp`.
pub const SEALED_COMMAND: &str = "cc-sealed";
pub const SCRATCH: &str = "/tmp/.cc";
pub const OUTPUT: &str = "/tmp/.cc/output";

#[derive(Clone, Default)]
pub struct Step {
    /// They must name [`OUTPUT`] as the file to write.
    pub args: Vec<String>,
    /// Inputs that are not files yet, with the paths below [`SCRATCH`] that the arguments give them.
    pub made: Vec<(PathBuf, Vec<u8>)>,
    /// Every other file that it reads, apart from the runtime's own, if those are known.
    pub reads: Option<Vec<PathBuf>>,
}

impl Step {
    /// Returns what it wrote.
    pub fn run(&self) -> Result<Vec<u8>> {
        match self.bundle() {
            Some(bundle) => run(SEALED_COMMAND, &self.args, &bundle),
            None => run_here(&self.args, self.made.iter().map(|(path, bytes)| (&**path, &**bytes))),
        }
    }

    /// The directory, and then each file's path and bytes, each behind its length.
    fn bundle(&self) -> Option<Vec<u8>> {
        let here = env::current_dir().ok()?;
        let mut bundle = Vec::new();
        let mut add = |bytes: &[u8]| bundle.extend([&(bytes.len() as u32).to_le_bytes(), bytes].concat());
        add(sealed_path(&here)?.as_bytes());
        for path in self.reads.as_ref()? {
            add(sealed_path(&here.join(path))?.as_bytes());
            add(&fs::read(path).ok()?);
        }
        for (path, bytes) in &self.made {
            add(path.to_str()?.as_bytes());
            add(bytes);
        }
        Some(bundle)
    }
}

/// Nothing, unless a sealed step can have a file at the same path.
fn sealed_path(path: &Path) -> Option<&str> {
    let is_plain = !path.components().any(|part| part == Component::ParentDir);
    path.to_str().filter(|_| is_plain && (path.starts_with("/workspace") || path.starts_with("/tmp")))
}

/// The sealed side: unpacks the bundle, runs the step and prints what it wrote.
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
    fs::create_dir_all(here)?;
    env::set_current_dir(here)?;
    let files = std::iter::from_fn(|| path(parts.next()).zip(parts.next()));
    match run_here(args, files) {
        Ok(product) => Ok(io::stdout().write_all(&product).and_then(|()| io::stdout().flush())?),
        // The caller adds the hints.
        Err(Failure { code, message }) => {
            eprint!("{message}");
            std::process::exit(code)
        }
    }
}

fn run_here<'a>(args: &[String], mut files: impl Iterator<Item = (&'a Path, &'a [u8])>) -> Result<Vec<u8>> {
    fs::create_dir_all(SCRATCH)?;
    files.try_for_each(|(path, bytes)| write_with_parents(path, bytes))?;
    let product = llvm(args, &[]).and_then(|_| Ok(fs::read(OUTPUT)?));
    fs::remove_dir_all(SCRATCH)?;
    product
}

/// Returns what it printed on stdout.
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
