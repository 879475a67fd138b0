//! How to start `forkflush` again as another process. Inside Python, the running program is not `forkflush`.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// How to start `forkflush` again.
pub(crate) struct Launchers {
    /// The command, as one file without arguments, since agent programs take only the name of an MCP server's program.
    pub command: PathBuf,
    /// The program that compiles untrusted modules, and its arguments.
    pub compile_helper: Option<(PathBuf, Vec<String>)>,
}

/// The launchers that Python has set. This stays empty in the `forkflush` program itself.
pub(crate) static LAUNCHERS: OnceLock<Launchers> = OnceLock::new();

/// The file that another process runs to start `forkflush`.
pub(super) fn own_program() -> PathBuf {
    if let Some(launchers) = LAUNCHERS.get() {
        return launchers.command.clone();
    }
    // This path still works after an upgrade has replaced the program's file.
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
