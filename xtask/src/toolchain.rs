//! Finds a way to compile Rust for WASI, with or without `rustup target add`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use crate::{output_of, repository, target_dir};

pub const TARGET: &str = "wasm32-wasip1";
const LIBC_PACKAGE: &str = "@yowasp/clang@21.1.4-3";
const LIBC_SHA256: &str = "9c082ea5cac9489966adbe381529bf13bde18646126e98b8b089d83f57fe5e27";
const FALLBACK_HINT: &str = "run `rustup target add wasm32-wasip1`, or install micromamba and npm";

pub enum Toolchain {
    InstalledTarget,
    /// The standard library is compiled from source and linked against clang's wasi-libc.
    BuildStd {
        library: PathBuf,
        libc: PathBuf,
    },
}

impl Toolchain {
    pub fn find() -> Result<Self> {
        let libdir = output_of(Command::new("rustc").args(["--print", "target-libdir", "--target", TARGET]))?;
        if Path::new(&libdir).is_dir() {
            return Ok(Self::InstalledTarget);
        }
        let library = standard_library(&home()?).context(FALLBACK_HINT)?;
        Ok(Self::BuildStd { library, libc: sysroot().context(FALLBACK_HINT)?.join("lib").join(TARGET) })
    }

    /// Sets the target and the compiler's flags on a cargo command.
    ///
    /// Source paths are remapped, because panic messages hold them and must not tell where a module was built.
    /// The flags are the same for every guest, since cargo builds everything again when they change.
    pub fn configure(&self, cargo: &mut Command) -> Result<()> {
        let mut flags = vec![remap(repository(), "forkflush"), remap(&home()?.join("edited"), "edited")];
        for registry in fs::read_dir(cargo_home()?.join("registry/src"))? {
            flags.push(remap(&registry?.path(), "crates"));
        }
        if let Self::BuildStd { library, libc } = self {
            cargo.env("RUSTC_BOOTSTRAP", "1").env("__CARGO_TESTS_ONLY_SRC_ROOT", library);
            cargo.arg("-Zbuild-std=std,panic_abort");
            flags.push(remap(library, "library"));
            flags.push(format!("-L{}", libc.display()));
            flags.push("-Clink-self-contained=no".into());
            flags.push(format!("-Clink-arg={}", libc.join("crt1-command.o").display()));
        }
        // The default of 1 MiB is too little for the shell's recursive interpreter.
        flags.push("-Clink-arg=-zstack-size=4194304".into());
        cargo.args(["--target", TARGET]).env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
        Ok(())
    }
}

/// Where downloaded compilers and libraries are kept.
pub fn home() -> Result<PathBuf> {
    let home = target_dir().join("guest-toolchain");
    fs::create_dir_all(&home)?;
    Ok(home.canonicalize()?)
}

fn remap(from: &Path, to: &str) -> String {
    format!("--remap-path-prefix={}={to}", from.display())
}

pub fn cargo_home() -> Result<PathBuf> {
    let default = || Some(std::env::home_dir()?.join(".cargo"));
    std::env::var_os("CARGO_HOME").map(PathBuf::from).or_else(default).context("set CARGO_HOME")
}

fn standard_library(home: &Path) -> Result<PathBuf> {
    let version = output_of(Command::new("rustc").arg("--version"))?;
    let version = version.split(' ').nth(1).context("`rustc --version` names no version")?;
    let prefix = home.join(format!("rust-src-{version}"));
    let library = prefix.join("lib/rustlib/src/rust/library");
    if !library.is_dir() {
        let mut install = Command::new("micromamba");
        install.args(["create", "--yes", "--quiet", "--no-deps", "--channel", "conda-forge", "--prefix"]);
        output_of(install.arg(&prefix).arg(format!("rust-src={version}")))?;
    }
    Ok(library)
}

/// Returns the folder with wasi-libc's `include` and `lib`, and downloads them first if need be.
pub fn sysroot() -> Result<PathBuf> {
    let home = &home()?;
    if !home.join("lib").join(TARGET).is_dir() {
        let archive = npm_archive(LIBC_PACKAGE, LIBC_SHA256, home)?;
        let resources = "package/gen/llvm-resources.tar";
        output_of(Command::new("tar").args(["-xzf", &archive, resources]).current_dir(home))?;
        output_of(Command::new("tar").args(["-xf", resources]).current_dir(home))?;
    }
    Ok(home.clone())
}

/// Downloads a package into a folder, checks it, and returns the name of its file.
pub fn npm_archive(package: &str, sha256: &str, dir: &Path) -> Result<String> {
    let archive = output_of(Command::new("npm").args(["pack", "--silent", package]).current_dir(dir))?;
    let digest = format!("{:x}", Sha256::digest(fs::read(dir.join(&archive))?));
    ensure!(digest == sha256, "{archive} has the hash {digest}, not {sha256}");
    Ok(archive)
}
