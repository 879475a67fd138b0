//! The trait [`Execute`], through which tasks and agents run requests, and the parts of an [`Executor`] that only they
//! and the commands need.

use super::{Execution, Executor, Request, Versions, retry_machine_faults};
use crate::common::{Cancel, Result};
use crate::runtimes::Runtimes;

/// The result of two requests whose outputs were each other's inputs.
pub(crate) struct Dialogue {
    pub sides: [Execution; 2],
    /// The index of the side that ended first. There is none after a deadlock.
    pub first_to_end: Option<usize>,
}

/// Runs requests, on this machine or on a cluster.
pub(crate) trait Execute: Sync {
    fn execute(&self, request: &Request) -> Result<Execution>;

    /// Runs two requests in turns, as one job. The first begins.
    fn converse(&self, requests: [&Request; 2]) -> Result<Dialogue>;

    /// Names the sandbox's version, the architecture and the runtimes. Together with a request, these decide the
    /// request's result.
    fn identity(&self) -> String;

    /// Whether a stored result may stand for running a request again.
    fn reuses_results(&self) -> bool;

    /// A line for each runtime, which tells an agent how to use it.
    fn runtime_help(&self) -> Vec<String>;

    fn has_runtime(&self, name: &str) -> bool;

    /// How many requests are worth making at once.
    fn jobs(&self) -> usize;

    /// The token that stops this executor's requests.
    fn cancel_token(&self) -> Cancel;
}

impl Execute for Executor {
    fn execute(&self, request: &Request) -> Result<Execution> {
        self.run_with_retries(request)
    }

    fn converse(&self, requests: [&Request; 2]) -> Result<Dialogue> {
        retry_machine_faults(|| self.run_dialogue(requests))
    }

    fn identity(&self) -> String {
        self.fingerprint()
    }

    fn reuses_results(&self) -> bool {
        self.reuses_results
    }

    fn runtime_help(&self) -> Vec<String> {
        self.runtimes.runtime_help()
    }

    fn has_runtime(&self, name: &str) -> bool {
        self.runtimes.offers(name)
    }

    fn jobs(&self) -> usize {
        self.slots.count()
    }

    fn cancel_token(&self) -> Cancel {
        self.cancel.clone()
    }
}

impl Executor {
    fn run_dialogue(&self, [first, second]: [&Request; 2]) -> Result<Dialogue> {
        self.as_one_job(|| {
            let (first_setup, first_launch, first_pending) = self.prepare(first)?;
            let (second_setup, second_launch, second_pending) = self.prepare(second)?;
            let ended = self.sandbox.converse([(first_setup, first_launch), (second_setup, second_launch)])?;
            let [first, second] = ended.sides;
            Ok(Dialogue {
                sides: [first_pending.store(first)?, second_pending.store(second)?],
                first_to_end: ended.first_to_end,
            })
        })
    }

    pub(crate) fn ignoring_cached_results(self) -> Self {
        Self { reuses_results: false, ..self }
    }

    pub(crate) fn versions(&self) -> Versions {
        Versions::current(self.runtimes.hashes())
    }

    pub(crate) fn runtimes(&self) -> &Runtimes {
        &self.runtimes
    }
}
