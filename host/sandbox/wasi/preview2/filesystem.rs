//! Files and directories: `wasi:filesystem`.

use wasmtime::component::{ComponentNamedList, Lift, Linker, Lower, Resource};
use wasmtime_wasi::p2::bindings::filesystem::types::{
    self, Advice, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry, DirectoryEntryStream,
    MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, IoError};

use super::clocks::{from_datetime, to_datetime};
use super::errors::{error_code_in, error_code_of};
use super::interface::Interface;
use super::streams::CHUNK;
use crate::sandbox::guest::Guest;
use crate::sandbox::kernel::{APPEND, CallResult, Errno, OpenFile};
use crate::sandbox::setup::Layout;
use crate::sandbox::wasi::call::Call;
use crate::sandbox::wasi::descriptors::{FIRST_PREOPEN, ROOT_NAME};
use crate::sandbox::wasi::metadata::FileStatus;
use crate::vfs::{At, Follow, Ino, Kind, OpenOptions};

type Fd = Resource<types::Descriptor>;

fn type_of(kind: Option<Kind>) -> DescriptorType {
    match kind {
        Some(Kind::File) => DescriptorType::RegularFile,
        Some(Kind::Dir) => DescriptorType::Directory,
        Some(Kind::Symlink) => DescriptorType::SymbolicLink,
        Some(Kind::Device(_)) => DescriptorType::CharacterDevice,
        None => DescriptorType::Fifo,
    }
}

fn follow(flags: PathFlags) -> Follow {
    if flags.contains(PathFlags::SYMLINK_FOLLOW) { Follow::Yes } else { Follow::No }
}

fn hash_of(status: FileStatus) -> MetadataHashValue {
    MetadataHashValue { lower: status.inode, upper: 0 }
}

fn stat_of(status: FileStatus) -> DescriptorStat {
    DescriptorStat {
        type_: type_of(status.kind),
        link_count: status.links,
        size: status.size,
        data_access_timestamp: Some(to_datetime(status.accessed)),
        data_modification_timestamp: Some(to_datetime(status.modified)),
        status_change_timestamp: Some(to_datetime(status.modified)),
    }
}

impl Interface<'_> {
    /// Defines a method of `descriptor`, which reports a failure as an error code.
    fn method<Params: ComponentNamedList + Lift + 'static, Value: Lower + 'static>(
        &mut self,
        name: &str,
        handler: fn(&mut Call<'_>, Params) -> CallResult<Value>,
    ) -> wasmtime::Result<()> {
        self.define(&format!("[method]descriptor.{name}"), handler, |result| Ok((result.map_err(error_code_of),)))
    }
}

pub(super) fn define(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    Interface::new(linker, "filesystem/preopens")?.function("get-directories", |call, ()| {
        if call.kernel.layout == Layout::NoFiles {
            return Ok(Vec::new());
        }
        let root = call.kernel.add_descriptor(OpenFile::root(), FIRST_PREOPEN)?;
        Ok(vec![(Fd::new_own(root), ROOT_NAME.to_owned())])
    })?;
    let mut types = Interface::new(linker, "filesystem/types")?;
    types.resource::<types::Descriptor>("descriptor", |call, fd| call.fd_close(fd))?;
    types.resource::<DirectoryEntryStream>("directory-entry-stream", |call, fd| call.fd_close(fd))?;
    types.function("filesystem-error-code", |_, (error,): (Resource<IoError>,)| Ok(Some(error_code_in(&error))))?;
    define_content(&mut types)?;
    define_status(&mut types)?;
    define_names(&mut types)
}

fn define_content(types: &mut Interface<'_>) -> wasmtime::Result<()> {
    types.method("read-via-stream", |call, (fd, offset): (Fd, u64)| call.stream::<DynInputStream>(&fd, offset, 0))?;
    types.method("write-via-stream", |call, (fd, offset): (Fd, u64)| call.stream::<DynOutputStream>(&fd, offset, 0))?;
    types.method("append-via-stream", |call, (fd,): (Fd,)| call.stream::<DynOutputStream>(&fd, 0, APPEND))?;
    types.method("read", |call, (fd, most, offset): (Fd, u64, u64)| {
        call.kernel.file(fd.rep())?.check_seekable()?;
        let bytes = call.read_chunk(fd.rep(), most, Some(offset))?;
        let is_at_end = (bytes.len() as u64) < most.min(CHUNK);
        Ok((bytes, is_at_end))
    })?;
    types.method("write", |call, (fd, bytes, offset): (Fd, Vec<u8>, u64)| {
        call.charge_for_lifting(&bytes)?;
        call.kernel.file(fd.rep())?.check_seekable()?;
        call.kernel.write(fd.rep(), &[&bytes], Some(offset)).map(|count| count as u64)
    })?;
    types.method("set-size", |call, (fd, size): (Fd, u64)| call.fd_filestat_set_size(fd.rep(), size))?;
    types.method("advise", |call, (fd, _, _, _): (Fd, u64, u64, Advice)| call.fd_advise(fd.rep(), 0, 0, 0))?;
    types.method("sync", |call, (fd,): (Fd,)| call.fd_sync(fd.rep()))?;
    types.method("sync-data", |call, (fd,): (Fd,)| call.fd_sync(fd.rep()))?;
    types.method("read-directory", |call, (fd,): (Fd,)| {
        const AFTER_THE_DOTS: u64 = 2;
        call.kernel.file(fd.rep())?.dir()?;
        let stream = call.kernel.reopen(fd.rep(), AFTER_THE_DOTS, 0)?;
        if let Err(failure) = call.kernel.take_listing(stream) {
            call.fd_close(stream)?;
            return Err(failure);
        }
        Ok(Resource::<DirectoryEntryStream>::new_own(stream))
    })?;
    types.define(
        "[method]directory-entry-stream.read-directory-entry",
        |call, (stream,): (Resource<DirectoryEntryStream>,)| {
            let stream = call.kernel.file_mut(stream.rep())?;
            let next = stream.listing.as_deref().unwrap_or_default().get(stream.position as usize);
            stream.position += u64::from(next.is_some());
            Ok(next.map(|entry| DirectoryEntry { type_: type_of(Some(entry.kind)), name: entry.name.to_string() }))
        },
        |result| Ok((result.map_err(error_code_of),)),
    )
}

fn define_status(types: &mut Interface<'_>) -> wasmtime::Result<()> {
    types.method("get-type", |call, (fd,): (Fd,)| Ok(type_of(call.kernel.file(fd.rep())?.kind())))?;
    types.method("get-flags", |call, (fd,): (Fd,)| {
        let file = call.kernel.file(fd.rep())?;
        let is_dir = file.kind() == Some(Kind::Dir);
        let flags = [
            (file.readable, DescriptorFlags::READ),
            (file.writable && !is_dir, DescriptorFlags::WRITE),
            (is_dir, DescriptorFlags::MUTATE_DIRECTORY),
        ];
        Ok(flags.into_iter().filter(|(holds, _)| *holds).fold(DescriptorFlags::empty(), |all, (_, flag)| all | flag))
    })?;
    types.method("stat", |call, (fd,): (Fd,)| call.status_of_descriptor(fd.rep()).map(stat_of))?;
    types.method("stat-at", |call, (fd, flags, path): (Fd, PathFlags, String)| {
        call.find(&fd, flags, &path).map(|ino| stat_of(call.status_of_node(ino)))
    })?;
    types.method("metadata-hash", |call, (fd,): (Fd,)| call.status_of_descriptor(fd.rep()).map(hash_of))?;
    types.method("metadata-hash-at", |call, (fd, flags, path): (Fd, PathFlags, String)| {
        call.find(&fd, flags, &path).map(|ino| hash_of(call.status_of_node(ino)))
    })?;
    types.function("[method]descriptor.is-same-object", |call, (a, b): (Fd, Fd)| {
        Ok(call.ino_of(&a)? == call.ino_of(&b)?)
    })?;
    types.method("set-times", |call, (fd, accessed, modified): (Fd, NewTimestamp, NewTimestamp)| {
        call.ino_of(&fd).and_then(|ino| call.set_timestamps(ino, [accessed, modified]))
    })?;
    types.method("set-times-at", |call, params: (Fd, PathFlags, String, NewTimestamp, NewTimestamp)| {
        let (fd, flags, path, accessed, modified) = params;
        call.find(&fd, flags, &path).and_then(|ino| call.set_timestamps(ino, [accessed, modified]))
    })
}

fn define_names(types: &mut Interface<'_>) -> wasmtime::Result<()> {
    types.method("open-at", |call, params: (Fd, PathFlags, String, OpenFlags, DescriptorFlags)| {
        let (fd, lookup, path, open, access) = params;
        let options = OpenOptions {
            follow: follow(lookup),
            write: access.contains(DescriptorFlags::WRITE),
            create: open.contains(OpenFlags::CREATE),
            exclusive: open.contains(OpenFlags::EXCLUSIVE),
            truncate: open.contains(OpenFlags::TRUNCATE),
            directory: open.contains(OpenFlags::DIRECTORY),
        };
        let at = call.at(&fd, &path)?;
        call.kernel.open(at, &path, options, access.contains(DescriptorFlags::READ), 0).map(Fd::new_own)
    })?;
    types.method("create-directory-at", |call, (fd, path): (Fd, String)| {
        let at = call.at(&fd, &path)?;
        Ok(call.kernel.vfs.create_dir(at, &path)?)
    })?;
    types.method("remove-directory-at", |call, (fd, path): (Fd, String)| {
        let at = call.at(&fd, &path)?;
        Ok(call.kernel.vfs.remove_dir(at, &path)?)
    })?;
    types.method("unlink-file-at", |call, (fd, path): (Fd, String)| {
        let at = call.at(&fd, &path)?;
        Ok(call.kernel.vfs.remove_file(at, &path)?)
    })?;
    types.method("readlink-at", |call, (fd, path): (Fd, String)| {
        let at = call.at(&fd, &path)?;
        Ok(call.kernel.vfs.read_link(at, &path)?.to_owned())
    })?;
    types.method("symlink-at", |call, (fd, target, path): (Fd, String, String)| {
        call.charge_bytes(target.len())?;
        let at = call.at(&fd, &path)?;
        call.symlink(&target, at, &path)
    })?;
    types.method("rename-at", |call, (from_fd, from, to_fd, to): (Fd, String, Fd, String)| {
        // Both paths are charged for, even if the first fails.
        let from_at = call.at(&from_fd, &from);
        let to_at = call.at(&to_fd, &to);
        Ok(call.kernel.vfs.rename(from_at?, &from, to_at?, &to)?)
    })?;
    types.method("link-at", |call, (from_fd, flags, from, to_fd, to): (Fd, PathFlags, String, Fd, String)| {
        // Both paths are charged for, even if the first fails.
        let ino = call.find(&from_fd, flags, &from);
        let at = call.at(&to_fd, &to);
        Ok(call.kernel.vfs.link(ino?, at?, &to)?)
    })
}

impl Call<'_> {
    fn at(&mut self, fd: &Fd, path: &str) -> CallResult<At> {
        self.charge_bytes(path.len())?;
        self.start_of(fd.rep(), path)
    }

    fn find(&mut self, fd: &Fd, flags: PathFlags, path: &str) -> CallResult<Ino> {
        let at = self.at(fd, path)?;
        Ok(self.kernel.vfs.lookup(at, path, follow(flags))?)
    }

    fn ino_of(&mut self, fd: &Fd) -> CallResult<Ino> {
        Ok(self.kernel.file(fd.rep())?.ino().ok_or(Errno::BadDescriptor)?)
    }

    /// Opens a stream on a file. The stream has a descriptor of its own, so it outlasts the descriptor that it came
    /// from.
    fn stream<T: 'static>(&mut self, fd: &Fd, offset: u64, flags: u32) -> CallResult<Resource<T>> {
        if self.kernel.file(fd.rep())?.kind() == Some(Kind::Dir) {
            return Err(Errno::IsDir.into());
        }
        self.kernel.reopen(fd.rep(), offset, flags).map(Resource::new_own)
    }

    fn set_timestamps(&mut self, ino: Ino, times: [NewTimestamp; 2]) -> CallResult<()> {
        let [accessed, modified] = times.map(|time| match time {
            NewTimestamp::NoChange => None,
            NewTimestamp::Now => Some(self.kernel.vfs.now),
            NewTimestamp::Timestamp(time) => Some(from_datetime(time)),
        });
        Ok(self.kernel.vfs.set_times(ino, accessed, modified)?)
    }
}
