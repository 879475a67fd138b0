//! Gets a package through the user's own cargo, npm or pip, so that their mirrors and proxies apply.

use std::ffi::OsString;
use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::OnceLock;
use std::{env, fs};

use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::pip;
use crate::common::{Cancel, Context, Error, Result, text};

/// The archives that are part of this program, each with its file name. Those who install the wheel have no npm or cargo.
pub(crate) static CARRIED: OnceLock<&[(&str, &[u8])]> = OnceLock::new();

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Package {
    #[serde(rename = "crate")]
    crate_name: Option<String>,
    npm: Option<String>,
    /// A wheel for any platform.
    pypi: Option<String>,
    /// Relative to the manifest's folder.
    pub file: Option<PathBuf>,
    /// Being exact, it cannot be taken for a tag or an address.
    version: Option<semver::Version>,
    sha256: String,
}

impl Display for Package {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.file {
            Some(file) => write!(formatter, "the file {}", file.display()),
            None if self.npm.is_some() => write!(formatter, "the npm package {}", self.spec()),
            None if self.pypi.is_some() => write!(formatter, "the PyPI package {}", self.spec()),
            None => write!(formatter, "the crate {}", self.spec()),
        }
    }
}

impl Package {
    pub fn check(&self) -> Result<(), String> {
        let name = match (&Vec::from_iter(self.names())[..], &self.file, &self.version) {
            ([name], None, Some(_)) => *name,
            ([], Some(_), None) => return Ok(()),
            _ => return Err("[package] needs `npm`, `crate` or `pypi` with a `version`, or else `file`".into()),
        };
        let is_word = |word: &str| {
            word.starts_with(|c: char| c.is_ascii_alphanumeric())
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c))
        };
        let scoped = name.strip_prefix('@').and_then(|rest| rest.split_once('/'));
        let is_name = scoped.map_or(is_word(name), |(scope, name)| is_word(scope) && is_word(name));
        if is_name { Ok(()) } else { Err(format!("`{name}` is not the name of a package")) }
    }

    fn names(&self) -> impl Iterator<Item = &String> {
        [&self.crate_name, &self.npm, &self.pypi].into_iter().flatten()
    }

    fn spec(&self) -> String {
        let joint = if self.pypi.is_some() { "==" } else { "@" };
        let parts = self.names().next().zip(self.version.as_ref());
        parts.map(|(name, version)| format!("{name}{joint}{version}")).unwrap_or_default()
    }

    /// npm and cargo put all files into one folder.
    pub fn has_top_folder(&self) -> bool {
        self.npm.is_some() || self.crate_name.is_some()
    }

    /// As its package manager names the archive.
    pub fn file_name(&self) -> String {
        let stem = self.spec().trim_start_matches('@').replace(['/', '@'], "-");
        match &self.file {
            Some(file) => file.file_name().unwrap_or_default().to_string_lossy().into(),
            None if self.npm.is_some() => format!("{stem}.tgz"),
            None if self.pypi.is_some() => format!("{}-py3-none-any.whl", stem.replace('-', "_").replace("==", "-")),
            None => format!("{stem}.crate"),
        }
    }

    /// The archive's bytes, checked against its hash.
    pub fn archive(&self, given: Option<&Path>, cancel: &Cancel) -> Result<Vec<u8>> {
        let (bytes, name) = match given.or(self.file.as_deref()) {
            Some(path) => (read(path)?, path.display().to_string()),
            None => (self.fetch(cancel)?, self.file_name()),
        };
        let found = format!("{:x}", Sha256::digest(&bytes));
        if !found.eq_ignore_ascii_case(self.sha256.trim()) {
            let expected = &self.sha256;
            return Err(Error::invalid(format!("{name} has the sha256 {found}, but the manifest states {expected}")));
        }
        Ok(bytes)
    }

    fn fetch(&self, cancel: &Cancel) -> Result<Vec<u8>> {
        let carried = CARRIED.get().copied().unwrap_or_default();
        if let Some((_, bytes)) = carried.iter().find(|(name, _)| *name == self.file_name()) {
            return Ok(bytes.to_vec());
        }
        // Not the user's project, whose settings a package manager would load.
        let scratch = tempfile::tempdir().or_failed(|| "cannot make a temporary folder")?;
        let path = if self.npm.is_some() {
            self.through_npm(scratch.path(), cancel)?
        } else if self.pypi.is_some() {
            self.through_pip(scratch.path(), cancel)?
        } else {
            self.in_cargo_cache().map_or_else(|| self.through_cargo(scratch.path(), cancel), Ok)?
        };
        read(&path)
    }

    fn through_npm(&self, dir: &Path, cancel: &Cancel) -> Result<PathBuf> {
        let npm = if cfg!(windows) { "npm.cmd" } else { "npm" };
        let complaint = self.ask(npm.into(), &["pack", "--ignore-scripts", "--loglevel=error"], dir, cancel)?;
        self.saved_by(npm, dir, &complaint)
    }

    fn through_pip(&self, dir: &Path, cancel: &Cancel) -> Result<PathBuf> {
        let args =
            ["download", "--quiet", "--no-deps", "--only-binary=:all:", "--ignore-requires-python", &self.spec()];
        let (args, scratch) = (args.map(String::from), dir.to_owned());
        let output = cancel.abandonable(move || pip::run(&args, &scratch))?;
        let output = output.or_failed(|| format!("{self} is fetched with pip3, which cannot be run"))?;
        self.saved_by("pip3", dir, &complaint_in(&output, cancel)?)
    }

    fn saved_by(&self, manager: &str, dir: &Path, complaint: &str) -> Result<PathBuf> {
        let archive = dir.join(self.file_name());
        if !archive.is_file() {
            return Err(Error::failed(format!("{manager} did not fetch {}:\n{complaint}", self.spec())));
        }
        Ok(archive)
    }

    fn through_cargo(&self, dir: &Path, cancel: &Cancel) -> Result<PathBuf> {
        let mut complaint = String::new();
        // Where a mirror replaces the default registry, cargo may insist on being told which one is meant.
        for registry in [&[][..], &["--registry", "crates-io"]] {
            let cargo = env::var_os("CARGO").unwrap_or_else(|| "cargo".into());
            complaint = self.ask(cargo, &[&["info", "--color", "never"], registry].concat(), dir, cancel)?;
            if let Some(path) = self.in_cargo_cache() {
                return Ok(path);
            }
        }
        Err(Error::failed(format!("cargo did not fetch {}:\n{complaint}", self.spec())))
    }

    /// Returns what the package manager printed on stderr.
    fn ask(&self, manager: OsString, args: &[&str], dir: &Path, cancel: &Cancel) -> Result<String> {
        let mut command = Command::new(&manager);
        command.args(args).arg(self.spec()).stdin(Stdio::null()).current_dir(dir);
        let output = cancel.abandonable(move || command.output())?;
        let output =
            output.or_failed(|| format!("{self} is fetched with {}, which cannot be run", manager.display()))?;
        complaint_in(&output, cancel)
    }

    fn in_cargo_cache(&self) -> Option<PathBuf> {
        let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")))?;
        let registries = fs::read_dir(home.join("registry/cache")).ok()?;
        registries.flatten().map(|registry| registry.path().join(self.file_name())).find(|path| path.is_file())
    }
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).or_invalid(|| format!("cannot read {}", path.display()))
}

fn complaint_in(output: &Output, cancel: &Cancel) -> Result<String> {
    // Ctrl-C reaches the package manager as well, and may get there first.
    cancel.check()?;
    Ok(text::excerpt(output.stderr.trim_ascii(), 600))
}
