//! Recognises JSON and CSV, which have no magic numbers.

const DEEPEST: usize = 500;
const CSV_LINES_EXAMINED: usize = 10;

/// The description and the MIME type of the bytes, if they are JSON or CSV.
pub fn identify(bytes: &[u8]) -> Option<(&'static str, &'static str)> {
    let bytes = bytes.trim_ascii_start();
    if matches!(bytes.first(), Some(b'[' | b'{'))
        && let Some(rest) = skip_value(bytes, 0)
    {
        if rest.is_empty() {
            return Some(("JSON text data", "application/json"));
        }
        if rest[0] == bytes[0] && skip_value(rest, 0).is_some() {
            return Some(("New Line Delimited JSON text data", "application/x-ndjson"));
        }
    }
    is_csv(bytes).then_some(("CSV text", "text/csv"))
}

/// Skips a JSON value and the white space after it, and returns the rest. `None` if the value is invalid.
fn skip_value(text: &[u8], depth: usize) -> Option<&[u8]> {
    if depth >= DEEPEST {
        return None;
    }
    let rest = match text.first()? {
        b'"' => skip_string(text)?,
        b'[' => skip_items(&text[1..], b']', depth)?,
        b'{' => skip_items(&text[1..], b'}', depth)?,
        b'-' | b'0'..=b'9' => &text[text.iter().take_while(|byte| b"0123456789+-.eE".contains(byte)).count()..],
        _ => ["true", "false", "null"].iter().find_map(|word| text.strip_prefix(word.as_bytes()))?,
    };
    Some(rest.trim_ascii_start())
}

fn skip_string(text: &[u8]) -> Option<&[u8]> {
    let mut rest = text.strip_prefix(b"\"")?;
    loop {
        rest = match rest.first()? {
            b'"' => return Some(&rest[1..]),
            b'\\' => rest.get(2..)?,
            _ => &rest[1..],
        };
    }
}

fn skip_items(mut text: &[u8], end: u8, depth: usize) -> Option<&[u8]> {
    loop {
        text = text.trim_ascii_start();
        if let Some(rest) = text.strip_prefix(&[end]) {
            return Some(rest);
        }
        if end == b'}' {
            text = skip_string(text)?.trim_ascii_start().strip_prefix(b":")?.trim_ascii_start();
        }
        text = skip_value(text, depth + 1)?;
        if text.first() != Some(&end) {
            text = text.strip_prefix(b",")?;
        }
    }
}

/// Whether the first lines all have the same number of commas outside of quotes.
fn is_csv(bytes: &[u8]) -> bool {
    let (mut counts, mut commas, mut is_quoted) = (Vec::new(), 0, false);
    for byte in bytes {
        match byte {
            b'"' => is_quoted = !is_quoted,
            b',' if !is_quoted => commas += 1,
            b'\n' if !is_quoted && counts.len() == CSV_LINES_EXAMINED => break,
            b'\n' if !is_quoted => counts.push(std::mem::take(&mut commas)),
            _ => {}
        }
    }
    counts.len() > 2 && counts[0] > 0 && counts.iter().all(|&count| count == counts[0])
}
