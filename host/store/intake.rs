//! Validates and stores objects from an untrusted source.
//!
//! An object's id is its hash, so one object cannot pass for another. But a forged tree could have a shape that no
//! import or guest can make. It could list other files than a lookup finds, or refer to one folder so often that a walk
//! never ends.

use std::collections::HashMap;
use std::sync::Arc;

use super::blob::{MAX_CHUNK, chunks_in};
use super::node::Node;
use super::{Entry, Kind, MAX_DEPTH, ObjectId, Store};
use crate::common::units::Bytes;
use crate::common::{Error, Result};

/// The least size that an object, a record or a folder's entry counts as, so that a bound on size also bounds their
/// number.
pub(crate) const MIN_ITEM_BYTES: u64 = 1 << 10;
/// A little more than [`MAX_DEPTH`], because a task's folder holds snapshots a few levels down.
const MAX_TREE_DEPTH: usize = MAX_DEPTH + 8;

/// Adds objects to a store, and checks each against the objects that it refers to.
pub(crate) struct Intake<'a> {
    store: &'a Store,
    shapes: HashMap<ObjectId, Shape>,
}

/// The facts about an added object that any reference to it must agree with.
enum Shape {
    Bytes { size: u64 },
    ChunkList { size: u64 },
    Node(NodeShape),
}

struct NodeShape {
    level: u8,
    /// The first and the last name in the node or in the nodes below it. An empty folder has none.
    names: Option<(Arc<str>, Arc<str>)>,
    /// How deeply folders nest below the node.
    depth: usize,
    /// The size of all files and folders below the node, if they were written out.
    size: u64,
}

impl<'a> Intake<'a> {
    pub fn new(store: &'a Store) -> Self {
        Self { store, shapes: HashMap::new() }
    }

    /// Stores an object. All objects that it refers to must have been added before.
    pub fn add(&mut self, object: &[u8]) -> Result<()> {
        let id = ObjectId::of(object);
        let shape = self.shape_of(object).ok_or_else(|| {
            Error::invalid(format!("object {id:.16} is malformed, or names one that is missing or has changed"))
        })?;
        self.store.put_object(object.into())?;
        self.shapes.insert(id, shape);
        Ok(())
    }

    /// The size of a file or a snapshot if it were written out. Fails unless all of it has been added.
    pub fn size_of(&self, entry: &Entry) -> Result<Bytes> {
        let (_, size) = self.depth_and_size(entry).ok_or_else(|| Error::invalid("it is missing or has changed"))?;
        Ok(Bytes(size))
    }

    /// Returns `None` if the object is malformed, or disagrees with an object that it refers to.
    fn shape_of(&self, object: &[u8]) -> Option<Shape> {
        let (&kind, body) = object.split_first()?;
        match Kind::from_byte(kind)? {
            Kind::Bytes => (body.len() <= MAX_CHUNK).then_some(Shape::Bytes { size: body.len() as u64 }),
            Kind::ChunkList => self.shape_of_chunk_list(body),
            Kind::TreeNode => {
                let node = Node::decode(body)?;
                let shape = if node.level == 0 { self.shape_of_leaf(&node) } else { self.shape_of_inner_node(&node) };
                shape.map(Shape::Node)
            }
        }
    }

    fn shape_of_chunk_list(&self, list: &[u8]) -> Option<Shape> {
        let mut end = 0;
        for (range, id) in chunks_in(list)? {
            match self.shapes.get(&id)? {
                Shape::Bytes { size } if *size == range.end - range.start => end = range.end,
                _ => return None,
            }
        }
        Some(Shape::ChunkList { size: end })
    }

    fn shape_of_leaf(&self, node: &Node) -> Option<NodeShape> {
        let ends = node.items.first().zip(node.items.last());
        let names = ends.map(|((first, _), (last, _))| (first.clone(), last.clone()));
        let mut shape = NodeShape { level: 0, names, depth: 0, size: 0 };
        for (_, entry) in &node.items {
            let (depth, size) = self.depth_and_size(entry)?;
            shape.depth = shape.depth.max(depth);
            shape.size = shape.size.saturating_add(size.saturating_add(MIN_ITEM_BYTES));
        }
        (shape.depth <= MAX_TREE_DEPTH).then_some(shape)
    }

    /// The shape of a node above level 0. Each item must be a node of the next level down, listed under its own last
    /// name, and those nodes must not overlap.
    fn shape_of_inner_node(&self, node: &Node) -> Option<NodeShape> {
        let mut shape = NodeShape { level: node.level, names: None, depth: 0, size: 0 };
        for (name, entry) in &node.items {
            let Shape::Node(below) = self.shapes.get(&entry.id()?)? else { return None };
            let (first, last) = below.names.clone()?;
            if below.level + 1 != node.level || last != *name {
                return None;
            }
            shape.names = match shape.names {
                Some((_, previous)) if previous >= first => return None,
                Some((earliest, _)) => Some((earliest, last)),
                None => Some((first, last)),
            };
            shape.depth = shape.depth.max(below.depth);
            shape.size = shape.size.saturating_add(below.size);
        }
        Some(shape)
    }

    /// An entry's depth of folders and its total size. Returns `None` unless the entry's object has been added, and is
    /// what the entry says.
    fn depth_and_size(&self, entry: &Entry) -> Option<(usize, u64)> {
        let Some(id) = entry.id() else { return Some((0, 0)) };
        match (entry, self.shapes.get(&id)?) {
            (Entry::Dir(_), Shape::Node(node)) => Some((node.depth + 1, node.size)),
            (Entry::File { blob, .. }, Shape::Bytes { size }) if blob.size == *size => Some((0, *size)),
            (Entry::File { blob, .. }, Shape::ChunkList { size }) if blob.size == *size && blob.is_chunked() => {
                Some((0, *size))
            }
            _ => None,
        }
    }
}
