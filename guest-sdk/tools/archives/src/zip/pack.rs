//! `zip`: makes and changes archives.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::FileType;

use super::archive::{self, Member};
use super::matches;
use crate::files::{self, Status};
use errors::{Error, describe};

const USAGE: &str = "usage: zip [-rjqyDmufdT@] [-0 to -9] [-sf] ARCHIVE FILE... [-x PATTERN...] [-i PATTERN...]";
const LONG_OPTIONS: [(&str, &str); 13] = [
    ("--recurse-paths", "-r"),
    ("--junk-paths", "-j"),
    ("--quiet", "-q"),
    ("--symlinks", "-y"),
    ("--no-dir-entries", "-D"),
    ("--move", "-m"),
    ("--update", "-u"),
    ("--freshen", "-f"),
    ("--delete", "-d"),
    ("--test", "-T"),
    ("--exclude", "-x"),
    ("--include", "-i"),
    ("--show-files", "-sf"),
];
/// The suffixes of files that zip stores without compression, unless the level is 9.
const COMPRESSED_SUFFIXES: [&str; 6] = [".Z", ".zip", ".zoo", ".arc", ".lzh", ".arj"];

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("Zip file structure invalid ({0})")]
    Damaged(String),
    #[error("Nothing to do! ({0})")]
    NothingToDo(String),
    #[error("Could not create output file ({0})")]
    CannotCreate(Error),
    #[error("Invalid command arguments ({0})")]
    Arguments(String),
    #[error("File not found or no read permission ({0})")]
    CannotRead(#[from] Error),
}

#[derive(Default)]
struct Options {
    /// The letters of the given options that take no value.
    flags: String,
    level: u32,
    show_files: bool,
    archive: String,
    names: Vec<String>,
    excludes: Vec<String>,
    includes: Vec<String>,
}

impl Options {
    fn parse(arguments: Vec<String>) -> Result<Self, Failure> {
        let mut options = Self { level: 6, ..Self::default() };
        // After `-x` or `-i`, words are patterns until the next option.
        let mut list = ' ';
        for argument in arguments {
            let (name, value) = argument.split_once('=').unwrap_or((&argument, ""));
            let short = LONG_OPTIONS.iter().find(|(long, _)| *long == name).map(|(_, short)| format!("{short}{value}"));
            match short.as_ref().unwrap_or(&argument).strip_prefix('-') {
                None | Some("") => options.list(list).push(argument),
                Some("sf") => options.show_files = true,
                Some(letters) if letters.starts_with(['x', 'i']) => {
                    list = char::from(letters.as_bytes()[0]);
                    if letters.len() > 1 {
                        options
                            .list(std::mem::replace(&mut list, ' '))
                            .push(letters[1..].trim_start_matches('=').into());
                    }
                }
                Some(letters) if letters.chars().all(|letter| "rjqyDmufdT@Xg0123456789".contains(letter)) => {
                    list = ' ';
                    options.flags += letters;
                }
                Some(_) => return Err(Failure::Arguments(format!("option '{argument}' is not supported"))),
            }
        }
        options.level = options.flags.chars().rev().find_map(|letter| letter.to_digit(10)).unwrap_or(options.level);
        if options.names.is_empty() {
            return Err(Failure::Arguments("no archive is named".to_owned()));
        }
        options.archive = options.names.remove(0);
        if options.archive != "-" && Path::new(&options.archive).extension().is_none() {
            options.archive += ".zip";
        }
        if options.has('@') {
            options.names.extend(io::stdin().lines().map_while(Result::ok).filter(|line| !line.is_empty()));
        }
        Ok(options)
    }

    fn list(&mut self, letter: char) -> &mut Vec<String> {
        match letter {
            'x' => &mut self.excludes,
            'i' => &mut self.includes,
            _ => &mut self.names,
        }
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn wants(&self, name: &str) -> bool {
        let is_among = |patterns: &[String]| patterns.iter().any(|pattern| matches(relative(pattern), name));
        !is_among(&self.excludes) && (self.includes.is_empty() || is_among(&self.includes))
    }

    fn say(&self, line: &str) {
        match self.archive.as_str() {
            _ if self.has('q') => {}
            "-" => eprintln!("{line}"),
            _ => println!("{line}"),
        }
    }
}

pub fn main() -> u8 {
    let arguments: Vec<_> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    if matches!(arguments.first().map(String::as_str), Some("-h" | "--help")) {
        println!("{USAGE}");
        return 0;
    }
    Options::parse(arguments).and_then(|options| run(&options)).unwrap_or_else(|failure| {
        println!("\nzip error: {failure}");
        match failure {
            Failure::Damaged(_) => 3,
            Failure::NothingToDo(_) => 12,
            Failure::CannotCreate(_) => 15,
            Failure::Arguments(_) => 16,
            Failure::CannotRead(_) => 18,
        }
    })
}

fn run(options: &Options) -> Result<u8, Failure> {
    let name = &options.archive;
    let damaged = || Failure::Damaged(name.clone());
    let old = match fs::read(name) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        bytes => Some(bytes.map_err(Error::at(name))?),
    };
    let (mut members, comment) =
        old.as_deref().map(archive::read).transpose().map_err(|_| damaged())?.unwrap_or_default();
    if members.iter().any(|member| member.is_encrypted) {
        return Err(Failure::Arguments("encryption is not supported".to_owned()));
    }
    if options.show_files {
        return show_files(options, &members);
    }
    let sources = if options.has('d') { Vec::new() } else { find_sources(options, &members)? };
    let has_changed =
        if options.has('d') { delete(options, &mut members) } else { add(options, &sources, &mut members)? };
    if has_changed {
        let bytes = archive::write(&members, comment).map_err(|_| damaged())?;
        let written = if name == "-" { io::stdout().write_all(&bytes) } else { fs::write(name, bytes) };
        written.and_then(|()| io::stdout().flush()).map_err(|error| Failure::CannotCreate(Error::at(name)(error)))?;
    } else if options.has('u') || options.has('f') {
        return Ok(12);
    } else if !options.has('T') || old.is_none() {
        return Err(Failure::NothingToDo(name.clone()));
    }
    if options.has('T') {
        members.iter().try_for_each(|member| member.copy_to(io::sink())).map_err(|_| damaged())?;
        options.say(&format!("test of {name} OK"));
    }
    if options.has('m') {
        for source in sources.iter().rev() {
            // A directory stays if some of its files were left out.
            let _ = fs::remove_file(&source.path).or_else(|_| fs::remove_dir(&source.path));
        }
    }
    Ok(0)
}

fn show_files(options: &Options, members: &[Member]) -> Result<u8, Failure> {
    if !options.names.is_empty() {
        return Err(Failure::Arguments("option '-sf' is not supported with files".to_owned()));
    }
    fs::metadata(&options.archive).map_err(Error::at(&options.archive))?;
    println!("Archive contains:");
    members.iter().for_each(|member| println!("  {}", member.name));
    println!("Total {} entries ({} bytes)", members.len(), members.iter().map(|member| member.size).sum::<u64>());
    Ok(0)
}

fn delete(options: &Options, members: &mut Vec<Member>) -> bool {
    for pattern in options.names.iter().filter(|pattern| !members.iter().any(|member| matches(pattern, &member.name))) {
        options.say(&format!("\tzip warning: name not matched: {pattern}"));
    }
    let is_named = |name: &str| options.names.iter().any(|pattern| matches(pattern, name)) && options.wants(name);
    let deleted: Vec<_> = members.extract_if(.., |member| is_named(&member.name)).collect();
    deleted.iter().for_each(|member| options.say(&format!("deleting: {}", member.name)));
    !deleted.is_empty()
}

/// A file to add, and its name in the archive.
struct Source {
    name: String,
    path: PathBuf,
    status: Status,
}

fn relative(mut name: &str) -> &str {
    while let Some(rest) = name.strip_prefix("./").or(name.strip_prefix('/')) {
        name = rest;
    }
    name
}

fn find_sources(options: &Options, members: &[Member]) -> Result<Vec<Source>, Failure> {
    let mut pending: Vec<_> = options.names.iter().rev().cloned().collect();
    if pending.is_empty() && (options.has('u') || options.has('f')) {
        pending.extend(members.iter().rev().map(|member| member.name.clone()));
    }
    let archive = Status::of(Path::new(&options.archive), true).ok().map(|status| status.identity);
    let (mut sources, mut identities) = (Vec::new(), BTreeMap::new());
    while let Some(mut path) = pending.pop() {
        let status =
            if path == "-" { Status::of_open(io::stdin()) } else { Status::of(Path::new(&path), !options.has('y')) };
        let Ok(status) = status else {
            options.say(&format!("\tzip warning: name not matched: {path}"));
            continue;
        };
        let is_directory = status.kind == FileType::Directory;
        if is_directory && !path.ends_with('/') {
            path.push('/');
        }
        if is_directory && options.has('r') {
            let children = files::sorted_names(Path::new(&path)).map_err(Error::at(&path))?;
            pending.extend(children.iter().rev().map(|child| format!("{path}{child}")));
        }
        let mut name = relative(&path);
        if !options.wants(name) || Some(status.identity) == archive || (is_directory && options.has('D')) {
            continue;
        }
        if options.has('j') {
            name = name.rsplit('/').next().unwrap_or(name);
        }
        match identities.insert(name.to_owned(), status.identity) {
            _ if name.is_empty() => {}
            None => sources.push(Source { name: name.to_owned(), path: PathBuf::from(&path), status }),
            Some(earlier) if earlier == status.identity => {}
            Some(_) => return Err(Failure::Arguments("cannot repeat names in zip file".to_owned())),
        }
    }
    Ok(sources)
}

/// Replaces existing members in archive order, then appends new members. Returns whether anything changed.
fn add(options: &Options, sources: &[Source], members: &mut Vec<Member>) -> Result<bool, Error> {
    let mut new: BTreeMap<_, _> = sources.iter().map(|source| (source.name.as_str(), source)).collect();
    let mut has_changed = false;
    for member in members.iter_mut() {
        let Some(source) = new.remove(member.name.as_str()) else { continue };
        if source.status.modified.tv_sec > member.modified || !(options.has('u') || options.has('f')) {
            *member = pack(options, source, if options.has('f') { "freshening" } else { "updating" })?;
            has_changed = true;
        }
    }
    for source in sources.iter().filter(|source| new.contains_key(source.name.as_str()) && !options.has('f')) {
        members.push(pack(options, source, "  adding")?);
        has_changed = true;
    }
    Ok(has_changed)
}

fn pack(options: &Options, source: &Source, verb: &str) -> Result<Member<'static>, Error> {
    let Source { name, path, status } = source;
    let mut modified = status.modified.tv_sec;
    let (kind, content) = match status.kind {
        _ if path.as_os_str() == "-" => {
            modified = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() as i64;
            let mut content = Vec::new();
            (files::REGULAR, io::stdin().read_to_end(&mut content).map(|_| content))
        }
        FileType::Directory => (files::DIRECTORY, Ok(Vec::new())),
        FileType::Symlink => {
            (files::SYMLINK, fs::read_link(path).map(|path| path.into_os_string().into_encoded_bytes()))
        }
        _ => (files::REGULAR, fs::read(path)),
    };
    let content = content.map_err(|error| Error::Message(format!("{name}: {}", describe(&error))))?;
    let is_compressed = options.level < 9 && COMPRESSED_SUFFIXES.iter().any(|suffix| name.ends_with(suffix));
    let level = if is_compressed || kind == files::SYMLINK { 0 } else { options.level };
    let member = Member::new(name.clone(), kind | status.mode, modified, content, level)?;
    let method = if member.is_stored() { "stored" } else { "deflated" };
    options
        .say(&format!("{verb}: {name} ({method} {}%)", archive::saving(member.size, member.data.len() as u64, 100.0)));
    Ok(member)
}
