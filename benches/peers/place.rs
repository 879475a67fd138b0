//! Provides a temporary folder to work in, and the ways to run programs there.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use forkflush::{Execution, Executor, ExecutorOptions, Request, Store, TreeId, Workspace};
use tempfile::TempDir;

use crate::{COMPILE, Result};

/// A temporary working folder, with a store and an executor.
pub struct Place {
    pub store: Store,
    pub empty: TreeId,
    pub executor: Executor,
    folder: TempDir,
}

/// Returns a path under cargo's target folder, for files that later runs reuse.
pub fn kept(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

fn cache() -> PathBuf {
    std::env::var_os("FORKFLUSH_CACHE").map_or_else(|| kept("cache"), PathBuf::from)
}

pub fn executor_options() -> Result<ExecutorOptions> {
    Ok(ExecutorOptions::new(cache()).compile_helper(std::env::current_exe()?, &[COMPILE]))
}

/// Runs a command to success, and returns its stdout.
pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output().map_err(|error| format!("cannot run {command:?}: {error}"))?;
    if !output.status.success() {
        return Err(format!("{command:?} failed: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

impl Place {
    pub fn new() -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let store = Store::open(folder.path().join("store"))?;
        let (empty, executor) = (store.import(folder.path())?, Executor::new(&store, executor_options()?)?);
        Ok(Self { store, empty, executor, folder })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> Result<()> {
        fs::create_dir_all(self.path(name).with_file_name(""))?;
        Ok(fs::write(self.path(name), content)?)
    }

    pub fn snapshot_with(&self, name: &str, content: &str) -> Result<TreeId> {
        let mut files = Workspace::fork(&self.store, self.empty)?;
        files.write(name, content)?;
        Ok(files.snapshot()?)
    }

    pub fn run(&self, request: &Request) -> Result<Execution> {
        let ran = self.executor.run(request)?;
        let failure = || format!("{}{:?}", String::from_utf8_lossy(&ran.stderr), ran.notice).into();
        if ran.exit_code == 0 { Ok(ran) } else { Err(failure()) }
    }

    /// A command that runs in the working folder. `line` is split at spaces into its arguments.
    pub fn command(&self, program: impl AsRef<OsStr>, line: &str) -> Command {
        let mut command = Command::new(program);
        command.args(line.split_whitespace()).current_dir(self.folder.path()).stdin(Stdio::null());
        command
    }

    pub fn native(&self, program: impl AsRef<OsStr>, line: &str) -> Result<()> {
        output(&mut self.command(program, line)).map(drop)
    }

    pub fn forkflush(&self, line: &str) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_forkflush"), line);
        command.env("FORKFLUSH_CACHE", cache());
        command
    }

    /// The path of the system's Python itself, and not of a version manager's launcher.
    pub fn python(&self) -> Result<String> {
        output(self.command("python3", "-c").arg("import sys; print(sys.executable, end='')"))
    }
}
