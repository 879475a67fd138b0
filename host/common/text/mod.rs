//! Decodes and shortens text that users and agents wrote.

#[cfg(feature = "cli")]
mod format;

use std::borrow::Cow;

#[cfg(feature = "cli")]
pub(crate) use format::{counted, fill, is_terminal_control, printable, score};

use super::{Error, Result};

/// Decodes a text file that a person saved. It drops a byte-order mark, and turns CRLF line ends into LF.
pub(crate) fn decode(name: &str, bytes: &[u8]) -> Result<String> {
    match str::from_utf8(bytes) {
        Ok(text) if !text.contains('\0') => Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n")),
        _ => Err(Error::invalid(format!("{name} is not UTF-8 text")).with_hint("save it again as UTF-8")),
    }
}

/// Describes a character that is invisible, or that looks like a plain space or quote but is not one to a parser.
pub(crate) fn name_of_lookalike(c: char) -> Option<String> {
    let name = match c {
        '\u{a0}' | '\u{2007}' | '\u{202f}' => "a no-break space",
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => "an invisible character",
        '\u{2018}'..='\u{201f}' => "a curly quote",
        _ if c.is_whitespace() && !c.is_ascii() => "an unusual space",
        _ => return None,
    };
    Some(format!("{name} (U+{:04X})", u32::from(c)))
}

/// Keeps the start and the end of a text that is longer than `max_bytes`, and marks the cut.
pub(crate) fn cut_middle(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    let head = text.floor_char_boundary(max_bytes / 2);
    let tail = text.ceil_char_boundary(text.len() - max_bytes / 2);
    format!("{}\n[… {} bytes cut …]\n{}", &text[..head], tail - head, &text[tail..]).into()
}

/// [`cut_middle`] for a program's output.
pub(crate) fn excerpt(bytes: &[u8], max_bytes: usize) -> String {
    cut_middle(&String::from_utf8_lossy(bytes), max_bytes).into_owned()
}

/// Joins a text's words into one line, and cuts the line to `max_chars` with an ellipsis.
pub(crate) fn one_line(text: &str, max_chars: usize) -> String {
    let mut chars = text.split_whitespace().flat_map(|word| std::iter::once(' ').chain(word.chars())).skip(1);
    let mut line: String = chars.by_ref().take(max_chars).collect();
    if chars.next().is_some() {
        line.pop();
        line.push('…');
    }
    line
}

/// Lists the first `limit` items and counts the rest: `a, b and 3 more`.
pub(crate) fn first_few(items: &[impl AsRef<str>], limit: usize) -> String {
    let shown = items.iter().take(limit).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    if items.len() > limit { format!("{shown} and {} more", items.len() - limit) } else { shown }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_fall_between_characters() {
        assert_eq!(cut_middle("ééééé", 6), "é\n[… 6 bytes cut …]\né");
        assert_eq!(one_line(" é é\n\téé ", 5), "é é …");
    }
}
