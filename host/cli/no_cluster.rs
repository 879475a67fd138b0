//! Takes the place of `cluster.rs` in a build without the feature `cluster`.

use std::sync::Arc;

use super::args::{CoordinatorArgs, WorkerArgs};
use super::session::Session;
use crate::common::{Error, Result};
use crate::executor::Executor;
use crate::run::Cluster;
use crate::store::Store;

fn unsupported() -> Error {
    Error::invalid("this forkflush was built without support for a cluster")
        .with_hint("install it again with `--features cluster`")
}

pub(super) fn open(args: &CoordinatorArgs, _: &Store, _: &Executor) -> Result<Option<Arc<Cluster>>> {
    if args.connection.cluster.is_some() { Err(unsupported()) } else { Ok(None) }
}

pub(super) fn worker(_: &Session, _: &WorkerArgs) -> Result<()> {
    Err(unsupported())
}
