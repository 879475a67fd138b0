//! Writes members: `-c`, `-r` and `-u`.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use rustix::fs::FileType;
use tar::{Builder, EntryType};

use super::member::{BLOCK_SIZE, Member};
use super::options::{Action, Options, Scope};
use super::report::{Report, quote};
use super::transform::{NameKind, apply_all};
use super::{read, storage};
use crate::codec::{Counted, Encoder};
use crate::files::{self, Status};
use errors::{Error, describe};

pub fn create(options: &Options, report: &mut Report) -> Result<(), Error> {
    write_members(options, report, Counted::new(storage::create(options)?), BTreeMap::new())
}

pub fn append(options: &Options, report: &mut Report, archive: &str) -> Result<(), Error> {
    let file = File::options().write(true).create(true).truncate(false).open(archive);
    let mut file = file.map_err(storage::cannot_open(archive))?;
    let (mut end, mut archived) = (0, BTreeMap::new());
    if file.metadata()?.len() > 0 {
        read::each_member(options, |member, _, extent| {
            end = extent.end;
            if options.action == Some(Action::Update) {
                archived.insert(member.name, member.modified);
            }
            Ok(())
        })?;
    }
    file.seek(SeekFrom::Start(end))?;
    write_members(options, report, Counted { inner: Box::new(BufWriter::new(file)), count: end }, archived)
}

/// Writes the two empty blocks that end an archive, and fills the last record.
pub fn write_end(options: &Options, output: &mut impl Write, length: u64) -> io::Result<()> {
    let end = (length + 2 * BLOCK_SIZE).next_multiple_of(options.blocking_factor * BLOCK_SIZE);
    output.write_all(&vec![0; (end - length) as usize])
}

fn write_members(
    options: &Options,
    report: &mut Report,
    output: Counted<Box<dyn Encoder>>,
    archived: BTreeMap<Vec<u8>, i64>,
) -> Result<(), Error> {
    let archive = match &options.archive {
        Some(name) => Status::of(Path::new(name), true)?,
        None => Status::of_open(io::stdout())?,
    };
    let mut writer = Writer {
        options,
        report,
        builder: Builder::new(output),
        archive,
        archived,
        first_names: BTreeMap::new(),
        ancestors: Vec::new(),
        written: Vec::new(),
    };
    for operand in &options.operands {
        storage::check_directory(&operand.scope.directory)?;
        let trimmed = operand.name.trim_end_matches('/');
        writer.add(if trimmed.is_empty() { &operand.name } else { trimmed }, &operand.scope)?;
    }
    // Dropping the builder would end the archive without filling the record, so swap in a writer that discards.
    let discarding: Box<dyn Encoder> = Box::new(BufWriter::new(io::sink()));
    let mut output = std::mem::replace(writer.builder.get_mut(), Counted::new(discarding));
    let length = output.count;
    write_end(options, &mut output, length)?;
    output.inner.close()?;
    if options.totals {
        eprintln!("Total bytes written: {}", output.count);
    }
    if options.remove_files {
        writer.remove_written();
    }
    if !options.unused.is_empty() {
        report.error(
            "The following options were used after any non-optional arguments in archive create or update mode.  \
             These options are positional and affect only arguments that follow them.  Please, rearrange them properly.",
        );
        options.unused.iter().for_each(|option| report.error(format!("{option} has no effect")));
    }
    Ok(())
}

struct Writer<'a, 'o> {
    options: &'a Options,
    report: &'a mut Report<'o>,
    builder: Builder<Counted<Box<dyn Encoder>>>,
    archive: Status,
    /// For `-u`, the modification time of each member that the archive already holds, by name.
    archived: BTreeMap<Vec<u8>, i64>,
    /// The first name archived for each file, by device and inode. The file's later names become hard links.
    first_names: BTreeMap<(u64, u64), Vec<u8>>,
    ancestors: Vec<(u64, u64)>,
    written: Vec<PathBuf>,
}

impl Writer<'_, '_> {
    fn add(&mut self, name: &str, scope: &Scope) -> Result<(), Error> {
        if self.options.excludes[..scope.exclude_count].iter().any(|pattern| pattern.matches(name.as_bytes())) {
            return Ok(());
        }
        let path = scope.directory.join(name);
        let status = match Status::of(&path, self.options.follow_links) {
            Ok(status) => status,
            Err(error) => {
                self.cannot_read(name, "Cannot stat", &error);
                return Ok(());
            }
        };
        match status.kind {
            FileType::RegularFile if self.archive.kind == status.kind && self.archive.identity == status.identity => {
                eprintln!("tar: {name}: file is the archive; not dumped");
            }
            FileType::Directory if self.ancestors.contains(&status.identity) => {
                self.report.error(format!("{name}: Cannot stat: Too many levels of symbolic links"));
            }
            FileType::Directory => {
                let name = if name.ends_with('/') { name.to_owned() } else { format!("{name}/") };
                self.add_one(&name, &path, &status)?;
                let is_mount = self.ancestors.last().is_some_and(|(device, _)| *device != status.identity.0);
                if is_mount && self.options.one_file_system {
                    return Ok(());
                }
                if !scope.matching.no_recursion {
                    self.ancestors.push(status.identity);
                    for child in files::sorted_names(&path)? {
                        self.add(&format!("{name}{child}"), scope)?;
                    }
                    self.ancestors.pop();
                }
            }
            _ if self.options.newer_than.is_some_and(|limit| status.modified.tv_sec < limit) => {}
            FileType::RegularFile | FileType::Symlink => self.add_one(name, &path, &status)?,
            _ => self.report.error(format!("{name}: special files are not supported; not dumped")),
        }
        Ok(())
    }

    fn add_one(&mut self, name: &str, path: &Path, status: &Status) -> Result<(), Error> {
        let member = self.describe_member(name, path, status)?;
        if self.archived.get(&member.name).is_some_and(|&time| time >= status.modified.tv_sec) {
            return Ok(());
        }
        let data: Box<dyn Read> = match member.kind {
            // Should the file shrink meanwhile, the archive must still have the size that its header gives.
            EntryType::Regular => Box::new(File::open(path).map_err(storage::cannot_open(name))?.chain(io::repeat(0))),
            _ => Box::new(io::empty()),
        };
        self.report.list(&member, if self.options.show_transformed { &member.name } else { name.as_bytes() })?;
        match member.write(&mut self.builder, self.options.dialect, data.take(member.size)) {
            Err(error) if error.kind() == ErrorKind::InvalidData => self.report.error(format!("{name}: {error}")),
            result => {
                result?;
                self.written.push(path.to_owned());
            }
        }
        Ok(())
    }

    fn describe_member(&mut self, name: &str, path: &Path, status: &Status) -> Result<Member, Error> {
        let Options { overrides, transforms, .. } = self.options;
        let is_directory = status.kind == FileType::Directory;
        let relative = self.report.make_relative(name.strip_suffix('/').unwrap_or(name).as_bytes());
        let mut member = Member {
            name: apply_all(transforms, relative, NameKind::Member)?,
            kind: EntryType::Regular,
            target: Vec::new(),
            mode: overrides.mode(status.mode, is_directory),
            owner: overrides.owner.clone(),
            group: overrides.group.clone(),
            size: 0,
            modified: overrides.modified(status.modified.tv_sec),
        };
        if self.options.numeric_owner {
            member.owner.name.clear();
            member.group.name.clear();
        }
        if is_directory {
            member.kind = EntryType::Directory;
            if !member.name.ends_with(b"/") {
                member.name.push(b'/');
            }
        } else if let Some(first) = self.first_names.get(&status.identity) {
            member.kind = EntryType::Link;
            member.target = apply_all(transforms, first, NameKind::HardLinkTarget)?;
        } else if status.kind == FileType::Symlink {
            member.kind = EntryType::Symlink;
            let target = fs::read_link(path)?;
            member.target = apply_all(transforms, target.as_os_str().as_encoded_bytes(), NameKind::SymlinkTarget)?;
        } else {
            member.size = status.size;
            if !self.options.copy_hard_links {
                self.first_names.insert(status.identity, relative.to_vec());
            }
        }
        Ok(member)
    }

    fn cannot_read(&mut self, name: &str, step: &str, error: &io::Error) {
        let name = quote(name.as_bytes());
        if self.options.ignore_failed_read {
            eprintln!("tar: {name}: Warning: {step}: {}", describe(error));
        } else {
            self.report.error(format!("{name}: {step}: {}", describe(error)));
        }
    }

    fn remove_written(&mut self) {
        for path in self.written.iter().rev() {
            let result = match fs::symlink_metadata(path) {
                Ok(metadata) if metadata.is_dir() => fs::remove_dir(path),
                Ok(_) => fs::remove_file(path),
                Err(_) => Ok(()),
            };
            if let Err(error) = result {
                self.report.error(Error::At(format!("{}: Cannot rmdir", path.display()), error));
            }
        }
    }
}
