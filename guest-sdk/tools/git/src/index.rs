//! The index file. Times, sizes and inode numbers are written as zeros, so that real git compares content too.

use std::collections::BTreeSet;
use std::fs;

use crate::disk;
use crate::error::{Error, Result};
use crate::object::{Entry, Files, Kind, ObjectId, mode};
use crate::paths::{self, Pathspec};
use crate::repository::Repository;

const EXTENDED: u16 = 0x4000;
const STAGE: u16 = 0x3000;
const LONGEST_NAME: usize = 0xfff;
const INTENT_TO_ADD: u16 = 0x2000;

#[derive(Default, Clone)]
pub struct Index {
    pub files: Files,
    /// Paths marked by `add -N`: tracked, but with no content staged.
    pub intended: BTreeSet<String>,
}

impl From<Files> for Index {
    fn from(files: Files) -> Index {
        Index { files, intended: BTreeSet::new() }
    }
}

impl Index {
    pub fn load(repo: &Repository) -> Result<Index> {
        let Some(data) = disk::if_present(fs::read(repo.git_dir.join("index")))? else { return Ok(Index::default()) };
        parse(&data).ok_or_else(|| Error::Unsupported("an index that is damaged, compressed or has conflicts".into()))
    }

    pub fn save(&self, repo: &Repository) -> Result {
        let mut entries = self.files.clone();
        for path in &self.intended {
            entries.insert(path.clone(), Entry { mode: mode::FILE, id: repo.store.write(Kind::Blob, b"")? });
        }
        let version: u32 = if self.intended.is_empty() { 2 } else { 3 };
        let mut data = [*b"DIRC", version.to_be_bytes(), (entries.len() as u32).to_be_bytes()].concat();
        for (path, entry) in &entries {
            repo.store.save(entry.id)?;
            let start = data.len();
            data.extend([0; 24]);
            data.extend(entry.mode.to_be_bytes());
            data.extend([0; 12]);
            data.extend(entry.id.0);
            let length = path.len().min(LONGEST_NAME) as u16;
            if self.intended.contains(path) {
                data.extend((length | EXTENDED).to_be_bytes());
                data.extend(INTENT_TO_ADD.to_be_bytes());
            } else {
                data.extend(length.to_be_bytes());
            }
            data.extend(path.as_bytes());
            data.resize(start + (data.len() - start + 1).next_multiple_of(8), 0);
        }
        data.extend(sha1_smol::Sha1::from(&data).digest().bytes());
        disk::replace(&repo.git_dir.join("index"), data)
    }

    pub fn tracks(&self, path: &str) -> bool {
        self.files.contains_key(path) || self.intended.contains(path)
    }

    pub fn paths(&self) -> BTreeSet<&String> {
        self.files.keys().chain(&self.intended).collect()
    }

    /// The tracked paths inside a folder, at any depth.
    pub fn inside(&self, folder: &str) -> impl Iterator<Item = &String> {
        // `0` follows the slash in ASCII, so this range holds exactly the paths that start with `folder/`.
        let range = format!("{folder}/")..format!("{folder}0");
        self.files.range(range.clone()).map(|(path, _)| path).chain(self.intended.range(range))
    }

    /// Stages a file or its removal. A new file removes entries at its parent folders' paths and below its own.
    pub fn set(&mut self, path: &str, entry: Option<Entry>) {
        self.intended.remove(path);
        self.files.remove(path);
        if let Some(entry) = entry {
            self.make_room(path);
            self.files.insert(path.into(), entry);
        }
    }

    /// Makes the entries that a pathspec matches equal to the entries in `source`.
    pub fn reset(&mut self, pathspec: &Pathspec, source: &Files) {
        self.intended.retain(|path| !pathspec.matches(path));
        self.files.retain(|path, _| !pathspec.matches(path));
        for (path, entry) in pathspec.select(source) {
            self.set(&path, Some(entry));
        }
    }

    pub fn intend(&mut self, path: &str) {
        self.make_room(path);
        self.intended.insert(path.into());
    }

    fn make_room(&mut self, path: &str) {
        let displaced: Vec<String> = self.inside(path).cloned().chain(paths::parents(path).map(String::from)).collect();
        for path in displaced {
            self.set(&path, None);
        }
    }
}

fn parse(data: &[u8]) -> Option<Index> {
    let u16_at = |at: usize| Some(u16::from_be_bytes(*data.get(at..)?.first_chunk()?));
    let u32_at = |at: usize| Some(u32::from_be_bytes(*data.get(at..)?.first_chunk()?));
    if !data.starts_with(b"DIRC") || u32_at(4)? > 3 {
        return None;
    }
    let mut index = Index::default();
    let mut start = 12;
    for _ in 0..u32_at(8)? {
        let entry = Entry { mode: u32_at(start + 24)?, id: ObjectId(*data.get(start + 40..)?.first_chunk()?) };
        let flags = u16_at(start + 60)?;
        let is_extended = flags & EXTENDED != 0;
        if flags & STAGE != 0 || (is_extended && u16_at(start + 62)? != INTENT_TO_ADD) {
            return None;
        }
        let fixed_size = if is_extended { 64 } else { 62 };
        let path = str::from_utf8(data.get(start + fixed_size..)?.split(|&byte| byte == 0).next()?).ok()?;
        if is_extended {
            index.intended.insert(path.into());
        } else {
            index.files.insert(path.into(), entry);
        }
        start += (fixed_size + path.len() + 1).next_multiple_of(8);
    }
    Some(index)
}
