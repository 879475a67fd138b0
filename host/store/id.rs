//! The ids of objects and snapshots, which are hashes of their content.

use std::fmt::{self, Debug, Display};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::common::{Error, Result};

/// The blake3 hash of a stored object.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct ObjectId(pub(super) [u8; 32]);

impl ObjectId {
    #[cfg(any(test, feature = "fuzzing"))]
    pub fn bytes(self) -> [u8; 32] {
        self.0
    }

    pub fn of(object: &[u8]) -> Self {
        Self(blake3::hash(object).into())
    }
}

impl Display for ObjectId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&blake3::Hash::from(self.0).to_hex())
    }
}

impl Debug for ObjectId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, formatter)
    }
}

impl TryFrom<String> for ObjectId {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        match blake3::Hash::from_hex(&text) {
            Ok(hash) => Ok(Self(hash.into())),
            Err(_) => Err(Error::invalid(format!("`{text}` is not 64 hexadecimal digits"))),
        }
    }
}

impl From<ObjectId> for String {
    fn from(id: ObjectId) -> Self {
        id.to_string()
    }
}

/// The id of a snapshot, which is a directory and all that is below it.
///
/// The id is a hash of names, bytes, executable bits and symlink targets, and of nothing else, so equal files have the
/// same id in every store. Modification times and owners are not part of a snapshot.
///
/// `Display`, `FromStr` and serde all use 64 hexadecimal digits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct TreeId(pub(super) ObjectId);

impl Display for TreeId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(&self.0, formatter)
    }
}

impl FromStr for TreeId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        ObjectId::try_from(text.to_owned()).map(Self)
    }
}
