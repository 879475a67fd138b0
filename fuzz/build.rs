//! Copies each scorer, which is a program, into a module that the target can call. It runs natively, to show its coverage.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let sources = Path::new("../guest-sdk/scorers/src/bin");
    println!("cargo::rerun-if-changed={}", sources.display());
    let mut modules = String::new();
    for entry in sources.read_dir()? {
        let path = entry?.path();
        let name = path.file_stem().unwrap_or_default().to_string_lossy().replace('-', "_");
        let mut text = fs::read_to_string(if path.is_dir() { path.join("main.rs") } else { path.clone() })?;
        for file in path.read_dir().into_iter().flatten() {
            let file = file?.path();
            let part = file.file_stem().unwrap_or_default().to_string_lossy();
            text = text.replace(&format!("mod {part};"), &format!("mod {part} {{\n{}}}", fs::read_to_string(&file)?));
        }
        let text = text.replace("use crate::", &format!("use crate::{name}::")).replace("\nfn ", "\npub(crate) fn ");
        let text = text.replace("\nstruct ", "\npub(crate) struct ").replace("#[cfg(test)]", "#[cfg(any())]");
        // The target does not call a scorer's `main`. Dead code is still caught where the scorer is built as a program.
        modules += &format!("#[allow(unused, private_interfaces, clippy::non_minimal_cfg)]\nmod {name} {{\n{text}}}\n");
    }
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap_or_default()).join("scorers.rs"), modules)
}
