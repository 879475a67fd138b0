//! Gathers the licence notices of the crates that are compiled into a module.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;

use crate::toolchain::TARGET;
use crate::{cargo, output_of};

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
}

/// Other people's crates that a guest's package depends on.
pub fn dependencies(manifest: &str) -> Result<Vec<Package>> {
    let arguments = ["metadata", "--format-version=1", "--filter-platform", TARGET, "--manifest-path", manifest];
    let metadata: Metadata = serde_json::from_str(&output_of(cargo().args(arguments))?)?;
    Ok(metadata.packages.into_iter().filter(|package| package.source.is_some()).collect())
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
        for notice in notices_of(package)? {
            notices.entry(notice).or_default().push(&package.name);
        }
    }
    for (notice, crates) in notices {
        write!(text, "\n======== {}\n\n{notice}\n", crates.join(", "))?;
    }
    Ok(text)
}

/// Where a crate offers MIT among other licences, that is the one taken.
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
    files.iter().map(|(_, path)| Ok(fs::read_to_string(path)?.replace('\r', "").trim().to_owned())).collect()
}
