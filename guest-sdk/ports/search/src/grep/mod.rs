//! `grep`, after GNU grep 3.8. This file chooses the files to search.

mod options;
mod print;
mod search;

use std::fs::{self, File};
use std::io;

use rustix::fs::{FileType, fstat, stat};

use crate::console::Console;
use crate::error::{Error, Result};
use crate::glob::Glob;
use crate::regex::{Extent, Regex};
use crate::system::{self, FileId};
use options::{Directories, Options, Report};
use print::Printer;
use search::Search;

pub fn run(args: Vec<Vec<u8>>, console: &Console) -> Result<u8> {
    let Some(options) = Options::parse(args, console)? else { return Ok(0) };
    let Some(patterns) = &options.patterns else {
        console.write_stderr(format!("{}\n{}\n", options::USAGE, options::HINT).as_bytes());
        return Ok(2);
    };
    let mut patterns: Vec<&[u8]> = patterns.split(|&byte| byte == b'\n').collect();
    patterns.pop();
    let matches_all = patterns == [b""] && options.regex.extent == Extent::Part;
    let is_hopeless = options.max_count == Some(0) || if options.invert { matches_all } else { patterns.is_empty() };
    if is_hopeless && options.report != Report::NameIfNotMatching {
        return Ok(1);
    }
    let mut grep = Grep {
        options: &options,
        regex: Regex::new(&patterns, options.regex)?,
        console,
        printer: Printer::new(&options, console)?,
        output: output_file(&options),
        buffer: Vec::new(),
        ancestors: Vec::new(),
        has_matched: false,
        has_failed: false,
    };
    if options.files.is_empty() && options.directories == Directories::Recurse {
        grep.search_directory("")?;
    } else if options.files.is_empty() {
        grep.search_operand("-")?;
    }
    for name in &options.files {
        if !grep.is_done() {
            grep.search_operand(name)?;
        }
    }
    Ok(if grep.has_failed && !grep.is_done() { 2 } else { u8::from(!grep.has_matched) })
}

/// Returns the file that lines are printed to, if searching that file could go on for ever.
fn output_file(options: &Options) -> Option<FileId> {
    let status = fstat(io::stdout()).ok()?;
    let is_file = FileType::from_raw_mode(status.st_mode) == FileType::RegularFile;
    (is_file && options.report == Report::Lines && options.max_count != Some(1)).then(|| status.into())
}

struct Grep<'a> {
    options: &'a Options,
    regex: Regex,
    console: &'a Console,
    printer: Printer<'a>,
    output: Option<FileId>,
    /// The read buffer, which is reused for all files.
    buffer: Vec<u8>,
    /// The directories that are being searched.
    ancestors: Vec<FileId>,
    has_matched: bool,
    has_failed: bool,
}

impl Grep<'_> {
    fn is_done(&self) -> bool {
        self.has_matched && self.options.report == Report::Nothing
    }

    fn complain(&mut self, error: Error) {
        self.has_failed = true;
        if !self.options.hide_errors {
            self.console.warn(error);
        }
    }

    fn search_operand(&mut self, name: &str) -> Result<()> {
        let options = self.options;
        let with_name = options.files.len() > 1;
        if name == "-" {
            return self.search_file(&options.stdin_label, system::stdin(), with_name);
        }
        let metadata = match system::non_empty(name).and_then(fs::metadata) {
            Ok(metadata) => metadata,
            Err(error) => return self.search_file(name, Err(error), with_name),
        };
        // A pattern may match the whole of an operand, or what follows any slash in it.
        let suffixes = name.match_indices('/').map(|(slash, _)| &name[slash + 1..]);
        let names: Vec<&str> = suffixes.chain([name]).collect();
        if self.is_excluded(&names, metadata.is_dir()) {
            return Ok(());
        }
        match options.directories {
            Directories::Recurse if metadata.is_dir() => self.search_directory(name),
            Directories::Skip if metadata.is_dir() => Ok(()),
            _ if !metadata.is_dir() && !metadata.is_file() && options.read_devices == Some(false) => Ok(()),
            _ => self.search_file(name, File::open(name), with_name),
        }
    }

    fn is_excluded(&self, names: &[&str], is_directory: bool) -> bool {
        let matches = |glob: &Glob| names.iter().any(|name| glob.matches(name));
        if is_directory {
            return self.options.excluded_directories.iter().any(matches);
        }
        // The last filter that matches decides. If none matches, the opposite of the first filter holds.
        let filters = &self.options.file_filters;
        match filters.iter().rfind(|(glob, _)| matches(glob)) {
            Some((_, includes)) => !includes,
            None => filters.first().is_some_and(|(_, includes)| *includes),
        }
    }

    /// Searches a directory recursively. An empty path is the working directory, whose files are shown without `./`.
    fn search_directory(&mut self, path: &str) -> Result<()> {
        let (id, entries) = match list(if path.is_empty() { "." } else { path }) {
            Ok(listing) => listing,
            Err(error) => {
                self.complain(Error::io(path, &error));
                return Ok(());
            }
        };
        if self.ancestors.contains(&id) {
            if !self.options.hide_errors {
                self.console.warn(format!("{path}: warning: recursive directory loop"));
            }
            return Ok(());
        }
        self.ancestors.push(id);
        for (name, kind) in entries {
            if !self.is_done() {
                self.search_entry(&system::join(path, &name), &name, kind)?;
            }
        }
        self.ancestors.pop();
        Ok(())
    }

    fn search_entry(&mut self, path: &str, name: &str, mut kind: fs::FileType) -> Result<()> {
        let follows = self.options.follow_links;
        if kind.is_symlink() && follows {
            // If the link dangles, opening it will say so.
            kind = fs::metadata(path).map_or(kind, |target| target.file_type());
        }
        if (kind.is_symlink() && !follows) || self.is_excluded(&[name], kind.is_dir()) {
            Ok(())
        } else if kind.is_dir() {
            self.search_directory(path)
        } else if kind.is_file() || kind.is_symlink() || self.options.read_devices.unwrap_or(follows) {
            self.search_file(path, File::open(path), true)
        } else {
            Ok(())
        }
    }

    fn search_file(&mut self, name: &str, file: io::Result<File>, is_one_of_many: bool) -> Result<()> {
        let (status, file) = match file.and_then(|file| Ok((fstat(&file)?, file))) {
            Ok(opened) => opened,
            Err(error) => {
                self.complain(Error::io(name, &error));
                return Ok(());
            }
        };
        if self.output == Some(status.into()) {
            self.complain(Error::new(format!("{name}: input file is also the output")));
            return Ok(());
        }
        let kind = FileType::from_raw_mode(status.st_mode);
        let size = (kind == FileType::RegularFile).then_some(status.st_size as u64);
        self.printer.start_file(name, self.options.with_name.unwrap_or(is_one_of_many), size);
        let mut search = Search::new(self.options, &self.regex, &mut self.printer);
        let read_error = search.run(file, size, &mut self.buffer)?;
        let (count, has_hidden_lines) = (search.count, search.has_hidden_lines);
        if let Some(error) = read_error {
            self.complain(Error::io(name, &error));
        }
        self.has_matched |= count > 0;
        self.printer.finish_file(count, has_hidden_lines)
    }
}

fn list(directory: &str) -> io::Result<(FileId, Vec<(String, fs::FileType)>)> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        entries.push((entry.file_name().display().to_string(), entry.file_type()?));
    }
    Ok((stat(directory)?.into(), entries))
}
