//! What keeps a task's hidden generated cases from whoever knows its generator.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::TaskSource;
use crate::common::Result;
use crate::store::Store;

/// The word that, in place of a secret, gives the cases that anyone can make.
const NO_SECRET: &str = "none";

/// One task's secret. The store's own secret cannot be worked out from it, so a run can be handed to others.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Secret(String);

impl Secret {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Secret(..)")
    }
}

impl TaskSource {
    /// Gives a task that has a generator its secret, which is derived from `given` or else from the store's secret.
    pub fn with_secret(self, store: &Store, given: Option<&str>) -> Result<Self> {
        let manifest = self.manifest(store)?;
        if manifest.cases.generator.is_none() {
            return Ok(self);
        }
        let root = match given.map(str::trim).filter(|given| !given.is_empty()) {
            Some(given) => given.to_owned(),
            None => store.secret()?,
        };
        if root.eq_ignore_ascii_case(NO_SECRET) {
            return Ok(Self { secret: None, ..self });
        }
        // Only the name counts, so that editing a task does not change its cases.
        let key = blake3::derive_key("forkflush: the secret of a task", root.as_bytes());
        let secret = Secret(blake3::keyed_hash(&key, manifest.name.as_bytes()).to_hex().to_string());
        Ok(Self { secret: Some(secret), ..self })
    }
}
