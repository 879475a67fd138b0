//! Logical lines: continuations and comments.

use crate::text;

/// A text's lines with their numbers. A line that ends in a backslash is joined to the next, with the newline kept.
pub struct Lines<'a> {
    physical: std::str::Lines<'a>,
    count: usize,
}

impl<'a> Lines<'a> {
    pub fn new(source: &'a str) -> Self {
        Self { physical: source.lines(), count: 0 }
    }

    /// How many physical lines have been read.
    pub fn consumed(&self) -> usize {
        self.count
    }
}

impl Iterator for Lines<'_> {
    type Item = (usize, String);

    fn next(&mut self) -> Option<Self::Item> {
        let mut line = self.physical.next()?.to_owned();
        self.count += 1;
        let number = self.count;
        while text::ends_in_escape(&line) {
            line.push('\n');
            let Some(next) = self.physical.next() else { break };
            line.push_str(next);
            self.count += 1;
        }
        Some((number, line))
    }
}

/// Replaces each backslash-newline, and the blanks around it, by one space.
pub fn collapse_continuations(mut line: &str) -> String {
    let mut result = String::new();
    while let Some((before, after)) = line.split_once("\\\n") {
        result.push_str(&before[..before.len() - text::trailing_backslashes(before) / 2]);
        result.truncate(result.trim_end_matches(text::is_blank).len());
        result.push(' ');
        line = after.trim_start_matches(text::is_blank);
    }
    result + line
}

/// Splits before the first of `stops` that is neither escaped nor in a reference. Escaped stops lose their backslash.
pub fn split_at_stop<'a>(mut line: &'a str, stops: &[u8]) -> (String, &'a str) {
    let mut head = String::new();
    while let Some(index) = text::find_outside_references(line, stops) {
        let backslashes = text::trailing_backslashes(&line[..index]);
        head.push_str(&line[..index - backslashes.div_ceil(2)]);
        if backslashes.is_multiple_of(2) {
            return (head, &line[index..]);
        }
        head.push_str(&line[index..=index]);
        line = &line[index + 1..];
    }
    (head + line, "")
}

/// The line as directives and assignments see it: without continuations or a comment.
pub fn clean(line: &str) -> String {
    split_at_stop(&collapse_continuations(line), b"#").0
}

/// Cleans a recipe line: drops `prefix` after each continuation, and collapses only the continuations in references.
pub fn recipe_line(line: &str, prefix: char) -> String {
    let line = line.replace(&format!("\n{prefix}"), "\n");
    let mut result = String::new();
    let mut rest = line.as_str();
    while let Some(dollar) = rest.find('$') {
        let end = if rest[dollar + 1..].starts_with(['(', '{']) {
            dollar + text::reference_length(&rest[dollar..])
        } else {
            dollar + 1
        };
        result.push_str(&rest[..dollar]);
        result.push_str(&collapse_continuations(&rest[dollar..end]));
        rest = &rest[end..];
    }
    result + rest
}
