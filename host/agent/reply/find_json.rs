//! Finds the JSON objects in a model's text, and repairs their mistakes without guessing at the content of any string.

use serde_json::{Map, Value};

/// Bounds the work, since each try at a `{` may read the whole text.
const MAX_FAILED_STARTS: usize = 64;
const THOUGHT_ENDS: [&str; 4] = ["</think>", "</thinking>", "</thought>", "</reasoning>"];
/// A broken object that has one of these keys was meant as a reply or a tool call. Any other is quoted code or data.
const KEYS: [&str; 5] = ["action", "actions", "state_patch", "tool", "arguments"];

/// An object in a model's text.
pub(super) struct Found<'a> {
    /// The object, or a sentence that tells the model how it is broken.
    pub object: Result<Map<String, Value>, String>,
    /// The text between the previous object and this one.
    pub text_before: &'a str,
}

/// A text's outermost objects, in order, from after the model's thoughts.
pub(super) fn objects_in(text: &str) -> Vec<Found<'_>> {
    let mut found = Vec::new();
    let mut failed_starts = 0;
    // Both are ends of `text`: what is still to be searched, and what follows the last object or thought.
    let mut rest = text;
    let mut after_last = text;
    while let Some(start) = rest.find(['{', '<']) {
        rest = &rest[start..];
        if let Some(after) = THOUGHT_ENDS.iter().find_map(|end| rest.strip_prefix(end)) {
            found.clear();
            rest = after;
            after_last = after;
            continue;
        }
        if !opens_object(rest) {
            rest = &rest[1..];
            continue;
        }
        let scan = Scan::of(rest);
        let text_before = &after_last[..after_last.len() - rest.len()];
        let problem = match scan.value() {
            Ok(Value::Object(object)) => {
                found.push(Found { object: Ok(object), text_before });
                rest = &rest[scan.length..];
                after_last = rest;
                continue;
            }
            Ok(_) => "It was not one JSON object.".into(),
            Err(problem) => problem,
        };
        let broken = &rest[..scan.length];
        failed_starts += 1;
        if failed_starts == MAX_FAILED_STARTS {
            return vec![Found { object: Err(problem), text_before }];
        }
        let thought_end = THOUGHT_ENDS.iter().filter_map(|end| broken.find(end)).min();
        if has_reply_key(broken) {
            found.push(Found { object: Err(problem), text_before });
            // Skip all of the broken reply. Its actions are objects too, and must not be taken for a reply.
            rest = &rest[thought_end.unwrap_or(scan.length)..];
            after_last = rest;
        } else {
            rest = &rest[1..];
        }
    }
    found
}

/// Parses a text that is exactly one object, list or Boolean, and repairs it if need be.
pub(super) fn parse_whole(text: &str) -> Option<Value> {
    let text = text.trim();
    if let Ok(truth) = text.to_lowercase().parse::<bool>() {
        return Some(truth.into());
    }
    if !text.starts_with(['{', '[']) {
        return None;
    }
    let scan = Scan::of(text);
    if scan.length == text.len() { scan.value().ok() } else { None }
}

/// Whether a text starts with a brace and a key. A brace in prose or code is seldom followed by a key.
fn opens_object(text: &str) -> bool {
    let Some(inside) = text.strip_prefix('{').map(str::trim_start) else { return false };
    let opens_with_bare = |key: &&str| inside.strip_prefix(key).is_some_and(|after| after.starts_with(':'));
    inside.starts_with(['"', '\'']) || KEYS.iter().chain(&["reasoning"]).any(opens_with_bare)
}

/// Whether one of [`KEYS`] stands before a colon anywhere in a text.
fn has_reply_key(text: &str) -> bool {
    let is_key =
        |(start, key): (usize, &str)| text[start + key.len()..].trim_start_matches(['"', '\'']).starts_with(':');
    KEYS.iter().any(|key| text.match_indices(key).any(is_key))
}

/// One bracketed value at the start of a text.
struct Scan {
    /// The value, with its strings made valid.
    json: String,
    /// Where in `json` each string is.
    strings: Vec<std::ops::Range<usize>>,
    /// How many bytes of the text the value takes up.
    length: usize,
    /// Whether the value's last bracket was found.
    is_closed: bool,
}

impl Scan {
    /// Scans a text that starts with a bracket, up to the matching bracket.
    ///
    /// In a string, a raw line break or an escape such as `\d` stands for itself. The repair crates would drop that
    /// backslash, so strings are made valid here.
    fn of(text: &str) -> Self {
        let mut scan = Self { json: String::new(), strings: Vec::new(), length: text.len(), is_closed: false };
        let mut characters = text.char_indices();
        let mut depth = 0_usize;
        while let Some((offset, c)) = characters.next() {
            match c {
                // A single quote opens a string only where a key or a value can start.
                '"' | '\'' if c == '"' || scan.json.trim_end().ends_with(['{', '[', ',', ':']) => {
                    let start = scan.json.len();
                    copy_string(&mut characters, c, &mut scan.json);
                    scan.strings.push(start..scan.json.len());
                    continue;
                }
                '{' | '[' => depth += 1,
                '}' | ']' => depth -= 1,
                _ => {}
            }
            scan.json.push(c);
            if depth == 0 {
                scan.length = offset + 1;
                scan.is_closed = true;
                break;
            }
        }
        scan
    }

    /// The value, repaired if need be, or a sentence that tells the model where it is broken.
    fn value(&self) -> Result<Value, String> {
        match serde_json::from_str(&self.json) {
            Ok(value) => Ok(value),
            Err(error) => self.repaired_value().ok_or_else(|| explain(&self.json, &error)),
        }
    }

    fn repaired_value(&self) -> Option<Value> {
        // An unfinished value may have lost anything, so it is never completed.
        if !self.is_closed {
            return None;
        }
        let repaired = jsonrepair_rs::jsonrepair(&self.json).ok()?;
        // A repair that has changed a string has guessed where it ends, and could write a file that the model did not.
        if !self.has_same_strings_as(&repaired) {
            return None;
        }
        serde_json::from_str(&repaired).ok()
    }

    /// Whether all of this value's strings are in `repaired`, in the same order.
    fn has_same_strings_as(&self, repaired: &str) -> bool {
        let other = Self::of(repaired);
        let mut theirs = other.strings.iter().map(|range| &other.json[range.clone()]);
        self.strings.iter().all(|range| theirs.any(|string| *string == self.json[range.clone()]))
    }
}

/// Copies the rest of a string that `quote` has opened, as a valid JSON string.
fn copy_string(characters: &mut std::str::CharIndices<'_>, quote: char, json: &mut String) {
    // Whoever wrote `\d` for a backslash and a letter meant the same by `\b`, which JSON would take for a backspace.
    let escapes = if has_invalid_escape(characters.as_str(), quote) { "\"\\/nrt" } else { "\"\\/nrtbf" };
    json.push('"');
    while let Some((_, c)) = characters.next() {
        match c {
            _ if c == quote => return json.push('"'),
            '\\' => {
                let rest = characters.as_str();
                let is_unicode = rest.starts_with('u')
                    && rest.get(1..5).is_some_and(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()));
                if is_unicode || rest.starts_with(|next| escapes.contains(next)) {
                    json.push('\\');
                    json.extend(characters.next().map(|(_, escaped)| escaped));
                } else if rest.starts_with(quote) {
                    json.extend(characters.next().map(|(_, escaped)| escaped));
                } else {
                    json.push_str(r"\\");
                }
            }
            '"' => json.push_str("\\\""),
            '\n' | '\r' | '\t' => json.extend(c.escape_default()),
            _ if c < ' ' => json.push_str(&format!("\\u{:04x}", u32::from(c))),
            _ => json.push(c),
        }
    }
}

/// Whether the string that `rest` continues, up to its closing `quote`, has an escape that JSON does not know.
fn has_invalid_escape(rest: &str, quote: char) -> bool {
    let mut characters = rest.chars();
    while let Some(c) = characters.next() {
        if c == quote {
            break;
        }
        if c == '\\' && characters.next().is_some_and(|escaped| escaped != quote && !"\"\\/bfnrtu".contains(escaped)) {
            return true;
        }
    }
    false
}

/// Tells the model where its JSON breaks. A position would tell it little, so the text before the position is quoted.
fn explain(json: &str, error: &serde_json::Error) -> String {
    let line = json.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
    let end = line.ceil_char_boundary(error.column().min(line.len()));
    let message = error.to_string();
    let cause = message.split(" at line").next().unwrap_or_default();
    format!(
        "It was not valid JSON: {cause}, at the end of `{}`.",
        &line[line.floor_char_boundary(end.saturating_sub(80))..end]
    )
}
