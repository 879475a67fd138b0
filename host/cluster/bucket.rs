//! Where machines leave bytes for each other: S3 or a shared folder. All is named by its hash, and checked against it.

use std::collections::BTreeMap;
use std::io::Read;
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ObjectStore, ObjectStoreExt, RetryConfig};
use tokio::sync::Semaphore;

use super::root_cause;
use crate::common::{Context, Error, Result};
use crate::store::ObjectId;

const REQUESTS_AT_ONCE: usize = 32;
const LONGEST_REQUEST: Duration = Duration::from_secs(300);
/// Far above the largest object, and the largest output that a policy is likely to allow.
const MAX_BYTES: u64 = 4 << 30;
/// Without one of these, the client would ask a cloud's metadata address unbidden.
const CREDENTIALS: [&str; 5] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
    "AWS_METADATA_ENDPOINT",
];

pub(crate) struct Bucket {
    /// As the user gave it.
    pub(super) address: String,
    store: Box<dyn ObjectStore>,
    requests: Semaphore,
}

#[derive(Clone, Copy)]
pub(super) enum Shelf {
    /// Whatever one of these names was put there before it.
    Objects,
    /// Jobs and replies that are too large for Temporal.
    Messages,
}

pub(super) enum Fault {
    /// Something is missing or corrupt. The side that put it there can mend that.
    Flaw(String),
    Failure(Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Failure(error)
    }
}

impl Shelf {
    fn path(self, id: ObjectId) -> Path {
        match self {
            Self::Objects => format!("objects/{id:.2}/{id}").into(),
            Self::Messages => format!("messages/{id}").into(),
        }
    }
}

/// A shared folder whose server is gone blocks for ever, while the worker's heartbeats go on.
async fn in_time<T>(request: impl Future<Output = object_store::Result<T>>) -> object_store::Result<T> {
    let silent = || object_store::Error::Generic { store: "objects", source: "it does not answer".into() };
    tokio::time::timeout(LONGEST_REQUEST, request).await.unwrap_or_else(|_| Err(silent()))
}

fn s3(url: &str, variables: &BTreeMap<String, String>) -> Result<Box<dyn ObjectStore>> {
    if !CREDENTIALS.iter().any(|name| variables.contains_key(*name)) {
        return Err(Error::invalid("there are no credentials for S3").with_hint(
            "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; for an instance's role, AWS_METADATA_ENDPOINT",
        ));
    }
    crate::model::install_tls_provider();
    let (name, prefix) = url.split_once('/').unwrap_or((url, ""));
    let settings = variables.iter().filter_map(|(name, value)| Some((name.to_lowercase().parse().ok()?, value)));
    let builder = settings.fold(AmazonS3Builder::new(), |builder, (key, value)| builder.with_config(key, value));
    let endpoint = [AmazonS3ConfigKey::S3Endpoint, AmazonS3ConfigKey::Endpoint]
        .iter()
        .find_map(|key| builder.get_config_value(key));
    let builder = builder
        .with_bucket_name(name)
        .with_allow_http(endpoint.is_some_and(|endpoint| endpoint.starts_with("http://")))
        .with_retry(RetryConfig { retry_timeout: Duration::from_secs(60), ..RetryConfig::default() });
    Ok(Box::new(PrefixStore::new(builder.build().or_invalid(|| format!("cannot use s3://{url}"))?, prefix)))
}

impl Bucket {
    /// `variables` are those of the environment that begin with `AWS_`.
    pub fn open(address: &str, variables: &BTreeMap<String, String>) -> Result<Self> {
        let store = match address.split_once("://") {
            Some(("s3", rest)) => s3(rest, variables)?,
            Some((scheme, _)) if scheme != "file" => {
                return Err(Error::invalid(format!("`{scheme}://` is no place for objects"))
                    .with_hint("give s3://BUCKET/PREFIX or a shared folder; name S3's server in AWS_ENDPOINT_URL"));
            }
            _ => {
                let (folder, cannot_use) = (address.trim_start_matches("file://"), || format!("cannot use {address}"));
                std::fs::create_dir_all(folder).or_invalid(cannot_use)?;
                Box::new(LocalFileSystem::new_with_prefix(folder).or_invalid(cannot_use)?)
            }
        };
        Ok(Self { address: address.into(), store, requests: Semaphore::new(REQUESTS_AT_ONCE) })
    }

    /// Finds wrong keys or a wrong name before any work depends on them.
    pub(super) async fn check(&self) -> Result<()> {
        self.put(Shelf::Objects, || Ok([0].into())).await.map(drop)
    }

    pub(super) async fn has(&self, id: ObjectId) -> Result<bool> {
        let _permit = self.requests.acquire().await;
        match in_time(self.store.head(&Shelf::Objects.path(id))).await {
            Err(object_store::Error::NotFound { .. }) => Ok(false),
            found => found.map(|_| true).map_err(|error| self.failure(&error)),
        }
    }

    /// `load` is called only once the request can be made, so that those which wait take no memory.
    pub(super) async fn put(
        &self,
        shelf: Shelf,
        load: impl FnOnce() -> Result<std::sync::Arc<[u8]>>,
    ) -> Result<ObjectId> {
        let _permit = self.requests.acquire().await;
        let bytes = load()?;
        let (id, packed) = (ObjectId::of(&bytes), zstd::bulk::compress(&bytes, 1).or_failed(|| "cannot compress")?);
        in_time(self.store.put(&shelf.path(id), packed.into())).await.map(|_| id).map_err(|error| self.failure(&error))
    }

    pub(super) async fn get(&self, shelf: Shelf, id: ObjectId) -> Result<Vec<u8>, Fault> {
        let (_permit, path) = (self.requests.acquire().await, shelf.path(id));
        let flaw = |what| Fault::Flaw(format!("{path} in {} is {what}", self.address));
        let packed = match in_time(async { self.store.get(&path).await?.bytes().await }).await {
            Err(object_store::Error::NotFound { .. }) => return Err(flaw("missing")),
            packed => packed.map_err(|error| self.failure(&error))?,
        };
        let mut bytes = Vec::new();
        let unpacked = zstd::Decoder::new(&packed[..]).and_then(|it| it.take(MAX_BYTES).read_to_end(&mut bytes));
        if unpacked.is_ok() && ObjectId::of(&bytes) == id { Ok(bytes) } else { Err(flaw("corrupt")) }
    }

    /// One that stays behind only takes room.
    pub(super) async fn discard_message(&self, id: ObjectId) {
        let _ = in_time(self.store.delete(&Shelf::Messages.path(id))).await;
    }

    fn failure(&self, error: &object_store::Error) -> Error {
        let cause = root_cause(error);
        // S3 wraps its reason in XML.
        let reason = cause.split_once("<Message>").and_then(|(_, rest)| rest.split('<').next());
        Error::failed(format!("cannot use {}: {}", self.address, reason.unwrap_or(&cause))).with_hint(
            "check --objects: the folder must be writable, or the bucket exist and the AWS_ variables fit it",
        )
    }
}
