//! What the journal knows of the requests of a run with `--prompt-cap`.

use serde::{Deserialize, Serialize};

use crate::model::Usage;

/// A turn's request, by the agent's own count of tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct CappedRequest {
    pub tokens: u64,
    /// The most tokens that the state record may have after the reply.
    pub record_room: u64,
}

/// The tokens of one request, by the agent's count and by the server's.
#[derive(Clone, Copy)]
pub(crate) struct TokenCounts {
    pub own: u64,
    pub by_server: u64,
}

/// How well the cap has held, over the turns and summaries whose tokens the server has counted.
#[derive(Clone, Copy, Default)]
pub(crate) struct CapTally {
    pub requests: u64,
    pub over_cap: u64,
    pub largest: u64,
}

impl CapTally {
    pub(super) fn note(&mut self, cap: Option<u64>, usage: Usage) {
        if let Some(cap) = cap
            && !usage.estimated
        {
            self.requests += 1;
            self.over_cap += u64::from(usage.input > cap);
            self.largest = self.largest.max(usage.input);
        }
    }
}
