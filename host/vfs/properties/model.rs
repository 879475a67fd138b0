//! A filesystem as a map from paths to numbers, and a list of files' bytes.

use std::collections::BTreeMap;
use std::io::ErrorKind::{self, AlreadyExists, DirectoryNotEmpty, InvalidInput, IsADirectory, NotADirectory, NotFound};

use super::{Entry, HANDLES, Listing, Operation, Outcome, Peer, Seen, Store, TreeId, pattern};

#[derive(Clone, Default)]
pub(super) struct Model {
    /// Each path's index in `files`. A directory has none.
    paths: BTreeMap<String, Option<usize>>,
    files: Vec<Vec<u8>>,
    handles: [Option<usize>; HANDLES],
}

impl Model {
    fn find(&self, path: &str) -> Result<Option<Option<usize>>, ErrorKind> {
        for (end, _) in path.match_indices('/') {
            if self.paths.get(&path[..end]).ok_or(NotFound)?.is_some() {
                return Err(NotADirectory);
            }
        }
        Ok(self.paths.get(path).copied())
    }

    fn below(&self, dir: &str) -> Result<Vec<String>, ErrorKind> {
        match self.find(dir)?.ok_or(NotFound)? {
            Some(_) => Err(NotADirectory),
            None => Ok(self
                .paths
                .keys()
                .filter_map(|path| Some(path.strip_prefix(dir)?.strip_prefix('/')?.into()))
                .collect()),
        }
    }

    fn file(&mut self, handle: usize) -> Result<&mut Vec<u8>, ErrorKind> {
        Ok(&mut self.files[self.handles[handle].ok_or(InvalidInput)?])
    }

    fn rename(&mut self, from: &str, to: &str) -> Result<(), ErrorKind> {
        let (moved, replaced) = (self.find(from)?.ok_or(NotFound)?, self.find(to)?);
        let is_blocked = match (moved, replaced) {
            (_, None) => false,
            (Some(_), Some(replaced)) => replaced.is_none(),
            (None, Some(_)) => from != to && !self.below(to)?.is_empty(),
        };
        if is_blocked || to.starts_with(&format!("{from}/")) {
            return Err(InvalidInput);
        }
        for rest in self.below(from).unwrap_or_default() {
            let entry = self.paths.remove(&format!("{from}/{rest}")).unwrap();
            self.paths.insert(format!("{to}/{rest}"), entry);
        }
        self.paths.remove(from);
        self.paths.insert(to.into(), moved);
        Ok(())
    }
}

impl Peer for Model {
    fn empty() -> Self {
        Self::default()
    }

    fn apply(&mut self, operation: &Operation) -> Outcome {
        match *operation {
            Operation::Open { handle, ref path, create, exclusive, truncate } => {
                let number = match self.find(path)? {
                    Some(_) if exclusive => return Err(AlreadyExists),
                    Some(found) => found.ok_or(IsADirectory)?,
                    None if create => self.files.len(),
                    None => return Err(NotFound),
                };
                self.files.resize(self.files.len().max(number + 1), Vec::new());
                self.files[number].truncate(if truncate { 0 } else { usize::MAX });
                self.paths.insert(path.clone(), Some(number));
                self.handles[handle] = Some(number);
            }
            Operation::Write { handle, length: 0, .. } => drop(self.file(handle)?),
            Operation::Write { handle, offset, length, byte } => {
                let file = self.file(handle)?;
                file.resize(file.len().max(offset as usize + length), 0);
                file[offset as usize..][..length].copy_from_slice(&pattern(length, byte));
            }
            Operation::Resize { handle, length } => self.file(handle)?.resize(length as usize, 0),
            Operation::ReadAll { handle } => return self.file(handle).cloned(),
            Operation::MakeDir(ref path) if self.find(path)?.is_some() => return Err(AlreadyExists),
            Operation::MakeDir(ref path) => drop(self.paths.insert(path.clone(), None)),
            Operation::RemoveDir(ref path) if !self.below(path)?.is_empty() => return Err(DirectoryNotEmpty),
            Operation::RemoveFile(ref path) if self.find(path)?.ok_or(NotFound)?.is_none() => return Err(IsADirectory),
            Operation::RemoveDir(ref path) | Operation::RemoveFile(ref path) => drop(self.paths.remove(path)),
            Operation::Rename(ref from, ref to) => self.rename(from, to)?,
            Operation::List(ref path) => {
                return Ok(self
                    .below(path)?
                    .into_iter()
                    .filter(|name| !name.contains('/'))
                    .flat_map(String::into_bytes)
                    .collect());
            }
            Operation::Symlink { .. } | Operation::HardLink(..) => unreachable!(),
        }
        Ok(Vec::new())
    }

    fn copy(&self) -> Self {
        Self { handles: [None; HANDLES], ..self.clone() }
    }

    fn listing(&self) -> Listing {
        let seen = |file: Option<usize>| file.map_or(Seen::Dir, |number| Seen::File(blake3::hash(&self.files[number])));
        self.paths.iter().map(|(path, file)| (path.clone(), seen(*file))).collect()
    }

    fn store(&self, store: &Store) -> TreeId {
        let empty = store.empty_tree().unwrap();
        self.paths.iter().fold(empty, |tree, (path, file)| {
            let entry =
                file.map_or(Entry::Dir(empty), |number| Entry::file(store.put_blob(&self.files[number]).unwrap()));
            store.with_entry(tree, path, Some(entry)).unwrap()
        })
    }
}
