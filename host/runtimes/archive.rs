//! A package's files, unpacked in memory and never onto the host.

use std::collections::BTreeMap;
use std::io::{self, Read};

use crate::common::{Cancel, Context, Error, Result, settings};
use crate::store::{Entry, Store};

/// The plain files, by path.
#[derive(Default)]
pub(super) struct Archive(BTreeMap<String, Vec<u8>>);

impl Archive {
    /// Unpacks a wheel, or a tar file with or without gzip or xz. Any other bytes become a single file called
    /// `file_name`.
    pub fn unpack(file_name: &str, bytes: &[u8]) -> Result<Self> {
        if file_name.ends_with(".whl") {
            return Self::unzip(bytes).or_invalid(|| format!("cannot unpack {file_name}"));
        }
        let content = decompress(bytes)?;
        if content.get(257..262) != Some(b"ustar") {
            return Ok(Self(BTreeMap::from([(file_name.into(), bytes.into())])));
        }
        Self::untar(&content).or_invalid(|| format!("cannot unpack {file_name}"))
    }

    fn untar(content: &[u8]) -> io::Result<Self> {
        let mut files = BTreeMap::new();
        for member in tar::Archive::new(content).entries()? {
            let mut member = member?;
            let mut bytes = Vec::new();
            member.read_to_end(&mut bytes)?;
            if member.header().entry_type().is_file() {
                files.insert(String::from_utf8_lossy(&member.path_bytes()).trim_start_matches("./").into(), bytes);
            }
        }
        Ok(Self(files))
    }

    fn unzip(bytes: &[u8]) -> zip::result::ZipResult<Self> {
        let mut archive = zip::ZipArchive::new(io::Cursor::new(bytes))?;
        let mut files = BTreeMap::new();
        for index in 0..archive.len() {
            let mut member = archive.by_index(index)?;
            let mut bytes = Vec::new();
            member.read_to_end(&mut bytes)?;
            if member.is_file() {
                files.insert(String::from_utf8_lossy(member.name_raw()).into(), bytes);
            }
        }
        Ok(Self(files))
    }

    /// Strips the top folder from every path. A package manager adds that folder, and a manifest does not name it.
    pub fn below_top_folder(self) -> Self {
        Self(self.0.into_iter().filter_map(|(path, bytes)| Some((path.split_once('/')?.1.into(), bytes))).collect())
    }

    pub fn add(&mut self, path: String, bytes: Vec<u8>) {
        self.0.insert(path, bytes);
    }

    pub fn add_folder(&mut self, folder: &str, files: Self) {
        self.0.extend(files.0.into_iter().map(|(path, bytes)| (format!("{folder}/{path}"), bytes)));
    }

    /// Replaces the zip file at `path` by a folder of the same name without `.zip`.
    pub fn unzip_in_place(&mut self, path: &str) -> Result<()> {
        let files = Self::unzip(self.file(path)?).or_invalid(|| format!("cannot unpack {path}"))?;
        self.0.remove(path);
        self.add_folder(path.trim_end_matches(".zip"), files);
        Ok(())
    }

    pub fn file(&self, path: &str) -> Result<&[u8]> {
        self.0.get(path).map(Vec::as_slice).ok_or_else(|| self.missing_path(path))
    }

    /// Puts a file or a folder of the archive into the store. The path may lead through a tar file.
    pub fn store(&self, store: &Store, path: &str, cancel: &Cancel) -> Result<Entry> {
        cancel.check()?;
        if let Some(bytes) = self.0.get(path) {
            return store.put_blob(bytes).map(Entry::file);
        }
        if let Some(tar_file) = tar_file_in(path) {
            let inner = Self::unpack(path, self.file(tar_file)?)?;
            return inner.store(store, &path[tar_file.len() + 1..], cancel);
        }
        let prefix = format!("{}/", path.trim_end_matches('/'));
        let below = self.0.range(prefix.clone()..).map_while(|(path, _)| path.strip_prefix(&prefix)?.split('/').next());
        let mut entries = BTreeMap::new();
        for name in below.filter(|name| !name.is_empty()) {
            if !entries.contains_key(name) {
                entries.insert(name.into(), self.store(store, &format!("{prefix}{name}"), cancel)?);
            }
        }
        if entries.is_empty() { Err(self.missing_path(path)) } else { store.put_tree(entries).map(Entry::Dir) }
    }

    fn missing_path(&self, path: &str) -> Error {
        let error = Error::invalid(format!("the package has no `{path}`"));
        match settings::nearest(path, self.0.keys().map(String::as_str)) {
            Some(nearest) => error.with_hint(format!("did you mean `{nearest}`?")),
            None => error,
        }
    }
}

/// The tar file that a path leads through: `a/b.tar` for `a/b.tar/c`.
pub(super) fn tar_file_in(path: &str) -> Option<&str> {
    [".tar/", ".tar.xz/"].into_iter().find_map(|ending| Some(&path[..path.find(ending)? + ending.len() - 1]))
}

/// Undoes gzip or xz. Bytes that start with neither format's signature are returned unchanged.
pub(super) fn decompress(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut reader: Box<dyn Read> = match bytes {
        [0x1f, 0x8b, ..] => Box::new(flate2::read::GzDecoder::new(bytes)),
        [0xfd, b'7', b'z', b'X', b'Z', ..] => Box::new(liblzma::read::XzDecoder::new(bytes)),
        _ => Box::new(bytes),
    };
    let mut content = Vec::new();
    reader.read_to_end(&mut content).or_invalid(|| "cannot unpack a runtime")?;
    Ok(content)
}
