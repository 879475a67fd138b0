//! Gets wheels through the user's own pip, so that their mirrors, proxies and credentials apply.
//!
//! pip is never left to follow dependencies. It would judge their markers for the host, and would build a dependency
//! that a wheel names by its address, even with `--only-binary`.

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

use super::pip_log::PipLog;
use super::python;
use crate::common::{Cancel, Context, Error, Result, text};
use crate::runtimes::pip;

const OPTIONS: [&str; 9] = [
    "download",
    "--quiet",
    "--no-input",
    "--disable-pip-version-check",
    "--no-deps",
    "--only-binary=:all:",
    "--implementation=cp",
    "--abi=none",
    "--platform=any",
];

/// The result of one call of pip.
pub(super) struct Download {
    /// The files that pip saved. They last as long as `folder`.
    pub wheels: Vec<PathBuf>,
    pub log: PipLog,
    /// What pip printed on stderr, if it failed.
    pub failure: Option<String>,
    pub folder: TempDir,
}

/// Asks for the newest pure wheel of each of several requirements, such as `attrs>=23,<24`.
pub(super) fn download(requirements: &[&str], allows_prereleases: bool, cancel: &Cancel) -> Result<Download> {
    // pip runs in an empty folder, since in the user's project it could mistake a package's name for a folder's.
    let folder = tempfile::tempdir().or_failed(|| "cannot make a temporary folder")?;
    let mut args = Vec::from(OPTIONS.map(String::from));
    args.push(format!("--python-version={}", python::full_version()));
    if allows_prereleases {
        args.push("--pre".into());
    }
    args.extend(["--dest=wheels", "--log=pip.log"].iter().chain(requirements).map(ToString::to_string));
    let dir = folder.path().to_owned();
    let output = cancel.abandonable(move || pip::run(&args, &dir))?;
    cancel.check()?;
    let output = output.map_err(|cause| {
        Error::failed(format!("packages are fetched with pip, which cannot be run: {cause}"))
            .with_hint("install pip for any Python 3, so that `pip3` or `pip` is on PATH")
    })?;
    let log = fs::read(folder.path().join("pip.log")).unwrap_or_default();
    let saved = fs::read_dir(folder.path().join("wheels")).into_iter().flatten().flatten();
    Ok(Download {
        wheels: saved.map(|entry| entry.path()).collect(),
        log: PipLog::read(&String::from_utf8_lossy(&log)),
        failure: (!output.status.success()).then(|| text::excerpt(output.stderr.trim_ascii(), 800)),
        folder,
    })
}
