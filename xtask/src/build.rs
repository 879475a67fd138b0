//! Lists the guests, which are the committed WebAssembly modules and libraries, and builds each one.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use crate::toolchain::{TARGET, Toolchain};
use crate::{c_compiler, cargo, edits, node_library, notices, output_of, repository, target_dir};
use crate::{cc_support, cpp_library, python, python_kernels};

const BUNDLED: &str = "host/runtimes/bundled";
const CC: &str = "guest-sdk/cc";
const SCORERS: &str = "guest-sdk/scorers";
/// Folders of `guest-sdk` that are workspaces of their own. Each of their binaries is a module.
const WORKSPACES: [&str; 5] = ["shell", "coreutils", "ports", "tools", "node"];

pub struct Guest {
    package_dir: String,
    pub binary: String,
    /// Where the built module is committed, relative to the repository.
    pub module: String,
}

/// Returns every guest: the binaries of each workspace, the C driver and its libraries, Python's extension and kernels,
/// and the scorers, which are named after their tasks.
pub fn guests() -> Result<Vec<Guest>> {
    let embedded = |package_dir: &str, name: &str| Guest {
        package_dir: package_dir.into(),
        binary: name.into(),
        module: format!("{BUNDLED}/{name}.wasm.xz"),
    };
    let mut guests = Vec::new();
    for workspace in WORKSPACES {
        let dir = format!("guest-sdk/{workspace}");
        guests.extend(binaries(&dir)?.iter().map(|name| embedded(&dir, name)));
    }
    guests.push(embedded(CC, "cc-driver"));
    for library in [cc_support::NAME, cpp_library::NAME] {
        guests.push(Guest { module: format!("{BUNDLED}/{library}.tar.xz"), ..embedded(CC, library) });
    }
    guests.push(embedded(python::DIR, "python-extension"));
    guests.push(embedded(python_kernels::DIR, "python-kernels"));
    for entry in fs::read_dir(repository().join(SCORERS).join("src/bin"))? {
        let task = entry?.path().file_stem().context("a scorer has no name")?.display().to_string();
        let module = format!("tasks/{task}/scorer/scorer.wasm");
        guests.push(Guest { package_dir: SCORERS.into(), module, binary: task });
    }
    Ok(guests)
}

/// The names under `workspace.metadata.modules` in a workspace's manifest.
fn binaries(dir: &str) -> Result<Vec<String>> {
    let manifest: toml::Value = toml::from_str(&fs::read_to_string(repository().join(dir).join("Cargo.toml"))?)?;
    let names = manifest.get("workspace").and_then(|workspace| workspace.get("metadata")?.get("modules"));
    Ok(names.with_context(|| format!("{dir}/Cargo.toml has no workspace.metadata.modules"))?.clone().try_into()?)
}

impl Guest {
    /// The name of the guest's folder in `guest-sdk`.
    pub fn group(&self) -> &str {
        self.package_dir.rsplit('/').next().unwrap_or_default()
    }

    /// Writes the module below `root`, and returns the repository's files that went into it.
    pub fn build(&self, toolchain: &Toolchain, root: &Path) -> Result<BTreeSet<String>> {
        let manifest = format!("{}/Cargo.toml", self.package_dir);
        let destination = root.join(&self.module);
        fs::create_dir_all(destination.parent().context("a module lies in a folder")?)?;
        if [python::DIR, python_kernels::DIR].contains(&self.package_dir.as_str()) {
            let (module, sources) =
                if self.package_dir == python::DIR { python::build()? } else { python_kernels::build()? };
            fs::write(destination, liblzma::encode_all(&module[..], 9)?)?;
            return Ok(sources);
        }
        if self.binary == cc_support::NAME {
            return cc_support::build(&destination);
        }
        if self.binary == cpp_library::NAME {
            return cpp_library::build(&destination);
        }
        let mut command = cargo();
        let is_scorer = self.package_dir == SCORERS;
        command.arg(if is_scorer { "rustc" } else { "build" });
        command.args(["--profile", "guest", "--manifest-path", &manifest, "--bin", &self.binary]);
        let mut sources = BTreeSet::new();
        if WORKSPACES.contains(&self.group()) {
            let packages = notices::dependencies(&manifest)?;
            let mut notices = notices::collect(&self.package_dir, &packages)?;
            if self.binary == "node" {
                notices += &node_library::configure(&mut command)?;
            }
            fs::write(destination.with_file_name(format!("{}-licences.txt", self.group())), notices)?;
            let copies = edits::edited_copies(&self.package_dir, &packages)?;
            command.args(edits::cargo_arguments(&copies)?).envs(edits::variables(&copies));
            sources.extend(copies.iter().map(|copy| copy.edits_file.clone()));
            sources.insert(format!("{}/Cargo.lock", self.package_dir));
            if packages.iter().any(|package| package.name == "cc") {
                c_compiler::configure(&mut command)?;
            }
        }
        toolchain.configure(command.arg("--target-dir").arg(target_dir()))?;
        if is_scorer {
            // A scorer is committed uncompressed, so the padding that the linker leaves in its code would count in full.
            command.args(["--", "-Clink-arg=--compress-relocations"]);
        }
        output_of(&mut command)?;

        let built = target_dir().join(TARGET).join("guest").join(&self.binary);
        let mut module = fs::read(built.with_extension("wasm"))?;
        if self.module.ends_with(".xz") {
            module = liblzma::encode_all(&module[..], 9)?;
        }
        fs::write(destination, module)?;
        sources.extend(own_sources(&built.with_extension("d"))?);
        sources.insert(manifest);
        let member_manifest = format!("{}/{}/Cargo.toml", self.package_dir, self.binary);
        if repository().join(&member_manifest).exists() {
            sources.insert(member_manifest);
        }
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
        if let Ok(relative) = path.strip_prefix(&sdk)
            && path.is_file()
        {
            sources.insert(format!("guest-sdk/{}", relative.display()).replace('\\', "/"));
        }
    }
    Ok(sources)
}
