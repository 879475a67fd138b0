//! bashkit's filesystem interface over WASI, so that the shell and the programs it starts see the same files.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bashkit::{DirEntry, FileSystem, FileSystemExt, FileType, Metadata, Result, async_trait};
use guest_sdk::process::{is_executable, set_executable};

const ENDLESS_FILES: [&str; 2] = ["/dev/random", "/dev/urandom"];
/// bashkit reads a file whole, even for `head`.
const ENDLESS_FILE_BYTES: usize = 1 << 20;

pub struct WasiFiles;

impl FileSystemExt for WasiFiles {}

#[async_trait]
impl FileSystem for WasiFiles {
    async fn read_file(&self, path: &Path) -> Result<Vec<u8>> {
        if ENDLESS_FILES.iter().any(|endless| path == Path::new(endless)) {
            let mut bytes = vec![0; ENDLESS_FILE_BYTES];
            return Ok(File::open(path)?.read_exact(&mut bytes).map(|()| bytes)?);
        }
        Ok(fs::read(path)?)
    }

    async fn write_file(&self, path: &Path, content: &[u8]) -> Result<()> {
        Ok(fs::write(path, content)?)
    }

    async fn append_file(&self, path: &Path, content: &[u8]) -> Result<()> {
        Ok(File::options().append(true).create(true).open(path)?.write_all(content)?)
    }

    async fn mkdir(&self, path: &Path, recursive: bool) -> Result<()> {
        Ok(fs::DirBuilder::new().recursive(recursive).create(path)?)
    }

    async fn remove(&self, path: &Path, recursive: bool) -> Result<()> {
        match fs::symlink_metadata(path)?.is_dir() {
            true if recursive => fs::remove_dir_all(path)?,
            true => fs::remove_dir(path)?,
            false => fs::remove_file(path)?,
        }
        Ok(())
    }

    async fn stat(&self, path: &Path) -> Result<Metadata> {
        describe(path, &fs::metadata(path)?)
    }

    async fn lstat(&self, path: &Path) -> Result<Metadata> {
        describe(path, &fs::symlink_metadata(path)?)
    }

    async fn read_dir(&self, path: &Path) -> Result<Vec<DirEntry>> {
        let mut entries = Vec::new();
        for entry in fs::read_dir(path)? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            entries.push(DirEntry { metadata: describe(&path.join(&name), &entry.metadata()?)?, name });
        }
        Ok(entries)
    }

    async fn exists(&self, path: &Path) -> Result<bool> {
        Ok(path.exists())
    }

    async fn rename(&self, from: &Path, to: &Path) -> Result<()> {
        Ok(fs::rename(from, to)?)
    }

    async fn copy(&self, from: &Path, to: &Path) -> Result<()> {
        fs::write(to, fs::read(from)?)?;
        if is_executable(from)? {
            set_executable(to, true)?;
        }
        Ok(())
    }

    async fn symlink(&self, target: &Path, link: &Path) -> Result<()> {
        #[expect(deprecated, reason = "its replacement for WASI is not stable")]
        Ok(fs::soft_link(target, link)?)
    }

    async fn read_link(&self, path: &Path) -> Result<PathBuf> {
        Ok(fs::read_link(path)?)
    }

    async fn chmod(&self, path: &Path, mode: u32) -> Result<()> {
        Ok(set_executable(path, mode & 0o100 != 0)?)
    }

    async fn set_modified_time(&self, path: &Path, time: SystemTime) -> Result<()> {
        Ok(File::open(path)?.set_modified(time)?)
    }
}

fn describe(path: &Path, metadata: &fs::Metadata) -> Result<Metadata> {
    let (file_type, mode) = if metadata.is_symlink() {
        (FileType::Symlink, 0o777)
    } else if metadata.is_dir() {
        (FileType::Directory, 0o755)
    } else {
        (FileType::File, if is_executable(path)? { 0o755 } else { 0o644 })
    };
    let modified = metadata.modified()?;
    Ok(Metadata { file_type, size: metadata.len(), mode, modified, created: modified })
}
