//! What a descriptor stands for. All copies of a descriptor, in any process, share one [`OpenFile`].

#[cfg(feature = "cli")]
use std::io::{BufReader, Read};

use super::failure::{CallResult, Errno};
use super::ids::Pid;
use super::pipe::{Direction, PipeEnd};
use crate::sandbox::streams::{Input, InputFile};
use crate::vfs::{Device, Ino, Kind, Listed, ROOT};

/// WASI's flags of a descriptor.
pub(in crate::sandbox) const APPEND: u32 = 1;
pub(in crate::sandbox) const NONBLOCK: u32 = 4;

#[cfg(feature = "cli")]
const HOST_INPUT_BUFFER: usize = 64 << 10;

pub(in crate::sandbox) struct OpenFile {
    pub target: Target,
    pub position: u64,
    pub flags: u32,
    pub readable: bool,
    pub writable: bool,
    /// The file is the root directory, as a program is handed it at its start.
    pub is_preopen: bool,
    /// A directory as it was when reading it began, so that changing it meanwhile loses no entry.
    pub listing: Option<Vec<Listed>>,
    /// What the open file has taken of the ledger's memory.
    pub(super) memory: u64,
    pub(super) references: u32,
}

pub(in crate::sandbox) enum Target {
    /// A file, directory or device of the filesystem. Its inode is held while it is open.
    Node(Ino, Kind),
    Pipe(PipeEnd),
    /// An empty input.
    Null,
    InputFile(InputFile),
    #[cfg(feature = "cli")]
    InputStream(BufReader<Box<dyn Read + Send>>),
    /// The execution's stdout (0) or stderr (1).
    Output(usize),
    /// The stdout (0) or stderr (1) of a buffered child, which its parent is handed at the end.
    Capture {
        parent: Pid,
        child: Pid,
        stream: usize,
    },
}

impl OpenFile {
    /// Returns an open file that can be read and written.
    pub fn new(target: Target) -> Self {
        Self {
            target,
            position: 0,
            flags: 0,
            readable: true,
            writable: true,
            is_preopen: false,
            listing: None,
            memory: 0,
            references: 1,
        }
    }

    pub fn one_way(target: Target, direction: Direction) -> Self {
        Self { readable: direction == Direction::Read, writable: direction == Direction::Write, ..Self::new(target) }
    }

    pub fn root() -> Self {
        Self { is_preopen: true, ..Self::new(Target::Node(ROOT, Kind::Dir)) }
    }

    pub fn of_pipe(end: PipeEnd) -> Self {
        let direction = end.direction;
        Self::one_way(Target::Pipe(end), direction)
    }

    pub fn of_input(input: Input) -> Self {
        let (target, position) = match input {
            Input::Bytes(bytes) if bytes.is_empty() => (Target::Null, 0),
            Input::Bytes(bytes) => (Target::InputFile(InputFile::of_bytes(bytes)), 0),
            #[cfg(feature = "cli")]
            Input::File { file, size, position } => (Target::InputFile(InputFile::new(file, size)), position),
            #[cfg(feature = "cli")]
            Input::Stream(stream) => (Target::InputStream(BufReader::with_capacity(HOST_INPUT_BUFFER, stream)), 0),
        };
        Self { position, ..Self::one_way(target, Direction::Read) }
    }

    pub fn of_output(stream: usize) -> Self {
        Self::one_way(Target::Output(stream), Direction::Write)
    }

    /// Returns a first process's usual streams: this input, and the execution's own stdout and stderr.
    pub fn standard_streams(stdin: Self) -> [Self; 3] {
        [stdin, Self::of_output(0), Self::of_output(1)]
    }

    /// Returns the kind of file. A stream has none.
    pub fn kind(&self) -> Option<Kind> {
        match self.target {
            Target::Node(_, kind) => Some(kind),
            Target::Null => Some(Kind::Device(Device::Null)),
            Target::InputFile(_) => Some(Kind::File),
            Target::Pipe(_) | Target::Output(_) | Target::Capture { .. } => None,
            #[cfg(feature = "cli")]
            Target::InputStream(_) => None,
        }
    }

    pub fn is_regular(&self) -> bool {
        self.kind() == Some(Kind::File)
    }

    pub fn ino(&self) -> Option<Ino> {
        if let Target::Node(ino, _) = self.target { Some(ino) } else { None }
    }

    pub fn dir(&self) -> CallResult<Ino> {
        if let Target::Node(ino, Kind::Dir) = self.target { Ok(ino) } else { Err(Errno::NotDir.into()) }
    }

    pub(super) fn pipe(&self) -> Option<&PipeEnd> {
        if let Target::Pipe(end) = &self.target { Some(end) } else { None }
    }

    pub fn check_seekable(&self) -> CallResult<()> {
        match self.kind() {
            None => Err(Errno::NotSeekable.into()),
            Some(Kind::Dir) => Err(Errno::BadDescriptor.into()),
            Some(_) => Ok(()),
        }
    }
}
