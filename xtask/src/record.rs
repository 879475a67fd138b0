//! `guest-sdk/modules.lock`: the hash of each committed module and of the sources it was built from.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::build::Guest;
use crate::repository;

const HEADER: &str = "# Written by `cargo xtask guests`: each module, and the files it was built from.\n\n";

/// For each module, the hash of each of its sources and of the module itself.
pub struct Record(BTreeMap<String, BTreeMap<String, String>>);

impl Record {
    pub fn read() -> Result<Self> {
        let text = if location().exists() { fs::read_to_string(location())? } else { String::new() };
        Ok(Self(toml::from_str(&text)?))
    }

    /// Says why a guest must be rebuilt, or returns `None` if it is up to date.
    pub fn stale_reason(&self, guest: &Guest) -> Option<String> {
        let Some(files) = self.0.get(&guest.module) else { return Some("it was never built".into()) };
        let (file, _) = files.iter().find(|(file, recorded)| hash(file).ok().as_ref() != Some(recorded))?;
        Some(format!("{file} has changed"))
    }

    pub fn update(&mut self, guest: &Guest, sources: &BTreeSet<String>) -> Result<()> {
        let files = sources.iter().chain([&guest.module]).map(|file| Ok((file.clone(), hash(file)?)));
        self.0.insert(guest.module.clone(), files.collect::<Result<_>>()?);
        Ok(fs::write(location(), format!("{HEADER}{}", toml::to_string(&self.0)?))?)
    }
}

fn location() -> PathBuf {
    repository().join("guest-sdk/modules.lock")
}

fn hash(file: &str) -> Result<String> {
    let bytes = fs::read(repository().join(file)).with_context(|| format!("cannot read {file}"))?;
    Ok(blake3::hash(&bytes).to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn committed_modules_match_their_sources() {
        let record = Record::read().unwrap();
        for guest in crate::build::guests().unwrap() {
            assert_eq!(record.stale_reason(&guest), None, "{} is stale; run `cargo xtask guests`", guest.module);
        }
    }

    #[test]
    fn committed_modules_stay_under_ten_megabytes() {
        let size = |guest: &Guest| fs::metadata(repository().join(&guest.module)).unwrap().len();
        let total: u64 = crate::build::guests().unwrap().iter().map(size).sum();
        assert!(total < 10_000_000, "{total}");
    }

    #[test]
    fn a_changed_source_makes_its_module_stale() {
        let mut record = Record::read().unwrap();
        let shell = &crate::build::guests().unwrap()[0];
        let source = "guest-sdk/shell/src/main.rs";
        *record.0.get_mut(&shell.module).unwrap().get_mut(source).unwrap() = "another hash".into();
        assert_eq!(record.stale_reason(shell), Some(format!("{source} has changed")));
    }
}
