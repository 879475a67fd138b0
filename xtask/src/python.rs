//! Builds the extension that the host links into CPython's module.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use crate::toolchain::{TARGET, home, sysroot};
use crate::{c_compiler, output_of, repository};

pub const DIR: &str = "guest-sdk/python";
const SHARED_HEADER: &str = "guest-sdk/cc/support/lib/posix/imports.h";
/// The CPython whose headers are used. They describe the same public structures as those of the runtime's 3.15.0.
const HEADERS_VERSION: &str = "3.15.1";
/// The stack size to link with. CPython's stack ends at 16 MiB, and the extension's variables take its top 64 KiB.
const STACK_BYTES: u32 = (16 << 20) - (64 << 10);
/// The index of the extension's first function, which is past the end of CPython's own table of functions.
const TABLE_BASE: u32 = 48_000;

/// Returns the module, and the repository's files that went into it.
pub fn build() -> Result<(Vec<u8>, BTreeSet<String>)> {
    let mut sources = BTreeSet::from([SHARED_HEADER.to_owned()]);
    for entry in fs::read_dir(repository().join(DIR))? {
        sources.insert(format!("{DIR}/{}", entry?.file_name().display()));
    }
    let scratch = home()?.join("python-extension");
    fs::create_dir_all(&scratch)?;
    let (clang, headers, sysroot) = (c_compiler::tool("clang")?, headers()?, sysroot()?);
    let mut objects = Vec::new();
    for source in sources.iter().filter(|source| source.ends_with(".c")) {
        let object = scratch.join(format!("{}.o", objects.len()));
        let mut compile = Command::new(&clang);
        compile.args(["--no-default-config", "-O2", "-Wall", "-Werror", "-DNDEBUG", "-c", source]);
        // Without this flag, the linker adds a start function that zeroes the extension's variables, and each thread
        // would run that function.
        compile.arg("-fno-zero-initialized-in-bss");
        compile.arg(format!("--target={TARGET}")).arg("--sysroot").arg(&sysroot).arg("-isystem").arg(&headers);
        output_of(compile.arg("-o").arg(&object).current_dir(repository()))?;
        objects.push(object);
    }
    let module = scratch.join("extension.wasm");
    let mut link = Command::new(linker()?);
    link.args(["-flavor", "wasm", "--no-entry", "--import-memory", "--import-table", "--import-undefined"]);
    link.args(["--stack-first", "-z"]).arg(format!("stack-size={STACK_BYTES}"));
    output_of(link.arg(format!("--table-base={TABLE_BASE}")).args(objects).arg("-o").arg(&module))?;
    Ok((fs::read(module)?, sources))
}

fn headers() -> Result<PathBuf> {
    let prefix = home()?.join(format!("python-{HEADERS_VERSION}"));
    let headers = prefix.join("include/python3.15");
    if !headers.is_dir() {
        let mut install = Command::new("micromamba");
        install.args(["create", "--yes", "--quiet", "--no-deps", "--channel", "conda-forge", "--prefix"]).arg(&prefix);
        output_of(install.arg(format!("python={HEADERS_VERSION}=*_cp315")))
            .context("Python's extension needs micromamba, to install CPython's headers")?;
    }
    Ok(headers)
}

/// Returns the path of the linker that comes with Rust.
pub fn linker() -> Result<PathBuf> {
    let libraries = output_of(Command::new("rustc").args(["--print", "target-libdir"]))?;
    Ok(PathBuf::from(libraries).with_file_name("bin").join("rust-lld"))
}
