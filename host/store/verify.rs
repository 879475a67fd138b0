//! Finds damage, and the files that it reaches.

use std::collections::{HashMap, HashSet};

use rusqlite::{Connection, OptionalExtension};

use super::database::checksum;
use super::graph::links_of;
use super::locks::Lock;
use super::node::Node;
use super::tree::join;
use super::{Entry, MAX_DEPTH, ObjectId, Store, TreeId, unpack};
use crate::common::{Result, text};

/// A store's objects, each checked against its id.
pub(crate) struct Inspection<'a> {
    store: &'a Store,
    pub objects: u64,
    /// What SQLite finds wrong with the file itself.
    pub file_faults: Vec<String>,
    pub damaged_results: u64,
    damaged: HashSet<ObjectId>,
    /// For each object that names others, the path from it to its first flaw.
    traced: HashMap<ObjectId, Option<String>>,
    _lock: Lock,
}

impl Store {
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
            self.file_faults.extend(Some(text::one_line(&line?, 200)).filter(|line| line != "ok"));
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

    pub fn damaged_objects(&self) -> usize {
        self.damaged.len()
    }

    /// The path, from the entry, of the first file or folder that is damaged or missing. It is empty for the entry itself.
    pub fn first_flaw(&mut self, entry: &Entry) -> Option<String> {
        self.trace(entry, 0)
    }

    fn trace(&mut self, entry: &Entry, nodes_above: usize) -> Option<String> {
        /// A directory takes at most eight levels of nodes.
        const MOST_NODES: usize = 8 * (MAX_DEPTH + 1);
        let link = entry.link()?;
        if !link.names_others {
            return (!self.is_sound(link.id)).then(String::new);
        }
        if let Some(known) = self.traced.get(&link.id) {
            return known.clone();
        }
        let object = self.store.load(link.id).ok().filter(|_| nodes_above < MOST_NODES);
        let flaw = match (entry, object.as_deref()) {
            (Entry::Dir(_), Some([_, body @ ..])) => Node::decode(body).map_or(Some(String::new()), |node| {
                node.items.iter().find_map(|(name, below)| {
                    let path = self.trace(below, nodes_above + 1)?;
                    Some(if node.level > 0 { path } else { join(name, &path).trim_end_matches('/').into() })
                })
            }),
            (_, list) => {
                let is_sound =
                    list.and_then(links_of).is_some_and(|chunks| chunks.iter().all(|it| self.is_sound(it.id)));
                (!is_sound).then(String::new)
            }
        };
        self.traced.insert(link.id, flaw.clone());
        flaw
    }

    fn is_sound(&self, id: ObjectId) -> bool {
        let find = |connection: &Connection| {
            connection.prepare_cached("SELECT 1 FROM objects WHERE id = ?")?.query_row([id.0], |_| Ok(())).optional()
        };
        !self.damaged.contains(&id) && matches!(self.store.0.database.read(find), Ok(Some(())))
    }

    /// The names whose snapshots are not whole, each with its first flaw.
    pub fn flawed_refs(&mut self) -> Result<Vec<(String, String)>> {
        let refs = self.store.refs()?;
        let flaw_of = |(name, tree): (String, Option<TreeId>)| {
            Some((name, tree.map_or(Some(String::new()), |tree| self.first_flaw(&Entry::Dir(tree)))?))
        };
        Ok(refs.into_iter().filter_map(flaw_of).collect())
    }

    /// Drops the damaged objects, so that storing the same content again restores them. Cached results may name them,
    /// and would keep that from happening.
    pub fn drop_damaged(&self) -> Result<()> {
        self.store.0.database.writer().transact(|transaction| {
            let mut delete = transaction.prepare("DELETE FROM objects WHERE id = ?")?;
            self.damaged.iter().try_for_each(|id| delete.execute([id.0]).map(drop))?;
            transaction.execute("DELETE FROM results WHERE NOT paid", [])?;
            // Only these two: a journal's index may be all that is left of a record's place.
            if self.file_faults.is_empty() {
                Ok(())
            } else {
                transaction.execute_batch("REINDEX objects; REINDEX results")
            }
        })
    }
}
