//! Moves snapshots between a store and the bucket: only the objects that the other side lacks.

use futures::future::LocalBoxFuture;
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use quick_cache::sync::Cache;

use super::bucket::{Bucket, Folder, TransferError};
use crate::common::Error;
use crate::store::{Link, ObjectId, Store, links_of};

const BRANCHES_AT_ONCE: usize = 16;
const REMEMBERED_OBJECTS: usize = 1 << 16;

pub(super) struct Transfer {
    store: Store,
    pub bucket: Bucket,
    /// The objects that both the store and the bucket have. Tasks that need the same object at once wait here for the
    /// first.
    shared: Cache<ObjectId, ()>,
}

async fn for_each_link<'a>(
    links: Vec<Link>,
    work: impl Fn(Link) -> LocalBoxFuture<'a, Result<(), TransferError>>,
) -> Result<(), TransferError> {
    stream::iter(links).map(Ok).try_for_each_concurrent(BRANCHES_AT_ONCE, work).await
}

impl Transfer {
    pub fn new(store: &Store, bucket: Bucket) -> Self {
        Self { store: store.clone(), bucket, shared: Cache::new(REMEMBERED_OBJECTS) }
    }

    /// Uploads these objects, and all that they refer to, unless the bucket has them.
    ///
    /// After a bad object, nothing is taken on trust: every object is read back, and replaced if it is not right.
    pub async fn push(&self, roots: Vec<Link>, after_bad_object: bool) -> Result<(), TransferError> {
        let checked = after_bad_object.then(|| Cache::new(REMEMBERED_OBJECTS));
        for_each_link(roots, |link| self.push_one(link, checked.as_ref())).await
    }

    /// Uploads one object, after the objects that it refers to. With `checked`, the bucket's copy is read back first,
    /// and `checked` holds the objects for which that has been done.
    fn push_one<'a>(
        &'a self,
        link: Link,
        checked: Option<&'a Cache<ObjectId, ()>>,
    ) -> LocalBoxFuture<'a, Result<(), TransferError>> {
        let push = async move {
            let id = link.id;
            if checked.is_none()
                && (self.store.cached_result(&self.in_bucket_key(id))?.is_some() || self.bucket.has(id).await?)
            {
                return Ok(());
            }
            if link.has_links {
                for_each_link(self.links_of(id, &self.store.object(id)?)?, |link| self.push_one(link, checked)).await?;
            }
            if checked.is_none() || self.bucket.get(Folder::Objects, id).await.is_err() {
                self.bucket.put(Folder::Objects, || self.store.object(id)).await?;
            }
            self.remember_in_bucket(id);
            Ok(())
        };
        async move { checked.unwrap_or(&self.shared).get_or_insert_async(&link.id, push).await }.boxed_local()
    }

    /// Downloads these objects, and all that they refer to, unless the store has them.
    pub async fn pull(&self, mut links: Vec<Link>) -> Result<(), TransferError> {
        links.retain(|link| !self.shared.contains_key(&link.id));
        if links.is_empty() {
            return Ok(());
        }
        let mut is_stored = self.store.hold_each(links.iter().map(|link| link.id))?.into_iter();
        links.retain(|link| {
            let is_stored = is_stored.next() == Some(true);
            if is_stored {
                self.shared.insert(link.id, ());
            }
            !is_stored
        });
        for_each_link(links, |link| self.pull_one(link.id)).await
    }

    fn pull_one(&self, id: ObjectId) -> LocalBoxFuture<'_, Result<(), TransferError>> {
        let pull = async move {
            let object = self.bucket.get(Folder::Objects, id).await?;
            self.pull(self.links_of(id, &object)?).await?;
            self.store.put_object(object.into())?;
            self.remember_in_bucket(id);
            Ok(())
        };
        async move { self.shared.get_or_insert_async(&id, pull).await }.boxed_local()
    }

    fn links_of(&self, id: ObjectId, object: &[u8]) -> Result<Vec<Link>, Error> {
        links_of(object).ok_or_else(|| Error::failed(format!("{id} is no object that this version can read")))
    }

    /// Records in the store that the bucket has this object, so that a later process need not ask about each neighbour
    /// of an edited file. If the bucket has been emptied since, the other side reports a bad object.
    fn remember_in_bucket(&self, id: ObjectId) {
        self.store.cache_result(self.in_bucket_key(id), Vec::new());
    }

    fn in_bucket_key(&self, id: ObjectId) -> [u8; 32] {
        blake3::hash(format!("{id} is in {}", self.bucket.address).as_bytes()).into()
    }
}
