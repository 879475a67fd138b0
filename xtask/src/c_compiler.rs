//! Provides clang to the build scripts of guests that are partly written in C.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::output_of;
use crate::toolchain::{home, sysroot};

const MAJOR: &str = "22";
const VERSION: &str = "22.1.0";

/// Returns the path of one of LLVM's programs, and installs LLVM first if need be.
pub fn tool(name: &str) -> Result<PathBuf> {
    let prefix = home()?.join(format!("clang-{VERSION}"));
    let path = prefix.join(format!("bin/{name}-{MAJOR}"));
    if !path.exists() {
        let mut install = Command::new("micromamba");
        install.args(["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"]).arg(&prefix);
        // The packages without a number in their name would add a toolchain for the host.
        install.args(["clang", "llvm-tools"].map(|package| format!("{package}-{MAJOR}={VERSION}")));
        output_of(&mut install).context("guests in C need micromamba, to install clang")?;
    }
    Ok(path)
}

/// Sets the variables that the `cc` crate reads.
pub fn configure(cargo: &mut Command) -> Result<()> {
    let (clang, ar) = (tool("clang")?, tool("llvm-ar")?);
    // Without assertions, no path of the source reaches a module.
    let flags = format!("--no-default-config --sysroot={} -DNDEBUG", sysroot()?.display());
    cargo.env("CC_wasm32_wasip1", clang).env("AR_wasm32_wasip1", ar).env("CFLAGS_wasm32_wasip1", flags);
    Ok(())
}
