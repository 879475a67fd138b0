//! One side of a comparison: a file, a directory, stdin, or something that is absent.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::error::Error;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Absent,
    Stdin,
    EmptyFile,
    File,
    Directory,
    Symlink,
    Special,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Absent | Self::EmptyFile => "regular empty file",
            Self::Stdin | Self::File => "regular file",
            Self::Directory => "directory",
            Self::Symlink => "symbolic link",
            Self::Special => "special file",
        }
    }
}

pub struct Input {
    pub path: PathBuf,
    pub kind: Kind,
    modified: SystemTime,
}

impl Input {
    pub fn absent(path: PathBuf) -> Self {
        Self { path, kind: Kind::Absent, modified: SystemTime::UNIX_EPOCH }
    }

    pub fn inspect(path: PathBuf, follow_links: bool) -> Result<Self, Error> {
        if path.as_os_str() == "-" {
            return Ok(Self { path, kind: Kind::Stdin, modified: SystemTime::now() });
        }
        let metadata = if follow_links { fs::metadata(&path) } else { fs::symlink_metadata(&path) };
        let metadata = metadata.map_err(Error::file(&path))?;
        let kind = match metadata.file_type() {
            kind if kind.is_dir() => Kind::Directory,
            kind if kind.is_symlink() => Kind::Symlink,
            kind if !kind.is_file() => Kind::Special,
            _ if metadata.len() == 0 => Kind::EmptyFile,
            _ => Kind::File,
        };
        Ok(Self { path, kind, modified: metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH) })
    }

    pub fn read(&self) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::new();
        if self.kind != Kind::Absent {
            open(&self.path)?.read_to_end(&mut bytes).map_err(Error::file(&self.path))?;
        }
        Ok(bytes)
    }

    /// The name and time in the header of a patch.
    pub fn header(&self) -> String {
        let time = jiff::Timestamp::try_from(self.modified).unwrap_or_default();
        format!("{}\t{} +0000", quote(&self.path), time.strftime("%Y-%m-%d %H:%M:%S.%N"))
    }
}

pub fn open(path: &Path) -> Result<Box<dyn Read>, Error> {
    if path.as_os_str() == "-" {
        return Ok(Box::new(io::stdin()));
    }
    if path.is_dir() {
        return Err(Error::File(path.to_owned(), ErrorKind::IsADirectory.into()));
    }
    Ok(Box::new(File::open(path).map_err(Error::file(path))?))
}

/// The path as `patch` reads it: a C string if it holds a space or an unusual byte.
pub fn quote(path: &Path) -> String {
    let bytes = path.as_os_str().as_encoded_bytes();
    let mut escaped = String::new();
    for &byte in bytes {
        match byte {
            b'"' | b'\\' | b'\t' | b'\n' | b'\r' => escaped += &byte.escape_ascii().to_string(),
            b' '..=0x7f => escaped.push(char::from(byte)),
            _ => escaped += &format!("\\{byte:03o}"),
        }
    }
    if escaped.contains([' ', '\\']) { format!("\"{escaped}\"") } else { escaped }
}
