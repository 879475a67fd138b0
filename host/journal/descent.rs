//! What a run that began with another run's files knows of the runs before it.

use serde::{Deserialize, Serialize};

use crate::store::TreeId;

/// The runs that a run descends from. This is a copy, so that it outlasts those runs and travels in a pack.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Descent {
    /// Oldest first. The last is the parent.
    pub ancestors: Vec<Ancestor>,
    /// The files that the oldest ancestor began with.
    pub first_start: TreeId,
    /// All the hints that the ancestors were sent, oldest first.
    pub hints: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Ancestor {
    /// The ancestor's id in the store where it ran.
    pub run: String,
    pub task: String,
    pub start_score: Option<f64>,
    /// The name of the ancestor's snapshot that the next run began with, such as `best` or `2.1`.
    pub from: String,
}
