//! Opens a store for the Python package, in the same way as a command does.

use std::path::Path;

use super::args::Global;
use super::session::Session;
use crate::common::Result;
use crate::executor::Executor;
use crate::store::Store;

/// Opens a store and its executor as a command does: with the same cache folder, and the same notes on slow work.
pub(crate) fn open(store: &Path) -> Result<(Store, Executor)> {
    let session = Session::new(Global { store: store.into(), jobs: None });
    let store = session.store()?;
    let executor = session.executor(&store)?;
    Ok((store, executor))
}
