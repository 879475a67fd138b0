//! `cargo xtask guests` rebuilds the WebAssembly modules that are committed to this repository.
//! `cargo xtask cores` chooses the functions of a runtime that are compiled before its first use.
//! `cargo xtask notices` gathers the notices that a wheel must carry.

mod build;
mod c_compiler;
mod cc_support;
mod cores;
mod cpp_library;
mod edits;
mod node_library;
mod notices;
mod python;
mod python_kernels;
mod record;
mod toolchain;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

const USAGE: &str = "usage: cargo xtask guests [all | NAME] [--into DIR]
NAME is a module, such as `git`, or a folder of guest-sdk, such as `scorers`.
Without an argument, rebuilds the modules whose sources have changed. With --into, leaves the repository as it is.

usage: cargo xtask cores PROGRAM [clang | python]
Trains with PROGRAM, a build of forkflush, and writes which functions of a runtime are compiled at once.

usage: cargo xtask notices
Writes the notices of the crates in the Python package to LICENSE-CRATES, which a wheel then includes.";

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let args: Vec<&str> = args.iter().map(String::as_str).collect();
    if args == ["notices"] {
        return notices::write_for_wheel();
    }
    if let ["cores", program, named @ ..] = &args[..] {
        let runtimes = if named.is_empty() { &cores::RUNTIMES[..] } else { named };
        let program = std::path::absolute(program)?;
        return runtimes.iter().try_for_each(|runtime| cores::choose(&program, runtime));
    }
    let (args, output_dir) = match &args[..] {
        [args @ .., "--into", dir] => (args, Some(Path::new(dir))),
        args => (args, None),
    };
    let mut record = record::Record::read()?;
    let mut guests = build::guests()?;
    match args[..] {
        ["guests"] => guests.retain(|guest| record.stale_reason(guest).is_some()),
        ["guests", "all"] => {}
        ["guests", name] => {
            guests.retain(|guest| guest.group() == name || guest.binary == name);
            ensure!(!guests.is_empty(), USAGE);
        }
        _ => bail!(USAGE),
    }
    if guests.is_empty() {
        eprintln!("every guest is up to date");
        return Ok(());
    }
    let toolchain = toolchain::Toolchain::find()?;
    for guest in &guests {
        let sources = guest.build(&toolchain, output_dir.unwrap_or(repository()))?;
        if output_dir.is_none() {
            record.update(guest, &sources)?;
        }
        eprintln!("wrote {}", guest.module);
    }
    Ok(())
}

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask lies inside the repository")
}

fn target_dir() -> PathBuf {
    repository().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or_else(|| "target".into()))
}

fn cargo() -> Command {
    let mut command = Command::new(env!("CARGO"));
    command.current_dir(repository());
    command
}

/// Runs a command to success and returns its stdout.
fn output_of(command: &mut Command) -> Result<String> {
    let program = command.get_program().display().to_string();
    let output =
        command.stderr(std::process::Stdio::inherit()).output().with_context(|| format!("cannot run `{program}`"))?;
    ensure!(output.status.success(), "`{program}` failed");
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}
