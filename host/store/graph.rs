//! What an object names, whatever its kind.

use super::node::Node;
use super::{Entry, Kind, ObjectId, blob};

/// An object that another names. Only chunk lists and tree nodes name others, so the rest need not be read.
#[derive(Clone, Copy)]
pub(crate) struct Link {
    pub id: ObjectId,
    pub names_others: bool,
}

impl Entry {
    pub(crate) fn id(&self) -> Option<ObjectId> {
        self.link().map(|link| link.id)
    }

    pub(crate) fn link(&self) -> Option<Link> {
        match self {
            Self::File { blob, .. } => Some(Link { id: blob.id, names_others: blob.is_chunked() }),
            Self::Dir(tree) => Some(Link { id: tree.0, names_others: true }),
            Self::Symlink(_) => None,
        }
    }
}

/// Returns nothing if the bytes are no object.
pub(crate) fn links_of(object: &[u8]) -> Option<Vec<Link>> {
    match object.split_first()? {
        (&kind, body) if kind == Kind::Bytes as u8 => (body.len() <= blob::MAX_CHUNK).then(Vec::new),
        (&kind, body) if kind == Kind::ChunkList as u8 => {
            Some(blob::chunks_in(body)?.into_iter().map(|(_, id)| Link { id, names_others: false }).collect())
        }
        (&kind, body) if kind == Kind::TreeNode as u8 => {
            Some(Node::decode(body)?.items.iter().filter_map(|(_, entry)| entry.link()).collect())
        }
        _ => None,
    }
}
