//! Gathers the licence notices of the crates that are compiled into a module, or into the Python package.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use crate::toolchain::{TARGET, cargo_home};
use crate::{cargo, output_of, repository};

/// The notices of C libraries, which lie deeper in the crates that carry them.
const BUNDLED_NOTICES: [(&str, &str); 4] = [
    ("j9-sys", "jq/COPYING"),
    ("libz-sys", "src/zlib/LICENSE"),
    ("onig_sys", "oniguruma/COPYING"),
    ("rquickjs-sys", "quickjs/LICENSE"),
];

/// Crates that are libraries only once they have been edited. Cargo downloads them, but does not report them.
const PROGRAMS: [&str; 1] = ["ripgrep"];
/// Crates that hold a C library, with a file of that library whose opening comments are its notice.
const C_LIBRARIES: [(&str, &str); 1] = [("pcre2-sys", "upstream/src/pcre2_compile.c")];

#[derive(Deserialize)]
struct Metadata {
    packages: Vec<Package>,
}

#[derive(Deserialize)]
pub struct Package {
    pub name: String,
    pub version: String,
    license: Option<String>,
    authors: Vec<String>,
    pub manifest_path: PathBuf,
    source: Option<String>,
    dependencies: Vec<Dependency>,
}

#[derive(Deserialize)]
struct Dependency {
    name: String,
    req: String,
}

/// Returns the third-party crates that a guest's package depends on. Optional crates are included, because a guest may
/// use their C sources.
pub fn dependencies(manifest: &str) -> Result<Vec<Package>> {
    let arguments = ["metadata", "--format-version=1", "--filter-platform", TARGET, "--manifest-path", manifest];
    let metadata: Metadata = serde_json::from_str(&output_of(cargo().args(arguments).arg("--all-features"))?)?;
    let (mut packages, own): (Vec<_>, Vec<_>) =
        metadata.packages.into_iter().partition(|package| package.source.is_some());
    for dependency in own.iter().flat_map(|package| &package.dependencies) {
        if PROGRAMS.contains(&dependency.name.as_str()) {
            packages.push(downloaded_program(dependency)?);
        }
    }
    Ok(packages)
}

/// Writes the notices of the crates in the Python package's extension module, on any system.
pub fn write_for_wheel() -> Result<()> {
    let arguments = ["tree", "--locked", "--package=forkflush-python", "--target=all", "--edges=normal,no-proc-macro"];
    let linked = output_of(cargo().args(arguments).arg("--prefix=none"))?;
    let metadata = output_of(cargo().args(["metadata", "--locked", "--format-version=1"]))?;
    let mut packages = serde_json::from_str::<Metadata>(&metadata)?.packages;
    packages.retain(|package| {
        let words = [package.name.clone(), format!("v{}", package.version)];
        package.source.is_some() && linked.lines().any(|line| line.split(' ').take(2).eq(&words))
    });
    Ok(fs::write(repository().join("LICENSE-CRATES"), collect("the Python package", &packages)?)?)
}

fn downloaded_program(dependency: &Dependency) -> Result<Package> {
    let folder = format!("{}-{}", dependency.name, dependency.req.trim_start_matches('='));
    for registry in fs::read_dir(cargo_home()?.join("registry/src"))? {
        let manifest = registry?.path().join(&folder).join("Cargo.toml");
        if manifest.exists() {
            let arguments = ["metadata", "--format-version=1", "--no-deps", "--manifest-path"];
            let mut metadata: Metadata = serde_json::from_str(&output_of(cargo().args(arguments).arg(manifest))?)?;
            return metadata.packages.pop().context("a manifest describes no package");
        }
    }
    bail!("cargo has not downloaded {folder}")
}

/// Lists every crate with its licence, then each distinct notice once.
pub fn collect(workspace: &str, packages: &[Package]) -> Result<String> {
    let mut text = format!("The modules of {workspace} are built from these crates, whose notices follow.\n\n");
    let mut notices: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for package in packages {
        let licence = package.license.as_deref().unwrap_or("see its notice");
        let authors: Vec<_> = package.authors.iter().filter_map(|author| author.split(" <").next()).collect();
        let line = format!("{} {} ({licence}) {}", package.name, package.version, authors.join(", "));
        writeln!(text, "{}", line.trim_end())?;
        for notice in notices_of(package)?.into_iter().chain(notice_of_c_library(package)?) {
            notices.entry(notice).or_default().push(&package.name);
        }
    }
    for (notice, crates) in notices {
        write!(text, "\n======== {}\n\n{notice}\n", crates.join(", "))?;
    }
    Ok(text)
}

/// Returns the texts of a crate's notices. If the crate offers MIT among other licences, only MIT is taken.
fn notices_of(package: &Package) -> Result<Vec<String>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(package.manifest_path.with_file_name(""))? {
        let entry = entry?;
        let name = entry.file_name().display().to_string().to_uppercase();
        if entry.path().is_file() && ["LICEN", "COPYING", "NOTICE"].iter().any(|start| name.starts_with(start)) {
            files.push((name, entry.path()));
        }
    }
    let is_choice = package.license.as_ref().is_some_and(|licence| !licence.contains("AND"));
    if is_choice && files.iter().any(|(name, _)| name.contains("MIT")) {
        files.retain(|(name, _)| name.contains("MIT") || name.starts_with("NOTICE"));
    }
    for (_, file) in BUNDLED_NOTICES.iter().filter(|(name, _)| *name == package.name) {
        files.push((file.to_string(), package.manifest_path.with_file_name(file)));
    }
    files.iter().map(|(_, path)| Ok(fs::read_to_string(path)?.replace('\r', "").trim().to_owned())).collect()
}

fn notice_of_c_library(package: &Package) -> Result<Option<String>> {
    let Some((_, file)) = C_LIBRARIES.iter().find(|(name, _)| *name == package.name) else {
        return Ok(None);
    };
    let source = fs::read_to_string(package.manifest_path.with_file_name(file))?;
    let (comments, _) = source.split_once("\n#").context("a C file has no directive after its notice")?;
    Ok(Some(comments.trim().to_owned()))
}
