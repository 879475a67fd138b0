//! Reads and parses settings files, such as tasks and policies, with errors that say how to fix them.

#[cfg(feature = "cli")]
mod names;

use std::fs::File;
use std::io::Read;
use std::path::Path;

#[cfg(feature = "cli")]
pub(crate) use names::{any_case, bundled, is_bundled, normalise_keyword, policy_text};
use serde::de::DeserializeOwned;

use super::units::Bytes;
use super::{Context, Error, Result, text};

/// The largest size of a task's manifest, statement or schema, a policy, a profile or a runtime's manifest.
const MAX_FILE: Bytes = Bytes(4 << 20);

/// Reads a settings file, and fails if it is larger than [`MAX_FILE`].
pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    read_at_most(path, MAX_FILE)
}

/// Reads a file, and fails if it is larger than `limit`. The bytes are counted as they are read, since a pipe or a
/// device has no size to ask for.
pub(crate) fn read_at_most(path: &Path, limit: Bytes) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| file.take(limit.0 + 1).read_to_end(&mut bytes));
    let size = read.or_invalid(|| format!("cannot read {}", path.display()))?;
    if size as u64 > limit.0 {
        return Err(Error::invalid(format!("{} is above the limit of {limit} for such a file", path.display()))
            .with_hint("check that it is the file that you meant"));
    }
    Ok(bytes)
}

/// Parses a TOML file. `name` is what errors call it.
pub(crate) fn parse<T: DeserializeOwned>(name: &str, bytes: &[u8]) -> Result<T> {
    let source = text::decode(name, bytes)?;
    toml::from_str(&source).map_err(|error| explain_toml_error(name, &source, &error))
}

fn explain_toml_error(name: &str, source: &str, error: &toml::de::Error) -> Error {
    let location = match error.span() {
        Some(span) if span.end > 0 => format!("{name}, line {}", source[..span.start].matches('\n').count() + 1),
        _ => name.to_owned(),
    };
    if let Some(span) = error.span()
        && let Some((cause, hint)) = paste_mistake(source, span.start)
    {
        return Error::invalid(format!("{location}: {cause}")).with_hint(hint);
    }
    let message = error.message().trim();
    let invalid = Error::invalid(format!("{location}: {}", message.replace("field", "key")));
    match intended_word(message) {
        Some(word) => invalid.with_hint(format!("did you mean `{word}`?")),
        None => invalid,
    }
}

/// The word that the user probably meant, if `message` is serde's about an unknown key or variant.
fn intended_word(message: &str) -> Option<&str> {
    if !message.starts_with("unknown") {
        return None;
    }
    // serde quotes the unknown word first, and then the words that it expected.
    let mut quoted = message.split('`').skip(1).step_by(2);
    let unknown = quoted.next()?;
    nearest(unknown, quoted)
}

/// The cause of a parse error at `offset` and a hint, if the cause is a leftover of pasting from a web page or a chat.
fn paste_mistake(source: &str, offset: usize) -> Option<(String, &'static str)> {
    let line_start = source.get(..offset)?.rfind('\n').map_or(0, |newline| newline + 1);
    let line = source[line_start..].lines().next()?;
    if ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence)) {
        return Some((
            "this is a Markdown fence, which is no part of TOML".into(),
            "remove it and the fence that matches it",
        ));
    }
    // A comment may hold any character, so the cause is not in a comment.
    let code = line.split('#').next()?;
    let (column, name) = (1..).zip(code.chars()).find_map(|(column, c)| Some((column, text::name_of_lookalike(c)?)))?;
    let is_in_string = code.chars().take(column).filter(|c| matches!(c, '"' | '\'')).count() % 2 == 1;
    let is_at_fault = !is_in_string || line_start + code.find(['"', '\''])? == offset;
    is_at_fault
        .then(|| (format!("column {column} has {name}"), "type a plain space or quote in its place, or delete it"))
}

/// The candidate that is most similar to `typed`, unless none is similar enough to suggest.
pub(crate) fn nearest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let similarity = |candidate: &str| strsim::jaro_winkler(&typed.to_lowercase(), &candidate.to_lowercase());
    let best = candidates.into_iter().max_by(|a, b| similarity(a).total_cmp(&similarity(b)))?;
    (similarity(best) > 0.6).then_some(best)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_pasting_leaves_behind_is_named_as_the_cause() {
        let slips = [
            ("```toml\na = 1\n```\n", "line 1: this is a Markdown fence"),
            ("a = 1\n ~~~\n", "line 2: this is a Markdown fence"),
            ("a = 1\nb\u{a0}= 2\n", "line 2: column 2 has a no-break space"),
            ("a =\u{202f}1", "line 1: column 4 has a no-break space"),
            ("a = 1\n\u{a0}\u{a0}\nb = 2", "line 2: column 1 has a no-break space"),
            ("a = 'x'\u{200b}", "column 8 has an invisible character"),
            ("a = \u{201c}x\u{201d}", "column 5 has a curly quote"),
        ];
        for (source, cause) in slips {
            let error = parse::<toml::Table>("file", source.as_bytes()).unwrap_err().to_string();
            assert!(error.contains(cause), "{source:?}: {error}");
        }
        for other_fault in ["a = 1 2 # é\u{a0}", "a = 'é\u{a0}' 2"] {
            let error = parse::<toml::Table>("file", other_fault.as_bytes()).unwrap_err().to_string();
            assert!(!error.contains("no-break"), "{error}");
        }
    }
}
