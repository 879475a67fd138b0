//! Copies a snapshot from one store to another.

use std::collections::HashSet;

use super::graph::links_of;
use super::{ObjectId, Store, TreeId};
use crate::common::Result;

impl Store {
    pub(crate) fn copy_from(&self, source: &Store, snapshot: TreeId) -> Result<()> {
        self.copy_object(source, snapshot.0, &mut HashSet::new())
    }

    fn copy_object(&self, source: &Store, id: ObjectId, copied: &mut HashSet<ObjectId>) -> Result<()> {
        if !copied.insert(id) {
            return Ok(());
        }
        let object = source.object(id)?;
        for link in links_of(&object).ok_or_else(|| source.damaged(id))? {
            self.copy_object(source, link.id, copied)?;
        }
        self.put_object(object).map(drop)
    }
}
