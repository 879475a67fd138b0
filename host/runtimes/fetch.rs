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

/// The archives that are embedded in this program, each with its file name. The Python wheel sets this, since its users
/// may have no npm or cargo.
pub(crate) static EMBEDDED_ARCHIVES: OnceLock<&[(&str, &[u8])]> = OnceLock::new();

/// Where a runtime's files come from: a manifest's `[package]`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Package {
    #[serde(rename = "crate")]
    crate_name: Option<String>,
    npm: Option<String>,
    /// A wheel for any platform.
    pypi: Option<String>,
    /// A local file, relative to the manifest's folder.
    pub file: Option<PathBuf>,
    /// An exact version, which a package manager cannot mistake for a tag or an address.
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
    /// Checks that there is exactly one source, and that its name is safe to pass to a package manager.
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
        let is_name = match scoped {
            Some((scope, name)) => is_word(scope) && is_word(name),
            None => is_word(name),
        };
        if is_name { Ok(()) } else { Err(format!("`{name}` is not the name of a package")) }
    }

    fn names(&self) -> impl Iterator<Item = &String> {
        [&self.crate_name, &self.npm, &self.pypi].into_iter().flatten()
    }

    /// The name and version as the package manager takes them, such as `pytest==9.0.0`. It is empty for a local file.
    fn spec(&self) -> String {
        let separator = if self.pypi.is_some() { "==" } else { "@" };
        match (self.names().next(), &self.version) {
            (Some(name), Some(version)) => format!("{name}{separator}{version}"),
            _ => String::new(),
        }
    }

    /// Whether all files of the archive are in one folder, as with npm and cargo.
    pub fn has_top_folder(&self) -> bool {
        self.npm.is_some() || self.crate_name.is_some()
    }

    /// The archive's file name, as its package manager saves it.
    pub fn file_name(&self) -> String {
        let stem = self.spec().trim_start_matches('@').replace(['/', '@'], "-");
        match &self.file {
            Some(file) => file.file_name().unwrap_or_default().to_string_lossy().into(),
            None if self.npm.is_some() => format!("{stem}.tgz"),
            None if self.pypi.is_some() => format!("{}-py3-none-any.whl", stem.replace('-', "_").replace("==", "-")),
            None => format!("{stem}.crate"),
        }
    }

    /// The archive's bytes, checked against its hash. They are read from `given` if the user has supplied that file.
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
        let carried = EMBEDDED_ARCHIVES.get().copied().unwrap_or_default();
        if let Some((_, bytes)) = carried.iter().find(|(name, _)| *name == self.file_name()) {
            return Ok(bytes.to_vec());
        }
        // The package manager runs in an empty folder, since it would load the settings of the user's project.
        let scratch = tempfile::tempdir().or_failed(|| "cannot make a temporary folder")?;
        let path = if self.npm.is_some() {
            self.fetch_with_npm(scratch.path(), cancel)?
        } else if self.pypi.is_some() {
            self.fetch_with_pip(scratch.path(), cancel)?
        } else if let Some(cached) = self.in_cargo_cache() {
            cached
        } else {
            self.fetch_with_cargo(scratch.path(), cancel)?
        };
        read(&path)
    }

    fn fetch_with_npm(&self, dir: &Path, cancel: &Cancel) -> Result<PathBuf> {
        let npm = if cfg!(windows) { "npm.cmd" } else { "npm" };
        let stderr = self.run_manager(npm.into(), &["pack", "--ignore-scripts", "--loglevel=error"], dir, cancel)?;
        self.saved_archive(npm, dir, &stderr)
    }

    fn fetch_with_pip(&self, dir: &Path, cancel: &Cancel) -> Result<PathBuf> {
        let args =
            ["download", "--quiet", "--no-deps", "--only-binary=:all:", "--ignore-requires-python", &self.spec()];
        let args = args.map(String::from);
        let scratch = dir.to_owned();
        let output = cancel.abandonable(move || pip::run(&args, &scratch))?;
        let output = output.or_failed(|| format!("{self} is fetched with pip3, which cannot be run"))?;
        self.saved_archive("pip3", dir, &stderr_excerpt(&output, cancel)?)
    }

    /// The path of the archive that a package manager should have saved in `dir`. If it is missing, the error quotes
    /// `stderr`.
    fn saved_archive(&self, manager: &str, dir: &Path, stderr: &str) -> Result<PathBuf> {
        let archive = dir.join(self.file_name());
        if !archive.is_file() {
            return Err(Error::failed(format!("{manager} did not fetch {}:\n{stderr}", self.spec())));
        }
        Ok(archive)
    }

    fn fetch_with_cargo(&self, dir: &Path, cancel: &Cancel) -> Result<PathBuf> {
        let mut stderr = String::new();
        // Where a mirror replaces the default registry, cargo may insist on being told which one is meant.
        for registry in [&[][..], &["--registry", "crates-io"]] {
            let cargo = env::var_os("CARGO").unwrap_or_else(|| "cargo".into());
            stderr = self.run_manager(cargo, &[&["info", "--color", "never"], registry].concat(), dir, cancel)?;
            if let Some(path) = self.in_cargo_cache() {
                return Ok(path);
            }
        }
        Err(Error::failed(format!("cargo did not fetch {}:\n{stderr}", self.spec())))
    }

    /// Runs a package manager with `args` and this package, and returns an excerpt of its stderr.
    fn run_manager(&self, manager: OsString, args: &[&str], dir: &Path, cancel: &Cancel) -> Result<String> {
        let mut command = Command::new(&manager);
        command.args(args).arg(self.spec()).stdin(Stdio::null()).current_dir(dir);
        let output = cancel.abandonable(move || command.output())?;
        let output =
            output.or_failed(|| format!("{self} is fetched with {}, which cannot be run", manager.display()))?;
        stderr_excerpt(&output, cancel)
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

fn stderr_excerpt(output: &Output, cancel: &Cancel) -> Result<String> {
    // Ctrl-C reaches the package manager as well, and may get there first.
    cancel.check()?;
    Ok(text::excerpt(output.stderr.trim_ascii(), 600))
}
