//! A task's `[params]`, which `TASK:key=value` sets and `{key}` stands for.

use std::collections::BTreeMap;

use toml::Value;

use crate::common::{Error, Result, settings};

pub(super) type Params = BTreeMap<String, Value>;

/// Replaces defaults by the values that the user has given. A given value must have the type of its default.
pub(super) fn set(params: &mut Params, given: &BTreeMap<String, String>) -> Result<()> {
    if params.contains_key("input") {
        return Err(Error::invalid("a parameter cannot be called `input`, since {input} is the case's path"));
    }
    for (key, text) in given {
        let Some(default) = params.get(key) else {
            let unknown = Error::invalid(format!("there is no parameter `{key}`"));
            return Err(match settings::nearest(key, params.keys().map(String::as_str)) {
                Some(nearest) => unknown.with_hint(format!("did you mean `{nearest}`?")),
                None if params.is_empty() => unknown.with_hint("this task has no [params]"),
                None => unknown.with_hint(format!("it has: {}", Vec::from_iter(params.keys().cloned()).join(", "))),
            });
        };
        let value = match default {
            Value::Integer(_) => text.parse().ok().map(Value::Integer),
            Value::Float(_) => text.parse().ok().map(Value::Float),
            Value::Boolean(_) => text.parse().ok().map(Value::Boolean),
            _ => Some(Value::String(text.clone())),
        };
        let wrong_type = || Error::invalid(format!("`{key}` takes a value like {default}, not `{text}`"));
        params.insert(key.clone(), value.ok_or_else(wrong_type)?);
    }
    Ok(())
}

/// Returns the manifest's text with each given parameter's value in place of its default. All else stays as written.
pub(super) fn written_into(manifest: &str, params: &Params, given: &BTreeMap<String, String>) -> String {
    #[derive(serde::Deserialize)]
    struct ParamSpans {
        params: BTreeMap<String, toml::Spanned<Value>>,
    }
    let mut text = manifest.to_owned();
    for (key, value) in params.iter().filter(|(key, _)| given.contains_key(*key)) {
        // Each replacement moves the values after it, so the text is parsed again.
        if let Ok(spans) = toml::from_str::<ParamSpans>(&text)
            && let Some(default) = spans.params.get(key)
        {
            text.replace_range(default.span(), &value.to_string());
        }
    }
    text
}

/// Replaces each `{key}` by the parameter's value, passed through `escape`. Braces that name no parameter stay.
pub(super) fn fill(template: &str, params: &Params, escape: impl Fn(&str) -> String) -> String {
    crate::common::text::fill(template, |key| match params.get(key)? {
        Value::String(text) => Some(escape(text)),
        other => Some(escape(&other.to_string())),
    })
}

/// Makes a value one word of a command line.
pub(super) fn quote(value: &str) -> String {
    shlex::Quoter::new().allow_nul(true).quote(value).map_or_else(|_| String::new(), Into::into)
}
