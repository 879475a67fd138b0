//! The object store, which holds loose objects only.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs;
use std::io::{Read, Write};
use std::path::PathBuf;

use flate2::{Compression, read::ZlibDecoder, write::ZlibEncoder};

use crate::disk;
use crate::error::{Error, Result};
use crate::object::{Commit, Entry, Files, Kind, ObjectId, Tag, mode};

#[derive(Default)]
pub struct Store {
    folder: PathBuf,
    /// Blobs that can be read like any object, but are written to disk only once `save` is called.
    unsaved: RefCell<HashMap<ObjectId, Vec<u8>>>,
}

impl Store {
    pub fn new(folder: PathBuf) -> Store {
        Store { folder, ..Store::default() }
    }

    fn path(&self, id: ObjectId) -> PathBuf {
        let hex = id.to_string();
        self.folder.join(&hex[..2]).join(&hex[2..])
    }

    pub fn hold(&self, data: Vec<u8>) -> ObjectId {
        let id = ObjectId::of(Kind::Blob, &data);
        self.unsaved.borrow_mut().insert(id, data);
        id
    }

    pub fn save(&self, id: ObjectId) -> Result {
        if let Some(data) = self.unsaved.borrow_mut().remove(&id) {
            self.write(Kind::Blob, &data)?;
        }
        Ok(())
    }

    pub fn write(&self, kind: Kind, data: &[u8]) -> Result<ObjectId> {
        let id = ObjectId::of(kind, data);
        let path = self.path(id);
        if !path.exists() {
            let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
            encoder.write_all(kind.header(data).as_bytes())?;
            encoder.write_all(data)?;
            disk::replace(&path, encoder.finish()?)?;
        }
        Ok(id)
    }

    pub fn read(&self, id: ObjectId) -> Result<(Kind, Vec<u8>)> {
        if let Some(data) = self.unsaved.borrow().get(&id) {
            return Ok((Kind::Blob, data.clone()));
        }
        let Some(compressed) = disk::if_present(fs::read(self.path(id)))? else {
            if id == ObjectId::of(Kind::Tree, b"") {
                return Ok((Kind::Tree, Vec::new()));
            }
            fatal!("bad object {id}");
        };
        let mut data = Vec::new();
        ZlibDecoder::new(&compressed[..]).read_to_end(&mut data).map_err(|_| corrupt(id))?;
        let end = data.iter().position(|&byte| byte == 0).ok_or_else(|| corrupt(id))?;
        let kind = String::from_utf8_lossy(&data[..end]).split(' ').next().and_then(Kind::parse);
        Ok((kind.ok_or_else(|| corrupt(id))?, data.split_off(end + 1)))
    }

    /// Finds the object whose id starts with `digits`. Fails if several objects match.
    pub fn find(&self, digits: &str) -> Result<Option<ObjectId>> {
        if digits.len() < 4 || !digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(None);
        }
        let digits = digits.to_lowercase();
        let (folder, rest) = digits.split_at(2);
        let mut names = disk::list(&self.folder.join(folder))?;
        names.retain(|(name, _)| name.starts_with(rest));
        match &names[..] {
            [] => Ok(None),
            [(name, _)] => Ok(ObjectId::parse(&format!("{folder}{name}"))),
            _ => fatal!("short object ID {digits} is ambiguous"),
        }
    }

    /// A file's content as a diff shows it, which is empty for a missing file.
    pub fn content(&self, entry: Option<Entry>) -> Result<Vec<u8>> {
        match entry {
            None => Ok(Vec::new()),
            Some(Entry { mode: mode::GITLINK, id }) => Ok(format!("Subproject commit {id}\n").into_bytes()),
            Some(entry) => Ok(self.read(entry.id)?.1),
        }
    }

    pub fn commit(&self, id: ObjectId) -> Result<Commit> {
        Commit::parse(&String::from_utf8_lossy(&self.read(id)?.1)).ok_or_else(|| corrupt(id))
    }

    pub fn tag(&self, id: ObjectId) -> Result<Tag> {
        Tag::parse(&String::from_utf8_lossy(&self.read(id)?.1)).ok_or_else(|| corrupt(id))
    }

    /// Follows tags, and a commit to its tree, until an object of the wanted kind is reached.
    pub fn peel(&self, id: ObjectId, wanted: Kind) -> Result<ObjectId> {
        match self.read(id)?.0 {
            kind if kind == wanted => Ok(id),
            Kind::Tag => self.peel(self.tag(id)?.target, wanted),
            Kind::Commit if wanted == Kind::Tree => Ok(self.commit(id)?.tree),
            kind => fatal!("object {id} is a {}, not a {}", kind.name(), wanted.name()),
        }
    }

    pub fn peel_tags(&self, id: ObjectId) -> Result<ObjectId> {
        match self.read(id)?.0 {
            Kind::Tag => self.peel_tags(self.tag(id)?.target),
            _ => Ok(id),
        }
    }

    pub fn tree(&self, id: ObjectId) -> Result<Vec<(String, Entry)>> {
        parse_tree(&self.read(id)?.1).ok_or_else(|| corrupt(id))
    }

    /// Every file of a tree, or of a commit's tree.
    pub fn files(&self, id: ObjectId) -> Result<Files> {
        let mut files = Files::new();
        let mut pending = vec![(String::new(), self.peel(id, Kind::Tree)?)];
        while let Some((prefix, tree)) = pending.pop() {
            for (name, entry) in self.tree(tree)? {
                if entry.mode == mode::TREE {
                    pending.push((format!("{prefix}{name}/"), entry.id));
                } else {
                    files.insert(format!("{prefix}{name}"), entry);
                }
            }
        }
        Ok(files)
    }

    /// Like `files`, but returns no files for `None`, which stands for the parent of a first commit.
    pub fn files_or_empty(&self, id: Option<ObjectId>) -> Result<Files> {
        id.map_or(Ok(Files::new()), |id| self.files(id))
    }

    pub fn write_tree(&self, files: &Files) -> Result<ObjectId> {
        self.write_subtree(&files.iter().map(|(path, entry)| (path.as_str(), *entry)).collect::<Vec<_>>())
    }

    /// Writes a tree from sorted paths. Their order is already a tree's, where a folder sorts as its name and a slash.
    fn write_subtree(&self, files: &[(&str, Entry)]) -> Result<ObjectId> {
        let mut data = Vec::new();
        for group in files.chunk_by(|a, b| a.0.split('/').next() == b.0.split('/').next()) {
            let (mut name, mut entry) = group[0];
            if let Some((folder, _)) = name.split_once('/') {
                let inner: Vec<_> = group.iter().map(|(path, entry)| (&path[folder.len() + 1..], *entry)).collect();
                (name, entry) = (folder, Entry { mode: mode::TREE, id: self.write_subtree(&inner)? });
            }
            self.save(entry.id)?;
            write!(data, "{:o} {name}\0", entry.mode)?;
            data.extend(entry.id.0);
        }
        self.write(Kind::Tree, &data)
    }
}

fn parse_tree(mut data: &[u8]) -> Option<Vec<(String, Entry)>> {
    let mut entries = Vec::new();
    while !data.is_empty() {
        let end = data.iter().position(|&byte| byte == 0)?;
        let (mode, name) = str::from_utf8(&data[..end]).ok()?.split_once(' ')?;
        let (id, rest) = data[end + 1..].split_first_chunk()?;
        entries.push((name.into(), Entry { mode: u32::from_str_radix(mode, 8).ok()?, id: ObjectId(*id) }));
        data = rest;
    }
    Some(entries)
}

fn corrupt(id: ObjectId) -> Error {
    Error::Fatal(format!("object {id} is corrupt"))
}
