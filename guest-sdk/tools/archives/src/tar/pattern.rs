//! Patterns that match the names of members, to choose or exclude those members.

use gix_glob::wildmatch::Mode;

/// The options for matching names. Where a field is `None`, the default differs between choosing and excluding.
#[derive(Clone, Copy, Default)]
pub struct Matching {
    pub wildcards: Option<bool>,
    pub anchored: Option<bool>,
    pub ignore_case: bool,
    pub literal_slash: bool,
    pub no_recursion: bool,
}

pub struct Pattern {
    text: String,
    has_wildcards: bool,
    is_anchored: bool,
    matching: Matching,
}

impl Pattern {
    pub fn excluding(text: &str, matching: Matching) -> Self {
        let (has_wildcards, is_anchored) = (matching.wildcards.unwrap_or(true), matching.anchored.unwrap_or(false));
        Self { text: text.to_owned(), has_wildcards, is_anchored, matching }
    }

    pub fn choosing(text: &str, matching: Matching) -> Self {
        let (has_wildcards, is_anchored) = (matching.wildcards.unwrap_or(false), matching.anchored.unwrap_or(true));
        Self { text: text.trim_end_matches('/').to_owned(), has_wildcards, is_anchored, matching }
    }

    /// Whether the pattern matches the name, or a directory above the name.
    /// Unless the pattern is anchored, a match may start after any slash.
    pub fn matches(&self, name: &[u8]) -> bool {
        let name = name.strip_suffix(b"/").unwrap_or(name);
        let slashes = || (0..name.len()).filter(|&index| name[index] == b'/');
        let matches_from = |start: usize| {
            let ends = slashes().filter(|&end| end >= start && !self.matching.no_recursion);
            ends.chain([name.len()]).any(|end| self.matches_whole(&name[start..end]))
        };
        if matches_from(0) {
            return true;
        }
        !self.is_anchored && slashes().any(|slash| matches_from(slash + 1))
    }

    fn matches_whole(&self, name: &[u8]) -> bool {
        let text = self.text.as_bytes();
        if !self.has_wildcards {
            return text == name || (self.matching.ignore_case && text.eq_ignore_ascii_case(name));
        }
        let mut mode = Mode::empty();
        mode.set(Mode::IGNORE_CASE, self.matching.ignore_case);
        mode.set(Mode::NO_MATCH_SLASH_LITERAL, self.matching.literal_slash);
        // Collapse runs of stars: git's matcher lets `**/` match nothing at all, but tar treats it as `*/`.
        let mut text = text.to_vec();
        text.dedup_by(|next, previous| (*previous, *next) == (b'*', b'*'));
        gix_glob::wildmatch(text.as_slice().into(), name.into(), mode)
    }
}
