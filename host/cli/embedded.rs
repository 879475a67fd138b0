//! The command line as a part of another program: Python, whose own file is not `forkflush`.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::args::Global;
use super::session::Session;
use crate::common::Result;
use crate::executor::Executor;
use crate::store::Store;

/// How to start `forkflush` again.
pub(crate) struct Launchers {
    /// One file, since agent programs take the name of an MCP server's program.
    pub command: PathBuf,
    /// A program and its arguments.
    pub compile_helper: Option<(PathBuf, Vec<String>)>,
}

/// It is empty in the `forkflush` program itself.
pub(crate) static LAUNCHERS: OnceLock<Launchers> = OnceLock::new();

/// The file that another process runs to start `forkflush`.
pub(crate) fn own_program() -> PathBuf {
    if let Some(launchers) = LAUNCHERS.get() {
        return launchers.command.clone();
    }
    // This outlasts an upgrade that replaces the program's file.
    let running = Path::new("/proc").join(std::process::id().to_string()).join("exe");
    env::current_exe().ok().filter(|path| path.exists()).unwrap_or(running)
}

pub(super) fn compile_helper() -> Option<(PathBuf, Vec<&'static str>)> {
    if let Some(launchers) = LAUNCHERS.get() {
        let (program, args) = launchers.compile_helper.as_ref()?;
        return Some((program.clone(), args.iter().map(String::as_str).collect()));
    }
    // On Linux this still names the running program after an upgrade has replaced its file.
    let running = Some(PathBuf::from("/proc/self/exe")).filter(|path| path.exists());
    Some((running.or_else(|| env::current_exe().ok())?, vec!["compile-module"]))
}

/// Opens a store and its executor as a command does: with the same cache folder, and the same notes on slow work.
pub(crate) fn open(store: &Path) -> Result<(Store, Executor)> {
    let session = Session::new(Global { store: store.into(), jobs: None });
    let store = session.store()?;
    let executor = session.executor(&store)?;
    Ok((store, executor))
}
