//! A process's table of descriptors, and the calls that concern the table itself.

use super::{Call, CallResult, Errno};
use crate::sandbox::Layout;
use crate::sandbox::world::World;
use crate::vfs::{Device, Ino, Kind, Listed, ROOT};

const MAX_OPEN: usize = 4096;
pub(super) const ROOT_NAME: &str = "/";

pub(super) const APPEND: u32 = 1;
const ALL_FLAGS: u32 = 0b1_1111;

pub(super) const RIGHT_READ: u64 = 1 << 1;
pub(super) const RIGHT_WRITE: u64 = 1 << 6;
const RIGHTS_TO_SEEK: u64 = 1 << 2 | 1 << 5;
const RIGHTS_TO_RESIZE: u64 = 1 << 19 | 1 << 22;
/// Every right but those of sockets.
const ALL_RIGHTS: u64 = (1 << 28) - 1;
const RIGHTS_OF_DIRECTORIES: u64 = (0xfff << 9) | (0b111 << 24);

pub(in crate::sandbox) struct Descriptors(Vec<Option<Descriptor>>);

pub(super) struct Descriptor {
    /// The standard streams have none.
    pub ino: Option<Ino>,
    pub kind: Kind,
    pub offset: u64,
    pub flags: u32,
    pub readable: bool,
    pub writable: bool,
    pub is_preopen: bool,
    /// A directory as it was when reading it began, so that changing it meanwhile loses no entry.
    pub listing: Option<Vec<Listed>>,
}

impl Descriptor {
    pub fn new(ino: Option<Ino>, kind: Kind) -> Self {
        Self { ino, kind, offset: 0, flags: 0, readable: true, writable: true, is_preopen: false, listing: None }
    }

    pub fn standard(stream: Device) -> Self {
        let is_input = stream == Device::Stdin;
        Self { readable: is_input, writable: !is_input, ..Self::new(None, Kind::Device(stream)) }
    }

    pub fn root() -> Self {
        Self { is_preopen: true, ..Self::new(Some(ROOT), Kind::Dir) }
    }

    pub fn is_stream(&self) -> bool {
        matches!(self.kind, Kind::Device(Device::Stdin | Device::Stdout | Device::Stderr))
    }

    pub fn file(&self) -> CallResult<Ino> {
        match (self.kind, self.ino) {
            (Kind::File, Some(ino)) => Ok(ino),
            (Kind::Dir, _) => Err(Errno::BadDescriptor.into()),
            _ => Err(Errno::Invalid.into()),
        }
    }

    pub fn dir(&self) -> CallResult<Ino> {
        Ok(self.ino.filter(|_| self.kind == Kind::Dir).ok_or(Errno::NotDir)?)
    }

    fn release(self, world: &mut World) {
        world.listed_entries -= self.listing.map_or(0, |listing| listing.len());
        if let Some(ino) = self.ino {
            world.vfs.close(ino);
        }
    }
}

/// WASI's number for a kind of file. A stream is of unknown kind, so that nothing takes it for a terminal.
pub(super) fn file_type(kind: Kind) -> u8 {
    match kind {
        Kind::Device(Device::Stdin | Device::Stdout | Device::Stderr) => 0,
        Kind::Device(_) => 2,
        Kind::Dir => 3,
        Kind::File => 4,
        Kind::Symlink => 7,
    }
}

impl Descriptors {
    pub fn new(world: &mut World) -> Self {
        let streams = [Device::Stdin, Device::Stdout, Device::Stderr].map(Descriptor::standard);
        let root = (world.layout != Layout::NoFiles).then(|| world.vfs.hold(ROOT)).map(|_| Descriptor::root());
        Self(streams.into_iter().chain(root).map(Some).collect())
    }

    pub fn close_all(&mut self, world: &mut World) {
        self.0.drain(..).flatten().for_each(|descriptor| descriptor.release(world));
    }

    pub(super) fn get(&mut self, fd: u32) -> CallResult<&mut Descriptor> {
        Ok(self.0.get_mut(fd as usize).and_then(Option::as_mut).ok_or(Errno::BadDescriptor)?)
    }

    /// The lowest number that is not in use.
    pub(super) fn free_number(&self) -> CallResult<u32> {
        let number = self.0.iter().position(Option::is_none).unwrap_or(self.0.len());
        if number < MAX_OPEN { Ok(number as u32) } else { Err(Errno::TooManyOpen.into()) }
    }

    pub(super) fn put(&mut self, fd: u32, descriptor: Descriptor) {
        self.0.resize_with(self.0.len().max(fd as usize + 1), || None);
        self.0[fd as usize] = Some(descriptor);
    }

    fn take(&mut self, fd: u32) -> CallResult<Descriptor> {
        Ok(self.0.get_mut(fd as usize).and_then(Option::take).ok_or(Errno::BadDescriptor)?)
    }
}

impl Call<'_> {
    pub(super) fn descriptor(&mut self, fd: u32) -> CallResult<&mut Descriptor> {
        self.process.descriptors.get(fd)
    }

    /// Holds its inode, and returns its number.
    pub(super) fn add_descriptor(&mut self, descriptor: Descriptor) -> CallResult<u32> {
        let fd = self.process.descriptors.free_number()?;
        if let Some(ino) = descriptor.ino {
            self.world.vfs.hold(ino);
        }
        self.process.descriptors.put(fd, descriptor);
        Ok(fd)
    }

    pub(super) fn fd_close(&mut self, fd: u32) -> CallResult<()> {
        self.process.descriptors.take(fd).map(|descriptor| descriptor.release(self.world))
    }

    pub(super) fn fd_renumber(&mut self, from: u32, to: u32) -> CallResult<()> {
        self.descriptor(from)?;
        if from != to {
            self.fd_close(to)?;
            let descriptor = self.process.descriptors.take(from)?;
            self.process.descriptors.put(to, descriptor);
        }
        Ok(())
    }

    pub(super) fn fd_fdstat_get(&mut self, fd: u32, result: u32) -> CallResult<()> {
        let descriptor = self.descriptor(fd)?;
        let unless = |is_allowed: bool, rights: u64| if is_allowed { 0 } else { rights };
        let (base, inheriting) = if descriptor.kind == Kind::Dir {
            (ALL_RIGHTS & !(RIGHT_READ | RIGHT_WRITE | RIGHTS_TO_SEEK | RIGHTS_TO_RESIZE), ALL_RIGHTS)
        } else {
            let lacking = unless(descriptor.readable, RIGHT_READ)
                | unless(descriptor.writable, RIGHT_WRITE)
                | unless(!descriptor.is_stream(), RIGHTS_TO_SEEK);
            (ALL_RIGHTS & !(RIGHTS_OF_DIRECTORIES | lacking), 0)
        };
        let type_and_flags = u64::from(file_type(descriptor.kind)) | u64::from(descriptor.flags) << 16;
        self.memory.write_words(result, [type_and_flags, base, inheriting])
    }

    pub(super) fn fd_fdstat_set_flags(&mut self, fd: u32, flags: u32) -> CallResult<()> {
        self.descriptor(fd)?.flags = Some(flags).filter(|flags| *flags <= ALL_FLAGS).ok_or(Errno::Invalid)?;
        Ok(())
    }

    /// Rights were dropped from WASI; what a descriptor may do is settled when it is opened.
    pub(super) fn fd_fdstat_set_rights(&mut self, fd: u32, _: u64, _: u64) -> CallResult<()> {
        self.descriptor(fd).and(Err(Errno::NotSupported.into()))
    }

    pub(super) fn fd_prestat_get(&mut self, fd: u32, result: u32) -> CallResult<()> {
        self.check_preopen(fd)?;
        self.memory.write_words(result, [(ROOT_NAME.len() as u64) << 32])
    }

    pub(super) fn fd_prestat_dir_name(&mut self, fd: u32, buffer: u32, length: u32) -> CallResult<()> {
        self.check_preopen(fd)?;
        if (length as usize) < ROOT_NAME.len() {
            return Err(Errno::NameTooLong.into());
        }
        self.memory.write(buffer, ROOT_NAME.as_bytes())
    }

    fn check_preopen(&mut self, fd: u32) -> CallResult<()> {
        if self.descriptor(fd)?.is_preopen { Ok(()) } else { Err(Errno::BadDescriptor.into()) }
    }

    pub(super) fn sock_accept(&mut self, fd: u32, _: u32, _: u32) -> CallResult<()> {
        self.sock_shutdown(fd, 0)
    }

    pub(super) fn sock_recv(&mut self, fd: u32, _: u32, _: u32, _: u32, _: u32, _: u32) -> CallResult<()> {
        self.sock_shutdown(fd, 0)
    }

    pub(super) fn sock_send(&mut self, fd: u32, _: u32, _: u32, _: u32, _: u32) -> CallResult<()> {
        self.sock_shutdown(fd, 0)
    }

    /// No descriptor is ever a socket.
    pub(super) fn sock_shutdown(&mut self, fd: u32, _: u32) -> CallResult<()> {
        self.descriptor(fd).and(Err(Errno::NotSocket.into()))
    }
}
