//! The file that describes a runtime. `docs/reference/runtimes.md` explains each key.

use std::collections::BTreeMap;
use std::sync::Arc;

use include_dir::{Dir, DirEntry, include_dir};
use serde::Deserialize;

use super::archive::tar_file_in;
use super::fetch::Package;
use super::patch::Patch;
use super::split::Split;
use crate::common::{Error, Result, settings};
use crate::sandbox::{self, Convention, ExportCall, Prelude, Stubs};

static BUNDLED: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/host/runtimes/bundled");
/// The prefix of a manifest's paths that are embedded in this program, and are not in a package.
pub(super) const BUNDLED_PREFIX: &str = "bundled:";

/// Every build accepts the same keys. A key that only the `cli` feature uses is otherwise parsed and ignored.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Manifest {
    pub name: String,
    #[cfg(feature = "cli")]
    #[serde(default)]
    pub description: String,
    #[cfg(not(feature = "cli"))]
    #[serde(default, rename = "description")]
    _description: String,
    /// What an agent needs to know to use the runtime.
    #[cfg(feature = "cli")]
    #[serde(rename = "advice")]
    pub runtime_help: Option<String>,
    #[cfg(not(feature = "cli"))]
    #[serde(rename = "advice")]
    _runtime_help: Option<String>,
    /// Accepted from older manifests, and without effect.
    #[serde(default, rename = "opt_in")]
    _opt_in: bool,
    /// Whether a user may uninstall this bundled runtime, to get its disk space back.
    #[cfg(feature = "cli")]
    #[serde(default)]
    pub removable: bool,
    #[cfg(not(feature = "cli"))]
    #[serde(default, rename = "removable")]
    _removable: bool,
    /// Whether the programs are the shell or its tools, of which a pipeline needs many at once.
    #[serde(default)]
    pub utilities: bool,
    pub(super) package: Option<Package>,
    /// Further packages. Their files are all put in the folder `more_packages` of the first package.
    #[serde(default)]
    pub(super) more_packages: Vec<Package>,
    /// Zip files of the package that become folders, in this order.
    #[serde(default)]
    pub(super) unzip: Vec<String>,
    /// From a path in the sandbox to a path in the package.
    #[serde(default)]
    pub mounts: BTreeMap<String, String>,
    pub(super) setup: Option<Setup>,
    pub(super) programs: Vec<ProgramEntry>,
    /// The manifest's own bytes.
    #[serde(skip)]
    pub text: Vec<u8>,
}

/// A command that is run once. What it writes at `mount` becomes part of the runtime.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Setup {
    pub run: Vec<String>,
    pub mount: String,
}

/// One of a manifest's `[[programs]]`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ProgramEntry {
    pub commands: Vec<String>,
    pub module: String,
    #[serde(default)]
    pub patches: Vec<Patch>,
    /// Whether the program is only for other programs to start, and is not offered to users.
    #[serde(default)]
    pub hidden: bool,
    /// Further commands, which are hidden whatever `hidden` says.
    #[serde(default)]
    hidden_commands: Vec<String>,
    /// The command that runs in place of this program, unless the arguments name a [plain script](super::plain_python).
    pub unless_plain_python: Option<String>,
    pub split: Option<Split>,
    /// A set-up that is run when this program is first needed. Its result is mounted only where this program starts.
    pub setup: Option<Setup>,
    /// A file with a bit for each function, set for those that are compiled at once. The others are compiled when they
    /// are first called.
    pub core_functions: Option<String>,
    /// With `core_functions`: the numbers of functions that never return, and whose calls become traps.
    #[serde(default)]
    pub trapping_functions: Vec<u32>,
    /// Whether the module records which functions are called. `cargo xtask cores` sets this to make `core_functions`.
    #[serde(default)]
    pub records_calls: bool,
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
            records_calls: self.records_calls,
            is_initialized: self.initialized,
            is_utility,
            earlier_modules: self.split.as_ref().map(|split| split.earlier_cores.clone()).unwrap_or_default(),
        })
    }

    pub fn all_commands(&self) -> impl Iterator<Item = &String> {
        self.commands.iter().chain(&self.hidden_commands)
    }
}

/// The embedded files that a manifest's path names, each with its own path. There are none unless the path starts with
/// [`BUNDLED_PREFIX`]. The path may name a folder, or lead through a tar file.
pub(super) fn bundled_files(path: &str) -> Vec<(&'static str, &'static [u8])> {
    fn collect(entry: &'static DirEntry<'_>, files: &mut Vec<(&'static str, &'static [u8])>) {
        match entry {
            DirEntry::File(file) => files.extend(file.path().to_str().map(|path| (path, file.contents()))),
            DirEntry::Dir(dir) if dir.path().ends_with("__pycache__") => {}
            DirEntry::Dir(dir) => dir.entries().iter().for_each(|entry| collect(entry, files)),
        }
    }
    let path = tar_file_in(path).unwrap_or(path);
    let mut files = Vec::new();
    if let Some(entry) = path.strip_prefix(BUNDLED_PREFIX).and_then(|path| BUNDLED.get_entry(path)) {
        collect(entry, &mut files);
    }
    files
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
        // The shell's `[` is a command, but no runtime may be called that.
        let is_valid = |name: &String| is_plain_name(name) || (name == "[" && *name != self.name);
        if let Some(name) = self.all_commands().chain([&self.name]).find(|name| !is_valid(name)) {
            return Err(format!("`{name}` cannot be a name; use letters, digits and + - . _"));
        }
        if self.all_commands().next().is_none() {
            return Err("it has no command; add [[programs]] with `commands` and `module`".into());
        }
        if let Some(path) = self.all_mount_points().find(|path| !is_mountable(path)) {
            return Err(format!("`{path}` cannot be mounted; name a place below /usr, outside /usr/bin"));
        }
        if self.setups().any(|setup| !self.all_commands().any(|own| Some(own) == setup.run.first())) {
            return Err("`setup.run` must start with one of the runtime's own commands".into());
        }
        self.more_packages.iter().try_for_each(Package::check)?;
        match &self.package {
            Some(package) => package.check(),
            None if self.needs_no_package() => Ok(()),
            None => Err("it has no [package] to take its files from".into()),
        }
    }

    /// Whether the runtime has no mounts, and all its modules are embedded in this program.
    fn needs_no_package(&self) -> bool {
        self.mounts.is_empty() && self.programs.iter().all(|program| !bundled_files(&program.module).is_empty())
    }

    fn all_commands(&self) -> impl Iterator<Item = &String> {
        self.programs.iter().flat_map(ProgramEntry::all_commands)
    }

    pub fn offered_commands(&self) -> impl Iterator<Item = &String> {
        self.programs.iter().filter(|program| !program.hidden).flat_map(|program| &program.commands)
    }

    /// The index in `programs` of the program that has this command.
    pub fn program_for(&self, command: &str) -> Option<usize> {
        self.programs.iter().position(|program| program.all_commands().any(|own| own == command))
    }

    fn setups(&self) -> impl Iterator<Item = &Setup> {
        self.setup.iter().chain(self.programs.iter().flat_map(|program| &program.setup))
    }

    fn all_mount_points(&self) -> impl Iterator<Item = &String> {
        self.mounts.keys().chain(self.setups().map(|setup| &setup.mount))
    }

    /// The mount points that all of the runtime's programs see.
    pub fn mount_points(&self) -> impl Iterator<Item = &String> {
        self.mounts.keys().chain(self.setup.as_ref().map(|setup| &setup.mount))
    }

    /// A command or a mount point that both runtimes claim.
    pub fn clash_with(&self, other: &Self) -> Option<&String> {
        let lies_in = |path: &str, dir: &str| std::path::Path::new(path).starts_with(dir);
        let is_taken =
            |path: &&String| other.all_mount_points().any(|taken| lies_in(taken, path) || lies_in(path, taken));
        let command = self.all_commands().find(|command| other.program_for(command).is_some());
        command.or_else(|| self.all_mount_points().find(is_taken))
    }

    /// All embedded files that the runtime uses.
    pub(super) fn bundled_files(&self) -> impl Iterator<Item = (&'static str, &'static [u8])> {
        let splits = self.programs.iter().filter_map(|program| program.split.as_ref());
        let extensions = splits.flat_map(|split| [&split.extension].into_iter().chain(&split.kernels));
        let paths = self.programs.iter().map(|program| &program.module).chain(extensions).chain(self.mounts.values());
        let cores = self.programs.iter().filter_map(|program| program.core_functions.as_ref());
        paths.chain(cores).flat_map(|path| bundled_files(path))
    }

    /// Identifies exactly this build of the runtime, as `NAME/HASH`. It is the name of the installed tree's ref.
    pub fn pin(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        hasher.update(&self.text).update(&sandbox::VERSION.to_le_bytes());
        for (path, content) in self.bundled_files() {
            hasher.update(path.as_bytes()).update(content);
        }
        format!("{}/{}", self.name, hasher.finalize())
    }
}

fn is_plain_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "+-._".contains(c))
}

/// Whether a path is below `/usr`, outside `/usr/bin`, and has no empty name, `.` or `..`.
fn is_mountable(path: &str) -> bool {
    let names: Vec<_> = path.split('/').collect();
    matches!(names[..], ["", "usr", first, ..] if first != "bin")
        && !names[1..].iter().any(|name| matches!(*name, "" | "." | ".."))
}
