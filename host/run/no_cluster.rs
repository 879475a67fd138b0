//! Stand-ins for the cluster's types, in a build without the feature `cluster`.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::common::{Cancel, Result};
use crate::executor::{Execute, Executor};

/// A type without values, so that a `Remote` can never be made.
pub(crate) enum Cluster {}

pub(crate) struct Remote(Arc<Cluster>);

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
