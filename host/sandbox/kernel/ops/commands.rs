//! What the kernel must know of a command before it makes a process: its path, and whether it is a utility.

use crate::ledger::price;
use crate::sandbox::convention::variable;
use crate::sandbox::kernel::{CallResult, Kernel};
use crate::sandbox::program::{Launch, is_binary};
use crate::vfs::{At, Follow, FsError, FsResult, Ino, Kind};

impl Kernel {
    /// Turns a bare name into a path, if the launch's `PATH` has such a program before it comes to the installed ones.
    pub fn search_path(&mut self, launch: &mut Launch) -> CallResult<()> {
        let path = variable(&launch.env, "PATH").and_then(|path| str::from_utf8(path).ok());
        let Some(path) = path else { return Ok(()) };
        if launch.command.contains('/') {
            return Ok(());
        }
        for dir in path.split(':').take_while(|dir| !["/usr/bin", "/bin"].contains(dir)) {
            let candidate = format!("{}/{}", if dir.is_empty() { "." } else { dir }, launch.command);
            // A path that is too long is refused before the filesystem has charged anything.
            self.charge(price::NAME + (launch.cwd.len() + candidate.len()) as u64 * price::BYTE)?;
            let file = unless_missing(self.file_at(&launch.cwd, &candidate))?;
            if file.is_some_and(|file| self.vfs.stat(file).executable) {
                launch.command = candidate;
                break;
            }
        }
        Ok(())
    }

    /// Whether the launch would start a utility. Scripts and unknown names do, since they are handed to the shell.
    pub fn starts_utility(&mut self, launch: &Launch) -> CallResult<bool> {
        match self.resolver.is_utility(&launch.command) {
            Some(is_utility) => Ok(is_utility),
            None => Ok(unless_missing(self.binary_at(&launch.cwd, &launch.command))?.is_none()),
        }
    }

    /// Looks up a path from the directory `cwd`. An absolute path can be followed even if the directory is gone.
    pub fn lookup_from(&mut self, cwd: &str, path: &str, follow: Follow) -> FsResult<Ino> {
        let cwd = self.vfs.lookup(At::ROOT, if path.starts_with('/') { "/" } else { cwd }, Follow::Yes)?;
        self.vfs.lookup(At::anywhere_from(cwd), path, follow)
    }

    /// Returns the regular file that a command names. A name without a slash names no file.
    fn file_at(&mut self, cwd: &str, path: &str) -> FsResult<Option<Ino>> {
        let file = self.lookup_from(cwd, path, Follow::Yes)?;
        Ok((path.contains('/') && self.vfs.kind(file) == Kind::File).then_some(file))
    }

    /// Returns the file that a command names, if the file is a module or a native program.
    pub fn binary_at(&mut self, cwd: &str, path: &str) -> FsResult<Option<Ino>> {
        let Some(file) = self.file_at(cwd, path)? else { return Ok(None) };
        let mut magic = [0; 4];
        self.vfs.read(file, 0, &mut magic)?;
        Ok(is_binary(magic).then_some(file))
    }
}

/// Treats a path that leads nowhere as no file. Only a limit or a fault of the store remains an error.
pub(in crate::sandbox) fn unless_missing(found: FsResult<Option<Ino>>) -> CallResult<Option<Ino>> {
    match found {
        Err(error @ (FsError::Store(_) | FsError::Limit(_))) => Err(error.into()),
        found => Ok(found.ok().flatten()),
    }
}
