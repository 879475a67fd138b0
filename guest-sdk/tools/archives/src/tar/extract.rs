//! Extracts members into files: `-x`.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use rustix::fs::FileType;
use tar::EntryType;

use super::member::Member;
use super::options::{OldFiles, Options};
use super::read::{self, Selection};
use super::report::{Report, quote};
use super::storage;
use crate::codec::BUFFER_SIZE;
use crate::files::{self, Status};
use errors::Error;

pub fn extract(options: &Options, report: &mut Report) -> Result<(), Error> {
    let mut selection = Selection::new(options);
    let mut extractor = Extractor { options, directories: Vec::new(), late_links: BTreeMap::new() };
    let result = read::each_member(options, |member, data, _| {
        let Some(directory) = selection.choose(&member) else { return Ok(()) };
        if !options.absolute_names && member.name.split(|&byte| byte == b'/').any(|component| component == b"..") {
            report.error(format!("{}: Member name contains '..'", quote(&member.name)));
            return Ok(());
        }
        let renamed = read::rename(options, report, &member)?;
        if renamed.name.is_empty() {
            return Ok(());
        }
        if !directory.join(".").is_dir() {
            storage::check_directory(directory)?;
        }
        read::list_member(options, report, &member, &renamed)?;
        if options.to_stdout {
            return copy(&member, data, io::stdout().lock());
        }
        match extractor.extract(&renamed, data, directory) {
            Err(Error::At(step, error)) => report.error(Error::At(format!("{}: {step}", quote(&renamed.name)), error)),
            result => result?,
        }
        Ok(())
    });
    extractor.finish()?;
    result?;
    selection.report_missing(report);
    Ok(())
}

fn copy(member: &Member, data: &mut dyn Read, output: impl Write) -> Result<(), Error> {
    let mut output = BufWriter::with_capacity(BUFFER_SIZE, output);
    let count = io::copy(data, &mut output).map_err(read::explain)?;
    output.flush()?;
    if count < member.size { Err(read::explain(ErrorKind::UnexpectedEof.into())) } else { Ok(()) }
}

struct Extractor<'a> {
    options: &'a Options,
    /// The extracted directories with their times, which are set last because filling a directory changes its time.
    directories: Vec<(PathBuf, i64)>,
    /// Symlinks that may lead out of the directory, with their targets and times. They are made last, so that no member
    /// is written through a link. Until then, an empty file holds each link's place.
    late_links: BTreeMap<PathBuf, (String, i64)>,
}

impl Extractor<'_> {
    /// Extracts one member. An `Error::At` names the step that failed, and concerns only this member.
    fn extract(&mut self, member: &Member, data: &mut dyn Read, directory: &Path) -> Result<(), Error> {
        let name = files::name_as_text(&member.name).map_err(Error::at("Cannot open"))?;
        let target = files::name_as_text(&member.target).map_err(Error::at("Cannot open"))?;
        let path = directory.join(name);
        if member.kind == EntryType::Link && name == target {
            return Ok(());
        }
        if !self.make_room(member, &path).map_err(Error::at("Cannot open"))? {
            return Ok(());
        }
        match member.kind {
            EntryType::Directory => {
                fs::create_dir_all(&path).map_err(Error::at("Cannot mkdir"))?;
                self.directories.push((path, member.modified));
                return Ok(());
            }
            EntryType::Regular => {
                copy(member, data, File::create(&path).map_err(Error::at("Cannot open"))?)?;
                files::apply_mode(&path, member.mode).map_err(Error::at("Cannot change mode"))?;
            }
            EntryType::Symlink if target.starts_with('/') || target.split('/').any(|part| part == "..") => {
                File::create_new(&path).map_err(Error::at("Cannot open"))?;
                self.late_links.insert(path, (target.to_owned(), member.modified));
                return Ok(());
            }
            EntryType::Symlink => {
                files::symlink(target, &path).map_err(Error::at(format!("Cannot create symlink to ‘{target}’")))?;
            }
            EntryType::Link => {
                let first = directory.join(target);
                fs::hard_link(&first, &path).map_err(Error::at(format!("Cannot hard link to ‘{target}’")))?;
                if let Some(link) = self.late_links.get(&first) {
                    self.late_links.insert(path, link.clone());
                }
                return Ok(());
            }
            _ => return Err(Error::at("Cannot mknod")(io::Error::other("Operation not supported"))),
        }
        self.set_time(&path, member.modified).map_err(Error::at("Cannot utime"))
    }

    /// Makes the directories above a path, and removes what is in the way. Returns whether to extract the member.
    fn make_room(&mut self, member: &Member, path: &Path) -> io::Result<bool> {
        let old = match Status::of(path, false) {
            Ok(old) => old,
            Err(error) if error.kind() == ErrorKind::NotFound => {
                return fs::create_dir_all(path.parent().unwrap_or(path)).map(|()| true);
            }
            Err(error) => return Err(error),
        };
        match (self.options.old_files, old.kind) {
            (_, FileType::Directory) if member.kind == EntryType::Directory => {}
            (OldFiles::Skip, _) => return Ok(false),
            (OldFiles::Keep, _) => return Err(io::Error::other("File exists")),
            (OldFiles::KeepNewer, _) if old.modified.tv_sec >= member.modified => {
                eprintln!("tar: Current ‘{}’ is newer or same age", quote(&member.name));
                return Ok(false);
            }
            (OldFiles::Overwrite, FileType::RegularFile) if member.kind == EntryType::Regular => {}
            (_, FileType::Directory) => fs::remove_dir(path).map_err(|_| io::Error::other("File exists"))?,
            _ => fs::remove_file(path)?,
        }
        self.late_links.remove(path);
        Ok(true)
    }

    fn set_time(&self, path: &Path, seconds: i64) -> io::Result<()> {
        if self.options.touch { Ok(()) } else { files::set_modified(path, files::whole_seconds(seconds)) }
    }

    fn finish(&self) -> io::Result<()> {
        for (path, (target, modified)) in &self.late_links {
            fs::remove_file(path)?;
            files::symlink(target, path)?;
            self.set_time(path, *modified)?;
        }
        for (path, modified) in &self.directories {
            // A later member may have replaced the directory, and a mount's own time cannot be set.
            let _ = self.set_time(path, *modified);
        }
        Ok(())
    }
}
