//! Tells text from other data, and describes its encoding and its lines.

use super::{Kind, language, structured};

const BYTES_EXAMINED: usize = 64 * 1024;
const LONG_LINE: usize = 300;

pub fn identify(bytes: &[u8]) -> Option<Kind> {
    let (text, encoding, charset) = decode(&bytes[..bytes.len().min(BYTES_EXAMINED)], bytes.len() > BYTES_EXAMINED)?;
    if let Some((description, mime_type)) = structured::identify(bytes) {
        return Some(Kind { description: description.to_owned(), mime_type, charset });
    }
    let (name, mime_type) = language::identify(&text).unwrap_or(("text".to_owned(), "text/plain"));
    // Insert the encoding before the word `text` in a name such as `C source text`.
    let description = match name.rsplit_once("text").filter(|(_, after)| ["", " executable"].contains(after)) {
        _ if name == language::PERL => name,
        Some(("", _)) => format!("{encoding} text{}", remarks(&text)),
        Some((before, after)) => format!("{}, {encoding} text{after}{}", before.trim_end(), remarks(&text)),
        None => name,
    };
    Some(Kind { description, mime_type, charset })
}

fn is_text_character(character: char) -> bool {
    matches!(character, '\x07'..='\r' | '\x1a' | '\x1b' | ' '..='~' | '\u{80}'..)
}

/// Decodes text, and returns it with the encoding's descriptive name and MIME name. `None` if the bytes are not text.
fn decode(bytes: &[u8], is_cut: bool) -> Option<(String, &'static str, &'static str)> {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes[2..].as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    let is_utf8 = str::from_utf8(bytes).err().is_none_or(|error| is_cut && error.error_len().is_none());
    let utf8 = String::from_utf8_lossy(bytes);
    let latin = || bytes.iter().copied().map(char::from).collect();
    let decoded = match bytes {
        _ if bytes.iter().all(|&byte| byte.is_ascii() || byte == 0x85) => (latin(), "ASCII", "us-ascii"),
        [0xef, 0xbb, 0xbf, _, ..] if is_utf8 => (utf8[3..].to_owned(), "Unicode text, UTF-8 (with BOM)", "utf-8"),
        _ if is_utf8 => (utf8.into_owned(), "Unicode text, UTF-8", "utf-8"),
        [0xff, 0xfe, ..] => (utf16(u16::from_le_bytes), "Unicode text, UTF-16, little-endian", "utf-16le"),
        [0xfe, 0xff, ..] => (utf16(u16::from_be_bytes), "Unicode text, UTF-16, big-endian", "utf-16be"),
        _ if bytes.iter().any(|byte| matches!(byte, 0x80..=0x84 | 0x86..=0x9f)) => {
            (latin(), "Non-ISO extended-ASCII", "unknown-8bit")
        }
        _ => (latin(), "ISO-8859", "iso-8859-1"),
    };
    decoded.0.chars().all(is_text_character).then_some(decoded)
}

fn remarks(text: &str) -> String {
    let mut remarks = String::new();
    let longest = text.split(['\r', '\n', '\u{85}']).map(|line| line.chars().count()).max().unwrap_or(0);
    if longest > LONG_LINE {
        remarks += &format!(", with very long lines ({longest})");
    }
    let pairs = text.matches("\r\n").count();
    let counts = [
        ("CRLF", pairs),
        ("CR", text.matches('\r').count() - pairs),
        ("LF", text.matches('\n').count() - pairs),
        ("NEL", text.matches('\u{85}').count()),
    ];
    let endings: Vec<_> = counts.into_iter().filter(|(_, count)| *count > 0).map(|(name, _)| name).collect();
    match endings[..] {
        ["LF"] => {}
        [] => remarks += ", with no line terminators",
        _ => remarks += &format!(", with {} line terminators", endings.join(", ")),
    }
    if text.contains('\x1b') {
        remarks += ", with escape sequences";
    }
    if text.contains('\x08') {
        remarks += ", with overstriking";
    }
    remarks
}
