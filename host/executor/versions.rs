//! What, beside a request, decides its result.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::sandbox;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Versions {
    pub forkflush: String,
    pub sandbox: u32,
    pub architecture: String,
    /// The hash of each one that is offered.
    pub runtimes: BTreeMap<String, String>,
}

impl Versions {
    pub(super) fn current(runtimes: BTreeMap<String, String>) -> Self {
        let (forkflush, architecture) = (env!("CARGO_PKG_VERSION").into(), std::env::consts::ARCH.into());
        Self { forkflush, sandbox: sandbox::VERSION, architecture, runtimes }
    }

    /// What these had, in words, wherever `other` has something else.
    pub fn unlike(&self, other: &Self) -> Vec<String> {
        let differences = [
            (self.forkflush != other.forkflush).then(|| format!("forkflush {}", self.forkflush)),
            (self.sandbox != other.sandbox).then(|| format!("version {} of the sandbox", self.sandbox)),
            (self.architecture != other.architecture).then(|| format!("a CPU of the kind {}", self.architecture)),
        ];
        let names = BTreeSet::from_iter(self.runtimes.keys().chain(other.runtimes.keys()));
        let runtimes = names.into_iter().filter_map(|name| match (self.runtimes.get(name), other.runtimes.get(name)) {
            (own, other) if own == other => None,
            (Some(_), Some(_)) => Some(format!("another build of {name}")),
            (Some(_), None) => Some(format!("the runtime {name}")),
            (None, _) => Some(format!("no runtime {name}")),
        });
        differences.into_iter().flatten().chain(runtimes).collect()
    }
}
