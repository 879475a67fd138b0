//! What every tool needs before it can use paths as on Linux. A tool also has `link.rs` as its build script.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{env, io};

#[cfg(target_os = "wasi")]
mod libc_wrappers;

static HAS_NO_DIRECTORY: AtomicBool = AtomicBool::new(false);

/// WASI has no working directory to inherit, so the sandbox names it in `PWD`. If it is gone, relative paths fail.
pub fn enter_working_directory() {
    if let Some(directory) = env::var_os("PWD") {
        HAS_NO_DIRECTORY.store(env::set_current_dir(directory).is_err(), Ordering::Relaxed);
    }
}

/// For a program that may leave a directory which is gone.
pub fn change_directory(absolute_path: &Path) -> io::Result<()> {
    env::set_current_dir(absolute_path)?;
    HAS_NO_DIRECTORY.store(false, Ordering::Relaxed);
    Ok(())
}
