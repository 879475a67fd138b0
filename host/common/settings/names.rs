//! Names that a user may type in any spelling: keywords, and the names of bundled policies.

use std::path::Path;

use include_dir::Dir;
use serde::de::IntoDeserializer;
use serde::{Deserialize, Deserializer};

use super::read;
use crate::common::{Error, Result, text};

/// Normalises a keyword to the program's spelling: `Geometric Mean` and `geometric_mean` become `geometric-mean`.
pub(crate) fn normalise_keyword(typed: &str) -> String {
    typed.trim().to_lowercase().replace(['_', ' '], "-")
}

/// Deserialises an enum's variant however it is spelt, for `#[serde(deserialize_with)]`.
pub(crate) fn any_case<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<T, D::Error> {
    T::deserialize(normalise_keyword(&String::deserialize(deserializer)?).into_deserializer())
}

/// Each file of an embedded folder, as its name without the extension and its text.
pub(crate) fn bundled(dir: &'static Dir<'_>) -> impl Iterator<Item = (&'static str, &'static str)> {
    dir.files().filter_map(|file| file.path().file_stem()?.to_str().zip(file.contents_utf8()))
}

/// The bundled policy that a name stands for. An exact name always matches. Another spelling of the name matches only
/// if the user has no file at that path.
fn bundled_file<'a>(bundled: &Dir<'a>, name: &str) -> Option<&'a include_dir::File<'a>> {
    let named = |name: &str| bundled.get_file(format!("{name}.toml"));
    if let Some(exact) = named(name) {
        return Some(exact);
    }
    if Path::new(name).exists() { None } else { named(&normalise_keyword(name)) }
}

pub(crate) fn is_bundled(bundled: &Dir<'_>, name: &str) -> bool {
    bundled_file(bundled, name).is_some()
}

/// The text of the bundled policy called `name_or_path`, or else of the file at that path. `kind` is what an error
/// calls such a policy.
pub(crate) fn policy_text(bundled: &Dir<'_>, kind: &str, name_or_path: &str) -> Result<String> {
    if let Some(file) = bundled_file(bundled, name_or_path) {
        return text::decode(name_or_path, file.contents());
    }
    if !Path::new(name_or_path).exists() {
        let names: Vec<_> = bundled.files().filter_map(|file| file.path().file_stem()?.to_str()).collect();
        return Err(Error::invalid(format!("there is no {kind} or file called `{name_or_path}`"))
            .with_hint(format!("the bundled ones are: {}", names.join(", "))));
    }
    text::decode(name_or_path, &read(Path::new(name_or_path))?)
}
