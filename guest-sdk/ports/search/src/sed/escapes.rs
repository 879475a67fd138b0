//! Escapes such as `\n` and `\x41`: reading them from a script, and writing them for `l`.

use crate::error::{Result, bail};
use crate::text::{control_character, take_byte_value};

#[derive(Clone, Copy, PartialEq)]
pub enum Context {
    /// In a regular expression, unknown escapes are kept, and the result of an escape may be an operator.
    Regex,
    /// In a replacement, unknown escapes are kept, and the result of an escape is always literal.
    Replacement,
    /// In plain text, unknown escapes lose their backslash.
    Text,
}

pub fn decode(mut text: &[u8], context: Context) -> Result<Vec<u8>> {
    let mut decoded = Vec::new();
    while let [first, rest @ ..] = text {
        let (b'\\', [letter, after @ ..]) = (*first, rest) else {
            decoded.push(*first);
            text = rest;
            continue;
        };
        text = after;
        let value = match letter {
            b'd' => Some(take_byte_value(&mut text, 10, 3).unwrap_or(b'd')),
            b'o' => Some(take_byte_value(&mut text, 8, 3).unwrap_or(b'o')),
            b'x' => Some(take_byte_value(&mut text, 16, 2).unwrap_or(b'x')),
            b'c' => take_control(&mut text)?,
            b'b' => None,
            _ => control_character(*letter),
        };
        match value {
            Some(byte @ (b'&' | b'\\')) if context == Context::Replacement => decoded.extend([b'\\', byte]),
            Some(byte) => decoded.push(byte),
            None if context == Context::Text => decoded.push(*letter),
            None => decoded.extend([b'\\', *letter]),
        }
    }
    Ok(decoded)
}

/// Reads the `X` of `\cX` from `text`, and returns the control character.
fn take_control(text: &mut &[u8]) -> Result<Option<u8>> {
    let (letter, rest) = match *text {
        [] => return Ok(None),
        [b'\\', b'\\', rest @ ..] => (b'\\', rest),
        [b'\\', ..] => bail!("recursive escaping after \\c not allowed"),
        [letter, rest @ ..] => (*letter, rest),
    };
    *text = rest;
    Ok(Some(letter.to_ascii_uppercase() ^ 0x40))
}

/// Returns the text as `l` prints it. A width of 0 turns wrapping off.
pub fn encode(text: &[u8], width: usize, terminator: u8) -> Vec<u8> {
    let mut encoded = Vec::new();
    let mut column = 0;
    for &byte in text {
        let form = match byte {
            b'\\' => r"\\".into(),
            7..=13 => format!("\\{}", char::from(b"abtnvfr"[usize::from(byte - 7)])),
            b' '..=b'~' => char::from(byte).to_string(),
            _ => format!("\\{byte:03o}"),
        };
        if width > 0 && column + form.len() >= width {
            encoded.extend([b'\\', terminator]);
            column = 0;
        }
        encoded.extend(form.as_bytes());
        column += form.len();
    }
    encoded.push(b'$');
    encoded
}
