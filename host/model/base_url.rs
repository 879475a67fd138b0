//! Reads and checks the address of a model's server, such as the user gives with `--base-url`.

use reqwest::Url;

use crate::common::{Error, Result};

/// The variable that holds the key for a server of the user's own choosing.
pub(super) const OWN_SERVER_KEY: &str = "FORKFLUSH_API_KEY";

/// Returns the address that the API's paths are added to, which ends in a slash.
pub(super) fn parse(text: &str) -> Result<Url> {
    let root = text.trim().trim_end_matches('/').trim_end_matches("/chat/completions");
    let url = match Url::parse(&format!("{root}/")) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => url,
        _ => {
            return Err(
                Error::invalid("--base-url is not an HTTP address").with_hint("write it like http://localhost:8080/v1")
            );
        }
    };
    if url.query().is_some() || url.authority().contains('@') {
        return Err(Error::invalid("--base-url is journalled, so it may hold neither a password nor a query")
            .with_hint(format!("put the key in {OWN_SERVER_KEY}")));
    }
    Ok(url)
}
