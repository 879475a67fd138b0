//! Builds the kernels that the host links into CPython's module, in the place of some functions of numpy and OpenBLAS.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use anyhow::Result;

use crate::python::linker;
use crate::toolchain::{TARGET, home};
use crate::{c_compiler, output_of, repository};

pub const DIR: &str = "guest-sdk/python-kernels";
const FLAGS: [&[&str]; 4] = [
    &["--no-default-config", "-std=gnu23", "-ffreestanding", "-O2", "-Wall", "-Werror"],
    // Every product is rounded, as in the originals.
    &["-msimd128", "-ffp-contract=off"],
    // The sources vectorise and unroll by hand, so the compiler must do neither.
    &["-fno-vectorize", "-fno-slp-vectorize", "-fno-unroll-loops"],
    // Strength reduction turns the constant offsets of loads into additions of their own.
    &["-mllvm", "-disable-lsr"],
];

/// Returns the module, and the repository's files that went into it.
pub fn build() -> Result<(Vec<u8>, BTreeSet<String>)> {
    let mut sources = BTreeSet::new();
    for entry in fs::read_dir(repository().join(DIR))? {
        sources.insert(format!("{DIR}/{}", entry?.file_name().display()));
    }
    let scratch = home()?.join("python-kernels");
    fs::create_dir_all(&scratch)?;
    let clang = c_compiler::tool("clang")?;
    let mut objects = Vec::new();
    for source in sources.iter().filter(|source| source.ends_with(".c")) {
        for real_bits in [64, 32] {
            let object = scratch.join(format!("{}.o", objects.len()));
            let mut compile = Command::new(&clang);
            compile.args(FLAGS.concat()).arg("-c").arg(source);
            compile.arg(format!("--target={TARGET}")).arg(format!("-DREAL_BITS={real_bits}"));
            output_of(compile.arg("-o").arg(&object).current_dir(repository()))?;
            objects.push(object);
        }
    }
    let module = scratch.join("kernels.wasm");
    let mut link = Command::new(linker()?);
    link.args(["-flavor", "wasm", "--no-entry", "--import-memory", "--import-undefined"]);
    output_of(link.args(objects).arg("-o").arg(&module))?;
    Ok((fs::read(module)?, sources))
}
