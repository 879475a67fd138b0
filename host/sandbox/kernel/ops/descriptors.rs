//! A process's table of descriptors, and the calls that fill it.

use crate::ledger::price;
use crate::sandbox::kernel::ids::FileId;
use crate::sandbox::kernel::{CallResult, Errno, Kernel, OpenFile, PipeEnd, Target, pipe};
use crate::vfs::{At, Device, Follow, Kind, Listed, OpenOptions};

pub(super) const MAX_OPEN: u32 = 4096;
/// The memory of an entry in a listing, beside its name.
const LISTED_BYTES: u64 = 48;

impl Kernel {
    pub fn file_id(&self, fd: u32) -> CallResult<FileId> {
        Ok(self.process().descriptors.get(fd as usize).copied().flatten().ok_or(Errno::BadDescriptor)?)
    }

    pub fn file(&self, fd: u32) -> CallResult<&OpenFile> {
        Ok(&self.files[self.file_id(fd)?])
    }

    pub fn file_mut(&mut self, fd: u32) -> CallResult<&mut OpenFile> {
        let file = self.file_id(fd)?;
        Ok(&mut self.files[file])
    }

    /// Adds an open file to the kernel's table. The caller has the one reference to the file.
    pub(super) fn add_file(&mut self, file: OpenFile) -> FileId {
        if let Some(ino) = file.ino() {
            self.vfs.hold(ino);
        }
        self.files.insert(file)
    }

    pub(super) fn release_file(&mut self, id: FileId) {
        self.files[id].references -= 1;
        if self.files[id].references == 0 {
            let file = self.files.remove(id);
            self.ledger().return_memory(file.memory);
            if let Some(ino) = file.ino() {
                self.vfs.close(ino);
            }
        }
    }

    /// Returns the lowest number from `lowest` on that is not in use.
    fn free_number(&mut self, lowest: u32) -> CallResult<u32> {
        let later = self.process().descriptors.get(lowest as usize..).unwrap_or_default();
        let passed = later.iter().take_while(|file| file.is_some()).count();
        self.charge_each(passed, price::DESCRIPTOR_PASSED)?;
        let number = lowest + passed as u32;
        if number < MAX_OPEN { Ok(number) } else { Err(Errno::TooManyOpen.into()) }
    }

    /// Hands a reference over to the table, and closes what had that number.
    fn put(&mut self, fd: u32, file: FileId) {
        let table = &mut self.process_mut().descriptors;
        if let Some(replaced) = slot(table, fd).replace(file) {
            self.release_file(replaced);
        }
    }

    /// Gives a new open file the first free descriptor from `lowest` on, and returns that descriptor.
    pub fn add_descriptor(&mut self, file: OpenFile, lowest: u32) -> CallResult<u32> {
        let fd = self.free_number(lowest)?;
        let file = self.add_file(file);
        self.put(fd, file);
        Ok(fd)
    }

    pub fn open(&mut self, at: At, path: &str, options: OpenOptions, read: bool, flags: u32) -> CallResult<u32> {
        let fd = self.free_number(0)?;
        let ino = self.vfs.open(at, path, options)?;
        let opened = match self.vfs.kind(ino) {
            Kind::Device(Device::Descriptor(number)) if self.file(number).is_ok() => self.duplicate(number, fd),
            Kind::Device(Device::Descriptor(_)) => Err(Errno::NotFound.into()),
            kind => {
                let readable = read || !options.write;
                let writable = options.write;
                let file = OpenFile { readable, writable, flags, ..OpenFile::new(Target::Node(ino, kind)) };
                self.add_descriptor(file, fd)
            }
        };
        self.vfs.close(ino);
        opened
    }

    /// Returns a new descriptor of the same file with a position of its own or, where there are no positions, a copy of
    /// `fd`.
    pub fn reopen(&mut self, fd: u32, position: u64, flags: u32) -> CallResult<u32> {
        let OpenFile { target: Target::Node(ino, kind), readable, writable, .. } = *self.file(fd)? else {
            return self.duplicate(fd, 0);
        };
        let file = OpenFile { position, flags, readable, writable, ..OpenFile::new(Target::Node(ino, kind)) };
        self.add_descriptor(file, 0)
    }

    pub fn close(&mut self, fd: u32) -> CallResult<()> {
        let file = self.file_id(fd)?;
        self.process_mut().descriptors[fd as usize] = None;
        self.release_file(file);
        Ok(())
    }

    /// Copies a descriptor to the first free number from `lowest` on.
    pub fn duplicate(&mut self, fd: u32, lowest: u32) -> CallResult<u32> {
        self.file_id(fd)?;
        if lowest >= MAX_OPEN {
            return Err(Errno::Invalid.into());
        }
        let number = self.free_number(lowest)?;
        self.duplicate_to(fd, number)?;
        Ok(number)
    }

    /// Copies a descriptor to a given number, as `dup2` does.
    pub fn duplicate_to(&mut self, fd: u32, number: u32) -> CallResult<()> {
        let file = self.file_id(fd)?;
        if number >= MAX_OPEN {
            return Err(Errno::BadDescriptor.into());
        }
        self.files[file].references += 1;
        self.put(number, file);
        Ok(())
    }

    /// Makes a pipe. Returns the descriptors for reading and for writing.
    pub fn make_pipe(&mut self) -> CallResult<[u32; 2]> {
        self.charge(price::PIPE)?;
        let first = self.free_number(0)?;
        let numbers = [first, self.free_number(first + 1)?];
        let memory = pipe::CAPACITY as u64;
        self.ledger().take_memory(memory).map_err(|_| Errno::NoMemory)?;
        // The bytes are dropped with the end for reading, so that end answers for their memory.
        let [reader, writer] = PipeEnd::pair(false).map(OpenFile::of_pipe);
        for (fd, file) in numbers.into_iter().zip([OpenFile { memory, ..reader }, writer]) {
            let file = self.add_file(file);
            self.put(fd, file);
        }
        Ok(numbers)
    }

    /// Returns a child's table, given pairs of a child's descriptor and the current process's. The table holds no
    /// references yet.
    pub(super) fn descriptors_for_child(&self, pairs: &[(u32, u32)]) -> CallResult<Vec<Option<FileId>>> {
        let mut table = Vec::new();
        for &(number, fd) in pairs {
            if number >= MAX_OPEN {
                return Err(Errno::BadDescriptor.into());
            }
            *slot(&mut table, number) = Some(self.file_id(fd)?);
        }
        Ok(table)
    }

    /// Takes a reference to each file of a table.
    pub(super) fn share_files(&mut self, table: &[Option<FileId>]) {
        for file in table.iter().flatten() {
            self.files[*file].references += 1;
        }
    }

    /// Gives a directory's open file a new listing, with `.` and `..`.
    pub fn take_listing(&mut self, fd: u32) -> CallResult<()> {
        let id = self.file_id(fd)?;
        let dir = self.file(fd)?.dir()?;
        self.files[id].listing = None;
        self.vfs.ledger.return_memory(std::mem::take(&mut self.files[id].memory));
        let parent = self.vfs.lookup(At::anywhere_from(dir), "..", Follow::No).unwrap_or(dir);
        let dots = [(".", dir), ("..", parent)].map(|(name, ino)| Listed { name: name.into(), ino, kind: Kind::Dir });
        let listing: Vec<Listed> = dots.into_iter().chain(self.vfs.list(dir)?).collect();
        let memory = listing.iter().map(|entry| LISTED_BYTES + entry.name.len() as u64).sum();
        self.ledger().take_memory(memory).map_err(|_| Errno::NoMemory)?;
        self.files[id].memory = memory;
        self.files[id].listing = Some(listing);
        Ok(())
    }
}

fn slot(table: &mut Vec<Option<FileId>>, fd: u32) -> &mut Option<FileId> {
    table.resize(table.len().max(fd as usize + 1), None);
    &mut table[fd as usize]
}
