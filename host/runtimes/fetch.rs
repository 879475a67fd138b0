//! Gets a package through the user's own cargo, so that their mirrors and proxies apply.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use sha2::{Digest, Sha256};

use crate::common::{Cancel, Context, Error, Result, text};

pub(super) struct Package {
    pub name: &'static str,
    pub version: &'static str,
    pub sha256: &'static str,
}

impl Display for Package {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}@{}", self.name, self.version)
    }
}

impl Package {
    pub fn file_name(&self) -> String {
        format!("{}-{}.crate", self.name, self.version)
    }

    /// The archive's bytes, checked against its hash.
    pub fn archive(&self, given: Option<&Path>, cancel: &Cancel) -> Result<Vec<u8>> {
        let path = match given.map(Path::to_owned).or_else(|| self.in_cargo_cache()) {
            Some(path) => path,
            None => self.download(cancel)?,
        };
        let bytes = fs::read(&path).or_invalid(|| format!("cannot read {}", path.display()))?;
        let found = format!("{:x}", Sha256::digest(&bytes));
        if found != self.sha256 {
            let (path, expected) = (path.display(), self.sha256);
            return Err(Error::invalid(format!("{path} has the sha256 {found}, but {self} has {expected}")));
        }
        Ok(bytes)
    }

    fn download(&self, cancel: &Cancel) -> Result<PathBuf> {
        let mut complaint = String::new();
        // Where a mirror replaces the default registry, cargo may insist on being told which one is meant.
        for registry in [&[][..], &["--registry", "crates-io"]] {
            let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
            command.args(["info", "--color", "never", &self.to_string()]).args(registry);
            // Not in the user's project, whose workspace cargo would load.
            command.stdin(Stdio::null()).current_dir(env::temp_dir());
            let output = cancel.abandonable(move || command.output())?;
            let output = output.or_failed(|| format!("cannot run cargo to fetch {self}"))?;
            if let Some(path) = self.in_cargo_cache() {
                return Ok(path);
            }
            cancel.check()?;
            complaint = text::excerpt(output.stderr.trim_ascii(), 600);
        }
        Err(Error::failed(format!("cargo did not fetch {self}:\n{complaint}")))
    }

    fn in_cargo_cache(&self) -> Option<PathBuf> {
        let home = env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cargo")))?;
        let registries = fs::read_dir(home.join("registry/cache")).ok()?;
        registries.flatten().map(|registry| registry.path().join(self.file_name())).find(|path| path.is_file())
    }
}

/// The files of a crate's archive, by their paths below its one top folder.
pub(super) fn unpack(archive: &[u8]) -> Result<HashMap<String, Vec<u8>>> {
    let unpack = || -> io::Result<_> {
        let mut members = HashMap::new();
        for member in tar::Archive::new(flate2::read::GzDecoder::new(archive)).entries()? {
            let (mut member, mut bytes) = (member?, Vec::new());
            member.read_to_end(&mut bytes)?;
            let path = String::from_utf8_lossy(&member.path_bytes()).into_owned();
            members.extend(path.split_once('/').map(|(_, below)| (below.to_owned(), bytes)));
        }
        Ok(members)
    };
    unpack().or_failed(|| "cannot unpack a runtime")
}
