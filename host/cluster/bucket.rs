//! The bucket, in which machines leave bytes for each other: S3 or a shared folder.
//!
//! Everything in the bucket is named by its hash, and is checked against that hash when it is read.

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
/// The variables that give credentials. Without one of them, the client would ask a cloud's metadata address although
/// the user never named it.
const CREDENTIALS: [&str; 5] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
    "AWS_METADATA_ENDPOINT",
];

pub(crate) struct Bucket {
    /// The bucket's URL or path, as the user gave it.
    pub(super) address: String,
    store: Box<dyn ObjectStore>,
    requests: Semaphore,
}

/// The two folders of a bucket.
#[derive(Clone, Copy)]
pub(super) enum Folder {
    /// The store's objects. An object is put here only after all the objects that it refers to.
    Objects,
    /// Jobs and replies that are too large for Temporal.
    Messages,
}

/// Why objects or messages could not be moved between machines.
#[derive(Debug, thiserror::Error)]
pub(super) enum TransferError {
    /// Something in the bucket is missing or corrupt. The side that put it there can repair that by sending it again.
    #[error("{0}")]
    BadObject(String),
    #[error(transparent)]
    Other(#[from] Error),
}

impl Folder {
    fn path(self, id: ObjectId) -> Path {
        match self {
            Self::Objects => format!("objects/{id:.2}/{id}").into(),
            Self::Messages => format!("messages/{id}").into(),
        }
    }
}

/// Puts a time limit on a request. A shared folder whose server is gone would block for ever, while the worker's
/// heartbeats continue.
async fn with_timeout<T>(request: impl Future<Output = object_store::Result<T>>) -> object_store::Result<T> {
    let silent = || object_store::Error::Generic { store: "objects", source: "it does not answer".into() };
    tokio::time::timeout(LONGEST_REQUEST, request).await.unwrap_or_else(|_| Err(silent()))
}

fn open_s3(url: &str, variables: &BTreeMap<String, String>) -> Result<Box<dyn ObjectStore>> {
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
    /// Opens an `s3://` URL or a folder. `variables` are the environment's variables that begin with `AWS_`.
    pub fn open(address: &str, variables: &BTreeMap<String, String>) -> Result<Self> {
        let store = match address.split_once("://") {
            Some(("s3", rest)) => open_s3(rest, variables)?,
            Some((scheme, _)) if scheme != "file" => {
                return Err(Error::invalid(format!("`{scheme}://` is no place for objects"))
                    .with_hint("give s3://BUCKET/PREFIX or a shared folder; name S3's server in AWS_ENDPOINT_URL"));
            }
            _ => {
                let folder = address.trim_start_matches("file://");
                let cannot_use = || format!("cannot use {address}");
                std::fs::create_dir_all(folder).or_invalid(cannot_use)?;
                Box::new(LocalFileSystem::new_with_prefix(folder).or_invalid(cannot_use)?)
            }
        };
        Ok(Self { address: address.into(), store, requests: Semaphore::new(REQUESTS_AT_ONCE) })
    }

    /// Finds wrong keys or a wrong name before any work depends on them.
    pub(super) async fn check(&self) -> Result<()> {
        self.put(Folder::Objects, || Ok([0].into())).await.map(drop)
    }

    pub(super) async fn has(&self, id: ObjectId) -> Result<bool> {
        let _permit = self.requests.acquire().await;
        match with_timeout(self.store.head(&Folder::Objects.path(id))).await {
            Err(object_store::Error::NotFound { .. }) => Ok(false),
            found => found.map(|_| true).map_err(|error| self.failure(&error)),
        }
    }

    /// Stores bytes, and returns their id. `load` is called only once the request can be made, so that waiting requests
    /// take no memory.
    pub(super) async fn put(
        &self,
        folder: Folder,
        load: impl FnOnce() -> Result<std::sync::Arc<[u8]>>,
    ) -> Result<ObjectId> {
        let _permit = self.requests.acquire().await;
        let bytes = load()?;
        let id = ObjectId::of(&bytes);
        let packed = zstd::bulk::compress(&bytes, 1).or_failed(|| "cannot compress")?;
        with_timeout(self.store.put(&folder.path(id), packed.into())).await.map_err(|error| self.failure(&error))?;
        Ok(id)
    }

    pub(super) async fn get(&self, folder: Folder, id: ObjectId) -> Result<Vec<u8>, TransferError> {
        let _permit = self.requests.acquire().await;
        let path = folder.path(id);
        let bad_object = |what| TransferError::BadObject(format!("{path} in {} is {what}", self.address));
        let packed = match with_timeout(async { self.store.get(&path).await?.bytes().await }).await {
            Err(object_store::Error::NotFound { .. }) => return Err(bad_object("missing")),
            packed => packed.map_err(|error| self.failure(&error))?,
        };
        let mut bytes = Vec::new();
        let unpacked =
            zstd::Decoder::new(&packed[..]).and_then(|decoder| decoder.take(MAX_BYTES).read_to_end(&mut bytes));
        if unpacked.is_ok() && ObjectId::of(&bytes) == id { Ok(bytes) } else { Err(bad_object("corrupt")) }
    }

    /// Deletes a message. A failure is ignored, since a message that stays behind only takes room.
    pub(super) async fn discard_message(&self, id: ObjectId) {
        let _ = with_timeout(self.store.delete(&Folder::Messages.path(id))).await;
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
