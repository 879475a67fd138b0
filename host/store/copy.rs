//! Copies snapshots and files out of a store.

use std::collections::HashSet;
use std::sync::Arc;

use super::graph::links_of;
use super::{ObjectId, Store, TreeId};
use crate::common::Result;

impl Store {
    /// Copies a snapshot from `source` into this store.
    pub(crate) fn copy_from(&self, source: &Store, snapshot: TreeId) -> Result<()> {
        source.for_each_object(snapshot.0, &mut HashSet::new(), &mut |object| self.put_object(object).map(drop))
    }

    /// Passes the object `id` and all objects below it to `visit`, each after the objects that it refers to. Ids in
    /// `seen` are skipped, and visited ids are added to `seen`.
    pub(crate) fn for_each_object(
        &self,
        id: ObjectId,
        seen: &mut HashSet<ObjectId>,
        visit: &mut dyn FnMut(Arc<[u8]>) -> Result<()>,
    ) -> Result<()> {
        if !seen.insert(id) {
            return Ok(());
        }
        let object = self.object(id)?;
        for link in links_of(&object).ok_or_else(|| self.damaged(id))? {
            self.for_each_object(link.id, seen, visit)?;
        }
        visit(object)
    }
}
