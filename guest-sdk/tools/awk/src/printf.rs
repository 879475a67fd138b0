//! `printf` and `sprintf`.

use crate::error::{Result, fatal};
use crate::value::Value;
use crate::{number, text};

/// The cap on a precision, since Rust's formatting does not accept a much greater one.
const MOST_DECIMALS: usize = 60_000;

/// The flags, width and precision that stand between `%` and a conversion's letter.
#[derive(Default)]
struct Specification {
    is_left_aligned: bool,
    pads_with_zeros: bool,
    is_alternate: bool,
    positive_sign: &'static str,
    width: usize,
    precision: Option<usize>,
}

/// Appends the formatted arguments to `output`. `%s` converts a number to text with `number_format`.
pub fn write(output: &mut Vec<u8>, format: &[u8], arguments: &[Value], number_format: &[u8]) -> Result<()> {
    let mut unused = arguments.iter();
    let mut argument = |position: Option<usize>| {
        let found = position.map_or_else(|| unused.next(), |position| arguments.get(position.wrapping_sub(1)));
        let shown = || String::from_utf8_lossy(format);
        found.ok_or_else(|| fatal(format!("not enough arguments to satisfy format string `{}'", shown())))
    };
    let mut rest = format;
    while let Some(percent) = rest.iter().position(|&byte| byte == b'%') {
        output.extend_from_slice(&rest[..percent]);
        let conversion = &rest[percent..];
        rest = &conversion[1..];
        let position = take_position(&mut rest);
        let specification = Specification::parse(&mut rest, &mut argument)?;
        match rest.first() {
            Some(b'%') => output.push(b'%'),
            Some(b'c') => specification.write_text(output, &character(argument(position)?)),
            Some(b's') => {
                let text = argument(position)?.clone().into_text(number_format);
                let length = specification.precision.map_or(text.len(), |count| text::prefix_length(&text, count));
                specification.write_text(output, &text[..length]);
            }
            Some(&letter) if b"diouxXeEfFgG".contains(&letter) => {
                specification.write_number(output, letter, argument(position)?.number());
            }
            Some(b'a' | b'A') => return Err(fatal("the format `%a' is not supported")),
            _ => {
                output.extend_from_slice(&conversion[..conversion.len() - rest.len()]);
                continue;
            }
        }
        rest = &rest[1..];
    }
    output.extend_from_slice(rest);
    Ok(())
}

fn take_count(text: &mut &[u8]) -> usize {
    let mut count = 0_usize;
    while let [digit @ b'0'..=b'9', rest @ ..] = *text {
        count = count.saturating_mul(10).saturating_add(usize::from(digit - b'0'));
        *text = rest;
    }
    count
}

/// Consumes an argument's position, such as the `2$` of `%2$s`, and returns the number.
fn take_position(text: &mut &[u8]) -> Option<usize> {
    let mut rest = *text;
    let position = take_count(&mut rest);
    *text = rest.strip_prefix(b"$")?;
    Some(position)
}

fn take(text: &mut &[u8], byte: u8) -> bool {
    text.first() == Some(&byte) && text.split_off_first().is_some()
}

fn character(value: &Value) -> Vec<u8> {
    match (value.numeric(), value) {
        (None, Value::String(text) | Value::Input(text)) if !text.is_empty() => {
            text[..text::prefix_length(text, 1)].to_vec()
        }
        _ => match char::from_u32(value.number() as u32) {
            Some(letter) if text::uses_utf8() => letter.to_string().into_bytes(),
            _ => vec![value.number() as i64 as u8],
        },
    }
}

impl Specification {
    fn parse<'a>(text: &mut &[u8], argument: &mut impl FnMut(Option<usize>) -> Result<&'a Value>) -> Result<Self> {
        let mut result = Self::default();
        while let [flag @ (b'-' | b'0' | b'#' | b'+' | b' ' | b'\''), rest @ ..] = *text {
            match flag {
                b'-' => result.is_left_aligned = true,
                b'0' => result.pads_with_zeros = true,
                b'#' => result.is_alternate = true,
                b'+' => result.positive_sign = "+",
                b' ' if result.positive_sign.is_empty() => result.positive_sign = " ",
                _ => {}
            }
            *text = rest;
        }
        if take(text, b'*') {
            let width = argument(take_position(text))?.number();
            result.is_left_aligned |= width < 0.0;
            result.width = width.abs() as usize;
        } else {
            result.width = take_count(text);
        }
        if take(text, b'.') {
            if take(text, b'*') {
                let precision = argument(take_position(text))?.number();
                result.precision = (precision >= 0.0).then_some(precision as usize);
            } else {
                result.precision = Some(take_count(text));
            }
        }
        while let [b'h' | b'l' | b'L' | b'j' | b'z' | b't', rest @ ..] = *text {
            *text = rest;
        }
        Ok(result)
    }

    fn write_text(&self, output: &mut Vec<u8>, text: &[u8]) {
        let padding = if self.width == 0 { 0 } else { self.width.saturating_sub(text::char_count(text)) };
        let (before, after) = if self.is_left_aligned { (0, padding) } else { (padding, 0) };
        output.resize(output.len() + before, b' ');
        output.extend_from_slice(text);
        output.resize(output.len() + after, b' ');
    }

    fn write_number(&self, output: &mut Vec<u8>, letter: u8, number: f64) {
        let sign = |is_negative| if is_negative { "-" } else { self.positive_sign };
        let is_integer = b"diouxX".contains(&letter);
        let fits_64_bits = (i64::MIN as f64..u64::MAX as f64).contains(&number);
        let (prefix, digits) = match letter {
            _ if !number.is_finite() => ("", number::name_of_non_finite(number).to_owned()),
            b'd' | b'i' => (sign(number <= -1.0), self.with_least_digits(decimal(number.abs().trunc()))),
            b'o' | b'u' | b'x' | b'X' if fits_64_bits => self.unsigned(letter, number),
            _ => (sign(number.is_sign_negative()), self.float(letter, number.abs())),
        };
        let has_zeros = self.pads_with_zeros && !self.is_left_aligned && !(is_integer && self.precision.is_some());
        let mut text = prefix.as_bytes().to_vec();
        if has_zeros && number.is_finite() {
            text.resize(self.width.saturating_sub(digits.len()).max(prefix.len()), b'0');
        }
        text.extend_from_slice(digits.as_bytes());
        if letter.is_ascii_uppercase() {
            text.make_ascii_uppercase();
        }
        self.write_text(output, &text);
    }

    fn with_least_digits(&self, digits: String) -> String {
        match self.precision {
            Some(0) if digits == "0" => String::new(),
            Some(least) => "0".repeat(least.saturating_sub(digits.len())) + &digits,
            None => digits,
        }
    }

    fn unsigned(&self, letter: u8, number: f64) -> (&'static str, String) {
        let bits = if number < 0.0 { number as i64 as u64 } else { number as u64 };
        let (prefix, digits) = match letter {
            b'o' => ("0", format!("{bits:o}")),
            b'u' => ("", bits.to_string()),
            _ => ("0x", format!("{bits:x}")),
        };
        (if self.is_alternate && bits != 0 { prefix } else { "" }, self.with_least_digits(digits))
    }

    fn float(&self, letter: u8, size: f64) -> String {
        let precision = self.precision.unwrap_or(6).min(MOST_DECIMALS);
        let (mut digits, exponent) = match letter {
            b'f' | b'F' => (format!("{size:.precision$}"), None),
            b'e' | b'E' => scientific(size, precision),
            _ => {
                let decimals = precision.saturating_sub(1);
                let (mut digits, mut exponent) = scientific(size, decimals);
                if let Some(exponent) = exponent.take_if(|exponent| (-4..=decimals as i32).contains(exponent)) {
                    digits = format!("{size:.*}", (decimals as i32 - exponent) as usize);
                }
                if !self.is_alternate && digits.contains('.') {
                    digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
                }
                (digits, exponent)
            }
        };
        if self.is_alternate && !digits.contains('.') {
            digits.push('.');
        }
        match exponent {
            Some(exponent) => format!("{digits}e{exponent:+03}"),
            None => digits,
        }
    }
}

fn decimal(integer: f64) -> String {
    let mut digits = Vec::new();
    number::write(&mut digits, integer, b"");
    String::from_utf8(digits).unwrap_or_default()
}

/// Formats a number in scientific notation, and returns the digits and the exponent of ten.
fn scientific(size: f64, decimals: usize) -> (String, Option<i32>) {
    let text = format!("{size:.decimals$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or_default();
    (digits.to_owned(), exponent.parse().ok())
}
