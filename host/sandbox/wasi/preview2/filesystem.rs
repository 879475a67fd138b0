//! `wasi:filesystem`.

use wasmtime::component::{ComponentNamedList, Lift, Linker, Lower, Resource};
use wasmtime_wasi::p2::bindings::filesystem::types::{
    self, Advice, DescriptorFlags, DescriptorStat, DescriptorType, DirectoryEntry, DirectoryEntryStream, ErrorCode,
    MetadataHashValue, NewTimestamp, OpenFlags, PathFlags,
};
use wasmtime_wasi::p2::{DynInputStream, DynOutputStream, IoError};

use super::super::descriptors::{APPEND, Descriptor, ROOT_NAME};
use super::clocks::{from_datetime, to_datetime};
use super::streams::CHUNK;
use super::{Call, CallResult, Errno, Interface};
use crate::sandbox::Layout;
use crate::sandbox::process::Process;
use crate::vfs::{At, Follow, Ino, Kind, OpenOptions};

type Fd = Resource<types::Descriptor>;

const ERRORS: [(Errno, ErrorCode); 17] = [
    (Errno::Invalid, ErrorCode::Invalid),
    (Errno::BadDescriptor, ErrorCode::BadDescriptor),
    (Errno::Exists, ErrorCode::Exist),
    (Errno::IllegalSequence, ErrorCode::IllegalByteSequence),
    (Errno::Io, ErrorCode::Io),
    (Errno::IsDir, ErrorCode::IsDirectory),
    (Errno::Loop, ErrorCode::Loop),
    (Errno::TooManyOpen, ErrorCode::InsufficientMemory),
    (Errno::NameTooLong, ErrorCode::NameTooLong),
    (Errno::NotFound, ErrorCode::NoEntry),
    (Errno::NoMemory, ErrorCode::InsufficientMemory),
    (Errno::NoSpace, ErrorCode::InsufficientSpace),
    (Errno::NotDir, ErrorCode::NotDirectory),
    (Errno::NotEmpty, ErrorCode::NotEmpty),
    (Errno::NotPermitted, ErrorCode::NotPermitted),
    (Errno::ReadOnly, ErrorCode::ReadOnly),
    (Errno::NotSeekable, ErrorCode::InvalidSeek),
];

pub(super) fn error_of(errno: Errno) -> ErrorCode {
    ERRORS.into_iter().find(|(known, _)| *known == errno).unwrap_or(ERRORS[0]).1
}

pub(super) fn code_in(error: &Resource<IoError>) -> ErrorCode {
    ERRORS.into_iter().find(|(_, code)| *code as u32 == error.rep()).unwrap_or(ERRORS[0]).1
}

fn type_of(kind: Kind) -> DescriptorType {
    match kind {
        Kind::File => DescriptorType::RegularFile,
        Kind::Dir => DescriptorType::Directory,
        Kind::Symlink => DescriptorType::SymbolicLink,
        Kind::Device(_) => DescriptorType::CharacterDevice,
    }
}

fn follow(flags: PathFlags) -> Follow {
    if flags.contains(PathFlags::SYMLINK_FOLLOW) { Follow::Yes } else { Follow::No }
}

fn hash_of(ino: Ino) -> MetadataHashValue {
    MetadataHashValue { lower: ino.0, upper: 0 }
}

impl Interface<'_> {
    fn method<Params: ComponentNamedList + Lift + 'static, Value: Lower + 'static>(
        &mut self,
        name: &str,
        handler: fn(&mut Call<'_>, Params) -> CallResult<Value>,
    ) -> wasmtime::Result<()> {
        self.define(&format!("[method]descriptor.{name}"), handler, |result| Ok((result.map_err(error_of),)))
    }
}

pub(super) fn define(linker: &mut Linker<Process>) -> wasmtime::Result<()> {
    Interface::new(linker, "filesystem/preopens")?.function("get-directories", |call, ()| {
        let root =
            (call.world.layout != Layout::NoFiles).then(|| call.add_descriptor(Descriptor::root())).transpose()?;
        Ok(Vec::from_iter(root.map(|fd| (Fd::new_own(fd), ROOT_NAME.to_owned()))))
    })?;
    let mut types = Interface::new(linker, "filesystem/types")?;
    types.resource::<types::Descriptor>("descriptor", |call, fd| call.fd_close(fd))?;
    types.resource::<DirectoryEntryStream>("directory-entry-stream", |call, fd| call.fd_close(fd))?;
    types.function("filesystem-error-code", |_, (error,): (Resource<IoError>,)| Ok(Some(code_in(&error))))?;
    define_content(&mut types)?;
    define_status(&mut types)?;
    define_names(&mut types)
}

fn define_content(types: &mut Interface<'_>) -> wasmtime::Result<()> {
    types.method("read-via-stream", |call, (fd, offset): (Fd, u64)| call.stream::<DynInputStream>(&fd, offset, 0))?;
    types.method("write-via-stream", |call, (fd, offset): (Fd, u64)| call.stream::<DynOutputStream>(&fd, offset, 0))?;
    types.method("append-via-stream", |call, (fd,): (Fd,)| call.stream::<DynOutputStream>(&fd, 0, APPEND))?;
    types.method("read", |call, (fd, most, offset): (Fd, u64, u64)| {
        let bytes = call.read_chunk(fd.rep(), most, offset)?;
        let is_at_end = (bytes.len() as u64) < most.min(CHUNK);
        Ok((bytes, is_at_end))
    })?;
    types.method("write", |call, (fd, bytes, offset): (Fd, Vec<u8>, u64)| {
        call.write(fd.rep(), &bytes, offset).map(|()| bytes.len() as u64)
    })?;
    types.method("set-size", |call, (fd, size): (Fd, u64)| call.fd_filestat_set_size(fd.rep(), size))?;
    types.method("advise", |call, (fd, _, _, _): (Fd, u64, u64, Advice)| call.fd_advise(fd.rep(), 0, 0, 0))?;
    types.method("sync", |call, (fd,): (Fd,)| call.fd_sync(fd.rep()))?;
    types.method("sync-data", |call, (fd,): (Fd,)| call.fd_sync(fd.rep()))?;
    types.method("read-directory", |call, (fd,): (Fd,)| {
        const AFTER_THE_DOTS: u64 = 2;
        let dir = call.descriptor(fd.rep())?.dir()?;
        let stream =
            call.add_descriptor(Descriptor { offset: AFTER_THE_DOTS, ..Descriptor::new(Some(dir), Kind::Dir) })?;
        call.take_listing(stream).or_else(|failure| call.fd_close(stream).and(Err(failure)))?;
        Ok(Resource::<DirectoryEntryStream>::new_own(stream))
    })?;
    types.define(
        "[method]directory-entry-stream.read-directory-entry",
        |call, (stream,): (Resource<DirectoryEntryStream>,)| {
            let stream = call.descriptor(stream.rep())?;
            let next = stream.listing.as_deref().unwrap_or_default().get(stream.offset as usize);
            stream.offset += u64::from(next.is_some());
            Ok(next.map(|entry| DirectoryEntry { type_: type_of(entry.kind), name: entry.name.to_string() }))
        },
        |result| Ok((result.map_err(error_of),)),
    )
}

fn define_status(types: &mut Interface<'_>) -> wasmtime::Result<()> {
    types.method("get-type", |call, (fd,): (Fd,)| Ok(type_of(call.descriptor(fd.rep())?.kind)))?;
    types.method("get-flags", |call, (fd,): (Fd,)| {
        let Descriptor { readable, writable, kind, .. } = *call.descriptor(fd.rep())?;
        let flags = [
            (readable, DescriptorFlags::READ),
            (writable && kind != Kind::Dir, DescriptorFlags::WRITE),
            (kind == Kind::Dir, DescriptorFlags::MUTATE_DIRECTORY),
        ];
        Ok(flags.into_iter().filter(|(holds, _)| *holds).fold(DescriptorFlags::empty(), |all, (_, flag)| all | flag))
    })?;
    types.method("stat", |call, (fd,): (Fd,)| call.ino_of(&fd).map(|ino| call.status(ino)))?;
    types.method("stat-at", |call, (fd, flags, path): (Fd, PathFlags, String)| {
        call.find(&fd, flags, &path).map(|ino| call.status(ino))
    })?;
    types.method("metadata-hash", |call, (fd,): (Fd,)| call.ino_of(&fd).map(hash_of))?;
    types.method("metadata-hash-at", |call, (fd, flags, path): (Fd, PathFlags, String)| {
        call.find(&fd, flags, &path).map(hash_of)
    })?;
    types.function("[method]descriptor.is-same-object", |call, (a, b): (Fd, Fd)| {
        Ok(call.ino_of(&a)? == call.ino_of(&b)?)
    })?;
    types.method("set-times", |call, (fd, accessed, modified): (Fd, NewTimestamp, NewTimestamp)| {
        call.ino_of(&fd).and_then(|ino| call.stamp(ino, [accessed, modified]))
    })?;
    types.method("set-times-at", |call, params: (Fd, PathFlags, String, NewTimestamp, NewTimestamp)| {
        let (fd, flags, path, accessed, modified) = params;
        call.find(&fd, flags, &path).and_then(|ino| call.stamp(ino, [accessed, modified]))
    })
}

fn define_names(types: &mut Interface<'_>) -> wasmtime::Result<()> {
    types.method("open-at", |call, params: (Fd, PathFlags, String, OpenFlags, DescriptorFlags)| {
        let (fd, lookup, path, open, access) = params;
        let [create, directory, exclusive, truncate] =
            [OpenFlags::CREATE, OpenFlags::DIRECTORY, OpenFlags::EXCLUSIVE, OpenFlags::TRUNCATE]
                .map(|it| open.contains(it));
        let write = access.contains(DescriptorFlags::WRITE);
        let options = OpenOptions { follow: follow(lookup), write, create, exclusive, truncate, directory };
        let at = call.at(&fd, &path)?;
        call.open(at, &path, options, access.contains(DescriptorFlags::READ), 0).map(Fd::new_own)
    })?;
    types.method("create-directory-at", |call, (fd, path): (Fd, String)| {
        call.at(&fd, &path).and_then(|at| Ok(call.world.vfs.create_dir(at, &path)?))
    })?;
    types.method("remove-directory-at", |call, (fd, path): (Fd, String)| {
        call.at(&fd, &path).and_then(|at| Ok(call.world.vfs.remove_dir(at, &path)?))
    })?;
    types.method("unlink-file-at", |call, (fd, path): (Fd, String)| {
        call.at(&fd, &path).and_then(|at| Ok(call.world.vfs.remove_file(at, &path)?))
    })?;
    types.method("readlink-at", |call, (fd, path): (Fd, String)| {
        call.at(&fd, &path).and_then(|at| Ok(call.world.vfs.read_link(at, &path)?.to_owned()))
    })?;
    types.method("symlink-at", |call, (fd, target, path): (Fd, String, String)| {
        call.charge_bytes(target.len() as u64)?;
        call.at(&fd, &path).and_then(|at| call.symlink(&target, at, &path))
    })?;
    types.method("rename-at", |call, (from_fd, from, to_fd, to): (Fd, String, Fd, String)| {
        let (from_at, to_at) = (call.at(&from_fd, &from), call.at(&to_fd, &to));
        Ok(call.world.vfs.rename(from_at?, &from, to_at?, &to)?)
    })?;
    types.method("link-at", |call, (from_fd, flags, from, to_fd, to): (Fd, PathFlags, String, Fd, String)| {
        let (ino, at) = (call.find(&from_fd, flags, &from), call.at(&to_fd, &to));
        Ok(call.world.vfs.link(ino?, at?, &to)?)
    })
}

impl Call<'_> {
    fn at(&mut self, fd: &Fd, path: &str) -> CallResult<At> {
        self.start_of(fd.rep(), path)
    }

    fn find(&mut self, fd: &Fd, flags: PathFlags, path: &str) -> CallResult<Ino> {
        let at = self.at(fd, path)?;
        Ok(self.world.vfs.lookup(at, path, follow(flags))?)
    }

    fn ino_of(&mut self, fd: &Fd) -> CallResult<Ino> {
        Ok(self.descriptor(fd.rep())?.ino.ok_or(Errno::BadDescriptor)?)
    }

    /// A stream has a descriptor of its own, so it outlasts the one that it came from.
    fn stream<T: 'static>(&mut self, fd: &Fd, offset: u64, flags: u32) -> CallResult<Resource<T>> {
        let Descriptor { ino, kind, readable, writable, .. } = *self.descriptor(fd.rep())?;
        if kind == Kind::Dir {
            return Err(Errno::IsDir.into());
        }
        self.add_descriptor(Descriptor { offset, flags, readable, writable, ..Descriptor::new(ino, kind) })
            .map(Resource::new_own)
    }

    fn status(&self, ino: Ino) -> DescriptorStat {
        let stat = self.world.vfs.stat(ino);
        DescriptorStat {
            type_: type_of(stat.kind),
            link_count: stat.links,
            size: stat.size,
            data_access_timestamp: Some(to_datetime(stat.accessed)),
            data_modification_timestamp: Some(to_datetime(stat.modified)),
            status_change_timestamp: Some(to_datetime(stat.modified)),
        }
    }

    fn stamp(&mut self, ino: Ino, times: [NewTimestamp; 2]) -> CallResult<()> {
        let [accessed, modified] = times.map(|time| match time {
            NewTimestamp::NoChange => None,
            NewTimestamp::Now => Some(self.world.vfs.now),
            NewTimestamp::Timestamp(time) => Some(from_datetime(time)),
        });
        Ok(self.world.vfs.set_times(ino, accessed, modified)?)
    }
}
