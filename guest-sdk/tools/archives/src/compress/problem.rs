//! Why a file was left as it is. Each program has its own messages and exit codes for these problems.

use std::io::{self, ErrorKind};

use crate::codec::Format;
use errors::describe;

pub enum Problem {
    CannotOpen(io::Error),
    Directory,
    Symlink,
    NotRegular,
    OtherLinks(u64),
    HasSuffix(String),
    UnknownSuffix,
    OutputExists(String),
    TrailingGarbage,
    Failed(io::Error),
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        Self::Failed(error)
    }
}

impl Problem {
    /// Returns the exit code and the message for this problem. To gzip and xz, 1 is an error and 2 a warning.
    pub fn explain(&self, format: Format, name: &str) -> (u8, String) {
        match format {
            Format::Gzip => self.in_gzip(name),
            Format::Bzip2 => self.in_bzip2(name),
            Format::Xz | Format::Lzma => self.in_xz(name),
        }
    }

    fn in_gzip(&self, name: &str) -> (u8, String) {
        match self {
            Self::CannotOpen(error) | Self::Failed(error) => {
                (1, format!("{name}: {}", Format::Gzip.describe_error(error)))
            }
            Self::Directory => (2, format!("{name} is a directory -- ignored")),
            Self::Symlink => (1, format!("{name}: Too many levels of symbolic links")),
            Self::NotRegular => (2, format!("{name} is not a directory or a regular file - ignored")),
            Self::OtherLinks(1) => (2, format!("{name} has 1 other link -- file ignored")),
            Self::OtherLinks(count) => (2, format!("{name} has {count} other links -- file ignored")),
            Self::HasSuffix(suffix) => (0, format!("{name} already has {suffix} suffix -- unchanged")),
            Self::UnknownSuffix => (2, format!("{name}: unknown suffix -- ignored")),
            Self::OutputExists(output) => (2, format!("{output} already exists;\tnot overwritten")),
            Self::TrailingGarbage => (2, format!("{name}: decompression OK, trailing garbage ignored")),
        }
    }

    fn in_bzip2(&self, name: &str) -> (u8, String) {
        match self {
            Self::CannotOpen(error) => (1, format!("Can't open input file {name}: {}.", describe(error))),
            Self::Directory => (1, format!("Input file {name} is a directory.")),
            Self::Symlink | Self::NotRegular => (1, format!("Input file {name} is not a normal file.")),
            Self::OtherLinks(1) => (1, format!("Input file {name} has 1 other link.")),
            Self::OtherLinks(count) => (1, format!("Input file {name} has {count} other links.")),
            Self::HasSuffix(suffix) => (1, format!("Input file {name} already has {suffix} suffix.")),
            Self::OutputExists(output) => (1, format!("Output file {output} already exists.")),
            Self::Failed(error) if error.kind() == ErrorKind::InvalidData => (2, format!("{name} is {error}.")),
            Self::Failed(error) if error.raw_os_error().is_none() => {
                (2, format!("{name}: {}", Format::Bzip2.describe_error(error)))
            }
            _ => self.in_gzip(name),
        }
    }

    fn in_xz(&self, name: &str) -> (u8, String) {
        match self {
            Self::CannotOpen(error) | Self::Failed(error) => {
                (1, format!("{name}: {}", Format::Xz.describe_error(error)))
            }
            Self::Directory => (2, format!("{name}: Is a directory, skipping")),
            Self::Symlink => (2, format!("{name}: Is a symbolic link, skipping")),
            Self::NotRegular => (2, format!("{name}: Not a regular file, skipping")),
            Self::OtherLinks(_) => (2, format!("{name}: Input file has more than one hard link, skipping")),
            Self::HasSuffix(suffix) => (2, format!("{name}: File already has `{suffix}' suffix, skipping")),
            Self::UnknownSuffix => (2, format!("{name}: Filename has an unknown suffix, skipping")),
            Self::OutputExists(output) => (1, format!("{output}: File exists")),
            Self::TrailingGarbage => self.in_gzip(name),
        }
    }
}
