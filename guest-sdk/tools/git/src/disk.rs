//! File operations that the rest of the program shares.

use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::{Component, Path, PathBuf};

use crate::error::{Error, Result};
use crate::object::mode;

/// Turns the error for a missing file into `None`.
pub fn if_present<T>(result: io::Result<T>) -> Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(error.into()),
    }
}

/// A file's text, which is empty if the file is missing.
pub fn read_text(path: &Path) -> Result<String> {
    Ok(String::from_utf8_lossy(&if_present(fs::read(path))?.unwrap_or_default()).into_owned())
}

/// Reads the file that an argument names, or the standard input for `-`.
pub fn read_input(name: &str) -> Result<Vec<u8>> {
    if name != "-" {
        let data = if_present(fs::read(name))?;
        return data.ok_or_else(|| Error::Fatal(format!("could not read '{name}': No such file or directory")));
    }
    let mut data = Vec::new();
    io::stdin().read_to_end(&mut data)?;
    Ok(data)
}

/// Replaces a file in one step, so that a command that is stopped leaves no half-written file.
pub fn replace(path: &Path, data: impl AsRef<[u8]>) -> Result {
    create_parent(path)?;
    let temporary = path.with_added_extension("lock");
    fs::write(&temporary, data)?;
    Ok(fs::rename(temporary, path)?)
}

pub fn create_parent(path: &Path) -> Result {
    Ok(path.parent().map_or(Ok(()), fs::create_dir_all)?)
}

/// Removes the folders above `path` that are empty, up to `stop` or the working directory.
pub fn remove_empty_parents(path: &Path, stop: &Path) {
    let current = std::env::current_dir().unwrap_or_default();
    for folder in path.ancestors().skip(1) {
        if folder == stop || folder == current || fs::remove_dir(folder).is_err() {
            break;
        }
    }
}

/// The names in a folder, sorted, each with whether it is a folder itself. A missing folder has none.
pub fn list(folder: &Path) -> Result<Vec<(String, bool)>> {
    let mut names = Vec::new();
    for entry in if_present(fs::read_dir(folder))?.into_iter().flatten() {
        let entry = entry?;
        let Ok(name) = entry.file_name().into_string() else { unsupported!("a file name that is not UTF-8") };
        names.push((name, entry.file_type()?.is_dir()));
    }
    names.sort();
    Ok(names)
}

pub fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// Whether the path is a folder, and not a link to one.
pub fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
}

/// Returns the absolute form of a path, with `.` and `..` removed.
pub fn absolute(path: impl AsRef<Path>) -> Result<PathBuf> {
    let mut result = PathBuf::new();
    for component in std::env::current_dir()?.join(path).components() {
        match component {
            Component::ParentDir => {
                result.pop();
            }
            Component::CurDir => {}
            _ => result.push(component),
        }
    }
    Ok(result)
}

/// The mode and content of the file or link at an absolute path.
pub fn read_file(path: &Path) -> Result<Option<(u32, Vec<u8>)>> {
    let Some(metadata) = if_present(path.symlink_metadata())? else { return Ok(None) };
    if metadata.is_symlink() {
        return Ok(Some((mode::SYMLINK, fs::read_link(path)?.into_os_string().into_encoded_bytes())));
    }
    if metadata.is_dir() {
        return Ok(None);
    }
    let mode = if guest_sdk::process::is_executable(path)? { mode::EXECUTABLE } else { mode::FILE };
    Ok(Some((mode, fs::read(path)?)))
}

/// Puts a file or link at an absolute path, in place of whatever is there.
pub fn write_file(path: &Path, file_mode: u32, data: &[u8]) -> Result {
    if is_folder(path) {
        fs::remove_dir_all(path)?;
    }
    if_present(fs::remove_file(path))?;
    create_parent(path)?;
    if file_mode == mode::SYMLINK {
        #[expect(deprecated, reason = "its replacement is not stable on WASI")]
        return Ok(fs::soft_link(&*String::from_utf8_lossy(data), path)?);
    }
    fs::write(path, data)?;
    if file_mode == mode::EXECUTABLE {
        guest_sdk::process::set_executable(path, true)?;
    }
    Ok(())
}
