//! Decides how to compare two paths, and walks directories.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use crate::Status;
use crate::error::Error;
use crate::format::Printer;
use crate::input::{Input, Kind, quote};
use crate::options::{Format, Options};
use crate::text::{self, Diff};

/// How many bytes at a file's start are searched for a zero byte, which marks the file as binary.
const BINARY_PROBE_LENGTH: usize = 4096;

pub fn run(out: &mut dyn Write) -> Result<Status, Error> {
    let options = Options::parse()?;
    if let Some(about) = options.about {
        writeln!(out, "{about}")?;
        return Ok(Status::Same);
    }
    let pairs = match (&options.from_file, &options.to_file, &options.operands[..]) {
        (Some(_), Some(_), _) => return Err(Error::Conflict("--from-file and --to-file")),
        (Some(old), None, operands) => operands.iter().map(|new| (old, new)).collect(),
        (None, Some(new), operands) => operands.iter().map(|old| (old, new)).collect(),
        (None, None, [old, new]) => vec![(old, new)],
        (None, None, [_, _, extra, ..]) => return Err(Error::ExtraOperand(extra.clone())),
        (None, None, _) => return Err(Error::MissingOperand),
    };
    let mut comparison = Comparison { options: &options, out, ancestors: Vec::new() };
    let mut status = Status::Same;
    for (old, new) in pairs {
        let result = comparison.operands(old, new);
        status = status.max(comparison.report(result)?);
    }
    Ok(status)
}

struct Comparison<'a> {
    options: &'a Options,
    out: &'a mut dyn Write,
    /// The real paths of the directories that are being walked, to notice links that lead back into them.
    ancestors: Vec<[Option<PathBuf>; 2]>,
}

impl Comparison<'_> {
    /// Prints an error that concerns one pair of files, so that the other pairs are still compared.
    fn report(&mut self, result: Result<Status, Error>) -> Result<Status, Error> {
        match result {
            Ok(_) | Err(Error::Output(_)) => result,
            Err(error) => {
                self.out.flush()?;
                eprintln!("diff: {error}");
                Ok(Status::Trouble)
            }
        }
    }

    fn inspect(&self, path: PathBuf) -> Result<Input, Error> {
        Input::inspect(path, !self.options.no_dereference)
    }

    fn operands(&mut self, old: &Path, new: &Path) -> Result<Status, Error> {
        let may_be_absent = |error: &std::io::Error| self.options.new_file && error.kind() == ErrorKind::NotFound;
        let (mut old, mut new) = match (self.inspect(old.into()), self.inspect(new.into())) {
            (Err(first), Err(second)) => {
                self.report(Err(first))?;
                return Err(second);
            }
            (Err(Error::File(path, error)), Ok(new)) if may_be_absent(&error) => (Input::absent(path), new),
            (Ok(old), Err(Error::File(path, error))) if may_be_absent(&error) => (old, Input::absent(path)),
            (old, new) => (old?, new?),
        };
        match (old.kind, new.kind) {
            (Kind::Directory | Kind::Absent, Kind::Directory | Kind::Absent) => return self.directories(&old, &new),
            (Kind::Directory, Kind::Stdin) | (Kind::Stdin, Kind::Directory) => return Err(Error::StdinAndDirectory),
            (Kind::Directory, _) => old = self.inspect(old.path.join(new.path.file_name().unwrap_or_default()))?,
            (_, Kind::Directory) => new = self.inspect(new.path.join(old.path.file_name().unwrap_or_default()))?,
            _ => {}
        }
        self.pair(&old, &new)
    }

    fn pair(&mut self, old: &Input, new: &Input) -> Result<Status, Error> {
        let (old_path, new_path) = (old.path.display(), new.path.display());
        let is_readable = |kind| match kind {
            Kind::Directory | Kind::Symlink => false,
            Kind::Special => self.ancestors.is_empty(),
            _ => true,
        };
        match (old.kind, new.kind) {
            (Kind::Directory | Kind::Absent, Kind::Directory | Kind::Absent) => {
                if self.options.recursive {
                    return self.directories(old, new);
                }
                writeln!(self.out, "Common subdirectories: {old_path} and {new_path}")?;
                Ok(Status::Same)
            }
            (Kind::Symlink, Kind::Symlink) => {
                let target = |path| fs::read_link(path).map(PathBuf::into_os_string).map_err(Error::file(path));
                if target(&old.path)? == target(&new.path)? {
                    return Ok(Status::Same);
                }
                writeln!(self.out, "Symbolic links {old_path} and {new_path} differ")?;
                Ok(Status::Different)
            }
            _ if is_readable(old.kind) && is_readable(new.kind) => self.files(old, new),
            _ => {
                let (old_kind, new_kind) = (old.kind.name(), new.kind.name());
                writeln!(self.out, "File {old_path} is a {old_kind} while file {new_path} is a {new_kind}")?;
                Ok(Status::Different)
            }
        }
    }

    fn directories(&mut self, old: &Input, new: &Input) -> Result<Status, Error> {
        let real_paths = [old, new].map(|input| fs::canonicalize(&input.path).ok());
        let loops = |side: usize| self.ancestors.iter().any(|ancestor| ancestor[side] == real_paths[side]);
        if real_paths.iter().any(Option::is_some) && loops(0) && loops(1) {
            let present = if old.kind == Kind::Absent { new } else { old };
            return Err(Error::DirectoryLoop(present.path.clone()));
        }
        let (old_names, new_names) = (self.list(old)?, self.list(new)?);
        self.ancestors.push(real_paths);
        let mut status = Status::Same;
        for name in old_names.union(&new_names) {
            let sides = [(old, old_names.contains(name)), (new, new_names.contains(name))];
            let result = self.entry(name, sides);
            status = status.max(self.report(result)?);
        }
        self.ancestors.pop();
        Ok(status)
    }

    /// Compares the entries called `name` in two directories. Each side is a directory and whether it has the entry.
    fn entry(&mut self, name: &OsString, sides: [(&Input, bool); 2]) -> Result<Status, Error> {
        if let [(holder, true), (_, false)] | [(_, false), (holder, true)] = sides
            && !self.options.new_file
        {
            writeln!(self.out, "Only in {}: {}", holder.path.display(), name.display())?;
            return Ok(Status::Different);
        }
        let [old, new] = sides.map(|(directory, exists)| {
            let path = directory.path.join(name);
            if exists { self.inspect(path) } else { Ok(Input::absent(path)) }
        });
        self.pair(&old?, &new?)
    }

    fn list(&self, directory: &Input) -> Result<BTreeSet<OsString>, Error> {
        let mut names = BTreeSet::new();
        if directory.kind == Kind::Absent {
            return Ok(names);
        }
        for entry in fs::read_dir(&directory.path).map_err(Error::file(&directory.path))? {
            let name = entry.map_err(Error::file(&directory.path))?.file_name();
            if !self.options.excludes.iter().any(|pattern| pattern.is_match(&name.to_string_lossy())) {
                names.insert(name);
            }
        }
        Ok(names)
    }

    fn files(&mut self, old: &Input, new: &Input) -> Result<Status, Error> {
        let options = self.options;
        let label = |side: usize, default: String| options.labels.get(side).cloned().unwrap_or(default);
        let names =
            format!("{} and {}", label(0, old.path.display().to_string()), label(1, new.path.display().to_string()));
        let mut old_bytes = old.read()?;
        let mut new_bytes = if old.path == new.path { old_bytes.clone() } else { new.read()? };
        let has_zero = |bytes: &[u8]| bytes[..bytes.len().min(BINARY_PROBE_LENGTH)].contains(&0);
        let is_binary = !options.text && (has_zero(&old_bytes) || has_zero(&new_bytes));

        let differs;
        if is_binary || (options.brief && !text::ignores_anything(options)) {
            differs = old_bytes != new_bytes;
        } else {
            if options.strip_trailing_cr {
                old_bytes = text::strip_trailing_cr(&old_bytes);
                new_bytes = text::strip_trailing_cr(&new_bytes);
            }
            let diff = Diff::new(&old_bytes, &new_bytes, options);
            differs = diff.changes.iter().any(|change| !change.is_ignored);
            let prints_common = match options.format {
                Format::SideBySide => !options.suppress_common_lines,
                format => format == Format::Custom,
            };
            if !options.brief && (differs || prints_common) {
                if !self.ancestors.is_empty() {
                    let (old_name, new_name) = (label(0, quote(&old.path)), label(1, quote(&new.path)));
                    writeln!(self.out, "diff{} {old_name} {new_name}", options.typed)?;
                }
                let headers = [label(0, old.header()), label(1, new.header())];
                Printer { out: self.out, options, diff: &diff }.print(&headers)?;
            }
        }

        if differs && options.brief {
            writeln!(self.out, "Files {names} differ")?;
        } else if differs && is_binary {
            writeln!(self.out, "Binary files {names} differ")?;
        } else if !differs && options.report_identical {
            writeln!(self.out, "Files {names} are identical")?;
        }
        Ok(if differs { Status::Different } else { Status::Same })
    }
}
