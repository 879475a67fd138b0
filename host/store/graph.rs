//! The references from one object to others, whatever the object's kind.

use super::node::Node;
use super::{Entry, Kind, ObjectId, blob};

/// A reference to an object.
#[derive(Clone, Copy)]
pub(crate) struct Link {
    pub id: ObjectId,
    /// Whether the object has references of its own. Only chunk lists and tree nodes do, so a walk need not read the
    /// rest.
    pub has_links: bool,
}

impl Entry {
    #[cfg(feature = "cli")]
    pub(crate) fn id(&self) -> Option<ObjectId> {
        self.link().map(|link| link.id)
    }

    /// The object that the entry refers to. A symlink has none, since its target is stored in the entry.
    pub(crate) fn link(&self) -> Option<Link> {
        match self {
            Self::File { blob, .. } => Some(Link { id: blob.id, has_links: blob.is_chunked() }),
            Self::Dir(tree) => Some(Link { id: tree.0, has_links: true }),
            Self::Symlink(_) => None,
        }
    }
}

/// The references in an encoded object. Returns `None` if the object is malformed.
pub(crate) fn links_of(object: &[u8]) -> Option<Vec<Link>> {
    let (&kind, body) = object.split_first()?;
    match Kind::from_byte(kind)? {
        Kind::Bytes => (body.len() <= blob::MAX_CHUNK).then(Vec::new),
        Kind::ChunkList => {
            let chunks = blob::chunks_in(body)?;
            Some(chunks.into_iter().map(|(_, id)| Link { id, has_links: false }).collect())
        }
        Kind::TreeNode => {
            let node = Node::decode(body)?;
            Some(node.items.iter().filter_map(|(_, entry)| entry.link()).collect())
        }
    }
}
