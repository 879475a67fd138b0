//! Backslash escapes, in strings and regular expressions.

/// The byte that an escape stands for, and the escape's length. `text` begins after the backslash.
pub fn escaped_byte(text: &[u8]) -> Option<(u8, usize)> {
    let byte = match *text.first()? {
        b'a' => 7,
        b'b' => 8,
        b't' => b'\t',
        b'n' => b'\n',
        b'v' => 11,
        b'f' => 12,
        b'r' => b'\r',
        byte @ (b'\\' | b'"' | b'/') => byte,
        b'x' => return digits(&text[1..], 16, 2).map(|(byte, length)| (byte, length + 1)),
        _ => return digits(text, 8, 3),
    };
    Some((byte, 1))
}

fn digits(text: &[u8], radix: u32, most: usize) -> Option<(u8, usize)> {
    let (mut value, mut length) = (0, 0);
    for digit in text.iter().take(most).map_while(|&byte| (byte as char).to_digit(radix)) {
        value = value * radix + digit;
        length += 1;
    }
    (length > 0).then_some((value as u8, length))
}

/// The character that gawk's `\u3b1` stands for, and the escape's length. `text` begins after the backslash.
fn code_point(text: &[u8]) -> Option<(char, usize)> {
    let digits = text.strip_prefix(b"u")?;
    let length = digits.iter().take(8).take_while(|byte| byte.is_ascii_hexdigit()).count();
    let number = u32::from_str_radix(str::from_utf8(&digits[..length]).ok()?, 16).ok()?;
    Some((char::from_u32(number)?, length + 1))
}

/// Replaces the escapes in a string. As in mawk, an unknown escape keeps its backslash, so `"\."` works as a regex.
pub fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut result = Vec::new();
    while let [first, rest @ ..] = text {
        text = rest;
        if *first != b'\\' {
            result.push(*first);
        } else if let [b'\n', rest @ ..] = text {
            text = rest;
        } else if let Some((character, length)) = code_point(text) {
            result.extend(character.to_string().bytes());
            text = &text[length..];
        } else {
            let (byte, length) = escaped_byte(text).unwrap_or((b'\\', 0));
            result.push(byte);
            text = &text[length..];
        }
    }
    result
}
