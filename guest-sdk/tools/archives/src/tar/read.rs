//! Reads an archive's members, and chooses among them: `-t`, `-d` and `--delete`.

use std::fs;
use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::path::Path;

use rustix::fs::FileType;
use tar::{Archive, EntryType};

use super::member::{BLOCK_SIZE, Member};
use super::options::Options;
use super::pattern::Pattern;
use super::report::{Report, quote};
use super::transform::{NameKind, apply_all};
use super::{create, storage};
use crate::codec::peek;
use crate::files::{self, Status};
use errors::{Error, describe};

pub const NOT_AN_ARCHIVE: &str = "This does not look like a tar archive";

/// Calls `visit` with each member, the member's data, and the range of bytes that it occupies in the archive.
pub fn each_member(
    options: &Options,
    mut visit: impl FnMut(Member, &mut dyn Read, Range<u64>) -> Result<(), Error>,
) -> Result<(), Error> {
    let (start, input) = peek(storage::open(options)?, BLOCK_SIZE).map_err(explain)?;
    if (start.len() as u64) < BLOCK_SIZE {
        return Err(Error::message(NOT_AN_ARCHIVE));
    }
    let mut archive = Archive::new(input);
    archive.set_ignore_zeros(options.ignore_zeros);
    let mut end = 0;
    for entry in archive.entries()? {
        let mut entry = match entry {
            Err(error) if end == 0 && error.kind() == ErrorKind::Other => return Err(Error::message(NOT_AN_ARCHIVE)),
            entry => entry.map_err(explain)?,
        };
        let stored_size =
            if entry.header().entry_type().is_gnu_sparse() { entry.header().entry_size()? } else { entry.size() };
        let extent = end..(entry.raw_file_position() + stored_size).next_multiple_of(BLOCK_SIZE);
        end = extent.end;
        if entry.header().entry_type() != EntryType::XGlobalHeader {
            visit(Member::read(&mut entry)?, &mut entry, extent)?;
        }
    }
    // Read to the end: the compression's checksum comes last, and a pipe's writer fails if the reader stops early.
    io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(explain)?;
    Ok(())
}

pub fn explain(error: io::Error) -> Error {
    let text = describe(&error);
    if error.kind() == ErrorKind::UnexpectedEof || text.contains("EOF") || text.contains("entire block") {
        return Error::message("Unexpected EOF in archive");
    }
    Error::Message(text)
}

/// The members that the command line asks for.
pub struct Selection<'a> {
    options: &'a Options,
    /// For each operand, its pattern and whether the pattern has matched a member.
    patterns: Vec<(Pattern, bool)>,
}

impl<'a> Selection<'a> {
    pub fn new(options: &'a Options) -> Self {
        let patterns = options.operands.iter().map(|operand| Pattern::choosing(&operand.name, operand.scope.matching));
        Self { options, patterns: patterns.map(|pattern| (pattern, false)).collect() }
    }

    /// Returns the directory that `-C` gives the member, or `None` if the member is not chosen.
    pub fn choose(&mut self, member: &Member) -> Option<&'a Path> {
        let options = self.options;
        let mut directory = options.operands.is_empty().then_some(options.scope.directory.as_path());
        for ((pattern, has_matched), operand) in self.patterns.iter_mut().zip(&options.operands) {
            if pattern.matches(&member.name) {
                *has_matched = true;
                directory.get_or_insert(&operand.scope.directory);
            }
        }
        let is_excluded = options.excludes.iter().any(|pattern| pattern.matches(&member.name));
        let is_too_old = options.newer_than.is_some_and(|limit| member.modified < limit);
        if is_excluded || is_too_old { None } else { directory }
    }

    pub fn report_missing(&self, report: &mut Report) {
        for (_, operand) in self.patterns.iter().zip(&self.options.operands).filter(|((_, found), _)| !found) {
            if operand.scope.matching.wildcards.is_none() && operand.name.contains(['*', '?', '[']) {
                report.error("Pattern matching characters used in file names");
                report.error("Use --wildcards to enable pattern matching, or --no-wildcards to suppress this warning");
            }
            report.error(format!("{}: Not found in archive", operand.name));
        }
    }
}

/// The member as it would be extracted. Its name is empty if `--strip-components` leaves nothing.
pub fn rename(options: &Options, report: &mut Report, member: &Member) -> Result<Member, Error> {
    let mut change = |name: &[u8], kind| {
        let mut name = report.make_relative(name);
        for _ in 0..options.strip_components {
            let slash = name.iter().position(|&byte| byte == b'/').unwrap_or(name.len());
            name = &name[slash..];
            name = &name[name.iter().take_while(|&&byte| byte == b'/').count()..];
        }
        if name.is_empty() {
            return Ok(Vec::new());
        }
        let mut name = apply_all(&options.transforms, name.strip_suffix(b"/").unwrap_or(name), kind)?;
        if let Some(top) = top_level(options)
            && !Path::new(&*String::from_utf8_lossy(name.strip_prefix(b"./").unwrap_or(&name))).starts_with(top)
        {
            name = [top.as_bytes(), b"/", &name].concat();
        }
        Ok::<_, Error>(name)
    };
    let mut renamed = Member { name: change(&member.name, NameKind::Member)?, ..member.clone() };
    match member.kind {
        EntryType::Link => renamed.target = change(&member.target, NameKind::HardLinkTarget)?,
        EntryType::Symlink => renamed.target = apply_all(&options.transforms, &member.target, NameKind::SymlinkTarget)?,
        _ => {}
    }
    Ok(renamed)
}

/// The directory of `--one-top-level`, which by default is named after the archive.
fn top_level(options: &Options) -> Option<&str> {
    match options.top_level.as_deref()? {
        "" => {
            let stem = Path::new(options.archive.as_ref()?).file_stem()?.to_str()?;
            Some(stem.strip_suffix(".tar").unwrap_or(stem))
        }
        given => Some(given),
    }
}

pub fn list_member(options: &Options, report: &mut Report, member: &Member, renamed: &Member) -> io::Result<()> {
    if !options.show_transformed {
        return report.list(member, &member.name);
    }
    let slash: &[u8] = if member.name.ends_with(b"/") { b"/" } else { b"" };
    report.list(renamed, &[&renamed.name, slash].concat())
}

pub fn list(options: &Options, report: &mut Report) -> Result<(), Error> {
    let mut selection = Selection::new(options);
    each_member(options, |member, _, _| {
        if selection.choose(&member).is_some() {
            let renamed = rename(options, report, &member)?;
            list_member(options, report, &member, &renamed)?;
        }
        Ok(())
    })?;
    selection.report_missing(report);
    Ok(())
}

pub fn compare(options: &Options, report: &mut Report) -> Result<(), Error> {
    let mut selection = Selection::new(options);
    each_member(options, |member, data, _| {
        let Some(directory) = selection.choose(&member) else { return Ok(()) };
        let renamed = rename(options, report, &member)?;
        list_member(options, report, &member, &renamed)?;
        let name = quote(&renamed.name);
        match differences(&renamed, data, &directory.join(files::name_as_text(&renamed.name)?)) {
            Ok(found) if found.is_empty() => return Ok(()),
            Ok(found) => found.iter().try_for_each(|difference| writeln!(report.listing, "{name}: {difference}"))?,
            Err(error) => eprintln!("tar: {name}: Warning: Cannot stat: {}", describe(&error)),
        }
        report.has_differences = true;
        Ok(())
    })?;
    selection.report_missing(report);
    Ok(())
}

fn differences(member: &Member, data: &mut dyn Read, path: &Path) -> io::Result<Vec<&'static str>> {
    let status = Status::of(path, false)?;
    let mut found = Vec::new();
    match (member.kind, status.kind) {
        (EntryType::Regular, FileType::RegularFile) => {
            let mut content = Vec::new();
            data.read_to_end(&mut content)?;
            let checks = [
                ((status.mode ^ member.mode) & 0o100 != 0, "Mode differs"),
                (status.modified.tv_sec != member.modified, "Mod time differs"),
                (status.size != member.size, "Size differs"),
                (status.size == member.size && fs::read(path)? != content, "Contents differ"),
            ];
            found.extend(checks.into_iter().filter_map(|(differs, text)| differs.then_some(text)));
        }
        (EntryType::Symlink, FileType::Symlink) => {
            if fs::read_link(path)?.as_os_str().as_encoded_bytes() != member.target {
                found.push("Symlink differs");
            }
        }
        (EntryType::Directory, FileType::Directory) | (EntryType::Link, _) => {}
        _ => found.push("File type differs"),
    }
    Ok(found)
}

pub fn delete(options: &Options, report: &mut Report, archive: &str) -> Result<(), Error> {
    let old = fs::read(archive).map_err(storage::cannot_open(archive))?;
    let mut kept = Vec::new();
    let mut selection = Selection::new(options);
    each_member(options, |member, _, extent| {
        if options.operands.is_empty() || selection.choose(&member).is_none() {
            let bytes = old.get(extent.start as usize..extent.end as usize);
            kept.extend(bytes.ok_or_else(|| explain(ErrorKind::UnexpectedEof.into()))?);
        }
        Ok(())
    })?;
    let length = kept.len() as u64;
    create::write_end(options, &mut kept, length)?;
    fs::write(archive, kept)?;
    selection.report_missing(report);
    Ok(())
}
