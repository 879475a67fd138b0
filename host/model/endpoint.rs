//! Where a model is served, and the key to it.

use reqwest::Url;

use super::ModelSpec;
use super::wire::Wire;
use crate::common::{Error, Result};

/// For a server of the user's own choosing.
const OWN_SERVER_KEY: &str = "FORKFLUSH_API_KEY";

pub(super) struct Endpoint {
    /// It ends in a slash.
    pub root: Url,
    pub wire: Wire,
    pub key: Option<String>,
    pub key_variable: &'static str,
}

impl Endpoint {
    /// `variable` reads the environment.
    pub fn new(spec: &ModelSpec, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let (provider, _) = spec.provider();
        let has_own_key = spec.base_url.is_some() && variable(OWN_SERVER_KEY).is_some();
        let key_variable = provider.key_variable.filter(|_| !has_own_key).unwrap_or(OWN_SERVER_KEY);
        let key = variable(key_variable).map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
        if key.is_none() && provider.key_variable.is_some() && spec.base_url.is_none() {
            return Err(Error::invalid(format!("{} needs a key", spec.name)).with_hint(format!("set {key_variable}")));
        }
        if key.as_ref().is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err(Error::invalid(format!("{key_variable} holds a character that no key has")));
        }
        let root = parse_root(spec.base_url.as_deref().unwrap_or(provider.root))?;
        let is_native_ollama = provider.prefix == "ollama" && !root.path().ends_with("/v1/");
        Ok(Self { root, wire: if is_native_ollama { Wire::Ollama } else { provider.wire }, key, key_variable })
    }

    pub fn is_loopback(&self) -> bool {
        matches!(self.root.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
    }

    /// Servers quote a wrong key in their errors.
    pub fn without_key(&self, text: &str) -> String {
        // A placeholder such as `x` is no secret, and replacing it would garble replies.
        const SHORTEST_SECRET: usize = 8;
        let secret = self.key.as_ref().filter(|key| key.len() >= SHORTEST_SECRET);
        secret.map_or_else(|| text.into(), |key| text.replace(key, "[key]"))
    }
}

pub(super) fn parse_root(text: &str) -> Result<Url> {
    let root = text.trim().trim_end_matches('/').trim_end_matches("/chat/completions");
    match Url::parse(&format!("{root}/")).ok().filter(|url| matches!(url.scheme(), "http" | "https")) {
        Some(url) if url.query().is_none() && !url.authority().contains('@') => Ok(url),
        Some(_) => Err(Error::invalid("--base-url is journalled, so it may hold neither a password nor a query")
            .with_hint(format!("put the key in {OWN_SERVER_KEY}"))),
        None => {
            Err(Error::invalid("--base-url is not an HTTP address").with_hint("write it like http://localhost:8080/v1"))
        }
    }
}
