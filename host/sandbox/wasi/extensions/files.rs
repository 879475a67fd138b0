//! Pipes, copies of descriptors, and the executable bit.

use crate::sandbox::kernel::{CallResult, Errno};
use crate::sandbox::wasi::call::Call;
use crate::vfs::{At, Follow, Ino};

impl Call<'_> {
    pub(super) fn fd_pipe(&mut self, result: u32) -> CallResult<()> {
        self.memory.range(result, 8)?;
        let ends = self.kernel.make_pipe()?;
        self.memory.write_u32s(result, ends)
    }

    pub(super) fn fd_dup(&mut self, fd: u32, target: u32, is_exact: u32, result: u32) -> CallResult<()> {
        self.memory.range(result, 4)?;
        if is_exact == 0 {
            let copy = self.kernel.duplicate(fd, target)?;
            return self.memory.write_u32(result, copy);
        }
        // libc would go on taking that number for the root directory.
        if fd != target && self.is_preopen(target) {
            return Err(Errno::Busy.into());
        }
        self.kernel.duplicate_to(fd, target)?;
        self.memory.write_u32(result, target)
    }

    /// Reads or changes the executable bit of a path from the root.
    pub(super) fn executable(&mut self, path: u32, length: u32, change: u32, result: u32) -> CallResult<()> {
        let path = self.path(path, length)?;
        let file = self.kernel.vfs.lookup(At::ROOT, &path, Follow::Yes)?;
        self.change_executable(file, change, result)
    }

    pub(super) fn path_executable(
        &mut self,
        fd: u32,
        path: u32,
        length: u32,
        change: u32,
        result: u32,
    ) -> CallResult<()> {
        let path = self.path(path, length)?;
        let at = self.start_of(fd, &path)?;
        let file = self.kernel.vfs.lookup(at, &path, Follow::Yes)?;
        self.change_executable(file, change, result)
    }

    pub(super) fn fd_executable(&mut self, fd: u32, change: u32, result: u32) -> CallResult<()> {
        match self.kernel.file(fd)?.ino() {
            Some(file) => self.change_executable(file, change, result),
            None if change < 2 => Err(Errno::NotPermitted.into()),
            None => self.memory.write_u32(result, 0),
        }
    }

    /// Changes the bit, and writes its value to `result`. `change` is 0 to clear the bit, 1 to set it, and anything
    /// else to leave it.
    fn change_executable(&mut self, file: Ino, change: u32, result: u32) -> CallResult<()> {
        if change < 2 {
            self.kernel.vfs.set_executable(file, change == 1)?;
        }
        self.memory.write_u32(result, self.kernel.vfs.stat(file).executable.into())
    }
}
