//! The calls that concern a descriptor itself.

use super::call::Call;
use crate::sandbox::kernel::{CallResult, Errno};
use crate::vfs::{Device, Kind};

/// Where libc starts its search for the root directory's descriptor.
pub(in crate::sandbox) const FIRST_PREOPEN: u32 = 3;
pub(super) const ROOT_NAME: &str = "/";
const ALL_FLAGS: u32 = 0b1_1111;

pub(super) const RIGHT_READ: u64 = 1 << 1;
pub(super) const RIGHT_WRITE: u64 = 1 << 6;
const RIGHTS_TO_SEEK: u64 = 1 << 2 | 1 << 5;
const RIGHTS_TO_RESIZE: u64 = 1 << 19 | 1 << 22;
/// Every right but those of sockets.
const ALL_RIGHTS: u64 = (1 << 28) - 1;
const RIGHTS_OF_DIRECTORIES: u64 = (0xfff << 9) | (0b111 << 24);

/// Returns WASI's number for a kind of file. A stream is of unknown kind, so that nothing takes it for a terminal.
pub(super) fn file_type(kind: Option<Kind>) -> u8 {
    match kind {
        None | Some(Kind::Device(Device::Descriptor(_))) => 0,
        Some(Kind::Device(_)) => 2,
        Some(Kind::Dir) => 3,
        Some(Kind::File) => 4,
        Some(Kind::Symlink) => 7,
    }
}

impl Call<'_> {
    pub(super) fn fd_close(&mut self, fd: u32) -> CallResult<()> {
        self.kernel.close(fd)
    }

    pub(super) fn fd_renumber(&mut self, from: u32, to: u32) -> CallResult<()> {
        self.kernel.file(to)?;
        self.kernel.duplicate_to(from, to)?;
        if from == to { Ok(()) } else { self.kernel.close(from) }
    }

    pub(super) fn fd_fdstat_get(&mut self, fd: u32, result: u32) -> CallResult<()> {
        let descriptor = self.kernel.file(fd)?;
        let (base, inheriting) = if descriptor.kind() == Some(Kind::Dir) {
            (ALL_RIGHTS & !(RIGHT_READ | RIGHT_WRITE | RIGHTS_TO_SEEK | RIGHTS_TO_RESIZE), ALL_RIGHTS)
        } else {
            let mut rights = ALL_RIGHTS & !RIGHTS_OF_DIRECTORIES;
            if !descriptor.readable {
                rights &= !RIGHT_READ;
            }
            if !descriptor.writable {
                rights &= !RIGHT_WRITE;
            }
            if descriptor.kind().is_none() {
                rights &= !RIGHTS_TO_SEEK;
            }
            (rights, 0)
        };
        let type_and_flags = u64::from(file_type(descriptor.kind())) | u64::from(descriptor.flags) << 16;
        self.memory.write_words(result, [type_and_flags, base, inheriting])
    }

    pub(super) fn fd_fdstat_set_flags(&mut self, fd: u32, flags: u32) -> CallResult<()> {
        if flags > ALL_FLAGS {
            return Err(Errno::Invalid.into());
        }
        self.kernel.file_mut(fd)?.flags = flags;
        Ok(())
    }

    /// Always fails. Rights were dropped from WASI, and what a descriptor may do is settled when it is opened.
    pub(super) fn fd_fdstat_set_rights(&mut self, fd: u32, _: u64, _: u64) -> CallResult<()> {
        self.kernel.file(fd)?;
        Err(Errno::NotSupported.into())
    }

    pub(super) fn fd_prestat_get(&mut self, fd: u32, result: u32) -> CallResult<()> {
        // libc looks for the root from 3 on. It stops at an error, but passes over a kind that it does not know.
        const UNKNOWN_KIND: u64 = 0xff;
        if (FIRST_PREOPEN..self.kernel.process().root_descriptor).contains(&fd) && !self.is_preopen(fd) {
            return self.memory.write_words(result, [UNKNOWN_KIND]);
        }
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

    pub(super) fn is_preopen(&self, fd: u32) -> bool {
        self.kernel.file(fd).is_ok_and(|file| file.is_preopen)
    }

    fn check_preopen(&self, fd: u32) -> CallResult<()> {
        if self.is_preopen(fd) { Ok(()) } else { Err(Errno::BadDescriptor.into()) }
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

    /// Always fails, since no descriptor is ever a socket.
    pub(super) fn sock_shutdown(&mut self, fd: u32, _: u32) -> CallResult<()> {
        self.kernel.file(fd)?;
        Err(Errno::NotSocket.into())
    }
}
