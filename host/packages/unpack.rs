//! Unpacks wheels into one tree of the store, laid out as by `pip install --target`. Nothing is written to the host.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::Arc;

use super::wheel::{self, Wheel};
use crate::common::units::Bytes;
use crate::common::{Context, Error, Result, text};
use crate::executor::PACKAGE_SCRIPTS;
use crate::store::{Entry, MAX_NAME_BYTES, Store, TreeId};

/// The largest size of all wheels' files together.
const MAX_TOTAL: Bytes = Bytes(1 << 30);
/// The most files in all wheels together.
const MAX_FILES: usize = 100_000;
const MAX_FILE: Bytes = Bytes(256 << 20);
const MAX_DEPTH: usize = 64;
const INTERPRETER_LINE: &str = "#!/usr/bin/python";

pub(super) struct Unpacker<'a> {
    store: &'a Store,
    /// Each file by its path, with the wheel that it came from.
    files: BTreeMap<String, (Entry, String)>,
    total_bytes: u64,
    /// For each pair of an earlier and a later wheel, the paths at which both have a file and the files differ.
    clashes: BTreeMap<(String, String), Vec<String>>,
}

impl<'a> Unpacker<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store, files: BTreeMap::new(), total_bytes: 0, clashes: BTreeMap::new() }
    }

    pub fn add(&mut self, wheel: &Wheel) -> Result<()> {
        let mut zip = wheel.zip()?;
        for index in 0..zip.len() {
            let mut member = zip.by_index(index).or_invalid(|| "it is damaged")?;
            let name = String::from_utf8_lossy(member.name_raw()).into_owned();
            if name.ends_with('/') {
                continue;
            }
            let Some(destination) = destination_of(&name, wheel)? else { continue };
            // The size that a zip file states need not be true.
            let mut bytes = Vec::new();
            let read = member.by_ref().take(MAX_FILE.0 + 1).read_to_end(&mut bytes);
            let size = read.or_invalid(|| format!("cannot unpack {name}"))?;
            if size as u64 > MAX_FILE.0 {
                return Err(Error::invalid(format!("{name} is above the limit of {MAX_FILE} for a package's file")));
            }
            if destination.is_script {
                bytes = with_interpreter(bytes);
            }
            let is_executable = destination.is_script || member.unix_mode().is_some_and(|mode| mode & 0o100 != 0);
            self.add_file(destination.path, &bytes, is_executable, wheel)?;
        }
        let entry_points = wheel::read_text(&mut zip, &format!("{}/entry_points.txt", wheel.dist_info))?;
        for (name, script) in console_scripts(&entry_points.unwrap_or_default()) {
            self.add_file(format!("{PACKAGE_SCRIPTS}/{name}"), script.as_bytes(), true, wheel)?;
        }
        Ok(())
    }

    fn add_file(&mut self, path: String, bytes: &[u8], executable: bool, wheel: &Wheel) -> Result<()> {
        self.total_bytes += bytes.len() as u64;
        if self.total_bytes > MAX_TOTAL.0 || self.files.len() == MAX_FILES {
            return Err(Error::invalid(format!(
                "with it, the packages hold more than {MAX_TOTAL} or {MAX_FILES} files"
            ))
            .with_hint("name fewer packages"));
        }
        let blob = self.store.put_blob(bytes)?;
        let owner = wheel.to_string();
        let replaced = self.files.insert(path.clone(), (Entry::File { blob, executable }, owner.clone()));
        if let Some((old, earlier)) = replaced
            && old.as_blob() != Some(blob)
            && earlier != owner
        {
            self.clashes.entry((earlier, owner)).or_default().push(path);
        }
        Ok(())
    }

    /// Returns the tree, and a notice for each pair of wheels that have different files at one path.
    pub fn finish(self) -> Result<(TreeId, Vec<String>)> {
        let notices = self.clashes.iter().map(|((earlier, later), paths)| {
            format!("{earlier} and {later} both have {}; that of {later} is used", text::first_few(paths, 3))
        });
        Ok((self.tree_below("")?, notices.collect()))
    }

    /// Stores the files whose paths start with `prefix` as a tree. `prefix` is empty, or ends with a slash.
    fn tree_below(&self, prefix: &str) -> Result<TreeId> {
        let mut entries: BTreeMap<Arc<str>, Entry> = BTreeMap::new();
        for (path, (entry, owner)) in self.files.range(prefix.to_owned()..) {
            let Some(rest) = path.strip_prefix(prefix) else { break };
            let Some((folder, _)) = rest.split_once('/') else {
                entries.insert(rest.into(), entry.clone());
                continue;
            };
            match entries.get(folder) {
                Some(Entry::Dir(_)) => {}
                Some(_) => {
                    let other = &self.files[&format!("{prefix}{folder}")].1;
                    return Err(Error::invalid(format!(
                        "{prefix}{folder} is a file of {other} and a folder of {owner}"
                    ))
                    .with_hint("leave one of them out"));
                }
                None => {
                    let tree = self.tree_below(&format!("{prefix}{folder}/"))?;
                    entries.insert(folder.into(), Entry::Dir(tree));
                }
            }
        }
        self.store.put_tree(entries)
    }
}

struct Destination {
    path: String,
    is_script: bool,
}

/// Where a wheel's member is installed. Compiled Python is left out, so that the code that runs is the code that can be
/// read.
fn destination_of(name: &str, wheel: &Wheel) -> Result<Option<Destination>> {
    let parts = Vec::from_iter(name.split('/').filter(|part| *part != "."));
    if parts.is_empty() || parts.len() > MAX_DEPTH || !parts.iter().all(|part| is_plain_name(part)) {
        return Err(Error::invalid(format!("`{}` is not a path inside the wheel", text::one_line(name, 200)))
            .with_hint("the wheel is broken, or not to be trusted"));
    }
    if parts.contains(&"__pycache__") {
        return Ok(None);
    }
    let data_folder = format!("{}.data", wheel.dist_info.trim_end_matches(".dist-info"));
    let (folder, rest) = match &parts[..] {
        [first, rest @ ..] if first.eq_ignore_ascii_case(&data_folder) => match rest {
            ["purelib" | "platlib" | "data", rest @ ..] if !rest.is_empty() => (None, rest),
            ["scripts", rest @ ..] if !rest.is_empty() => (Some(PACKAGE_SCRIPTS), rest),
            ["headers", rest @ ..] if !rest.is_empty() => (Some("include"), rest),
            _ => return Err(Error::invalid(format!("{name} is in no folder that the wheel format knows"))),
        },
        all => (None, all),
    };
    let path = Vec::from_iter(folder.into_iter().chain(rest.iter().copied())).join("/");
    Ok(Some(Destination { path, is_script: folder == Some(PACKAGE_SCRIPTS) }))
}

fn is_plain_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && name.len() <= MAX_NAME_BYTES && !name.contains(['/', '\\', '\0'])
}

/// Completes the `#!python` line that a wheel's scripts start with, as an installer must.
fn with_interpreter(script: Vec<u8>) -> Vec<u8> {
    match script.iter().position(|byte| *byte == b'\n') {
        Some(end) if script.starts_with(b"#!python") => [INTERPRETER_LINE.as_bytes(), &script[end..]].concat(),
        _ => script,
    }
}

/// The name and the text of a script for each line such as `tool = package.cli:main` under `[console_scripts]`.
fn console_scripts(entry_points: &str) -> Vec<(&str, String)> {
    let lines = entry_points.lines().map(str::trim).skip_while(|line| *line != "[console_scripts]").skip(1);
    lines.take_while(|line| !line.starts_with('[')).filter_map(console_script).collect()
}

/// The name and the text of one entry point's script. Returns `None` for a comment or a malformed line.
fn console_script(line: &str) -> Option<(&str, String)> {
    let (name, target) = line.split_once('=')?;
    let (module, function) = target.split('[').next()?.split_once(':')?;
    let [name, module, function] = [name, module, function].map(str::trim);
    if name.starts_with(['#', ';']) || !is_plain_name(name) || !is_dotted_name(module) || !is_dotted_name(function) {
        return None;
    }
    let imported = function.split('.').next()?;
    let body = format!("import sys\nfrom {module} import {imported}\n\nif __name__ == \"__main__\":\n");
    Some((name, format!("{INTERPRETER_LINE}\n{body}    sys.exit({function}())\n")))
}

fn is_dotted_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "._".contains(c))
}
