//! The versions that, together with a request, decide the request's result.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::sandbox;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Versions {
    pub forkflush: String,
    pub sandbox: u32,
    pub architecture: String,
    /// The hash of each runtime that is offered, by its name.
    pub runtimes: BTreeMap<String, String>,
}

impl Versions {
    pub(super) fn current(runtimes: BTreeMap<String, String>) -> Self {
        let forkflush = env!("CARGO_PKG_VERSION").into();
        let architecture = std::env::consts::ARCH.into();
        Self { forkflush, sandbox: sandbox::VERSION, architecture, runtimes }
    }

    /// Describes in words what `self` has wherever `other` has something else.
    pub fn differences_from(&self, other: &Self) -> Vec<String> {
        let mut differences = Vec::new();
        if self.forkflush != other.forkflush {
            differences.push(format!("forkflush {}", self.forkflush));
        }
        if self.sandbox != other.sandbox {
            differences.push(format!("version {} of the sandbox", self.sandbox));
        }
        if self.architecture != other.architecture {
            differences.push(format!("a CPU of the kind {}", self.architecture));
        }
        for name in BTreeSet::from_iter(self.runtimes.keys().chain(other.runtimes.keys())) {
            match (self.runtimes.get(name), other.runtimes.get(name)) {
                (own_hash, other_hash) if own_hash == other_hash => {}
                (Some(_), Some(_)) => differences.push(format!("another build of {name}")),
                (Some(_), None) => differences.push(format!("the runtime {name}")),
                (None, _) => differences.push(format!("no runtime {name}")),
            }
        }
        differences
    }
}
