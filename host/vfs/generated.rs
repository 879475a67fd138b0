//! Read-only directories whose entries are made on first use, so that they do not slow an execution's start.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Body, Content, Device};

/// Executable files: the text of each, by its name.
pub(crate) type Scripts = Arc<BTreeMap<Arc<str>, String>>;

#[derive(Clone)]
pub(crate) enum Generated {
    Scripts(Scripts),
    /// Each number names a descriptor, as in `/dev/fd`.
    Descriptors,
}

/// Bounds how many entries a guest can make the host keep.
const MAX_DESCRIPTOR: u32 = 4096;

impl Generated {
    /// The names that a listing always has.
    pub(super) fn names(&self) -> Vec<Arc<str>> {
        match self {
            Self::Scripts(scripts) => scripts.keys().cloned().collect(),
            Self::Descriptors => ["0", "1", "2"].map(Arc::from).into(),
        }
    }

    /// The file or device that has this name, if there is one.
    pub(super) fn make(&self, name: &str) -> Option<Body> {
        match self {
            Self::Scripts(scripts) => {
                Some(Body::File { content: Content::from_bytes(scripts.get(name)?.as_bytes()), executable: true })
            }
            Self::Descriptors => {
                let number: u32 = name.parse().ok()?;
                let is_valid = number < MAX_DESCRIPTOR && number.to_string() == name;
                is_valid.then_some(Body::Device(Device::Descriptor(number)))
            }
        }
    }
}
