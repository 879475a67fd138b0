//! Downloads an npm package or a crate on a machine without npm or cargo. The caller checks the hash.

use std::error::Error as _;
use std::fs;
use std::time::Duration;

use reqwest::{Certificate, Client, NoProxy, Proxy, Url};
use serde::Deserialize;

use super::mirror::Mirror;
use crate::common::{Cancel, Context, Error, Result, install_tls_provider};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);
const CANCEL_INTERVAL: Duration = Duration::from_millis(20);
const MAX_BYTES: usize = 1 << 30;

/// The `config.json` of a crate index.
#[derive(Deserialize)]
struct IndexConfig {
    /// Where archives are, perhaps with markers such as `{crate}`.
    dl: String,
}

pub(super) fn npm_package(name: &str, version: &str, cancel: &Cancel) -> Result<Vec<u8>> {
    let mirror = Mirror::of_npm(name);
    let unscoped = name.rsplit('/').next().unwrap_or(name);
    get(&mirror, &format!("{}/{name}/-/{unscoped}-{version}.tgz", mirror.address), cancel)
}

pub(super) fn crate_archive(name: &str, version: &str, sha256: &str, cancel: &Cancel) -> Result<Vec<u8>> {
    let mirror = Mirror::of_cargo()?;
    let config = get(&mirror, &format!("{}/config.json", mirror.address), cancel)?;
    let config: IndexConfig = serde_json::from_slice(&config).or_failed(|| "cannot read the index's config.json")?;
    get(&mirror, &crate_address(&config.dl, name, version, sha256), cancel)
}

/// The name is ASCII and not empty.
fn crate_address(template: &str, name: &str, version: &str, sha256: &str) -> String {
    if !template.contains('{') {
        return format!("{}/{name}/{version}/download", template.trim_end_matches('/'));
    }
    let prefix = match name.len() {
        1 | 2 => name.len().to_string(),
        3 => format!("3/{}", &name[..1]),
        _ => format!("{}/{}", &name[..2], &name[2..4]),
    };
    template
        .replace("{crate}", name)
        .replace("{version}", version)
        .replace("{prefix}", &prefix)
        .replace("{lowerprefix}", &prefix.to_lowercase())
        .replace("{sha256-checksum}", sha256)
}

fn get(mirror: &Mirror, address: &str, cancel: &Cancel) -> Result<Vec<u8>> {
    let url = Url::parse(address).or_failed(|| "the registry's address is not valid")?;
    // This leaves out any password in the address.
    let shown = format!("{}{}", url.origin().ascii_serialization(), url.path());
    let client = client(mirror, &url)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.or_failed(|| "cannot start the HTTP client")?;
    let body = runtime.block_on(async {
        tokio::select! {
            body = read_body(&client, url) => body.or_failed(|| format!("cannot download {shown}")),
            error = cancellation(cancel) => Err(error),
        }
    });
    // A lookup of a name may still be under way.
    runtime.shutdown_background();
    body
}

fn client(mirror: &Mirror, url: &Url) -> Result<Client> {
    install_tls_provider();
    let mut builder = Client::builder()
        .user_agent(concat!("forkflush/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(CONNECT_TIMEOUT)
        .read_timeout(IDLE_TIMEOUT);
    if let Some(address) = &mirror.proxy {
        let proxy = Proxy::all(address).map_err(described).or_failed(|| "the proxy's address is not valid")?;
        builder = builder.proxy(proxy.no_proxy(NoProxy::from_env()));
    }
    if let Some(file) = &mirror.ca_file {
        let cannot_read = || format!("cannot read the certificates in {}", file.display());
        let certificates = Certificate::from_pem_bundle(&fs::read(file).or_failed(cannot_read)?);
        builder = builder.tls_certs_only(certificates.or_failed(cannot_read)?);
    }
    builder.build().map_err(described).or_failed(|| format!("cannot start a client for {}", url.scheme()))
}

async fn read_body(client: &Client, url: Url) -> Result<Vec<u8>, String> {
    let mut response = client.get(url).send().await.map_err(described)?;
    if !response.status().is_success() {
        return Err(format!("the server answered {}", response.status()));
    }
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(described)? {
        body.extend_from_slice(&chunk);
        if body.len() > MAX_BYTES {
            return Err("it is larger than 1 GiB".into());
        }
    }
    Ok(body)
}

async fn cancellation(cancel: &Cancel) -> Error {
    loop {
        if let Err(error) = cancel.check() {
            return error;
        }
        tokio::time::sleep(CANCEL_INTERVAL).await;
    }
}

/// The innermost cause, which is the one that says what to mend.
fn described(error: reqwest::Error) -> String {
    let innermost = std::iter::successors(error.source(), |cause| (*cause).source()).last().map(ToString::to_string);
    innermost.unwrap_or_else(|| error.without_url().to_string())
}
