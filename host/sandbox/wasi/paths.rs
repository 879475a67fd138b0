//! The calls that take a path.

use wasmtime::{Caller, Linker};

use super::descriptors::{Descriptor, RIGHT_READ, RIGHT_WRITE};
use super::{Call, CallResult, Errno, MODULE, dispatch};
use crate::sandbox::process::Process;
use crate::vfs::{At, Follow, Ino, Kind, OpenOptions, ROOT};

/// A directory's descriptor, and the address and length of a path from there.
#[derive(Clone, Copy)]
struct GuestPath(u32, u32, u32);

fn follow(lookup_flags: u32) -> Follow {
    if lookup_flags & 1 == 0 { Follow::No } else { Follow::Yes }
}

/// Links the calls whose many arguments are gathered before they are handled.
pub(super) fn define_long_calls(linker: &mut Linker<Process>) -> wasmtime::Result<()> {
    type Host<'a> = Caller<'a, Process>;
    linker.func_wrap(
        MODULE,
        "path_open",
        |mut caller: Host<'_>, fd, lookup, path, length, open: u32, rights: u64, _: u64, flags, result| {
            let [create, directory, exclusive, truncate] = [1, 2, 4, 8].map(|bit| open & bit != 0);
            let write = rights & RIGHT_WRITE != 0;
            let options = OpenOptions { follow: follow(lookup), write, create, exclusive, truncate, directory };
            dispatch(&mut caller, |call| {
                let (at, path) = call.locate(GuestPath(fd, path, length))?;
                let opened = call.open(at, &path, options, rights & RIGHT_READ != 0, flags)?;
                call.memory.write_u32(result, opened)
            })
        },
    )?;
    linker.func_wrap(MODULE, "path_link", |mut caller: Host<'_>, fd, lookup, path, length, to_fd, to, to_length| {
        dispatch(&mut caller, |call| {
            let ino = call.lookup(GuestPath(fd, path, length), follow(lookup))?;
            let (at, path) = call.locate(GuestPath(to_fd, to, to_length))?;
            Ok(call.world.vfs.link(ino, at, &path)?)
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
    /// wasi-libc believes that it starts in `/`. So, from the root's descriptor, a path that begins with the name of
    /// a mount is absolute, and any other is relative to the directory that the program was started in.
    pub(super) fn start_of(&mut self, fd: u32, path: &str) -> CallResult<At> {
        self.charge_bytes(path.len() as u64)?;
        let descriptor = self.descriptor(fd)?;
        let (dir, is_preopen) = (descriptor.dir()?, descriptor.is_preopen);
        if path.starts_with('/') {
            return Err(Errno::NotPermitted.into());
        }
        if let Some(cwd) = self.process.implied_cwd.filter(|cwd| is_preopen && *cwd != ROOT) {
            let first = self.world.vfs.child(ROOT, path.split('/').next().unwrap_or_default())?;
            if first.is_none_or(|mount| self.world.vfs.kind(mount) == Kind::Symlink) {
                return Ok(At::anywhere_from(cwd));
            }
        }
        Ok(At { dir, ceiling: dir })
    }

    fn locate(&mut self, GuestPath(fd, address, length): GuestPath) -> CallResult<(At, String)> {
        let path = self.memory.path(address, length)?;
        Ok((self.start_of(fd, &path)?, path))
    }

    fn lookup(&mut self, path: GuestPath, follow: Follow) -> CallResult<Ino> {
        let (at, path) = self.locate(path)?;
        Ok(self.world.vfs.lookup(at, &path, follow)?)
    }

    pub(super) fn open(&mut self, at: At, path: &str, options: OpenOptions, read: bool, flags: u32) -> CallResult<u32> {
        let fd = self.process.descriptors.free_number()?;
        let ino = self.world.vfs.open(at, path, options)?;
        let opened = Descriptor::new(Some(ino), self.world.vfs.kind(ino));
        let (readable, writable) = (read || !options.write, options.write);
        self.process.descriptors.put(fd, Descriptor { readable, writable, flags: flags & 0xffff, ..opened });
        Ok(fd)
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
        self.write_status(ino, result)
    }

    pub(super) fn path_create_directory(&mut self, fd: u32, path: u32, length: u32) -> CallResult<()> {
        let (at, path) = self.locate(GuestPath(fd, path, length))?;
        Ok(self.world.vfs.create_dir(at, &path)?)
    }

    pub(super) fn path_remove_directory(&mut self, fd: u32, path: u32, length: u32) -> CallResult<()> {
        let (at, path) = self.locate(GuestPath(fd, path, length))?;
        Ok(self.world.vfs.remove_dir(at, &path)?)
    }

    pub(super) fn path_unlink_file(&mut self, fd: u32, path: u32, length: u32) -> CallResult<()> {
        let (at, path) = self.locate(GuestPath(fd, path, length))?;
        Ok(self.world.vfs.remove_file(at, &path)?)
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
        Ok(self.world.vfs.rename(from_at, &from, to_at, &to)?)
    }

    pub(super) fn path_symlink(
        &mut self,
        target: u32,
        target_length: u32,
        fd: u32,
        path: u32,
        length: u32,
    ) -> CallResult<()> {
        let target = self.memory.path(target, target_length)?;
        let (at, path) = self.locate(GuestPath(fd, path, length))?;
        self.symlink(&target, at, &path)
    }

    pub(super) fn symlink(&mut self, target: &str, at: At, path: &str) -> CallResult<()> {
        // Plain WASI has no absolute paths. With mounts, they are how a program names what is mounted.
        if self.world.layout.is_bare() && target.starts_with('/') {
            return Err(Errno::NotPermitted.into());
        }
        Ok(self.world.vfs.symlink(target, at, path)?)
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
        let target = self.world.vfs.read_link(at, &path)?.as_bytes();
        let kept = &target[..target.len().min(capacity as usize)];
        self.memory.write(buffer, kept)?;
        self.memory.write_u32(result, kept.len() as u32)
    }
}
