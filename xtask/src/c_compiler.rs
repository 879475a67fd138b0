//! Provides clang to the build scripts of guests that are partly written in C.

use std::process::Command;

use anyhow::{Context, Result};

use crate::output_of;
use crate::toolchain::{home, sysroot};

const VERSION: &str = "23.1.3";

/// Sets the variables that the `cc` crate reads.
pub fn configure(cargo: &mut Command) -> Result<()> {
    let prefix = home()?.join(format!("clang-{VERSION}"));
    if !prefix.join("bin/llvm-ar").exists() {
        let mut install = Command::new("micromamba");
        install.args(["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"]).arg(&prefix);
        install.args(["clang", "llvm-tools"].map(|package| format!("{package}={VERSION}")));
        output_of(&mut install).context("guests in C need micromamba, to install clang")?;
    }
    // Without assertions, no path of the source reaches a module.
    let flags = format!("--no-default-config --sysroot={} -DNDEBUG", sysroot()?.display());
    cargo.env("CC_wasm32_wasip1", prefix.join("bin/clang")).env("AR_wasm32_wasip1", prefix.join("bin/llvm-ar"));
    cargo.env("CFLAGS_wasm32_wasip1", flags);
    Ok(())
}
