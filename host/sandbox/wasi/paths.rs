//! The calls that take a path.

use wasmtime::{Caller, Linker};

use super::MODULE;
use super::call::{Call, dispatch};
use super::descriptors::{RIGHT_READ, RIGHT_WRITE};
use crate::sandbox::guest::Guest;
use crate::sandbox::kernel::{CallResult, Errno};
use crate::vfs::{At, Device, Follow, Ino, Kind, OpenOptions, ROOT};

/// A directory's descriptor, and the address and length of a path from there.
#[derive(Clone, Copy)]
struct GuestPath(u32, u32, u32);

fn follow(lookup_flags: u32) -> Follow {
    if lookup_flags & 1 == 0 { Follow::No } else { Follow::Yes }
}

/// Links the calls whose many arguments are gathered before they are handled.
pub(super) fn define_long_calls(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    type Host<'a> = Caller<'a, Guest>;
    linker.func_wrap(
        MODULE,
        "path_open",
        |mut caller: Host<'_>, fd, lookup, path, length, open: u32, rights: u64, _: u64, flags: u32, result| {
            let [create, directory, exclusive, truncate] = [1, 2, 4, 8].map(|bit| open & bit != 0);
            let write = rights & RIGHT_WRITE != 0;
            let options = OpenOptions { follow: follow(lookup), write, create, exclusive, truncate, directory };
            dispatch(&mut caller, |call| {
                let (at, path) = call.locate(GuestPath(fd, path, length))?;
                let opened = call.kernel.open(at, &path, options, rights & RIGHT_READ != 0, flags & 0xffff)?;
                call.memory.write_u32(result, opened)
            })
        },
    )?;
    linker.func_wrap(MODULE, "path_link", |mut caller: Host<'_>, fd, lookup, path, length, to_fd, to, to_length| {
        dispatch(&mut caller, |call| {
            let ino = call.lookup(GuestPath(fd, path, length), follow(lookup))?;
            let (at, path) = call.locate(GuestPath(to_fd, to, to_length))?;
            Ok(call.kernel.vfs.link(ino, at, &path)?)
        })
    })?;
    linker.func_wrap(
        MODULE,
        "path_filestat_set_times",
        |mut caller: Host<'_>, fd, lookup, path, length, accessed, modified, flags| {
            dispatch(&mut caller, |call| {
                let ino = call.lookup(GuestPath(fd, path, length), follow(lookup))?;
                call.set_times(ino, [accessed, modified], flags)
            })
        },
    )?;
    Ok(())
}

impl Call<'_> {
    /// Returns where a path starts. wasi-libc believes that it starts in `/`. So, from the root's descriptor, a path
    /// that begins with the name of a mount is absolute, and any other path is relative to the directory that the
    /// program was started in.
    pub(super) fn start_of(&mut self, fd: u32, path: &str) -> CallResult<At> {
        let descriptor = self.kernel.file(fd)?;
        let dir = descriptor.dir()?;
        let is_preopen = descriptor.is_preopen;
        if path.starts_with('/') {
            return Err(Errno::NotPermitted.into());
        }
        if is_preopen
            && let Some(cwd) = self.kernel.process().implied_cwd
            && cwd != ROOT
        {
            let first = self.kernel.vfs.child(ROOT, path.split('/').next().unwrap_or_default())?;
            if first.is_none_or(|mount| self.kernel.vfs.kind(mount) == Kind::Symlink) {
                return Ok(At::anywhere_from(cwd));
            }
        }
        Ok(At { dir, ceiling: dir })
    }

    fn locate(&mut self, GuestPath(fd, address, length): GuestPath) -> CallResult<(At, String)> {
        let path = self.path(address, length)?;
        Ok((self.start_of(fd, &path)?, path))
    }

    fn lookup(&mut self, path: GuestPath, follow: Follow) -> CallResult<Ino> {
        let (at, path) = self.locate(path)?;
        Ok(self.kernel.vfs.lookup(at, &path, follow)?)
    }

    pub(super) fn path_filestat_get(
        &mut self,
        fd: u32,
        lookup: u32,
        path: u32,
        length: u32,
        result: u32,
    ) -> CallResult<()> {
        let ino = self.lookup(GuestPath(fd, path, length), follow(lookup))?;
        let status = match self.kernel.vfs.kind(ino) {
            Kind::Device(Device::Descriptor(fd)) if follow(lookup) == Follow::Yes => {
                self.status_of_descriptor(fd).map_err(|_| Errno::NotFound)?
            }
            _ => self.status_of_node(ino),
        };
        self.write_status(status, result)
    }

    pub(super) fn path_create_directory(&mut self, fd: u32, path: u32, length: u32) -> CallResult<()> {
        let (at, path) = self.locate(GuestPath(fd, path, length))?;
        Ok(self.kernel.vfs.create_dir(at, &path)?)
    }

    pub(super) fn path_remove_directory(&mut self, fd: u32, path: u32, length: u32) -> CallResult<()> {
        let (at, path) = self.locate(GuestPath(fd, path, length))?;
        Ok(self.kernel.vfs.remove_dir(at, &path)?)
    }

    pub(super) fn path_unlink_file(&mut self, fd: u32, path: u32, length: u32) -> CallResult<()> {
        let (at, path) = self.locate(GuestPath(fd, path, length))?;
        Ok(self.kernel.vfs.remove_file(at, &path)?)
    }

    pub(super) fn path_rename(
        &mut self,
        from_fd: u32,
        from: u32,
        from_length: u32,
        to_fd: u32,
        to: u32,
        to_length: u32,
    ) -> CallResult<()> {
        let (from_at, from) = self.locate(GuestPath(from_fd, from, from_length))?;
        let (to_at, to) = self.locate(GuestPath(to_fd, to, to_length))?;
        Ok(self.kernel.vfs.rename(from_at, &from, to_at, &to)?)
    }

    pub(super) fn path_symlink(
        &mut self,
        target: u32,
        target_length: u32,
        fd: u32,
        path: u32,
        length: u32,
    ) -> CallResult<()> {
        let target = self.path(target, target_length)?;
        let (at, path) = self.locate(GuestPath(fd, path, length))?;
        self.symlink(&target, at, &path)
    }

    pub(super) fn symlink(&mut self, target: &str, at: At, path: &str) -> CallResult<()> {
        // Plain WASI has no absolute paths. With mounts, they are how a program names what is mounted.
        if self.kernel.layout.is_bare() && target.starts_with('/') {
            return Err(Errno::NotPermitted.into());
        }
        Ok(self.kernel.vfs.symlink(target, at, path)?)
    }

    pub(super) fn path_readlink(
        &mut self,
        fd: u32,
        path: u32,
        length: u32,
        buffer: u32,
        capacity: u32,
        result: u32,
    ) -> CallResult<()> {
        let (at, path) = self.locate(GuestPath(fd, path, length))?;
        let target = self.kernel.vfs.read_link(at, &path)?.as_bytes();
        let kept = &target[..target.len().min(capacity as usize)];
        self.memory.write(buffer, kept)?;
        self.memory.write_u32(result, kept.len() as u32)
    }
}
