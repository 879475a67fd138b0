//! The peers that the benchmark installs for itself, each at a pinned version. They are kept for later runs.

use std::path::PathBuf;
use std::process::Command;

use crate::Result;
use crate::place::{kept, output};

/// The version of the image that runs plain scripts.
const SMALL_PYTHON: &str = "3.14.8";
/// The versions in the runtime `python-sci`.
const WHOLE_PYTHON: &str = "3.15.0";
const NUMERIC_PACKAGES: [&str; 2] = ["numpy==2.5.2", "scipy==1.18.1"];
const NODE: &str = "22";

/// Installs a requirement such as `name==1.0` in an environment of its own, and returns the folder of its programs.
pub fn from_pypi(requirement: &str) -> Result<PathBuf> {
    let (name, _) = requirement.split_once("==").ok_or("a peer's version must be pinned")?;
    let programs = kept(name).join("bin");
    if !programs.join("pip").exists() {
        output(Command::new("python3").args(["-m", "venv"]).arg(kept(name)))?;
    }
    output(Command::new(programs.join("pip")).args(["install", "--quiet", requirement]))?;
    Ok(programs)
}

/// Installs a package such as `name@1.0.0`, and returns the folder that has `node_modules`.
pub fn from_npm(package: &str) -> Result<PathBuf> {
    let folder = kept(package);
    let flags = ["install", "--silent", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix"];
    output(Command::new("npm").args(flags).arg(&folder).arg(package))?;
    Ok(folder)
}

/// Returns the path of `program`, in an environment of conda-forge's packages.
fn from_conda_forge(program: &str, version: &str, packages: &[&str]) -> Result<PathBuf> {
    let environment = kept(&format!("{program}-{version}"));
    let path = environment.join("bin").join(program);
    if !path.exists() {
        let flags = ["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"];
        output(Command::new("micromamba").args(flags).arg(&environment).args(packages))?;
    }
    Ok(path)
}

fn cpython(version: &str) -> Result<PathBuf> {
    // conda-forge also has slower builds without the global lock. Their names end in `t`.
    let abi = String::from_iter(version.split('.').take(2));
    from_conda_forge("python", version, &[&format!("python={version}=*_cp{abi}"), "pip"])
}

/// Returns a native Python of the same version as the image that runs plain scripts.
pub fn peer_of_small_python() -> Result<PathBuf> {
    cpython(SMALL_PYTHON)
}

/// Returns a native Python of the same version as `python-sci`, with numpy and scipy.
pub fn peer_of_whole_python() -> Result<PathBuf> {
    let python = cpython(WHOLE_PYTHON)?;
    output(Command::new(&python).args(["-m", "pip", "install", "--quiet"]).args(NUMERIC_PACKAGES))?;
    Ok(python)
}

pub fn node() -> Result<PathBuf> {
    from_conda_forge("node", NODE, &[&format!("nodejs={NODE}")])
}
