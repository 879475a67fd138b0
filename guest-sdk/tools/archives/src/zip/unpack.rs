//! `unzip`: lists, tests and extracts members.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::archive::{self, Member};
use super::{list, matches};
use crate::files::{self, Status};
use errors::{Error, describe};

const USAGE: &str = "usage: unzip [-lvtpcqonjufC] [-Z1] ARCHIVE [PATTERN...] [-x PATTERN...] [-d DIRECTORY]";
const WARNING: u8 = 1;
const DAMAGED: u8 = 2;
const NO_ARCHIVE: u8 = 9;
const BAD_OPTION: u8 = 10;
const NO_MATCH: u8 = 11;

#[derive(Default)]
struct Options {
    /// The letters of the given options that take no value.
    flags: String,
    archive: String,
    includes: Vec<String>,
    excludes: Vec<String>,
    directory: PathBuf,
}

impl Options {
    fn parse() -> Result<Self, Error> {
        use lexopt::prelude::*;
        let mut options = Self::default();
        let mut parser = lexopt::Parser::from_env();
        while let Some(argument) = parser.next()? {
            match argument {
                Short('d') => options.directory = parser.value()?.into(),
                Short('1') if options.has('Z') => options.flags.push('1'),
                Short(letter) if "lvtpcqonjufCZxXh".contains(letter) => options.flags.push(letter),
                Long("help") => options.flags.push('h'),
                Value(word) if options.archive.is_empty() => options.archive = word.string()?,
                Value(word) if options.has('x') => options.excludes.push(word.string()?),
                Value(word) => options.includes.push(word.string()?),
                _ => return Err(argument.unexpected().into()),
            }
        }
        if options.has('Z') && !options.has('1') {
            return Err(Error::message("option '-Z' is supported only as '-Z1'"));
        }
        Ok(options)
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn quietness(&self) -> usize {
        if self.has('p') || self.has('Z') { 2 } else { self.flags.matches('q').count() }
    }

    fn say(&self, line: &str) {
        if self.quietness() == 0 {
            println!("{line}");
        }
    }

    fn matches(&self, pattern: &str, name: &str) -> bool {
        if self.has('C') { matches(&pattern.to_lowercase(), &name.to_lowercase()) } else { matches(pattern, name) }
    }

    fn wants(&self, name: &str) -> bool {
        let is_among = |patterns: &[String]| patterns.iter().any(|pattern| self.matches(pattern, name));
        !is_among(&self.excludes) && (self.includes.is_empty() || is_among(&self.includes))
    }
}

pub fn main() -> u8 {
    match Options::parse() {
        Ok(options) if options.has('h') || options.archive.is_empty() => {
            println!("{USAGE}");
            0
        }
        Ok(options) => match matching_archives(&options.archive).as_slice() {
            [] => run(&options, &options.archive),
            names => run_each(&options, names),
        },
        Err(error) => {
            eprintln!("unzip: {error}");
            BAD_OPTION
        }
    }
}

/// The files that a quoted pattern such as `'*.zip'` stands for.
fn matching_archives(pattern: &str) -> Vec<String> {
    if !pattern.contains(['*', '?', '[']) || Path::new(pattern).exists() {
        return Vec::new();
    }
    let (directory, pattern) = pattern.split_at(pattern.rfind('/').map_or(0, |slash| slash + 1));
    let names = files::sorted_names(&Path::new(directory).join(".")).unwrap_or_default();
    names.iter().filter(|name| matches(pattern, name)).map(|name| format!("{directory}{name}")).collect()
}

fn run_each(options: &Options, names: &[String]) -> u8 {
    let mut exit_code = 0;
    for (index, name) in names.iter().enumerate() {
        if index > 0 {
            options.say("");
        }
        exit_code = exit_code.max(run(options, name));
    }
    exit_code
}

fn run(options: &Options, given: &str) -> u8 {
    let candidates = [given.to_owned(), format!("{given}.zip"), format!("{given}.ZIP")];
    let Some((name, bytes)) = candidates.iter().find_map(|name| Some((name, fs::read(name).ok()?))) else {
        eprintln!("unzip:  cannot find or open {given}, {given}.zip or {given}.ZIP.");
        return NO_ARCHIVE;
    };
    options.say(&format!("Archive:  {name}"));
    let Ok((members, comment)) = archive::read(&bytes) else {
        eprintln!("unzip:  cannot find zipfile directory in {name}: it is not a zipfile, or is damaged");
        return NO_ARCHIVE;
    };
    if !comment.is_empty() {
        options.say(String::from_utf8_lossy(&comment).trim_end());
    }
    if members.is_empty() {
        eprintln!("warning [{name}]:  zipfile is empty");
        return WARNING;
    }
    let chosen: Vec<_> = members.iter().filter(|member| options.wants(&member.name)).collect();
    let is_missing = |pattern: &&String| !members.iter().any(|member| options.matches(pattern, &member.name));
    let missing: Vec<_> = options.includes.iter().filter(is_missing).collect();
    if options.has('t') {
        return test(options, name, &chosen, &missing);
    }
    let mut exit_code = if chosen.is_empty() { NO_MATCH } else { 0 };
    if options.has('Z') {
        chosen.iter().for_each(|member| println!("{}", member.name));
    } else if options.has('v') || options.has('l') {
        let print = if options.has('v') { list::long } else { list::short };
        print(&chosen, options.quietness() < 2);
        return exit_code;
    } else {
        exit_code = exit_code.max(Extractor::new(options).extract_all(&chosen));
    }
    missing.iter().for_each(|pattern| eprintln!("caution: filename not matched:  {pattern}"));
    if missing.is_empty() { exit_code } else { NO_MATCH }
}

fn test(options: &Options, archive: &str, members: &[&Member], missing: &[&String]) -> u8 {
    let mut exit_code = 0;
    for member in members {
        match member.copy_to(io::sink()) {
            Ok(()) => options.say(&format!("    testing: {:22}   OK", member.name)),
            Err(error) => {
                println!("    testing: {:22}   {error}", member.name);
                exit_code = DAMAGED;
            }
        }
    }
    for pattern in missing {
        println!("caution: filename not matched:  {pattern}");
        exit_code = NO_MATCH;
    }
    match (options.quietness(), members.len()) {
        (2.., _) => {}
        _ if exit_code != 0 => println!("At least one error was detected in {archive}."),
        _ if options.includes.is_empty() && options.excludes.is_empty() => {
            println!("No errors detected in compressed data of {archive}.");
        }
        (_, 1) => println!("No errors detected in {archive} for the 1 file tested."),
        (_, count) => println!("No errors detected in {archive} for the {count} files tested."),
    }
    exit_code
}

struct Extractor<'a> {
    options: &'a Options,
    /// Whether to replace existing files, once an option or an answer has decided for all files. `None` means ask.
    replaces: Option<bool>,
    /// The symlinks to make, with their targets. They are made last, so that no member is written through a link.
    links: Vec<(PathBuf, String)>,
    directories: Vec<(PathBuf, i64)>,
    exit_code: u8,
}

impl<'a> Extractor<'a> {
    fn new(options: &'a Options) -> Self {
        let replaces = if options.has('n') { Some(false) } else { options.has('o').then_some(true) };
        Self { options, replaces, links: Vec::new(), directories: Vec::new(), exit_code: 0 }
    }

    fn extract_all(mut self, members: &[&Member]) -> u8 {
        for member in members {
            let result =
                if self.options.has('p') || self.options.has('c') { self.print(member) } else { self.extract(member) };
            if let Err(error) = result {
                eprintln!("error:  {}: {}", member.name, describe(&error));
                self.exit_code = DAMAGED;
            }
        }
        if let Err(error) = self.finish() {
            eprintln!("error:  {}", describe(&error));
            return DAMAGED;
        }
        self.exit_code
    }

    fn announce(&self, member: &Member, shown: &str) {
        self.options.say(&format!("{}: {shown:22}  ", if member.is_stored() { " extracting" } else { "  inflating" }));
    }

    fn print(&self, member: &Member) -> io::Result<()> {
        self.announce(member, &member.name);
        member.copy_to(io::stdout().lock())?;
        self.options.say("");
        Ok(())
    }

    fn extract(&mut self, member: &Member) -> io::Result<()> {
        let options = self.options;
        if member.name.starts_with('/') || member.name.split('/').any(|part| part == "..") {
            eprintln!("warning:  skipped \"/\" or \"../\" path component(s) in {}", member.name);
            self.exit_code = self.exit_code.max(WARNING);
        }
        let parts: Vec<_> = member.name.split('/').filter(|part| !["", ".", ".."].contains(part)).collect();
        let skipped = if options.has('j') { parts.len().saturating_sub(1) } else { 0 };
        let path = options.directory.join(parts[skipped..].join("/"));
        let shown = path.display().to_string();
        if member.name.ends_with('/') {
            if !options.has('j') && !options.has('f') && !parts.is_empty() && !path.is_dir() {
                fs::create_dir_all(&path)?;
                options.say(&format!("   creating: {shown}/"));
                self.directories.push((path, member.modified));
            }
            return Ok(());
        }
        if !self.make_room(member, &path)? {
            return Ok(());
        }
        if member.mode & files::TYPE_BITS == files::SYMLINK {
            let mut target = Vec::new();
            member.copy_to(&mut target)?;
            let target = files::name_as_text(&target)?;
            options.say(&format!("    linking: {shown:22}  -> {target} "));
            self.links.push((path, target.to_owned()));
            return Ok(());
        }
        self.announce(member, &shown);
        member.copy_to(BufWriter::new(File::create_new(&path)?))?;
        files::apply_mode(&path, member.mode)?;
        files::set_modified(&path, files::whole_seconds(member.modified))
    }

    /// Makes the directories above a path, or removes the file there. Returns whether to extract the member.
    fn make_room(&mut self, member: &Member, path: &Path) -> io::Result<bool> {
        let options = self.options;
        if member.is_encrypted {
            return Err(io::Error::other("encryption is not supported"));
        }
        let Ok(old) = Status::of(path, false) else {
            return if options.has('f') {
                Ok(false)
            } else {
                fs::create_dir_all(path.parent().unwrap_or(path)).map(|()| true)
            };
        };
        let is_current = (options.has('u') || options.has('f')) && old.modified.tv_sec >= member.modified;
        if is_current || !self.may_replace(path)? {
            return Ok(false);
        }
        fs::remove_file(path).map(|()| true)
    }

    fn may_replace(&mut self, path: &Path) -> io::Result<bool> {
        loop {
            if let Some(replaces) = self.replaces {
                return Ok(replaces);
            }
            eprint!("replace {}? [y]es, [n]o, [A]ll, [N]one, [r]ename: ", path.display());
            let mut answer = String::new();
            io::stdin().read_line(&mut answer)?;
            match answer.chars().next() {
                Some('y' | 'Y') => return Ok(true),
                Some('n') => return Ok(false),
                Some(letter @ ('A' | 'N')) => self.replaces = Some(letter == 'A'),
                Some(_) => eprintln!("error:  invalid response [{}]", answer.trim_end()),
                None => {
                    eprintln!(" NULL\n(EOF or read error, treating as \"[N]one\" ...)");
                    self.replaces = Some(false);
                    self.exit_code = self.exit_code.max(WARNING);
                }
            }
        }
    }

    fn finish(&self) -> io::Result<()> {
        if !self.links.is_empty() {
            self.options.say("finishing deferred symbolic links:");
        }
        for (path, target) in &self.links {
            self.options.say(&format!("  {:22} -> {target}", path.display().to_string()));
            files::symlink(target, path)?;
        }
        for (path, modified) in &self.directories {
            files::set_modified(path, files::whole_seconds(*modified))?;
        }
        io::stdout().flush()
    }
}
