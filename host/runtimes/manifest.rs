//! The file that describes a runtime. `docs/runtimes.md` explains each key.

use std::collections::BTreeMap;
use std::sync::Arc;

use include_dir::{Dir, include_dir};
use serde::Deserialize;

use super::fetch::Package;
use crate::common::{Error, Result, settings};
use crate::sandbox::{self, Convention, ExportCall, Prelude, Stubs};

static BUNDLED: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/host/runtimes/bundled");

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Manifest {
    pub name: String,
    #[serde(default)]
    pub description: String,
    /// What an agent needs to know to use it.
    pub advice: Option<String>,
    /// It is offered only once the user has installed it.
    #[serde(default)]
    pub opt_in: bool,
    /// Its programs are the shell or its tools, which a pipeline needs many of.
    #[serde(default)]
    pub utilities: bool,
    pub(super) package: Option<Package>,
    /// From a path in the sandbox to a path in the package.
    #[serde(default)]
    pub mounts: BTreeMap<String, String>,
    pub(super) setup: Option<Setup>,
    pub(super) programs: Vec<ProgramEntry>,
    #[serde(skip)]
    pub text: Vec<u8>,
}

/// A command that is run once. What it writes at `mount` becomes a part of the runtime.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Setup {
    pub run: Vec<String>,
    pub mount: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ProgramEntry {
    pub commands: Vec<String>,
    pub module: String,
    /// For other programs to start, and not offered to users.
    #[serde(default)]
    pub hidden: bool,
    #[serde(default)]
    reads_pwd: bool,
    #[serde(default)]
    sealed: bool,
    #[serde(default)]
    exceptions: bool,
    #[serde(default)]
    initialized: bool,
    calls: Option<Vec<ExportCall>>,
    #[serde(default)]
    preludes: Vec<Prelude>,
    #[serde(default)]
    stubs: Stubs,
}

impl ProgramEntry {
    pub fn convention(&self, is_utility: bool) -> Arc<Convention> {
        Arc::new(Convention {
            calls: self.calls.clone().unwrap_or_else(|| Convention::default().calls),
            preludes: self.preludes.clone(),
            stubs: self.stubs.clone(),
            reads_pwd: self.reads_pwd,
            is_sealed: self.sealed,
            has_exceptions: self.exceptions,
            is_initialized: self.initialized,
            is_utility,
        })
    }

    /// Its module, if that is a part of this program.
    pub fn bundled_module(&self) -> Option<&'static [u8]> {
        Some(BUNDLED.get_file(self.module.strip_prefix("bundled:")?)?.contents())
    }
}

impl Manifest {
    pub fn bundled() -> impl Iterator<Item = Self> {
        let files = BUNDLED.files().filter(|file| file.path().extension().is_some_and(|end| end == "toml"));
        files.map(|file| Self::parse("a bundled runtime", file.contents()).expect("bundled manifests are valid"))
    }

    pub fn parse(file_name: &str, bytes: &[u8]) -> Result<Self> {
        let manifest = Self { text: bytes.into(), ..settings::parse(file_name, bytes)? };
        manifest.check().map_err(|problem| Error::invalid(problem).about(file_name))?;
        Ok(manifest)
    }

    fn check(&self) -> Result<(), String> {
        let is_plain = |name: &&String| {
            let is_word = name.starts_with(|c: char| c.is_ascii_alphanumeric())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c));
            is_word || (*name == "[" && *name != &self.name)
        };
        if let Some(name) = self.all_commands().chain([&self.name]).find(|name| !is_plain(name)) {
            return Err(format!("`{name}` cannot be a name; use letters, digits and + - . _"));
        }
        if self.all_commands().next().is_none() {
            return Err("it has no command; add [[programs]] with `commands` and `module`".into());
        }
        let is_free = |path: &&String| {
            let names: Vec<_> = path.split('/').collect();
            matches!(names[..], ["", "usr", first, ..] if first != "bin")
                && !names[1..].iter().any(|name| matches!(*name, "" | "." | ".."))
        };
        if let Some(path) = self.mount_points().find(|path| !is_free(path)) {
            return Err(format!("`{path}` cannot be mounted; name a place below /usr, outside /usr/bin"));
        }
        if self.setup.as_ref().is_some_and(|setup| !self.all_commands().any(|own| Some(own) == setup.run.first())) {
            return Err("`setup.run` must start with one of the runtime's own commands".into());
        }
        match &self.package {
            Some(package) => package.check(),
            None if self.mounts.is_empty() && self.programs.iter().all(|it| it.bundled_module().is_some()) => Ok(()),
            None => Err("it has no [package] to take its files from".into()),
        }
    }

    fn all_commands(&self) -> impl Iterator<Item = &String> {
        self.programs.iter().flat_map(|program| &program.commands)
    }

    pub fn offered_commands(&self) -> impl Iterator<Item = &String> {
        self.programs.iter().filter(|program| !program.hidden).flat_map(|program| &program.commands)
    }

    /// The place among `programs` of the one that has this command.
    pub fn program_for(&self, command: &str) -> Option<usize> {
        self.programs.iter().position(|program| program.commands.iter().any(|own| own == command))
    }

    pub fn mount_points(&self) -> impl Iterator<Item = &String> {
        self.mounts.keys().chain(self.setup.as_ref().map(|setup| &setup.mount))
    }

    /// A command or a place that both want.
    pub fn clash_with(&self, other: &Self) -> Option<&String> {
        let lies_in = |path: &str, dir: &str| std::path::Path::new(path).starts_with(dir);
        let is_taken = |path: &&String| other.mount_points().any(|it| lies_in(it, path) || lies_in(path, it));
        let command = self.all_commands().find(|command| other.program_for(command).is_some());
        command.or_else(|| self.mount_points().find(is_taken))
    }

    /// Names exactly this build of the runtime.
    pub fn pin(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        hasher.update(&self.text).update(&sandbox::VERSION.to_le_bytes());
        for module in self.programs.iter().filter_map(ProgramEntry::bundled_module) {
            hasher.update(module);
        }
        format!("{}/{}", self.name, hasher.finalize())
    }
}
