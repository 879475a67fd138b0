//! Conversions between numbers and text.

use std::io::Write;

use crate::printf;

/// The most digits that an integer can have and always be exact as a float.
const EXACT_DIGITS: usize = 15;

/// The number that a text begins with, or 0.
pub fn leading(text: &[u8]) -> f64 {
    let text = trim(text);
    prefix(text).map_or(0.0, |(number, _)| number)
}

/// Returns the number if the whole text is a number, apart from blanks around it.
pub fn whole(text: &[u8]) -> Option<f64> {
    let text = trim(text);
    prefix(text).filter(|&(_, length)| length == text.len()).map(|(number, _)| number)
}

fn trim(mut text: &[u8]) -> &[u8] {
    while let [b' ' | b'\t'..=b'\r', rest @ ..] | [rest @ .., b' ' | b'\t'..=b'\r'] = text {
        text = rest;
    }
    text
}

/// The decimal number at the start of a text, and its length.
pub fn prefix(text: &[u8]) -> Option<(f64, usize)> {
    let after_sign = |at: usize| at + usize::from(matches!(text.get(at), Some(b'+' | b'-')));
    let after_digits = |at: usize| at + text[at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let start = after_sign(0);
    let integer_end = after_digits(start);
    let mut end = integer_end;
    if text.get(end) == Some(&b'.') {
        end = after_digits(end + 1);
    }
    if end == start {
        // As in gawk, `inf` and `nan` are numbers only with a sign.
        if start == 0 || text.len() != 4 {
            return None;
        }
        return Some((str::from_utf8(text).ok()?.parse().ok()?, text.len()));
    }
    if matches!(text.get(end), Some(b'e' | b'E')) && text.get(after_sign(end + 1)).is_some_and(u8::is_ascii_digit) {
        end = after_digits(after_sign(end + 1));
    } else if integer_end > start && end - start <= EXACT_DIGITS {
        // Both sides of this division are exact, so its result is rounded correctly.
        let digits = text[start..end].iter().filter(|&&byte| byte != b'.');
        let scaled = digits.fold(0, |size, digit| size * 10 + i64::from(digit - b'0'));
        let size = scaled as f64 / 10_i64.pow(end.saturating_sub(integer_end + 1) as u32) as f64;
        return Some((if text[0] == b'-' { -size } else { size }, end));
    }
    Some((str::from_utf8(&text[..end]).ok()?.parse().ok()?, end))
}

/// Like [`prefix`], but `0x11` is hexadecimal and `011` is octal.
pub fn literal(text: &[u8]) -> Option<(f64, usize)> {
    let in_radix = |start: usize, radix: u32| {
        let digits = text[start..].iter().map_while(|&byte| (byte as char).to_digit(radix));
        digits.fold((0.0, start), |(value, end), digit| (value * f64::from(radix) + f64::from(digit), end + 1))
    };
    let decimal = prefix(text)?;
    match text {
        [b'0', b'x' | b'X', digit, ..] if digit.is_ascii_hexdigit() => Some(in_radix(2, 16)),
        [b'0', ..] if in_radix(0, 8).1 == decimal.1 => Some(in_radix(0, 8)),
        _ => Some(decimal),
    }
}

pub fn as_integer(number: f64) -> Option<i64> {
    let integer = number as i64;
    (integer as f64 == number && integer != i64::MAX).then_some(integer)
}

/// Writes an integer in full, and any other number by `format`, which is `CONVFMT` or `OFMT`.
pub fn write(output: &mut Vec<u8>, number: f64, format: &[u8]) {
    if let Some(integer) = as_integer(number) {
        output.extend_from_slice(itoa::Buffer::new().format(integer).as_bytes());
    } else if !number.is_finite() {
        output.extend_from_slice(name_of_non_finite(number).as_bytes());
    } else if number.fract() == 0.0 {
        let _ = write!(output, "{number:.0}");
    } else if printf::write(output, format, &[number.into()], b"%.6g").is_err() {
        let _ = write!(output, "{number}");
    }
}

pub fn name_of_non_finite(number: f64) -> &'static str {
    match number {
        f64::INFINITY => "+inf",
        f64::NEG_INFINITY => "-inf",
        // Always print the same sign, because the sign of a NaN differs between kinds of CPU.
        _ => "-nan",
    }
}
