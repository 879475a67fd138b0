//! Where a model is served, and the key to it.

use std::sync::Arc;

use reqwest::Url;

use super::ModelSpec;
use super::base_url::{self, OWN_SERVER_KEY};
use super::provider::Wire;
use crate::common::{Error, Result};

const OLLAMA_PORT: u16 = 11434;

/// Looks up a variable such as `OPENAI_API_KEY`.
pub(crate) type VariableLookup = Arc<dyn Fn(&str) -> Option<String> + Send + Sync>;

pub(super) struct Endpoint {
    /// The address that the API's paths are added to. It ends in a slash.
    pub root: Url,
    pub wire: Wire,
    pub key: Option<String>,
    /// The variable that the key is read from.
    pub key_variable: &'static str,
    /// Whether the server seems to be Ollama, by the model's name or by the port.
    pub is_ollama: bool,
}

impl Endpoint {
    /// Works out a model's address, and looks up its key with `variable`.
    pub fn new(spec: &ModelSpec, variable: &dyn Fn(&str) -> Option<String>) -> Result<Self> {
        if spec.is_received {
            return Err(spec.refusal_as_received());
        }
        let provider = spec.provider();
        let has_own_key = spec.base_url.is_some() && variable(OWN_SERVER_KEY).is_some();
        let key_variable = match provider.key_variable {
            Some(of_provider) if !has_own_key => of_provider,
            _ => OWN_SERVER_KEY,
        };
        let key = variable(key_variable).map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
        if key.is_none() && provider.is_hosted() && spec.base_url.is_none() {
            return Err(Error::invalid(format!("{} needs a key", spec.name)).with_hint(format!("set {key_variable}")));
        }
        if key.as_ref().is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err(Error::invalid(format!("{key_variable} holds a character that no key has")));
        }
        let root = base_url::parse(spec.base_url.as_deref().unwrap_or(provider.root))?;
        let is_native_ollama = provider.prefix == "ollama" && !root.path().ends_with("/v1/");
        let wire = if is_native_ollama { Wire::Ollama } else { provider.wire };
        let is_ollama = provider.prefix == "ollama" || root.port() == Some(OLLAMA_PORT);
        Ok(Self { root, wire, key, key_variable, is_ollama })
    }

    pub fn is_loopback(&self) -> bool {
        matches!(self.root.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
    }

    /// Hides the key in the text of an error, since servers quote a key that they refuse.
    pub fn error_without_key(&self, text: &str) -> String {
        // Hiding a placeholder such as `x` would garble the message.
        self.without_key(text, 4)
    }

    /// Hides the key in a reply, but only a key that is too long to be there by chance.
    pub fn reply_without_key(&self, text: &str) -> String {
        // Local servers are given keys such as `lm-studio` or `password`, which a program's source may well hold.
        self.without_key(text, 24)
    }

    fn without_key(&self, text: &str, shortest_key: usize) -> String {
        match &self.key {
            Some(key) if key.len() >= shortest_key => text.replace(key, "[key]"),
            _ => text.into(),
        }
    }
}

impl ModelSpec {
    /// Says where the key that the model's server has accepted came from.
    pub fn describe_key(&self, variables: &dyn Fn(&str) -> Option<String>) -> Result<String> {
        let endpoint = Endpoint::new(self, variables)?;
        Ok(match endpoint.key {
            Some(_) => format!("{} accepts the key in {}", endpoint.root, endpoint.key_variable),
            None => format!("{} needs none", endpoint.root),
        })
    }
}
