//! Stores a directory as a tree of nodes, so that a small edit of a large directory writes little.
//!
//! Each name has a *rank*, which comes from its hash. A node ends after each name whose rank is above the node's level.
//! The tree's shape therefore depends on the names alone: equal directories have equal ids, and an edit rewrites only
//! the nodes on the way to its name.

use std::collections::BTreeMap;
use std::mem;
use std::sync::Arc;

use super::node::{Item, Node, is_valid_name};
use super::{Entry, Kind, Store, TreeId};
use crate::common::{Error, Result};

/// The name of git's own folder. In a linked worktree it is a file.
pub(super) const GIT_DIR: &str = ".git";

/// How deeply directories may nest. Walks of a snapshot recurse, and rely on this.
pub(crate) const MAX_DEPTH: usize = 128;
/// How many leading zero bits of a name's hash make one rank, so a node has 2^5 items on average. Part of format 1.
const BITS_PER_RANK: u32 = 5;
/// Nodes with fewer items are not cached. They are quick to decode, and a run makes a new one with each turn.
const FEWEST_CACHED_ITEMS: usize = 8;

/// A name with its new entry, or with none to remove it.
pub(crate) type Edit = (Arc<str>, Option<Entry>);

impl Store {
    pub(crate) fn empty_tree(&self) -> Result<TreeId> {
        self.put_node(Node { level: 0, items: Vec::new() })
    }

    pub(crate) fn put_tree(&self, entries: BTreeMap<Arc<str>, Entry>) -> Result<TreeId> {
        let edits: Vec<Edit> = entries.into_iter().map(|(name, entry)| (name, Some(entry))).collect();
        self.edit_tree(None, &edits)
    }

    /// Applies edits to a directory, or to an empty one, and returns the new directory. `edits` must be sorted by name,
    /// with each name once.
    pub(crate) fn edit_tree(&self, tree: Option<TreeId>, edits: &[Edit]) -> Result<TreeId> {
        if let Some((name, _)) = edits.iter().find(|(name, _)| !is_valid_name(name)) {
            return Err(Error::invalid(format!("`{name}` cannot be the name of a file")));
        }
        let mut builder = Builder { store: self, levels: Vec::new() };
        match tree {
            Some(tree) if edits.is_empty() => return Ok(tree),
            Some(tree) => builder.merge(&*self.node(tree)?, edits)?,
            None => builder.merge_entries(&[], edits)?,
        }
        builder.finish()
    }

    /// The tree with `entry` at a relative path, or with nothing there. Missing directories are made.
    pub(crate) fn with_entry(&self, tree: TreeId, path: &str, entry: Option<Entry>) -> Result<TreeId> {
        let (name, entry) = match path.split_once('/') {
            None => (path, entry),
            Some((name, rest)) => {
                let child = match self.child(tree, name)? {
                    Some(Entry::Dir(child)) => child,
                    _ if entry.is_none() => return Ok(tree),
                    _ => self.empty_tree()?,
                };
                (name, Some(Entry::Dir(self.with_entry(child, rest, entry)?)))
            }
        };
        self.edit_tree(Some(tree), &[(name.into(), entry)])
    }

    /// The entry that a name has in a directory.
    pub(crate) fn child(&self, tree: TreeId, name: &str) -> Result<Option<Entry>> {
        let mut node = self.node(tree)?;
        loop {
            let index = node.items.partition_point(|(last, _)| **last < *name);
            match node.items.get(index) {
                Some((_, Entry::Dir(below))) if node.level > 0 => node = self.node_below(&node, *below)?,
                Some((found, entry)) if **found == *name => return Ok(Some(entry.clone())),
                _ => return Ok(None),
            }
        }
    }

    /// A directory's entries, sorted by name.
    pub(crate) fn entries(&self, tree: TreeId) -> Result<Vec<(Arc<str>, Entry)>> {
        let mut entries = Vec::new();
        self.add_entries(tree, &*self.node(tree)?, &mut entries)?;
        Ok(entries)
    }

    fn add_entries(&self, tree: TreeId, node: &Node, entries: &mut Vec<Item>) -> Result<()> {
        if node.level > 0 {
            for below in node.items.iter().filter_map(|(_, entry)| entry.as_dir()) {
                self.add_entries(tree, &*self.node_below(node, below)?, entries)?;
            }
            return Ok(());
        }
        // Names must keep rising. A node that is referred to twice would list its entries twice, and a few such levels
        // would make the list all but endless.
        if entries.last().zip(node.items.first()).is_some_and(|(last, next)| last.0 >= next.0) {
            return Err(self.damaged(tree.0));
        }
        entries.extend_from_slice(&node.items);
        Ok(())
    }

    pub(super) fn node(&self, tree: TreeId) -> Result<Arc<Node>> {
        if let Some(node) = self.0.nodes.get(&tree.0) {
            return Ok(node);
        }
        let object = self.get(tree.0, Kind::TreeNode)?;
        let node = Arc::new(Node::decode(&object[1..]).ok_or_else(|| self.damaged(tree.0))?);
        if node.items.len() >= FEWEST_CACHED_ITEMS {
            self.0.nodes.insert(tree.0, node.clone());
        }
        Ok(node)
    }

    /// Loads a child of the node `above`, and checks that the child is one level down and not empty.
    fn node_below(&self, above: &Node, tree: TreeId) -> Result<Arc<Node>> {
        let node = self.node(tree)?;
        if node.level + 1 == above.level && !node.items.is_empty() { Ok(node) } else { Err(self.damaged(tree.0)) }
    }

    fn put_node(&self, node: Node) -> Result<TreeId> {
        self.put(Kind::TreeNode, &node.encode()).map(TreeId)
    }
}

pub(super) fn join(dir: &str, name: &str) -> String {
    if dir.is_empty() { name.to_owned() } else { format!("{dir}/{name}") }
}

/// Fails if the path `dir` is too deep for a recursive walk. Neither an import nor a guest can make such a snapshot.
pub(super) fn check_depth(dir: &str) -> Result<()> {
    let is_shallow = dir.matches('/').count() < MAX_DEPTH;
    if is_shallow { Ok(()) } else { Err(Error::invalid(format!("a snapshot is more than {MAX_DEPTH} folders deep"))) }
}

fn rank(name: &str) -> usize {
    let [a, b, c, d, ..] = *blake3::hash(name.as_bytes()).as_bytes();
    (u32::from_be_bytes([a, b, c, d]).leading_zeros() / BITS_PER_RANK) as usize
}

/// Builds a directory's tree from items that arrive in the order of their names.
struct Builder<'a> {
    store: &'a Store,
    /// The items of the unfinished node at each level.
    levels: Vec<Vec<Item>>,
}

impl Builder<'_> {
    /// Pushes the contents of an existing node, with `edits` applied.
    fn merge(&mut self, node: &Node, mut edits: &[Edit]) -> Result<()> {
        let level = usize::from(node.level);
        if level == 0 {
            return self.merge_entries(&node.items, edits);
        }
        for (index, item @ (last_name, below)) in node.items.iter().enumerate() {
            let is_last = index + 1 == node.items.len();
            let own_count = edits.partition_point(|(name, _)| is_last || name <= last_name);
            let (own_edits, later_edits) = edits.split_at(own_count);
            edits = later_edits;
            // An untouched node is reused, unless the node before it lost its last name and now runs on into it.
            if own_edits.is_empty() && self.levels.iter().take(level).all(Vec::is_empty) {
                self.push(level, item.clone())?;
            } else if let Entry::Dir(below) = below {
                self.merge(&*self.store.node_below(node, *below)?, own_edits)?;
            }
        }
        Ok(())
    }

    fn merge_entries(&mut self, entries: &[Item], edits: &[Edit]) -> Result<()> {
        let mut entries = entries.iter().peekable();
        for (name, edit) in edits {
            while let Some(item) = entries.next_if(|(existing, _)| existing < name) {
                self.push(0, item.clone())?;
            }
            entries.next_if(|(existing, _)| existing == name);
            if let Some(entry) = edit {
                self.push(0, (name.clone(), entry.clone()))?;
            }
        }
        entries.try_for_each(|item| self.push(0, item.clone()))
    }

    /// Adds an item to the unfinished node of a level, and closes that node if the item's name ends it.
    fn push(&mut self, level: usize, item: Item) -> Result<()> {
        if self.levels.len() <= level {
            self.levels.resize_with(level + 1, Vec::new);
        }
        let ends_node = rank(&item.0) > level;
        self.levels[level].push(item);
        if ends_node { self.close(level) } else { Ok(()) }
    }

    /// Stores the unfinished node of a level, and adds it to the level above.
    fn close(&mut self, level: usize) -> Result<()> {
        let items = mem::take(&mut self.levels[level]);
        let Some((last_name, _)) = items.last().cloned() else { return Ok(()) };
        let node = self.store.put_node(Node { level: level as u8, items })?;
        self.push(level + 1, (last_name, Entry::Dir(node)))
    }

    fn finish(mut self) -> Result<TreeId> {
        let mut level = 0;
        while level + 1 < self.levels.len() {
            self.close(level)?;
            level += 1;
        }
        // The root is the lowest node that holds everything.
        let mut root = Arc::new(Node { level: level as u8, items: self.levels.pop().unwrap_or_default() });
        let mut stored = None;
        while root.level > 0
            && let [(_, Entry::Dir(only))] = &root.items[..]
        {
            stored = Some(*only);
            root = self.store.node(*only)?;
        }
        match stored {
            Some(tree) => Ok(tree),
            None => self.store.put(Kind::TreeNode, &root.encode()).map(TreeId),
        }
    }
}
