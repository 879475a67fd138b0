//! Backslash escapes, and quoting text so that the shell reads it back unchanged.

use bstr::{BString, ByteSlice, ByteVec};

/// Where an escape occurs. The styles differ in how they write octal numbers, and in what `\c` means.
#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// `$'…'`
    DollarQuotes,
    /// `echo -e`
    Echo,
    /// The format of `printf`.
    Format,
    /// An argument for the `%b` of `printf`.
    Argument,
}

pub struct Unescaped {
    pub text: BString,
    /// Whether a `\c` has asked that nothing more be printed.
    pub is_cut_short: bool,
}

const NAMED: [(u8, u8); 8] =
    [(b'a', 7), (b'b', 8), (b'E', 27), (b'f', 12), (b'n', b'\n'), (b'r', b'\r'), (b't', b'\t'), (b'v', 11)];

pub fn unescape(mut rest: &[u8], style: Style) -> Unescaped {
    let mut text = BString::default();
    while let Some(backslash) = rest.find_byte(b'\\') {
        text.push_str(&rest[..backslash]);
        rest = &rest[backslash + 1..];
        if rest.starts_with(b"c") && matches!(style, Style::Echo | Style::Argument) {
            return Unescaped { text, is_cut_short: true };
        }
        rest = &rest[push_escape(rest, style, &mut text)..];
    }
    text.push_str(rest);
    Unescaped { text, is_cut_short: false }
}

/// Decodes the escape that `rest` starts with, after its backslash, into `text`. Returns how many bytes were used.
pub fn push_escape(rest: &[u8], style: Style, text: &mut BString) -> usize {
    let has_c_escapes = matches!(style, Style::DollarQuotes | Style::Format);
    let (byte, length) = match *rest {
        [b'e', ..] => (27, 1),
        [b'\\', ..] => (b'\\', 1),
        [quote @ (b'\'' | b'"' | b'?'), ..] if has_c_escapes => (quote, 1),
        [b'c', b'?', ..] if style == Style::DollarQuotes => (127, 2),
        [b'c', letter, ..] if style == Style::DollarQuotes => (letter & 0x1f, 2),
        [b'0', ..] if !has_c_escapes => low_byte(leading_number(rest, 8, 4), 0),
        [b'0'..=b'7', ..] if style != Style::Echo => low_byte(leading_number(rest, 8, 3), 0),
        [b'x', digit, ..] if digit.is_ascii_hexdigit() => low_byte(leading_number(&rest[1..], 16, 2), 1),
        [letter @ (b'u' | b'U'), digit, ..] if digit.is_ascii_hexdigit() => {
            let (code, length) = leading_number(&rest[1..], 16, if letter == b'u' { 4 } else { 8 });
            text.push_char(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER));
            return length + 1;
        }
        _ => NAMED.iter().find(|(letter, _)| rest.first() == Some(letter)).map_or((b'\\', 0), |(_, byte)| (*byte, 1)),
    };
    text.push(byte);
    length
}

fn low_byte((value, digits): (u32, usize), prefix_length: usize) -> (u8, usize) {
    (value as u8, prefix_length + digits)
}

/// Returns the number that `text` starts with, and how many digits the number has.
fn leading_number(text: &[u8], radix: u32, most_digits: usize) -> (u32, usize) {
    let digits = text.iter().take(most_digits).map_while(|byte| char::from(*byte).to_digit(radix));
    digits.fold((0, 0), |(value, count), digit| (value * radix + digit, count + 1))
}

fn has_unprintable(text: &[u8]) -> bool {
    !text.is_utf8() || text.chars().any(char::is_control)
}

fn is_special(place: usize, byte: u8) -> bool {
    b" \t\n'\"\\|&;()<>!{}*[?]^$`".contains(&byte) || (place == 0 && b"~#".contains(&byte))
}

pub fn needs_quotes(text: &[u8]) -> bool {
    text.is_empty() || has_unprintable(text) || text.iter().enumerate().any(|(place, byte)| is_special(place, *byte))
}

fn dollar_quote(text: &[u8]) -> BString {
    let mut quoted = BString::from("$'");
    for (start, end, character) in text.char_indices() {
        let bytes = &text[start..end];
        if let Some((letter, _)) = NAMED.iter().find(|(_, byte)| bytes == [*byte]) {
            quoted.extend([b'\\', *letter]);
        } else if has_unprintable(bytes) {
            bytes.iter().for_each(|byte| quoted.push_str(format!("\\{byte:03o}")));
        } else {
            quoted.push_str(if matches!(character, '\'' | '\\') { "\\" } else { "" });
            quoted.push_str(bytes);
        }
    }
    quoted.push(b'\'');
    quoted
}

pub fn single_quote(text: &[u8]) -> BString {
    if text == b"'" {
        return "\\'".into();
    }
    [b"'", &text.replace("'", "'\\''")[..], b"'"].concat().into()
}

/// Quotes text as `${name@Q}` does.
pub fn quote(text: &[u8]) -> BString {
    if has_unprintable(text) { dollar_quote(text) } else { single_quote(text) }
}

/// Quotes text as `set` does, only where quotes are needed.
pub fn quote_if_needed(text: &[u8]) -> BString {
    if needs_quotes(text) { quote(text) } else { text.into() }
}

/// Quotes text as `set -x` does, which leaves line ends as they are.
pub fn quote_for_trace(text: &[u8]) -> BString {
    let has_special = text.iter().enumerate().any(|(place, byte)| is_special(place, *byte));
    if has_special { single_quote(text) } else { quote_if_needed(text) }
}

/// Quotes text as `declare -p` does.
pub fn double_quote(text: &[u8]) -> BString {
    if has_unprintable(text) {
        return dollar_quote(text);
    }
    [b"\"", &escape_bytes(text, |_, byte| b"\"\\$`".contains(&byte))[..], b"\""].concat().into()
}

/// Quotes text as `printf %q` does.
pub fn backslash_quote(text: &[u8]) -> BString {
    if text.is_empty() || has_unprintable(text) {
        return quote(text);
    }
    escape_bytes(text, |place, byte| is_special(place, byte) || byte == b',')
}

/// Puts a backslash before each byte for which `is_chosen(index, byte)` is true.
pub fn escape_bytes(text: &[u8], is_chosen: impl Fn(usize, u8) -> bool) -> BString {
    let mut escaped = BString::from(Vec::with_capacity(text.len()));
    for (place, &byte) in text.iter().enumerate() {
        if is_chosen(place, byte) {
            escaped.push(b'\\');
        }
        escaped.push(byte);
    }
    escaped
}
