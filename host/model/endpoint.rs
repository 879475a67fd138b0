//! From a model's name to where it is served.

use serde::{Deserialize, Serialize};
use ureq::http::Uri;

use crate::common::{Error, Result};

/// For a server of the user's own choosing, which is never sent a provider's key.
const OWN_SERVER_KEY: &str = "FORKFLUSH_API_KEY";

/// A provider's prefix, the root of its Chat Completions interface, and the variable that holds its key.
const PROVIDERS: [(&str, &str, Option<&str>); 5] = [
    ("openai", "https://api.openai.com/v1", Some("OPENAI_API_KEY")),
    ("anthropic", "https://api.anthropic.com/v1", Some("ANTHROPIC_API_KEY")),
    ("gemini", "https://generativelanguage.googleapis.com/v1beta/openai", Some("GEMINI_API_KEY")),
    ("openrouter", "https://openrouter.ai/api/v1", Some("OPENROUTER_API_KEY")),
    ("ollama", "http://localhost:11434/v1", None),
];

/// A model as the user named it. It holds no secret, so it is journalled.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct ModelSpec {
    pub name: String,
    pub base_url: Option<String>,
    pub max_output_tokens: u64,
}

pub(crate) struct Endpoint {
    pub(super) url: String,
    pub(super) model: String,
    pub(super) key: Option<String>,
    pub(super) key_variable: &'static str,
    pub(super) is_openai: bool,
    pub(super) max_output_tokens: u64,
}

impl Endpoint {
    /// `variable` reads the environment.
    pub fn new(spec: &ModelSpec, variable: impl Fn(&str) -> Option<String>) -> Result<Self> {
        let provider = spec.name.split_once('/').and_then(|(prefix, model)| {
            PROVIDERS.into_iter().find(|(known, ..)| *known == prefix).map(|provider| (provider, model))
        });
        let (root, model, provider_key) = match (provider, &spec.base_url) {
            (Some(((_, root, key), model)), base_url) => (base_url.as_deref().unwrap_or(root), model, key),
            (None, Some(base_url)) => (base_url.as_str(), spec.name.as_str(), None),
            (None, None) => {
                let prefixes = PROVIDERS.map(|(prefix, ..)| format!("{prefix}/")).join(", ");
                let hint = format!("start its name with one of {prefixes}, or give a server with --base-url");
                return Err(Error::invalid(format!("it is not clear where `{}` is served", spec.name)).with_hint(hint));
            }
        };
        let key_variable = provider_key.unwrap_or(OWN_SERVER_KEY);
        let key = variable(key_variable).map(|key| key.trim().to_owned()).filter(|key| !key.is_empty());
        if key.is_none() && provider_key.is_some() && spec.base_url.is_none() {
            return Err(Error::invalid(format!("{} needs a key", spec.name)).with_hint(format!("set {key_variable}")));
        }
        if key.as_ref().is_some_and(|key| !key.bytes().all(|byte| byte.is_ascii_graphic())) {
            return Err(Error::invalid(format!("{key_variable} holds a character that no key has")));
        }
        Ok(Self {
            url: completions_url(root)?,
            model: model.into(),
            key,
            key_variable,
            is_openai: spec.name.starts_with("openai/"),
            max_output_tokens: spec.max_output_tokens,
        })
    }

    /// Servers quote a wrong key in their errors.
    pub(super) fn without_key(&self, text: &str) -> String {
        // A placeholder such as `x` is no secret, and replacing it would garble replies.
        const SHORTEST_SECRET: usize = 8;
        self.key
            .as_ref()
            .filter(|key| key.len() >= SHORTEST_SECRET)
            .map_or_else(|| text.into(), |key| text.replace(key, "[key]"))
    }
}

fn completions_url(root: &str) -> Result<String> {
    let root = root.trim().trim_end_matches('/').trim_end_matches("/chat/completions");
    let uri = root.parse::<Uri>().ok().filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
    match uri {
        Some(uri) if uri.query().is_none() && uri.authority().is_some_and(|host| !host.as_str().contains('@')) => {
            Ok(format!("{root}/chat/completions"))
        }
        Some(_) => Err(Error::invalid("--base-url is journalled, so it may hold neither a password nor a query")
            .with_hint(format!("put the key in {OWN_SERVER_KEY}"))),
        None => {
            Err(Error::invalid("--base-url is not an HTTP address").with_hint("write it like http://localhost:8080/v1"))
        }
    }
}
