//! Reads requirements files.
//!
//! pip never sees such a file, so nothing in the file can make pip build a package or ask another index.

use std::path::{Path, PathBuf};

use super::list::Requirements;
use super::requirement::Requirement;
use crate::common::{Error, Result, text};

const MAX_NESTING: usize = 16;
const MAX_FILES: usize = 200;
/// Each algorithm with the number of hexadecimal digits in its hashes.
const HASH_ALGORITHMS: [(&str, usize); 3] = [("sha256", 64), ("sha384", 96), ("sha512", 128)];

/// Gives the bytes of a requirements file.
pub(crate) type ReadFile<'a> = &'a mut dyn FnMut(&Path) -> Result<Vec<u8>>;

impl Requirements {
    /// Adds a requirements file, and the files that it names.
    pub fn add_file(&mut self, path: &Path, read: ReadFile<'_>) -> Result<()> {
        let first = self.wanted.len();
        let mut reader = FileReader { list: self, read, open: Vec::new(), files_read: 0, requires_hashes: false };
        reader.read_file(path, Role::Wanted)?;
        if reader.requires_hashes {
            self.needing_hashes.extend(self.wanted[first..].iter().map(|requirement| requirement.name.clone()));
        }
        Ok(())
    }
}

#[derive(Clone, Copy)]
enum Role {
    Wanted,
    Constraint,
}

struct FileReader<'a, 'b> {
    list: &'a mut Requirements,
    read: ReadFile<'b>,
    /// The files that are being read, from the outermost to the current one.
    open: Vec<PathBuf>,
    files_read: usize,
    requires_hashes: bool,
}

impl FileReader<'_, '_> {
    fn read_file(&mut self, path: &Path, role: Role) -> Result<()> {
        self.files_read += 1;
        if self.open.iter().any(|open| open == path) || self.open.len() == MAX_NESTING || self.files_read > MAX_FILES {
            return Err(Error::invalid(format!("{} includes itself, or too many other files", path.display())));
        }
        let text = decode(path, &(self.read)(path)?)?;
        self.open.push(path.into());
        for (number, line) in logical_lines(&text) {
            let outcome =
                if line.starts_with('-') { self.read_option(&line, path) } else { self.read_requirement(&line, role) };
            outcome.map_err(|error| error.about(format!("{}, line {number}", path.display())))?;
        }
        self.open.pop();
        Ok(())
    }

    fn read_requirement(&mut self, line: &str, role: Role) -> Result<()> {
        let options_start = line.match_indices("--").find(|(at, _)| line[..*at].ends_with(char::is_whitespace));
        let (typed, options) = line.split_at(options_start.map_or(line.len(), |(at, _)| at));
        let requirement = Requirement::parse(typed, "")?;
        let hashes = parse_hashes(options)?;
        self.requires_hashes |= !hashes.is_empty();
        let Some(requirement) = requirement else { return Ok(()) };
        if !hashes.is_empty() {
            self.list.hashes.entry(requirement.name.clone()).or_default().extend(hashes);
        }
        match role {
            Role::Wanted => self.list.wanted.push(requirement),
            Role::Constraint => self.list.constraints.push(requirement),
        }
        Ok(())
    }

    fn read_option(&mut self, line: &str, path: &Path) -> Result<()> {
        let (option, value) = split_option(line);
        let refuse = |why: &str, hint: &str| Err(Error::invalid(format!("`{option}` {why}")).with_hint(hint));
        match option {
            "-r" | "--requirement" => self.include(path, value, Role::Wanted),
            "-c" | "--constraint" => self.include(path, value, Role::Constraint),
            "--require-hashes" | "--pre" | "--prefer-binary" if !value.is_empty() => {
                refuse("is followed by more", "give each option a line of its own")
            }
            "--require-hashes" => {
                self.requires_hashes = true;
                Ok(())
            }
            "--pre" => {
                self.list.allows_prereleases = true;
                Ok(())
            }
            // Only wheels are fetched anyway.
            "--only-binary" | "--prefer-binary" => Ok(()),
            "-e" | "--editable" => {
                let hint = "remove the line: the project's own code needs no installing, only its dependencies named. \
                            If that code is in src/, set PYTHONPATH=src";
                refuse("would run a package's own code on this machine", hint)
            }
            "--no-binary" => refuse("would run a package's own code on this machine", "remove the line"),
            "-i" | "--index-url" | "--extra-index-url" | "--no-index" | "-f" | "--find-links" | "--trusted-host" => {
                let hint = "remove the line, and if you trust that source, name it in pip's own settings, \
                            such as PIP_INDEX_URL or PIP_FIND_LINKS";
                refuse("says where packages come from, which a requirements file may not do here", hint)
            }
            "--hash" => refuse("belongs to no package", "end the line before it with a backslash"),
            _ => refuse("is not supported", "a line is a package, or `-r FILE`, `-c FILE` or `--require-hashes`"),
        }
    }

    fn include(&mut self, from: &Path, value: &str, role: Role) -> Result<()> {
        let name = value.trim_matches(['"', '\'']);
        if name.is_empty() || name.contains("://") {
            return Err(Error::invalid(format!("`{name}` is not the path of a file"))
                .with_hint("save the list beside this one, and name it as in `-r base.txt`"));
        }
        self.read_file(&from.parent().unwrap_or(Path::new("")).join(name), role)
    }
}

/// Decodes a requirements file. Windows PowerShell saves `pip freeze > requirements.txt` as UTF-16, and pip reads that
/// too.
fn decode(path: &Path, bytes: &[u8]) -> Result<String> {
    let name = path.display().to_string();
    let unit_of = match bytes {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => return text::decode(&name, bytes),
    };
    let units = Vec::from_iter(bytes.as_chunks().0.iter().copied().map(unit_of));
    text::decode(&name, String::from_utf16_lossy(&units).as_bytes())
}

/// The lines that are not empty, each with the number of the line that it starts on. Continued lines are joined, and
/// comments are removed.
fn logical_lines(text: &str) -> Vec<(usize, String)> {
    let mut lines: Vec<(usize, String)> = Vec::new();
    let mut is_continued = false;
    for (number, line) in (1..).zip(text.split(['\n', '\r'])) {
        // Files that were joined have byte-order marks in their middle.
        let line = without_comment(line.trim_start_matches('\u{feff}')).trim_end();
        let content = line.strip_suffix('\\').unwrap_or(line);
        match lines.last_mut() {
            Some((_, start)) if is_continued => start.push_str(content),
            _ => lines.push((number, content.into())),
        }
        is_continued = line.ends_with('\\');
    }
    let trimmed = lines.into_iter().map(|(number, line)| (number, line.trim().to_owned()));
    trimmed.filter(|(_, line)| !line.is_empty()).collect()
}

fn without_comment(line: &str) -> &str {
    let starts_comment = |at: &usize| *at == 0 || line[..*at].ends_with(char::is_whitespace);
    line.match_indices('#').map(|(at, _)| at).find(starts_comment).map_or(line, |at| &line[..at])
}

/// Splits `-r FILE`, `-rFILE`, `--requirement FILE` or `--requirement=FILE` into the option and its value.
fn split_option(line: &str) -> (&str, &str) {
    let (option, value) = if line.starts_with("--") {
        line.split_once(|c: char| c == '=' || c.is_whitespace()).unwrap_or((line, ""))
    } else {
        line.split_at_checked(2).unwrap_or((line, ""))
    };
    (option, value.trim())
}

fn parse_hashes(options: &str) -> Result<Vec<String>> {
    let mut words = options.split(|c: char| c == '=' || c.is_whitespace()).filter(|word| !word.is_empty());
    let mut hashes = Vec::new();
    while let Some(option) = words.next() {
        if option != "--hash" {
            return Err(Error::invalid(format!("`{}` is not supported", text::one_line(option, 80)))
                .with_hint("only `--hash=sha256:…` may follow a package"));
        }
        let hash = words.next().unwrap_or_default().to_ascii_lowercase();
        let (algorithm, digits) = hash.split_once(':').unwrap_or_default();
        if !HASH_ALGORITHMS.contains(&(algorithm, digits.len())) || !digits.chars().all(|c| c.is_ascii_hexdigit()) {
            return Err(Error::invalid(format!("`{}` is not a hash", text::one_line(&hash, 200)))
                .with_hint("write `--hash=sha256:` and 64 digits, as `pip hash WHEEL` prints it"));
        }
        hashes.push(hash);
    }
    Ok(hashes)
}
