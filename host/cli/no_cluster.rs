//! What takes the place of `cluster.rs` in a build without that feature.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::args::{CoordinatorArgs, WorkerArgs};
use super::session::Session;
use crate::common::{Cancel, Error, Result};
use crate::executor::{Execute, Executor};
use crate::store::Store;

/// There is never one.
pub(super) enum Cluster {}

pub(super) struct Remote(Arc<Cluster>);

impl Remote {
    pub fn new(cluster: Arc<Cluster>, _: Executor, _: Cancel) -> Self {
        Self(cluster)
    }

    pub fn check(&self) -> Result<()> {
        match *self.0 {}
    }

    pub fn take_tally(&self) -> BTreeMap<String, u64> {
        match *self.0 {}
    }

    pub fn executor(&self) -> &dyn Execute {
        match *self.0 {}
    }
}

fn absent() -> Error {
    Error::invalid("this forkflush was built without support for a cluster")
        .with_hint("install it again with `--features cluster`")
}

pub(super) fn open(args: &CoordinatorArgs, _: &Store, _: &Executor) -> Result<Option<Arc<Cluster>>> {
    args.connection.cluster.as_ref().map_or(Ok(None), |_| Err(absent()))
}

pub(super) fn worker(_: &Session, _: &WorkerArgs) -> Result<()> {
    Err(absent())
}
