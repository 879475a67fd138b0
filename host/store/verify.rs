//! Finds damage in a store, and the files that the damage affects.

use std::collections::{HashMap, HashSet};

use rusqlite::{Connection, OptionalExtension};

use super::database::checksum;
use super::graph::links_of;
use super::locks::Lock;
use super::node::Node;
use super::tree::join;
use super::{Entry, MAX_DEPTH, ObjectId, Store, unpack};
use crate::common::{Result, text};

/// The result of checking each of a store's objects against its id.
pub(crate) struct Inspection<'a> {
    store: &'a Store,
    /// How many objects were checked.
    pub objects: u64,
    /// What SQLite finds wrong with the file itself.
    pub file_faults: Vec<String>,
    pub damaged_results: u64,
    damaged: HashSet<ObjectId>,
    /// For each tree node or chunk list that has been traced, the path from it to its first damaged file or folder.
    traced: HashMap<ObjectId, Option<String>>,
    _lock: Lock,
}

impl Store {
    /// Checks the SQLite file, every object and every cached result.
    pub(crate) fn inspect(&self) -> Result<Inspection<'_>> {
        let mut found = Inspection {
            store: self,
            objects: 0,
            file_faults: Vec::new(),
            damaged_results: 0,
            damaged: HashSet::new(),
            traced: HashMap::new(),
            _lock: self.lock_upkeep()?,
        };
        for check in [Inspection::check_file, Inspection::check_objects, Inspection::check_results] {
            if let Err(error) = self.0.database.read(|connection| check(&mut found, connection)) {
                found.file_faults.push(error.to_string());
            }
        }
        Ok(found)
    }
}

impl Inspection<'_> {
    fn check_file(&mut self, connection: &Connection) -> rusqlite::Result<()> {
        for line in connection.prepare("PRAGMA integrity_check(5)")?.query_map([], |row| row.get::<_, String>(0))? {
            let line = text::one_line(&line?, 200);
            if line != "ok" {
                self.file_faults.push(line);
            }
        }
        Ok(())
    }

    fn check_objects(&mut self, connection: &Connection) -> rusqlite::Result<()> {
        let mut query = connection.prepare("SELECT id, compressed, data FROM objects")?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            let id = ObjectId(row.get(0)?);
            self.objects += 1;
            if unpack(id, row.get(1)?, row.get(2)?).and_then(|object| links_of(&object)).is_none() {
                self.damaged.insert(id);
            }
        }
        Ok(())
    }

    fn check_results(&mut self, connection: &Connection) -> rusqlite::Result<()> {
        let mut query = connection.prepare("SELECT key, value, checksum FROM results")?;
        let mut rows = query.query([])?;
        while let Some(row) = rows.next()? {
            let expected = checksum(&[row.get_ref(0)?.as_bytes()?, row.get_ref(1)?.as_bytes()?]);
            self.damaged_results += u64::from(row.get::<_, i64>(2)? != expected);
        }
        Ok(())
    }

    #[cfg(feature = "cli")]
    pub fn damaged_objects(&self) -> usize {
        self.damaged.len()
    }

    /// The path, relative to the entry, of the first file or folder that is damaged or missing. The path is empty for
    /// the entry itself, and `None` means that all is intact.
    pub fn first_flaw(&mut self, entry: &Entry) -> Option<String> {
        self.trace(entry, 0)
    }

    fn trace(&mut self, entry: &Entry, nodes_above: usize) -> Option<String> {
        /// The longest valid chain of nodes. A directory takes at most eight levels of them.
        const MAX_NODES: usize = 8 * (MAX_DEPTH + 1);
        let link = entry.link()?;
        if !link.has_links {
            return (!self.is_intact(link.id)).then(String::new);
        }
        if let Some(known) = self.traced.get(&link.id) {
            return known.clone();
        }
        let flaw = match (entry, self.store.load(link.id).ok().as_deref()) {
            _ if nodes_above >= MAX_NODES => Some(String::new()),
            (Entry::Dir(_), Some([_, body @ ..])) => self.trace_node(body, nodes_above),
            (_, Some(list)) if self.has_intact_chunks(list) => None,
            _ => Some(String::new()),
        };
        self.traced.insert(link.id, flaw.clone());
        flaw
    }

    /// Like [`trace`](Self::trace), for the body of a tree node.
    fn trace_node(&mut self, body: &[u8], nodes_above: usize) -> Option<String> {
        let Some(node) = Node::decode(body) else { return Some(String::new()) };
        for (name, below) in &node.items {
            let Some(path) = self.trace(below, nodes_above + 1) else { continue };
            // Above level 0, an item is a part of the same directory, so its name is not part of the path.
            if node.level > 0 {
                return Some(path);
            }
            return Some(join(name, &path).trim_end_matches('/').into());
        }
        None
    }

    fn has_intact_chunks(&self, list: &[u8]) -> bool {
        links_of(list).is_some_and(|chunks| chunks.iter().all(|chunk| self.is_intact(chunk.id)))
    }

    fn is_intact(&self, id: ObjectId) -> bool {
        let find = |connection: &Connection| {
            connection.prepare_cached("SELECT 1 FROM objects WHERE id = ?")?.query_row([id.0], |_| Ok(())).optional()
        };
        !self.damaged.contains(&id) && matches!(self.store.0.database.read(find), Ok(Some(())))
    }

    /// The refs whose snapshots are damaged or incomplete, each with its [first flaw](Self::first_flaw).
    pub fn flawed_refs(&mut self) -> Result<Vec<(String, String)>> {
        let mut flawed = Vec::new();
        for (name, tree) in self.store.refs()? {
            let flaw = match tree {
                Some(tree) => self.first_flaw(&Entry::Dir(tree)),
                None => Some(String::new()),
            };
            if let Some(path) = flaw {
                flawed.push((name, path));
            }
        }
        Ok(flawed)
    }

    /// Deletes the damaged objects, so that storing the same content again restores them. Cached results are deleted
    /// too, since one that refers to a damaged object would keep that content from being made again.
    pub fn drop_damaged(&self) -> Result<()> {
        self.store.0.database.writer().transact(|transaction| {
            let mut delete = transaction.prepare("DELETE FROM objects WHERE id = ?")?;
            self.damaged.iter().try_for_each(|id| delete.execute([id.0]).map(drop))?;
            transaction.execute("DELETE FROM results WHERE NOT paid", [])?;
            // Only these two tables are reindexed: a journal's index may be all that is left of a record's position.
            if self.file_faults.is_empty() {
                Ok(())
            } else {
                transaction.execute_batch("REINDEX objects; REINDEX results")
            }
        })
    }
}
