//! What a model's name says about it. Only makers and version numbers are known here, so new models need no entry.

use std::ops::RangeInclusive;

use super::Effort;

/// A major and a minor version.
type Version = (u32, u32);

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Family {
    Claude(Version),
    Gpt(Version),
    Gemini(Version),
    Other,
}

impl Family {
    /// Reads names such as `claude-sonnet-5-5`, `openai/gpt-6.1-sol` or `us.anthropic.claude-3-7-sonnet-20250219`.
    pub fn of(name: &str) -> Self {
        let name = name.to_lowercase();
        let words = Vec::from_iter(name.split(|c: char| !c.is_ascii_alphanumeric()));
        for (index, word) in words.iter().enumerate() {
            let family = match *word {
                "claude" => Self::Claude,
                "gpt" => Self::Gpt,
                "gemini" => Self::Gemini,
                _ => continue,
            };
            return first_version(&words[index + 1..]).map_or(Self::Other, family);
        }
        Self::Other
    }

    /// Whether a model of this family thinks unless it is told not to.
    pub fn thinks_by_default(self) -> bool {
        match self {
            Self::Claude(version) | Self::Gpt(version) => version >= (5, 0),
            Self::Gemini(version) => version >= (2, 5),
            Self::Other => false,
        }
    }

    /// Whether the provider caches only, or best, what a request marks, and bills more for writing to the cache.
    pub fn needs_cache_marks(self) -> bool {
        match self {
            Self::Claude(_) => true,
            Self::Gpt(version) => version >= (5, 6),
            Self::Gemini(_) | Self::Other => false,
        }
    }

    /// Returns the levels of effort that a model of this family may have. If a server refuses such a level, its error
    /// says more.
    pub fn efforts(self) -> RangeInclusive<Effort> {
        match self {
            Self::Claude(version) if version >= (5, 5) => Effort::Low..=Effort::Max,
            Self::Gemini(version) if version >= (4, 0) => Effort::Low..=Effort::High,
            Self::Gemini(version) if version >= (3, 0) => Effort::Minimal..=Effort::High,
            _ => Effort::None..=Effort::Max,
        }
    }
}

/// Reads the first number among the words as a major version, and a number right after it as the minor version.
fn first_version(words: &[&str]) -> Option<Version> {
    // Longer numbers are dates.
    let number = |word: &str| if word.len() <= 2 { word.parse::<u32>().ok() } else { None };
    let index = words.iter().position(|word| number(word).is_some())?;
    let minor = words.get(index + 1).and_then(|word| number(word));
    Some((number(words[index])?, minor.unwrap_or(0)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_maker_and_the_version_are_found_in_each_hosts_form_of_a_name() {
        for (name, family) in [
            ("claude-sonnet-5-5", Family::Claude((5, 5))),
            ("anthropic/claude-opus-5.5", Family::Claude((5, 5))),
            ("us.anthropic.claude-3-7-sonnet-20250219-v1:0", Family::Claude((3, 7))),
            ("claude-sonnet-4-20250514", Family::Claude((4, 0))),
            ("GPT-6.1-sol", Family::Gpt((6, 1))),
            ("gpt-5-2025-08-07", Family::Gpt((5, 0))),
            ("gemini-4-argon", Family::Gemini((4, 0))),
            ("gpt-oss-120b", Family::Other),
            ("mistral-medium", Family::Other),
        ] {
            assert_eq!(Family::of(name), family, "{name}");
        }
    }
}
