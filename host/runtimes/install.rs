//! Installs a runtime from its manifest, and loads its programs. An installed runtime is a tree that names its modules
//! and mounts by their numbers.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use super::archive::{Archive, decompress};
use super::fetch::Package;
use super::manifest::{BUNDLED_PREFIX, Manifest, ProgramEntry, Setup};
use super::{Runtimes, split};
use crate::common::units::{Bytes, Fuel};
use crate::common::{Cancel, Context, Error, Result, text};
use crate::sandbox::{Code, ExecutionSetup, Launch, Layout, Limits, Program, Resolver, RuntimeFile, Streams};
use crate::store::{Entry, Store, TreeId};
use crate::vfs::{START_TIME, Source, Vfs};

const SETUP_TIME: Fuel = Fuel(600 * Fuel::PER_SECOND);
const SETUP_MEMORY: Bytes = Bytes(2 << 30);

fn module_name(number: usize) -> Arc<str> {
    format!("module-{number}").into()
}

fn part_name(module: usize, part: usize) -> Arc<str> {
    format!("module-{module}-part-{part}").into()
}

fn mount_name(number: usize) -> Arc<str> {
    format!("mount-{number}").into()
}

fn program_mount_name(program: usize) -> Arc<str> {
    format!("module-{program}-mount").into()
}

impl Runtimes {
    /// A runtime's programs, in the manifest's order.
    ///
    /// If an `archive` is given, the runtime is first installed from that file. Otherwise it is fetched and installed
    /// only if it is missing.
    pub(super) fn programs(
        &self,
        manifest: &Manifest,
        archive: Option<&Path>,
        cancel: &Cancel,
    ) -> Result<Vec<Program>> {
        let store = self.store()?;
        let pin = manifest.pin();
        if let (Some(tree), None) = (store.get_ref(&pin)?, archive) {
            return self.load_programs(&store, manifest, tree);
        }
        let _lock = self.lock(manifest, cancel)?;
        // Another process may have installed the runtime while this one waited for the lock.
        if let (Some(tree), None) = (store.get_ref(&pin)?, archive) {
            return self.load_programs(&store, manifest, tree);
        }
        let mut tree = self.unpack(&store, manifest, archive, cancel)?;
        if let Some(setup) = &manifest.setup {
            let made = self.run_setup(&store, manifest, setup, self.load_programs(&store, manifest, tree)?, cancel)?;
            tree = store.with_entry(tree, &mount_name(manifest.mounts.len()), Some(Entry::Dir(made)))?;
        }
        store.set_ref(&pin, tree)?;
        store.sync()?;
        self.load_programs(&store, manifest, tree)
    }

    /// Runs the set-up of `programs[number]`, and adds the result to that program's files. Does nothing if the program
    /// has no set-up, or has the result already.
    pub(super) fn set_up_program(
        &self,
        manifest: &Manifest,
        programs: &mut [Program],
        number: usize,
        cancel: &Cancel,
    ) -> Result<()> {
        let Some(setup) = &manifest.programs[number].setup else { return Ok(()) };
        if programs[number].files.iter().any(|file| file.path == setup.mount) {
            return Ok(());
        }
        let store = self.store()?;
        let entry = self.program_mount(&store, manifest, setup, &program_mount_name(number), cancel)?;
        let own = RuntimeFile { path: setup.mount.clone(), store, entry };
        programs[number].files = programs[number].files.iter().cloned().chain([own]).collect();
        Ok(())
    }

    /// The folder that a program's set-up writes. The first call runs the set-up, and adds the folder to the runtime's
    /// tree under `name`.
    fn program_mount(
        &self,
        store: &Store,
        manifest: &Manifest,
        setup: &Setup,
        name: &str,
        cancel: &Cancel,
    ) -> Result<Entry> {
        let pin = manifest.pin();
        let removed = || Error::machine(format!("{} has been removed meanwhile", manifest.name));
        if let Some(entry) = store.child(store.get_ref(&pin)?.ok_or_else(removed)?, name)? {
            return Ok(entry);
        }
        let _lock = self.lock(manifest, cancel)?;
        let tree = store.get_ref(&pin)?.ok_or_else(removed)?;
        if let Some(entry) = store.child(tree, name)? {
            return Ok(entry);
        }
        let programs = self.load_programs(store, manifest, tree)?;
        let made = Entry::Dir(self.run_setup(store, manifest, setup, programs, cancel)?);
        store.set_ref(&pin, store.with_entry(tree, name, Some(made.clone()))?)?;
        store.sync()?;
        Ok(made)
    }

    /// Keeps other processes from changing the runtime, until the file is dropped.
    fn lock(&self, manifest: &Manifest, cancel: &Cancel) -> Result<File> {
        let lock = File::create(self.dir.join(format!("{}.lock", manifest.name)));
        let lock = lock.or_failed(|| format!("cannot write to {}", self.dir.display()))?;
        cancel.lock(&lock, || (self.announce)(&format!("waiting for another process to install {}", manifest.name)))?;
        Ok(lock)
    }

    /// Loads the programs of an installed runtime from its tree.
    fn load_programs(&self, store: &Store, manifest: &Manifest, tree: TreeId) -> Result<Vec<Program>> {
        let mut files = Vec::new();
        for (number, path) in manifest.mount_points().enumerate() {
            let entry = store.child(tree, &mount_name(number))?;
            files.extend(entry.map(|entry| RuntimeFile { path: path.clone(), store: store.clone(), entry }));
        }
        let files: Arc<[_]> = files.into();
        let mut programs = Vec::new();
        for (number, program) in manifest.programs.iter().enumerate() {
            let Some(blob) = store.child(tree, &module_name(number))?.and_then(|entry| entry.as_blob()) else {
                let damaged = Error::failed(format!("{} is damaged", self.dir.display()));
                return Err(damaged.with_hint("remove that folder; it is made again"));
            };
            let name = program.commands.first().unwrap_or(&manifest.name).as_str().into();
            let code = Code::Runtime { name, store: store.clone(), blob };
            let mut parts = Vec::new();
            while let Some(Entry::File { blob, .. }) = store.child(tree, &part_name(number, parts.len()))? {
                let name = format!("part {} of {}", parts.len() + 1, manifest.name).into();
                parts.push(Code::Runtime { name, store: store.clone(), blob });
            }
            let convention = program.convention(manifest.utilities);
            programs.push(Program { code, parts: parts.into(), files: files.clone(), convention });
        }
        Ok(programs)
    }

    /// Gets a runtime's packages, and stores its modules and mounts as a tree. `given` is an archive that the user
    /// supplied.
    fn unpack(&self, store: &Store, manifest: &Manifest, given: Option<&Path>, cancel: &Cancel) -> Result<TreeId> {
        let name = &manifest.name;
        let _activity =
            manifest.package.as_ref().map(|package| (self.announce)(&format!("installing {name} from {package}")));
        let mut archive = match &manifest.package {
            None if given.is_some() => {
                return Err(Error::invalid(format!("{name} is part of this program, so it needs no file")));
            }
            None => Archive::default(),
            Some(package) => fetch_and_unpack(package, given, name, cancel)?,
        };
        for package in &manifest.more_packages {
            let beside = given.map(|given| given.with_file_name(package.file_name())).filter(|path| path.exists());
            archive.add_folder("more_packages", fetch_and_unpack(package, beside.as_deref(), name, cancel)?);
        }
        manifest.unzip.iter().try_for_each(|path| archive.unzip_in_place(path))?;
        for (path, content) in manifest.bundled_files() {
            archive.add(format!("{BUNDLED_PREFIX}{}", path.replace('\\', "/")), content.into());
        }
        let mut entries = BTreeMap::new();
        for (number, program) in manifest.programs.iter().enumerate() {
            let modules = core_and_parts(program, &archive, cancel)?;
            let names = [module_name(number)].into_iter().chain((0..).map(|part| part_name(number, part)));
            for (name, module) in names.zip(modules) {
                cancel.check()?;
                entries.insert(name, Entry::file(store.put_blob(&module)?));
            }
        }
        for (number, path) in manifest.mounts.values().enumerate() {
            entries.insert(mount_name(number), archive.store(store, path, cancel)?);
        }
        store.put_tree(entries)
    }

    /// Runs a set-up command in the sandbox, and returns the folder that it wrote.
    fn run_setup(
        &self,
        store: &Store,
        manifest: &Manifest,
        setup: &Setup,
        programs: Vec<Program>,
        cancel: &Cancel,
    ) -> Result<TreeId> {
        programs.iter().try_for_each(|program| self.sandbox.precompile(program, cancel))?;
        let _activity = (self.announce)(&format!("setting up {} of {}, once", setup.mount, manifest.name));
        let limits = Limits { time: SETUP_TIME, memory: SETUP_MEMORY, ..Limits::default() };
        let mut vfs = Vfs::new(store, None, limits);
        let mut mount = |path| vfs.mount(path, Source::Writable(None)).map_err(|error| error.at(path));
        mount("/tmp")?;
        let made = mount(&setup.mount)?;
        let commands = manifest.programs.iter().map(|program| program.all_commands().cloned().collect());
        let resolver = Arc::new(OwnCommands { pin: manifest.pin(), programs: commands.zip(programs).collect() });
        let setting = ExecutionSetup {
            vfs,
            limits,
            seed: 0,
            start_time: START_TIME,
            layout: Layout::Mounted,
            resolver,
            cancel: cancel.clone(),
            isolated: None,
        };
        let launch = Launch::new(setup.run.clone(), "/tmp");
        let (finished, vfs) = self.sandbox.run(setting, launch, Streams::captured([].into()))?;
        if finished.exit_code != 0 {
            let stderr = text::excerpt(&finished.stderr, 4000);
            let notice = finished.notice.unwrap_or_default();
            return Err(Error::failed(format!("setting up {} failed: {notice}\n{stderr}", manifest.name)));
        }
        vfs.snapshot(made)
    }
}

/// A program's modules: its core, and then its parts. A program that is not split has only a core.
fn core_and_parts(program: &ProgramEntry, archive: &Archive, cancel: &Cancel) -> Result<Vec<Vec<u8>>> {
    let mut module = decompress(archive.file(&program.module)?)?;
    program.patches.iter().try_for_each(|patch| patch.apply(&mut module))?;
    if let Some(split) = program.split.clone() {
        let extension = decompress(archive.file(&split.extension)?)?;
        let kernels = split.kernels.as_ref().map(|path| decompress(archive.file(path)?)).transpose()?;
        return cancel.abandonable(move || split.apply(&module, &extension, kernels.as_deref()))?;
    }
    if program.records_calls {
        return split::recording_calls(&module);
    }
    let Some(path) = &program.core_functions else { return Ok(vec![module]) };
    let core_functions = decompress(archive.file(path)?)?;
    let trapping = program.trapping_functions.clone();
    cancel.abandonable(move || split::around_core(&module, &core_functions, &trapping))?
}

fn fetch_and_unpack(package: &Package, given: Option<&Path>, runtime: &str, cancel: &Cancel) -> Result<Archive> {
    let file_name = package.file_name();
    let bytes = package.archive(given, cancel).map_err(|error| {
        if package.file.is_some() {
            return error;
        }
        let command = format!("forkflush runtime install {runtime} --from FILE");
        error.with_hint(format!("get {file_name} on any machine, then run `{command}`"))
    })?;
    let archive = cancel.abandonable(move || Archive::unpack(&file_name, &bytes))??;
    Ok(if package.has_top_folder() { archive.below_top_folder() } else { archive })
}

/// Resolves commands for a runtime's set-up, which can start only the runtime's own programs.
struct OwnCommands {
    pin: String,
    programs: Vec<(Vec<String>, Program)>,
}

impl Resolver for OwnCommands {
    fn resolve(&self, command: &str, _: &Cancel) -> Result<Option<Program>> {
        let found = self.programs.iter().find(|(commands, _)| commands.iter().any(|own| own == command));
        Ok(found.map(|(_, program)| program.clone()))
    }

    fn is_utility(&self, _: &str) -> Option<bool> {
        Some(false)
    }

    fn fallback(&self) -> &[&str] {
        &[]
    }

    fn identity(&self) -> &str {
        &self.pin
    }
}
