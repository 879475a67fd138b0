//! Packs the JavaScript library with `pack.js`, from the Node.js and the Sucrase that `cargo xtask guests` provides.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

#[path = "../start/link.rs"]
mod start;

fn main() -> io::Result<()> {
    start::main();
    println!("cargo::rerun-if-changed=pack.js");
    println!("cargo::rerun-if-env-changed=NODE_PROGRAM");
    println!("cargo::rerun-if-env-changed=SUCRASE_DIR");
    watch(Path::new("js"))?;
    let packed = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR")).join("library");
    let (Some(node), Some(sucrase)) = (env::var_os("NODE_PROGRAM"), env::var_os("SUCRASE_DIR")) else {
        // Without the library, the Rust code can still be checked.
        return fs::write(packed, "");
    };
    let status = Command::new(node).args(["--no-deprecation", "pack.js"]).arg(sucrase).arg(packed).status()?;
    if status.success() { Ok(()) } else { Err(io::Error::other("pack.js failed")) }
}

/// Names each file, so that `modules.lock` records it among the module's sources.
fn watch(path: &Path) -> io::Result<()> {
    println!("cargo::rerun-if-changed={}", path.display());
    if path.is_dir() {
        for entry in fs::read_dir(path)? {
            watch(&entry?.path())?;
        }
    }
    Ok(())
}
