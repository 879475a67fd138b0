//! The providers that a model's name can start with, and the wire formats that they speak.

/// The format of a server's requests and answers. The module `wire` writes and reads each format.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Wire {
    ChatCompletions,
    Responses,
    Anthropic,
    Gemini,
    Ollama,
}

pub(super) struct Provider {
    /// The part of a model's name before the slash.
    pub prefix: &'static str,
    pub wire: Wire,
    /// The address of the provider's API.
    pub root: &'static str,
    /// The variable that holds the key. Only hosted providers have such a variable.
    pub key_variable: Option<&'static str>,
    /// The provider's name in genai-prices.
    pub price_list: Option<&'static str>,
}

const fn hosted(
    prefix: &'static str,
    wire: Wire,
    root: &'static str,
    key: &'static str,
    list: &'static str,
) -> Provider {
    Provider { prefix, wire, root, key_variable: Some(key), price_list: Some(list) }
}

pub(super) static PROVIDERS: [Provider; 6] = [
    hosted("openai", Wire::ChatCompletions, "https://api.openai.com/v1", "OPENAI_API_KEY", "openai"),
    hosted("openai-responses", Wire::Responses, "https://api.openai.com/v1", "OPENAI_API_KEY", "openai"),
    hosted("anthropic", Wire::Anthropic, "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", "anthropic"),
    hosted("gemini", Wire::Gemini, "https://generativelanguage.googleapis.com/v1beta", "GEMINI_API_KEY", "google"),
    hosted("openrouter", Wire::ChatCompletions, "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "openrouter"),
    Provider { prefix: "ollama", root: "http://localhost:11434/v1", ..COMPATIBLE },
];

/// Any other server of Chat Completions.
const COMPATIBLE: Provider =
    Provider { prefix: "", wire: Wire::ChatCompletions, root: "", key_variable: None, price_list: None };

impl Provider {
    /// Returns the provider that a name starts with, and that provider's own name for the model.
    pub fn named_in(name: &str) -> Option<(&'static Self, &str)> {
        let (prefix, model) = name.split_once('/')?;
        PROVIDERS.iter().find(|provider| provider.prefix == prefix).map(|provider| (provider, model))
    }

    /// Works as [`Self::named_in`] does, but takes any other name for that of a model on a compatible server.
    pub fn of(name: &str) -> (&'static Self, &str) {
        // The prefix is for a server's own name that starts like a provider's, as `openai/gpt-oss-120b` does.
        Self::named_in(name).unwrap_or((&COMPATIBLE, name.strip_prefix("compatible/").unwrap_or(name)))
    }

    pub fn is_hosted(&self) -> bool {
        self.key_variable.is_some()
    }
}
