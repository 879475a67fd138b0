//! The guests, and how each is compiled.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use crate::toolchain::{TARGET, Toolchain};
use crate::{cargo, edits, notices, output_of, repository, target_dir};

const BUNDLED: &str = "host/runtimes/bundled";
const SHELL: &str = "guest-sdk/shell";
const CC: &str = "guest-sdk/cc";
const TOOLS: &str = "guest-sdk/tools";
const TOOL_NAMES: [&str; 4] = ["bc", "diff", "git", "make"];
const SCORERS: &str = "guest-sdk/scorers";

pub struct Guest {
    package_dir: &'static str,
    binary: String,
    /// Where the built module is committed, relative to the repository.
    pub module: String,
}

/// The shell, the C driver, the tools, and one scorer for each binary of the scorers' crate, which is named after its task.
pub fn guests() -> Result<Vec<Guest>> {
    let embedded = |package_dir, name: &str| Guest {
        package_dir,
        binary: name.into(),
        module: format!("{BUNDLED}/{name}.wasm.xz"),
    };
    let mut guests = vec![embedded(SHELL, "shell"), embedded(CC, "cc-driver")];
    guests.extend(TOOL_NAMES.map(|name| embedded(TOOLS, name)));
    for entry in fs::read_dir(repository().join(SCORERS).join("src/bin"))? {
        let task = entry?.path().file_stem().context("a scorer has no name")?.display().to_string();
        guests.push(Guest { package_dir: SCORERS, module: format!("tasks/{task}/scorer/scorer.wasm"), binary: task });
    }
    Ok(guests)
}

impl Guest {
    /// The name of its crate's folder.
    pub fn group(&self) -> &str {
        self.package_dir.rsplit('/').next().unwrap_or_default()
    }

    fn is_shell(&self) -> bool {
        self.package_dir == SHELL
    }

    /// Writes the module below `root`, and returns the repository's files that went into it.
    pub fn build(&self, toolchain: &Toolchain, root: &Path) -> Result<BTreeSet<String>> {
        let manifest = format!("{}/Cargo.toml", self.package_dir);
        let destination = root.join(&self.module);
        fs::create_dir_all(destination.parent().context("a module lies in a folder")?)?;
        let mut command = cargo();
        command.args(["build", "--profile", "guest", "--manifest-path", &manifest, "--bin", &self.binary]);
        let mut renamed = Vec::new();
        if self.is_shell() {
            let packages = notices::dependencies(&manifest)?;
            fs::write(
                destination.with_file_name("shell-licences.txt"),
                notices::collect("The shell module is", &packages)?,
            )?;
            let bashkit = packages.iter().find(|package| package.name == "bashkit").context("bashkit is missing")?;
            let copy = edits::edited_copy(&bashkit.manifest_path.with_file_name(""))?;
            command.arg("--config").arg(format!("paths=[{}]", serde_json::to_string(&copy)?));
            renamed.push((copy, "bashkit"));
        }
        if self.package_dir == TOOLS {
            let notices = notices::collect("The tools' modules are", &notices::dependencies(&manifest)?)?;
            fs::write(destination.with_file_name("tools-licences.txt"), notices)?;
        }
        toolchain.configure(command.arg("--target-dir").arg(target_dir()), renamed)?;
        output_of(&mut command)?;

        let built = target_dir().join(TARGET).join("guest").join(&self.binary);
        let mut module = fs::read(built.with_extension("wasm"))?;
        let mut sources = own_sources(&built.with_extension("d"))?;
        if self.module.ends_with(".xz") {
            module = liblzma::encode_all(&module[..], 9)?;
        }
        if self.is_shell() {
            sources.extend([format!("{SHELL}/Cargo.lock"), edits::EDITS.into()]);
        }
        if self.package_dir == TOOLS {
            sources.extend([format!("{TOOLS}/Cargo.lock"), format!("{TOOLS}/{}/Cargo.toml", self.binary)]);
        }
        fs::write(destination, module)?;
        sources.insert(manifest);
        Ok(sources)
    }
}

/// The files of this repository among those that cargo lists in a dependency file.
fn own_sources(dependency_file: &Path) -> Result<BTreeSet<String>> {
    const ESCAPED_SPACE: &str = "\0";
    let rule = fs::read_to_string(dependency_file)?.replace("\\ ", ESCAPED_SPACE);
    let sdk = repository().canonicalize()?.join("guest-sdk");
    let mut sources = BTreeSet::new();
    for word in rule.split_whitespace().skip(1) {
        let path = Path::new(&word.replace(ESCAPED_SPACE, " ")).canonicalize()?;
        if let Ok(relative) = path.strip_prefix(&sdk) {
            sources.insert(format!("guest-sdk/{}", relative.display()).replace('\\', "/"));
        }
    }
    Ok(sources)
}
